"""Adaptive importance sampling on scrambled Sobol points (Owen 1995).

It searches for the posterior's peaks, fits a proposal, and freezes it. Independent scramblings then
share the rest of the budget. Each gives an unbiased p(D), so their spread is the standard error.
"""

from functools import partial

import numpy as np
from scipy.special import ndtri, stdtrit

from .draws import Draws
from .fast.density import from_free
from .interface import Array, Estimate, Target, judged, skipped, too_large
from .summaries import sketch
from .summaries.adaptation import adapt
from .summaries.origin import NO_TRANSFORM
from .summaries.proposal import Proposal
from .summaries.scale import TOO_CLOSE, crowds_a_bound
from .summaries.search import Findings, search
from .summaries.uniforms import even_points, power_of_two
from .summaries.weighted import kish_size, pareto_shape, summarise

SMALLEST_BUDGET = 64
SEARCH_SHARE, FITTING_SHARE = 0.45, 0.7  # at most; the second includes the first
SCRAMBLINGS = 6  # at least
MIN_ESS, MIN_EFFICIENCY = 50, 0.02  # below the second, the fit has not reached the posterior
# Shares of the largest weight. A tail too light to matter can have any shape.
HARMLESS, DOMINANT = 0.003, 0.05
MAX_PARETO_SHAPE = 0.7
MAX_UNSETTLED_SHAPE = 0.4  # a fit that is still following a tail has not drawn the worst of it


class Importance:
    def estimate(self, target: Target, budget: int, rng: np.random.Generator) -> Estimate:
        if budget < SMALLEST_BUDGET:
            return skipped(f"the budget is under {SMALLEST_BUDGET}")
        if refusal := too_large(budget * (target.dim + 8)):
            return refusal
        target = target.metered(budget)
        with np.errstate(all="ignore"):  # heavy tails go where densities underflow
            found = search(target, int(SEARCH_SHARE * budget), rng)
            if not len(found.levels):
                hint = "" if target.prior_transform else f"; {NO_TRANSFORM}"
                return Estimate(status="failed", note=f"no point had any density{hint}")
            allowance = int(FITTING_SHARE * budget) - target.evaluations
            proposal, settled = adapt(target.metered(allowance), found, rng)
            theta, log_weights = _sample(target, proposal, budget - target.evaluations, rng)
            return _summarise(target, theta, log_weights, found, settled)


def _sample(
    target: Target, proposal: Proposal, budget: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """θ[parameter, point], and log weights[scrambling, point]."""
    size = power_of_two(budget / SCRAMBLINGS)
    log_weights = np.empty((budget // size, size))
    theta = np.empty((target.dim, *log_weights.shape))
    for i in range(len(log_weights)):
        points, log_weights[i] = proposal.weighed(target, even_points(target.dim, size, rng))
        theta[:, i] = from_free(points[None], target.bounds)[0][0]
    return theta.reshape(target.dim, -1), log_weights


def _summarise(
    target: Target, theta: Array, log_weights: Array, found: Findings, settled: bool
) -> Estimate:
    peak, count = log_weights.max(), len(log_weights)
    if not np.isfinite(peak):
        note = "the density is infinite in places" if peak > 0 else "no point had any weight"
        return Estimate(status="failed", note=note)
    weights = np.exp(log_weights - peak).ravel()
    means, shares = weights.reshape(count, -1).mean(axis=1), weights / weights.sum()
    mean, sd, low, high = summarise(theta, shares)
    ess = kish_size(weights)
    largest = shares.max() if shares.max() > 10 / len(shares) else 0.0
    shape = pareto_shape(weights) if largest > HARMLESS else 0.0
    heavy = shape > MAX_PARETO_SHAPE
    cut_short = not settled and not heavy and shape > MAX_UNSETTLED_SHAPE
    few = ess < max(MIN_ESS, MIN_EFFICIENCY * len(weights)) or largest > DOMINANT
    # The spread misses a tail that was not drawn: allow for one more weight like the largest.
    se = np.hypot(means.std(ddof=1) / means.mean() / np.sqrt(count), largest)
    se *= stdtrit(count - 1, 0.975) / ndtri(0.975)  # so that ± 1.96 se is Student's interval
    log_evidence = peak + np.log(means.mean())
    doubts = found.doubts(log_evidence) | {
        "a few points carry the weight": few,
        f"the weights have a heavy tail (Pareto k over {MAX_PARETO_SHAPE})": heavy,
        "the budget ran out before the fit had found the tails": cut_short,
        TOO_CLOSE: crowds_a_bound(theta, shares, target.bounds),
    }
    doubts[NO_TRANSFORM] = target.prior_transform is None and any(doubts.values())
    return Estimate(
        mean,
        sd,
        low,
        high,
        log_evidence=log_evidence,
        log_evidence_se=se,
        ess=ess,
        draws=Draws(theta.T[None], log_weights.reshape(1, -1), target.names),
        sketch=partial(sketch.of_draws, theta[0], shares),
        **judged(doubts),
    )
