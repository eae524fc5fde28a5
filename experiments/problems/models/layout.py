"""How a model's arrays of parameters lie in the one flat vector, with box bounds, of a Target.

Every coordinate is an entry of a parameter, on its own scale. Where a constraint is no box, the
box encloses it and the prior is zero in between. `xp` is `jax.numpy` or `pytensor.tensor`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ....methods.interface import Array
from ..small_calls import ordinary_point


@dataclass(frozen=True)
class Parameter:
    """With a `total`, the last axis sums to it: 1 for a simplex, and 0 for effects that cancel.

    The last entry then follows from the others, and is no coordinate.
    """

    name: str
    shape: tuple[int, ...]
    low: ArrayLike = -np.inf
    high: ArrayLike = np.inf
    total: Literal[0, 1] | None = None

    @property
    def free_shape(self) -> tuple[int, ...]:
        return self.shape if self.total is None else (*self.shape[:-1], self.shape[-1] - 1)

    @property
    def names(self) -> list[str]:
        return [f"{self.name}{list(index) or ''}" for index in np.ndindex(self.free_shape)]

    @property
    def bounds(self) -> Array:
        ends = [np.broadcast_to(end, self.free_shape).ravel() for end in (self.low, self.high)]
        return np.stack(ends, axis=1, dtype=float)

    @property
    def log_jacobian(self) -> float:
        """A zero-sum density is per unit of its tilted plane, √k to a unit of the coordinates."""
        return math.prod(self.shape[:-1]) * math.log(self.shape[-1]) / 2 if self.total == 0 else 0.0

    def completed(self, coordinates: Any, xp: Any) -> Any:
        free = coordinates.reshape(self.free_shape) if self.shape else coordinates[0]
        if self.total is None:
            return free
        return xp.concatenate([free, self.total - free.sum(axis=-1, keepdims=True)], axis=-1)


class Layout:
    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.parameters = parameters
        self.names = tuple(name for parameter in parameters for name in parameter.names)
        if not self.names:
            raise ValueError("model has no parameters")
        self.dim = len(self.names)
        self.bounds = np.vstack([parameter.bounds for parameter in parameters])
        ends = accumulate((math.prod(own.free_shape) for own in parameters), initial=0)
        self.columns = [slice(*pair) for pair in pairwise(ends)]

    @property
    def simplexes(self) -> list[ArrayLike]:
        """As a `Target` takes them. One of two entries has no wall."""
        return [
            np.r_[columns].reshape(-1, own.free_shape[-1])
            for own, columns in zip(self.parameters, self.columns)
            if own.total == 1 and own.shape[-1] > 2
        ]

    def values(self, theta: Any, xp: Any) -> dict[str, Any]:
        """Each parameter as the model knows it, at one point."""
        pairs = zip(self.parameters, self.columns)
        return {own.name: own.completed(theta[columns], xp) for own, columns in pairs}

    def flattened(self, draws: Sequence[ArrayLike]) -> Array:
        """Points[draw, dim], from each parameter's draws[draw, ...]."""
        pairs = zip(self.parameters, map(np.asarray, draws))
        free = [values if own.total is None else values[..., :-1] for own, values in pairs]
        return np.hstack([values.reshape(len(values), -1) for values in free])

    def confined(self, theta: Any, xp: Any) -> tuple[Any, Any]:
        """Whether a point is strictly inside, and that point or else a harmless one."""
        low, high = self.bounds.T
        inside = xp.all((theta > low) & (theta < high))
        for own, columns in zip(self.parameters, self.columns):
            if own.total == 1:
                inside &= xp.all(own.completed(theta[columns], xp) > 0)
        return inside, xp.where(inside, theta, ordinary_point(self.bounds))

    def guarded(self, inside: Any, prior: Any, likelihood: Any, xp: Any) -> tuple[Any, Any]:
        """The coordinates' log prior and log likelihood. As in both libraries, NaN means zero."""
        possible = inside & (prior > -np.inf)
        log_jacobian = np.float64(sum(own.log_jacobian for own in self.parameters))
        return (
            xp.where(possible, prior + log_jacobian, -np.inf),
            xp.where(possible & (likelihood > -np.inf), likelihood, -np.inf),
        )
