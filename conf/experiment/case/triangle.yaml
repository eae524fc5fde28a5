# @package _global_
defaults:
  - override /prior: triangle
case: triangle
