"""Two methods also agree when both lose the same mode. So look for modes without them."""

import numpy as np
from scipy.special import chdtri

from ....methods.interface import Array, Target
from ..interface import NoTruth
from .density import FreeDensity
from .long_runs import LongRun, weighted_points
from .peaks import Peak, find_peaks, price_of_a_step

_MOST_CLIMBS, _USUAL_STEPS = 256, 25
_HINTS = 16  # draws of each run from which to climb: one that is not `ok` may have seen more
_WEIGHED_PEAKS, _POINTS, _REPEATS = 32, 512, 4
_MATTERS = 0.003  # a share of the mass, or of a variance


def refuse_lost_mass(
    target: Target,
    runs: list[LongRun],
    log_evidence: float,
    mean: Array,
    sd: Array,
    budget: int,
    rng: np.random.Generator,
) -> None:
    """Weigh the surroundings of each peak, and see whether the sound runs drew that share."""
    density = FreeDensity(target.log_density, target.bounds)
    climbs = int(np.clip(budget / (_USUAL_STEPS * price_of_a_step(target.dim)), 2, _MOST_CLIMBS))
    hints, sound = [], []
    for run in runs:
        if run.draws is not None:
            points, weights = weighted_points(run.draws)
            chosen = rng.choice(points, min(_HINTS, climbs // 2), p=weights)
            hints.append(density.scale.free_inside(chosen))
            sound += [(density.scale.free(points), weights)] * (run.status == "ok")
    peaks = find_peaks(target, density, climbs, np.vstack(hints), rng, most_evaluations=budget)
    reach = chdtri(target.dim, 0.2)  # squared sds, within which a normal has most of its mass
    for peak in peaks[:_WEIGHED_PEAKS]:
        share = np.exp(_least_log_mass(density, peak, reach, rng) - log_evidence)
        drawn = max(weights @ (peak.squared_distance(u) < reach) for u, weights in sound)
        theta = density.scale.place(peak.centre[None])[0][0]
        distances = np.abs(theta - mean) / sd
        if (share - 2 * drawn) * (1 + distances.max() ** 2) > _MATTERS:
            i = distances.argmax()
            where = f"{target.names[i]} = {theta[i]:.4g}"
            raise NoTruth(f"the long runs agree, but both missed a peak near {where}")


def _least_log_mass(
    density: FreeDensity, peak: Peak, reach: float, rng: np.random.Generator
) -> float:
    """Within `reach` of a peak. It is the least of a few unbiased estimates, so seldom too high."""
    x = rng.normal(size=(_REPEATS * _POINTS, density.dim))
    squares = (x**2).sum(axis=1)
    levels = np.where(squares < reach, density(peak.centre + x @ peak.frame), -np.inf)
    log_weights = (levels + squares / 2 + peak.log_volume).reshape(_REPEATS, _POINTS)
    return np.logaddexp.reduce(log_weights, axis=1).min() - np.log(_POINTS)
