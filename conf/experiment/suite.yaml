# @package _global_
# The rivals are slow, and have a study of their own: suite_rivals.
defaults:
  - override /methods:
      [analytic, grid, adaptive_grid, metropolis, adaptive_metropolis, nuts, importance, smc]
  - _self_
budget: [1000, 10000, 100000]
replicates: 20
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +experiment/case: "coin,coin_1e9,triangle,logit_normal,mixture,two_modes,eight_coins,\
        hierarchical,bioassay,gaussian_10,gaussian_30,gaussian_100,regression,student,schools,\
        schools_noncentred,funnel_10,funnel_50,rosenbrock_2,rosenbrock_10,modes,eggbox,shells_2,\
        shells_10,plateau"
