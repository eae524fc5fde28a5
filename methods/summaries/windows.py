"""The intervals along one axis of a grid that hold the mass, and their cells."""

import numpy as np

from ..interface import Array

FEWEST_POINTS = 4
FINE_CELLS, MOST_FINE = 2**13, 64  # in all, and in one cell

Axis = list[Array]  # the cell edges of each window


def midpoints(axis: Axis) -> Array:
    return np.concatenate([(edges[1:] + edges[:-1]) / 2 for edges in axis])


def by_window(axis: Axis, values: Array) -> list[Array]:
    return np.split(values, np.cumsum([len(edges) - 1 for edges in axis[:-1]], dtype=int))


def with_mass(axis: Axis, profile: Array, depth: float) -> Array:
    """The disjoint intervals, as rows of (low, high), where the profile may be above −depth."""
    found = []
    for edges, values in zip(axis, by_window(axis, np.maximum(profile, -1e300))):
        padded = np.concatenate([[-1e300], values, [-1e300]])
        left, right = values - padded[:-2], values - padded[2:]
        # A narrow mode shows only as a low bump, which can rise between the points by its own drop.
        hidden = np.where((left > 0) & (right >= 0), np.maximum(left, right), 0)
        kept = np.concatenate([[False], values + hidden > -depth, [False]])
        for first, last in np.flatnonzero(np.diff(kept)).reshape(-1, 2):
            growth = (edges[last] - edges[first]) / 2
            low = edges[first - 1 : first + 1].mean() if first else edges[0] - growth
            high = edges[last : last + 2].mean() if last < len(values) else edges[-1] + growth
            found.append([low, high])
    return merged(np.array(found))


def merged(windows: Array) -> Array:
    first, *others = sorted(windows.tolist())
    disjoint = [first]
    for low, high in others:
        if low <= disjoint[-1][1]:
            disjoint[-1][1] = max(high, disjoint[-1][1])
        else:
            disjoint.append([low, high])
    return np.array(disjoint)


def settled(axis: Axis, windows: Array) -> bool:
    return len(axis) == len(windows) and all(
        edges[0] <= low and high <= edges[-1] and high - low > (edges[-1] - edges[0]) / 3
        for edges, (low, high) in zip(axis, windows)
    )


def cut(windows: Array, points: int) -> Axis:
    if points < 2 * FEWEST_POINTS * len(windows):
        windows = np.array([[windows.min(), windows.max()]])
    return [np.linspace(low, high, points // len(windows) + 1) for low, high in windows]


def interpolated(places: Array, masses: Array, step: float) -> tuple[Array, Array]:
    """The masses and edges of finer cells, from points that lie in rows `step` apart.

    The cubic kernel of Keys (1981) passes through the points, and does not widen the density.
    """
    low, span = places.min(), np.ptp(places)
    fine = int(np.clip(FINE_CELLS * step / (span + step), 1, MOST_FINE))
    bins = np.bincount(np.rint((places - low) * (fine / step)).astype(int), masses)
    x = np.abs(np.arange(-2 * fine, 2 * fine + 1)) / fine
    kernel = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)
    overhang = 2 * fine - (fine - 1) // 2  # what would reach past the window
    smooth = np.maximum(np.convolve(bins, kernel)[overhang:-overhang], 0)
    edges = low + (np.arange(len(smooth) + 1) - (fine - 1) // 2 - 0.5) * (step / fine)
    return smooth * (masses.sum() / max(smooth.sum(), 1e-300)), edges
