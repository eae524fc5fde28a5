_target_: gridwalk.experiments.problems.coins.Coins
prior: ${prior}
n: ${n}
z: ${z}
dim: 1
