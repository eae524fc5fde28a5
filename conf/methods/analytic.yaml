# @package methods.analytic
_target_: gridwalk.methods.analytic.Analytic
