_target_: gridwalk.experiments.problems.models.numpyro_model.NumPyro
model: ??? # module.function, the model itself
