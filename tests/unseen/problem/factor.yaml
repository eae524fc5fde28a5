_target_: unseen.Factor
