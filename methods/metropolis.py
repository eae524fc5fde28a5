"""The Metropolis random walk (Kruschke, Doing Bayesian Data Analysis, 2nd ed., chapter 7).

Propose a normal jump. Accept it with probability min(1, ratio of likelihood × prior). Record where
the chain stands, whether it moved or not.

The chains of many replicates take each step together, so every value has an entry for each chain.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from .fast.density import Posterior, evaluate, from_free
from .fast.jit import Int, compiled, inlined
from .fast.lanes import WALKER, Chains, Walker, add, in_tiles, move, random_numbers, record
from .interface import Array, Target, require
from .summaries import mode
from .summaries.chains import Chains as Walked
from .summaries.chains import Sampler


@inlined
def decide(log_current: Array, log_proposed: Array, log_uniform: Array, out: Array) -> None:
    """A uniform number falls below the ratio of the densities with probability min(1, ratio)."""
    for chain in range(len(out)):
        out[chain] = log_uniform[chain] < log_proposed[chain] - log_current[chain]


@inlined
def walk(posterior: Posterior, chains: Chains, jumps: Array, log_uniforms: Array) -> None:
    current, proposal, accepted, history = chains
    for step in range(len(jumps)):
        # Propose.
        add(current.position, jumps[step], out=proposal.position)
        # Evaluate log(prior × likelihood). Outside the bounds it is -inf.
        evaluate(posterior, proposal.position, out=proposal.log_density)
        # Accept, or stay.
        decide(current.log_density, proposal.log_density, log_uniforms[step], out=accepted)
        move(current, proposal, accepted)
        # Record.
        record(current, history, step)


@compiled(*WALKER, Int, Int, allocates=False)
def compiled_walk(
    posterior: Posterior, chains: Chains, draws: Array, levels: Array, begin: int, end: int
) -> None:
    in_tiles(walk, posterior, chains, draws, levels, begin, end)


@dataclass(frozen=True)
class Metropolis(Sampler):
    proposal_sd: float = 0.1
    # A share of each bounded range, where 0.5 is 0 on an unbounded axis; or "mode", to search.
    start: float | str = 0.5
    unconstrained = False
    min_ess = 50
    threaded = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require("proposal_sd", self.proposal_sd, above=0)
        if not isinstance(self.start, str):
            require("start", self.start, above=0, below=1)
        elif self.start != "mode":
            raise ValueError(f"start must be a number between 0 and 1, or mode, not {self.start!r}")

    def sample(
        self, targets: Sequence[Target], steps: int, rngs: Sequence[np.random.Generator]
    ) -> tuple[Array, Array]:
        shares = np.full((len(targets), targets[0].dim, 1), self.start)
        start, _ = from_free(logit(shares), targets[0].bounds)
        return self.sample_from(start[..., 0], targets, steps, rngs)

    def sample_from(
        self,
        start: Array,
        targets: Sequence[Target],
        steps: int,
        rngs: Sequence[np.random.Generator],
    ) -> tuple[Array, Array]:
        draws, levels = random_numbers(rngs, targets[0].dim, steps, self.proposal_sd)
        Walker(targets, start, draws, levels).run(compiled_walk, 0, steps)
        return draws, levels

    def run(
        self, targets: Sequence[Target], evaluations: int, rngs: Sequence[np.random.Generator]
    ) -> Iterable[Walked]:
        if self.start == "mode":
            return mode.chains_from_modes(self.sample_from, targets, evaluations, rngs)
        return super().run(targets, evaluations, rngs)

    def chain_length(self, dim: int, evaluations: int) -> int:
        return evaluations - mode.allowance(evaluations) if self.start == "mode" else evaluations
