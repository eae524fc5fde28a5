# @package _global_
# The suite as a plain NumPy model would pose it: a gradient costs too much to be used.
defaults:
  - override /methods: [importance]
  - _self_
gradient_cost: 1000
budget: [1000, 10000, 100000]
replicates: 10
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +experiment/case: "coin,coin_1e9,triangle,logit_normal,mixture,two_modes,eight_coins,\
        hierarchical,bioassay,gaussian_10,gaussian_30,regression,student,schools,\
        schools_noncentred,funnel_10,rosenbrock_2,rosenbrock_10,modes,eggbox,shells_2,shells_10,\
        plateau"
