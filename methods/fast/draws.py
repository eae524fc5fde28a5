"""Summaries of one parameter's draws, with ArviZ's definitions of ESS and HDI."""

import math
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from ..interface import HDI_MASS, Array
from .elementary import exp, log_powers
from .jit import Float, Indices, Int, Vector, compiled

_DIRECT_LAGS = 512  # past this many lags, an FFT is cheaper than dot products
_NOTHING = np.empty(0)


@compiled(Vector, Int, sums=True, allocates=False)
def count_moves(draws: Array, first: int) -> int:
    first = first if first else 1
    later, earlier = draws[first:], draws[first - 1 :]
    moves = 0
    for i in range(len(later)):
        moves += later[i] != earlier[i]
    return moves


@compiled(Vector, sums=True, allocates=False)
def moments(draws: Array) -> tuple[float, float]:
    """Mean and sd. Sums are taken from the first draw, so a constant chain has sd exactly 0."""
    shift = spread = 0.0
    for i in range(len(draws)):
        shift += draws[i] - draws[0]
    mean = draws[0] + shift / len(draws)
    for i in range(len(draws)):
        spread += (draws[i] - mean) * (draws[i] - mean)
    return mean, math.sqrt(spread / max(len(draws) - 1, 1))


@compiled(Vector, Vector, sums=True, allocates=False)
def _centre(draws: Array, out: Array) -> float:
    total = 0.0
    for i in range(len(draws)):
        total += draws[i]
    mean = total / len(draws)
    for i in range(len(draws)):
        out[i] = draws[i] - mean
    return mean


@compiled(Vector, Vector, sums=True, allocates=False)
def _dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(right)):
        total += left[i] * right[i]
    return total


@compiled(Vector, Vector, Vector, sums=True, allocates=False)
def _eight_dots(left: Array, right: Array, out: Array) -> None:
    """One pass gives the products with `right` shifted by 0, 2, …, 14."""
    a = b = c = d = e = f = g = h = 0.0
    for i in range(len(right) - 14):
        x = left[i]
        a, b = a + x * right[i], b + x * right[i + 2]
        c, d = c + x * right[i + 4], d + x * right[i + 6]
        e, f = e + x * right[i + 8], f + x * right[i + 10]
        g, h = g + x * right[i + 12], h + x * right[i + 14]
    out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7] = a, b, c, d, e, f, g, h


@compiled(Vector, Vector)
def _split_ess(draws: Array, lag_sums: Array) -> float:
    """Geyer's initial monotone sequence on the two halves. NaN when it needs `lag_sums` given."""
    half = len(draws) // 2
    if half < 2:
        return 1.0
    stride = half + min(half, _DIRECT_LAGS) + 16  # zeros keep the halves apart at every lag
    x, neighbours, pairs = np.empty(2 * stride + 1), np.empty(2 * stride), np.empty(8)
    x[half:stride] = x[stride + half :] = 0
    gap = _centre(draws[:half], x) - _centre(draws[-half:], x[stride:])
    # Geyer needs lags only in pairs, and x[i]·(x[i+t] + x[i+t+1]) gives a pair in one product.
    following = x[1:]
    for i in range(len(neighbours)):
        neighbours[i] = x[i] + following[i]
    variance = _dot(x, x) / (2 * half)
    within, pooled = variance * half / (half - 1), variance + gap * gap / 2
    if pooled == 0:
        return 1.0
    time, smallest, lag = -1.0, np.inf, 0
    while True:
        if len(lag_sums):
            pair = lag_sums[lag] + lag_sums[lag + 1]
        elif lag >= _DIRECT_LAGS:
            return np.nan
        else:
            if lag % 16 == 0:
                _eight_dots(x, neighbours[lag:], pairs)
            pair = pairs[lag % 16 // 2]
        pair = 2 - (within + (within if lag else variance) - pair / (2 * half)) / pooled
        if pair <= 0 or lag + 4 >= half:
            break
        smallest = min(smallest, pair)
        time += 2 * smallest
        lag += 2
    last = lag_sums[lag] if len(lag_sums) else _dot(x, x[lag:])
    last = 1 - (within - last / (2 * half)) / pooled if lag else 1.0
    time += last if last > 0 or pair >= 0 else 0.0
    return 2 * half / max(time, 1 / math.log10(2 * half))


@compiled(Indices, Vector, Vector, allocates=False)
def _add_products(times: NDArray[np.intp], jumps: Array, by_lag: Array) -> None:
    for later in range(len(times)):
        for earlier in range(later):
            by_lag[times[later] - times[earlier]] += jumps[later] * jumps[earlier]


def _sticky_lag_sums(draws: Array) -> Array:
    """For a chain of few moves. The lag sums' second differences are products of its jumps."""
    half = len(draws) // 2
    bends, x = np.zeros(half + 1), np.zeros(half + 2)
    for part in (draws[:half], draws[-half:]):
        _centre(part, x[1:])
        [times] = (x[1:] != x[:-1]).nonzero()
        _add_products(times, x[times + 1] - x[times], bends)
    return np.append(-bends[:0:-1].cumsum().cumsum()[::-1], 0.0)


def effective_size(draws: Array, moves: float = math.inf) -> float:
    """ArviZ's `ess(method="mean")`, except that a constant chain counts as one draw."""
    half = len(draws) // 2
    sticky = half > 1 and moves**2 < 16 * len(draws)
    ess = _split_ess(draws, _sticky_lag_sums(draws) if sticky else _NOTHING)
    if not math.isnan(ess):
        return ess
    halves = np.array([draws[:half], draws[-half:]])
    size = scipy.fft.next_fast_len(2 * half, real=True)
    spectra = np.asarray(scipy.fft.rfft(halves - halves.mean(axis=1, keepdims=True), size))
    power = (np.real(spectra) ** 2 + np.imag(spectra) ** 2).sum(axis=0)
    return _split_ess(draws, np.asarray(scipy.fft.irfft(power, size)))


@compiled(Vector, Float, Float, Vector, allocates=False)
def _keep_tails(draws: Array, low: float, high: float, kept: Array) -> int:
    count: Any = np.uint64(0)
    middle, reach = (low + high) / 2, (high - low) / 2
    for draw in draws:  # always write and sometimes advance: no branch to mispredict
        kept[count] = draw
        count += np.uint64(abs(draw - middle) >= reach)
    return count


def _narrowest(ordered: Array, tail: int) -> tuple[float, float]:
    best = (ordered[-tail:] - ordered[:tail]).argmin()
    return ordered.item(best), ordered.item(best - tail)


def hdi(draws: Array) -> tuple[float, float]:
    """The shortest interval between draws. Only the tails can hold its ends."""
    tail = len(draws) - math.floor(HDI_MASS * len(draws))
    if len(draws) > 4096:
        sample = np.sort(draws[:: len(draws) // 1024])
        low, high = sample[len(sample) // 14], sample[-len(sample) // 14]
        kept = np.empty(len(draws))
        ordered = kept[: _keep_tails(draws, low, high, kept)]
        ordered.sort()
        if len(ordered) > tail and ordered[tail - 1] <= low and ordered[-tail] >= high:
            return _narrowest(ordered, tail)
    return _narrowest(np.sort(draws), tail)


@compiled(Vector, Float, Float, Float, Float, Vector, allocates=False)
def add_beta_shape(draws: Array, low: float, high: float, a: float, b: float, out: Array) -> None:
    scale = 1 / (high - low)
    for i in range(len(draws)):
        out[i] += log_powers(min((draws[i] - low) * scale, 1.0), a - 1, b - 1)


@compiled(Vector, Float, allocates=False)
def exponentiate(values: Array, shift: float) -> None:
    for i in range(len(values)):
        values[i] = exp(values[i] - shift)


@compiled(Vector, sums=True)
def mean_and_variance(values: Array) -> tuple[float, float]:
    """The mean of an autocorrelated series, and the variance of its logarithm, from block means."""
    blocks = min(len(values), _DIRECT_LAGS)
    total, means = 0.0, np.empty(blocks)
    for block in range(blocks):
        run = values[block * len(values) // blocks : (block + 1) * len(values) // blocks]
        subtotal = 0.0
        for i in range(len(run)):
            subtotal += run[i]
        total += subtotal
        means[block] = subtotal / len(run)
    ess = min(_split_ess(means, np.empty(0)), blocks)
    relative_sd = moments(means)[1] * len(values) / total
    return total / len(values), relative_sd * relative_sd / ess
