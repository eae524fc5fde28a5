"""The trapezoid rule on a lattice that is sheared along the heaviest peak, and dense at every one.

On a smooth density its error falls exponentially with the number of nodes.
"""

from typing import NamedTuple

import numpy as np

from ....methods.interface import Array
from ..interface import NoTruth
from .density import FreeDensity
from .peaks import Peak

_FIRST_REACH = 8  # sds from each peak
_MOST_REACH = 1e15  # sds from the heaviest
_TAIL = 1e12  # sds: a moment that still gathers beyond this has no value that a method could find
_ENDED = 1e-9  # the share of the mass, or of a variance, that a unit step at an edge may hold
_BLOCK = 2**15  # points


class TooFine(Exception):
    """The lattice would have more points than are allowed."""


class Ruler:
    """Even steps in t = Σ asinh((z − centre)/width) are short at each centre, and long far away."""

    def __init__(self, centres: Array, widths: Array) -> None:
        self._centres, self._widths, self._scale = centres[:0], widths[:0], 1.0
        for i in np.argsort(widths):
            if self.density(centres[[i]])[0] * widths[i] < 0.7:  # or the others resolve it already
                self._centres = np.append(self._centres, centres[i])
                self._widths = np.append(self._widths, widths[i])
        self._scale /= (self.density(centres) * widths).min()  # a unit step fits into every peak
        marks = np.sinh(np.linspace(-50, 50, 1001))[:, None]
        self._table = np.unique(self._centres + self._widths * marks)
        self._table_steps = self.step_of(self._table)

    def step_of(self, z: Array) -> Array:
        return self._scale * np.arcsinh((z[:, None] - self._centres) / self._widths).sum(axis=1)

    def density(self, z: Array) -> Array:
        """dt/dz."""
        return (self._scale / np.hypot(self._widths, z[:, None] - self._centres)).sum(axis=1)

    def at(self, t: Array) -> Array:
        z = np.interp(t, self._table_steps, self._table)
        for _ in range(3):  # Newton's method doubles the table's three digits each time
            z -= (self.step_of(z) - t) / self.density(z)
        return z


class Integral(NamedTuple):
    log_evidence: float
    mean: Array  # NaN, like the sd, where the tails are too heavy
    sd: Array
    steps: Array  # the nodes of the lattice's first axis, in t
    mass: Array  # at each of those


class Lattice:
    """Its first axis moves with the parameter `first` alone, and so gives that one's marginal."""

    def __init__(self, density: FreeDensity, peaks: list[Peak], first: int) -> None:
        self._density, self._first, self._origin = density, first, peaks[0].centre
        order = np.roll(np.arange(density.dim), -first)
        shear = np.linalg.qr(peaks[0].frame[:, order]).R
        # A slight tilt gains nothing, and would take kinks and heavy tails off the axes.
        shear[np.abs(shear) < 0.3 * np.abs(np.diag(shear))] = 0
        self._shear = shear[:, np.argsort(order)]
        unshear = np.linalg.inv(self._shear)
        centres = (np.array([peak.centre for peak in peaks]) - self._origin) @ unshear
        frames = np.array([peak.frame for peak in peaks]) @ unshear
        widths = 1 / np.linalg.norm(np.linalg.inv(frames), axis=2)  # with the other axes held
        reach = _FIRST_REACH * np.linalg.norm(frames, axis=1)
        self._rulers = list(map(Ruler, centres.T, widths.T))
        self._ends = np.array([(centres - reach).min(axis=0), (centres + reach).max(axis=0)]).T

        sds = np.diag(np.linalg.norm(peaks[0].frame, axis=0))
        theta = density.scale.place(self._origin + np.vstack([0 * sds[0], sds]))[0]
        self._mode, self._widths = theta[0], np.abs(np.diag(theta[1:]) - theta[0])
        # Beside a bound, the peak's width says nothing of the other end of a finite range.
        self._widths[density.scale.sides == 2] = np.inf

    def parameter_at(self, t: Array) -> Array:
        """The parameter `first`, along the first axis."""
        u = self._origin + self._rulers[0].at(t)[:, None] * self._shear[0]
        return self._density.scale.place(u)[0][:, self._first]

    def integrate(self, step: float, inset: float, most_points: float) -> Integral:
        """The lattice first grows, ever faster, until it has nothing left at its edges."""
        growth = 2.0
        while True:
            integral, at_edges = self._sum(step, inset, most_points)
            growing = (at_edges.max(axis=2) > _ENDED) & (np.abs(self._ends) < _MOST_REACH)
            if not growing.any():
                if at_edges[..., 0].max() > _ENDED:
                    raise NoTruth("the posterior's tails do not end, so it may be improper")
                return integral
            self._ends[growing] = (growth * self._ends[growing]).clip(-_MOST_REACH, _MOST_REACH)
            growth *= 2

    def _sum(self, step: float, inset: float, most_points: float) -> tuple[Integral, Array]:
        """Also the share[axis, end, quantity] of the mass and of each variance at the edges."""
        spans = [ruler.step_of(ends) for ruler, ends in zip(self._rulers, self._ends)]
        shape = [int((high - low) / step) + 2 for low, high in spans]
        if np.prod(shape, dtype=float) > most_points:
            raise TooFine
        steps = [low + step * np.arange(count) for (low, _), count in zip(spans, shape)]
        log_weights, theta = self._weigh(steps, inset)
        top = log_weights.max()
        if top == -np.inf:
            raise NoTruth("the quadrature did not find the posterior's mass")
        weights = np.exp(log_weights - top)
        log_evidence = top + np.log(weights.sum()) + len(shape) * np.log(step)
        weights /= weights.sum()

        offsets = np.where(weights > 0, theta - self._mode[:, None], 0)
        shift = offsets @ weights
        squares = weights * (offsets - shift[:, None]) ** 2
        variance = squares.sum(axis=1)
        far = np.abs(offsets) > np.minimum(_TAIL * self._widths, 1e100)[:, None]
        if weights @ far.any(axis=0) > 1e-3:
            raise NoTruth("the posterior's tails do not end, so it may be improper")
        variance[(squares * far).sum(axis=1) > 1e-5 * variance] = np.nan
        mean = np.where(np.isnan(variance), np.nan, self._mode + shift)

        shares = np.nan_to_num([weights, *squares / variance[:, None]]).reshape(-1, *shape)
        edges = [np.moveaxis(shares, 1 + axis, 0)[[0, -1]] for axis in range(len(shape))]
        at_edges = np.array([edge.reshape(2, len(shares), -1).sum(axis=2) for edge in edges])
        mass = weights.reshape(shape[0], -1).sum(axis=1)
        return Integral(log_evidence, mean, np.sqrt(variance), steps[0], mass), at_edges / step

    def _weigh(self, steps: list[Array], inset: float) -> tuple[Array, Array]:
        """The log density of t at each node, and θ[parameter, node]."""
        nodes = [ruler.at(t) for ruler, t in zip(self._rulers, steps)]
        log_slopes = [-np.log(ruler.density(z)) for ruler, z in zip(self._rulers, nodes)]
        shape = [len(z) for z in nodes]
        count = int(np.prod(shape))
        log_weights, theta = np.empty(count), np.empty((len(shape), count))
        for start in range(0, count, _BLOCK):
            block = slice(start, min(start + _BLOCK, count))
            indices = np.unravel_index(np.arange(block.start, block.stop), shape)
            u = self._origin + np.array([z[i] for z, i in zip(nodes, indices)]).T @ self._shear
            log_slope = sum(own[i] for own, i in zip(log_slopes, indices))
            log_weights[block] = self._density.extended(u, inset) + log_slope
            theta[:, block] = self._density.scale.place(u)[0].T
        return log_weights + np.linalg.slogdet(self._shear)[1], theta
