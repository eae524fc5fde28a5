# @package _global_
case: coin
