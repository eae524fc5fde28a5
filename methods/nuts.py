"""The No-U-Turn Sampler (Hoffman and Gelman 2014), in the multinomial form of Betancourt (2017).

Give the chain a random momentum, and follow it by leapfrog steps. Double the trajectory, forwards
or backwards at random, until it turns back on itself. The draw is one of its points, chosen by
exp(−energy). The warm-up, in `summaries.hamiltonian`, learns the metric as nutpie does.

The tree is built a step at a time and without recursion (Phan, Pradhan and Jankowiak 2019), so
that one call of the model serves all chains, wherever each is in its trajectory.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numba
import numpy as np

from .fast.intrinsics import call_kernel
from .fast.jit import Int, compiled, inlined
from .fast.standard import KERNELS, WORKSPACE, Workspace, from_model, to_model
from .fast.trajectories import (
    TRAJECTORIES,
    Trajectories,
    copy,
    join_makes_u_turn,
    kick,
    kick_and_drift,
    launch,
    push,
    record,
    turn_round,
    uniform,
)
from .interface import Array, Batched, Estimate, Metered, Target, require, skipped, too_large
from .summaries.chains import Chains, summarise
from .summaries.diagnostics import diagnose
from .summaries.hamiltonian import DIVERGENCE, Kept, Rules, Run
from .summaries.sticks import Sticks
from .summaries.warm_up import dispersed_starts

EVIDENCE_SHARE = 0.1  # of the budget: about one fresh point for the bridge to each draw
FEWEST_GRADIENTS = 50  # for each chain: a few draws of warm-up, and a few to keep
FEWEST_DRAWS = 4  # in each chain, for R-hat
RULES = numba.typeof(Rules(1, 0.5, 0.0))


@inlined
def begin(paths: Trajectories, lane: int) -> None:
    """A new trajectory from the chain's last draw."""
    chain = paths.chains[lane]
    chain.energy = chain.reference = launch(paths, lane)
    chain.weight, chain.acceptance, chain.steps, chain.depth = 1.0, 0.0, 0, 0
    chain.branch_weight, chain.branch_steps = 0.0, 0
    paths.stride[lane] = math.copysign(chain.step_size, uniform(chain) - 0.5)


@inlined
def weigh(chain: Any, energy: float) -> float:
    """A new point's weight, exp(−energy), in units that cannot overflow."""
    if energy < chain.reference - 100:
        shrink = math.exp(energy - chain.reference)
        chain.weight, chain.branch_weight = shrink * chain.weight, shrink * chain.branch_weight
        chain.reference = energy
    return math.exp(chain.reference - energy)


@inlined
def extend(paths: Trajectories, lane: int, max_depth: int) -> bool:
    """Add the point that the leapfrog has reached. Returns whether the trajectory goes on."""
    chain = paths.chains[lane]
    energy = paths.kinetic[lane] - paths.head.level[lane]
    chain.steps += 1
    if not abs(energy) < math.inf or energy - chain.energy > DIVERGENCE:
        chain.divergences += 1
        return False
    chain.acceptance += math.exp(min(chain.energy - energy, 0.0))

    # Each point of the branch is its candidate in proportion to its weight.
    weight = weigh(chain, energy)
    chain.branch_weight += weight
    chain.branch_steps += 1
    if uniform(chain) * chain.branch_weight < weight:
        copy(paths.head, paths.candidate, lane)

    # Every 2, 4, 8, … steps complete a subtree. If one has turned, the whole branch is void.
    push(paths, lane)
    subtree = 2
    while chain.branch_steps & (subtree - 1) == 0:
        if join_makes_u_turn(paths, lane):
            return False
        subtree *= 2
    if chain.branch_steps < 1 << chain.depth:
        return True

    # The branch has doubled the trajectory. Favouring its candidate moves the chain farther.
    if uniform(chain) * chain.weight < chain.branch_weight:
        copy(paths.candidate, paths.draw, lane)
    chain.weight += chain.branch_weight
    chain.depth += 1
    if join_makes_u_turn(paths, lane) or chain.depth == max_depth:
        return False
    chain.branch_weight, chain.branch_steps = 0.0, 0
    if uniform(chain) < 0.5:
        turn_round(paths, lane)
    return True


@inlined
def finish(paths: Trajectories, lane: int, rules: Rules) -> None:
    """Keep the draw. In the warm-up, move the step size towards the target (Robbins-Monro)."""
    chain = paths.chains[lane]
    record(paths, lane)
    acceptance = chain.acceptance / chain.steps
    chain.total_acceptance += acceptance
    if rules.gain:
        chain.total_log_step += math.log(chain.step_size)
        chain.step_size *= math.exp(rules.gain * (acceptance - rules.target_acceptance))
    paths.stride[lane] = 0.0


@inlined
def grow(paths: Trajectories, rules: Rules) -> int:
    """Take each chain past its latest step. Returns how many need another."""
    kick(paths)
    moving = 0
    for lane in range(len(paths.stride)):
        if paths.stride[lane] and not extend(paths, lane, rules.max_depth):
            finish(paths, lane, rules)
        if not paths.stride[lane] and paths.chains[lane].draws < len(paths.kicks):
            begin(paths, lane)
        moving += paths.stride[lane] != 0
    return moving


@compiled(*KERNELS, WORKSPACE, TRAJECTORIES, RULES, Int, allocates=False)
def leapfrog(
    gradient: Any,
    density: Any,
    data: Array,
    constants: Array,
    work: Workspace,
    paths: Trajectories,
    rules: Rules,
    allowed: int,
) -> int:
    """Step until all chains have their draws, or the gradients run out. Returns those spent."""
    head, spent = paths.head, 0
    while True:
        moving = grow(paths, rules)
        if moving == 0 or spent + moving > allowed:
            return spent
        kick_and_drift(paths)
        to_model(work, head.position)
        call_kernel(density, work.theta, data, constants, work.parts)
        call_kernel(gradient, work.theta, data, constants, work.slopes)
        from_model(work, head.level, head.force)
        spent += moving


@dataclass(frozen=True, kw_only=True)
class Nuts(Batched):
    chains: int = 8
    warm_up: float = 0.3  # the share of the gradients that it may take
    target_acceptance: float = 0.8
    max_depth: int = 10
    evidence: str | None = "bridge"

    def __post_init__(self) -> None:
        require("warm_up", self.warm_up, above=0, below=1)
        require("target_acceptance", self.target_acceptance, above=0, below=1)
        for key, value, low, high in (
            ("chains", self.chains, 2, 1024),
            ("max_depth", self.max_depth, 1, 30),
        ):
            if (
                isinstance(value, bool)
                or not isinstance(value, Integral)
                or not low <= int(value) <= high
            ):
                raise ValueError(
                    f"{key} must be a whole number from {low} to {high}, not {value!r}"
                )
        if self.evidence not in ("bridge", None):
            raise ValueError(f"evidence must be bridge or null, not {self.evidence!r}")

    def estimate_batch(
        self, targets: Sequence[Target], budget: int, rngs: Sequence[np.random.Generator]
    ) -> list[Estimate]:
        """One target's chains fill the lanes, so replicates take turns."""
        return [self._estimate(target, budget, rng) for target, rng in zip(targets, rngs)]

    def sample(self, target: Metered, gradients: int, rng: np.random.Generator) -> Kept | None:
        """The draws after the warm-up, from a newly metered target. None if no start is found."""
        starts = dispersed_starts(target, self.chains, rng)
        if starts is None:
            return None
        rules = Rules(int(self.max_depth), float(self.target_acceptance), gain=0.0)
        run = Run(leapfrog, rules, target, starts, rng)
        run.warm_up(self.warm_up, gradients)
        return run.sample(gradients)

    def _estimate(self, source: Target, budget: int, rng: np.random.Generator) -> Estimate:
        if source.simplexes and source.has_gradient:
            return self._estimate_by_sticks(source, budget, rng)
        target = source.metered(budget)
        spare = int(EVIDENCE_SHARE * budget) if self.evidence else 0
        gradients = (budget - spare) // target.gradient_price
        if gradients < (fewest := FEWEST_GRADIENTS * self.chains):
            return skipped(f"the budget pays for {gradients} gradients; a warm-up needs {fewest}")
        if refusal := too_large(gradients * (target.dim + 1)):
            return refusal
        kept = self.sample(target, gradients, rng)
        if kept is None:
            return Estimate(status="failed", note="every start that it tried had zero density")
        if kept.draws.shape[2] < FEWEST_DRAWS:
            return skipped("the budget ran out before the chains had draws")

        diagnostics = diagnose(kept.draws)
        doubts = {
            f"{kept.divergences} trajectories diverged": kept.divergences,
            **diagnostics.doubts(),
        }
        notes = tuple(doubt for doubt, holds in doubts.items() if holds)
        chains = Chains(kept.draws, kept.levels, notes, diagnostics.bulk_ess)
        estimate = summarise(target, target.bounds, chains, rng, by=self.evidence, spare=spare)
        return replace(estimate, acceptance=kept.acceptance)

    def _estimate_by_sticks(
        self, source: Target, budget: int, rng: np.random.Generator
    ) -> Estimate:
        """The status and p(D) are from the sticks, and the summaries from the model's own scale."""
        sticks = Sticks(target := source.metered(budget))
        with np.errstate(all="ignore"):
            found = self._estimate(
                sticks.target().metered(budget, source.gradient_cost), budget, rng
            )
        if found.draws is None:
            return found
        theta = np.ascontiguousarray(sticks.entries(found.draws.values)[0].mT)
        chains = Chains(theta, levels=np.zeros(theta[:, 0].shape))  # only p(D) would read those
        own = summarise(target, target.bounds, chains, rng, by=None, spare=0)
        summaries = {
            "mean": own.mean,
            "sd": own.sd,
            "hdi_low": own.hdi_low,
            "hdi_high": own.hdi_high,
        }
        return replace(found, **summaries, draws=own.draws, sketch=own.sketch)
