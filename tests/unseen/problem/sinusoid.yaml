_target_: unseen.Sinusoid
