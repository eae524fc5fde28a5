# @package _global_
defaults:
  - override /prior: mixture
case: two_modes
z: 7
