# @package methods.dynesty
_target_: gridwalk.methods.nested.Dynesty
live_points: null
