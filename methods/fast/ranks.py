"""The loops behind `summaries.diagnostics`."""

import math

import numpy as np
from numpy.typing import NDArray

from ..interface import Array
from .jit import Float, Indices, Int, Matrix, Vector, compiled

_DIRECT_LAGS = 128  # past this many lags, an FFT is cheaper than dot products


@compiled(Vector, Indices, Vector, Vector)
def score(ordered: Array, order: NDArray[np.int64], scores: Array, out: Array) -> None:
    """Give each draw the score of its rank. `scores` goes by half ranks, for ties."""
    first = 0
    for last in range(len(ordered)):
        if last + 1 == len(ordered) or ordered[last + 1] != ordered[first]:
            shared = scores[first + last]
            for rank in range(first, last + 1):
                out[order[rank]] = shared
            first = last + 1


@compiled(Vector, Indices, Vector, Indices)
def fold(
    ordered: Array, order: NDArray[np.int64], distances: Array, new_order: NDArray[np.int64]
) -> None:
    """Order the draws by their distance from the median, by merging inwards from both ends."""
    low, high = 0, len(ordered) - 1
    median = (ordered[high // 2] + ordered[(high + 1) // 2]) / 2
    for rank in range(high, -1, -1):
        below, above = median - ordered[low], ordered[high] - median
        is_low = below > above
        distances[rank], new_order[rank] = max(below, above), order[low if is_low else high]
        low, high = low + is_low, high - (not is_low)


@compiled(Matrix, Int, sums=True)
def _autocovariance(centred: Array, lag: int) -> float:
    total = 0.0
    for chain in range(len(centred)):
        early, late = centred[chain], centred[chain, lag:]
        for step in range(len(late)):
            total += early[step] * late[step]
    return total / centred.size


@compiled(Matrix, sums=True)
def centre(halves: Array) -> tuple[float, float]:
    """Take each row's mean from it. Returns the variance within rows, and that of their means."""
    rows, length = halves.shape
    total = squares = 0.0
    for row in range(rows):
        values, mean = halves[row], 0.0
        for step in range(length):
            mean += values[step]
        mean /= length
        for step in range(length):
            values[step] -= mean
        total, squares = total + mean, squares + mean * mean
    return _autocovariance(halves, 0), (squares - total * total / rows) / (rows - 1)


@compiled(Matrix, Float, Float)
def quick_effective_size(centred: Array, within: float, between: float) -> float:
    """`mixing.joint_effective_size` lag by lag, for chains that soon forget. NaN for others."""
    length = centred.shape[1]
    unbiased, overall = within * length / (length - 1), within + between
    time, smallest = -1.0, np.inf
    for lag in range(0, min(_DIRECT_LAGS, length - 4), 2):
        even = 1 - (unbiased - _autocovariance(centred, lag)) / overall if lag else 1.0
        pair = even + 1 - (unbiased - _autocovariance(centred, lag + 1)) / overall
        if pair < 0:
            return centred.size / max(time + max(even, 0.0), 1 / math.log10(centred.size))
        smallest = min(smallest, pair)
        time += 2 * smallest
    return np.nan
