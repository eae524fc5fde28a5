"""The shortest 95% interval of a density that may have steps, gaps and several peaks."""

from collections.abc import Callable

import numpy as np

from .axes import LogDensity
from .interface import Array
from .panels import Table
from .quadrature import log_logit_slope

_HELD = 0.95
_AS_SHORT = 1e-6  # sds: the table cannot tell such lengths apart
_SAME_PLACE = 0.05  # sds: around a smooth minimum, intervals as short lie nearer than this
_ACCURACY = 1e-5  # sds: of an end between two cells


def shortest_interval(
    log_density: LogDensity, table: Table, in_sds: Callable[[Array], Array]
) -> tuple[Array, float]:
    """Its ends in sds, and their accuracy, which covers any other interval that is as short."""
    candidates = _candidates(table)
    ends = in_sds(candidates)
    lengths = ends[:, 1] - ends[:, 0]
    best, as_short = lengths.argmin(), lengths <= lengths.min() + _AS_SHORT
    spread = np.abs(ends[as_short] - ends[best]).max()
    if spread > _SAME_PLACE:
        return ends[best], float(spread)
    # At a smooth minimum both ends are equally dense, and that root keeps twice the digits.
    first, last = np.flatnonzero(as_short)[[0, -1]]
    near = slice(max(first - 1, 0), last + 2)
    levels = log_density(candidates[near]) - log_logit_slope(candidates[near])
    low, high = np.exp(levels - levels.max()).T
    excess, ends_near = low - high, ends[near]
    crossings = np.flatnonzero((excess[:-1] < 0) & (excess[1:] >= 0))
    if not len(crossings):
        return ends[best], _ACCURACY
    before = crossings[np.abs(crossings + near.start - best).argmin()]
    share = excess[before] / (excess[before] - excess[before + 1])
    return ends_near[before] + share * (ends_near[before + 1] - ends_near[before]), _ACCURACY


def _candidates(table: Table) -> Array:
    """The intervals of u that start or stop where a cell does, from left to right."""
    starts, stops = table.below[:, 0] <= 1 - _HELD, table.below[:, 1] >= _HELD
    left_out = np.append(table.below[starts, 0], table.below[stops, 1] - _HELD)
    lows = np.append(table.ends[starts, 0], table.quantile(table.below[stops, 1] - _HELD))
    highs = np.append(table.quantile(table.below[starts, 0] + _HELD), table.ends[stops, 1])
    return np.column_stack([lows, highs])[np.argsort(left_out, kind="stable")]
