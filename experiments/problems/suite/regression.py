"""Linear regression under its conjugate prior (as in Gelman et al., Bayesian Data Analysis).

y ~ N(Xβ, σ²), σ² ~ InvGamma(3, 2), and β_j ~ N(0, (10σ / unit_j)²). X has a column of ones, and
then collinear covariates in unlike units. Each replicate draws X, the parameters and y.
"""

import math
from functools import cache
from typing import NamedTuple, cast

import numpy as np
import scipy
from scipy.special import gammainccinv, gammaincinv, ndtri, stdtrit

from ....methods.fast.density import Kernel
from ....methods.fast.elementary import log
from ....methods.interface import Array, Target
from ..interface import Problem, Truth
from ..limits import within
from .marginals import HDI_MASS
from .targets import numbered
from .terms import LOG_ROOT_2PI, WIDE_SD, finite, kernel, squared_distance

_SHAPE, _SCALE = 3.0, 2.0  # σ² has a prior mean and sd of 1
_CORRELATION = 0.9  # between any two covariates
_OFFSET = 2.0  # a covariate's mean, in its own sds, which ties the slopes to the intercept
_ROUNDING = 1e-8  # sds and nats: collinear covariates cost the closed form half of its digits


class Sample(NamedTuple):
    design: Array  # [observation, coefficient]
    response: Array


# A kernel's constants begin with n, least squares' residual sum and the prior's log constant.
# The prior's precisions and the least squares fit follow.
_PRECISIONS = 3


@kernel
def _density(theta: Array, _: Array, constants: Array, parts: Array) -> None:
    count = len(theta) - 1
    n, least_squares, log_constant = constants[0], constants[1], constants[2]
    precisions, fit = constants[_PRECISIONS:], constants[_PRECISIONS + count :]
    pull = np.empty(count)
    for lane in range(theta.shape[1]):
        variance, penalty = theta[count, lane], _SCALE
        for j in range(count):
            penalty += precisions[j] * theta[j, lane] ** 2 / 2
        squares = least_squares + squared_distance(theta, lane, fit, pull)
        prior = log_constant - (_SHAPE + 1 + count / 2) * log(variance) - penalty / variance
        parts[0, lane] += finite(prior)
        parts[1, lane] += finite(-n * (LOG_ROOT_2PI + log(variance) / 2) - squares / (2 * variance))


@kernel
def _gradient(theta: Array, _data: Array, constants: Array, slopes: Array) -> None:
    count = len(theta) - 1
    n, least_squares = constants[0], constants[1]
    precisions, fit = constants[_PRECISIONS:], constants[_PRECISIONS + count :]
    pull = np.empty(count)
    for lane in range(theta.shape[1]):
        variance = theta[count, lane]
        penalty = _SCALE + (least_squares + squared_distance(theta, lane, fit, pull)) / 2
        for j in range(count):
            penalty += precisions[j] * theta[j, lane] ** 2 / 2
            slopes[j, lane] = finite(-(precisions[j] * theta[j, lane] + pull[j]) / variance)
        slopes[count, lane] = finite((penalty / variance - _SHAPE - 1 - (count + n) / 2) / variance)


class Regression(Problem):
    """The parameters are the intercept, `dim` − 2 slopes and σ²."""

    def __init__(self, dim: int = 10, observations: int = 100) -> None:
        within("dim", dim, 3, 50, whole=True)
        within("observations", observations, 1, 10_000, whole=True)
        self.dim, self.observations = int(dim), int(observations)
        self.units = np.append(1, np.geomspace(0.01, 100, self.dim - 2))
        self.prior_sds = WIDE_SD / self.units  # in units of σ

    def simulate(self, rng: np.random.Generator) -> Sample:
        shared = math.sqrt(_CORRELATION) * rng.normal(size=(self.observations, 1))
        own = math.sqrt(1 - _CORRELATION) * rng.normal(size=(self.observations, self.dim - 2))
        design = np.insert(_OFFSET + shared + own, 0, 1, axis=1) * self.units
        *coefficients, variance = self._prior_transform(rng.random(self.dim))
        return Sample(design, rng.normal(design @ coefficients, math.sqrt(variance)))

    def _prior_transform(self, u: Array) -> Array:
        variance = _SCALE / gammainccinv(_SHAPE, u[..., -1:])
        coefficients = np.sqrt(variance) * self.prior_sds * ndtri(u[..., :-1])
        return np.concatenate([coefficients, variance], axis=-1)

    def target(self, data: Sample) -> Target:
        design, response = data
        best = np.linalg.lstsq(design / self.units, response, rcond=None)[0] / self.units
        least_squares = ((response - design @ best) ** 2).sum()
        log_constant = _SHAPE * math.log(_SCALE) - math.lgamma(_SHAPE)
        log_constant -= (np.log(self.prior_sds) + LOG_ROOT_2PI).sum()
        numbers = [len(response), least_squares, log_constant]
        constants = np.concatenate([numbers, self.prior_sds**-2, best, (design.T @ design).ravel()])
        return Target(
            [*[(-np.inf, np.inf)] * (self.dim - 1), (0, np.inf)],
            kernel=Kernel(_density, constants, _gradient),
            prior_transform=self._prior_transform,
            names=["intercept", *numbered("beta", self.dim - 2), "variance"],
        )

    def truth(self, data: Sample) -> Truth:
        """σ² is inverse gamma again, and each coefficient is a Student t."""
        design, response = data.design * self.prior_sds, data.response  # now the prior is N(0, σ²)
        precision = design.T @ design + np.eye(self.dim - 1)
        centre = np.linalg.solve(precision, design.T @ response)
        shape = _SHAPE + len(response) / 2
        scale = _SCALE + (((response - design @ centre) ** 2).sum() + centre @ centre) / 2
        log_evidence = (
            (_SHAPE * math.log(_SCALE) - math.lgamma(_SHAPE))
            - (shape * math.log(scale) - math.lgamma(shape))
            - (np.linalg.slogdet(precision)[1] / 2 + len(response) * LOG_ROOT_2PI)
        )
        variance, (low, high) = scale / (shape - 1), _inverse_gamma_hdi(shape)
        mean = self.prior_sds * centre
        spread = self.prior_sds * np.sqrt(np.linalg.inv(precision).diagonal())
        reach = spread * math.sqrt(scale / shape) * stdtrit(2 * shape, (1 + HDI_MASS) / 2)
        return Truth(
            mean=np.append(mean, variance),
            sd=np.append(spread * math.sqrt(variance), variance / math.sqrt(shape - 2)),
            log_evidence=log_evidence,
            hdi_low=np.append(mean - reach, scale * low),
            hdi_high=np.append(mean + reach, scale * high),
            accuracy=_ROUNDING,
            source="closed form",
        )


@cache
def _inverse_gamma_hdi(shape: float) -> tuple[float, float]:
    """At a scale of 1."""

    def ends(below: float) -> tuple[float, float]:
        return 1 / gammainccinv(shape, below), 1 / gammaincinv(shape, 1 - HDI_MASS - below)

    def imbalance(below: float) -> float:
        low, high = ends(below)
        return (shape + 1) * math.log(high / low) + 1 / high - 1 / low

    return ends(cast(float, scipy.optimize.brentq(imbalance, 1e-9, 0.049, xtol=1e-16)))
