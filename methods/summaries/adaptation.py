"""Fit the proposal of `importance` to the posterior, in stages.

Each stage draws from the proposal and refits it to the weighted points. While few points carry the
weight, the weights are tempered (Korba and Portier 2022). It starts from the peaks. Where they say
little of the mass, as in a funnel or a shell, a second proposal is tempered down from the prior,
and the two are joined. Last come growing stages, which reach further into the tails.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..interface import Array, Metered
from .bent import Bent
from .mixture_fit import Refit, Sample, first_fit
from .proposal import MOST_DEFENCE, Proposal
from .search import NEGLIGIBLE, Findings
from .uniforms import even_points, power_of_two
from .weighted import kish_size

POINTS_PER_AXIS, MOST_POINTS = 128, 4096  # of a stage, until the stages grow
STAGES_OF_A_SIZE = 8
PEAKS_SHARE, PRIOR_SHARE = 0.25, 0.8  # by when each of the two proposals must be near
# Efficiencies, or shares of effective points in a stage.
POOLED, SPLIT, NEAR = 0.02, 0.05, 0.15
# The largest weight of a stage, over the mean one.
FLAT = 3.0  # refitting has nothing left to gain
TAME, TAME_SHARE = 8.0, 0.002  # nor after two large stages under this, or this share of their size
GROWING = 12.0  # the next stage can be larger
WILD = 20.0  # the peaks may have missed much of the mass
BOLDNESS = 1.5  # once near, this power of the weights moves the fit to the tails that it lacks


def adapt(target: Metered, found: Findings, rng: np.random.Generator) -> tuple[Proposal, bool]:
    """The proposal, and whether it settled before the target's budget ran out."""

    def starting_from(parts: list[Bent], masses: Array) -> _Fitting:
        fit_of_prior = found.effective_scouts / len(found.levels) if found.scouts_suffice else 0
        proposal = Proposal(parts, masses / masses.sum(), found.origin, fit_of_prior)
        return _Fitting(target, proposal, found.spread, rng)

    size = power_of_two(
        np.clip(target.budget / 8, 8, min(POINTS_PER_AXIS * target.dim, MOST_POINTS))
    )
    tried: list[_Fitting] = []
    if (peaks := _of_peaks(found))[0]:
        tried.append(starting_from(*peaks).approach(size, PEAKS_SHARE))
    if not tried or found.astray or tried[0].efficiency < NEAR or tried[0].largest > WILD:
        whole = first_fit(Sample.tempered(found.scouts, found.log_weights))
        tried.append(starting_from([whole], np.ones(1)).approach(size, PRIOR_SHARE))
    if len(tried) == 2:
        one, other = (fitting.proposal for fitting in tried)
        tried.append(starting_from(one.parts + other.parts, np.append(one.masses, other.masses)))
    return tried[-1].polished(size)


def _of_peaks(found: Findings) -> tuple[list[Bent], Array]:
    """A normal for each peak that is not dwarfed by another, or by what the scouts saw."""
    seen = np.logaddexp.reduce(found.log_weights) - np.log(len(found.levels))
    masses = found.log_masses - found.log_masses.max(initial=seen)
    parts = [
        Bent.normal(peak.point, peak.frame, order=np.argsort(-peak.sds / found.spread))
        for peak, mass in zip(found.peaks, masses)
        if mass > -NEGLIGIBLE
    ]
    return parts, np.exp(masses[masses > -NEGLIGIBLE])


@dataclass
class _Fitting:
    target: Metered
    proposal: Proposal
    spread: Array
    rng: np.random.Generator
    pool: Sample | None = None
    efficiency: float = 0.0
    largest: float = np.inf

    def approach(self, size: int, share: float) -> "_Fitting":
        until = share * self.target.budget
        while self.efficiency < NEAR and self.target.evaluations + size <= until:
            self._stage(size)
        return self

    def polished(self, size: int) -> tuple[Proposal, bool]:
        budget, tame_stages, settled = self.target.budget, 0, False
        at_first = budget - self.target.evaluations
        most = power_of_two(max(budget / 8, size))
        while (left := budget - self.target.evaluations) >= min(size, most / 4) and not settled:
            # Many small stages follow a tail furthest, but each of them takes time to fit.
            size = power_of_two(min(max(size, (at_first - left) / STAGES_OF_A_SIZE), left))
            self._stage(size)
            tame_stages += size >= most / 2 and self.largest < max(TAME, TAME_SHARE * size)
            settled = tame_stages == 2 or (self.largest < FLAT and size >= budget / 32)
            if self.efficiency > NEAR and self.largest < GROWING:
                size = min(2 * size, most)
        # In few dimensions the wide forms cost little, and they smooth the weights in the tails.
        needed = max(1 / self.target.dim, min(self.largest / TAME, 1))
        return replace(self.proposal, defence=MOST_DEFENCE * needed), settled

    def _stage(self, size: int) -> None:
        uniforms = even_points(self.target.dim, size, self.rng)
        points, log_weights = self.proposal.weighed(self.target, uniforms)
        if not np.isfinite(peak := log_weights.max()):
            return
        weights = np.exp(log_weights - peak)
        self.efficiency, self.largest = kish_size(weights) / size, 1 / weights.mean()
        sample = Sample.tempered(points, log_weights * (BOLDNESS if self.efficiency > NEAR else 1))
        pooled = self.efficiency > POOLED or kish_size(weights) > 30
        self.pool = sample.after(self.pool) if self.pool and pooled else sample.thinned()
        refit = Refit(self.spread, self.largest > FLAT, self.efficiency > SPLIT, self.rng)
        self.proposal = refit.of(self.proposal, self.pool)
