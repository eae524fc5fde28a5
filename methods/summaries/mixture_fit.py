"""Fit a mixture of bent normals to weighted points: a step of EM (Cappé et al. 2008), and a split."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..interface import Array
from .bent import Bent, scales_first
from .proposal import Proposal, log_sum
from .weighted import kish_size, tempered

KEPT = 0.2  # tempering keeps this share of the points as effective ones
MEMORY = 0.7  # what earlier points still count for, since they knew less of the tails
POINTS_PER_AXIS, FEWEST_POINTS = 60, 2000  # a fit to more points is no better, only slower
MOST_PARTS = 8  # from splitting; every peak has its own
SPLIT_GAIN = 0.02  # nats a point: a smaller gain is not worth the time of another part


@dataclass(frozen=True)
class Sample:
    points: Array  # [axis, point]
    weights: Array  # they sum to one

    @classmethod
    def tempered(cls, points: Array, log_weights: Array, power: float = 1) -> Self:
        alive = np.isfinite(log_weights)
        wanted = min(KEPT * alive.sum(), 25 * len(points) + 100)
        weights = tempered(power * (log_weights[alive] - log_weights.max()), wanted)
        return cls(points[:, alive], weights / weights.sum())

    @property
    def ess(self) -> float:
        return kish_size(self.weights)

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
        return floored @ self.weights - size / self.ess


def first_fit(sample: Sample) -> Bent:
    sample = sample.thinned()
    return Bent.fitted(sample.points, sample.weights, scales_first(sample.points, sample.weights))


def refitted(proposal: Proposal, sample: Sample, spread: Array, split: bool, near: bool, rng: np.random.Generator) -> Proposal:
    memberships = proposal.memberships(sample.points)
    worst = (memberships @ sample.weights**2).argmax()
    pairs: list[tuple[Bent, float]] = []
    for i, part in enumerate(proposal.parts):
        mass = memberships[i] @ sample.weights
        if mass < 1e-5:
            continue
        own = sample.thinned(memberships[i])
        if own.ess > 2 * len(own.points) + 4:
            part = _improved(part, own, spread, rng)
        may_split = split and i == worst and len(proposal.parts) < MOST_PARTS
        halves = _halves(part, own, mass, near) if may_split else []
        pairs += halves or [(part, mass)]
    if not pairs:
        return proposal
    masses = np.array([mass for _, mass in pairs])
    return replace(proposal, parts=[part for part, _ in pairs], masses=masses / masses.sum())


def _improved(part: Bent, sample: Sample, spread: Array, rng: np.random.Generator) -> Bent:
    """The best of a fit in the same order of the axes, one in another order, and a peak's normal."""
    points, weights, axes = sample.points, sample.weights, np.arange(len(part.order))
    widest = np.argsort(-((points - (points @ weights)[:, None]) ** 2 @ weights) / spread**2)
    orders = dict.fromkeys(map(tuple, [part.order, scales_first(points, weights), axes, widest]))
    same, *others = orders
    tried = [same, *([others[rng.integers(len(others))]] if others else [])]
    fits = [Bent.fitted(points, weights, np.array(order)) for order in tried]
    if part.is_peak:
        fits.append(part.rescaled(points, weights))
    return max(fits, key=lambda fit: sample.score(fit.log_density(points), 1 if fit.is_peak else fit.size))


def _halves(whole: Bent, sample: Sample, mass: float, near: bool) -> list[tuple[Bent, float]]:
    """Two parts with their masses, if they fit better than one."""
    points, weights = sample.points, sample.weights
    values = points - (points @ weights)[:, None]
    values /= np.sqrt(values**2 @ weights)[:, None] + 1e-300
    principal = np.linalg.eigh((values * weights) @ values.T)[1][:, -1] @ values
    views = np.vstack([values, principal / np.sqrt(principal**2 @ weights)])
    squares = views * views
    # Pearson's kurtosis less squared skewness is least where the points form two clumps.
    evenness = squares**2 @ weights - ((squares * views) @ weights) ** 2
    if not near and evenness.min() > 1.7:
        return []
    view = views[evenness.argmin()]
    memberships = np.array([view < 0, view >= 0], float)
    terms = memberships
    for step in range(6):
        if step:
            terms = np.array([_log_normal(values, weights * own) for own in memberships])
            memberships = np.exp(terms - log_sum(terms))
        if not all(kish_size(weights * own) > 4 * len(points) + 8 for own in memberships):
            return []
    dim = len(points)
    if sample.score(log_sum(terms) - _log_normal(values, weights), dim * dim // 4) < SPLIT_GAIN:
        return []
    samples, shares = map(sample.thinned, memberships), memberships @ weights
    halves = [Bent.fitted(own.points, own.weights, whole.order) for own in samples]
    mixed = log_sum(np.array([h.log_density(points) for h in halves]) + np.log(shares)[:, None])
    gain = sample.score(mixed, sum(half.size for half in halves))
    gain -= sample.score(whole.log_density(points), whole.size)
    return list(zip(halves, mass * shares)) if gain > SPLIT_GAIN else []


def _log_normal(values: Array, weights: Array) -> Array:
    """The log of the weights' sum times their normal fit, less a constant."""
    mass = weights.sum()
    deviations = values - (values @ weights / mass)[:, None]
    covariance = (deviations * weights) @ deviations.T / mass + 1e-12 * np.eye(len(values))
    factor = np.linalg.cholesky(covariance)
    squares = ((np.linalg.inv(factor) @ deviations) ** 2).sum(axis=0)
    return np.log(mass) - np.log(factor.diagonal()).sum() - squares / 2
