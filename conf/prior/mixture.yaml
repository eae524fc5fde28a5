# A mint of trick coins. Near z = n/2 the posterior has two separate modes.
_target_: gridwalk.experiments.problems.priors.Mixture
weights: [0.6, 0.4]
a: [30, 70]
b: [70, 30]
