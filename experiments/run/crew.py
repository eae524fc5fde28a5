"""Spread a task over the cores with helper processes, where Python's lock rules out threads.

Helpers only save time. If anything goes wrong in one, they are all dismissed and the worker does
the rest of the task itself, so a death, a timeout or an error is blamed just as on one core.
"""

import contextlib
import sys
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import wait

import numpy as np
import psutil

from ..store.columns import ANSWERS
from .helper import Assistant, Helper, Order, Unfit
from .memory import resident, room_for_helpers
from .reads import Reads
from .task import Batch, Rest

_LEAST = 0.1  # seconds of work in a task. Less is done by the time that it is handed out
_TO_FORK, _TO_SPAWN = 0.5, 3.0  # seconds of work, in one task or several, that pay for helpers
_AHEAD = 8  # batches a process that may be done before an earlier one is, and so be unsaved
_TICK = 0.05  # seconds


class Crew:
    """The worker's helpers. They stay from task to task, and keep the cases that they posed."""

    def __init__(self, inherited: Assistant, fresh: Callable[[], Assistant], reads: Reads) -> None:
        """A forked helper has the worker's problem and compiled code. Another builds its own."""
        self._inherited, self._fresh, self._reads = inherited, fresh, reads
        self._helpers: list[Helper] = []
        self._held = _lost_in_a_fork()
        self._unshared = 0.0  # seconds of work that helpers could have shortened
        self._resting = 0  # the worker's memory before its first estimate

    def note_resting_memory(self) -> None:
        self._resting = self._resting or resident()

    def share(self, order: Order, cores: int, rest: Rest) -> Iterator[Batch]:
        """The batches of the rest of a task, in order."""
        helpers = self._hire(min(cores, len(rest.units)) - 1, rest)
        batches = rest.batches(len(helpers) + 1)
        sharing = _Sharing(order, rest, helpers, self._reads, deque(batches))
        try:
            for index, units in enumerate(batches):
                try:
                    batch = sharing.result(units)
                except Unfit:
                    self._dismiss()
                    self._unshared = 0.0
                    for own in batches[index:]:
                        yield sharing.done.pop(own, None) or rest.race.batched(own)
                    return
                yield batch
        except BaseException:
            self._dismiss()
            raise

    def _hire(self, wanted: int, rest: Rest) -> list[Helper]:
        """As many as pay for their start, and fit in the memory."""
        if rest.seconds < _LEAST:
            return []
        self._unshared += rest.seconds
        forked = sys.platform == "linux" and _lost_in_a_fork() == self._held
        if not self._helpers and self._unshared < (_TO_FORK if forked else _TO_SPAWN):
            return []
        room = room_for_helpers(forked, self._resting, rest.batch_bytes(wanted + 1))
        self._dismiss(keep=room)
        assistant = (lambda: self._inherited) if forked else self._fresh
        with contextlib.suppress(OSError):  # the system allows no more processes
            while len(self._helpers) < min(wanted, room):
                self._helpers.append(Helper(forked, assistant))
        return self._helpers[:wanted]

    def _dismiss(self, keep: int = 0) -> None:
        while len(self._helpers) > keep:
            self._helpers.pop().dismiss()


def _lost_in_a_fork() -> tuple[int, set[str]]:
    """A fork has no other threads, which hangs JAX, and shares its place in each open file."""
    process = psutil.Process()
    files = process.open_files() if sys.platform == "linux" else []
    return process.num_threads(), {own.path for own in files if "/.work/locks/" not in own.path}


@dataclass
class _Sharing:
    """The worker takes batches too, and looks after its helpers between them."""

    order: Order
    rest: Rest
    helpers: list[Helper]
    reads: Reads
    to_do: deque[range]
    done: dict[range, Batch] = field(default_factory=dict)

    def result(self, units: range) -> Batch:
        while units not in self.done:
            self._collect(units)
            may_go_on = len(self.done) < _AHEAD * (len(self.helpers) + 1)
            is_next = bool(self.to_do) and (may_go_on or self.to_do[0] == units)
            own = self.to_do.popleft() if is_next and units not in self.done else None
            if may_go_on:
                self._hand_out()
            if own is None and any(units in h.pending and not h.warm for h in self.helpers):
                own = units  # sooner than wait for a helper that is still starting
            if own is not None:
                self.done[own] = self.rest.race.batched(own)
            elif units not in self.done:
                wait([helper.pipe for helper in self.helpers], _TICK)
        return self.done.pop(units)

    def _collect(self, awaited: range) -> None:
        sample = self.rest.sample
        for helper in self.helpers:
            for batch, opened, written in helper.answers():
                self.reads.add(opened, written)
                if helper.order is not self.order:
                    continue
                if batch.units == sample.units and not _same(batch, sample):
                    raise Unfit
                if batch.units.start >= awaited.start:
                    self.done[batch.units] = batch

    def _hand_out(self) -> None:
        for helper in self.helpers:
            if helper.order is not self.order and not helper.pending and self.to_do:
                helper.begin(self.order)
                # A method with a state or randomness of its own shows when it repeats a replicate.
                # A batch is bound to have none, and may take no longer than that replicate.
                if not (helper.warm and self.rest.race.batches):
                    helper.ask(self.rest.sample.units)
                helper.ask(self.to_do.popleft())
        for helper in self.helpers:
            # A second batch keeps it busy while the worker is, but would draw out the task's end.
            queued = 2 if len(self.to_do) > len(self.helpers) else 1
            while helper.order is self.order and len(helper.pending) < queued and self.to_do:
                helper.ask(self.to_do.popleft())


def _same(one: Batch, other: Batch) -> bool:
    numbers = ([batch.rows[name] for name in (*ANSWERS, "evaluations")] for batch in (one, other))
    return np.array_equal(*(np.array(own, dtype=float) for own in numbers), equal_nan=True)
