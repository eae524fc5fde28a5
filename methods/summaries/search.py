"""Find a posterior's peaks, and the curvature at each, by climbing from many draws of the prior.

The first climbs start from draws that are higher than their neighbours (Törn and Viitanen 1992).
A peak that only one climb has reached suggests others that none has (Good 1953).
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax
from scipy.stats import qmc

from ..interface import Array, Target
from .climb import Climbers, Mask, Terrain
from .origin import Origin, origin_of
from .weighted import kish_size

STILL_FINDING = "the search was still finding new modes when it stopped"
TOO_FEW_CLIMBS = "the budget allowed too few climbs to look for other modes"

FEWEST_CLIMBS = 8  # they miss one of two equally wide basins less than once in a hundred times
USUAL_CLIMBS = 256  # more are made only while they find new peaks
SIDE_BY_SIDE = 64
ENOUGH_SCOUTS = 20  # effective ones
MOST_SCOUTS = 4096
USUAL_SHARE = 0.2  # of its allowance: what a search spends even if it finds nothing new
NEGLIGIBLE = 15.0  # nats under the largest mass
NOTABLE = 0.005  # of the mass
SAME_PEAK = 1.0  # sds
SHAPELESS = 3  # so many climbs that end on no peak show that climbing will not find the mass
MEASUREMENTS = 4  # of the curvature at one summit


@dataclass
class Peak:
    point: Array
    level: float
    frame: Array  # frame @ frame.T is the covariance of Laplace's approximation
    climbs: int = 1

    @cached_property
    def log_mass(self) -> float:
        return self.level + np.linalg.slogdet(np.sqrt(2 * np.pi) * self.frame)[1]

    @cached_property
    def whitening(self) -> Array:
        lengths = np.linalg.norm(self.frame, axis=1)
        return np.linalg.pinv(self.frame / lengths[:, None], rtol=1e-15) / lengths

    def holds(self, points: Array) -> Mask:
        return np.linalg.norm((points - self.point) @ self.whitening.T, axis=-1) < SAME_PEAK


@dataclass
class Findings:
    origin: Origin
    scouts: Array  # [axis, point]: the draws of the origin that have any density
    levels: Array
    peaks: list[Peak] = field(default_factory=list)
    climbs: int = 0
    astray: int = 0  # climbs that ended on no peak, though high enough to matter

    @property
    def shares(self) -> Array:
        return softmax([peak.log_mass for peak in self.peaks]) if self.peaks else np.empty(0)

    @cached_property
    def spread(self) -> Array:
        low, high = np.quantile(self.scouts, [0.16, 0.84], axis=1)
        return np.where(high > low, (high - low) / 2, 1.0)

    @cached_property
    def log_weights(self) -> Array:
        return self.levels - self.origin.log_density(self.scouts)

    @cached_property
    def scouts_suffice(self) -> bool:
        """Whether the prior's own draws are a fair sample of the posterior."""
        return kish_size(softmax(self.log_weights)) > ENOUGH_SCOUTS

    def still_finding(self, log_evidence: float = -np.inf) -> bool:
        masses = np.array([peak.log_mass for peak in self.peaks])
        shares = np.exp(masses - np.logaddexp.reduce(masses, initial=-np.inf).clip(log_evidence))
        return shares @ [peak.climbs == 1 for peak in self.peaks] > NOTABLE

    def doubts(self, log_evidence: float = -np.inf) -> dict[str, bool]:
        if self.climbs < FEWEST_CLIMBS:
            return {TOO_FEW_CLIMBS: not self.scouts_suffice}
        return {STILL_FINDING: self.still_finding(log_evidence)}

    def is_known(self, points: Array) -> Mask:
        return np.any([np.zeros(len(points)), *(peak.holds(points) for peak in self.peaks)], axis=0)


def sobol(dim: int, count: int, rng: np.random.Generator) -> Array:
    """Scrambled Sobol points[axis, point], strictly inside the unit cube."""
    if dim == 1:  # evenly spaced points are more even still
        return (rng.permutation(count)[None] + rng.uniform(2.0**-20, 1 - 2.0**-20)) / count
    return qmc.Sobol(dim, rng=rng).random_base2((count - 1).bit_length())[:count].T + 2.0**-31


def search(target: Target, allowance: int, rng: np.random.Generator) -> Findings:
    """Spends at most `allowance`, and much less where every climb ends on the same few peaks."""
    metered = target.metered(allowance)
    found = _scout(metered, allowance, rng)
    if not len(found.levels):
        return found
    if found.scouts_suffice and found.scouts.shape[0] > 2:
        metered = metered.metered(int(USUAL_SHARE * allowance))
    terrain = Terrain(metered, found.spread)
    starts = _starts(found, terrain.spread)
    batch, scouting = 1, metered.evaluations  # the first climb alone: the others inherit its frame
    while found.climbs < len(starts) and terrain.affords(terrain.step_price):
        rows = starts[found.climbs :][:batch]
        before = metered.evaluations
        if not _climb_from(rows, found, terrain):
            break
        enough = found.climbs >= FEWEST_CLIMBS
        goal = USUAL_SHARE * allowance * (found.climbs < USUAL_CLIMBS)
        if not enough or (found.still_finding() and found.astray < SHAPELESS):
            goal = allowance
        if metered.evaluations > goal or (enough and found.astray > found.climbs / 2):
            break
        price = (metered.evaluations - before) / len(rows)
        affordable = (goal - metered.evaluations) / max(price, 1)
        batch = int(np.clip(affordable, 1, np.clip(found.climbs, FEWEST_CLIMBS - 1, SIDE_BY_SIDE)))
    return found


def _scout(target: Target, allowance: int, rng: np.random.Generator) -> Findings:
    """Where most of the prior has zero likelihood, it goes on until enough draws have some."""
    origin, count = origin_of(target, rng), int(np.clip(allowance / 16, 1, MOST_SCOUTS))
    terrain, scouts, levels = Terrain(target, np.ones(target.dim)), [], []
    for _ in range(max(allowance // 2 // count, 1)):
        scouts.append(origin.points(sobol(target.dim, count, rng)))
        levels.append(terrain.levels(scouts[-1].T))
        if np.isfinite(levels).sum() >= min(count / 2, 4 * FEWEST_CLIMBS):
            break
    alive = np.isfinite(levels := np.concatenate(levels))
    return Findings(origin, np.hstack(scouts)[:, alive], levels[alive])


def _starts(found: Findings, spread: Array) -> Array:
    """The scouts in the order in which to climb from them."""
    places = (found.scouts.T / spread)
    count = min(2 * len(spread) + 1, len(places))
    neighbours = KDTree(places).query(places, range(1, count + 1))[1]
    on_top = found.levels >= found.levels[neighbours].max(axis=1)
    return np.argsort(np.where(on_top, -found.levels, np.inf), kind="stable")


def _climb_from(rows: Array, found: Findings, terrain: Terrain) -> bool:
    """Add what these climbs find. False if the allowance cut one short."""
    frame = np.diag(terrain.spread)
    if found.peaks:
        frame = found.peaks[found.shares.argmax()].frame
    at = Climbers(found.scouts.T[rows], found.levels[rows], np.tile(frame, (len(rows), 1, 1)))
    steps = _most_steps(len(frame))
    finished = terrain.climb(at, steps, found.is_known)
    cut_short = ~finished & (not terrain.affords(terrain.step_price))
    for i in sorted(np.flatnonzero(~cut_short), key=lambda i: -at.levels[i]):
        if not _record(Peak(at.points[i], at.levels[i], at.frames[i]), found, terrain):
            return False
        found.climbs += 1
    return not cut_short.any()


def _most_steps(dim: int) -> int:
    return 30 + 4 * dim


def _record(summit: Peak, found: Findings, terrain: Terrain) -> bool:
    """Count a climb for the peak that it has reached, which may be new. False if that costs too much."""
    for _ in range(MEASUREMENTS):
        for peak in found.peaks:
            if peak.holds(summit.point):
                peak.climbs += 1
                return True
        if found.peaks and summit.log_mass < max(p.log_mass for p in found.peaks) - NEGLIGIBLE - len(summit.point) and summit.level < max(p.level for p in found.peaks) - NEGLIGIBLE:
            return True
        if not terrain.affords(terrain.curvature_price):
            return False
        slope, bend = terrain.curvature(summit.point, summit.level, summit.frame)
        if not np.isfinite(bend).all():
            break
        bends, directions = np.linalg.eigh(bend)
        rescaling = directions / np.sqrt(np.maximum(np.abs(bends), 1e-4))
        summit = Peak(summit.point, summit.level, summit.frame @ rescaling)
        is_top = np.linalg.norm(slope @ rescaling) < SAME_PEAK / 4
        if is_top and 0.01 < bends[0] <= bends[-1] < 100:  # measured at about the right width
            found.peaks.append(summit)
            return True
        at = Climbers(summit.point[None].copy(), np.array([summit.level]), summit.frame[None].copy())
        terrain.climb(at, _most_steps(len(bends)) // MEASUREMENTS, found.is_known)
        summit = Peak(at.points[0], at.levels[0], at.frames[0])
    found.astray += 1
    return True
