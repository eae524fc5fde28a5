"""Summaries and diagnostics of weighted points."""

import numpy as np
from scipy.special import softmax

from ..fast.cells import shortest
from ..interface import Array


def weighted_moments(points: Array, weights: Array) -> tuple[float, float]:
    """Mean and sd, for weights that sum to one."""
    origin = points[weights.argmax()]  # keeps the digits of a posterior as narrow as 1e-9
    mean = origin + weights @ (points - origin)
    return mean, np.sqrt(weights @ (points - mean) ** 2)


def summarise(theta: Array, weights: Array) -> Array:
    """Rows of mean, sd and HDI ends, from theta[parameter, point]."""
    rows, held = [], weights > 0
    weights = weights[held]
    for every in theta:
        points = every[held]
        order = points.argsort()
        ordered = points[order]
        edges = np.concatenate([ordered[:1], (ordered[1:] + ordered[:-1]) / 2, ordered[-1:]])
        rows.append((*weighted_moments(points, weights), *shortest(weights[order], edges)))
    return np.array(rows).T


def power_of_two(at_most: float) -> int:
    """Sobol points are most even in such numbers."""
    return 2 ** int(np.log2(at_most))


def kish_size(weights: Array) -> float:
    return weights.sum() ** 2 / (weights @ weights)


def tempered(log_weights: Array, ess: float) -> Array:
    """The weights at the highest power that leaves `ess` effective points; the largest is 1."""
    if kish_size(weights := np.exp(log_weights)) >= ess:
        return weights
    low, high = -40.0, 0.0
    for _ in range(10):
        middle = (low + high) / 2
        enough = kish_size(np.exp(np.exp(middle) * log_weights)) >= ess
        low, high = (middle, high) if enough else (low, middle)
    return np.exp(np.exp(low) * log_weights)


def pareto_shape(weights: Array) -> float:
    """The tail index k of Vehtari et al. (2024), fitted as in Zhang and Stephens (2009).

    The weights have a variance only if k < 1/2, and averages of them settle only if k < 0.7.
    """
    size = int(np.ceil(min(len(weights) / 5, 3 * np.sqrt(len(weights)))))
    largest = np.sort(weights)[-size - 1 :]
    excess = largest[1:] - largest[0]
    quartile = excess[max(int(size / 4 + 0.5) - 1, 0)]
    if excess[-1] < 1e-6 * largest[0]:
        return 0.0
    if quartile <= 1e-200 * excess[-1] or size < 5:
        return np.inf
    count = 30 + int(np.sqrt(size))
    rates = 1 / excess[-1] + (1 - np.sqrt(count / (np.arange(count) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    rate = rates @ softmax(size * (np.log(-rates / shapes) - shapes - 1))
    return (size * np.log1p(-rate * excess).mean() + 5) / (size + 10)
