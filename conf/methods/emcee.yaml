# @package methods.emcee
_target_: gridwalk.methods.ensemble.Emcee
burn_in: 0.4
evidence: null
