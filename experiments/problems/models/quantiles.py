"""Prior transforms: each parameter's inverse CDF, given the parameters before it.

A quantile function takes u[point, ...] and its arguments, each with a leading axis for the points.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ....methods.interface import Array
from .layout import Layout

Quantile = Callable[..., Array]
Argument = Array | Callable[[Array], Array]  # a constant, or a function of points[point, dim]

_NEAREST = 1e-300  # to a bound at zero; XLA takes anything much smaller for zero itself
_FARTHEST = 1e300


@dataclass(frozen=True)
class Family:
    """The law of loc + scale · z, where z has this quantile function and CDF."""

    quantile: Quantile
    cdf: Callable[..., Array]
    symmetric: bool = False

    def __call__(self, u: Array, loc: Array, scale: Array, *shapes: Array) -> Array:
        return loc + scale * self.quantile(u, *shapes)

    def between(
        self, u: Array, low: Array, high: Array, loc: Array, scale: Array, *shapes: Array
    ) -> Array:
        """Truncated. A CDF has no digits left in the upper tail, so that is mirrored if it can."""
        side = np.where(self.symmetric & (low >= loc), -scale, scale)
        start, end = (self.cdf((edge - loc) / side, *shapes) for edge in (low, high))
        return loc + side * self.quantile(start + u * (end - start), *shapes)


def _positive(z: Array) -> Array:
    return np.maximum(z, 0)


NORMAL = Family(special.ndtri, special.ndtr, symmetric=True)
LOGISTIC = Family(special.logit, special.expit, symmetric=True)
STUDENT = Family(
    lambda u, df: special.stdtrit(df, u), lambda z, df: special.stdtr(df, z), symmetric=True
)
CAUCHY = Family(
    lambda u: -1 / np.tan(np.pi * u), lambda z: np.arctan2(1, -z) / np.pi, symmetric=True
)
LAPLACE = Family(
    lambda u: np.where(u < 0.5, np.log(2 * u), -np.log(2 - 2 * u)),
    lambda z: np.where(z < 0, np.exp(z) / 2, 1 - np.exp(-z) / 2),
    symmetric=True,
)
GUMBEL = Family(lambda u: -np.log(-np.log(u)), lambda z: np.exp(-np.exp(-z)))
UNIFORM = Family(lambda u: u, lambda z: np.clip(z, 0, 1))
BETA = Family(
    lambda u, a, b: special.betaincinv(a, b, u),
    lambda z, a, b: special.betainc(a, b, np.clip(z, 0, 1)),
)
GAMMA = Family(
    lambda u, a: special.gammaincinv(a, u), lambda z, a: special.gammainc(a, _positive(z))
)
INVERSE_GAMMA = Family(
    lambda u, a: 1 / special.gammainccinv(a, u), lambda z, a: special.gammaincc(a, 1 / _positive(z))
)
LOG_NORMAL = Family(
    lambda u, sd: np.exp(sd * special.ndtri(u)),
    lambda z, sd: special.ndtr(np.log(_positive(z)) / sd),
)
WEIBULL = Family(
    lambda u, k: (-np.log1p(-u)) ** (1 / k), lambda z, k: -np.expm1(-(_positive(z) ** k))
)
PARETO = Family(lambda u, a: (1 - u) ** (-1 / a), lambda z, a: 1 - np.maximum(z, 1) ** -a)


def dirichlet(u: Array, weights: Array) -> Array:
    """All entries but the last, each a Beta share of what the earlier ones have left."""
    later = np.cumsum(weights[..., :0:-1], axis=-1)[..., ::-1]
    shares = special.betaincinv(weights[..., :-1], later, u)
    shares[..., 1:] *= np.cumprod(1 - shares, axis=-1)[..., :-1]
    # Rounding must leave something for the last entry.
    return shares * (1 - weights.shape[-1] * np.finfo(float).eps)


def multivariate_normal(u: Array, mean: Array, cholesky: Array) -> Array:
    return mean + (_aligned(cholesky, u.ndim + 1) @ special.ndtri(u)[..., None])[..., 0]


def zero_sum_normal(u: Array, scale: Array) -> Array:
    """All of its k entries but the last. Their covariance is scale² (I − 1/k)."""
    z, k = special.ndtri(u), u.shape[-1] + 1
    return scale * (z - z.sum(axis=-1, keepdims=True) / (k + np.sqrt(k)))


def _aligned(argument: Array, ndim: int) -> Array:
    """With new axes after the first, so that it broadcasts as it does at a single point."""
    return argument.reshape(len(argument), *[1] * (ndim - argument.ndim), *argument.shape[1:])


class Law(NamedTuple):
    quantile: Quantile
    arguments: Sequence[Argument]


class PriorTransform:
    """A model defines each parameter after those on which it depends, so one pass is enough."""

    def __init__(self, layout: Layout, laws: Sequence[Law]) -> None:
        self._steps = list(zip([own.free_shape for own in layout.parameters], layout.columns, laws))
        # A vague prior has mass nearer to a bound than floating point resolves.
        low, high = layout.bounds.T
        self._low = np.maximum(np.nextafter(low, np.inf) + _NEAREST, -_FARTHEST)
        self._high = np.minimum(np.nextafter(high, -np.inf) - _NEAREST, _FARTHEST)

    def __call__(self, u: Array) -> Array:
        cube = u.reshape(-1, len(self._low))
        theta = np.zeros(cube.shape)
        with np.errstate(all="ignore"):
            for shape, columns, (quantile, arguments) in self._steps:
                own = cube[:, columns].reshape(len(cube), *shape)
                given = (each(theta) if callable(each) else each[None] for each in arguments)
                values = quantile(own, *(_aligned(each, own.ndim) for each in given))
                flat = values.reshape(theta[:, columns].shape)
                theta[:, columns] = flat.clip(self._low[columns], self._high[columns])
        return theta.reshape(u.shape)
