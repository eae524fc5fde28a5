# @package methods.faulty
_target_: faulty.Faulty
fault: none
