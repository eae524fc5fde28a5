# @package methods.importance
_target_: gridwalk.methods.importance.Importance
