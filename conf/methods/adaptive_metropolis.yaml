# @package methods.adaptive_metropolis
_target_: gridwalk.methods.adaptive_metropolis.AdaptiveMetropolis
burn_in: 0.3
evidence: bridge
