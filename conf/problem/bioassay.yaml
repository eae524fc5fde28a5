_target_: gridwalk.experiments.problems.bioassay.Bioassay
log_doses: [-0.86, -0.30, -0.05, 0.73]
deaths: [0, 1, 3, 5]
animals: 5
prior_sd: 10
