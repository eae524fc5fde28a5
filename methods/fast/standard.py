"""The posterior as Hamiltonian chains see it: unconstrained, and standardised by their metric."""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from ..interface import Array, Target
from .density import Kernel, place
from .jit import Handle, Matrix, Vector, compiled, handle, inlined


class Metric(NamedTuple):
    """A standard point z is centre + scale · (mixing @ z) on the unconstrained scale.

    `mixing` is symmetric, and empty if the metric is diagonal. Methods take values[..., dim].
    """

    centre: Array
    scale: Array
    mixing: Array

    def mixed(self, values: Array) -> Array:
        return values @ self.mixing if self.mixing.size else values

    def unmixed(self, values: Array) -> Array:
        return values @ np.linalg.inv(self.mixing) if self.mixing.size else values


class Workspace(NamedTuple):
    """The metric, and memory for one evaluation: [dim, lanes], but for a kernel's `parts`."""

    metric: Metric
    bounds: Array
    free: Array
    theta: Array
    slopes: Array
    parts: Array
    highest_nan: Array  # one number: the highest log density at which the gradient was NaN

    @classmethod
    def of(cls, metric: Metric, bounds: Array, lanes: int) -> "Workspace":
        free, theta, slopes = np.zeros((3, len(bounds), lanes))
        metric, parts = Metric(*map(np.ascontiguousarray, metric)), np.zeros((2, lanes))
        return cls(metric, bounds.copy(), free, theta, slopes, parts, np.full(1, -np.inf))


_METRIC = types.NamedTuple((Vector, Vector, Matrix), Metric)
WORKSPACE = types.NamedTuple((_METRIC, *[Matrix] * 5, Vector), Workspace)
KERNELS = (Handle, Handle, Matrix, Vector)  # the types of what `with_kernels` supplies


def with_kernels(loop: Any, target: Target, work: Workspace, stride: Array) -> Any:
    """Give `loop` the gradient, density, data and constants. The caller pays for the gradients.

    A lane whose `stride` is 0 waits for the others at a point that it has paid for. A compiled
    kernel repeats that point, since SIMD cannot skip it; NumPy leaves it out.
    """

    def given(gradient: Any, density: Any, data: Array, constants: Array) -> Any:
        return lambda *rest: loop(handle(gradient), handle(density), data, constants, *rest)

    model = target._model
    if isinstance(model.density, Kernel) and target.has_gradient:
        data, constants, *_ = model.density.model([model.data] * len(stride), model.bounds)
        return given(model.density.gradient, model.density.function, data, constants)

    def both() -> None:
        theta, parts = work.theta, work.parts
        lanes = np.flatnonzero((stride != 0) & (parts[0] > -np.inf))
        with np.errstate(all="ignore"):  # a trajectory that diverges may overflow
            parts[1, lanes], work.slopes.T[lanes] = model.with_slopes(theta.T[lanes])

    return given(lambda: None, both, np.empty((0, 0)), np.empty(0))


@compiled(Matrix, Matrix, Matrix)
def _mix(mixing: Array, values: Array, out: Array) -> None:
    if len(mixing):
        np.dot(mixing, values, out)
    else:
        for axis in range(out.shape[0]):
            for lane in range(out.shape[1]):
                out[axis, lane] = values[axis, lane]


@inlined
def to_model(work: Workspace, position: Array) -> None:
    """Set `theta` and `parts` for the kernels, from the standard position[dim, lanes]."""
    (centre, scale, mixing), free = work.metric, work.free
    _mix(mixing, position, free)
    for axis in range(free.shape[0]):
        middle, unit = centre[axis], scale[axis]
        for lane in range(free.shape[1]):
            free[axis, lane] = middle + unit * free[axis, lane]
    place(free, work.bounds, True, work.theta, work.parts)


@inlined
def from_model(work: Workspace, level: Array, force: Array) -> None:
    """The log density and its gradient on the standard scale, from what the kernels wrote."""
    theta, slopes, parts, nans = work.theta, work.slopes, work.parts, 0
    for lane in range(len(level)):
        level[lane] = parts[0, lane] + parts[1, lane]
    for axis in range(len(theta)):
        low, high, unit = work.bounds[axis, 0], work.bounds[axis, 1], work.metric.scale[axis]
        has_low, has_high = np.isfinite(low), np.isfinite(high)
        if has_low and has_high:
            unit /= high - low
        for lane in range(len(level)):
            above = theta[axis, lane] - low if has_low else 1.0
            below = high - theta[axis, lane] if has_high else 1.0
            jacobian = (below if has_low else 0.0) - (above if has_high else 0.0)
            nans += np.isnan(slopes[axis, lane])
            slopes[axis, lane] = unit * (slopes[axis, lane] * above * below + jacobian)
    for lane in range(len(level) if nans else 0):
        for axis in range(len(theta)):
            if np.isnan(slopes[axis, lane]) and level[lane] > work.highest_nan[0]:
                work.highest_nan[0] = level[lane]
    _mix(work.metric.mixing, slopes, force)
