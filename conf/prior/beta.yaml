_target_: gridwalk.experiments.problems.priors.Beta
a: 1
b: 1
