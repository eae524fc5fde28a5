_target_: gridwalk.experiments.problems.hierarchical.Hierarchical
n: ${n}
z: ${z}
dim: 4 # coins; the mint adds two parameters
log_concentration_mean: 2
log_concentration_sd: 1.5
