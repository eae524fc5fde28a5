# @package _global_
defaults:
  - override /prior: mixture
case: mixture
