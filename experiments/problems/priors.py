"""Priors of a coin's bias. Each has a compiled density for coins under it, and the true answer."""

from bisect import bisect
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.special import betainc, expit, log_expit, ndtri

from ...methods import analytic
from ...methods.fast.density import Kernel
from ...methods.interface import Array, Conjugate, Target
from ...methods.summaries import beta
from . import axes, coin_kernels, quadrature
from .interface import NoTruth
from .limits import within

SMALLEST_SHAPE, LARGEST_SHAPE = 1e-9, 1e10
_DEPTH = 80  # nats at which a tail is cut off: where θ is 1e-10, e^-50 of the mass can set its sd


class Prior:
    """A prior without a conjugate form, whose true answers come from quadrature.

    The density of its logit is log-concave, so that every posterior has one peak on that scale.
    """

    kernel: Kernel
    symmetric = False  # about one half
    flat = False
    source = "quadrature"

    def quantile(self, u: Array) -> Array:
        raise NotImplementedError

    def log_density_of_logit(self, u: Array) -> Array:
        """Written apart from the kernel, so that an error in one shows against the other."""
        raise NotImplementedError

    def target(self, bounds: Array, **rest: Any) -> Target:
        """Independent coins under this prior."""
        return Target(bounds, kernel=self.kernel, **rest)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return self.quantile(rng.random(size))

    def conjugate(self, z: Array, n: Array) -> Conjugate | None:
        return None

    def answers(self, z: Array, n: Array) -> Array:
        """For each coin, a row of log p(D), mean, sd, HDI ends, accuracy and HDI accuracy."""
        return np.array([_by_quadrature(self, *counts) for counts in zip(z, n)])


@lru_cache(maxsize=2**14)
def _by_quadrature(prior: Prior, z: float, n: float) -> Array:
    def log_density(u: Array) -> Array:
        return prior.log_density_of_logit(u) + z * log_expit(u) + (n - z) * log_expit(-u)

    def answer(level: int) -> tuple[float, Array]:
        edges = axis.nodes(1000 * 1.5**level)
        if edges[0] < 0 < edges[-1]:
            edges[np.abs(edges).argmin()] = 0  # the triangle's kink
        row = quadrature.marginal(log_density, edges, logit=True)
        return row[0], row[None, 1:]

    try:
        axis = axes.around_peak(log_density, -40, 40, _DEPTH)
        truth = quadrature.converged(answer)
    except NoTruth as error:
        raise NoTruth(f"this prior has no true answer at z={z:.0f}, n={n:.0f}: {error}") from None
    summaries = np.array([truth.mean, truth.sd, truth.hdi_low, truth.hdi_high]).ravel()
    return np.array([truth.log_evidence, *summaries, truth.accuracy, truth.hdi_accuracy])


class Triangle(Prior):
    """The density 4 · min(θ, 1 − θ)."""

    kernel = Kernel(coin_kernels.triangle_density, np.empty(0), coin_kernels.triangle_gradient)
    symmetric = True

    def quantile(self, u: Array) -> Array:
        return np.where(u < 0.5, np.sqrt(u / 2), 1 - np.sqrt((1 - u) / 2))

    def log_density_of_logit(self, u: Array) -> Array:
        return np.log(4) + log_expit(-np.abs(u)) + log_expit(u) + log_expit(-u)


class LogitNormal(Prior):
    def __init__(self, mean: float = 0.0, sd: float = 1.0) -> None:
        within("mean", mean, -20, 20)
        within("sd", sd, 1e-6, 20)
        self.mean, self.sd, self.symmetric = mean, sd, mean == 0
        shape = np.array([mean, sd], dtype=float)
        self.kernel = Kernel(
            coin_kernels.logit_normal_density, shape, coin_kernels.logit_normal_gradient
        )

    def quantile(self, u: Array) -> Array:
        return expit(self.mean + self.sd * ndtri(u))

    def log_density_of_logit(self, u: Array) -> Array:
        return -(((u - self.mean) / self.sd) ** 2) / 2 - np.log(2 * np.pi * self.sd**2) / 2


class Mixture(Prior):
    """Σ weights[j] · Beta(a[j], b[j]). The weights are scaled to sum to one."""

    source = "closed form"

    def __init__(self, weights: Sequence[float], a: Sequence[float], b: Sequence[float]) -> None:
        for key, values in {"weights": weights, "a": a, "b": b}.items():
            if np.ndim(values) != 1 or len(values) != np.size(weights) or not len(values):
                raise ValueError(f"{key} must be a list with one number for each component")
            for value in values:
                within(key, value, SMALLEST_SHAPE, LARGEST_SHAPE)
        self.weights = np.divide(weights, sum(weights))
        self.a, self.b = np.array(a, dtype=float), np.array(b, dtype=float)
        self._cuts, self._shapes = self.weights.cumsum()[:-1].tolist(), list(zip(a, b))
        self.symmetric = sorted(zip(weights, a, b)) == sorted(zip(weights, b, a))
        self.flat = {*a, *b} == {1}
        log_norms = np.log(self.weights) - beta.log_beta(self.a, self.b)
        shapes = np.column_stack([self.a, self.b, log_norms]).ravel()
        if len(weights) == 1:
            self.kernel = Kernel(coin_kernels.beta_density, shapes, coin_kernels.beta_gradient)
        else:
            self.kernel = Kernel(
                coin_kernels.mixture_density, shapes, coin_kernels.mixture_gradient
            )

    def quantile(self, u: Array) -> Array:
        if len(self.weights) == 1:
            return beta.quantile(u, self.a[0], self.b[0])
        below, knots, log_norm = self._table
        x, after = np.interp(u, below, knots), below.searchsorted(u).clip(1, len(knots) - 1)
        for _ in range(3):  # Newton's method, between two knots
            excess = betainc(self.a, self.b, x[..., None]) @ self.weights - u
            slope = beta.density(x[..., None], self.a, self.b, log_norm) @ self.weights
            x = np.clip(x - excess / (slope + 1e-300), knots[after - 1], knots[after])
        # A small shape puts many powers of ten between two knots, and then only bisection will do.
        wrong = np.abs(betainc(self.a, self.b, x[..., None]) @ self.weights - u) > 1e-9
        if wrong.any():
            x[wrong] = self._bisect(u[wrong])
        return x

    def _bisect(self, u: Array) -> Array:
        low, high = np.full(len(u), -750.0), np.full(len(u), 40.0)  # logits of 0 and 1 in doubles
        for _ in range(56):
            middle = (low + high) / 2
            below = betainc(self.a, self.b, expit(middle)[:, None]) @ self.weights < u
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return expit(high)

    @cached_property
    def _table(self) -> tuple[Array, Array, Array]:
        knots = beta.mixture_knots(self.a, self.b)
        below = betainc(self.a, self.b, knots[:, None]) @ self.weights
        return below, knots, beta.log_beta(self.a, self.b)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        # Scalar calls: with arrays of shapes, the generator's checks cost ten times the draw.
        components = (bisect(self._cuts, rng.random()) for _ in range(size))
        return np.array([rng.beta(*self._shapes[component]) for component in components])

    def conjugate(self, z: Array, n: Array) -> Conjugate:
        return Conjugate(self.weights, self.a, self.b, z, n)

    def answers(self, z: Array, n: Array) -> Array:
        closed_form = beta.summarise(*analytic.update([self.conjugate(z, n)]))[:, 0]
        hdi_accuracy = np.full(len(z), 1e-7)  # SciPy's betainc is good to 2e-9 at a billion trials
        # log p(D) is a difference with log B(a, b), whose rounding shows under a very firm prior.
        rounding = 8 * axes.EPSILON * np.abs(beta.log_beta(self.a, self.b)).max()
        accuracy = np.full(len(z), rounding if rounding > 1e-12 else 0.0)
        return np.column_stack([*closed_form, accuracy, hdi_accuracy])


class Beta(Mixture):
    def __init__(self, a: float = 1.0, b: float = 1.0) -> None:
        for key, value in {"a": a, "b": b}.items():
            within(key, value, SMALLEST_SHAPE, LARGEST_SHAPE)
        super().__init__([1.0], [a], [b])
