# @package _global_
defaults:
  - override /prior: logit_normal
case: logit_normal
