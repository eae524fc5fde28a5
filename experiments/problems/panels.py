"""Adaptive quadrature of a coin's posterior under any prior, on the scale of u = logit θ.

The rule is Lobatto's, whose nodes include a panel's ends, so that no step can hide between panels.
Masses are kept as logarithms, since the data may lie where the prior has almost none.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.legendre import Legendre
from numpy.typing import NDArray
from scipy.special import log_expit, logit

from .axes import EPSILON, LogDensity
from .interface import Array

_ORDER = 9
_LEGENDRE = Legendre.basis(_ORDER - 1)
_NODES = np.concatenate([[-1], _LEGENDRE.deriv().roots(), [1]])
_WEIGHTS = 1 / (_ORDER * (_ORDER - 1) * _LEGENDRE(_NODES) ** 2)  # they sum to 1

_TOLERANCE = 1e-12  # of the whole mass, in one panel
_SMOOTH = 1e-10  # nats by which a merged panel may differ from its parts
_DEPTH = 80  # nats below the whole mass at which a panel is dropped
_STEEP = 10  # nats of likelihood across a panel, beyond which its nodes may miss its mass
_MOST_SPLITS = 20_000
_FEWEST_PANELS = 16


class Likelihood(NamedTuple):
    z: float
    n: float

    def __call__(self, u: Array) -> Array:
        return self.z * log_expit(u) + (self.n - self.z) * log_expit(-u)

    def least_and_most(self, ends: Array) -> tuple[Array, Array]:
        peak = logit(self.z / self.n) if self.n else 0.0
        return self(ends).min(axis=1), self(np.clip(peak, ends[:, 0], ends[:, 1]))


class Panels(NamedTuple):
    """Stretches of u, which leave out those without mass."""

    ends: Array  # [panel, 2]
    log_mass: Array
    doubt: Array  # the share of a panel's mass on which it and its halves disagree
    log_bound: Array  # of the mass that a steep likelihood may hide from the nodes

    def pick(self, chosen: NDArray[Any]) -> "Panels":
        return Panels(*(column[chosen] for column in self))

    @property
    def log_total(self) -> float:
        return float(_log_sum(self.log_mass))

    @property
    def shares(self) -> Array:
        return np.exp(self.log_mass - self.log_total)

    @property
    def errors(self) -> Array:
        return self.shares * self.doubt


def _log_sum(logs: Array, weights: Array | float = 1.0) -> Array:
    """Along the last axis. SciPy's logsumexp would take most of the time here."""
    top = np.nan_to_num(logs.max(axis=-1), neginf=0)
    with np.errstate(divide="ignore"):
        return top + np.log((np.exp(logs - top[..., None]) * weights).sum(axis=-1))


def nodes_and_weights(ends: Array) -> tuple[Array, Array]:
    width = ends[:, 1:] - ends[:, :1]
    return ends[:, :1] + width * (1 + _NODES) / 2, width * _WEIGHTS


def _log_masses(log_density: LogDensity, ends: Array) -> Array:
    nodes, weights = nodes_and_weights(ends)
    return _log_sum(log_density(nodes), weights)


def _between(edges: Array) -> Array:
    return np.column_stack([edges[:-1], edges[1:]])


def _halves(ends: Array) -> Array:
    """All the left ones, and then all the right ones."""
    middle = ends.mean(axis=1)
    return np.column_stack([np.append(ends[:, 0], middle), np.append(middle, ends[:, 1])])


def scanned(log_density: LogDensity, edges: Array) -> Array:
    """The ends of the fewest panels that show all that the 2^k panels between `edges` show."""
    masses, kept = _log_masses(log_density, _between(edges)), np.ones(len(edges), bool)
    smooth, stride = np.ones(len(masses), bool), 1
    while len(masses) > _FEWEST_PANELS:
        masses, stride = np.logaddexp(masses[::2], masses[1::2]), 2 * stride
        merged = _log_masses(log_density, _between(edges[::stride]))
        smooth = smooth[::2] & smooth[1::2] & np.isclose(merged, masses, rtol=0, atol=_SMOOTH)
        kept[stride // 2 :: stride] = ~smooth
    return _between(edges[kept])


def _measured(log_prior: LogDensity, likelihood: Likelihood, ends: Array) -> Panels:
    nodes, weights = nodes_and_weights(np.vstack([ends, _halves(ends)]))
    prior = log_prior(nodes)
    whole, left, right = _log_sum(prior + likelihood(nodes), weights).reshape(3, -1)
    halves = np.logaddexp(left, right)
    with np.errstate(invalid="ignore"):  # neither has any mass
        doubt = np.nan_to_num(-np.expm1(-np.abs(whole - halves)))
    least, most = likelihood.least_and_most(ends)
    bound = prior.max(axis=1).reshape(3, -1).max(axis=0) + most + np.log(np.diff(ends)[:, 0])
    # The larger mass, so that a spike that only one of the two saw is followed up.
    mass = np.where(doubt < _SMOOTH, halves, np.maximum(whole, halves))
    return Panels(ends, mass, doubt, np.where(most - least > _STEEP, bound, -np.inf))


def refined(log_prior: LogDensity, likelihood: Likelihood, ends: Array) -> Panels:
    """Halve the worst panels until none is in doubt, or until that no longer helps."""
    panels = _measured(log_prior, likelihood, ends)
    while len(panels.ends) < len(ends) + _MOST_SPLITS and (split := _worst(panels)).any():
        halves = _measured(log_prior, likelihood, _halves(panels.ends[split]))
        panels = Panels(*map(np.concatenate, zip(panels.pick(~split), halves)))
    return panels.pick(np.argsort(panels.ends[:, 0]))


def rounding(log_total: float) -> float:
    """Of a log density of this size, in nats."""
    return 8 * EPSILON * (1 + abs(log_total))


def _worst(panels: Panels) -> NDArray[np.bool_]:
    total, (left, right) = panels.log_total, panels.ends.T
    if total == -np.inf:
        return np.zeros(len(left), bool)
    divisible = right - left > 8 * EPSILON * np.maximum(1, np.abs(left))
    errors = np.where(divisible & (panels.doubt > rounding(total)), panels.errors, 0)
    # The largest first, so that a density's own rounding cannot use up the splits.
    in_doubt = errors > max(_TOLERANCE, errors.max() / 1000)
    return in_doubt | (divisible & (panels.log_bound > total - _DEPTH))


def within_reach(prior: Panels, likelihood: Likelihood) -> Array:
    """The ends of the prior's panels that can hold any of the posterior."""
    least, most = likelihood.least_and_most(prior.ends)
    return prior.ends[prior.log_mass + most >= (prior.log_mass + least).max() - _DEPTH]


class Table(NamedTuple):
    """Cells of u so small that the density is even in each, and the mass below their ends."""

    ends: Array  # [cell, 2]
    below: Array

    def quantile(self, levels: Array) -> Array:
        return np.interp(levels, self.below.ravel(), self.ends.ravel())


def tabulated(log_density: LogDensity, panels: Panels, cells: int) -> Table:
    """Half of the cells are spread evenly over the panels, and half favour the heavy ones."""
    heavy = panels.shares**0.25
    counts = np.ceil(cells / 2 * (heavy / heavy.sum() + 1 / len(heavy))).astype(int)
    owner = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
    left, width = panels.ends[owner, :1], (np.diff(panels.ends)[:, 0] / counts)[owner, None]
    gauss_nodes = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)
    logs = log_density(left + width * (place[:, None] + gauss_nodes))
    mass = (np.exp(logs - logs.max()) * width).sum(axis=1)
    ends = left + width * (place[:, None] + [0, 1])
    below = np.append(0, mass[mass > 0].cumsum())
    return Table(ends[mass > 0], _between(below / below[-1]))
