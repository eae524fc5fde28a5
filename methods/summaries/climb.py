"""Climb the density of the unconstrained scale from many points side by side.

The method is BFGS in product form (Coope 1989). Each climber carries a frame, whose columns are
its guess at the posterior's independent directions, each one sd long. Differences are taken along
the frame, so units and rotation do not matter.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..fast.density import log_densities
from ..fast.gradients import free_density_and_gradient
from ..interface import Array, Metered

Mask = NDArray[np.bool_]

WIDTH = 0.05  # of a difference, in the frame's sds
ROUNDING = 1e-6  # times √|log density|: narrower differences would be mostly rounding error
MISFIT = 8.0  # a direction is rescaled when its curvature is this many times too large or small
FLATTEST = 0.01  # so a direction grows at most tenfold at a time
ARRIVED = 1e-3  # nats: a step that gains less ends the climb
LONGEST_STEP = 10.0  # in the prior's spreads: a model need not survive values far beyond its prior
TRIES = 12  # along one line


@dataclass
class Climbers:
    points: Array  # [climber, axis]
    levels: Array
    frames: Array  # [climber, axis, direction]


@dataclass
class Terrain:
    """A target's log density on the unconstrained scale, and the prior's spread on that scale."""

    target: Metered
    spread: Array

    def affords(self, evaluations: float) -> bool:
        return self.target.evaluations + evaluations <= self.target.budget

    @property
    def step_price(self) -> int:
        return self.target.gradient_price + TRIES

    @property
    def curvature_price(self) -> int:
        dim = self.target.dim
        with_gradient = self.target.has_gradient
        return 2 * dim * self.target.gradient_price if with_gradient else dim * (dim + 3) // 2

    def levels(self, points: Array) -> Array:
        flat = points.reshape(-1, self.target.dim)
        return log_densities([self.target], flat.T[None], free=True).reshape(points.shape[:-1])

    def climb(self, at: Climbers, steps: int, is_known: Callable[[Array], Mask]) -> Mask:
        """Move each climber until it stops rising or `is_known`. Returns which have got so far."""
        rows, finished = np.arange(len(at.points)), np.zeros(len(at.points), bool)
        last_step, last_slope = np.zeros((2, *at.points.shape))
        doubtful = np.ones(len(rows), bool)
        for step in range(steps):
            left = self.target.budget - self.target.evaluations
            rows = rows[: left // self.step_price]
            if not len(rows):
                break
            points, levels, frames = at.points[rows], at.levels[rows], at.frames[rows]
            slope, scale = self._slopes(points, levels, frames, doubtful[rows] | (step % 5 == 0))
            change = (last_slope[rows] - slope) * scale
            frames, slope = _learnt(
                frames * scale[:, None], slope * scale, last_step[rows] / scale, change
            )
            direction = (frames @ slope[..., None])[..., 0]
            promise = (slope * slope).sum(axis=1)
            length, gain = self._line_search(points, levels, direction, promise)
            at.points[rows] += length[:, None] * direction
            at.levels[rows], at.frames[rows] = levels + gain, frames
            last_step[rows], last_slope[rows] = length[:, None] * slope, slope
            rescaled = (scale != 1).any(axis=1)
            stalled = (gain < ARRIVED) & doubtful[rows] & ~rescaled
            doubtful[rows] = (gain < ARRIVED) | rescaled
            finished[rows] = stalled | is_known(at.points[rows])
            rows = rows[~finished[rows]]
        return finished

    def _slopes(self, points: Array, levels: Array, frames: Array, both_ways: Mask) -> tuple[Array, Array]:
        """The slope along each direction, and the factor by which that direction should grow."""
        if self.target.has_gradient:
            gradients = free_density_and_gradient(self.target, points)[1]
            return (gradients[:, None] @ frames)[:, 0], np.ones(points.shape)
        width = _width(levels, np.where(both_ways, WIDTH, WIDTH / 20))[:, None]
        offsets = width[..., None] * frames.mT
        up = self.levels(points[:, None] + offsets) - levels[:, None]
        down = -up - width**2  # if the frame is right
        down[both_ways] = self.levels((points[:, None] - offsets)[both_ways]) - levels[both_ways, None]
        walled = ~np.isfinite(up + down)  # by zero density: no slope, and a narrower difference
        bend = np.where(walled, 2 * MISFIT, np.maximum(np.abs(up + down) / width**2, FLATTEST))
        scale = np.where((bend > MISFIT) | (bend < 1 / MISFIT), bend**-0.5, 1)
        reach = np.abs(frames / self.spread[:, None]).max(axis=1)
        scale = np.where(scale * reach > np.maximum(reach, LONGEST_STEP), 1, scale)
        return np.where(walled, 0, (up - down) / (2 * width)), scale

    def _line_search(
        self, points: Array, levels: Array, directions: Array, slopes: Array
    ) -> tuple[Array, Array]:
        """The best length found along each direction, by fitting parabolas, and its gain."""
        longest = LONGEST_STEP / np.abs(directions / self.spread).max(axis=1)
        trial, (length, gain) = np.minimum(longest, 1), np.zeros((2, len(points)))
        rows = np.flatnonzero(np.isfinite(slopes) & (slopes > 0))
        for _ in range(TRIES):
            if not len(rows):
                break
            tried = trial[rows]
            rise = self.levels(points[rows] + tried[:, None] * directions[rows]) - levels[rows]
            better = rise > gain[rows]
            length[rows[better]], gain[rows[better]] = tried[better], rise[better]
            promised = slopes[rows] * tried
            factor = np.clip(promised / np.maximum(2 * (promised - rise), 1e-300), 0.03, 10)
            trial[rows] = np.minimum(tried * factor, longest[rows])
            worth_moving = np.abs(np.log(trial[rows] / tried)) > 0.2
            in_vain = (gain[rows] == 0) & (promised > ARRIVED)
            rows = rows[(better & worth_moving) | in_vain]
        return length, gain

    def curvature(self, point: Array, level: float, frame: Array) -> tuple[Array, Array]:
        """The slope and minus the Hessian, along the frame, for `curvature_price`."""
        width = _width(np.array(level))
        offsets = width * frame.T
        if self.target.has_gradient:
            around = np.concatenate([point + offsets, point - offsets])
            values, gradients = free_density_and_gradient(self.target, around)
            up, down = np.split(np.where(np.isfinite(values)[:, None], gradients @ frame, np.nan), 2)
            bend = (down - up) / (2 * width)
            return (up + down).mean(axis=0) / 2, (bend + bend.T) / 2
        first, second = np.triu_indices(len(point), 1)
        around = np.concatenate([offsets, -offsets, offsets[first] + offsets[second]])
        up, down, both = np.split(self.levels(point + around) - level, [len(point), 2 * len(point)])
        bend = np.diag(-(up + down))
        bend[first, second] = bend[second, first] = up[first] + up[second] - both
        return (up - down) / (2 * width), bend / width**2


def _width(levels: Array, wanted: Array | float = WIDTH) -> Array:
    return np.maximum(wanted, ROUNDING * np.sqrt(np.abs(levels)))


def _learnt(frames: Array, slopes: Array, steps: Array, changes: Array) -> tuple[Array, Array]:
    """The BFGS update of the frames, where a step changed the slope, and the slopes along them."""
    bend = (steps * changes).sum(axis=1, keepdims=True)
    squared = (steps * steps).sum(axis=1, keepdims=True)
    lever = steps / np.sqrt(squared * bend) - changes / bend
    lever = np.where((bend > 0) & np.isfinite(lever).all(axis=1, keepdims=True), lever, 0)
    frames = frames + (frames @ steps[..., None]) * lever[:, None]
    return frames, slopes + lever * (steps * slopes).sum(axis=1, keepdims=True)
