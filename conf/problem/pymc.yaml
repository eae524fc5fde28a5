_target_: gridwalk.experiments.problems.models.pymc_model.PyMC
model: ??? # module.function, which returns the model
reference_budget: 1000000 # evaluations for each long run that works out the truth; 0 for no truth
