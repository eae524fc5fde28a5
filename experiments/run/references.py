"""Work out what a problem's truth lacks: once for each data set, and outside any method's time."""

import threading
import time
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...methods.interface import Target
from ..checks import warn
from ..plan.fingerprint import digest
from ..plan.jobs import METHOD_SOURCE, Job
from ..problems.free_scale import FreeScale
from ..problems.interface import Truth
from ..problems.reference.completion import completed, from_fields
from ..store.folder import Store
from ..store.truths import read_truth, truth_path, write_truth
from .cases import Group, Unanswered, stream

_QUIET = 20.0  # seconds between two lines about the wait
_SHORT = 3.0  # seconds: a wait that needs no line


@dataclass
class References:
    job: Job
    store: Store
    quiet: ClassVar[bool] = False  # in a helper process, since the worker tells of the wait
    _count: int = 0  # worked out by this process
    _seconds: float = 0.0
    _told: float = -np.inf

    def complete(self, case: Unanswered) -> Truth:
        group, target = case.group, case.target
        name = digest(group.settings, case.mark)
        key = digest(name, group.problem.reference_budget, self._code(), _probes(target))
        path = truth_path(self.store, key)
        if not path.is_file():
            with self.store.lock(path.stem):  # a parallel job waits, and then finds the file
                if not path.is_file():
                    write_truth(self.store, path, self._record(case, name))
        found = from_fields(read_truth(self.store, path)["truth"])
        return completed(case.given, found, target, group.problem.no_evidence)

    def _code(self) -> dict[str, str]:
        """A truth may be stored before any row is, and the problem then be edited."""
        of_methods = METHOD_SOURCE, "the version of"  # which differ between jobs on one data set
        return {k: mark for k, mark in self.job.sources.items() if not k.startswith(of_methods)}

    def _record(self, case: Unanswered, name: str) -> dict[str, Any]:
        from ..problems.reference.working_out import worked_out  # which is slow to load

        group, problem, start = case.group, self.job.settings["problem"], time.monotonic()
        streams: dict[str, str] = {}

        def own_stream(user: str) -> np.random.Generator:
            return stream(streams.setdefault(user, digest("reference", name, user)), 0)

        line = f"working out the truth of problem {problem}; it can take millions of evaluations"
        notice = threading.Timer(_SHORT, warn, [line])
        if not (self._count or self.quiet):
            notice.start()
        try:
            record = worked_out(case.target, int(group.problem.reference_budget), own_stream)
        finally:
            notice.cancel()
        self._count += 1
        self._seconds += time.monotonic() - start
        if not self.quiet:
            self._tell_the_wait(group, case.replicate)
        place = {"problem": problem, "group": group.name, "replicate": case.replicate}
        return place | record | {"streams": streams}

    def _tell_the_wait(self, group: Group, replicate: int) -> None:
        left = 0 if group.problem.fixed else self.job.config["replicates"] - replicate - 1
        each = self._seconds / self._count
        # The first also pays for loading and compiling, so it foretells little unless it is slow.
        settled = self._count > 1 or each > _QUIET
        if settled and left * each > _SHORT and time.monotonic() > self._told + _QUIET:
            self._told = time.monotonic()
            warn(
                f"each data set needs a truth of its own, at {each:.2g} s each: up to {left:,} "
                f"more, or {_duration(left * each)}. They are kept if you stop; fewer replicates "
                "need fewer"
            )


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} minutes"


def _probes(target: Target) -> list[str]:
    """The density at a few points, which tells apart data that only the model itself holds."""
    u = np.random.default_rng(0).normal(size=(8, target.dim))
    try:
        with np.errstate(all="ignore"):
            levels = target.log_density(FreeScale(target.bounds).place(u)[0])
    except (ValueError, ArithmeticError):
        return []
    return [f"{level:.9g}" for level in levels]  # another processor may round differently
