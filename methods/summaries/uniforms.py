"""Points that cover the unit cube evenly, though each by itself is uniform."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import qmc

from ..interface import Array

_MARGIN = 2.0**-31  # half of Sobol's finest cell, so that no point is 0 or 1


def power_of_two(at_most: float) -> int:
    """Sobol points are most even in such numbers."""
    return 2 ** int(np.log2(at_most))


def even_points(dim: int, count: int, rng: np.random.Generator) -> Array:
    """Scrambled Sobol points[axis, point]. On a line, equal steps from a random start do better."""
    if dim == 1:
        return (rng.permutation(count)[None] + rng.uniform(2.0**-20, 1 - 2.0**-20)) / count
    return qmc.Sobol(dim, rng=rng).random_base2((count - 1).bit_length())[:count].T + _MARGIN


def divided(uniforms: Array, shares: Array) -> Iterator[tuple[int, Array]]:
    """Slabs along the first axis, each drawn out to a whole cube, so that its points stay even."""
    edges = np.append(0, np.cumsum(shares[:-1]))
    slabs = np.searchsorted(edges, uniforms[0], side="right") - 1
    for slab in np.unique(slabs).tolist():
        own = uniforms[:, slabs == slab]
        own[0] = np.clip((own[0] - edges[slab]) / shares[slab], _MARGIN, 1 - _MARGIN)
        yield slab, own
