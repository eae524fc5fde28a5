"""A grid that first finds the mass, and then spends its points there.

It works on the unconstrained scale, where a density falls to zero at both ends and the midpoint
rule converges faster than any power of the cell width. It searches for peaks as `importance` does,
and tilts with a single one. Coarse grids then close in on a window around each peak, and a last
grid takes the rest of the budget.
"""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
from scipy.ndimage import binary_dilation

from .draws import Draws, LazyDraws
from .fast.cells import shortest
from .fast.density import from_free, log_densities
from .grid import points_per_axis
from .interface import Array, Estimate, Metered, Sketch, Target, judged, skipped, too_large
from .summaries import sketch, windows
from .summaries.cell_error import MAX_ERROR, cell_error
from .summaries.scale import TOO_CLOSE, crowds_a_bound, first_guess
from .summaries.search import Peak, search
from .summaries.weighted import weighted_moments
from .summaries.windows import FEWEST_POINTS, Axis

SEARCH_SHARE, MOST_SEARCH = 1 / 5, 20_000
LOOK_SHARE, MAX_LOOKS = 1 / 9, 5  # of the coarse grids
USEFUL_LOOK = 10  # points per axis: a coarser grid knows less of the extent than the probes do
PROBES = np.array([1.5, 2.5, 4, 6, 9, 15, 30])  # in sds from a peak
MAX_SHARPNESS = 1.5  # (cell width / sd)²
SLIGHT_TILT = 0.02  # a smaller correlation is not worth tilting for


@dataclass(frozen=True)
class _Frame:
    """The grid's point z lies at centre + shear @ z on the unconstrained scale."""

    centre: Array
    shear: Array  # lower triangular

    def places(self, axes: list[Axis], parameter: int) -> Array:
        """With a length of 1 along the axes that the parameter does not depend on."""
        along = np.ix_(*map(windows.midpoints, axes))
        steps = (slope * z for slope, z in zip(self.shear[parameter], along) if slope)
        return reduce(np.add, steps, self.centre[parameter])

    def levels(self, target: Target, axes: list[Axis]) -> Array:
        places = np.array(np.broadcast_arrays(*(self.places(axes, i) for i in range(len(axes)))))
        levels = log_densities([target], places.reshape(1, len(axes), -1), free=True)
        return levels.reshape(places.shape[1:])


class AdaptiveGrid:
    def estimate(self, target: Target, budget: int, rng: np.random.Generator) -> Estimate:
        dim, target = target.dim, target.metered(budget)
        look = points_per_axis(int(budget * LOOK_SHARE), dim)
        expected = points_per_axis(budget // 2, dim)
        if expected < FEWEST_POINTS or budget * LOOK_SHARE < FEWEST_POINTS * dim:
            return skipped(f"the budget allows a search fewer than {FEWEST_POINTS} points per axis")
        if refusal := too_large(budget * (dim + 8)):
            return refusal
        depth = min(28, 3 + 0.6 * expected)  # few points do better to give up the far tails
        with np.errstate(all="ignore"):
            # Its own fixed stream: a grid gives one answer for one data set.
            allowance = min(int(budget * SEARCH_SHARE), MOST_SEARCH)
            found = search(target, allowance, np.random.default_rng(0))
        if tilts := dim > 1 and len(found.peaks) == 1 and found.astray <= found.climbs / 4:
            frame = _tilted(found.peaks[0])
            spans = _probed(target, frame, found.peaks[0].level, depth)
            if look >= USEFUL_LOOK:
                axes = [windows.cut(span, look) for span in spans]
                spans = _close_in(target, frame, axes, [], look, depth)
        elif look < FEWEST_POINTS:
            return Estimate(status="failed", note="the search found no single peak to lay cells on")
        else:
            frame, reach = _Frame(np.zeros(dim), np.eye(dim)), np.arcsinh(min(25, look / 2))
            stretched = np.sinh(np.linspace(-reach, reach, look + 1))
            axes = [[centre + spread * stretched] for centre, spread in zip(*first_guess(target))]
            spans = _close_in(target, frame, axes, found.peaks, look, depth)
        points = points_per_axis(budget - target.evaluations, dim)
        axes = [windows.cut(span, points) for span in spans]
        if not spans or not np.isfinite((levels := frame.levels(target, axes)).max()):
            return Estimate(status="failed", note="the search found no mass")
        # A grid along the axes has looked over the whole prior, and does not rest on the search.
        doubts = found.doubts() if tilts else {}
        missed = any(peak.level > levels.max() + dim * MAX_SHARPNESS for peak in found.peaks)
        doubts["the cells miss a peak that the search found"] = missed
        return _summarise(target, frame, axes, levels, doubts)


def _tilted(peak: Peak) -> _Frame:
    factor = np.linalg.qr(peak.frame.T).R.T
    factor = factor * np.sign(factor.diagonal())
    return _Frame(peak.point, factor * (np.abs(factor) > SLIGHT_TILT * factor.diagonal()[:, None]))


def _probed(target: Target, frame: _Frame, top: float, depth: float) -> list[Array]:
    """For each axis, the window in which the density on that line falls by `depth`."""
    offsets = np.outer([-1, 1], PROBES).ravel()
    lines = frame.centre[:, None, None] + frame.shear[..., None] * offsets
    levels = log_densities([target], lines.reshape(1, target.dim, -1), free=True)
    drops = np.maximum.accumulate(np.clip(top - levels.reshape(-1, len(PROBES)), 0, 1e6), axis=1)
    ends = [np.interp(depth**0.5, np.r_[0, drop**0.5], np.r_[0, PROBES]) for drop in drops]
    return list(np.reshape(ends, (-1, 1, 2)) * [-1, 1])


def _close_in(
    target: Metered, frame: _Frame, axes: list[Axis], peaks: list[Peak], points: int, depth: float
) -> list[Array]:
    """Each axis's windows, or none. The first look's also take in the peaks, however far."""
    spans: list[Array] = []
    for _ in range(MAX_LOOKS):
        levels = frame.levels(target, axes)
        spans = []
        for i, axis in enumerate(axes):
            own = [_around(peak, i, depth) for peak in peaks]
            if np.isfinite(levels.max()):
                profile = levels.max(axis=_others(levels, i)) - levels.max()
                own += windows.with_mass(axis, profile, depth).tolist()
            spans += [windows.merged(np.array(own))] if own else []
        if all(map(windows.settled, axes, spans)):
            break
        axes, peaks = [windows.cut(span, points) for span in spans], []
    return spans


def _around(peak: Peak, axis: int, depth: float) -> list[float]:
    reach = np.sqrt(2 * depth) * peak.sds[axis]
    return [peak.point[axis] - reach, peak.point[axis] + reach]


def _others(values: Array, axis: int) -> tuple[int, ...]:
    return tuple(other for other in range(values.ndim) if other != axis)


def _constrained(points: Array, bounds: Array) -> Array:
    """θ along one axis. Points that round to a bound are put on it."""
    theta, log_jacobian = from_free(points[None, None], bounds[None])
    nearest_bound = np.nan_to_num(bounds[(points > 0).astype(int)], posinf=1e150, neginf=-1e150)
    return np.where(np.isfinite(log_jacobian[0]), theta[0, 0], nearest_bound)


def _summarise(
    target: Target, frame: _Frame, axes: list[Axis], levels: Array, doubts: dict[str, bool]
) -> Estimate:
    widths = [np.concatenate([np.diff(edges) for edges in axis]) for axis in axes]
    mass = np.exp(levels - levels.max()) * reduce(np.multiply.outer, widths)
    log_evidence = levels.max() + np.log(mass.sum()) + np.log(frame.shear.diagonal()).sum()
    mass /= mass.sum()
    summaries, marginals, se, crowded = [], [], _beside_walls(levels, mass) / 2, False
    narrow = _sharpest(levels) > MAX_SHARPNESS
    for i, axis in enumerate(axes):
        places = frame.places(axes, i)
        marginal = mass.sum(axis=tuple(np.flatnonzero(frame.shear[i] == 0))).ravel()
        theta = _constrained(places.ravel(), target.bounds[i])
        cells, edges = _fine_cells(places.ravel(), marginal, axes, frame.shear[i])
        edges = _constrained(edges, target.bounds[i])
        summaries.append((*weighted_moments(theta, marginal), *shortest(cells, edges)))
        crowded |= crowds_a_bound(theta[None], marginal, target.bounds[i : i + 1])
        marginals.append((cells, edges))
        for piece in windows.by_window(axis, mass.sum(axis=_others(mass, i))):
            if piece.sum() > 1e-12:
                error = cell_error(piece[None] / piece.sum(), np.ones((1, 2), bool))
                se += piece.sum() * error.total[0]
                narrow |= piece.sum() > 1e-6 and error.sharpness[0] > MAX_SHARPNESS
    mean, sd, low, high = np.array(summaries).T
    doubts = doubts | {
        "the cells do not resolve the posterior": narrow or not se < MAX_ERROR,
        TOO_CLOSE: crowded,
    }
    draws = LazyDraws.made_by(partial(_as_draws, frame, axes, mass, target.bounds, target.names))
    return Estimate(
        mean,
        sd,
        low,
        high,
        log_evidence,
        se,
        draws=draws,
        sketch=partial(_sketch, marginals),
        **judged(doubts),
    )


def _sharpest(levels: Array) -> float:
    """The largest curvature along an axis at the top. No marginal shows a thin, tilted ridge."""
    top, bends = np.unravel_index(levels.argmax(), levels.shape), [0.0]
    for axis, cell in enumerate(top):
        line = levels[(*top[:axis], slice(max(cell - 1, 0), cell + 2), *top[axis + 1 :])]
        bends += (-np.diff(line[np.isfinite(line)], 2)).tolist()
    return max(bends)


def _beside_walls(levels: Array, mass: Array) -> float:
    """The mass of cells that may lie half in zero density. No marginal shows a slanted wall."""
    beyond = levels == -np.inf
    return (mass * binary_dilation(beyond)).sum() if beyond.any() else 0.0


def _fine_cells(places: Array, mass: Array, axes: list[Axis], slopes: Array) -> tuple[Array, Array]:
    """One parameter's marginal, on cells so fine that an HDI does not lean towards their edges."""
    used = np.flatnonzero(slopes)
    steps = [[abs(slopes[i]) * (edges[1] - edges[0]) for edges in axes[i]] for i in used]
    if len(used) > 1:
        return windows.interpolated(places, mass, max(map(max, steps)))
    own_places, own_mass = (windows.by_window(axes[used[0]], own) for own in (places, mass))
    cells, edges = zip(*map(windows.interpolated, own_places, own_mass, steps[0]))
    with_gaps = np.concatenate([np.append(piece, 0) for piece in cells])[:-1]
    return with_gaps, np.concatenate(edges)


def _sketch(marginals: list[tuple[Array, Array]]) -> Sketch:
    return sketch.joined(sketch.of_cells(*marginal) for marginal in marginals)


def _as_draws(
    frame: _Frame, axes: list[Axis], mass: Array, bounds: Array, names: tuple[str, ...]
) -> Draws:
    """The midpoint of each cell that has any mass, weighted by it."""
    held = mass > 0
    places = (np.broadcast_to(frame.places(axes, i), mass.shape)[held] for i in range(mass.ndim))
    theta = np.column_stack(list(map(_constrained, places, bounds)))
    return Draws(theta[None], np.log(mass[held])[None], names)
