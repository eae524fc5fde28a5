_target_: gridwalk.experiments.problems.models.numpyro_model.NumPyro
model: ??? # module.function, the model itself
reference_budget: 1000000 # evaluations for each long run that works out the truth; 0 for no truth
