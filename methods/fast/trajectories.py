"""The memory and the vector arithmetic of Hamiltonian trajectories, one chain to a lane.

All chains take each leapfrog step together, but each is at its own place in its own trajectory.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from ..interface import Array
from .elementary import fill_normal
from .jit import inlined

CHAIN = np.dtype(
    [
        ("step_size", float),
        ("seed", np.uint64),
        ("draws", int),  # that are complete
        ("divergences", int),
        ("total_acceptance", float),
        ("total_log_step", float),
        # The trajectory under way.
        ("energy", float),  # at its start
        ("reference", float),  # the energy of a point that weighs 1
        ("weight", float),
        ("acceptance", float),  # summed over its steps
        ("steps", int),
        ("depth", int),
        ("spans", int),  # on the stack
        # The branch that will double it.
        ("branch_weight", float),
        ("branch_steps", int),
    ],
    align=True,
)
_FIRST, _LAST, _SUM = range(3)


class Points(NamedTuple):
    """A point for each chain: [dim, lanes], and level[lanes]. A history is [draw, lane, dim]."""

    position: Array
    force: Array  # the gradient of the log density
    level: Array  # the log density


class Trajectories(NamedTuple):
    chains: Any  # a CHAIN record for each lane
    stride: Array  # the step size, negative when going back in time, and 0 for a chain that waits
    head: Points  # the end that grows
    momentum: Array
    kinetic: Array
    tail: Points  # the other end; its momentum is the first of the bottom span
    candidate: Points  # drawn from the branch
    draw: Points  # drawn from the rest of the trajectory
    spans: Array  # [lane, span, 3, dim]: the first, last and summed momentum of runs of points
    kicks: Array  # [draw, lane, dim]: the momentum that each trajectory starts with
    history: Points

    @classmethod
    def starting(
        cls, start: Points, steps: Array, draws: int, depth: int, rng: np.random.Generator
    ) -> "Trajectories":
        """Room for `draws` more in each chain, from points[lane, dim] and with those step sizes."""
        lanes, dim = start.position.shape
        chains = np.zeros(lanes, CHAIN)
        chains["step_size"], chains["seed"] = steps, rng.integers(2**63, size=lanes)
        head, tail, candidate, draw = (Points(*(a.T.copy() for a in start)) for _ in range(4))
        kicks, spans = np.empty((draws, lanes, dim)), np.empty((lanes, depth + 2, 3, dim))
        fill_normal(rng, kicks)
        history = Points(np.empty_like(kicks), np.empty_like(kicks), np.empty((draws, lanes)))
        stride, momentum, kinetic = np.zeros(lanes), np.zeros((dim, lanes)), np.zeros(lanes)
        return cls(
            chains, stride, head, momentum, kinetic, tail, candidate, draw, spans, kicks, history
        )


_ORIGIN = Points(np.zeros((1, 1)), np.zeros((1, 1)), np.zeros(1))
TRAJECTORIES = numba.typeof(
    Trajectories.starting(_ORIGIN, np.ones(1), 1, 1, np.random.default_rng(0))
)


@inlined
def uniform(chain: Any) -> float:
    """The chain's next random number, by SplitMix64 (Steele, Lea and Flood 2014)."""
    chain.seed += np.uint64(0x9E3779B97F4A7C15)
    bits = (chain.seed ^ (chain.seed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inlined
def kick_and_drift(paths: Trajectories) -> None:
    """A leapfrog step up to its new position."""
    (position, force, _), momentum, stride = paths.head, paths.momentum, paths.stride
    for axis in range(len(position)):
        for lane in range(len(stride)):
            momentum[axis, lane] += stride[lane] / 2 * force[axis, lane]
            position[axis, lane] += stride[lane] * momentum[axis, lane]


@inlined
def kick(paths: Trajectories) -> None:
    """The rest of the step, with the force at the new position."""
    force, momentum, stride, kinetic = paths.head.force, paths.momentum, paths.stride, paths.kinetic
    for lane in range(len(stride)):
        kinetic[lane] = 0.0
    for axis in range(len(force)):
        for lane in range(len(stride)):
            speed = momentum[axis, lane] + stride[lane] / 2 * force[axis, lane]
            momentum[axis, lane] = speed
            kinetic[lane] += speed * speed / 2


@inlined
def copy(source: Points, out: Points, lane: int) -> None:
    lane = _index(lane)
    out.level[lane] = source.level[lane]
    for axis in range(len(out.position)):
        out.position[axis, lane] = source.position[axis, lane]
        out.force[axis, lane] = source.force[axis, lane]


@inlined
def _index(number: int) -> Any:
    """Unsigned, which spares Numba's test for a negative index."""
    return np.uint64(number)


@inlined
def launch(paths: Trajectories, lane: int) -> float:
    """Make the chain's draw a trajectory of one point, with a new momentum. Returns its energy."""
    chain, lane, kinetic = paths.chains[lane], _index(lane), 0.0
    copy(paths.draw, paths.head, lane)
    copy(paths.draw, paths.tail, lane)
    for axis in range(len(paths.momentum)):
        paths.momentum[axis, lane] = speed = paths.kicks[_index(chain.draws), lane, axis]
        kinetic += speed * speed / 2
    chain.spans = 0
    push(paths, lane)
    return kinetic - paths.draw.level[lane]


@inlined
def push(paths: Trajectories, lane: int) -> None:
    """Put the head on the stack, as a span of one point."""
    chain, spans, lane = paths.chains[lane], paths.spans, _index(lane)
    top = _index(chain.spans)
    for axis in range(len(paths.momentum)):
        speed = paths.momentum[axis, lane]
        spans[lane, top, _FIRST, axis] = spans[lane, top, _LAST, axis] = speed
        spans[lane, top, _SUM, axis] = speed
    chain.spans += 1


@inlined
def join_makes_u_turn(paths: Trajectories, lane: int) -> bool:
    """Join the top two spans. A run has turned when an end moves against its summed momentum.

    As in Stan, each span with the nearest point of the other is tested as well as the whole,
    which alone can miss a turn of a full circle.
    """
    chain, spans, lane = paths.chains[lane], paths.spans, _index(lane)
    chain.spans -= 1
    old, new = _index(chain.spans - 1), _index(chain.spans)
    whole_start = whole_end = early_start = early_end = late_start = late_end = 0.0
    for axis in range(len(paths.momentum)):
        start, before = spans[lane, old, _FIRST, axis], spans[lane, old, _LAST, axis]
        after, end = spans[lane, new, _FIRST, axis], spans[lane, new, _LAST, axis]
        old_sum, new_sum = spans[lane, old, _SUM, axis], spans[lane, new, _SUM, axis]
        whole, early, late = old_sum + new_sum, old_sum + after, before + new_sum
        whole_start, whole_end = whole_start + whole * start, whole_end + whole * end
        early_start, early_end = early_start + early * start, early_end + early * after
        late_start, late_end = late_start + late * before, late_end + late * end
        spans[lane, old, _LAST, axis], spans[lane, old, _SUM, axis] = end, whole
    return min(whole_start, whole_end, early_start, early_end, late_start, late_end) <= 0


@inlined
def turn_round(paths: Trajectories, lane: int) -> None:
    """Grow from the other end. The stack holds just the trajectory's own span."""
    head, tail, spans, lane = paths.head, paths.tail, paths.spans, _index(lane)
    paths.stride[lane] = -paths.stride[lane]
    for axis in range(len(paths.momentum)):
        here = axis, lane
        head.position[here], tail.position[here] = tail.position[here], head.position[here]
        head.force[here], tail.force[here] = tail.force[here], head.force[here]
        first, last = spans[lane, 0, _FIRST, axis], spans[lane, 0, _LAST, axis]
        spans[lane, 0, _FIRST, axis], spans[lane, 0, _LAST, axis] = last, first
        paths.momentum[here] = first


@inlined
def record(paths: Trajectories, lane: int) -> None:
    chain, draw, history, lane = paths.chains[lane], paths.draw, paths.history, _index(lane)
    row = _index(chain.draws)
    history.level[row, lane] = draw.level[lane]
    for axis in range(len(draw.position)):
        history.position[row, lane, axis] = draw.position[axis, lane]
        history.force[row, lane, axis] = draw.force[axis, lane]
    chain.draws += 1
