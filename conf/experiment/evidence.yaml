# @package _global_
defaults:
  - /methods@methods.gelfand_dey: adaptive_metropolis
  - /methods@methods.cross_fitted: adaptive_metropolis
  - /methods@methods.bridge: adaptive_metropolis
  - /methods@methods.harmonic_mean: adaptive_metropolis
  - override /methods: [metropolis, importance]
  - _self_
methods:
  gelfand_dey: {evidence: gelfand_dey}
  cross_fitted: {evidence: cross_fitted}
  bridge: {evidence: bridge}
  harmonic_mean: {evidence: harmonic_mean}
budget: [1000, 10000]
replicates: 400
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +experiment/case: coin,coin_1e9,triangle,logit_normal,mixture,two_modes,eight_coins,hierarchical,bioassay
