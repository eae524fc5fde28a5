# @package methods.grid
_target_: gridwalk.methods.grid.Grid
prior_mass: 0.999
