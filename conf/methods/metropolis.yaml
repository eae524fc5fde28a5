# @package methods.metropolis
_target_: gridwalk.methods.metropolis.Metropolis
proposal_sd: ${proposal_sd}
start: 0.5
burn_in: 0.1
evidence: gelfand_dey
