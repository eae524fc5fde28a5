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
from .weighted import kish_size

Indices = NDArray[np.intp]

KNOTS = np.array([-4.0, -2, -1, 0, 1, 2, 4])  # in sds: where a curve can turn
TERMS = 1 + len(KNOTS)  # of each axis: itself, and a hyperbola at each knot
EXTRAPOLATION = 3.0  # how far a log sd may go beyond those that the fitted points had
LEADING, NEIGHBOURS = 4, 3  # an axis may bend on so many of the first axes, and of those before it
PASSES = 3  # of fitting a mean and an sd in turn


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

    @classmethod
    def normal(cls, centre: Array, frame: Array, order: Indices) -> Self:
        """With the covariance frame @ frame.T."""
        centre, frame = centre[order], frame[order]
        dim, spread = len(centre), np.linalg.norm(frame, axis=1)
        whitening = np.linalg.inv(np.linalg.qr(frame.T / spread, mode="r").T)
        means, log_sds = np.zeros((2, dim, 1 + TERMS * dim))
        means[:, 1::TERMS] = -np.tril(whitening / whitening.diagonal()[:, None], -1)
        log_sds[:, 0] = -np.log(np.abs(whitening.diagonal()))
        limits, plain = log_sds[:, [0, 0]], np.full(dim, shapes.NORMAL)
        return cls(order, centre, spread, means, log_sds, limits, plain)

    @property
    def size(self) -> int:
        """The number of fitted values."""
        curves = np.count_nonzero(self.means) + np.count_nonzero(self.log_sds)
        return int(curves + 2 * np.count_nonzero(self.shapes != shapes.NORMAL))

    @property
    def is_peak(self) -> bool:
        return bool((self.log_sd_limits[:, 0] == self.log_sd_limits[:, 1]).all())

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
        return np.flatnonzero(used | (np.arange(len(used)) == 0))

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
        origin = points[order, weights.argmax()]  # keeps the digits of a narrow posterior
        centre = origin + (points[order] - origin[:, None]) @ weights
        values = points[order] - centre[:, None]
        spread = np.sqrt(values**2 @ weights) + 4 * np.spacing(np.abs(centre))
        values /= spread[:, None]
        terms = np.vstack([np.ones(len(weights)), *map(_terms, values)])
        means, log_sds = np.zeros((2, dim, len(terms)))
        limits, chosen = np.empty((dim, 2)), np.empty(dim, np.intp)
        for k in range(dim):
            known = _offered(k)
            offered = terms[known]
            means[k, known], log_sds[k, known] = _conditional(offered, values[k], weights, ess)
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
    values = points - (points @ weights)[:, None]
    values /= np.sqrt(values**2 @ weights)[:, None] + 1e-300
    residuals = np.linalg.pinv((values * weights) @ values.T, hermitian=True) @ values
    sizes = np.log(residuals**2 + 0.01 * (residuals**2 @ weights)[:, None] + 1e-300)
    sizes -= (sizes @ weights)[:, None]
    sizes /= np.sqrt(sizes**2 @ weights)[:, None] + 1e-300
    dependence = ((values * weights) @ sizes.T) ** 2
    np.fill_diagonal(dependence, 0)
    strength = dependence.sum(axis=1) - 3 * (len(points) + 2) / kish_size(weights)  # less chance
    return np.argsort(-strength * (strength > max(strength.max() / 4, 0)), kind="stable")


def _conditional(terms: Array, values: Array, weights: Array, ess: float) -> tuple[Array, Array]:
    """The coefficients of the mean and of the log sd, fitted as in Harvey (1976)."""
    precision, mean, log_sd = np.ones(len(values)), np.empty(0), np.empty(0)
    for _ in range(PASSES):
        mean = _sparse_fit(terms, values, weights * precision, ess)
        squares = (values - mean @ terms) ** 2 + 1e-30
        # The logarithm of a normal's square has a long tail towards zero, which is only noise.
        floor = 0.05 * (squares * precision) @ weights / precision
        log_sd = _sparse_fit(terms, np.log(squares + floor) / 2, weights, ess)
        if varies := log_sd[1:].any():
            log_sd += _scoring_step(terms, log_sd, squares, weights)
        precision = np.exp(-2 * log_sd @ terms)
        log_sd[0] += np.log((squares * precision) @ weights) / 2
        if not varies:
            break
    return mean, log_sd


def _scoring_step(terms: Array, log_sd: Array, squares: Array, weights: Array) -> Array:
    """Towards the likeliest coefficients of the chosen terms, without a far outlier's pull."""
    step, chosen = np.zeros(len(terms)), np.flatnonzero(log_sd)
    ratios = squares * np.exp(-2 * log_sd[chosen] @ terms[chosen])
    excess = np.minimum(ratios / (ratios @ weights), 25) - 1
    weighted = terms[chosen] * weights
    step[chosen] = np.linalg.lstsq(weighted @ terms[chosen].T, weighted @ excess / 2)[0]
    return step


def _sparse_fit(terms: Array, values: Array, weights: Array, ess: float) -> Array:
    """Least squares that adds the best term for as long as it gains more than chance would.

    The price of a term is the risk inflation criterion of Foster and George (1994).
    """
    weights = weights / weights.sum()
    norms, products = np.einsum("ij,ij,j->i", terms, terms, weights), terms @ (weights * values)
    misfit = values**2 @ weights
    dependent, price = 1e-12 * norms, (2 + 2 * np.log(len(terms))) / ess
    chosen, factor, gains, term = [], np.empty((0, len(terms))), [], 0
    while True:  # one more row of a Cholesky factor
        length = np.sqrt(norms[term])
        row = (terms @ (weights * terms[term]) - factor[:, term] @ factor) / length
        chosen.append(term)
        gains.append(products[term] / length)
        factor = np.vstack([factor, row])
        products, norms, misfit = products - gains[-1] * row, norms - row**2, misfit - gains[-1] ** 2
        offers = products**2 / np.where(norms > dependent, norms, np.inf)
        term = offers.argmax()
        if not offers[term] > price * max(misfit, 1e-14) or len(chosen) > ess / 3:
            break
    coefficients = np.zeros(len(terms))
    coefficients[chosen] = np.linalg.solve(np.triu(factor[:, chosen]), gains)
    return coefficients
