"""A small picture of an estimate, for the figures of posteriors."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from ..interface import Array, Sketch

FEWEST_BARS, BARS = 12, 60
CURVE_BARS = 151  # odd, so that one is at the peak of a symmetric curve
MOST_PARAMETERS = 12
FIRST_STEPS = 150  # each one is in the trace, so that single jumps and refusals can be seen
SPREAD_STEPS = 400  # evenly over the whole chain


def joined(sketches: Iterable[Sketch]) -> Sketch:
    """One sketch from those of each parameter. Those past the limit are never made."""
    first, *others = islice(sketches, MOST_PARAMETERS)
    return first._replace(others=tuple(others))


def curve_edges(low: float, high: float) -> Array:
    """For a curve within ±1, which may have all of its mass at one number."""
    margin = 1e-12 * (high - low < 1e-12)
    return np.linspace(low - margin, high + margin, CURVE_BARS + 1)


def of_draws(draws: Array, weights: Array | None = None) -> Sketch:
    low, high = np.quantile(draws, [1e-4, 1 - 1e-4], weights=weights, method="inverted_cdf")
    margin = BARS * np.spacing(abs(high))  # a chain that never moved still needs distinct edges
    distinct = 1 + np.count_nonzero(np.diff(draws))  # a sticky chain fills few bars
    bars = int(np.clip(1.2 * distinct**0.5, FEWEST_BARS, BARS))
    mass, edges = np.histogram(draws, bars, (low - margin, high + margin), weights=weights)
    return Sketch("draws", edges, mass / mass.sum(), len(draws))


def of_chain(chain: Array, burn_in: int) -> Sketch:
    """`chain` starts at its very first step, and its first `burn_in` steps were dropped.

    It may also be several chains, as [chain, step]. The bars are then of all, and the trace is of
    the first.
    """
    chains = np.atleast_2d(chain)
    length = chains.shape[1]
    spread = np.linspace(0, length - 1, SPREAD_STEPS).astype(int)
    shown = np.union1d(np.arange(min(FIRST_STEPS, length)), spread)
    bars = of_draws(chains[:, burn_in:].ravel())
    return bars._replace(trace=chains[0, shown], steps=shown + 1, burn_in=burn_in)


def of_cells(mass: Array, edges: Array | None = None) -> Sketch:
    """Cells are pooled until the bars are few enough to see. By default cell i is [i, i + 1]."""
    occupied = mass > 1e-4 * mass.max()
    first, last = occupied.argmax(), len(mass) - occupied[::-1].argmax()
    shown = np.append(np.arange(first, last, (last - first) // BARS + 1), last)
    pooled = np.add.reduceat(mass[:last], shown[:-1])
    return Sketch(
        "cells", shown.astype(float) if edges is None else edges[shown], pooled, len(mass)
    )
