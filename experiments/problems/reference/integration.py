"""The truth of any posterior in a few dimensions, by quadrature on ever finer lattices."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import ndtri

from ....methods.interface import HDI_MASS, Array, Target
from ..axes import EPSILON
from ..interface import NoTruth, Truth
from ..quadrature import GOOD_ENOUGH
from .density import FreeDensity
from .lattice import Integral, Lattice, TooFine
from .peaks import find_peaks

MOST_DIMENSIONS = 3
_CLIMBS = 64  # for each dimension
# By dimension: the first step, in sds at a peak, and how much shorter each next one is.
_FIRST_STEP, _REFINEMENT = {1: 0.02, 2: 0.15, 3: 0.3}, {1: 2.3, 2: 1.37, 3: 1.14}
_LONGEST_STEP = 1.5
_GOOD_HDI = 1e-3  # sds
_AGREEING = 3  # lattices, since at a kink or a jump two often agree by luck
_ROUNDING = 1e-10  # of a sum over so many nodes
_SAFETY = 2  # the accuracy is so many times their difference
# A kink or a jump converges slowly. Once the points run out, this still beats a long run.
_TOLERABLE, _TOLERABLE_HDI = 1e-3, 1e-2
_INSET = 2.0  # for every other lattice: see `FreeDensity`
_CELLS = 2**15  # in which an HDI is looked for
_HDI_RESOLUTION = 3e-4  # sds: what those cells leave open


class _Interval(NamedTuple):
    """As in `Truth`."""

    low: float
    high: float
    shift: float
    flat: bool


class _Sum(NamedTuple):
    first: int
    integral: Integral
    interval: _Interval  # of the parameter `first`


def integrated(target: Target, most_points: int, rng: np.random.Generator) -> tuple[Truth, int]:
    """The truth, and the evaluations that it took. No lattice has more than `most_points`."""
    density, dim = FreeDensity(target.log_density, target.bounds), target.dim
    peaks = find_peaks(target, density, _CLIMBS * dim, np.empty((0, dim)), rng)
    lattices = [Lattice(density, peaks, first) for first in range(dim)]
    sums: list[_Sum] = []
    for sums in _ever_finer(lattices, most_points):
        if _gap(sums) < GOOD_ENOUGH and _hdi_gap(sums) < _GOOD_HDI:
            break
    if not (sums and _gap(sums) < _TOLERABLE):
        raise NoTruth("the quadrature did not converge")

    gap, hdi_gap, (log_evidence, mean, sd, *_) = _gap(sums), _hdi_gap(sums), sums[-1].integral
    low, high, shift, flat = np.array([own.interval for own in sorted(sums[-dim:])]).T
    has_hdi = hdi_gap < _TOLERABLE_HDI
    accuracy = _SAFETY * gap + _ROUNDING + 64 * EPSILON * abs(log_evidence)
    truth = Truth(
        mean,
        sd,
        float(log_evidence),
        hdi_low=low if has_hdi else None,
        hdi_high=high if has_hdi else None,
        accuracy=accuracy,
        hdi_accuracy=_SAFETY * hdi_gap + _HDI_RESOLUTION if has_hdi else 0.0,
        hdi_shift=shift,
        flat=flat > 0,
        source="quadrature",
        evidence_accuracy=accuracy,
    )
    return truth, density.evaluations


def _ever_finer(lattices: list[Lattice], most_points: int) -> Iterator[list[_Sum]]:
    """The latest few sums, from coarse to fine. The parameters take turns at being first."""
    dim = len(lattices)
    needed, sums = max(_AGREEING, 2 * dim), []

    def step(level: int) -> float:
        return _FIRST_STEP[dim] / _REFINEMENT[dim] ** level

    def at(level: int) -> _Sum:
        first, inset = level % dim, _INSET * (level % 2)
        integral = lattices[first].integrate(step(level), inset, most_points)
        return _Sum(first, integral, _shortest(lattices[first], integral, first))

    with suppress(TooFine):
        for level in count():
            sums = [*sums, at(level)][-needed:]
            if len(sums) == needed:
                yield sums
    # Many peaks fill the points early. Coarser lattices then serve, while they resolve each peak.
    level = -1
    while len(sums) < needed and step(level) < _LONGEST_STEP:
        try:
            sums = [at(level), *sums]
        except TooFine:
            sums = []
        if len(sums) == needed:
            yield sums
        level -= 1


def _gap(sums: list[_Sum]) -> float:
    """In nats and sds. It is NaN if the lattices differ on which moments exist."""
    evidences, means, sds, *_ = zip(*(own.integral for own in sums[-_AGREEING:]))
    moments = np.ptp([means, sds], axis=1) / sds[-1]
    return float(np.max([np.ptp(evidences), *moments[:, np.isfinite(sds).any(axis=0)].flat]))


def _hdi_gap(sums: list[_Sum]) -> float:
    """Between each parameter's last two intervals."""
    sd = sums[-1].integral.sd
    gaps = [
        np.abs(np.subtract(fine.interval[:3], rough.interval[:3])).max() / sd[fine.first]
        for rough, fine in zip(sums[-2 * len(sd) :], sums[-len(sd) :])
    ]
    return float(np.nan_to_num(gaps).max())


def _normal_scores(shares: Array) -> Array:
    return ndtri(shares.clip(1e-12, 1 - 1e-12))


def _shortest(lattice: Lattice, integral: Integral, parameter: int) -> _Interval:
    """The HDI of a lattice's first parameter."""
    steps, sd = integral.steps, integral.sd[parameter]
    below = scipy.interpolate.make_interp_spline(steps, integral.mass, k=5).antiderivative()
    t = np.linspace(steps[0], steps[-1], max(_CELLS, len(steps)))
    theta, shares = lattice.parameter_at(t), np.maximum.accumulate(below(t) / below(t[-1]))
    if theta[0] > theta[-1]:
        theta, shares = theta[::-1], 1 - shares[::-1]
    rising = np.append(True, np.diff(shares) > 0)
    left_out = np.linspace(0, 1 - HDI_MASS, _CELLS)
    # Against normal scores θ is nearly a line, so that interpolation adds no false minima.
    wanted = _normal_scores(np.array([left_out, left_out + HDI_MASS]))
    low, high = np.interp(wanted, _normal_scores(shares[rising]), theta[rising])
    widths = high - low
    best = widths.argmin()
    tied = np.flatnonzero(widths <= widths[best] + GOOD_ENOUGH * sd)
    if not len(tied) or low[tied[-1]] - low[tied[0]] < 0.05 * sd:  # the foot of a single valley
        return _Interval(low[best], high[best], 0.0, False)
    if flat := len(tied) > tied[-1] - tied[0]:
        first, last = tied[[0, -1]]
    else:  # mirror images
        valleys = np.split(tied, np.flatnonzero(np.diff(tied) > 1) + 1)
        first, last = (own[widths[own].argmin()] for own in (valleys[0], valleys[-1]))
    return _Interval(low[first], high[first], low[last] - low[first], bool(flat))
