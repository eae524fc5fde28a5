"""The proposal of `importance`: a mixture of bent normals on the unconstrained scale.

A fit knows little of the tails, so it is defended there (Hesterberg 1995). Each part also comes with
Student's tails, and stretched along one axis at a time, and the prior takes a share. Every point is
weighed against them all.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincinv, chdtrc, ndtri

from ..fast.density import log_densities
from ..interface import Array, Target
from .bent import Bent
from .origin import Origin

PLAIN, STUDENT, STRETCHED = range(3)
DEGREES = 4  # of freedom
STRETCH = 3.0
EVEN_SHARE = 0.1  # is spread evenly, so that a part whose mass was underrated can show it
_NUMBERS_AT_ONCE = 2**17


@dataclass(frozen=True)
class Proposal:
    parts: list[Bent]
    masses: Array  # they sum to one
    origin: Origin
    origin_share: float
    defence: float = 0.4  # the share of the two wide forms together

    @cached_property
    def _shares(self) -> Array:
        """Of each part in each of its forms, and last of the origin."""
        masses = (1 - EVEN_SHARE) * self.masses + EVEN_SHARE / len(self.parts)
        forms = [1 - self.defence, self.defence / 2, self.defence / 2]
        return np.append((1 - self.origin_share) * np.outer(masses, forms), self.origin_share)

    def weighed(self, target: Target, uniforms: Array) -> tuple[Array, Array]:
        """Points[axis, point] and their log weights, from uniforms[axis, point]."""
        points = np.hstack(
            [
                self._points(source, block)
                for source, own in _divided(uniforms, self._shares)
                for block in _blocks(own)
            ]
        )
        log_weights = log_densities([target], points[None], free=True)[0]
        log_weights -= np.concatenate([self._log_density(block) for block in _blocks(points)])
        return points, np.where(np.isfinite(log_weights), log_weights, -np.inf)

    def _points(self, source: int, uniforms: Array) -> Array:
        if source == len(self._shares) - 1:
            return self.origin.points(uniforms)
        part, form = self.parts[source // 3], source % 3
        if form == STRETCHED:
            axes = np.arange(len(uniforms))[:, None]
            slabs = _divided(uniforms, part.influence)
            return part.points(np.hstack([ndtri(u) * STRETCH ** (axes == k) for k, u in slabs]))
        return part.points(_as_student(ndtri(uniforms)) if form == STUDENT else ndtri(uniforms))

    def _log_density(self, points: Array) -> Array:
        terms = np.vstack([*(_log_forms(p, points) for p in self.parts), self.origin.log_density(points)])
        return log_sum(terms + np.log(self._shares)[:, None])

    def memberships(self, points: Array) -> Array:
        """[part, point]: the chance that a point belongs to each part."""
        shares = np.log(self._shares[:3] / self._shares[:3].sum())[:, None]
        own = np.array([log_sum(_log_forms(part, points) + shares) for part in self.parts])
        own += np.log(self.masses)[:, None]
        return np.nan_to_num(np.exp(own - log_sum(own)))


def _divided(uniforms: Array, shares: Array) -> Iterator[tuple[int, Array]]:
    """Slabs along the first axis, each drawn out to a whole cube, so that its points stay even."""
    edges = np.append(0, np.cumsum(shares[:-1]))
    slabs = np.searchsorted(edges, uniforms[0], side="right") - 1
    for slab in np.unique(slabs).tolist():
        own = uniforms[:, slabs == slab]
        own[0] = np.clip((own[0] - edges[slab]) / shares[slab], 2.0**-40, 1 - 2.0**-40)
        yield slab, own


def _as_student(normals: Array) -> Array:
    """Each point moves along its radius to the same quantile of Student's distribution."""
    dim, squares = len(normals), (normals * normals).sum(axis=0)
    inward = betaincinv(DEGREES / 2, dim / 2, chdtrc(dim, squares))
    return normals * np.sqrt(DEGREES * (1 / inward - 1) / squares)


def _log_forms(part: Bent, points: Array) -> Array:
    """Log densities[form, point]."""
    dim, half = len(points), (DEGREES + len(points)) / 2
    normals, log_jacobian = part.undone(points)
    squares = normals * normals
    radii = squares.sum(axis=0)
    plain = -(radii + dim * np.log(2 * np.pi)) / 2
    student = math.lgamma(half) - math.lgamma(DEGREES / 2) - dim / 2 * np.log(DEGREES * np.pi)
    student -= half * np.log1p(radii / DEGREES)
    gains = squares * (1 - STRETCH**-2) / 2 + np.log(part.influence / STRETCH)[:, None]
    forms = np.array([plain, student, plain + log_sum(gains)]) + log_jacobian
    return np.where(np.isfinite(forms), forms, -np.inf)


def log_sum(terms: Array) -> Array:
    """Of exp(terms[term, point]). SciPy's logsumexp takes several times as long."""
    peak = np.maximum(terms.max(axis=0), -1e300)
    return peak + np.log(np.exp(np.maximum(terms - peak, -700)).sum(axis=0))


def _blocks(points: Array) -> Iterator[Array]:
    size = max(_NUMBERS_AT_ONCE // len(points), 256)
    return (points[:, first : first + size] for first in range(0, points.shape[1], size))
