_target_: gridwalk.experiments.problems.priors.LogitNormal
mean: 0
sd: 1
