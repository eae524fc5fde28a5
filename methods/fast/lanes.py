"""Run chains side by side.

Random numbers and results lie chain by chain, as generators and summaries want them. SIMD wants
them step by step. So the walk gets a tile of steps at a time, transposed in the processor's cache.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types

from ..interface import Array, Target
from .density import MODEL, bind
from .elementary import fill_normal
from .jit import Bool, Cube, Int, Matrix, Vector, compiled

WALK = (*MODEL, Bool, Cube, Matrix, Cube, Matrix)
_TILE = 128


@compiled(Cube, Int, Cube)
def _load(chains: Array, first: int, tile: Array) -> None:
    for lane in range(chains.shape[0]):
        for axis in range(chains.shape[1]):
            run = chains[lane, axis, first:]
            for step in range(len(tile)):
                tile[step, axis, lane] = run[step]


@compiled(Cube, Int, Cube)
def _store(chains: Array, first: int, tile: Array) -> None:
    for lane in range(chains.shape[0]):
        for axis in range(chains.shape[1]):
            run = chains[lane, axis, first:]
            for step in range(len(tile)):
                run[step] = tile[step, axis, lane]


@compiled(*MODEL, types.FunctionType(types.void(*WALK)), Bool, Matrix, Vector, Cube, Cube)
def _in_tiles(
    kernel: Any,
    data: Array,
    constants: Array,
    bounds: Array,
    walk: Any,
    free: bool,
    position: Array,
    level: Array,
    draws: Array,
    levels: Array,
) -> None:
    lanes, dim, steps = draws.shape
    jumps, uniforms = np.empty((_TILE, dim, lanes)), np.empty((_TILE, 1, lanes))
    path, heights = np.empty((_TILE + 1, dim, lanes)), np.empty((_TILE + 1, 1, lanes))
    flat_uniforms, flat_heights = uniforms.reshape(-1, lanes), heights.reshape(-1, lanes)
    _load(position.reshape(lanes, dim, 1), 0, path[:1])
    _load(level.reshape(lanes, 1, 1), 0, heights[:1])
    for first in range(0, steps, _TILE):
        size = min(_TILE, steps - first)
        _load(draws, first, jumps[:size])
        _load(levels, first, uniforms[:size])
        walk(kernel, data, constants, bounds, free, jumps[:size], flat_uniforms, path, flat_heights)
        _store(draws, first, path[1 : size + 1])
        _store(levels, first, heights[1 : size + 1])
        _load(draws, first + size - 1, path[:1])
        _load(levels, first + size - 1, heights[:1])


def random_numbers(
    rngs: Sequence[np.random.Generator], dim: int, steps: int, sd: float
) -> tuple[Array, Array]:
    """Normal jumps[chain, dim, step] and uniforms[chain, step], each chain from its own stream."""
    jumps, uniforms = np.empty((len(rngs), dim, steps)), np.empty((len(rngs), steps))
    for chain, rng in enumerate(rngs):
        fill_normal(rng, jumps[chain], sd)
        rng.random(out=uniforms[chain])
    return jumps, uniforms


def advance(
    walk: Any,
    targets: Sequence[Target],
    position: Array,
    level: Array,
    jumps: Array,
    uniforms: Array,
    free: bool = False,
) -> tuple[Array, Array]:
    """Draws[chain, dim, step] and log densities[chain, step], written over the random numbers."""
    run = bind(_in_tiles, targets, cost=jumps.shape[2])
    walk = walk if targets[0].kernel is not None else walk.py_func
    run(walk, free, position.copy(), level.copy(), jumps, uniforms[:, None])
    return jumps, uniforms
