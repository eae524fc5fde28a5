"""The tables of a study, each with the first format version that has it."""

TABLES = {
    "summary": 1,
    "parameters": 2,
    "verdicts": 1,
    "crossover": 1,
    "tuning": 1,
    "cost": 1,
    "equal_time": 1,
    "frontier": 2,
    "scorecard": 2,
    "bayes_factors": 1,
    "differences": 3,
    "posteriors": 1,
}
MOST_PICTURED = 12  # the settings in posteriors.csv, each a cell at one budget
