"""The proposal of `importance`: a mixture of bent normals on the unconstrained scale.

A fit knows little of the tails, so it is defended there (Hesterberg 1995). Each part comes in
three forms: plain, with Student's tails, and stretched along one axis at a time. The prior takes a
share too. Every point is weighed against them all (Veach and Guibas 1995).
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
from .uniforms import divided

FORMS = PLAIN, STUDENT, STRETCHED = range(3)
DEGREES = 4  # of freedom
STRETCH = 3.0
MOST_DEFENCE = 0.4  # the share of the two wide forms together
ORIGIN_SHARES = 0.03, 0.3  # the least and the most
EVEN_SHARE = 0.1  # is spread evenly, so that a part whose mass was underrated can show it
_NUMBERS_AT_ONCE = 2**17


@dataclass(frozen=True)
class Proposal:
    parts: list[Bent]
    masses: Array  # they sum to one
    origin: Origin
    fit_of_origin: float  # the efficiency that the origin would have by itself
    defence: float = MOST_DEFENCE

    @cached_property
    def _shares(self) -> Array:
        """Of each part in each of its forms, and last of the origin."""
        masses = (1 - EVEN_SHARE) * self.masses + EVEN_SHARE / len(self.parts)
        forms = [1 - self.defence, self.defence / 2, self.defence / 2]
        of_origin = np.clip(self.fit_of_origin, *ORIGIN_SHARES)
        return np.append((1 - of_origin) * np.outer(masses, forms), of_origin)

    def weighed(self, target: Target, uniforms: Array) -> tuple[Array, Array]:
        """Points[axis, point] and their log weights, from uniforms[axis, point]."""
        points = np.hstack(
            [
                self._points(source, block)
                for source, own in divided(uniforms, self._shares)
                for block in _blocks(own)
            ]
        )
        levels = log_densities([target], points[None], free=True)[0]
        own = np.concatenate([self._log_density(block) for block in _blocks(points)])
        return points, np.where(np.isfinite(own) & (levels > -np.inf), levels - own, -np.inf)

    def _points(self, source: int, uniforms: Array) -> Array:
        if source == len(self._shares) - 1:
            return self.origin.points(uniforms)
        index, form = divmod(source, len(FORMS))
        part = self.parts[index]
        if form == STRETCHED:
            axes = np.arange(len(uniforms))[:, None]
            slabs = divided(uniforms, part.influence)
            return part.points(np.hstack([ndtri(u) * STRETCH ** (axes == k) for k, u in slabs]))
        return part.points(_as_student(ndtri(uniforms)) if form == STUDENT else ndtri(uniforms))

    def _log_density(self, points: Array) -> Array:
        forms = [_log_forms(part, points) for part in self.parts]
        terms = np.vstack([*forms, self.origin.log_density(points)])
        return log_sum(terms + np.log(self._shares)[:, None])

    def memberships(self, points: Array) -> Array:
        """[part, point]: the chance that a point belongs to each part."""
        shares = np.log(self._shares[: len(FORMS), None])
        own = np.array([log_sum(_log_forms(part, points) + shares) for part in self.parts])
        own += np.log(self.masses)[:, None]
        return np.nan_to_num(np.exp(own - log_sum(own)))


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
