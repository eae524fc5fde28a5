"""Run a task: a few replicates alone, for their time, and the rest in batches."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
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
_THREADS_FROM = 4_000  # numbers per estimate; below it the time goes to Python, under its lock
_UNBATCHED = 4  # few, so that a slow method's work is saved often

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
        batches = isinstance(self.caller.estimator, BatchEstimator)
        for rows in _alike([case.target for case in posed]) if batches else [range(len(units))]:
            outcomes.update(zip(rows, self.caller.together([trials[i] for i in rows], clock)))
        return self._scored(units, posed, [outcomes[i] for i in range(len(units))])

    def _scored(self, units: range, posed: list[Case], outcomes: list[Outcome]) -> Batch:
        groups, dim = self.cases.groups, self.cases.get([0])[0].target.dim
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


def run_task(race: Race, units: range, threads: int) -> Iterator[Batch]:
    """Scored rows, a batch at a time and in order."""
    while units and units.start < _TIMED_UNITS:
        yield (batch := race.timed(units.start))
        enough, units = units.start > 0 and batch.rows["seconds"][0] > _LONG, units[1:]
        if enough:
            break
    if not units:
        return
    estimator, first = race.caller.estimator, race.cases.get([0])[0].target
    numbers = race.caller.budget * (first.dim + 1)
    # Only compiled code releases Python's lock, and a user's functions may not be thread-safe.
    threaded = isinstance(estimator, Batched) and estimator.threaded and first.kernel is not None
    suspect = bool(race.caller.guard.alone)  # a death must have only one possible cause
    threads = threads if threaded and numbers >= _THREADS_FROM and not suspect else 1
    size = _batch_size(first, numbers) if isinstance(estimator, BatchEstimator) else _UNBATCHED
    batches = _split(units, min(size, -(-len(units) // threads)), race.caller.guard.lost)
    if threads == 1:
        yield from map(race.batched, batches)
        return
    pool = ThreadPoolExecutor(threads)
    try:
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
