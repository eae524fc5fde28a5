_target_: normal_mean.NormalMean
n: ${n}
