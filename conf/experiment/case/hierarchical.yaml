# @package _global_
defaults:
  - override /problem: hierarchical
case: hierarchical
