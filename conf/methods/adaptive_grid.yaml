# @package methods.adaptive_grid
_target_: gridwalk.methods.adaptive_grid.AdaptiveGrid
