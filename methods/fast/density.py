"""Evaluate many targets at many points. Each target is charged for its evaluations.

A compiled target runs its kernel inside compiled loops. A NumPy target gets a Python function in
a kernel's place, and the same loops call back to it.
This folder alone reads a Target's private model, to spare a copy at every call.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numba import types
from numpy.typing import NDArray

from ..functions import POINTS_PER_CALL, Functions, Opaque, Part
from ..interface import Array
from ..target import Target, frozen
from .elementary import exp, log
from .intrinsics import call_kernel
from .jit import (
    KERNEL_ARGUMENTS,
    AnyCube,
    AnyVector,
    Bool,
    Cube,
    Float,
    Handle,
    Indices,
    Int,
    Matrix,
    Vector,
    compiled,
    handle,
    inlined,
)

_PRIOR, _LIKELIHOOD, _BOTH = range(3)
_PARTS = {"prior": _PRIOR, "likelihood": _LIKELIHOOD, "both": _BOTH}
_LANES = 256  # points in one call of a kernel: its arrays stay in the processor's fastest cache


class Kernel(NamedTuple):
    """A compiled density (see `jit.kernel`) and the numbers that all replicates share.

    `gradient` is a second kernel. It overwrites its last argument, slopes[dim, lanes], with the
    gradient of log prior + log likelihood.
    """

    function: Any
    constants: Array
    gradient: Any = None

    def frozen(self) -> Self:
        """A Target's own copy. It is compiled now, before any estimate's clock runs."""
        self.function.address()
        self.function.address(lone=True)
        if self.gradient is not None:
            self.gradient.address()
        return type(self)(self.function, frozen(self.constants), self.gradient)

    def model(self, datasets: Sequence[Any], bounds: Array) -> "Model":
        rows = np.array([() if data is None else data for data in datasets], dtype=float)
        data = rows.reshape(len(rows), -1).T.copy()
        return Model(data, self.constants.copy(), bounds.copy(), lambda *_: self.function)

    def at(self, points: Array, part: Part, bounds: Array, data: Any) -> Array:
        return self.model([data], bounds).at(points.T[None], False, part, _LANES)[0]

    def slopes_at(self, points: Array, data: Any) -> Array:
        theta, slopes = points.T.copy(), np.zeros(points.shape[::-1])
        lanes = np.repeat(np.reshape(() if data is None else data, (-1, 1)), len(points), axis=1)
        _call(handle(self.gradient), theta, lanes, self.constants.copy(), slopes)
        return slopes.T


class Posterior(NamedTuple):
    """What `evaluate` needs: the model, the scale of the points, and a kernel's working memory."""

    kernel: tuple[int, int]
    constants: Array
    bounds: Array
    free: bool
    data: Array  # these three have a last axis of lanes
    theta: Array
    parts: Array


POSTERIOR = types.NamedTuple((Handle, Vector, Matrix, Bool, Matrix, Matrix, Matrix), Posterior)


class Model(NamedTuple):
    """Targets that differ only in their data[value, target]."""

    data: Array
    constants: Array
    bounds: Array
    kernel_on: Callable[[Array, Array], Any]  # the kernel that works on this `theta` and `parts`

    def posterior(self, data: Array, free: bool) -> tuple[Posterior, Any]:
        """With a lane for each column of `data`. Keep the kernel for as long as the posterior."""
        theta, parts = np.empty((len(self.bounds), data.shape[1])), np.empty((2, data.shape[1]))
        kernel = self.kernel_on(theta, parts)
        address = handle(kernel, lone=data.shape[1] == 1)
        return Posterior(address, self.constants, self.bounds, free, data, theta, parts), kernel

    def at(self, points: Array, free: bool, part: Part, block: int) -> Array:
        """Values[target, point] at points[target, dim, point], in whole blocks and a last one."""
        targets, dim, count = points.shape
        out, whole = np.empty((targets, count)), count - count % block
        for begin, end in ((0, whole), (whole, count)):
            if lanes := min(block, end - begin):
                posterior, _kernel = self.posterior(np.empty((len(self.data), lanes)), free)
                chunk = np.empty((dim, lanes))
                _in_blocks(posterior, self.data, points, begin, end, _PARTS[part], chunk, out)
        return out


@compiled(Handle, *KERNEL_ARGUMENTS, allocates=False)
def _call(kernel: Any, theta: Array, data: Array, constants: Array, out: Array) -> None:
    call_kernel(kernel, theta, data, constants, out)


@inlined
def _confine(value: float, low: float, high: float) -> tuple[float, float]:
    """The value and 0, or for one outside the bounds a harmless value inside and -inf."""
    margin = min(1.0, (high - low) / 2)
    inside = (low < value) & (value < high)
    harmless = min(max(0.0, low + margin), high - margin)
    return (value if inside else harmless), (0.0 if inside else -np.inf)


@compiled(Vector, Float, Float, Vector, Vector, allocates=False)
def _unfold(points: Array, low: float, high: float, theta: Array, log_jacobian: Array) -> None:
    """Map one axis from the free scale to within its one or two bounds."""
    if np.isfinite(high - low):
        log_width = log(high - low)
        for lane in range(len(points)):
            u = points[lane]
            odds = exp(-abs(u))
            gap = (high - low) * odds / (1.0 + odds)
            theta[lane], wall = _confine(high - gap if u > 0 else low + gap, low, high)
            log_jacobian[lane] += wall + log_width - abs(u) - 2.0 * log(1.0 + odds)
    else:
        edge, direction = (low, 1.0) if np.isfinite(low) else (high, -1.0)
        for lane in range(len(points)):
            u = direction * points[lane]
            theta[lane], wall = _confine(edge + direction * exp(u), low, high)
            log_jacobian[lane] += wall + u


@inlined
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
        if free and (np.isfinite(low) or np.isfinite(high)):
            _unfold(points[axis], low, high, theta[axis], parts[0])
        else:
            for lane in range(lanes):
                theta[axis, lane], wall = _confine(points[axis, lane], low, high)
                parts[0, lane] += wall


@inlined
def evaluate(posterior: Posterior, position: Array, out: Array) -> None:
    """The log density at position[dim, lanes]. Its two terms are left in `posterior.parts`."""
    kernel, constants, bounds, free, data, theta, parts = posterior
    place(position, bounds, free, theta, parts)
    call_kernel(kernel, theta, data, constants, parts)
    for lane in range(len(out)):
        out[lane] = parts[0, lane] + parts[1, lane]


@compiled(AnyVector, AnyVector, Matrix, Indices, simd=False, allocates=False)
def _add_terms(prior: Array, likelihood: Array, parts: Array, zero: NDArray[np.int64]) -> int:
    """Add to `parts` as a kernel does. Lists and counts the lanes of zero density inside bounds."""
    count = 0
    for lane in range(len(prior)):
        if parts[0, lane] > -np.inf and prior[lane] + likelihood[lane] == -np.inf:
            zero[count] = lane
            count += 1
        parts[0, lane] += prior[lane]
        parts[1, lane] += likelihood[lane]
    return count


class _Call(NamedTuple):
    """Lanes whose targets agree in their functions and their kind of data, and so share a call."""

    lanes: list[int]
    functions: Functions
    data: Array | Opaque | None

    def terms(self, points: Array, part: Part) -> tuple[Array, Array]:
        prior = np.zeros(len(points)) if part == "likelihood" else self.functions.prior(points)
        if part == "prior":
            return prior, np.zeros(len(points))
        return prior, self.functions.likelihood(points, self.data)


def _calls(targets: Sequence[Target]) -> Iterator[_Call]:
    lanes_of: dict[tuple[Any, Any], list[int]] = {}
    datasets = [target._model.data for target in targets]
    for lane, (target, data) in enumerate(zip(targets, datasets)):
        kind = data.shape if isinstance(data, np.ndarray) else id(data)
        lanes_of.setdefault((target._model.density, kind), []).append(lane)
    for (functions, _), lanes in lanes_of.items():
        data = datasets[lanes[0]]
        if isinstance(data, np.ndarray):
            data = np.array([datasets[lane] for lane in lanes])
        yield _Call(lanes, functions, data)


def _numpy_model(targets: Sequence[Target], part: Part) -> Model:
    """Lanes are the targets, or all belong to a single target.

    It tells a target of zero density inside its bounds, which no compiled kernel has.
    """
    calls = list(_calls(targets))

    def kernel(theta: Array, parts: Array) -> None:
        if len(calls) == 1:
            prior, likelihood = calls[0].terms(theta.T, part)
        else:
            prior, likelihood = np.empty(parts.shape)
            for call in calls:
                prior[call.lanes], likelihood[call.lanes] = call.terms(theta.T[call.lanes], part)
        zero = np.empty(len(prior), np.int64)
        count = _add_terms(prior, likelihood, parts, zero)
        for lane in zero[: min(count, len(targets))].tolist():
            targets[lane % len(targets)].note_zero_density()

    nothing, bounds = np.empty((0, len(targets))), targets[0]._model.bounds.copy()
    return Model(nothing, np.empty(0), bounds, lambda theta, parts: lambda: kernel(theta, parts))


def bind(targets: Sequence[Target], cost: int, part: Part = "both") -> Model:
    """Charge each target `cost`, and give their model."""
    for target in targets:
        target.spend(cost)
    first = targets[0]._model
    if isinstance(first.density, Kernel):
        return first.density.model([target._model.data for target in targets], first.bounds)
    return _numpy_model(targets, part)


@compiled(POSTERIOR, Matrix, AnyCube, Int, Int, Int, Matrix, Matrix, allocates=False)
def _in_blocks(
    posterior: Posterior,
    datasets: Array,
    points: Array,
    begin: int,
    end: int,
    part: int,
    chunk: Array,
    out: Array,
) -> None:
    (dim, lanes), data, parts = chunk.shape, posterior.data, posterior.parts
    for target in range(len(points)):
        for row in range(len(data)):
            value = datasets[row, target]
            for lane in range(lanes):
                data[row, lane] = value
        for start in range(begin, end, lanes):
            for axis in range(dim):
                run = points[target, axis, start:]
                for lane in range(lanes):
                    chunk[axis, lane] = run[lane]
            values = out[target, start : start + lanes]
            evaluate(posterior, chunk, values)
            for lane in range(lanes):
                prior, likelihood, both = parts[0, lane], parts[1, lane], values[lane]
                value = prior if part == _PRIOR else likelihood if part == _LIKELIHOOD else both
                values[lane] = value if prior > -np.inf else -np.inf


def log_densities(
    targets: Sequence[Target], points: Array, free: bool = False, part: Part = "both"
) -> Array:
    """Values[target, point] at points[target, dim, point]; one set of points may serve them all."""
    if len(points) != len(targets):
        points = np.broadcast_to(points, (len(targets), *points.shape[1:]))
    cost = 0 if part == "prior" else points.shape[-1]
    if isinstance(targets[0]._model.density, Kernel):
        return bind(targets, cost).at(points, free, part, _LANES)
    models = (bind([target], cost, part) for target in targets)
    return np.vstack(
        [model.at(own[None], free, part, POINTS_PER_CALL) for model, own in zip(models, points)]
    )


@compiled(Cube, Matrix, Bool, Cube, Cube, allocates=False)
def _place_all(points: Array, bounds: Array, free: bool, theta: Array, parts: Array) -> None:
    for i in range(len(points)):
        place(points[i], bounds, free, theta[i], parts[i])


def from_free(points: Array, bounds: Array) -> tuple[Array, Array]:
    """θ and log |dθ/du| at points[replicate, dim, point] of the unconstrained scale."""
    theta, parts = np.empty(points.shape), np.empty((len(points), 2, points.shape[2]))
    _place_all(np.ascontiguousarray(points), np.array(bounds), True, theta, parts)
    return theta, np.fmax(parts[:, 0], -np.inf)  # not NaN, at a point that is infinite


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
