# @package _global_
defaults:
  - override /problem: bioassay
case: bioassay
