# @package _global_
defaults:
  - override /problem: coins
case: eight_coins
problem: {dim: 8}
