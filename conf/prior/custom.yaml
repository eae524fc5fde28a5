_target_: gridwalk.experiments.problems.custom_prior.Custom
density: ??? # module.function of an array of θ; it need not be normalised
