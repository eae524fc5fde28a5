_target_: gridwalk.experiments.problems.models.pymc_model.PyMC
model: ??? # module.function, which returns the model
