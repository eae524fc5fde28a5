"""`prior=custom`: any density on (0, 1), given as a NumPy function."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy.special import expit, logit

from ...methods.interface import Array, Target
from . import panels
from .interface import NoTruth
from .panels import Likelihood, Panels
from .priors import Prior
from .quadrature import GOOD_ENOUGH
from .shortest import shortest_interval
from .user_density import NEAREST_TO_0, NEAREST_TO_1, UserDensity, not_integrable

_SCANNED = 2**16  # panels, whose nodes are at most 3e-6 apart in θ
_IN_A_TAIL, _FARTHEST = 2**8, 1e6  # panels, and the u to which they reach
_PRIOR_CELLS, _POSTERIOR_CELLS = 2**17, 2**14
_UNDERFLOW = 1e-300
_MOMENTS = 1e-8  # sds: the panels are refined for their mass, and an sd weighs the tails more


def _scan_edges() -> Array:
    """Even in θ, and then ever wider in u towards each end."""
    middle = logit(np.linspace(0, 1, _SCANNED - 2 * _IN_A_TAIL + 3)[1:-1])
    tail = np.geomspace(middle[-1], _FARTHEST, _IN_A_TAIL + 1)[1:]
    return np.concatenate([-tail[::-1], middle, tail])


class Custom(Prior):
    """`density` takes an array of θ. It need not be normalised."""

    def __init__(self, density: Callable[[Array], Any]) -> None:
        self._density = UserDensity(density)
        unscaled = self._density.log_of_logit
        self._panels = panels.refined(
            unscaled, Likelihood(0, 0), panels.scanned(unscaled, _scan_edges())
        )
        self._log_norm = self._panels.log_total
        if self._log_norm == -np.inf:
            raise ValueError("density is zero everywhere, or has only a spike narrower than 3e-6")
        self._error = self._checked_error()
        self._table = panels.tabulated(unscaled, self._panels, _PRIOR_CELLS)
        self._answer = cache(self._by_quadrature)

    def _checked_error(self) -> float:
        at_ends = np.array([self._density.low.doubtful_mass, self._density.high.doubtful_mass])
        errors = np.append(self._panels.errors, at_ends / np.exp(self._log_norm))
        if errors.sum() > GOOD_ENOUGH:
            places = np.append(expit(self._panels.ends[:, 0]), [0, 1])
            raise not_integrable(places[errors.argmax()])
        return float(errors.sum())

    def log_density_of_logit(self, u: Array) -> Array:
        return self._density.log_of_logit(u) - self._log_norm

    def quantile(self, u: Array) -> Array:
        return expit(self._table.quantile(u)).clip(np.finfo(float).tiny, 1 - NEAREST_TO_1)

    def target(self, bounds: Array, **rest: Any) -> Target:
        return Target(bounds, self._log_prior, _log_likelihood, **rest)

    def _log_prior(self, theta: Array) -> Array:
        return (self._density.log(theta) - self._log_norm).sum(axis=1)

    def answers(self, z: Array, n: Array) -> Array:
        return np.array([self._answer(Likelihood(*counts)) for counts in zip(z, n)])

    def _by_quadrature(self, likelihood: Likelihood) -> Array:
        def log_density(u: Array) -> Array:
            return self.log_density_of_logit(u) + likelihood(u)

        reached = panels.within_reach(self._panels, likelihood)
        posterior = panels.refined(self.log_density_of_logit, likelihood, reached)
        nodes, weights = panels.nodes_and_weights(posterior.ends)
        mass = np.exp(log_density(nodes) - posterior.log_total) * weights
        mass /= mass.sum()
        mode = nodes.flat[mass.argmax()]
        accuracy = self._vouch(posterior, likelihood, mode)

        def from_nearer_end(u: Array) -> Array:  # near 1, θ − 1 keeps more digits than θ
            return -expit(-u) if mode > 0 else expit(u)

        mean = (mass * from_nearer_end(nodes)).sum()
        sd = np.sqrt((mass * (from_nearer_end(nodes) - mean) ** 2).sum())
        table = panels.tabulated(log_density, posterior, _POSTERIOR_CELLS)
        hdi, hdi_accuracy = shortest_interval(
            log_density, table, lambda u: (from_nearer_end(u) - mean) / sd
        )
        mean, low, high = (mode > 0) + (mean + sd * np.append(0, hdi))
        hdi = np.clip([low, high], 0, 1)
        return np.array([posterior.log_total, mean, sd, *hdi, accuracy, accuracy + hdi_accuracy])

    def _vouch(self, posterior: Panels, likelihood: Likelihood, mode: float) -> float:
        """The answer's accuracy, unless it is not good enough."""
        z, n = likelihood
        refusal = f"this prior has no true answer at z={z:.0f}, n={n:.0f}"
        theta = np.array([expit(mode)]).clip(NEAREST_TO_0, 1 - NEAREST_TO_1)
        if self._density(theta)[0] < _UNDERFLOW:
            raise NoTruth(f"{refusal}: the data lie near θ = {theta[0]:.3g}, where it underflows")
        error, noise = posterior.errors.sum(), panels.rounding(posterior.log_total)
        if error > GOOD_ENOUGH + noise:
            raise NoTruth(f"{refusal}: the quadrature did not converge")
        return float(self._error + error + noise + _MOMENTS)


def _log_likelihood(theta: Array, counts: Array) -> Array:
    z, n = counts[..., 0], counts[..., 1]
    return (z * np.log(theta) + (n - z) * np.log1p(-theta)).sum(axis=1)
