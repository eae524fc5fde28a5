"""A normal that can bend: a triangular map (Marzouk et al. 2016) fitted to weighted points.

The axes are drawn one after another. The mean and log sd of each are sparse sums of curves in the
axes before it, which makes valleys and funnels, and its noise may be skewed or heavy-tailed.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..interface import Array
from . import shapes
from .sparse_fit import mean_and_log_sd
from .weighted import kish_size, standardised

Indices = NDArray[np.intp]

KNOTS = np.array([-4.0, -2, -1, 0, 1, 2, 4])  # in sds: where a curve can turn
TERMS = 1 + len(KNOTS)  # of each axis: itself, and a hyperbola at each knot
EXTRAPOLATION = 3.0  # how far a log sd may go beyond those that the fitted points had
# An axis may bend on so many of the first axes, and of the last ones before it.
LEADING, NEIGHBOURS = 4, 3


def _terms(values: Array) -> Array:
    """[term, point]. Far out, all of them are straight."""
    return np.vstack([values, np.sqrt(1 + (values - KNOTS[:, None]) ** 2)])


@dataclass(frozen=True, eq=False)
class Bent:
    """Row k of each array is for axis `order[k]`. The columns are a constant and then the terms."""

    order: Indices
    centre: Array
    spread: Array
    means: Array
    log_sds: Array
    log_sd_limits: Array
    shapes: Indices
    is_peak: bool = False  # its shape is from a peak's curvature, and not from points

    @classmethod
    def normal(cls, centre: Array, frame: Array, order: Indices) -> Self:
        """With the covariance frame @ frame.T."""
        centre, frame = centre[order], frame[order]
        dim, spread = len(centre), np.linalg.norm(frame, axis=1)
        whitening = np.linalg.inv(np.linalg.qr(frame.T / spread).R.T)
        means, log_sds = np.zeros((2, dim, 1 + TERMS * dim))
        means[:, 1::TERMS] = -np.tril(whitening / whitening.diagonal()[:, None], -1)
        log_sds[:, 0] = -np.log(np.abs(whitening.diagonal()))
        limits, plain = log_sds[:, [0, 0]], np.full(dim, shapes.NORMAL)
        return cls(order, centre, spread, means, log_sds, limits, plain, is_peak=True)

    @property
    def size(self) -> int:
        """The number of fitted values."""
        if self.is_peak:
            return 1
        curves = np.count_nonzero(self.means) + np.count_nonzero(self.log_sds)
        return int(curves + 2 * np.count_nonzero(self.shapes != shapes.NORMAL))

    def rescaled(self, points: Array, weights: Array) -> Self:
        """A peak's normal, as wide as the points."""
        growth = np.log((self.undone(points)[0] ** 2).mean(axis=0) @ weights) / 2
        growth = np.clip(np.nan_to_num(growth), -EXTRAPOLATION, EXTRAPOLATION)
        log_sds = self.log_sds + growth * (np.arange(self.log_sds.shape[1]) == 0)
        return replace(self, log_sds=log_sds, log_sd_limits=self.log_sd_limits + growth)

    @cached_property
    def influence(self) -> Array:
        """Shares that favour the axes on which later ones bend, where a missed tail costs most."""
        dim = len(self.order)
        curves = self.log_sds[:, 1:].reshape(dim, dim, TERMS).any(axis=2)
        curves |= self.means[:, 1:].reshape(dim, dim, TERMS)[..., 1:].any(axis=2)
        dependants = curves.sum(axis=0) ** 2 + 1.0
        return dependants / dependants.sum()

    @cached_property
    def _used(self) -> Indices:
        used = self.means.any(axis=0) | self.log_sds.any(axis=0)
        return np.flatnonzero(used | (np.arange(used.size) == 0))

    def _used_terms(self, k: int, values: Array) -> Array:
        own = self._used[(self._used - 1) // TERMS == k] - 1 - k * TERMS
        return _terms(values)[own] if own.any() else values[None][own]

    def points(self, normals: Array) -> Array:
        """Both are [axis, point]."""
        means, log_sds = self.means[:, self._used], self.log_sds[:, self._used]
        terms, known = np.ones((len(self._used), normals.shape[1])), 1
        points = np.empty(normals.shape)
        for k, axis in enumerate(self.order):
            varying = known if log_sds[k, 1:].any() else 1
            log_sd = np.clip(log_sds[k, :varying] @ terms[:varying], *self.log_sd_limits[k])
            noise = shapes.from_normal(normals[k], self.shapes[k])
            values = means[k, :known] @ terms[:known] + np.exp(log_sd) * noise
            points[axis] = self.centre[k] + self.spread[k] * values
            new = self._used_terms(k, values)
            terms[known : known + len(new)] = new
            known += len(new)
        return points

    def undone(self, points: Array) -> tuple[Array, Array]:
        """The normals that give each point, and log |d normals / d point|."""
        values = (points[self.order] - self.centre[:, None]) / self.spread[:, None]
        own = (self._used_terms(k, row) for k, row in enumerate(values))
        terms = np.vstack([np.ones(points.shape[1]), *own])
        log_sds = np.clip(self.log_sds[:, self._used] @ terms, *self.log_sd_limits.T[..., None])
        normals = (values - self.means[:, self._used] @ terms) * np.exp(-log_sds)
        log_jacobian = -log_sds.sum(axis=0) - np.log(self.spread).sum()
        for k in np.flatnonzero(self.shapes != shapes.NORMAL):
            normals[k], log_slope = shapes.to_normal(normals[k], self.shapes[k])
            log_jacobian += log_slope
        return normals, log_jacobian

    def log_density(self, points: Array) -> Array:
        normals, log_jacobian = self.undone(points)
        squares = np.einsum("ij,ij->j", normals, normals)
        return log_jacobian - (squares + len(points) * np.log(2 * np.pi)) / 2

    @classmethod
    def fitted(cls, points: Array, weights: Array, order: Indices) -> Self:
        """To points[axis, point], whose weights sum to one."""
        dim, ess = len(order), kish_size(weights)
        centre, spread, values = standardised(points[order], weights)
        terms = np.vstack([np.ones(len(weights)), *map(_terms, values)])
        means, log_sds = np.zeros((2, dim, len(terms)))
        limits, chosen = np.empty((dim, 2)), np.empty(dim, np.intp)
        for k in range(dim):
            known = _offered(k)
            offered = terms[known]
            means[k, known], log_sds[k, known] = mean_and_log_sd(offered, values[k], weights, ess)
            log_sd = log_sds[k, known] @ offered
            limits[k] = log_sd.min() - EXTRAPOLATION, log_sd.max() + EXTRAPOLATION
            noise = (values[k] - means[k, known] @ offered) * np.exp(-log_sd)
            chosen[k] = shapes.best(noise, weights, ess)
        return cls(order, centre, spread, means, log_sds, limits, chosen)


def _offered(k: int) -> Indices:
    """The terms that the k-th axis may use: all straight ones, and curves of a few axes."""
    terms = np.arange(TERMS * k)
    axes, is_curve = terms // TERMS, terms % TERMS > 0
    return np.append(0, 1 + terms[~is_curve | (axes < LEADING) | (axes >= k - NEIGHBOURS)])


def scales_first(points: Array, weights: Array) -> Indices:
    """An order of the axes that begins with those on which the others' spread depends."""
    values = standardised(points, weights)[2]
    residuals = np.linalg.pinv((values * weights) @ values.T, hermitian=True) @ values
    sizes = np.log(residuals**2 + 0.01 * (residuals**2 @ weights)[:, None] + 1e-300)
    dependence = ((values * weights) @ standardised(sizes, weights)[2].T) ** 2
    np.fill_diagonal(dependence, 0)
    strength = dependence.sum(axis=1) - 3 * (len(points) + 2) / kish_size(weights)  # less chance
    return np.argsort(-strength * (strength > max(strength.max() / 4, 0)), kind="stable")
