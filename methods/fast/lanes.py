"""Run chains side by side, one to a lane: the last axis of every array in a walk.

Random numbers and results lie chain by chain, as generators and summaries want them. SIMD wants
them step by step. So the walk gets a tile of steps at a time, transposed in the processor's cache.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types

from ..interface import Array, Target
from .density import POSTERIOR, Posterior, bind
from .elementary import fill_normal, take_logs
from .intrinsics import one_lane
from .jit import Bool, Cube, Int, Matrix, Vector, compiled, inlined

_TILE = 128  # steps


class State(NamedTuple):
    """position[axis, lane] and log_density[lane]. A history has a first axis of steps as well."""

    position: Array
    log_density: Array


class Chains(NamedTuple):
    """The memory that a walk works in, so that a step allocates none."""

    current: State
    proposal: State
    accepted: Array  # 1 or 0 in each lane; as wide as the numbers that it selects, for SIMD
    history: State


_STATE = types.NamedTuple((Matrix, Vector), State)
_HISTORY = types.NamedTuple((Cube, Matrix), State)
_CHAINS = types.NamedTuple((_STATE, _STATE, Vector, _HISTORY), Chains)
WALKER = (POSTERIOR, _CHAINS, Cube, Cube)  # posterior, chains, draws, levels[chain, 1, step]


@inlined
def add(position: Array, jump: Array, out: Array) -> None:
    for axis in range(out.shape[0]):
        for lane in range(out.shape[1]):
            out[axis, lane] = position[axis, lane] + jump[axis, lane]


@inlined
def move(current: State, proposal: State, accepted: Array) -> None:
    """Each chain moves to its proposal if that was accepted."""
    (position, level), (new_position, new_level) = current, proposal
    # The processor guesses this branch, and starts a lone chain's next step before this one ends.
    if len(accepted) == 1 and not accepted[0]:
        return
    for lane in range(len(accepted)):
        here, there = level[lane], new_level[lane]
        level[lane] = there if accepted[lane] else here
    for axis in range(len(position)):
        for lane in range(len(accepted)):
            here, there = position[axis, lane], new_position[axis, lane]
            position[axis, lane] = there if accepted[lane] else here


@inlined
def record(current: State, history: State, step: int) -> None:
    (position, level), (positions, levels) = current, history
    for lane in range(len(level)):
        levels[step, lane] = level[lane]
    for axis in range(len(position)):
        for lane in range(len(level)):
            positions[step, axis, lane] = position[axis, lane]


@compiled(Cube, Int, Cube, Bool, simd=False, allocates=False)
def _transpose(chains: Array, first: int, tile: Array, loading: bool) -> None:
    """Copy chains[lane, axis, first:] to tile[step, axis, lane], or back.

    Four chains go at once, so that their waits for memory overlap.
    """
    lanes, dim, _ = chains.shape
    in_fours = lanes - lanes % 4
    for axis in range(dim):
        for lane in range(0, in_fours, 4):
            a, b = chains[lane, axis, first:], chains[lane + 1, axis, first:]
            c, d = chains[lane + 2, axis, first:], chains[lane + 3, axis, first:]
            for step in range(len(tile)):
                row = tile[step, axis, lane:]
                if loading:
                    row[0], row[1], row[2], row[3] = a[step], b[step], c[step], d[step]
                else:
                    a[step], b[step], c[step], d[step] = row[0], row[1], row[2], row[3]
        for lane in range(in_fours, lanes):
            run = chains[lane, axis, first:]
            if loading:
                for step in range(len(tile)):
                    tile[step, axis, lane] = run[step]
            else:
                for step in range(len(tile)):
                    run[step] = tile[step, axis, lane]


@inlined
def in_tiles(
    walk: Any,
    posterior: Posterior,
    chains: Chains,
    draws: Array,
    levels: Array,
    begin: int,
    end: int,
) -> None:
    """Run walk(posterior, chains, jumps, log_uniforms) over those steps of a `Walker`.

    A step's random numbers are spent before it is recorded, so they wait in its history.
    """
    tile, lanes = chains.history.log_density.shape
    as_cube = chains.history.log_density.reshape(tile, 1, lanes)
    for first in range(begin, end, tile):
        jumps, log_uniforms = chains.history.position[: end - first], chains.history.log_density
        level_tile = as_cube[: end - first]
        _transpose(draws, first, jumps, True)
        _transpose(levels, first, level_tile, True)
        if lanes == 1:  # the same walk, compiled without its loops over lanes
            kernel, constants, bounds, free, data, theta, parts = posterior
            theta, parts = one_lane((theta, parts))
            alone = Posterior(kernel, constants, bounds, free, data, theta, parts)
            walk(alone, one_lane(chains), one_lane(jumps), one_lane(log_uniforms))
        else:
            walk(posterior, chains, jumps, log_uniforms)
        _transpose(draws, first, jumps, False)
        _transpose(levels, first, level_tile, False)


def random_numbers(
    rngs: Sequence[np.random.Generator], dim: int, steps: int, sd: float
) -> tuple[Array, Array]:
    """Normal jumps[chain, dim, step] and log uniforms[chain, step]. Each chain has its stream."""
    jumps, log_uniforms = np.empty((len(rngs), dim, steps)), np.empty((len(rngs), steps))
    for chain, rng in enumerate(rngs):
        fill_normal(rng, jumps[chain], sd)
        take_logs(rng.random(out=log_uniforms[chain]))
    return jumps, log_uniforms


class Walker:
    """A chain on each target, from start[chain, dim]. Each target pays for all steps at once.

    It writes draws[chain, dim, step] over the jumps, and log densities over the uniforms.
    """

    def __init__(
        self,
        targets: Sequence[Target],
        start: Array,
        jumps: Array,
        log_uniforms: Array,
        free: bool = False,
    ) -> None:
        lanes, dim, steps = jumps.shape
        model = bind(targets, cost=steps)
        posterior, self._kernel = model.posterior(model.data, free)
        # The first step jumps nowhere from a density of zero: it evaluates the start and stays.
        jumps[:, :, 0] = 0
        current = State(start.T.copy(), np.full(lanes, -np.inf))
        proposal = State(np.empty((dim, lanes)), np.empty(lanes))
        history = State(np.empty((_TILE, dim, lanes)), np.empty((_TILE, lanes)))
        chains = Chains(current, proposal, np.empty(lanes), history)
        self._arguments = posterior, chains, jumps, log_uniforms[:, None]

    def run(self, loop: Any, *more: Any) -> None:
        """Call a compiled loop whose first arguments have the types `WALKER`."""
        loop(*self._arguments, *more)
