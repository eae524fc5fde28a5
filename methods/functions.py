"""A density written in NumPy, and the checks on what its functions return."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .draws import Array

Part = Literal["prior", "likelihood", "both"]
Batched = Callable[[Array], Array]  # a row of results for each of points[point, dim]

POINTS_PER_CALL = 2**14  # limits the memory of a likelihood that has a row of data for each point


class Opaque(NamedTuple):
    """Data that is not an array of numbers. The likelihood gets it whole, and not row by row."""

    content: Any


class Functions(NamedTuple):
    """A density written in NumPy."""

    log_prior: Callable[..., ArrayLike]
    log_likelihood: Callable[..., ArrayLike]
    gradient: Callable[..., ArrayLike] | None = None

    def prior(self, points: Array) -> Array:
        return _one_per_point(self.log_prior(points), len(points), "log_prior")

    def likelihood(self, points: Array, data: Array | Opaque | None) -> Array:
        values = _with_data(self.log_likelihood, points, data)
        return _one_per_point(values, len(points), "log_likelihood")

    def at(self, points: Array, part: Part, bounds: Array, data: Any) -> Array:
        data = data[None].copy() if isinstance(data, np.ndarray) else data
        inside = np.flatnonzero(((bounds[:, 0] < points) & (points < bounds[:, 1])).all(axis=1))
        values = np.full(len(points), -np.inf)
        for first in range(0, len(inside), POINTS_PER_CALL):
            rows = inside[first : first + POINTS_PER_CALL]
            theta = np.asfortranarray(points[rows])  # a model reads it a parameter at a time
            total = self.likelihood(theta, data) if part == "likelihood" else self.prior(theta)
            if part == "both":
                likelihood = np.where(total > -np.inf, self.likelihood(theta, data), 0)
                total = total + likelihood
            values[rows] = total
        return values

    def slopes_at(self, points: Array, data: Any) -> Array:
        assert self.gradient is not None
        data = data[None].copy() if isinstance(data, np.ndarray) else data
        given = _with_data(self.gradient, np.array(points, order="F"), data)
        try:
            slopes = np.asarray(given, dtype=float)
        except (TypeError, ValueError):
            raise ValueError("gradient must give one array of numbers, [points, dim]") from None
        if slopes.shape != points.shape and (slopes.shape, 1) != ((len(points),), points.shape[1]):
            raise ValueError(f"gradient gave shape {slopes.shape}, not {points.shape}")
        return slopes.reshape(points.shape)


class Fused(Functions):
    """Functions that another library has compiled, at one call of them for each evaluation.

    `log_prior` gives [point]. The other two give rows: `log_likelihood` the log prior and the log
    likelihood, and `gradient` their sum and then its slopes. They check the bounds and remove NaN
    themselves, since NumPy would take longer over that than a small model takes over its gradient.
    """

    log_prior: Batched  # pyright: ignore[reportIncompatibleVariableOverride]
    log_likelihood: Batched  # pyright: ignore[reportIncompatibleVariableOverride]
    gradient: Batched  # pyright: ignore[reportIncompatibleVariableOverride]

    def frozen(self) -> Self:
        return self

    def prior(self, points: Array) -> Array:
        return self.log_prior(points)

    def likelihood(self, points: Array, data: Any) -> Array:
        return self.log_likelihood(points)[:, 1]

    def at(self, points: Array, part: Part, bounds: Array, data: Any) -> Array:
        if part == "both":
            parts = self.log_likelihood(points)
            return np.add(parts[:, 0], parts[:, 1])
        return self.prior(points) if part == "prior" else self.likelihood(points, data)

    def with_slopes(self, points: Array) -> tuple[Array, Array]:
        rows = self.gradient(points)
        return rows[:, 0], rows[:, 1:]


def _with_data(
    function: Callable[..., ArrayLike], points: Array, data: Array | Opaque | None
) -> ArrayLike:
    """An array of data has a row for each point, or one row for them all."""
    if data is None:
        return function(points)
    if isinstance(data, Opaque):
        return function(points, data.content)
    if len(data) == len(points):
        return function(points, data)
    return function(points, np.broadcast_to(data, (len(points), *data.shape[1:])))


def _one_per_point(values: ArrayLike, points: int, name: str) -> Array:
    values = np.asarray(values, dtype=float)
    if values.size != points:
        raise ValueError(f"{name} gave shape {values.shape} for {points} points")
    if np.count_nonzero(np.isnan(values)):  # a third of the time of any()
        raise ValueError(f"{name} gave NaN inside the bounds")
    return values.ravel()
