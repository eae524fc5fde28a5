"""What all Markov chain methods share: burn-in, summaries, evidence and diagnostics."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from ..draws import Draws, LazyDraws
from ..fast.draws import count_moves, effective_size, hdi, moments
from ..interface import (
    Array,
    Batched,
    Estimate,
    Metered,
    Target,
    judged,
    require,
    skipped,
    too_large,
)
from . import evidence, sketch
from .mixing import joint_effective_size
from .scale import TOO_CLOSE, crowds_a_bound

MAX_EVIDENCE_SE = 0.3


class Chains(NamedTuple):
    """One or more chains on one target, on the model's own scale, with their burn-in."""

    draws: Array  # [chain, parameter, step]
    levels: Array  # [chain, step]: log(prior × likelihood)
    doubts: tuple[str, ...] = ()  # what the sampler's own diagnostics found
    ess: Array | None = None  # of each parameter, if they measured it


@dataclass(frozen=True, kw_only=True)
class ChainMethod(Batched):
    """Shares the budget between chains and evidence, and summarises what `run` returns."""

    burn_in: float = 0.1  # the share of each chain that is dropped
    evidence: str | None = "gelfand_dey"
    unconstrained: ClassVar = True  # whether it walks on the unconstrained scale
    min_ess: ClassVar = 100

    def __post_init__(self) -> None:
        if self.burn_in != 0:
            require("burn_in", self.burn_in, above=0, below=1)
        if self.evidence not in (None, *evidence.METHODS):
            choices = ", ".join(evidence.METHODS)
            raise ValueError(f"evidence must be {choices} or null, not {self.evidence!r}")

    def run(
        self, targets: Sequence[Target], evaluations: int, rngs: Sequence[np.random.Generator]
    ) -> Iterable[Chains]:
        """Each target's chains, which share `evaluations`."""
        raise NotImplementedError

    def chain_length(self, dim: int, evaluations: int) -> int:
        """The fewest steps that each chain will have."""
        raise NotImplementedError

    def dropped(self, steps: int) -> int:
        return math.ceil(round(self.burn_in * steps, 6))  # 0.1 × 30 is 3.0000000000000004

    def estimate_batch(
        self, targets: Sequence[Target], budget: int, rngs: Sequence[np.random.Generator]
    ) -> list[Estimate]:
        dim = targets[0].dim
        spare = int(evidence.METHODS[self.evidence].budget_share * budget) if self.evidence else 0
        evaluations = budget - spare
        steps = self.chain_length(dim, evaluations)
        if steps - self.dropped(steps) < 2:
            return [skipped("the budget is too small for a chain")] * len(targets)
        if refusal := too_large(evaluations * (dim + 1)):
            return [refusal] * len(targets)
        metered = [target.metered(budget) for target in targets]  # to learn what the chains met
        runs = zip(metered, self.run(metered, evaluations, rngs), rngs)
        bounds = targets[0].bounds
        return [
            summarise(
                target,
                bounds,
                chains,
                rng,
                by=self.evidence,
                spare=spare,
                dropped=self.dropped(chains.draws.shape[2]),
                min_ess=self.min_ess,
                unconstrained=self.unconstrained,
            )
            for target, chains, rng in runs
        ]


@dataclass(frozen=True, kw_only=True)
class Sampler(ChainMethod):
    """A method with one chain on each target, and one evaluation to a step."""

    def sample(
        self, targets: Sequence[Target], steps: int, rngs: Sequence[np.random.Generator]
    ) -> tuple[Array, Array]:
        """Draws[target, parameter, step] and their log densities, burn-in first."""
        raise NotImplementedError

    def run(
        self, targets: Sequence[Target], evaluations: int, rngs: Sequence[np.random.Generator]
    ) -> Iterable[Chains]:
        draws, levels = self.sample(targets, evaluations, rngs)
        return map(Chains, draws[:, None], levels[:, None])

    def chain_length(self, dim: int, evaluations: int) -> int:
        return evaluations


def summarise(
    target: Metered,
    bounds: Array,
    chains: Chains,
    rng: np.random.Generator,
    *,
    by: str | None,
    spare: int,
    dropped: int = 0,
    min_ess: float = 0,
    unconstrained: bool = True,
) -> Estimate:
    """`by` names the method for p(D), which may spend `spare` evaluations."""
    count, dim, steps = chains.draws.shape
    moves, distinct = _count_moves(chains.draws, dropped)
    if count == 1:  # views and compiled code: a study summarises single chains by the million
        pooled, levels = chains.draws[0, :, dropped:], chains.levels[0, dropped:]
    else:
        pooled = chains.draws[:, :, dropped:].transpose(1, 2, 0).copy().reshape(dim, -1)
        levels = chains.levels[:, dropped:].T.flatten()
    rows = []
    for axis in range(dim):
        values = pooled[axis]
        # A chain with one blip looks uncorrelated, but holds no more draws than it has values.
        if chains.ess is not None:
            size = float(chains.ess[axis])
        elif count == 1:
            size = min(effective_size(values, moves), distinct)
        else:
            size = min(joint_effective_size(chains.draws[:, axis, dropped:]), distinct)
        rows.append((*moments(values), *hdi(values), size))
    mean, sd, low, high, ess = zip(*rows)
    moved = distinct > count
    unmixed = moved and min(ess) < min_ess
    doubts = {
        "the chain never moved": not moved,
        f"the chain has not mixed (ESS under {min_ess})": unmixed,
        TOO_CLOSE: unconstrained and crowds_a_bound(pooled, 1 / len(levels), bounds),
    }
    if target.met_zero_density:
        doubts["a kept draw has zero density"] = levels.min() == -math.inf
    for doubt in chains.doubts:
        doubts[doubt] = True
    log_evidence = se = math.nan if by else None
    if by and moved:
        sample = evidence.Sample(
            target, bounds, pooled, levels, count, mean, sd, ess, spare, rng, doubts
        )
        try:
            log_evidence, se = evidence.METHODS[by].estimate(sample)
            doubts["a few draws dominate p(D)"] = not se < MAX_EVIDENCE_SE
        except evidence.NoEvidence as reason:
            doubts[f"no evidence: {reason}"] = True
    return Estimate(
        np.array(mean),
        np.array(sd),
        np.array(low),
        np.array(high),
        log_evidence=log_evidence,
        log_evidence_se=se,
        acceptance=moves / (count * (steps - max(dropped, 1))),
        ess=min(ess),
        draws=LazyDraws.made_by(partial(_kept, chains, dropped, target.names)),
        sketch=partial(sketch.of_chain, chains.draws[:, 0], dropped),
        **judged(doubts),
    )


def _count_moves(draws: Array, dropped: int) -> tuple[int, int]:
    """The moves after burn-in, and the distinct draws that are kept."""
    moves = unmoved_starts = 0
    for chain in range(len(draws)):
        path = draws[chain, 0]
        moves += count_moves(path, dropped)
        unmoved_starts += bool(dropped == 0 or path[dropped] == path[dropped - 1])
    return moves, moves + unmoved_starts


def _kept(chains: Chains, dropped: int, names: tuple[str, ...]) -> Draws:
    return Draws(chains.draws[:, :, dropped:].mT, names=names)
