_target_: unseen.Rates
