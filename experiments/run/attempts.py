"""Call an estimator: count it, time it, and make whatever it does wrong its own failure."""

import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...methods.draws import Draws
from ...methods.interface import BatchEstimator, Estimate, Estimator, Metered, Target
from ..checks import describe
from ..store.columns import STATUSES, SUMMARIES
from ..store.contents import MOST_PICTURED
from .cases import stream
from .messages import Loss
from .pictures import picture

SCALARS = ("log_evidence", "log_evidence_se", "acceptance", "ess")
Clock = Callable[[], float]


def _cpu_with_children() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


# Windows counts CPU time in ticks of 15.6 ms, which is longer than most estimates take.
_COARSE = sys.platform == "win32"
PROCESS_CLOCK: Clock = time.perf_counter if _COARSE else _cpu_with_children
THREAD_CLOCK: Clock = time.perf_counter if _COARSE else time.thread_time


class Trial(NamedTuple):
    unit: int
    target: Target
    stream: tuple[str, int]
    kept_draws: int = 0


class Outcome(NamedTuple):
    estimate: Estimate
    evaluations: float
    gradients: float
    seconds: float
    seconds_alone: float = np.nan
    timed_out: float = np.nan  # the timeout, if it ran into that
    sketch: str | None = None


@dataclass
class Guard:
    """What earlier processes learnt about a task, and how this one reports its calls."""

    alone: set[int] = field(default_factory=set)  # units of batches that died or hung
    lost: Mapping[int, Loss] = field(default_factory=dict)
    watching: Callable[[list[int]], AbstractContextManager[Any]] = nullcontext


def checked(estimate: Any, dim: int) -> Estimate:
    """A copy of an estimate's numbers. Raises for one that breaks the interface."""
    if not isinstance(estimate, Estimate):
        raise TypeError(f"estimate() returned {type(estimate).__name__}, not an Estimate")
    if estimate.status not in STATUSES:
        raise ValueError(f"unknown status {estimate.status!r}")
    given, copied = vars(estimate), {}
    for name in SUMMARIES:
        if given[name] is not None:
            copied[name] = values = np.array(given[name], dtype=float).ravel()
            if len(values) != dim:
                raise ValueError(f"{name} has shape {np.shape(given[name])} for {dim} parameters")
    for name in SCALARS:
        if given[name] is not None:
            copied[name] = float(given[name])
    if estimate.draws is not None and not isinstance(estimate.draws, Draws):
        raise TypeError(f"draws must be a Draws, not {type(estimate.draws).__name__}")
    if type(estimate.draws) is Draws and estimate.draws.values.shape[2] != dim:
        raise ValueError(f"draws has shape {estimate.draws.values.shape} for {dim} parameters")
    return Estimate(**copied, status=estimate.status, note=str(estimate.note))


class _Streams(Sequence[np.random.Generator]):
    """Seeding takes longer than a small grid does, so it waits until a method asks."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        self._names, self.seconds = [trial.stream for trial in trials], 0.0

    @cached_property
    def _generators(self) -> list[np.random.Generator]:
        start = THREAD_CLOCK()
        generators = [stream(*name) for name in self._names]
        self.seconds = THREAD_CLOCK() - start
        return generators

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, index: Any) -> Any:
        return self._generators[index]


@dataclass
class Caller:
    estimator: Estimator
    budget: int
    gradient_cost: int
    guard: Guard
    _pictures: dict[int, str | None] = field(default_factory=dict)  # a timed unit is called again

    def alone(self, trial: Trial, clock: Clock = PROCESS_CLOCK) -> Outcome:
        if loss := self.guard.lost.get(trial.unit):
            failure = Estimate(status="failed", note=loss.note)
            return Outcome(failure, np.nan, np.nan, loss.timeout, timed_out=loss.timeout)
        metered, rng = trial.target.metered(self.budget, self.gradient_cost), stream(*trial.stream)
        with self.guard.watching([trial.unit]), np.errstate():  # which undoes any np.seterr
            start = clock()
            try:
                estimate = self.estimator.estimate(metered, self.budget, rng)
                return self._outcome(estimate, trial, metered, clock() - start)
            except (Exception, SystemExit) as error:
                failure = Estimate(status="failed", note=describe(error))
                return Outcome(failure, metered.evaluations, metered.gradients, clock() - start)

    def together(self, trials: Sequence[Trial], clock: Clock = PROCESS_CLOCK) -> list[Outcome]:
        """In one batch if that works, so that a failure costs only its own replicate."""
        suspect = any(trial.unit in self.guard.alone for trial in trials)
        if len(trials) > 1 and not suspect and isinstance(self.estimator, BatchEstimator):
            metered, rngs = (
                [trial.target.metered(self.budget, self.gradient_cost) for trial in trials],
                _Streams(trials),
            )
            with self.guard.watching([trial.unit for trial in trials]), np.errstate():
                start = clock()
                try:
                    estimates = self.estimator.estimate_batch(list(metered), self.budget, rngs)
                    share = max(clock() - start - rngs.seconds, 0) / len(trials)
                    return [
                        self._outcome(*own, share)
                        for own in zip(estimates, trials, metered, strict=True)
                    ]
                except (Exception, SystemExit):
                    pass
        return [self.alone(trial, clock) for trial in trials]

    def _outcome(self, estimate: Any, trial: Trial, metered: Metered, seconds: float) -> Outcome:
        metered.spend(0)  # in case the estimator caught the refusal
        copy = checked(estimate, trial.target.dim)
        if trial.kept_draws and estimate.draws is not None:
            with suppress(ValueError):  # such as no weight at all. Keeping draws changes no status
                draws = replace(estimate.draws, names=trial.target.names).thinned(trial.kept_draws)
                copy = replace(copy, draws=draws)
        _, replicate = trial.stream
        if replicate == 0 and trial.unit < MOST_PICTURED and trial.unit not in self._pictures:
            self._pictures[trial.unit] = picture(estimate, trial.target)
        sketch = self._pictures.get(trial.unit)
        return Outcome(copy, metered.evaluations, metered.gradients, seconds, sketch=sketch)
