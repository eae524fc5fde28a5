_target_: unseen.Lasso
