_target_: gridwalk.experiments.problems.models.functions.NumPy
model: ??? # module.name of a Target, or of a function that returns one
reference_budget: 1000000 # evaluations for each long run that works out the truth; 0 for no truth
