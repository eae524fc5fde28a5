"""A model's density on the free scale, at any point however far out."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from ..free_scale import FreeScale
from ..interface import Array, NoTruth
from ..small_calls import in_small_calls, ordinary_point
from ..survey import Unsurveyable

_NEAREST = 1e-80  # distance from a bound at 0: formulas that take a power of it break down beyond
_RESOLVED = 1e-14  # of any other bound: some fifty doubles away from it
_FARTHEST = 1e120  # its square still fits a double
_MOST_FAULTS = 20_000  # calls that may end in NaN, as when a formula overflows far out in a tail


class FreeDensity:
    """The log density of u[point, parameter]. It counts its evaluations."""

    def __init__(self, log_density: Callable[[Array], Array], bounds: Array) -> None:
        self.scale, self.dim, self.evaluations = FreeScale(bounds), len(bounds), 0
        self._log_density, self._faults = log_density, 0
        with suppress(Unsurveyable):
            self._log_density = in_small_calls(log_density, ordinary_point(bounds))[0]
        gaps = np.maximum(_RESOLVED * np.abs(bounds), _NEAREST).T
        ends = self.scale.free(bounds.T + gaps * [[1], [-1]])
        sides = self.scale.sides
        self._lowest = np.where(sides, np.fmin(*ends), -np.inf)
        self._highest = np.where(sides == 2, ends[1], np.inf)

    def __call__(self, u: Array) -> Array:
        """-inf closer to a bound than doubles resolve."""
        resolved = ((self._lowest <= u) & (u <= self._highest)).all(axis=1)
        levels = np.full(len(u), -np.inf)
        levels[resolved] = self._within_reach(u[resolved])
        return levels

    def extended(self, u: Array, inset: float) -> Array:
        """Closer to a bound than doubles resolve, it goes on as a power of the distance.

        That law takes over `inset` steps of u sooner, which shows whether it holds.
        """
        anchors = u.clip(self._lowest + inset, self._highest - inset)
        at_anchors = self._within_reach(anchors)
        levels, overshoot = at_anchors.copy(), u - anchors
        for axis in np.flatnonzero(overshoot.any(axis=0)):
            rows = np.flatnonzero((overshoot[:, axis] != 0) & np.isfinite(at_anchors))
            inner = anchors[rows]
            inner[:, axis] -= np.sign(overshoot[rows, axis])
            run = self._rounded(anchors[rows])[:, axis] - self._rounded(inner)[:, axis]
            slope = (at_anchors[rows] - self._within_reach(inner)) / run
            levels[rows] += slope * overshoot[rows, axis]
        return np.where(levels < np.inf, levels, -np.inf)

    def _rounded(self, u: Array) -> Array:
        return self.scale.free(self.scale.place(u)[0])

    def _within_reach(self, u: Array) -> Array:
        theta = self.scale.place(u)[0]
        usable, levels = (np.abs(theta) < _FARTHEST).all(axis=1), np.full(len(u), -np.inf)
        theta = theta[usable]
        self.evaluations += len(theta)
        # The gap that is left after rounding, since that is the one that the model sees.
        gap = np.minimum(theta - self.scale.low, self.scale.high - theta)
        levels[usable] = self._or_zero(theta) + self.scale.log_slope(gap)
        return np.where(levels < np.inf, levels, -np.inf)

    def _or_zero(self, theta: Array) -> Array:
        """One NaN fails a whole call, so halve the call until that point is alone."""
        try:
            return self._log_density(theta) if len(theta) else np.empty(0)
        except (ValueError, ArithmeticError) as error:
            self._faults += 1
            if self._faults > _MOST_FAULTS:
                raise NoTruth(str(error)) from None
        if len(theta) == 1:
            return np.array([-np.inf])
        return np.concatenate([self._or_zero(half) for half in np.array_split(theta, 2)])
