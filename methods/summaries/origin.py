"""Where a search begins: the prior on the unconstrained scale, or a wide stand-in for it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from ..fast.density import log_densities, to_free
from ..interface import Array, Target

NO_TRANSFORM = "without a prior_transform, it had to guess where the prior lies"
_OFFSETS = np.geomspace(1e-12, 1e15, 82)
_SMALLEST_FREE_SPREAD = 2.0  # on a logit or log scale, where it covers most of any prior


@dataclass(frozen=True)
class Prior:
    target: Target

    def points(self, uniforms: Array) -> Array:
        """Points[axis, point] from uniforms[axis, point]. One on a bound is infinite."""
        assert self.target.prior_transform is not None
        return to_free(self.target.prior_transform(uniforms.T).T, self.target.bounds)

    def log_density(self, points: Array) -> Array:
        return log_densities([self.target], points[None], free=True, part="prior")[0]


@dataclass(frozen=True)
class Logistic:
    centre: Array
    scale: Array

    def points(self, uniforms: Array) -> Array:
        return self.centre[:, None] + self.scale[:, None] * logit(uniforms)

    def log_density(self, points: Array) -> Array:
        distances = np.abs(points - self.centre[:, None]) / self.scale[:, None]
        return -(distances + 2 * np.log1p(np.exp(-distances))).sum(0) - np.log(self.scale).sum()


Origin = Prior | Logistic


def origin_of(target: Target, rng: np.random.Generator) -> Origin:
    prior = Prior(target)
    if target.prior_transform is not None:
        return prior
    # Not zero: where a hierarchy's parameters are all equal, its prior has no peak.
    centre, scale = rng.standard_normal(target.dim), np.ones(target.dim)
    for axis in range(target.dim):
        centre[axis], scale[axis] = _scan(prior, centre, axis)
    bounded = np.isfinite(target.bounds).any(axis=1)
    return Logistic(centre, np.maximum(scale, _SMALLEST_FREE_SPREAD * bounded))


def _scan(prior: Prior, point: Array, axis: int) -> tuple[float, float]:
    """The middle and half the width of the prior's top nat along one axis. The prior is free."""

    def level(value: float) -> float:
        moved = np.where(np.arange(len(point)) == axis, value, point)
        return prior.log_density(moved[:, None])[0]

    def walk(start: float, sign: int) -> tuple[float, float]:
        """The highest place on the way, and the first one that is a nat under it."""
        best, top = start, level(start)
        for offset in _OFFSETS[np.spacing(abs(start)) < _OFFSETS]:
            height = level(place := start + sign * offset)
            if height < top - 1:  # no further: a model need not survive values beyond its prior
                return best, place
            if height > top:
                best, top = place, height
        return start, start + sign * _SMALLEST_FREE_SPREAD  # the prior is flat

    centre, low, high = point[axis], 0.0, 0.0
    for _ in range(60):  # each round at least halves the distance to the peak
        (left, low), (right, high) = walk(centre, -1), walk(centre, 1)
        best = max(left, right, key=level)
        if not level(best) > level(centre) + 0.1:
            break
        centre = best
    return centre, (high - low) / 4
