"""The posterior of θ₁ − θ₂ for two independent rates, by quadrature.

Each rate is held as the distribution of its logit. There it has no infinite density, and a rate
within 1e-300 of 0 or 1, which a U-shaped prior allows, keeps its digits.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax

from ...methods import analytic
from ...methods.interface import HDI_MASS, Array
from ...methods.summaries.beta import shortest_interval
from ...methods.summaries.sketch import curve_edges
from ..problems.beta_terms import misfit
from ..problems.priors import Beta, LogitNormal, Mixture, Prior, Triangle

LogDensity = Callable[[Array], Array]  # of the logit, concave, and up to a constant

PRIORS: dict[str | None, type[Prior]] = {
    prior.__name__: prior for prior in (Beta, Mixture, Triangle, LogitNormal)
}
_DROPS = np.linspace(0, 7.5, 181)[1:] ** 2 / 2  # in nats: every 1/24 sd, were the density normal
_FIXED_KNOTS = np.linspace(-40, 40, 161)  # where θ itself changes, and the triangle's kink at 0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)
_UNSEEN = 2e-4  # the mass in each tail that a picture leaves out
_FAR = 1e300  # the logit of a rate of 1 or more


def _integrals(function: Callable[[Array], Array], edges: Array) -> Array:
    """Between each edge and the next."""
    half = np.diff(edges) / 2
    return half * (function(edges[:-1, None] + half[:, None] * (1 + _NODES)) @ _WEIGHTS)


def _knots(log_density: LogDensity) -> Array:
    """The peak, and on both sides the points where the density has fallen by each of `_DROPS`."""
    found = minimize_scalar(lambda u: -log_density(u), bounds=(-60, 60), options={"xatol": 1e-10})
    peak, level = found.x, -found.fun - _DROPS  # pyright: ignore[reportAttributeAccessIssue]
    sides = np.array([[-1.0], [1.0]])
    near, far = np.full((2, len(_DROPS)), -25.0), np.full((2, len(_DROPS)), 25.0)  # log distances
    for _ in range(30):
        middle = (near + far) / 2
        inside = log_density(peak + sides * np.exp(middle)) > level
        near, far = np.where(inside, middle, near), np.where(inside, far, middle)
    return np.append(peak + sides * np.exp(far), peak)


def _log_likelihood(heads: float, tails: float, u: Array) -> Array:
    """Less its highest value. Beyond ±40 it is straight, and θ or 1 − θ would soon underflow."""
    inner = np.clip(u, -40, 40)
    beyond = heads * np.minimum(u - inner, 0) - tails * np.maximum(u - inner, 0)
    return misfit(np.asarray(heads), np.asarray(tails), expit(inner), expit(-inner)) + beyond


def _components(prior: Prior, z: float, n: float) -> list[tuple[float, LogDensity]]:
    """The posterior as weighted parts with one peak each."""
    form = prior.conjugate(np.array([z]), np.array([n]))
    if form is None:
        return [(1.0, lambda u: prior.log_density_of_logit(u) + _log_likelihood(z, n - z, u))]
    log_weights, a, b = (part.ravel() for part in analytic.update([form]))
    parts = zip(softmax(log_weights), a, b)
    return [(weight, partial(_log_likelihood, a, b)) for weight, a, b in parts if weight > 1e-12]


def _normalised(log_density: LogDensity, knots: Array) -> tuple[Array, Array]:
    """The mass between each knot and the next, and the density at each."""
    logs = log_density(knots)
    mass = _integrals(lambda u: np.exp(log_density(u) - logs.max()), knots)
    return mass / mass.sum(), np.exp(logs - logs.max()) / mass.sum()


class Rate:
    """One coin's posterior."""

    def __init__(self, prior: Prior, z: float, n: float) -> None:
        parts = _components(prior, z, n)
        knots = np.concatenate([_knots(log_density) for _, log_density in parts])
        fixed = _FIXED_KNOTS[(knots.min() < _FIXED_KNOTS) & (knots.max() > _FIXED_KNOTS)]
        self.knots = np.union1d(knots, fixed)
        mass, density = np.zeros(len(self.knots) - 1), np.zeros(len(self.knots))
        for weight, log_density in parts:
            own_mass, own_density = _normalised(log_density, self.knots)
            mass, density = mass + weight * own_mass, density + weight * own_density
        self._below = CubicHermiteSpline(self.knots, np.append(0, mass.cumsum()), density)
        self.density_of_logit = self._below.derivative()

    def below_logit(self, u: Array) -> Array:
        return self._below(np.clip(u, self.knots[0], self.knots[-1]))

    def below(self, theta: Array) -> Array:
        return self.below_logit(_logit(theta, 1 - theta))

    def span(self, tail: float) -> Array:
        """About the range of θ that leaves out `tail` on either side."""
        return expit(np.interp([tail, 1 - tail], self._below(self.knots), self.knots))


def _logit(theta: Array, rest: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.clip(np.log(theta.clip(0)) - np.log(rest.clip(0)), -_FAR, _FAR)


def _moved(u: Array, by: float) -> Array:
    """The logit of θ + `by`, where u is that of θ."""
    return _logit(expit(u) + by, expit(-u) - by) if by else u


class Comparison:
    """Two coins, each as (z, n), whose rates have the same prior.

    The summaries are of θ₁ − θ₂. The Bayes factor is against one shared rate with that prior.
    """

    def __init__(self, prior: Prior, first: Sequence[int], second: Sequence[int]) -> None:
        z, n = np.array([first, second, np.add(first, second)], dtype=float).T
        log_evidence, mean, sd = prior.answers(z, n).T[:3]
        self.mean, self.sd = mean[0] - mean[1], np.hypot(sd[0], sd[1])
        self.log_bayes_factor = log_evidence[0] + log_evidence[1] - log_evidence[2]
        self.first, self.second = Rate(prior, z[0], n[0]), Rate(prior, z[1], n[1])
        self.below = np.vectorize(cache(self._below), otypes=[float])

    def _below(self, difference: float) -> float:
        """∫ p(θ₂) P(θ₁ < θ₂ + difference), in steps that are short for both factors."""
        first, second = self.first, self.second
        others = _moved(first.knots, -difference).clip(second.knots[0], second.knots[-1])
        parts = _integrals(
            lambda u: second.density_of_logit(u) * first.below_logit(_moved(u, difference)),
            np.union1d(second.knots, others),
        )
        return parts.sum()

    @cached_property
    def table(self) -> tuple[Array, Array]:
        """Points that span the distribution and resolve its tails, and the mass below each."""
        low, high = self.first.span(0) - self.second.span(0)[::-1]
        points = np.union1d(np.linspace(low, high, 21), np.clip(0, low, high))
        below = self.below(points)
        for _ in range(40):  # halvings, which only an infinite density uses up
            in_a_tail = np.minimum(below[:-1], 1 - below[1:]) < 1 - HDI_MASS
            coarse = np.diff(below) > np.where(in_a_tail, 0.001, 0.02)
            middles = (points[:-1] + points[1:])[coarse] / 2
            points, order = np.unique(np.append(points, middles), return_index=True)
            below = np.append(below, self.below(middles))[order]
        return points, below

    @property
    def p_first_greater(self) -> float:
        return float(np.clip(1 - self.below(0.0), 0, 1))

    @cached_property
    def hdi(self) -> tuple[float, float]:
        step = 1e-6 * self.sd  # the density is a slope, since its own integral can be infinite

        def density(x: Array) -> Array:
            return (self.below(x + step) - self.below(x - step)) / (2 * step)

        return shortest_interval(self.below, density, self.table[0])

    @cached_property
    def bars(self) -> dict[str, tuple[Array, Array]]:
        """The edges and masses that draw each rate, and their difference."""
        points, below = self.table
        return {
            "first_rate": _bars(self.first.below, self.first.span(_UNSEEN)),
            "second_rate": _bars(self.second.below, self.second.span(_UNSEEN)),
            "difference": _bars(self.below, np.interp([_UNSEEN, 1 - _UNSEEN], below, points)),
        }


def _bars(below: Callable[[Array], Array], span: Array) -> tuple[Array, Array]:
    edges = curve_edges(*span)
    return edges, np.diff(below(edges))
