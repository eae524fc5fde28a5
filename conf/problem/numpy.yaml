_target_: gridwalk.experiments.problems.models.functions.NumPy
model: ??? # module.name of a Target, or of a function that returns one
