"""What the worker process does: build a job's problem and methods, and store the missing rows."""

import contextlib
import math
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from filelock import Timeout
from joblib import cpu_count

from ...methods.interface import Estimator
from ..checks import UserError
from ..plan.building import build
from ..plan.config import TRIALS, identity
from ..plan.fingerprint import digest
from ..plan.jobs import Job, Task, plug_ins
from ..problems.interface import as_problem
from ..problems.selfcheck import check_problem
from ..store.columns import Rows
from ..store.draws import write_draws
from ..store.folder import Store
from ..store.journal import write_piece
from .attempts import Caller, Guard
from .cases import Cases, Group, blamed, repeats_itself
from .crew import Crew
from .helper import Answer, Assistant, Order, Watching
from .reads import Reads
from .references import References
from .task import Batch, Race, run_task

_SAVE_EVERY = 1.0  # seconds
_CHECKED_DATA_SETS = 3


class Work:
    def __init__(
        self, guard_of: Callable[[str], Guard] = lambda _: Guard(), helped: bool = False
    ) -> None:
        self._guard_of, self._reads = guard_of, Reads()
        self._crew = Crew(self.assist, _new_assistant, self._reads) if helped else None
        self._outside_tasks: tuple[list[Any], Any] | None = None  # see `_contained`
        self._groups: tuple[str, list[Group]] | None = None
        self._cases: tuple[tuple[str, Path], Cases] | None = None

    def check(self, jobs: list[Job]) -> None:
        """Building the estimators also compiles them, once, before a launcher starts workers."""
        for job in jobs:
            self._reads.watch(job)
            for name in job.config["methods"]:
                with _contained():
                    _estimator(job, name)
        for job in {job.cases: job for job in jobs}.values():
            cases = Cases(self._groups_of(job), lambda case: case.given)  # the rest can wait
            if plug_ins(job.config["problem"]):
                _check_against_itself(cases.groups[0])
            cases.get([0])

    def recompute(self, job: Job, store: Store, task: Task, unit: int) -> Rows:
        self._reads.watch(job)
        with _contained():
            return self._race(job, store, task).batched(range(unit, unit + 1)).rows

    def run(self, job: Job, store: Store, threads: int | None) -> None:
        self._reads.watch(job)
        threads, waiting = threads or cpu_count(), []
        for task in job.tasks:  # another job may be at work on a shared task: leave that for last
            try:
                with store.lock(task.key).acquire(blocking=False):
                    self._complete(store, job, task, threads)
            except Timeout:
                waiting.append(task)
        for task in waiting:
            with store.lock(task.key):
                self._complete(store, job, task, threads)

    @contextlib.contextmanager
    def assist(self, order: Order, watching: Watching) -> Iterator[Callable[[range], Answer]]:
        """In a helper process: compute batches of a task for the worker."""
        References.quiet = True
        self._guard_of = lambda _: Guard(watching=watching)
        self._reads.watch(order.job)
        with _contained():
            os.chdir(order.folder)
            if self._outside_tasks:  # it was forked within some method's task
                filters, errors = self._outside_tasks
                warnings.resetwarnings()
                cast(list[Any], warnings.filters).extend(filters)
                np.seterr(**errors)
            race = self._race(order.job, order.store, order.task)
            yield lambda units: Answer(race.batched(units), *self._reads.taken())

    def _groups_of(self, job: Job) -> list[Group]:
        """Building a problem may compile a model."""
        if self._groups is None or self._groups[0] != job.cases:
            self._groups = job.cases, _groups(job)
        return self._groups[1]

    def _cases_of(self, job: Job, store: Store) -> Cases:
        if self._cases is None or self._cases[0] != (job.cases, store.folder):
            cases = Cases(self._groups_of(job), References(job, store).complete)
            self._cases = (job.cases, store.folder), cases
        return self._cases[1]

    def _race(self, job: Job, store: Store, task: Task) -> Race:
        estimator, guard = _estimator(job, task.method), self._guard_of(task.key)
        caller = Caller(estimator, task.budget, job.config["gradient_cost"], guard)
        method = [task.method, identity(job.config["methods"][task.method])]
        kept = job.units_with_draws, job.config["draws"]["size"]
        return Race(caller, self._cases_of(job, store), task.key, method, *kept)

    def _complete(self, store: Store, job: Job, task: Task, threads: int) -> None:
        self._outside_tasks = list(warnings.filters), np.geterr()
        order = Order(job, store, task, sys.path, os.getcwd())
        with _contained():
            for units in store.missing(job, task):
                race = self._race(job, store, task)
                share = None
                if self._crew:
                    self._crew.note_resting_memory()
                    share = partial(self._crew.share, order, threads)
                for batches in _in_pieces(run_task(race, units, threads, share), race.caller.guard):
                    self._reads.record(job, store)
                    _save(store, job, task, batches)


def _new_assistant() -> Assistant:
    return Work().assist


@contextlib.contextmanager
def _contained() -> Iterator[None]:
    """What a method sets for the whole process, as it loads or runs, ends with its task."""
    with np.errstate(), warnings.catch_warnings(), contextlib.chdir(os.getcwd()):
        yield


def _estimator(job: Job, name: str) -> Estimator:
    key = f"methods.{name}"
    estimator = build(key, job.spec(key), job.objects.get(key))
    if not isinstance(estimator, Estimator):
        raise UserError(f"{key} has no estimate(target, budget, rng)")
    return estimator


def _groups(job: Job) -> list[Group]:
    spec, packed = job.config["problem"], job.objects.get("problem")
    names = job.settings["problem"], job.settings["prior"]
    shared = {"prior": build("prior", spec["prior"])} if job.settings["prior"] else {}
    trials = spec[TRIALS] if type(spec.get(TRIALS)) is int else math.nan
    groups = []
    for name, own in job.groups:
        built = build("problem", spec, packed, **shared, **own)
        try:
            problem = as_problem(built)
        except ValueError as error:
            raise blamed(error) from None
        settings = names, identity(spec | own), name
        key = digest(*settings, job.config["seed"])
        groups.append(Group(name, problem, digest(*settings), key, trials))
    return groups


def _check_against_itself(group: Group) -> None:
    try:
        if not repeats_itself(group):
            raise ValueError(
                "the problem's simulate(rng) gave two data sets from one seed; draw only from rng"
            )
        for replicate in range(1 if group.problem.fixed else _CHECKED_DATA_SETS):
            check_problem(group.problem, group.simulate(replicate))
    except Exception as error:
        raise blamed(error) from None


def _in_pieces(batches: Iterator[Batch], guard: Guard) -> Iterator[list[Batch]]:
    """About a second's work at a time. A lost replicate is a piece of its own."""
    piece: list[Batch] = []
    saved = time.monotonic()
    for batch in batches:
        lost = batch.units.start in guard.lost
        if lost and piece:
            yield piece
            piece = []
        piece.append(batch)
        if lost or time.monotonic() - saved > _SAVE_EVERY:
            yield piece
            piece, saved = [], time.monotonic()
    if piece:
        yield piece


def _save(store: Store, job: Job, task: Task, batches: list[Batch]) -> None:
    units = range(batches[0].units.start, batches[-1].units.stop)
    with_draws = range(units.start, min(units.stop, job.units_with_draws))
    if with_draws and math.isnan(batches[0].rows["timed_out"][0]):
        draws: dict[Any, Any] = {k: v for batch in batches for k, v in batch.draws.items()}
        write_draws(store, task.key, with_draws, job.config["draws"]["size"], draws)
    write_piece(store, task.key, units, [batch.rows for batch in batches])
