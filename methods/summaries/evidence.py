"""Four ways to estimate p(D) from chains. Each gives log p(D) and its standard error."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtri

from ..fast.density import from_free, log_densities, to_free
from ..fast.draws import add_beta_shape, exponentiate, mean_and_variance, moments
from ..fast.elementary import fill_normal
from ..interface import Array, Metered
from .beta import log_beta
from .mixing import joint_effective_size
from .scale import first_guess

NORMAL_H_MASS = 0.95
# The logarithm of a fitted Beta shape near 1 has an sd of up to 1.6/√ESS. This is five of those.
SHAPE_NOISE = 8.0
ZERO_DENSITY = "p(D) is unsound: the likelihood or prior is zero in places inside the bounds"
SINGULAR_H = "p(D) is unsound: its h is singular at a bound"
_ALL = slice(None)


class Sample(NamedTuple):
    """The kept draws of all chains, step by step: each chain's first, then each one's second."""

    target: Metered
    bounds: Array  # the target's, which would copy them at every reading
    draws: Array  # [parameter, draw]
    levels: Array  # log(prior × likelihood) at each draw
    chains: int
    mean: Sequence[float]  # these three have a value for each parameter
    sd: Sequence[float]
    ess: Sequence[float]
    spare: int  # evaluations left for the evidence
    rng: np.random.Generator
    doubts: dict[str, bool]  # an estimate that is unsound says why here

    @property
    def half(self) -> int:
        """The draws before this one are the first half of every chain."""
        return len(self.levels) // self.chains // 2 * self.chains


class NoEvidence(Exception):
    """The draws give no estimate; the message says why."""


class Normal:
    def __init__(self, centre: Array, factor: Array) -> None:
        self.centre, self.factor = centre, factor
        self._whitening = solve_triangular(factor, np.eye(len(factor)), lower=True)
        self._log_norm = np.log(math.sqrt(2 * math.pi) * factor.diagonal()).sum()

    @classmethod
    def fit(cls, points: Array) -> "Normal":
        if points.shape[1] > len(points):
            centre = points.sum(axis=1, keepdims=True) / points.shape[1]
            deviations = points - centre
            covariance = deviations @ deviations.T * (1 / (points.shape[1] - 1))
            try:
                return cls(centre, np.linalg.cholesky(covariance))
            except np.linalg.LinAlgError:
                pass
        raise NoEvidence("the draws fit no normal")

    def squared_distance(self, points: Array) -> Array:
        standard = self._whitening @ (points - self.centre)
        return np.einsum("ij,ij->j", standard, standard)

    def log_density(self, squared_distance: Array) -> Array:
        return -0.5 * squared_distance - self._log_norm


def _average(values: Array, chains: int) -> tuple[float, float]:
    """The mean of values along the chains, and the variance of its logarithm."""
    if chains == 1:
        return mean_and_variance(values)
    mean, sd = moments(values)
    return mean, (sd / mean) ** 2 / joint_effective_size(values.reshape(-1, chains).T)


def _from_reciprocal(sample: Sample, log_ratios: Array) -> tuple[float, float]:
    """1/p(D) is the mean of the ratios h/(likelihood × prior), which are overwritten."""
    if sample.target.met_zero_density:  # no draw falls there, so h's mass there goes uncounted
        sample.doubts[ZERO_DENSITY] = True
    peak = log_ratios.max()
    if not math.isfinite(peak):
        raise NoEvidence("the importance ratios are not finite")
    exponentiate(log_ratios, peak)
    mean, variance = _average(log_ratios, sample.chains)
    return -peak - math.log(mean), math.sqrt(variance)


def _is_singular(sample: Sample, axis: int, shapes: tuple[float, float], fitted: slice) -> bool:
    """Whether h has a spike at a bound. Draws hardly reach its mass there, or the posterior's.

    A flat prior and no successes give a shape of exactly 1, so a fitted shape below 1 may be
    noise. It counts when it is too low for that, or when the prior has a spike there too.
    """
    ess = sample.ess[axis] * len(sample.levels[fitted]) / len(sample.levels)
    if math.log(min(shapes)) < -SHAPE_NOISE / math.sqrt(ess):
        return True
    ends = zip(shapes, sample.bounds[axis])
    return any(shape < 1 and _prior_has_spike(sample, axis, bound) for shape, bound in ends)


def _prior_has_spike(sample: Sample, axis: int, bound: float) -> bool:
    """Whether the prior still climbs where a smooth one is level, very near the bound."""
    points = np.array([sample.mean, sample.mean])
    points[:, axis] = bound + (sample.mean[axis] - bound) * np.array([1e-4, 1e-8])
    near, nearer = sample.target.log_prior(points)
    return nearer > near + 0.1  # as a Beta does whose shape is under 0.99


def _log_h_ratios(sample: Sample, fitted: slice, averaged: slice) -> Array:
    """log h(θ)/(likelihood × prior) on some draws, with h fitted to the moments of others."""
    bounds = sample.bounds
    betas, log_norm, unbounded = [], 0.0, []
    for axis, (low, high) in enumerate(bounds.tolist()):
        if math.isinf(high - low):
            unbounded.append(axis)
            continue
        known = sample.mean[axis], sample.sd[axis]
        mean, sd = known if fitted == _ALL else moments(sample.draws[axis, fitted])
        m, s = (mean - low) / (high - low), sd / (high - low)
        k = m * (1 - m) / s**2 - 1 if s**2 > 0 else 0
        if not 0 < k < math.inf:
            raise NoEvidence("the draws' moments fit no Beta")
        a, b = m * k, (1 - m) * k
        if (a < 1 or b < 1) and _is_singular(sample, axis, (a, b), fitted):
            sample.doubts[SINGULAR_H] = True
        betas.append((sample.draws[axis, averaged], low, high, a, b))
        log_norm += log_beta(a, b) + math.log(high - low)
    log_ratios = -log_norm - sample.levels[averaged]
    for factor in betas:
        add_beta_shape(*factor, log_ratios)
    if unbounded:
        # Geweke (1999): cut off, a normal's tails are lighter than any posterior's.
        points = to_free(sample.draws[unbounded], bounds[unbounded])
        normal = Normal.fit(points[:, fitted])
        distance = normal.squared_distance(points[:, averaged])
        log_h = normal.log_density(distance) - math.log(NORMAL_H_MASS)
        log_h[distance > chdtri(len(unbounded), 1 - NORMAL_H_MASS)] = -np.inf
        log_ratios += log_h - from_free(points[None, :, averaged], bounds[unbounded])[1][0]
    return log_ratios


def gelfand_dey(sample: Sample) -> tuple[float, float]:
    """Gelfand and Dey (1994) as the textbook has it: h is fitted on the draws that it averages.

    That costs about χ²/ESS, with a degree of freedom for each of h's parameters. The estimate
    keeps this bias, and the standard error includes it.
    """
    log_evidence, se = _from_reciprocal(sample, _log_h_ratios(sample, _ALL, _ALL))
    unbounded = sum(math.isinf(high - low) for low, high in sample.bounds.tolist())
    fitted = 2 * len(sample.bounds) + unbounded * (unbounded - 1) / 2
    in_sample = (
        math.sqrt(fitted * (fitted + 2)) * sum(1 / ess for ess in sample.ess) / len(sample.ess)
    )
    return log_evidence, math.hypot(se, in_sample)


def cross_fitted(sample: Sample) -> tuple[float, float]:
    """Gelfand-Dey with h fitted on the other half of each chain, both ways."""
    first, second = slice(sample.half), slice(sample.half, None)
    halves = _log_h_ratios(sample, second, first), _log_h_ratios(sample, first, second)
    return _from_reciprocal(sample, np.concatenate(halves))


def harmonic_mean(sample: Sample) -> tuple[float, float]:
    """Newton and Raftery (1994): h is the prior. The variance is usually infinite."""
    return _from_reciprocal(sample, sample.target.log_prior(sample.draws.T) - sample.levels)


def _scatter(values: Array) -> float:
    """The sum of squares about the mean. On short arrays `var` takes four times as long."""
    return np.square(values - values.sum() / len(values)).sum()


def bridge(sample: Sample) -> tuple[float, float]:
    """Meng and Wong's (1996) optimal bridge, with the error of Frühwirth-Schnatter (2004).

    The first half of each chain fits a normal on the unconstrained scale, and the second half is
    bridged to fresh draws from it. A few come from the prior's range instead, so that mass which
    the chain rarely visits shows in the estimate and in its error.
    """
    if sample.spare < 10:
        raise NoEvidence("the budget leaves too few draws for the bridge")
    bounds, half = sample.bounds, sample.half
    points = to_free(sample.draws, bounds)
    centre, spread = first_guess(sample.target)
    normals = Normal.fit(points[:, :half]), Normal(centre[:, None], np.diag(spread))
    noise = np.empty((len(bounds), sample.spare))
    fill_normal(sample.rng, noise)
    pieces = np.split(noise, [sample.spare - sample.spare // 10], axis=1)
    fresh = np.hstack([n.centre + n.factor @ piece for n, piece in zip(normals, pieces)])

    def log_proposal(at: Array) -> Array:
        terms = [n.log_density(n.squared_distance(at)) for n in normals]
        return np.logaddexp(*(t + math.log(p.size / noise.size) for t, p in zip(terms, pieces)))

    points = points[:, half:]
    log_old = sample.levels[half:] + from_free(points[None], bounds)[1][0] - log_proposal(points)
    log_fresh = log_densities([sample.target], fresh[None], free=True)[0] - log_proposal(fresh)
    shift = float(np.median(log_old))
    if not math.isfinite(shift):
        raise NoEvidence("the importance ratios are not finite")
    old, new = (np.exp(np.clip(values - shift, -300, 300)) for values in (log_old, log_fresh))
    odds = sample.spare / (min(sample.ess) / 2)  # fresh draws for each effective one of the chain
    evidence = 1.0
    for _ in range(200):
        above, below = new / (new + odds * evidence), 1 / (old + odds * evidence)
        mean_above, mean_below = above.sum() / len(above), below.sum() / len(below)
        previous, evidence = evidence, mean_above / mean_below
        if abs(evidence / previous - 1) < 1e-10:
            scatter = _scatter(above / mean_above)
            variance = scatter / (len(above) - 1) / len(above)
            # A slow parameter can hide from the series' own autocorrelation, as a funnel's does.
            slowest = _scatter(below / mean_below) / len(below) / (min(sample.ess) / 2)
            variance += max(slowest, _average(below, sample.chains)[1])
            # A region that the chain missed holds about 1/ESS, and more where the fit is poor.
            missed = math.sqrt(scatter / len(above)) / min(sample.ess)
            return shift + math.log(evidence), math.sqrt(variance + missed**2)
    raise NoEvidence("the bridge iteration did not converge")


class Method(NamedTuple):
    estimate: Callable[[Sample], tuple[float, float]]
    budget_share: float = 0.0


METHODS = {
    "gelfand_dey": Method(gelfand_dey),
    "cross_fitted": Method(cross_fitted),
    "bridge": Method(bridge, budget_share=1 / 3),
    "harmonic_mean": Method(harmonic_mean),
}
