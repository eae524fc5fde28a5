# @package _global_
n: 14
z: 11
budget: 55556
proposal_sd: 0.1
