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
ON_TOP = 0.25  # sds from a peak
ARRIVED = 1e-3  # nats: a step that gains less ends the climb
LONGEST_STEP = 10.0  # in the prior's spreads, at first: a model need not survive values far beyond
TRIES = 12  # along one line
STEPS, STEPS_PER_AXIS = 30, 4  # of one climb
CHECK_EVERY = 5  # steps. In between, one-sided differences trust the frame, at half the price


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
    def uses_gradient(self) -> bool:
        """Unless `gradient_cost` makes it dearer than differences."""
        return self.target.has_gradient and self.target.gradient_price <= self.target.dim + 1

    @property
    def step_price(self) -> int:
        return (self.target.gradient_price if self.uses_gradient else 2 * self.target.dim) + TRIES

    @property
    def curvature_price(self) -> int:
        dim = self.target.dim
        return 2 * dim * self.target.gradient_price if self.uses_gradient else dim * (dim + 3) // 2

    def _levels(self, points: Array) -> Array:
        flat = points.reshape(-1, self.target.dim)
        return log_densities([self.target], flat.T[None], free=True).reshape(points.shape[:-1])

    def climb(self, at: Climbers, is_known: Callable[[Array], Mask], share: float = 1) -> Mask:
        """Move each climber until it stops rising or `is_known`. Returns which have got so far."""
        rows, finished = np.arange(len(at.points)), np.zeros(len(at.points), bool)
        last_step, last_slope = np.zeros_like(at.points), np.zeros_like(at.points)
        doubtful, reach = np.ones(len(rows), bool), np.full(len(rows), LONGEST_STEP)
        for step in range(int(share * (STEPS + STEPS_PER_AXIS * self.target.dim))):
            left = self.target.budget - self.target.evaluations
            rows = rows[: left // self.step_price]
            if not len(rows):
                break
            points, levels, frames = at.points[rows], at.levels[rows], at.frames[rows]
            both_ways = doubtful[rows] | (step % CHECK_EVERY == 0)
            slope, scale = self._slopes(points, levels, frames, both_ways)
            change = (last_slope[rows] - slope) * scale
            frames, slope = _learnt(
                frames * scale[:, None], slope * scale, last_step[rows] / scale, change
            )
            direction = (frames @ slope[..., None])[..., 0]
            promise = (slope * slope).sum(axis=1)
            pace = np.abs(direction / self.spread).max(axis=1)
            length, gain = self._line_search(points, levels, direction, promise, reach[rows] / pace)
            reach[rows] = np.fmax(3 * length * pace, LONGEST_STEP)
            at.points[rows] += np.nan_to_num(length[:, None] * direction)
            at.levels[rows], at.frames[rows] = levels + gain, frames
            last_step[rows], last_slope[rows] = length[:, None] * slope, slope
            rescaled = (scale != 1).any(axis=1)
            stalled = (gain < ARRIVED) & doubtful[rows] & ~rescaled
            doubtful[rows] = (gain < ARRIVED) | rescaled
            finished[rows] = stalled | is_known(at.points[rows])
            rows = rows[~finished[rows]]
        return finished

    def _slopes(
        self, points: Array, levels: Array, frames: Array, both_ways: Mask
    ) -> tuple[Array, Array]:
        """The slope along each direction, and the factor by which that direction should grow."""
        if self.uses_gradient:
            gradients = free_density_and_gradient(self.target, points)[1]
            return (gradients[:, None] @ frames)[:, 0], np.ones(points.shape)
        width = _width(levels, np.where(both_ways, WIDTH, WIDTH / 20))[:, None]
        offsets = width[..., None] * frames.mT
        up = self._levels(points[:, None] + offsets) - levels[:, None]
        down = -up - width**2  # if the frame is right
        back = (points[:, None] - offsets)[both_ways]
        down[both_ways] = self._levels(back) - levels[both_ways, None]
        walled = ~np.isfinite(up + down)  # by zero density: no slope, and a narrower difference
        bend = np.where(walled, 2 * MISFIT, np.maximum(np.abs(up + down) / width**2, FLATTEST))
        scale = np.where((bend > MISFIT) | (bend < 1 / MISFIT), bend**-0.5, 1)
        reach = np.abs(frames / self.spread[:, None]).max(axis=1)
        scale = np.where(scale * reach > np.maximum(reach, LONGEST_STEP), 1, scale)
        return np.where(walled, 0, (up - down) / (2 * width)), scale

    def _line_search(
        self, points: Array, levels: Array, directions: Array, slopes: Array, longest: Array
    ) -> tuple[Array, Array]:
        """The best length found along each direction, by fitting parabolas, and its gain."""
        trial, (length, gain) = np.minimum(longest, 1), np.zeros((2, len(points)))
        rows = np.flatnonzero(np.isfinite(slopes) & (slopes > 0))
        for _ in range(TRIES):
            if not len(rows):
                break
            tried = trial[rows]
            rise = self._levels(points[rows] + tried[:, None] * directions[rows]) - levels[rows]
            better = rise > gain[rows]
            length[rows[better]], gain[rows[better]] = tried[better], rise[better]
            promised = slopes[rows] * tried
            factor = np.clip(promised / np.maximum(2 * (promised - rise), 1e-300), 0.03, 10)
            trial[rows] = np.minimum(tried * factor, longest[rows])
            worth_moving = np.abs(np.log(trial[rows] / tried)) > 0.2
            in_vain = (gain[rows] == 0) & (promised > ARRIVED)
            rows = rows[(better & worth_moving) | in_vain]
        return length, gain

    def measured(self, point: Array, level: float, frame: Array) -> tuple[Array, bool]:
        """The frame that the curvature gives, for `curvature_price`, and whether this is a peak."""
        slope, bend = self._curvature(point, level, frame)
        if not np.isfinite(bend).all():
            return np.full(frame.shape, np.nan), False
        bends, directions = np.linalg.eigh(bend)
        rescaling = directions / np.sqrt(np.maximum(np.abs(bends), FLATTEST**2))
        right_width = bends[0] > FLATTEST and bends[-1] < 1 / FLATTEST
        return frame @ rescaling, bool(right_width and np.linalg.norm(slope @ rescaling) < ON_TOP)

    def _curvature(self, point: Array, level: float, frame: Array) -> tuple[Array, Array]:
        """The slope and minus the Hessian, along the frame."""
        width = _width(np.array(level))
        offsets = width * frame.T
        if self.uses_gradient:
            around = np.concatenate([point + offsets, point - offsets])
            values, gradients = free_density_and_gradient(self.target, around)
            slopes = np.where(np.isfinite(values)[:, None], gradients @ frame, np.nan)
            up, down = np.split(slopes, 2)
            bend = (down - up) / (2 * width)
            return (up + down).mean(axis=0) / 2, (bend + bend.T) / 2
        first, second = np.triu_indices(len(point), 1)
        around = np.concatenate([offsets, -offsets, offsets[first] + offsets[second]])
        up, down, both = np.split(
            self._levels(point + around) - level, [len(point), 2 * len(point)]
        )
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
