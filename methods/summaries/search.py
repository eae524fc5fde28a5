"""Find a posterior's peaks, and the curvature at each, by climbing from many draws of the prior.

The first climbs start from draws that are higher than their neighbours (Törn and Viitanen 1992).
A peak that only one climb has reached suggests others that none has (Good 1953).
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import softmax

from ..fast.density import log_densities
from ..interface import Array, Metered, Target
from .climb import Climbers, Mask, Terrain
from .origin import Origin, origin_of
from .uniforms import even_points
from .weighted import kish_size

STILL_FINDING = "the search was still finding new modes when it stopped"
TOO_FEW_CLIMBS = "the budget allowed too few climbs to look for other modes"

SCOUTS_SHARE, MOST_SCOUTS = 1 / 16, 2048
ENOUGH_SCOUTS = 20  # effective ones
FEWEST_CLIMBS = 8  # they miss one of two equally wide basins less than once in a hundred times
USUAL_SHARE, USUAL_CLIMBS = 0.2, 256  # it goes past these only while it finds new peaks
SIDE_BY_SIDE = 64
SHAPELESS = 3  # so many climbs that end on no peak show that more will not find the mass
MEASUREMENTS = 4  # of the curvature at one summit
NEGLIGIBLE = 15.0  # nats under the largest mass
NOTABLE = 0.005  # of the mass
SAME_PEAK = 1.0  # sds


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
    def sds(self) -> Array:
        return np.linalg.norm(self.frame, axis=1)

    @cached_property
    def _whitening(self) -> Array:
        return np.linalg.pinv(self.frame / self.sds[:, None], rtol=1e-15) / self.sds

    def holds(self, points: Array) -> Mask:
        return np.linalg.norm((points - self.point) @ self._whitening.T, axis=-1) < SAME_PEAK


@dataclass
class Findings:
    origin: Origin
    scouts: Array  # [axis, point]: the draws of the origin that have any density
    levels: Array
    peaks: list[Peak] = field(default_factory=list)
    climbs: int = 0
    astray: int = 0  # climbs that ended on no peak, though high enough to matter

    @cached_property
    def spread(self) -> Array:
        low, high = np.quantile(self.scouts, [0.16, 0.84], axis=1)
        return np.where(high > low, (high - low) / 2, 1.0)

    @cached_property
    def log_weights(self) -> Array:
        return self.levels - self.origin.log_density(self.scouts)

    @cached_property
    def effective_scouts(self) -> float:
        return kish_size(softmax(self.log_weights))

    @property
    def scouts_suffice(self) -> bool:
        """Whether the prior's own draws are already a fair sample of the posterior."""
        return self.effective_scouts > ENOUGH_SCOUTS

    @property
    def log_masses(self) -> Array:
        return np.array([peak.log_mass for peak in self.peaks])

    def still_finding(self, log_evidence: float = -np.inf) -> bool:
        total = np.logaddexp.reduce(self.log_masses, initial=-np.inf)
        shares = np.exp(self.log_masses - max(total, log_evidence))
        return shares @ [peak.climbs == 1 for peak in self.peaks] > NOTABLE

    def doubts(self, log_evidence: float = -np.inf) -> dict[str, bool]:
        if self.climbs < FEWEST_CLIMBS:
            return {TOO_FEW_CLIMBS: not self.scouts_suffice}
        return {STILL_FINDING: self.still_finding(log_evidence)}

    def is_known(self, points: Array) -> Mask:
        return np.any([np.zeros(len(points)), *(peak.holds(points) for peak in self.peaks)], axis=0)

    def dwarfs(self, summit: Peak) -> bool:
        """A climber's frame is a guess, which may be a factor e too narrow in each direction."""
        return any(
            peak.level - summit.level > NEGLIGIBLE
            and peak.log_mass - summit.log_mass > NEGLIGIBLE + len(summit.point)
            for peak in self.peaks
        )


def search(target: Target, allowance: int, rng: np.random.Generator) -> Findings:
    """Spends at most `allowance`, and much less where every climb ends on the same few peaks."""
    metered = target.metered(allowance)
    found = _scout(metered, rng)
    if not len(found.levels):
        return found
    usual = int(USUAL_SHARE * allowance)
    left = allowance - metered.evaluations
    terrain = Terrain(
        metered.metered(min(usual, left) if found.scouts_suffice else left), found.spread
    )
    starts, batch = _starts(found), 1  # the first climb goes alone: the others inherit its frame
    while len(rows := starts[found.climbs :][:batch]):
        before = metered.evaluations
        if not _climb_from(rows, found, terrain):
            break
        goal = usual if found.climbs < USUAL_CLIMBS and found.astray <= found.climbs / 2 else 0
        if found.climbs < FEWEST_CLIMBS or (found.still_finding() and found.astray < SHAPELESS):
            goal = allowance
        if metered.evaluations >= goal:
            break
        affordable = (goal - metered.evaluations) * len(rows) / (metered.evaluations - before)
        most = np.clip(found.climbs, FEWEST_CLIMBS - 1, SIDE_BY_SIDE)
        batch = int(np.clip(affordable, 1, most))
    return found


def _scout(target: Metered, rng: np.random.Generator) -> Findings:
    """Where most of the prior has zero likelihood, it goes on until enough draws have some."""
    origin = origin_of(target, rng)
    count = int(np.clip(SCOUTS_SHARE * target.budget, 1, MOST_SCOUTS))
    scouts, levels = [], []
    for _ in range(max(target.budget // 2 // count, 1)):
        scouts.append(origin.points(even_points(target.dim, count, rng)))
        levels.append(log_densities([target], scouts[-1][None], free=True)[0])
        if np.isfinite(levels).sum() >= min(count / 2, 4 * FEWEST_CLIMBS):
            break
    alive = np.isfinite(levels).ravel()
    return Findings(origin, np.hstack(scouts)[:, alive], np.concatenate(levels)[alive])


def _starts(found: Findings) -> NDArray[np.intp]:
    """The scouts in the order in which to climb from them."""
    places = found.scouts.T / found.spread
    count = min(2 * places.shape[1] + 1, len(places))
    neighbours = KDTree(places).query(places, count)[1]
    on_top = found.levels >= found.levels[neighbours].reshape(len(places), -1).max(axis=1)
    return np.argsort(np.where(on_top, -found.levels, np.inf), kind="stable")


def _climb_from(rows: NDArray[np.intp], found: Findings, terrain: Terrain) -> bool:
    """Add what these climbs find. False if the allowance cut one short."""
    frame = found.peaks[found.log_masses.argmax()].frame if found.peaks else np.diag(found.spread)
    at = Climbers(found.scouts.T[rows], found.levels[rows], np.tile(frame, (len(rows), 1, 1)))
    finished = terrain.climb(at, found.is_known)
    cut_short = ~finished & (not terrain.affords(terrain.step_price))
    for i in sorted(np.flatnonzero(~cut_short), key=lambda i: -at.levels[i]):
        if not _record(Peak(at.points[i], at.levels[i], at.frames[i]), found, terrain):
            return False
        found.climbs += 1
    return not cut_short.any()


def _record(summit: Peak, found: Findings, terrain: Terrain) -> bool:
    """Count a climb for the peak that it reached, which may be new. False if it cannot pay."""
    for _ in range(MEASUREMENTS):
        for peak in found.peaks:
            if peak.holds(summit.point):
                peak.climbs += 1
                return True
        if found.dwarfs(summit):
            return True
        if not terrain.affords(terrain.curvature_price):
            return False
        frame, is_peak = terrain.measured(summit.point, summit.level, summit.frame)
        if not np.isfinite(frame).all():
            break
        if is_peak:
            found.peaks.append(Peak(summit.point, summit.level, frame))
            return True
        at = Climbers(summit.point[None].copy(), np.array([summit.level]), frame[None])
        terrain.climb(at, found.is_known, share=1 / MEASUREMENTS)
        summit = Peak(at.points[0], at.levels[0], at.frames[0])
    found.astray += 1
    return True
