"""A Target around a library's compiled functions, at one call of them for each evaluation.

They check the bounds and remove NaN themselves. NumPy would take several times as long over that
as a small model takes over its gradient.
"""

from collections.abc import Callable
from typing import Any, Self, cast

import numpy as np

from ....methods.functions import Functions, Part
from ....methods.interface import Array, Target
from ....methods.target import _Model
from .layout import Layout

Batched = Callable[[Array], Array]  # a row of results for each of points[point, dim]

_NUMBERS_PER_CALL = 2**20  # 8 MB for each array that a call works on


def most_points(width: int) -> int:
    """For one call of a model that has `width` parameters and observations."""
    return max(_NUMBERS_PER_CALL // width, 1)


class Density(Functions):
    """`log_prior` gives [point]. The other two give rows: `log_likelihood` the log prior and the
    log likelihood, and `gradient` their sum and then its slopes.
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

    def slopes_at(self, points: Array, data: Any) -> Array:
        return self.gradient(points)[:, 1:]


class _OneCall(_Model):
    def with_slopes(self, points: Array) -> tuple[Array, Array]:
        rows = cast(Density, self.density).gradient(points)
        return rows[:, 0], rows[:, 1:]


def target_of(layout: Layout, density: Any, prior_transform: Batched | None) -> Target:
    names, bounds = layout.names, layout.bounds
    target = Target(bounds, kernel=density, names=names, prior_transform=prior_transform)
    target._model = _OneCall(*target._model)
    return target
