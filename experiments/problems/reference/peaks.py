"""Find a posterior's peaks by climbing from many starts. Nothing here comes from the contenders."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ....methods.interface import Array, Target
from ..interface import NoTruth
from .density import FreeDensity

_SCATTERED = 4096  # points like the prior, among which the starts are chosen
_NEIGHBOURLY = 6  # dimensions, beyond which so few points are all about as far from each other
_MOST_STEPS = 60
_BEND = 0.25  # differences are taken half an sd away, which smooths over kinks
_GROWTH = 4.0  # of their distance in one step, where the density is flat
_MOST_BEND = 1e6  # times the wanted one, so that a cliff shrinks them only a thousandfold
_STRIDES = 4.0 ** np.arange(-4, 3)  # multiples of Newton's step that are tried
_ARRIVED = 0.01  # nats: a climb that gains no more in a step has ended
_NEGLIGIBLE = 30  # nats: so light a peak moves no sd, even from 10,000 sds away
_MOST_ROUNDS = 4


class Peak(NamedTuple):
    """On the free scale. `centre + x @ frame` has its shape, for a standard normal x."""

    centre: Array
    frame: Array
    height: float

    @property
    def log_volume(self) -> float:
        return np.linalg.slogdet(self.frame)[1] + len(self.centre) / 2 * np.log(2 * np.pi)

    @property
    def log_mass(self) -> float:
        return self.height + self.log_volume

    def squared_distance(self, u: Array) -> Array:
        """In the peak's own sds."""
        return (((u - self.centre) @ np.linalg.inv(self.frame)) ** 2).sum(axis=-1)


def price_of_a_step(dim: int) -> int:
    return 2 * dim + dim * (dim - 1) + len(_STRIDES)


def find_peaks(
    target: Target,
    density: FreeDensity,
    climbs: int,
    hints: Array,
    rng: np.random.Generator,
    most_evaluations: float = np.inf,
) -> list[Peak]:
    """Those that matter, the heaviest first. `hints` are further starts, on the free scale.

    While some peak has been reached only once, others may have been missed, so it climbs again.
    """
    ends: list[Peak] = []
    peaks, wide = [], _like_the_prior(target, density, rng)
    for _ in range(_MOST_ROUNDS):
        starts = np.vstack([hints, _starts(density, wide, climbs, rng)])
        ends += _climb(density, starts)
        if not ends:
            raise NoTruth("the density was zero wherever it was tried")
        peaks, visits = _distinct(ends)
        if min(visits) > 1 or density.evaluations > most_evaluations:
            break
        hints = hints[:0]
    return peaks


def _like_the_prior(target: Target, density: FreeDensity, rng: np.random.Generator) -> Array:
    """Draws of the prior, or else of a normal on its peak. They give the parameters' units."""
    if target.prior_transform is not None:
        draws = target.prior_transform(rng.random((_SCATTERED, target.dim)))
        return density.scale.free_inside(draws.reshape(_SCATTERED, -1))
    prior = FreeDensity(target.log_prior, target.bounds)
    points = _of_any_size(prior, rng)
    noise = 1.5 * rng.normal(size=(_SCATTERED, target.dim))
    tops = _climb(prior, points[[prior(points).argmax()]])
    return tops[0].centre + noise @ tops[0].frame if tops else noise


def _of_any_size(density: FreeDensity, rng: np.random.Generator) -> Array:
    largest = np.where(density.scale.sides, 10, 1e4)
    sizes = np.geomspace(0.1, largest, _SCATTERED // 4)
    return sizes * rng.normal(size=sizes.shape)


def _starts(density: FreeDensity, wide: Array, count: int, rng: np.random.Generator) -> Array:
    """Points that top their neighbours, from the highest down, and at least as many at random."""
    points = rng.permutation(np.vstack([wide, _of_any_size(density, rng)]))
    levels = density(points)
    points, levels = points[levels > -np.inf], levels[levels > -np.inf]
    tops = np.argsort(-levels)
    if density.dim <= _NEIGHBOURLY and len(points) > _SCATTERED // 100:
        ranks = points.argsort(axis=0).argsort(axis=0)
        neighbours = KDTree(ranks).query(ranks[tops], 2 + 3 * density.dim)[1]
        tops = tops[levels[tops] >= levels[neighbours].max(axis=1)]
    tops = tops[: count // 2]
    return np.vstack([points[tops], points[: count - len(tops)]])


def _distinct(ends: list[Peak]) -> tuple[list[Peak], list[int]]:
    """Each peak once, and how many climbs ended on it."""
    ends = sorted(ends, key=lambda end: -end.height)
    least = max(end.log_mass for end in ends) - _NEGLIGIBLE
    centres, left = np.array([end.centre for end in ends]), np.ones(len(ends), bool)
    found = []
    for i, end in enumerate(ends):
        if left[i]:
            same = left & (end.squared_distance(centres) < 1)
            left &= ~same
            found += [(end, int(same.sum()))] * bool(end.log_mass >= least)
    found.sort(key=lambda own: -own[0].log_mass)
    return [peak for peak, _ in found], [visits for _, visits in found]


def _climb(density: FreeDensity, starts: Array) -> list[Peak]:
    """Newton's method on finite differences, in a frame that follows the density's own shape."""
    levels = density(starts)
    points, levels = starts[levels > -np.inf], levels[levels > -np.inf]
    frames = np.eye(density.dim) * (0.1 + 1e-3 * np.abs(points))[:, None]
    rows = np.arange(len(points))
    for _ in range(_MOST_STEPS):
        if not len(rows):
            break
        moves, gains, stretches = _newton(density, points[rows], levels[rows], frames[rows])
        points[rows] += moves
        levels[rows] = density(points[rows])
        frames[rows] = stretches @ frames[rows]
        fits = np.abs(stretches - np.eye(density.dim)).max(axis=(1, 2)) < 0.3
        rows = rows[(gains > _ARRIVED + 1e-13 * np.abs(levels[rows])) | ~fits]
    ends = map(Peak, points, frames / np.sqrt(_BEND), levels)
    return [end for end in ends if np.isfinite(end.log_mass)]


def _newton(
    density: FreeDensity, points: Array, levels: Array, frames: Array
) -> tuple[Array, Array, Array]:
    """Each climb's move, its gain, and the matrix that fits its frame to the curvature."""

    def rises(offsets: Array) -> Array:
        moved = (points[:, None] + offsets).reshape(-1, density.dim)
        return density(moved).reshape(offsets.shape[:2]) - levels[:, None]

    axes, (first, second) = np.arange(density.dim), np.triu_indices(density.dim, 1)
    offsets = np.concatenate([frames, (frames[:, first] + frames[:, second]) / 2], axis=1)
    up, down = rises(offsets), rises(-offsets)
    # Far down a slope, the differences must stand out from the rounding of a huge log density.
    wanted = np.maximum(_BEND, 1e-9 * np.abs(levels))[:, None]
    # Beside a wall of zero density, the open side stands for both.
    walled = np.minimum(2 * np.abs(np.maximum(up, down)), wanted * _GROWTH**2)
    bends = np.where(np.isfinite(up + down), -(up + down), walled)
    too_wide = (np.abs(bends) > _MOST_BEND * wanted).any(axis=1)  # to show how the axes couple
    bends = bends.clip(-_MOST_BEND * wanted, _MOST_BEND * wanted)
    curvature = np.zeros(frames.shape)
    curvature[:, axes, axes] = along = bends[:, axes]
    across = 2 * bends[:, density.dim :] - (along[:, first] + along[:, second]) / 2
    across[np.reshape(too_wide, (-1, 1)) | ~np.isfinite(up + down)[:, density.dim :]] = 0
    curvature[:, first, second] = curvature[:, second, first] = across

    sizes, directions = np.linalg.eigh(curvature)
    sizes = np.maximum(np.abs(sizes), wanted / _GROWTH**2)[:, None]
    slopes = np.nan_to_num((up - down)[:, None, axes] / 2, posinf=0, neginf=0)
    strides = _STRIDES[:, None] * (slopes @ (directions / sizes) @ directions.mT @ frames)
    tried = np.concatenate([0 * strides[:, :1], strides, offsets, -offsets], axis=1)
    gains = np.hstack([np.zeros((len(points), 1)), rises(strides), up, down])
    best = np.arange(len(points)), gains.argmax(axis=1)
    stretches = directions * np.sqrt(wanted[:, None] / sizes) @ directions.mT
    return tried[best], gains[best], stretches
