"""Random walks on the unconstrained scale that learn their proposal during burn-in.

After Haario, Saksman and Tamminen (2001). Burn-in runs in windows: each one corrects the size of
the jumps from its acceptance rate, and every few the shape is refitted to the later half of the
chains. The proposal is then frozen, so the kept draws are plain Metropolis chains.

The chains start far apart, so that they disagree if there are modes that they cannot cross between
(Gelman and Rubin 1992). They share one proposal, which costs no more to learn than one chain's.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, ndtri

from .fast.density import Posterior, from_free
from .fast.draws import count_moves
from .fast.jit import Cube, Float, Indices, Int, Matrix, compiled, inlined
from .fast.lanes import WALKER, State, Walker, random_numbers
from .fast.lanes import Chains as Lanes
from .interface import Array, Target
from .metropolis import compiled_walk
from .summaries.chains import ChainMethod, Chains
from .summaries.scale import first_guess, shrunk_factor

WINDOWS, REFIT_EVERY = 40, 5
FEWEST_JUMPS = 5  # in a window, over all of a target's chains
LEAP_SHARE, LEAP_SIZE = 0.15, 8.0  # a few long jumps look for other modes
MOST_CHAINS = 8
STEPS_PER_AXIS = 160  # the shortest chain that is worth starting: it has to reach the posterior
RESCUE_FROM = 12  # the window: any sooner, and chains on their way to other modes are fetched back
IMPROBABLE = 1e-4  # how often a normal posterior puts a chain as far below its peak as a lost one
MAX_R_HAT = 1.1
DISAGREE = f"the chains disagree (R-hat over {MAX_R_HAT})"


@dataclass(frozen=True, kw_only=True)
class AdaptiveMetropolis(ChainMethod):
    burn_in: float = 0.3
    evidence: str | None = "bridge"
    threaded = True

    def chain_count(self, dim: int, evaluations: int) -> int:
        """Pairs, or one chain where the budget is too small for a pair."""
        return max(2 * (min(evaluations // (STEPS_PER_AXIS * dim), MOST_CHAINS) // 2), 1)

    def chain_length(self, dim: int, evaluations: int) -> int:
        return evaluations // self.chain_count(dim, evaluations)

    def run(
        self, targets: Sequence[Target], evaluations: int, rngs: Sequence[np.random.Generator]
    ) -> Iterable[Chains]:
        dim, bounds = targets[0].dim, targets[0].bounds
        count, steps = self.chain_count(dim, evaluations), self.chain_length(dim, evaluations)
        burn_in = self.dropped(steps)
        # From here on, a target's chains are neighbouring lanes.
        lanes = [target for target in targets for _ in range(count)]
        streams = [rng for rng in rngs for _ in range(count)]
        draws, levels = random_numbers(streams, dim, steps, sd=1.0)
        for lane, rng in enumerate(streams):
            draws[lane][:, rng.random(steps) < LEAP_SHARE / dim] *= LEAP_SIZE
        by_target = draws.reshape(len(targets), count, dim, steps)

        centre, spread = first_guess(targets[0])
        start = np.concatenate([centre + spread * _dispersed(count, dim, rng) for rng in rngs])
        walker = Walker(lanes, start, draws, levels, free=True)
        factors = np.tile(np.diag(spread / np.sqrt(dim)), (len(targets), 1, 1))
        windows = min(WINDOWS, burn_in, math.ceil(burn_in * count / FEWEST_JUMPS))
        edges = np.linspace(0, burn_in, windows + 1).astype(np.int64)
        resizing = _resizing(count, burn_in // max(windows, 1), dim)
        lost = chdtri(dim, IMPROBABLE) / 2
        for done in range(0, windows, REFIT_EVERY):
            last = min(done + REFIT_EVERY, windows)
            walker.run(_adapt, factors, edges[: last + 1], done, resizing, lost)
            if last % REFIT_EVERY == 0:
                for factor, chains in zip(factors, by_target):
                    _refit(factor, chains[..., edges[last] // 2 : edges[last]])
        by_target[..., burn_in:] = factors[:, None] @ by_target[..., burn_in:]
        walker.run(compiled_walk, burn_in, steps)

        theta, log_jacobian = from_free(draws, bounds)
        levels = (levels - log_jacobian).reshape(len(targets), count, steps)
        doubts = (_doubts(chains[..., burn_in:]) for chains in by_target)
        return map(Chains, theta.reshape(by_target.shape), levels, doubts)


def _dispersed(count: int, dim: int, rng: np.random.Generator) -> Array:
    """Offsets in opposite pairs, so that any plane through the centre has starts on both sides."""
    if count == 1:
        return np.zeros((1, dim))
    offsets = rng.standard_normal((count // 2, dim))
    return np.concatenate([offsets, -offsets])


def _resizing(count: int, shortest: int, dim: int) -> Array:
    """The factor for jumps, by [a window's steps beyond `shortest`, the moves of `count` chains].

    A normal target accepts 2Φ(−c · size) of the jumps.
    """
    goal = (0.234 + 0.206 / dim) * (1 - LEAP_SHARE / dim)  # Gelman, Roberts and Gilks (1996)
    jumps = count * np.array([[shortest], [shortest + 1]])
    moves = np.minimum(np.arange(jumps.max() + 1), jumps)
    acceptance = (moves + 0.1) / (jumps + 0.2)
    gain = np.where(moves == 0, 1.0, 0.5)  # damps the noise
    return (ndtri(goal / 2) / ndtri(acceptance / 2)) ** gain


@inlined
def _shape(factor: Array, jumps: Array, begin: int, end: int) -> None:
    """Multiply those steps of jumps[axis, step] by a lower triangular factor, in place."""
    for axis in range(len(factor) - 1, -1, -1):
        row, scale = jumps[axis, begin:end], factor[axis, axis]
        for step in range(len(row)):
            row[step] *= scale
        for earlier in range(axis):
            other, scale = jumps[earlier, begin:end], factor[axis, earlier]
            for step in range(len(row)):
                row[step] += scale * other[step]


@inlined
def _rescue(current: State, first: int, count: int, lost: float) -> None:
    """A chain that is `lost` nats below its target's best would only spoil the estimate.

    It goes on from where the best one stands.
    """
    (position, level), best = current, first
    for lane in range(first, first + count):
        if level[lane] > level[best]:
            best = lane
    for lane in range(first, first + count):
        if level[lane] < level[best] - lost:
            level[lane] = level[best]
            for axis in range(len(position)):
                position[axis, lane] = position[axis, best]


@compiled(*WALKER, Cube, Indices, Int, Matrix, Float)
def _adapt(
    posterior: Posterior,
    chains: Lanes,
    draws: Array,
    levels: Array,
    factors: Array,
    edges: NDArray[np.int64],
    done: int,
    resizing: Array,
    lost: float,
) -> None:
    """Walk through the windows between `edges`, after the first `done`."""
    count = len(draws) // len(factors)
    for window in range(done + 1, len(edges)):
        begin, end = edges[window - 1], edges[window]
        before = chains.current.position[0].copy()
        for lane in range(len(draws)):
            _shape(factors[lane // count], draws[lane], begin, end)
        compiled_walk(posterior, chains, draws, levels, begin, end)
        for target, factor in enumerate(factors):
            moves = 0
            for lane in range(target * count, (target + 1) * count):
                path = draws[lane, 0, begin:end]
                moves += (path[0] != before[lane]) + count_moves(path, 0)
            factor *= resizing[end - begin - edges[1], moves]
            if window >= RESCUE_FROM:
                _rescue(chains.current, target * count, count, lost)


def _refit(factor: Array, history: Array) -> None:
    """To the covariance within the chains of history[chain, axis, step]."""
    count, dim, steps = history.shape
    moves = np.count_nonzero(history[:, 0, 1:] != history[:, 0, :-1])
    if moves >= 5 + 2 * dim:
        deviations = history - history.sum(axis=2, keepdims=True) / steps
        covariance = (deviations @ deviations.mT).sum(axis=0) / (count * (steps - 1))
        ideal = 2.38 / math.sqrt(dim)  # Gelman, Roberts and Gilks (1996)
        root = shrunk_factor(covariance, ess=2 * moves / dim) if dim > 1 else np.sqrt(covariance)
        factor[:] = ideal * root


def _doubts(kept: Array) -> tuple[str, ...]:
    if len(kept) == 1:
        return ()
    within, between = kept.var(axis=2).mean(axis=0), kept.mean(axis=2).var(axis=0, ddof=1)
    return (DISAGREE,) if (within + between > MAX_R_HAT**2 * within).any() else ()
