_target_: gridwalk.experiments.problems.priors.Triangle
