# @package _global_
defaults:
  - override /methods:
      [analytic, grid, adaptive_grid, metropolis, adaptive_metropolis, importance, emcee, dynesty]
  - _self_
methods:
  emcee: {evidence: bridge}
budget: [300, 1000, 3000, 10000]
replicates: 30 # dynesty takes seconds for each
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +experiment/case: coin,coin_1e9,triangle,logit_normal,mixture,two_modes,eight_coins,hierarchical,bioassay
