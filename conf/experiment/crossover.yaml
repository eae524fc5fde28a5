# @package _global_
budget: [100, 1000, 10000]
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      n: 14,1e2,1e3,1e4,1e5,1e6,1e7,1e8,1e9
      proposal_sd: 0.001,0.003,0.01,0.03,0.1,0.3,1
