"""Skewed and heavy-tailed noise of mean 0 and sd 1: a table of sinh-arcsinh distributions.

Jones and Pewsey (2009). A shape is a row of the table.
"""

from functools import cache

import numpy as np

from ..interface import Array

_SKEWS, _TAILS = (
    grid.ravel() for grid in np.meshgrid(np.arange(-12, 13) / 15, 2.0 ** (np.arange(-8, 6) / 8))
)
NORMAL = int(np.flatnonzero((_SKEWS == 0) & (_TAILS == 1))[0])
_PRICE = 4.0  # nats of likelihood, over all effective points, that another shape must gain
_BINS, _REACH = 400, 4.0  # of arcsinh(noise)


def _raw(normals: Array, shape: int | slice) -> Array:
    return np.sinh((np.arcsinh(normals) + _SKEWS[shape]) / _TAILS[shape])


def _moments() -> tuple[Array, Array]:
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    raw, weights = _raw(nodes[:, None], slice(None)), weights / weights.sum()
    return weights @ raw, np.sqrt(weights @ (raw - weights @ raw) ** 2)


_MEANS, _SDS = _moments()


def from_normal(normals: Array, shape: int) -> Array:
    return normals if shape == NORMAL else (_raw(normals, shape) - _MEANS[shape]) / _SDS[shape]


def to_normal(noise: Array, shape: int | slice) -> tuple[Array, Array]:
    """The inverse of `from_normal`, and the log of its slope."""
    raw = _MEANS[shape] + _SDS[shape] * noise
    normals = np.sinh(_TAILS[shape] * np.arcsinh(raw) - _SKEWS[shape])
    steepness = np.log((1 + normals * normals) / (1 + raw * raw)) / 2
    return normals, steepness + np.log(_TAILS[shape] * _SDS[shape])


@cache
def _log_densities() -> Array:
    """[bin, shape]"""
    middles = np.sinh(((np.arange(_BINS) + 0.5) / _BINS * 2 - 1) * _REACH)
    normals, log_slopes = to_normal(middles[:, None], slice(None))
    return log_slopes - normals**2 / 2


def best(noise: Array, weights: Array, ess: float) -> int:
    bins = np.clip((np.arcsinh(noise) / _REACH + 1) / 2 * _BINS, 0, _BINS - 1).astype(int)
    fit = ess * np.bincount(bins, weights, _BINS) @ _log_densities()
    fit[NORMAL] += _PRICE
    return int(fit.argmax())
