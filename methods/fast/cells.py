"""Sums over the cells of a grid, a block at a time, so that memory holds only the marginals."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..interface import HDI_MASS, Array
from .draws import exponentiate
from .elementary import log
from .jit import Indices, Int, Matrix, Vector, compiled

BLOCK = 2**13
EQUAL_CELLS = np.empty(0)


@compiled(Vector, Vector, Int, Int, Matrix, simd=False, allocates=False)
def _midpoints(low: Array, width: Array, points: int, first: int, theta: Array) -> None:
    """Fill theta[dim, cell] with the cells from number `first` on; the last axis runs fastest."""
    stride = 1
    for axis in range(len(low) - 1, -1, -1):
        index, left = first // stride % points, stride - first % stride
        for i in range(theta.shape[1]):
            theta[axis, i] = low[axis] + (index + 0.5) * width[axis]
            left -= 1
            if left == 0:
                index, left = (index + 1 if index + 1 < points else 0), stride
        stride *= points


class Cells(NamedTuple):
    """A box cut into `points` equal cells along each axis."""

    low: Array
    width: Array
    points: int

    def blocks(self) -> Iterator[tuple[int, Array]]:
        """The number of a block's first cell, and its midpoints[1, dim, cell]."""
        count = self.points ** len(self.low)
        for first in range(0, count, BLOCK):
            theta = np.empty((1, len(self.low), min(BLOCK, count - first)))
            _midpoints(self.low, self.width, self.points, first, theta[0])
            yield first, theta

    def summarise(self, mass: Array) -> tuple[Array, Array, Array, Array]:
        """The mean, sd and HDI ends of each marginal in mass[replicate, axis, cell]."""
        in_cells = describe(mass.reshape(-1, self.points)).reshape(4, *mass.shape[:2])
        mean, sd, hdi_low, hdi_high = self.width * in_cells
        return self.low + mean, sd, self.low + hdi_low, self.low + hdi_high


@compiled(Vector, Int, Matrix, sums=True, allocates=False)
def _add_rows(mass: Array, first: int, marginals: Array) -> None:
    dim, points = marginals.shape
    done = 0
    while done < len(mass):
        row, column = divmod(first + done, points)
        run, last_axis = mass[done : done + points - column], marginals[dim - 1, column:]
        total = 0.0
        for i in range(len(run)):
            last_axis[i] += run[i]
            total += run[i]
        for axis in range(dim - 2, -1, -1):
            row, column = divmod(row, points)
            marginals[axis, column] += total
        done += len(run)


class Marginals:
    """The density summed over all other axes: mass[replicate, axis, cell] × exp(peak)."""

    def __init__(self, replicates: int, dim: int, points: int) -> None:
        self.mass = np.zeros((replicates, dim, points))
        self.peak = np.full(replicates, -np.finfo(float).max)

    def add(self, first: int, log_density: Array) -> None:
        peak = np.maximum(self.peak, log_density.max(axis=1))
        if self.mass.shape[1] == 1:  # keep the logs: rescaling a long axis each block is quadratic
            self.mass[:, 0, first : first + log_density.shape[1]] = log_density
        else:
            self.mass *= np.exp(self.peak - peak)[:, None, None]
            for values, top, mass in zip(log_density, peak, self.mass):
                exponentiate(values, top)
                _add_rows(values, first, mass)
        self.peak = peak

    def normalised(self) -> tuple[Array, Array]:
        """The log of each replicate's sum over all cells, and its marginal probabilities."""
        if self.mass.shape[1] == 1:
            for mass, top in zip(self.mass, self.peak):
                exponentiate(mass[0], top)
        total = self.mass[:, 0].sum(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            self.mass *= 1 / total[:, None, None]
            return self.peak + np.log(total), self.mass


@compiled(Vector, Vector, allocates=False)
def shortest(mass: Array, edges: Array) -> tuple[float, float]:
    """The HDI of mass spread evenly within each cell; with EQUAL_CELLS, cell i is [i, i + 1].

    One end of it lies on an edge, so each edge in either tail is tried.
    """
    cells, best, low, high = len(mass), np.inf, np.nan, np.nan
    for step, near in ((1, 0), (-1, cells - 1)):
        # `spare` is the mass beyond `near` and `far` that the interval may still leave out.
        far, spare = cells - 1 - near, 1 - HDI_MASS
        while 0 <= far - step < cells and mass[far] <= spare:
            spare -= mass[far]
            far -= step
        while 0 <= near < cells and 0 <= far < cells:
            if spare < 0:
                far += step
                spare += mass[far] if 0 <= far < cells else 0.0
                continue
            if mass[near] > 0:
                start, end = float(near + (step < 0)), float(far + (step > 0))
                share = step * spare / mass[far] if mass[far] > 0 else 0.0
                if len(edges):
                    share *= edges[far + 1] - edges[far]
                    start, end = edges[int(start)], edges[int(end)]
                if abs(end - share - start) < best:
                    best = abs(end - share - start)
                    low, high = min(start, end - share), max(start, end - share)
            spare -= mass[near]
            near += step
    return low, high


@compiled(Vector, sums=True, allocates=False)
def _index_moments(mass: Array) -> tuple[float, float]:
    mean = variance = 0.0
    for i in range(len(mass)):
        mean += mass[i] * (np.int32(i) + 0.5)
    for i in range(len(mass)):
        offset = np.int32(i) + 0.5 - mean
        variance += mass[i] * (offset * offset)
    return mean, math.sqrt(variance)


@compiled(Vector, allocates=False)
def _occupied(mass: Array) -> tuple[int, int]:
    first, last = 0, len(mass)
    while first < last - 1 and mass[first] < 1e-30:
        first += 1
    while last > first + 1 and mass[last - 1] < 1e-30:
        last -= 1
    return first, last


@compiled(Matrix, Matrix, allocates=False)
def _describe(marginals: Array, out: Array) -> None:
    for row in range(len(marginals)):
        first, last = _occupied(marginals[row])
        mass = marginals[row, first:last]
        mean, sd = _index_moments(mass)
        low, high = shortest(mass, mass[:0])
        out[0, row], out[1, row] = first + mean, sd
        out[2, row], out[3, row] = first + low, first + high


def describe(marginals: Array) -> Array:
    """Mean, sd and HDI ends of each row, in cell widths from its lower edge."""
    out = np.empty((4, len(marginals)))
    _describe(marginals, out)
    return out


@compiled(Vector, sums=True, allocates=False)
def _kinks(mass: Array) -> float:
    """Σ |fourth difference of log mass| × mass: next to nothing where the density is smooth."""
    one, two, three, four = mass[1:], mass[2:], mass[3:], mass[4:]
    total = 0.0
    for i in range(len(four)):
        inverse = 1 / max(two[i], 1e-30)
        inner = (one[i] * inverse) * (three[i] * inverse)
        square = inner * inner
        ratio = (mass[i] * inverse) * (four[i] * inverse) / max(square * square, 1e-200)
        total += two[i] * abs(log(ratio))
    return total


@compiled(Matrix, Indices, Matrix, allocates=False)
def _roughness(marginals: Array, peaks: NDArray[np.intp], out: Array) -> None:
    for row in range(len(marginals)):
        mass, top = marginals[row], peaks[row]
        first, last = _occupied(mass)
        sides = mass[top - 1] * mass[top + 1] if len(mass) > 2 else 0.0
        out[0, row] = math.log(mass[top] * mass[top] / sides) if sides > 0 else np.inf
        out[1, row] = _kinks(mass[first:last])


def roughness(marginals: Array) -> Array:
    """Of each row: (cell width / sd)² from the curvature at its peak, and its kinks."""
    out, peaks = np.empty((2, len(marginals))), marginals.argmax(axis=1)
    _roughness(marginals, np.minimum(np.maximum(peaks, 1), marginals.shape[1] - 2), out)
    return out
