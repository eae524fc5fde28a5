# @package _global_
defaults:
  - override /problem: coins
n: 100
proposal_sd: 0.03
budget: [100, 1000, 10000, 100000]
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      problem.dim: 1,2,3,4,5,6,8,12,20
