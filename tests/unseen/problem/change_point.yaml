_target_: unseen.ChangePoint
