_target_: unseen.LocalLevel
