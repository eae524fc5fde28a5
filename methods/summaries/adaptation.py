"""Fit the proposal of `importance` to the posterior, in stages.

Each stage draws from the proposal and refits it to the weighted points. While few points carry the
weight, the weights are tempered (Korba and Portier 2022). It starts from the peaks. Where they say
little of the mass, as in a funnel or a shell, a second proposal is tempered down from the prior,
and the two are joined. Last come growing stages, which reach further into the tails.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from ..interface import Array, Metered
from .bent import Bent
from .mixture_fit import Sample, first_fit, refitted
from .proposal import Proposal
from .search import Findings, sobol
from .weighted import kish_size, power_of_two

# A stage's efficiency is its share of effective points.
NEAR, PROMISING = 0.02, 0.15
FLAT = 3.0  # where no weight is this many times their mean, refitting has nothing left to gain
DEBUG = False


def adapt(target: Metered, found: Findings, rng: np.random.Generator) -> Proposal:
    """Spends at most the target's budget."""
    size = power_of_two(max(min(128 * target.dim, 4096, target.budget / 8), 8))
    share = float(np.clip(kish_size(softmax(found.log_weights)) / len(found.levels) * found.scouts_suffice, 0.03, 0.3))
    candidates, efficiency = [], 0.0
    shares = found.shares
    seen = np.logaddexp.reduce(found.log_weights) - np.log(len(found.levels))
    if found.peaks and max(p.log_mass for p in found.peaks) > seen - 15:
        parts = [Bent.normal(p.point, p.frame, np.argsort(-np.linalg.norm(p.frame, axis=1) / found.spread)) for p, share in zip(found.peaks, shares) if share > 1e-7]
        candidates.append(_Fitting(target, found.spread, Proposal(parts, shares[shares > 1e-7], found.origin, share), rng))
        efficiency = candidates[0].approach(size, until=target.budget / 4)
    if efficiency < PROMISING or found.astray or candidates[0].largest > 20:
        scouts = Sample.tempered(found.scouts, found.log_weights)
        candidates.append(_Fitting(target, found.spread, Proposal([first_fit(scouts)], np.ones(1), found.origin, share), rng))
        candidates[-1].approach(size, until=0.8 * target.budget)
    fitting = candidates[0]
    if len(candidates) > 1:
        parts = [part for own in candidates for part in own.proposal.parts]
        masses = np.concatenate([own.proposal.masses for own in candidates]) / 2
        fitting = _Fitting(target, found.spread, Proposal(parts, masses, found.origin, share), rng)
    fitting.polish(size)
    return fitting.defended()


class _Fitting:
    def __init__(self, target: Metered, spread: Array, proposal: Proposal, rng: np.random.Generator) -> None:
        self.target, self.proposal, self.rng = target, proposal, rng
        self.spread = spread
        self.pool: Sample | None = None
        self.efficiency, self.largest = 0.0, np.inf

    def approach(self, size: int, until: float) -> float:
        while self.efficiency < PROMISING and self.target.evaluations + size <= until:
            self._stage(size)
        return self.efficiency

    def polish(self, size: int) -> None:
        target, idle = self.target, 0
        largest, enough = power_of_two(max(target.budget / 8, size)), target.budget / 32
        while (left := target.budget - target.evaluations) >= size and idle < 2:
            before = self.efficiency
            self._stage(size)
            if self.largest < FLAT and size >= enough:
                return
            if size == largest and self.largest < 8:
                idle += 1
            if self.efficiency > PROMISING and self.largest < 12:
                size = min(2 * size, largest)
            if size > left - size >= largest / 4:
                size = power_of_two(left - size)

    def defended(self) -> Proposal:
        return replace(self.proposal, defence=float(np.clip(0.05 * self.largest, 0.4 / self.target.dim, 0.4)))

    def _stage(self, size: int) -> None:
        uniforms = sobol(self.target.dim, size, self.rng)
        points, log_weights = self.proposal.weighed(self.target, uniforms)
        if not np.isfinite(peak := log_weights.max()):
            return
        weights = np.exp(log_weights - peak)
        self.efficiency, self.largest = kish_size(weights) / size, 1 / weights.mean()
        if DEBUG: print(f"  {self.target.evaluations} eff {self.efficiency:.3f} max {self.largest:.0f} logZ {peak+np.log(weights.mean()):.3f}", [(p.size, round(float(m),3), int(p.order[0])) for p, m in zip(self.proposal.parts, self.proposal.masses)], np.round(points[:3,weights.argmax()],2))
        sample = Sample.tempered(points, log_weights, 1.5 if self.efficiency > PROMISING else 1)
        near = self.efficiency > NEAR or kish_size(weights) > 30
        self.pool = sample.after(self.pool) if self.pool and near else sample.thinned()
        self.proposal = refitted(self.proposal, self.pool, self.spread, self.largest > FLAT, self.efficiency > 0.05, self.rng)
