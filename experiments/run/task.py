"""Run a task: a few replicates alone, for their time, and the rest in batches."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ...methods.draws import Draws
from ...methods.interface import Batched, BatchEstimator, Target
from ..checks import UserError
from ..plan.fingerprint import digest
from ..store.columns import REPLICATES_BY_PARAMETER, Rows
from .attempts import PROCESS_CLOCK, THREAD_CLOCK, Caller, Clock, Outcome, Trial
from .cases import Case, Cases
from .scoring import score

LANES = 112  # enough to fill SIMD; a power of two would make the chains collide in the cache
_BATCH_NUMBERS = 20_000_000
_NUMBERS_OF_ALL_THREADS = 3 * _BATCH_NUMBERS  # 480 MB
_THREADS_FROM = 4_000  # numbers per estimate; below it the time goes to Python, under its lock
_UNBATCHED = 4  # few, so that a slow method's work is saved often
_SHARED_BATCH = 0.1  # seconds. Short, so that processes finish together; long beside handing it out
_BATCH_GAIN = 5  # a cautious guess at how much faster an estimate is in a batch than alone

# The first units are timed alone, each as the best of a few calls, since caches start cold.
_TIMED_UNITS, _CALLS = 3, 3
_LONG = 0.05  # seconds. A call this long is not repeated, and two of them are enough


class Batch(NamedTuple):
    units: range
    rows: Rows
    draws: dict[tuple[str | None, int], Draws]  # by group and replicate


@dataclass
class Race:
    """One method on a cell's cases, at one budget."""

    caller: Caller
    cases: Cases
    task: str
    method: Any  # its name and settings, which its random streams depend on
    units_with_draws: int = 0
    kept_draws: int = 0

    def __post_init__(self) -> None:
        budget = self.caller.budget
        self._keys = [digest(group.key, self.method, budget) for group in self.cases.groups]

    @property
    def batches(self) -> bool:
        return isinstance(self.caller.estimator, BatchEstimator)

    @property
    def _first(self) -> Target:
        return self.cases.get([0])[0].target

    @property
    def numbers(self) -> int:
        """Those of one estimate's chain."""
        return self.caller.budget * (self._first.dim + 1)

    @property
    def gains_from_threads(self) -> bool:
        """Only compiled code releases Python's lock, and a user's may not be thread-safe."""
        estimator = self.caller.estimator
        threaded = isinstance(estimator, Batched) and estimator.threaded
        return threaded and self._first.kernel is not None and self.numbers >= _THREADS_FROM

    def batch_size(self, units: range, cores: int) -> int:
        size = _batch_size(self._first, self.numbers) if self.batches else _UNBATCHED
        return min(size, -(-len(units) // cores))

    def _trials(self, units: range, posed: list[Case]) -> list[Trial]:
        trials = []
        for unit, case in zip(units, posed):
            replicate, index = divmod(unit, len(self._keys))
            kept = self.kept_draws if unit < self.units_with_draws else 0
            trials.append(Trial(unit, case.target, (self._keys[index], replicate), kept))
        return trials

    def timed(self, unit: int) -> Batch:
        units = range(unit, unit + 1)
        posed = self.cases.get(units)
        [trial] = self._trials(units, posed)
        outcome = self.caller.alone(trial)
        if outcome.estimate.status in ("ok", "unreliable"):
            times = [outcome.seconds]
            while len(times) < _CALLS and min(times) < _LONG:
                times.append(self.caller.alone(trial._replace(kept_draws=0)).seconds)
            outcome = outcome._replace(seconds_alone=min(times))
        return self._scored(units, posed, [outcome])

    def batched(self, units: range, clock: Clock = PROCESS_CLOCK) -> Batch:
        posed = self.cases.get(units)
        trials, outcomes = self._trials(units, posed), {}
        targets = [case.target for case in posed]
        for rows in _alike(targets) if self.batches else [range(len(units))]:
            outcomes.update(zip(rows, self.caller.together([trials[i] for i in rows], clock)))
        return self._scored(units, posed, [outcomes[i] for i in range(len(units))])

    def _scored(self, units: range, posed: list[Case], outcomes: list[Outcome]) -> Batch:
        groups, dim = self.cases.groups, self._first.dim
        if any(case.target.dim != dim for case in posed):
            raise UserError("problem: its data sets differ in their number of parameters")
        places = [(groups[unit % len(groups)].name, unit // len(groups)) for unit in units]
        estimates, evaluations, gradients, seconds, alone, timed_out, sketches = zip(*outcomes)
        if groups[0].problem.no_evidence:
            estimates = [replace(own, log_evidence=None, log_evidence_se=None) for own in estimates]
        detailed = [replicate < REPLICATES_BY_PARAMETER for _, replicate in places]
        rows: Rows = {
            **score(estimates, [case.truth for case in posed], dim, detailed),
            "dim": [dim] * len(units),
            "group": [group for group, _ in places],
            "n": [case.trials for case in posed],
            "z": [case.successes for case in posed],
            "replicate": [replicate for _, replicate in places],
            "evaluations": evaluations,
            "gradients": gradients,
            "seconds": seconds,
            "seconds_alone": alone,
            "timed_out": timed_out,
            "task": [self.task] * len(units),
            "data_id": [case.data_id for case in posed],
            "names": [
                json.dumps(case.target.names) if replicate == 0 else None
                for case, (_, replicate) in zip(posed, places)
            ],
            "sketch": sketches,
        }
        draws = {place: e.draws for place, e in zip(places, estimates) if e.draws is not None}
        return Batch(units, rows, draws)


class Rest(NamedTuple):
    """What is left of a task, with a unit that was computed alone to judge it by."""

    race: Race
    units: range
    sample: Batch
    pace: float  # that unit's seconds

    @property
    def seconds(self) -> float:
        return self.pace * len(self.units) / (_BATCH_GAIN if self.race.batches else 1)

    def _size(self, processes: int) -> int:
        if processes == 1 or self.race.batches:
            return self.race.batch_size(self.units, processes)
        return max(1, int(_SHARED_BATCH / self.pace))

    def batches(self, processes: int) -> list[range]:
        return list(_split(self.units, self._size(processes), ()))

    def batch_bytes(self, processes: int) -> int:
        """What a batch holds beyond a single estimate."""
        return 8 * self.race.numbers * (self._size(processes) - 1) * self.race.batches


Share = Callable[[Rest], Iterator[Batch]]


def run_task(race: Race, units: range, cores: int, share: Share | None = None) -> Iterator[Batch]:
    """Scored rows, a batch at a time and in order. `share` spreads what threads cannot."""
    sample, pace = None, 0.0
    while units and units.start < _TIMED_UNITS:
        sample, pace = _paced(partial(race.timed, units.start), _CALLS)
        yield sample
        enough, units = units.start > 0 and sample.rows["seconds"][0] > _LONG, units[1:]
        if enough:
            break
    if not units:
        return
    guard = race.caller.guard
    if cores > 1 and not guard.alone:  # a death must have only one possible cause
        if race.gains_from_threads:
            yield from _in_threads(race, units, cores)
            return
        if share is not None:
            if sample is None:  # the task is being resumed
                sample, pace = _paced(partial(race.batched, units[:1]), 1)
                yield sample
                units = units[1:]
            yield from share(Rest(race, units, sample, pace)) if units else ()
            return
    yield from map(race.batched, _split(units, race.batch_size(units, 1), guard.lost))


def _paced(compute: Callable[[], Batch], most_calls: int) -> tuple[Batch, float]:
    """One unit, and at least how long another takes, with its truth and its scoring."""
    start = time.perf_counter()
    batch = compute()
    return batch, max(batch.rows["seconds"][0], (time.perf_counter() - start) / most_calls)


def _in_threads(race: Race, units: range, threads: int) -> Iterator[Batch]:
    size = race.batch_size(units, threads)
    held = min(size * race.numbers, _BATCH_NUMBERS)  # a grid with more goes through them in tiles
    pool = ThreadPoolExecutor(min(threads, _NUMBERS_OF_ALL_THREADS // held))
    try:
        batches = _split(units, size, ())
        yield from pool.map(lambda batch: race.batched(batch, THREAD_CLOCK), batches)
    finally:
        pool.shutdown(cancel_futures=True)


def _batch_size(target: Target, numbers: int) -> int:
    wanted = 2 * LANES if target.kernel is None or numbers < _THREADS_FROM else LANES
    size = max(1, min(wanted, _BATCH_NUMBERS // numbers))
    return size - size % 16 or size


def _split(units: range, size: int, lost: Any) -> Iterator[range]:
    """A lost unit is a batch of its own."""
    for _, run in groupby(units, lambda unit: unit if unit in lost else None):
        own = list(run)
        for start in range(own[0], own[-1] + 1, size):
            yield range(start, min(start + size, own[-1] + 1))


def _alike(targets: list[Target]) -> list[list[int]]:
    """The targets that can share a batch. A user's problem may fit its prior to each data set."""
    rows: dict[bytes, list[int]] = {}
    for i, target in enumerate(targets):
        marks = [target.bounds]
        if (kernel := target.kernel) is not None:
            marks.append(kernel.constants)
        else:
            if target.prior_transform is not None:
                marks.append(target.prior_transform(np.repeat([[0.2], [0.9]], target.dim, axis=1)))
            if target.conjugate is not None:
                marks += target.conjugate[:3]
        rows.setdefault(b"".join(np.asarray(mark).tobytes() for mark in marks), []).append(i)
    return list(rows.values())
