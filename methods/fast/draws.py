"""Summaries of one parameter's draws, with ArviZ's definitions of ESS and HDI."""

import math

import numpy as np
import scipy.fft

from ..interface import HDI_MASS, Array
from .elementary import exp, log_powers
from .jit import Float, Int, Vector, compiled

_DIRECT_LAGS = 512  # past this many lags, an FFT is cheaper than dot products
_NOTHING = np.empty(0)


@compiled(Vector, Int, sums=True)
def count_moves(draws: Array, first: int) -> int:
    later, earlier = draws[max(first, 1) :], draws[max(first, 1) - 1 :]
    moves = 0
    for i in range(len(later)):
        moves += later[i] != earlier[i]
    return moves


@compiled(Vector, sums=True)
def moments(draws: Array) -> tuple[float, float]:
    """Mean and sd. Sums are taken from the first draw, so a constant chain has sd exactly 0."""
    shift = spread = 0.0
    for i in range(len(draws)):
        shift += draws[i] - draws[0]
    mean = draws[0] + shift / len(draws)
    for i in range(len(draws)):
        spread += (draws[i] - mean) ** 2
    return mean, math.sqrt(spread / max(len(draws) - 1, 1))


@compiled(Vector, Vector, sums=True)
def _centre(draws: Array, out: Array) -> float:
    total = 0.0
    for i in range(len(draws)):
        total += draws[i]
    mean = total / len(draws)
    for i in range(len(draws)):
        out[i] = draws[i] - mean
    return mean


@compiled(Vector, Vector, sums=True)
def _dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(right)):
        total += left[i] * right[i]
    return total


@compiled(Vector, Vector, Vector, sums=True)
def _four_dots(left: Array, right: Array, out: Array) -> None:
    """One pass gives the products with `right` shifted by 0, 2, 4 and 6."""
    a = b = c = d = 0.0
    two, four, six = right[2:], right[4:], right[6:]
    for i in range(len(six)):
        a += left[i] * right[i]
        b += left[i] * two[i]
        c += left[i] * four[i]
        d += left[i] * six[i]
    out[0], out[1], out[2], out[3] = a, b, c, d


@compiled(Vector, Vector)
def _split_ess(draws: Array, lag_sums: Array) -> float:
    """Geyer's initial monotone sequence on the two halves. NaN when it needs `lag_sums` given."""
    half = len(draws) // 2
    stride = half + min(half, _DIRECT_LAGS) + 8  # zeros keep the halves apart at every lag
    x, neighbours, four = np.zeros(2 * stride + 1), np.empty(2 * stride), np.empty(4)
    gap = _centre(draws[:half], x) - _centre(draws[-half:], x[stride:])
    # Geyer needs lags only in pairs, and x[i]·(x[i+t] + x[i+t+1]) gives a pair in one product.
    following = x[1:]
    for i in range(len(neighbours)):
        neighbours[i] = x[i] + following[i]
    variance = _dot(x, x) / (2 * half)
    within, pooled = variance * half / (half - 1), variance + gap**2 / 2
    if pooled == 0:
        return 1.0
    time, smallest, lag = -1.0, np.inf, 0
    while True:
        if len(lag_sums):
            pair = lag_sums[lag] + lag_sums[lag + 1]
        elif lag >= _DIRECT_LAGS:
            return np.nan
        else:
            if lag % 8 == 0:
                _four_dots(x, neighbours[lag:], four)
            pair = four[lag % 8 // 2]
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


def effective_size(draws: Array) -> float:
    """ArviZ's `ess(method="mean")`, except that a constant chain counts as one draw."""
    half = len(draws) // 2
    if half < 2:
        return 1.0
    ess = _split_ess(draws, _NOTHING)
    if not math.isnan(ess):
        return ess
    halves = np.array([draws[:half], draws[-half:]])
    size = scipy.fft.next_fast_len(2 * half, real=True)
    spectra = np.asarray(scipy.fft.rfft(halves - halves.mean(axis=1, keepdims=True), size))
    power = (spectra.real**2 + spectra.imag**2).sum(axis=0)
    return _split_ess(draws, np.asarray(scipy.fft.irfft(power, size)))


@compiled(Vector, Float, Float)
def _tails(draws: Array, low: float, high: float) -> tuple[Array, Array]:
    below, above = np.empty(len(draws)), np.empty(len(draws))
    i = j = np.uint64(0)
    for draw in draws:  # always write and sometimes advance: no branch to mispredict
        below[i] = above[j] = draw
        i += np.uint64(draw <= low)
        j += np.uint64(draw >= high)
    return below[:i], above[:j]


def hdi(draws: Array) -> tuple[float, float]:
    """The shortest interval between draws. Only the tails can hold its ends."""
    tail = len(draws) - math.floor(HDI_MASS * len(draws))
    lows = highs = _NOTHING
    if len(draws) > 4096:
        sample = np.sort(draws[:: len(draws) // 1024])
        lows, highs = _tails(draws, sample[len(sample) // 13], sample[-len(sample) // 13])
        lows.sort()
        highs.sort()
    if min(len(lows), len(highs)) < tail:
        lows = highs = np.sort(draws)
    best = (highs[-tail:] - lows[:tail]).argmin()
    return lows[best], highs[best - tail]


@compiled(Vector, Float, Float, Float, Float, Vector)
def add_beta_shape(draws: Array, low: float, high: float, a: float, b: float, out: Array) -> None:
    scale = 1 / (high - low)
    for i in range(len(draws)):
        out[i] += log_powers(min((draws[i] - low) * scale, 1.0), a - 1, b - 1)


@compiled(Vector, Float)
def exponentiate(values: Array, shift: float) -> None:
    for i in range(len(values)):
        values[i] = exp(values[i] - shift)


@compiled(Vector, Int, sums=True)
def block_means(values: Array, blocks: int) -> tuple[float, Array]:
    """The mean of all values, and that of each consecutive block."""
    total, means = 0.0, np.empty(blocks)
    for block in range(blocks):
        run = values[block * len(values) // blocks : (block + 1) * len(values) // blocks]
        subtotal = 0.0
        for i in range(len(run)):
            subtotal += run[i]
        total += subtotal
        means[block] = subtotal / len(run)
    return total / len(values), means
