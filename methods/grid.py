"""Grid approximation (Kruschke, Doing Bayesian Data Analysis, 2nd ed., chapter 5).

Cut the range into equal cells, and evaluate likelihood × prior density at each midpoint. p(D) is
the sum times the cell's volume, and each cell's share of the sum is its posterior mass. The prior
is not renormalised on the grid: that would hide the mass that the midpoints miss.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .draws import Draws, LazyDraws
from .fast.cells import Cells, Marginals
from .fast.density import log_densities
from .interface import Array, Batched, Estimate, Sketch, Target, judged, require, skipped, too_large
from .summaries import sketch
from .summaries.cell_error import cell_error


def points_per_axis(budget: int, dim: int) -> int:
    points = round(budget ** (1 / dim))
    return points if points**dim <= budget else points - 1


@dataclass(frozen=True)
class Grid(Batched):
    prior_mass: float = 0.999  # what an unbounded axis spans
    threaded = True

    def __post_init__(self) -> None:
        require("prior_mass", self.prior_mass, above=0, below=1)

    def estimate_batch(
        self, targets: Sequence[Target], budget: int, rngs: Sequence[np.random.Generator]
    ) -> list[Estimate]:
        dim, span = targets[0].dim, self._span(targets[0])
        points = points_per_axis(budget, dim)
        if points < 2:
            return [skipped("the budget allows fewer than two points per axis")] * len(targets)
        if np.isinf(span).any():
            return [skipped("an unbounded axis needs a prior_transform")] * len(targets)
        if refusal := too_large(points * dim):
            return [refusal] * len(targets)

        # Cut the range into equal cells.
        low, high = span.T.copy()
        cells = Cells(low, width=(high - low) / points, points=points)
        # Add up likelihood × prior at their midpoints.
        sums = Marginals(len(targets), dim, points)
        for first_cell, theta in cells.blocks():
            sums.add(first_cell, log_densities(targets, theta))
        # A cell's mass is its share of the sum, and p(D) is the sum times a cell's volume.
        log_sum, mass = sums.normalised()
        log_evidence = log_sum + np.log(cells.width).sum()
        return _estimates(cells, mass, log_evidence, open_ends=np.isinf(targets[0].bounds))

    def _span(self, target: Target) -> Array:
        """The bounds, with a quantile of the prior in place of each infinite one."""
        unbounded = np.isinf(target.bounds)
        if target.prior_transform is None or not unbounded.any():
            return target.bounds
        tail = (1 - self.prior_mass) / np.maximum(unbounded.sum(axis=1), 1)
        quantiles = target.prior_transform(np.array([tail, 1 - tail]))
        return np.where(unbounded, quantiles.T, target.bounds)


def _estimates(cells: Cells, mass: Array, log_evidence: Array, open_ends: Array) -> list[Estimate]:
    """An estimate for each replicate in mass[replicate, axis, cell]."""
    mean, sd, hdi_low, hdi_high = cells.summarise(mass)
    error = cell_error(mass, open_ends)
    standard_error = error.total.sum(axis=1)
    # Only the marginals are kept, and they are the whole posterior only in one dimension.
    has_draws = np.isfinite(log_evidence) & (len(cells.low) == 1)
    return [
        Estimate(
            mean[i],
            sd[i],
            hdi_low[i],
            hdi_high[i],
            log_evidence[i],
            standard_error[i],
            draws=LazyDraws.made_by(partial(_draws, cells, mass[i])) if has_draws[i] else None,
            sketch=partial(_bars, cells, mass[i]),
            **judged(doubts),
        )
        for i, doubts in enumerate(error.doubts(sd_under_a_cell=sd < cells.width))
    ]


def _draws(cells: Cells, mass: Array) -> Draws:
    """The midpoint of each cell that has any mass, weighted by it."""
    [occupied] = mass[0].nonzero()
    theta = cells.low[0] + (occupied + 0.5) * cells.width[0]
    return Draws(theta[None, :, None], log_weights=np.log(mass[:, occupied]))


def _bars(cells: Cells, mass: Array) -> Sketch:
    axes = zip(map(sketch.of_cells, mass), cells.low, cells.width)
    return sketch.joined(bars._replace(edges=low + width * bars.edges) for bars, low, width in axes)
