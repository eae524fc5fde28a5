"""Refit a mixture of bent normals to weighted points, by a step of EM (Cappé et al. 2008).

The part with the heaviest weights may also be split in two.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..interface import Array
from .bent import Bent, scales_first
from .proposal import Proposal, log_sum
from .weighted import kish_size, standardised, tempered

KEPT = 0.2  # tempering keeps this share of the points as effective ones, or enough for a fit
MEMORY = 0.7  # what earlier points still count for, since they knew less of the tails
POINTS_PER_AXIS, FEWEST_POINTS = 60, 2000  # a fit to more points is no better, only slower
MOST_PARTS, MOST_AXES = 8, 80  # of all parts together. They limit splits; every peak has a part
LEAST_MASS = 1e-5
EM_STEPS = 5
CLUMPED = 1.7  # kurtosis less squared skewness: 1 for two points, 1.8 if flat, 3 if normal
SPLIT_GAIN = 0.02  # nats a point: a smaller gain is not worth the time of another part


@dataclass(frozen=True)
class Sample:
    points: Array  # [axis, point]
    weights: Array  # they sum to one

    @classmethod
    def tempered(cls, points: Array, log_weights: Array) -> Self:
        alive = np.isfinite(log_weights)
        wanted = min(KEPT * alive.sum(), 25 * len(points) + 100)
        weights = tempered(log_weights[alive] - log_weights[alive].max(), wanted)
        return cls(points[:, alive], weights / weights.sum())

    @property
    def ess(self) -> float:
        return kish_size(self.weights)

    @property
    def can_be_fitted(self) -> bool:
        return self.ess > 2 * (len(self.points) + 2)

    def after(self, earlier: "Sample") -> "Sample":
        """Both together. Each counts as much as its number of points."""
        shares = MEMORY * len(earlier.weights), len(self.weights)
        weights = np.concatenate([shares[0] * earlier.weights, shares[1] * self.weights])
        return Sample(np.hstack([earlier.points, self.points]), weights / sum(shares)).thinned()

    def thinned(self, memberships: Array | float = 1.0) -> "Sample":
        """Keeps the heavy points, and one in so many light ones (Fearnhead and Clifford 2003)."""
        weights = self.weights * memberships
        weights /= weights.sum()
        most = max(FEWEST_POINTS, POINTS_PER_AXIS * len(self.points))
        floor = max(1 / most * (len(weights) > most), 0.05 * weights @ weights)
        order = np.argsort(weights, kind="stable")
        below = np.floor(np.cumsum(np.minimum(weights[order] / floor, 1)) + 0.5)
        kept = order[np.diff(below, prepend=0) > 0]
        weights = np.maximum(weights[kept], floor)
        return Sample(self.points[:, kept], weights / weights.sum())

    def score(self, log_densities: Array, size: int) -> float:
        """The mean log density, less what `size` fitted values gain by chance (Akaike 1974)."""
        floored = np.fmax(log_densities, np.nanmax(log_densities) - 1e3)
        return float(floored @ self.weights) - size / self.ess


def first_fit(sample: Sample) -> Bent:
    sample = sample.thinned()
    return Bent.fitted(sample.points, sample.weights, scales_first(sample.points, sample.weights))


@dataclass(frozen=True)
class Refit:
    spread: Array  # the prior's
    splits_clumps: bool
    splits_any_shape: bool
    rng: np.random.Generator

    def of(self, proposal: Proposal, sample: Sample) -> Proposal:
        memberships = proposal.memberships(sample.points)
        masses, worst = memberships @ sample.weights, (memberships @ sample.weights**2).argmax()
        most_parts = np.clip(MOST_AXES // len(sample.points), 2, MOST_PARTS)
        pairs: list[tuple[Bent, float]] = []
        for i in np.flatnonzero(masses > LEAST_MASS):
            part, own = proposal.parts[i], sample.thinned(memberships[i])
            if own.can_be_fitted:
                part = self._improved(part, own)
            may_split = self.splits_clumps and i == worst and len(masses) < most_parts
            halves = self._halves(part, own) if may_split else []
            pairs += [(each, masses[i] * share) for each, share in halves or [(part, 1.0)]]
        if not pairs:  # all of the weight lies where only the origin draws
            return replace(proposal, parts=[first_fit(sample)], masses=np.ones(1))
        masses = np.array([mass for _, mass in pairs])
        return replace(proposal, parts=[part for part, _ in pairs], masses=masses / masses.sum())

    def _improved(self, part: Bent, sample: Sample) -> Bent:
        """The best of: a fit with the axes in this order, one in another, and a peak's normal."""
        points, weights = sample.points, sample.weights
        widest_first = np.argsort(-standardised(points, weights)[1] / self.spread)
        orders = [part.order, scales_first(points, weights), np.arange(len(points)), widest_first]
        tried, *others = ([order] for order in dict.fromkeys(map(tuple, orders)))
        tried += others[self.rng.integers(len(others))] if others else []
        fits = [Bent.fitted(points, weights, np.array(order)) for order in tried]
        if part.is_peak:
            fits.append(part.rescaled(points, weights))
        return max(fits, key=lambda fit: sample.score(fit.log_density(points), fit.size))

    def _halves(self, whole: Bent, sample: Sample) -> list[tuple[Bent, float]]:
        """Two parts with their shares, if they fit better than one."""
        memberships = _two_clumps(sample, np.inf if self.splits_any_shape else CLUMPED)
        if memberships is None:
            return []
        points, shares = sample.points, memberships @ sample.weights
        samples = map(sample.thinned, memberships)
        halves = [Bent.fitted(own.points, own.weights, whole.order) for own in samples]
        mixed = log_sum(np.array([h.log_density(points) for h in halves]) + np.log(shares)[:, None])
        gain = sample.score(mixed, sum(half.size for half in halves))
        gain -= sample.score(whole.log_density(points), whole.size)
        return list(zip(halves, shares)) if gain > SPLIT_GAIN else []


def _two_clumps(sample: Sample, most_even: float) -> Array | None:
    """Memberships[clump, point] of two plain normals, if they fit better than one."""
    weights, dim = sample.weights, len(sample.points)
    values = standardised(sample.points, weights)[2]
    principal = np.linalg.eigh((values * weights) @ values.T)[1][:, -1] @ values
    views = np.vstack([values, principal / np.sqrt(principal**2 @ weights)])
    squares = views * views
    evenness = squares**2 @ weights - ((squares * views) @ weights) ** 2
    if not evenness.min() < most_even:
        return None
    view = views[evenness.argmin()]
    memberships, mixed = np.array([view < 0, view >= 0], float), np.empty(0)
    for _ in range(EM_STEPS):
        if not all(kish_size(weights * own) > 4 * (dim + 2) for own in memberships):
            return None
        terms = np.array([_log_normal(values, weights * own) for own in memberships])
        memberships = np.exp(terms - (mixed := log_sum(terms)))
    gain = sample.score(mixed - _log_normal(values, weights), dim * dim // 4)
    return memberships if gain > SPLIT_GAIN else None


def _log_normal(values: Array, weights: Array) -> Array:
    """The log of the weights' sum times their normal fit, less a constant."""
    mass = weights.sum()
    deviations = values - (values @ weights / mass)[:, None]
    covariance = (deviations * weights) @ deviations.T / mass + 1e-12 * np.eye(len(values))
    factor = np.linalg.cholesky(covariance)
    squares = ((np.linalg.inv(factor) @ deviations) ** 2).sum(axis=0)
    return np.log(mass) - np.log(factor.diagonal()).sum() - squares / 2
