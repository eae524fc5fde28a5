"""Evaluate many targets at many points. Every evaluation is counted here.

A compiled target runs its kernel inside compiled loops. A NumPy target gets a Python function
with a kernel's signature, and the same loops run uncompiled around it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..interface import Array, Target
from .elementary import exp, log
from .jit import (
    AnyCube,
    AnyVector,
    Bool,
    Cube,
    Int,
    KernelFunction,
    Matrix,
    Vector,
    compiled,
    inlined,
)

_PARTS = {"prior": 0, "likelihood": 1, "both": 2}


@inlined
def _confine(value: float, low: float, high: float) -> tuple[float, float]:
    """The value and 0, or for one outside the bounds a harmless value inside and -inf."""
    margin = min(1.0, (high - low) / 2)
    inside = (low < value) & (value < high)
    harmless = min(max(0.0, low + margin), high - margin)
    return (value if inside else harmless), (0.0 if inside else -np.inf)


@compiled(Matrix, Matrix, Bool, Matrix, Matrix)
def place(points: Array, bounds: Array, free: bool, theta: Array, parts: Array) -> None:
    """Write the parameters at `points`[dim, lanes] to `theta`, and reset `parts` for a kernel.

    Points on the `free` scale are mapped into the bounds, and parts[0] starts at the log Jacobian.
    For a point outside the bounds it starts at -inf.
    """
    lanes = points.shape[1]
    for lane in range(lanes):
        parts[0, lane] = parts[1, lane] = 0.0
    for axis in range(len(bounds)):
        low, high = bounds[axis, 0], bounds[axis, 1]
        if free and np.isfinite(high - low):
            log_width = log(high - low)
            for lane in range(lanes):
                u = points[axis, lane]
                odds = exp(-abs(u))
                gap = (high - low) * odds / (1.0 + odds)
                theta[axis, lane], wall = _confine(high - gap if u > 0 else low + gap, low, high)
                parts[0, lane] += wall + log_width - abs(u) - 2.0 * log(1.0 + odds)
        elif free and (np.isfinite(low) or np.isfinite(high)):
            edge, direction = (low, 1.0) if np.isfinite(low) else (high, -1.0)
            for lane in range(lanes):
                u = direction * points[axis, lane]
                theta[axis, lane], wall = _confine(edge + direction * exp(u), low, high)
                parts[0, lane] += wall + u
        else:
            for lane in range(lanes):
                theta[axis, lane], wall = _confine(points[axis, lane], low, high)
                parts[0, lane] += wall


def _checked(values: Any, points: int, name: str) -> Array:
    values = np.asarray(values, dtype=float)
    if values.size != points:
        raise ValueError(f"{name} gave shape {values.shape} for {points} points")
    if np.isnan(values).any():
        raise ValueError(f"{name} gave NaN inside the bounds")
    return values.reshape(-1)


def _numpy_kernel(targets: Sequence[Target], part: str) -> Callable[..., None]:
    """Lanes are the targets, or all belong to a single target. Those that agree share a call."""
    lanes_of: dict[Any, list[int]] = {}
    for lane, target in enumerate(targets):
        lanes_of.setdefault((target.functions, np.shape(target.data)), []).append(lane)  # pyright: ignore
    calls = []
    for ((log_prior, log_likelihood), _), lanes in lanes_of.items():
        data = [targets[lane].data for lane in lanes]
        data = None if data[0] is None else np.array(data)
        calls.append((lanes if len(lanes_of) > 1 else slice(None), log_prior, log_likelihood, data))

    def kernel(theta: Array, _data: Array, _constants: Array, parts: Array) -> None:
        for lanes, log_prior, log_likelihood, data in calls:
            points = theta.T[lanes]
            count = len(points)
            if part != "likelihood":
                parts[0, lanes] += _checked(log_prior(points), count, "log_prior")
            if part != "prior":
                if data is not None and len(data) != count:
                    data = np.broadcast_to(data, (count, *data.shape[1:]))
                values = log_likelihood(points) if data is None else log_likelihood(points, data)
                parts[1, lanes] += _checked(values, count, "log_likelihood")

    return kernel


def bind(loop: Any, targets: Sequence[Target], cost: int, part: str = "both") -> Any:
    """Charge each target `cost`, and give `loop` its kernel, data, constants and bounds."""
    for target in targets:
        target.spend(cost)
    first = targets[0]
    if first.kernel is None:
        nothing = np.empty((0, len(targets)))
        return partial(loop.py_func, _numpy_kernel(targets, part), nothing, None, first.bounds)
    data = np.array([target.data for target in targets]).reshape(len(targets), -1).T.copy()
    return partial(loop, first.kernel.function, data, first.kernel.constants, first.bounds)


MODEL = (KernelFunction, Matrix, Vector, Matrix)  # the types of what `bind` supplies


@compiled(AnyVector, Vector)
def _copy(source: Array, out: Array) -> None:
    for i in range(len(out)):  # several times faster than Numba's slice assignment
        out[i] = source[i]


@compiled(Matrix, Int, Vector)
def _pick(parts: Array, part: int, out: Array) -> None:
    for lane in range(len(out)):
        prior, likelihood = parts[0, lane], parts[1, lane]
        value = prior if part == 0 else (likelihood if part == 1 else prior + likelihood)
        out[lane] = value if prior > -np.inf else -np.inf


@compiled(*MODEL, AnyCube, Bool, Int, Int, Matrix)
def _in_blocks(
    kernel: Any,
    data: Array,
    constants: Array,
    bounds: Array,
    points: Array,
    free: bool,
    part: int,
    block: int,
    out: Array,
) -> None:
    replicates, dim, count = points.shape
    for replicate in range(replicates):
        for lanes, begin, end in (
            (block, 0, count - count % block),
            (count % block, count - count % block, count),
        ):
            if begin == end:
                continue
            chunk, theta = np.empty((dim, lanes)), np.empty((dim, lanes))
            parts, own_data = np.empty((2, lanes)), np.empty((len(data), lanes))
            for row in range(len(data)):
                own_data[row] = data[row, replicate]
            for start in range(begin, end, lanes):
                for axis in range(dim):
                    _copy(points[replicate, axis, start : start + lanes], chunk[axis])
                place(chunk, bounds, free, theta, parts)
                kernel(theta, own_data, constants, parts)
                _pick(parts, part, out[replicate, start : start + lanes])


def log_densities(
    targets: Sequence[Target], points: Array, free: bool = False, part: str = "both"
) -> Array:
    """Values[target, point] at points[target, dim, point]; one set of points may serve them all."""
    count = points.shape[-1]
    if len(points) != len(targets):
        points = np.broadcast_to(points, (len(targets), *points.shape[1:]))
    out = np.empty((len(targets), count))
    cost = 0 if part == "prior" else count
    if targets[0].kernel is not None:
        bind(_in_blocks, targets, cost)(points, free, _PARTS[part], 256, out)
        return out
    for i, target in enumerate(targets):
        evaluate = bind(_in_blocks, [target], cost, part)
        evaluate(points[i : i + 1], free, _PARTS[part], 2**14, out[i : i + 1])
    return out


@compiled(Cube, Matrix, Cube, Matrix)
def _place_all(points: Array, bounds: Array, theta: Array, log_jacobian: Array) -> None:
    parts = np.empty((2, points.shape[2]))
    for i in range(len(points)):
        place(points[i], bounds, True, theta[i], parts)
        _pick(parts, 0, log_jacobian[i])


def from_free(points: Array, bounds: Array) -> tuple[Array, Array]:
    """θ and log |dθ/du| at points[replicate, dim, point] of the unconstrained scale."""
    theta, log_jacobian = np.empty(points.shape), np.empty((len(points), points.shape[2]))
    _place_all(np.ascontiguousarray(points), bounds, theta, log_jacobian)
    return theta, log_jacobian


def to_free(theta: Array, bounds: Array) -> Array:
    """The inverse of `from_free` at theta[dim, point]: a logit, or a logarithm beside one bound."""
    points = np.zeros(theta.shape)
    for axis, (low, high) in enumerate(bounds):
        if np.isfinite(low):
            points[axis] += np.log(theta[axis] - low)
        if np.isfinite(high):
            points[axis] -= np.log(high - theta[axis])
        if np.isinf(low) and np.isinf(high):
            points[axis] = theta[axis]
    return points
