# @package _global_
case: coin_1e9
n: 1e9
