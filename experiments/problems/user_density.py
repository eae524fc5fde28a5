"""A user's density on (0, 1): its checks, and its ends, which lie beyond what a double holds."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from ..checks import describe
from .axes import EPSILON
from .interface import Array

# The function is asked no nearer to 0 and to 1 than this. Nearer to 0, formulas tend to overflow.
NEAREST_TO_0, NEAREST_TO_1 = 2.0**-100, 2.0**-53
_RUNG = 2.0**10  # the ratio between the distances at which an end is measured
_LEAST_SHAPE = 1e-4
_PROBES = np.array([0.23, 0.41, 0.79])


class End(NamedTuple):
    """Beside an end, the density goes as a power of the distance."""

    power: float
    doubtful_mass: float  # by which another measurement of the power differs


class UserDensity:
    def __init__(self, function: Callable[[Array], Any]) -> None:
        if not callable(function):
            raise ValueError(f"density must be a function of θ, not {type(function).__name__}")
        self._function = function
        self._check_takes_arrays()
        self.low, self.high = self._end(0, NEAREST_TO_0), self._end(1, NEAREST_TO_1)

    def _called(self, theta: Array) -> Array:
        with np.errstate(all="ignore"):  # np.where computes both of its branches
            values = np.asarray(self._function(theta.flatten()))
        if values.dtype.kind not in "biuf" or values.size not in (1, theta.size):
            found = f"{values.size} of type {values.dtype} for {theta.size}"
            raise ValueError(f"density must give a real number for each θ, but gave {found}")
        return np.broadcast_to(values.ravel(), theta.size).astype(float).reshape(theta.shape)

    def _check_takes_arrays(self) -> None:
        needs = "It gets an array of θ, and each value must follow from its own θ alone"
        try:
            self._function(_PROBES.copy())
        except (TypeError, ValueError) as error:
            mend = "use np.where in place of `if`, and np in place of math"
            raise ValueError(f"density failed ({describe(error)}). {needs}: {mend}") from None
        alone = np.concatenate([self._called(theta) for theta in _PROBES[:, None]])
        if not np.allclose(self._called(_PROBES), alone, rtol=1e-5, atol=0, equal_nan=True):
            raise ValueError(f"density gives a θ another value alone than among others. {needs}")

    def __call__(self, theta: Array) -> Array:
        values = self._called(theta)
        if ((values >= 0) & (values < np.inf)).all():
            return values
        if (poles := values == np.inf).any():  # a single point has no mass: take its neighbour
            values[poles] = self._called(theta[poles] * (1 - EPSILON))
        faults = {"NaN": np.isnan(values), "negative": values < 0, "infinite": values == np.inf}
        for fault, where in faults.items():
            if where.any():
                hint = "; give the density itself, not its logarithm" * (fault == "negative")
                raise ValueError(f"density is {fault} at θ = {theta[where][0]:.6g}{hint}")
        return values

    def _end(self, end: int, nearest: float) -> End:
        values = self(np.abs(end - nearest * _RUNG ** np.arange(3)))
        if not values.all():
            return End(0.0, 0.0)
        near, far = np.diff(np.log(values)) / np.log(_RUNG)
        if near * far <= 0:  # level, or only rounding
            return End(0.0, 0.0)
        if min(near, far) + 1 < _LEAST_SHAPE:
            raise not_integrable(end)
        return End(near, values[0] * nearest * abs(1 / (near + 1) - 1 / (far + 1)))

    def log(self, theta: Array) -> Array:
        asked = np.maximum(theta, NEAREST_TO_0)
        with np.errstate(divide="ignore"):
            return np.log(self(asked)) + self.low.power * np.log(theta / asked)

    def log_of_logit(self, u: Array) -> Array:
        """The powers carry it past the nearest points, and undo the rounding of θ beside 1."""
        asked = expit(u).clip(NEAREST_TO_0, 1 - NEAREST_TO_1)
        log_theta, log_rest = log_expit(u), log_expit(-u)
        beyond = self.low.power * (log_theta - np.log(asked))
        beyond += self.high.power * (log_rest - np.log1p(-asked))
        return self.log(asked) + beyond + log_theta + log_rest


def not_integrable(theta: float) -> ValueError:
    return ValueError(
        f"density cannot be integrated near θ = {theta:.6g}: its mass there is infinite, "
        "or too sharp for double precision"
    )
