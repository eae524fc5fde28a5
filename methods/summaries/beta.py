"""Closed forms of the Beta distribution and its mixtures, accurate up to counts of 1e9."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy
from scipy.special import betainc, betaincinv, expit, logsumexp, softmax, xlog1py, xlogy

from ..fast.jit import elementwise, inlined
from ..interface import HDI_MASS, Array, Sketch
from .sketch import curve_edges, joined

_HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)


@inlined
def _stirling_remainder(x: float) -> float:
    if x < 15:
        return math.lgamma(x) - (x - 0.5) * math.log(x) + x - _HALF_LOG_2PI
    y = 1 / (x * x)
    return (1 / 12 - y * (1 / 360 - y * (1 / 1260 - y * (1 / 1680 - y / 1188)))) / x


@elementwise
def log_beta(a: float, b: float) -> float:
    """log B(a, b). SciPy's betaln subtracts huge log-gammas, and loses 1e-6 at (1e4, 1e9)."""
    small, large, total = min(a, b), max(a, b), a + b
    return (
        (small - 0.5) * math.log(small / total)
        + (large - 0.5) * math.log1p(-small / total)
        + (_HALF_LOG_2PI - 0.5 * math.log(total))
        + (_stirling_remainder(small) + _stirling_remainder(large) - _stirling_remainder(total))
    )


def moments(a: Array, b: Array) -> tuple[Array, Array]:
    """Mean and variance."""
    return a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1))


def density(x: Any, a: Array, b: Array, log_norm: Array) -> Array:
    return np.exp(xlogy(a - 1, x) + xlog1py(b - 1, -x) - log_norm)


def quantile(p: Any, a: Any, b: Any) -> Array:
    """SciPy's betaincinv is far off for some shapes, (1000, 1e9) for one, so it is checked."""
    x = betaincinv(a, b, p)
    wrong = ~(np.abs(betainc(a, b, x) - p) < 1e-9)
    if not wrong.any():
        return x
    low, high = np.full(x.shape, -750.0), np.full(x.shape, 40.0)
    for _ in range(64):
        middle = (low + high) / 2
        below = betainc(a, b, expit(middle)) < p
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return np.where(wrong, expit(high), x)


def _equal_density_ends(a: Array, b: Array) -> Array:
    """For 1 < a ≤ b: Newton's method on the log of the mass below the interval."""
    below, log_norm = np.full(a.shape, (1 - HDI_MASS) / 2), log_beta(a, b)
    ends = low, high = quantile([below, below + HDI_MASS], a, b)
    for _ in range(6):
        gap = (a - 1) * np.log(low / high) + (b - 1) * np.log1p((high - low) / (1 - high))
        slopes = ((a - 1) / ends - (b - 1) / (1 - ends)) / density(ends, a, b, log_norm)
        step = np.minimum(-gap / (below * (slopes[0] - slopes[1])), 2)
        below = np.clip(below * np.exp(step), 1e-30, (1 - HDI_MASS) / 2)
        ends = low, high = quantile([below, below + HDI_MASS], a, b)
    return np.asarray(ends)


def hdi(a: Array, b: Array) -> tuple[Array, Array]:
    """The shortest interval. A density without a peak has it at the heavier end."""
    small, large = np.minimum(a, b), np.maximum(a, b)  # mirrored: doubles are finer near 0
    ends = np.array([np.zeros(a.shape), quantile(HDI_MASS, small, large)])
    peaked = small > 1
    ends[:, peaked] = _equal_density_ends(small[peaked], large[peaked])
    low, high = np.where(a > b, 1 - ends[::-1], ends)
    return low, high


def shortest_interval(
    cdf: Callable[[Any], Any], pdf: Callable[[Any], Any], knots: Array
) -> tuple[float, float]:
    """For any exactly known distribution. The sorted `knots` span it and resolve its shape."""
    below = np.maximum.accumulate(cdf(knots))

    def inverse(p: float) -> float:
        if not below[0] < p < below[-1]:
            return knots[0] if p <= below[0] else knots[-1]
        i = np.searchsorted(below, p)
        bracket = knots[max(i - 2, 0)], knots[min(i + 1, len(knots) - 1)]
        return scipy.optimize.brentq(lambda x: cdf(x) - p, *bracket, xtol=1e-300, disp=False)

    def ends(p: float) -> tuple[float, float]:
        return inverse(p), inverse(p + HDI_MASS)

    def slope(p: float) -> float:  # the sign of d(width)/dp
        return np.nan_to_num(np.subtract(*pdf(np.array(ends(p)))))

    tails = np.linspace(0, 1 - HDI_MASS, 51)
    widths = np.interp(tails + HDI_MASS, below, knots) - np.interp(tails, below, knots)
    candidates = [ends(0), (inverse(1 - HDI_MASS), knots[-1])]
    padded = np.pad(widths, 1, constant_values=np.inf)
    for i in np.flatnonzero((widths < padded[:-2]) & (widths <= padded[2:])):
        left, right = tails[max(i - 3, 0)], tails[min(i + 3, len(tails) - 1)]
        dips = slope(left) < 0 < slope(right)
        best = scipy.optimize.brentq(slope, left, right, xtol=1e-14) if dips else tails[i]
        candidates.append(ends(best))
    return min(candidates, key=lambda ends: ends[1] - ends[0])


def mixture_knots(a: Array, b: Array) -> Array:
    """Points from 0 to 1 that resolve every component."""
    levels = expit(np.linspace(-30, 30, 401))[:, None]
    return np.unique(np.append(quantile(levels, a, b), [0, 1]))


def mixture_hdi(weights: Array, a: Array, b: Array) -> tuple[float, float]:
    log_norm = log_beta(a, b)
    return shortest_interval(
        lambda x: betainc(a, b, np.asarray(x)[..., None]) @ weights,
        lambda x: np.minimum(density(x[..., None], a, b, log_norm), 1e300) @ weights,
        mixture_knots(a, b),
    )


def summarise(log_weights: Array, a: Array, b: Array) -> Array:
    """Log total weight, mean, sd and HDI ends of mixtures whose components are the last axis."""
    mean, variance = moments(a, b)
    if a.shape[-1] == 1:
        return np.array([log_weights, mean, np.sqrt(variance), *hdi(a, b)])[..., 0]
    log_total = np.asarray(logsumexp(log_weights, axis=-1, keepdims=True))
    weights = np.exp(log_weights - log_total)
    weights /= weights.sum(-1, keepdims=True)  # log_total carries the rounding of its size
    centre = (weights * mean).sum(-1)
    sd = np.sqrt((weights * (variance + (mean - centre[..., None]) ** 2)).sum(-1))
    ends = np.array([mixture_hdi(weights[i], a[i], b[i]) for i in np.ndindex(centre.shape)])
    return np.array([log_total[..., 0], centre, sd, *ends.T.reshape(2, *centre.shape)])


def _curve(log_weights: Array, a: Array, b: Array) -> Sketch:
    """The curve of one mixture, over the range where an eye could see it."""
    weights = softmax(log_weights)
    span = quantile([[1e-4], [1 - 1e-4]], a, b)[:, weights > 1e-4]
    edges = curve_edges(span.min(), span.max())
    return Sketch("curve", edges, np.diff(betainc(a, b, edges.clip(0, 1)[:, None]) @ weights))


def sketch_of_coins(log_weights: Array, a: Array, b: Array) -> Sketch:
    """For mixtures as [coin, component]."""
    return joined(map(_curve, log_weights, a, b))
