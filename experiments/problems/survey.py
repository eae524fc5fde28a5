"""A rough integral of any density in a few dimensions, which knows how far to trust itself.

Each of several randomly shifted lattices is an unbiased estimate, so they cannot agree on too much
mass. They can agree on too little, by all missing a peak: `saw_everything` looks for one.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from .free_scale import FreeScale
from .interface import Array

TOLERANCE = 0.05  # nats and sds: well under the smallest usual slip, log √2
MOST_POINTS = 4096  # in one lattice: a few milliseconds for a cheap density
_LATTICES, _MOST_ROUNDS = 4, 16
# Badly approximable numbers, whose multiples spread evenly.
_STRIDES = np.array([(5**0.5 - 1) / 2, 2**0.5 - 1, 3**0.5 - 1, 7**0.5 - 2, 11**0.5 - 3])
_FAR = 50  # widths from the centre, beyond which the lattices are too sparse to vouch for a tail
_NEAREST, _FARTHEST = -200, 25  # log distances from a bound: a user's formulas break down beyond


class Unsurveyable(Exception):
    """The density has no mass, or no value, where the survey looked."""


class Survey:
    """Works on the free scale u.

    `starts` are points where the mass may be, and `points` is the size of each lattice.
    """

    def __init__(
        self,
        log_density: Callable[[Array], Array],
        bounds: Array,
        starts: Array,
        points: int,
        rng: np.random.Generator,
    ) -> None:
        self._log_density, self._points, self._rng = log_density, points, rng
        self._scale, self._dim = FreeScale(bounds), len(bounds)
        scattered = rng.normal(size=(256, self._dim)) * np.geomspace(0.3, 10, 256)[:, None]
        self._starts = self._scale.free_inside(starts)
        sizes = self._starts if len(self._starts) else np.zeros((1, self._dim))
        self._farthest = np.median(sizes, axis=0).clip(0) + _FARTHEST
        self._starts = np.vstack([self._starts, scattered])
        self._settle(self._starts[:: max(1, 2 * len(self._starts) // points)])
        self._integrate()

    def _beyond(self, u: Array, margin: float = 0.0) -> NDArray[np.bool_]:
        """Whether a point is within `margin` of where θ is too large, or too near a bound."""
        theta, gap = self._scale.place(u)
        too_near = np.log(gap) < np.maximum(_NEAREST, np.log(1e-15 * np.abs(theta))) + margin
        too_far = (self._scale.sides == 1) & (u > self._farthest - margin)
        return (too_near | too_far).any(axis=1)

    def _at(self, u: Array) -> Array:
        """The log density of u."""
        values, usable = np.full(len(u), -np.inf), ~self._beyond(u)
        theta, gap = self._scale.place(u[usable])
        try:
            values[usable] = self._log_density(theta) + self._scale.log_slope(gap)
        except (ValueError, ArithmeticError):  # such as NaN far out in a tail, where no method goes
            raise Unsurveyable from None
        if not (values < np.inf).all():
            raise Unsurveyable
        return values

    def _lattice(self, count: int) -> tuple[Array, Array, Array]:
        """Points u with Cauchy tails, their distance from the centre, and log cell volumes."""
        strides = np.append(1, np.round(count * _STRIDES) // 2 * 2 + 1)[: self._dim]
        cube = (np.outer(np.arange(count), strides) / count + self._rng.random(self._dim)) % 1
        x = np.tan(np.pi * (cube - 0.5))
        log_volume = np.log(np.pi * (1 + x**2)).sum(axis=1) + np.log(np.diag(self._shape)).sum()
        return self._centre + x @ self._shape.T, np.abs(x).max(axis=1), log_volume - np.log(count)

    def _settle(self, starts: Array) -> None:
        """Fit the lattices' centre and shape to the mass."""
        u, values = starts, self._at(starts)
        weights, settled = np.zeros(len(u)), 0
        for _ in range(_MOST_ROUNDS):
            if values.max() == -np.inf:
                raise Unsurveyable
            order = np.argsort(-values)
            if weights @ weights > 0 and 1 / (weights @ weights) > 3 * self._dim:
                # Without the thinnest 2% of the mass, even a heavy tail has a variance.
                order = order[: np.searchsorted(weights[order].cumsum(), 0.98) + 1]
                share, settled = weights[order] / weights[order].sum(), settled + 1
                self._centre = share @ u[order]
            else:  # few points carry all the weight: close in on the best
                order = order[: min(np.isfinite(values).sum(), max(len(u) // 16, 3 * self._dim))]
                share, settled = np.full(len(order), 1 / len(order)), 0
                self._centre = u[order[0]]
            offsets = u[order] - self._centre
            spread = (share * offsets.T) @ offsets
            spread += np.diag(1e-13 * np.diag(spread) + (1e-15 * self._centre) ** 2 + 1e-200)
            if not np.isfinite(spread).all():
                raise Unsurveyable
            self._shape = np.linalg.cholesky(spread)
            if settled == 2:
                return
            u, _, log_volumes = self._lattice(max(self._points // 8, 16 * self._dim))
            values = self._at(u)
            weights = softmax(values + log_volumes)

    def _integrate(self) -> None:
        lattices = [self._lattice(self._points) for _ in range(_LATTICES)]
        u, distance, log_volumes = map(np.concatenate, zip(*lattices))
        values = self._at(u)
        log_weights = (values + log_volumes).reshape(_LATTICES, -1)
        log_masses = np.asarray(logsumexp(log_weights, axis=1))
        if not np.isfinite(log_masses).all():
            raise Unsurveyable
        self.log_mass = float(np.logaddexp.reduce(log_masses) - np.log(_LATTICES))
        self.error = 3 * float(np.ptp(log_masses))
        # By Markov's inequality, four estimates are all 5 nats too high once in 5e8 times.
        self.least_log_mass = float(log_masses.min()) - min(self.error, 5)

        theta = self._scale.place(u)[0]
        weights = softmax(log_weights, axis=1).ravel() / _LATTICES
        self._peak, self._height = u[values.argmax()], values.max()
        origin = theta[values.argmax()]
        offsets = np.where(weights[:, None] > 0, theta - origin, 0)
        shift = weights @ offsets
        squares = weights[:, None] * (offsets - shift) ** 2
        self.mean, self.sd = origin + shift, np.sqrt(squares.sum(axis=0))
        terms = np.array([weights[:, None] * offsets / self.sd, squares / self.sd**2 / 2])
        each = _LATTICES * terms.reshape(2, _LATTICES, -1, self._dim).sum(axis=2)
        self.moment_error = 3 * np.ptp(each, axis=1).max(axis=0)
        self.rounding = 1e-14 * (abs(self.log_mass) + float(np.max(np.abs(self.mean) / self.sd)))
        self.converged = bool(self.error < 0.15 and weights @ weights < 0.05)

        at_edge = (distance > _FAR) | self._beyond(u, margin=5)
        self._tails_end = weights[at_edge].sum() < 1e-4
        self.has_moments = squares[at_edge].sum(axis=0) < 1e-4 * self.sd**2
        self._core = u[distance < 10]

    def saw_everything(self, probes: Array | None = None, any_shape: bool = False) -> bool:
        """Whether the density is one hill, with no other peak near the starts or the `probes`.

        With `any_shape`, it is enough that nothing there is higher than the peak that was found.
        """
        if not (self.converged and self._tails_end):
            return False
        given = [] if probes is None else [probes]
        spots = self._scale.free_inside(np.vstack([*given, self.mean, np.zeros(self._dim)]))
        steps = np.geomspace(1e-12, 3, 48)[:, None] * self._rng.normal(size=(48, self._dim))
        around = (np.vstack([spots, self._peak])[:, None] + steps @ self._shape.T).reshape(
            -1, self._dim
        )
        u = np.vstack(
            [around, self._core, self._starts[:: max(1, len(self._starts) // self._points)]]
        )
        u = u[~self._beyond(u)]
        values = self._at(u)
        if values.max() > self._height + 1:
            return False
        if any_shape:
            return True
        # On one hill, every step towards the peak goes up. Level ground could hide anything.
        noise = 0.02 + 1e-9 * np.abs(values)
        nearer = [self._at(u + share * (self._peak - u)) for share in (0.05, 0.5)]
        return bool(np.isfinite(values).all() and (np.min(nearer, axis=0) > values - noise).all())
