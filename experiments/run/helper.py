"""A process that computes batches for the worker. It stores nothing, and is never blamed."""

import contextlib
import gc
import math
import multiprocessing
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from multiprocessing.connection import wait
from typing import Any, NamedTuple

import numpy as np

from ..plan.jobs import Job, Task
from ..store.folder import Store
from .task import Batch
from .worker import kill_family

Watching = Callable[[list[int]], AbstractContextManager[Any]]


class Order(NamedTuple):
    job: Job
    store: Store
    task: Task
    module_path: list[str]
    folder: str  # the working one


class Answer(NamedTuple):
    batch: Batch
    opened: set[str]  # files; see `reads.Reads`
    written: set[str]


# A context in which a function computes the batches of an order.
Assistant = Callable[[Order, Watching], AbstractContextManager[Callable[[range], Answer]]]


class Unfit(Exception):
    """A helper died, hung, met an error, or does not give the worker's numbers."""


class Helper:
    def __init__(self, forked: bool, assistant: Callable[[], Assistant]) -> None:
        context: Any = multiprocessing.get_context("fork" if forked else "spawn")
        self.pipe, theirs = context.Pipe()
        self._deadline = context.RawValue("d", math.inf)  # of the estimate in progress
        self._process = context.Process(target=_serve, args=(theirs, self._deadline, assistant))
        self._process.start()
        theirs.close()
        self.warm = forked  # whether it has loaded its libraries
        self.order: Order | None = None
        self.pending: deque[range] = deque()

    def begin(self, order: Order) -> None:
        self.order = order
        self._send(order)

    def ask(self, units: range) -> None:
        self.pending.append(units)
        self._send(units)

    def _send(self, message: Order | range) -> None:
        with contextlib.suppress(OSError):  # `answers` reports the death
            self.pipe.send(message)

    def answers(self) -> Iterator[Answer]:
        """Those that have arrived."""
        while self.pending and self.pipe.poll():
            try:
                answer = self.pipe.recv()
            except (EOFError, OSError):
                raise Unfit from None
            if answer is None:
                raise Unfit
            self.pending.popleft()
            self.warm = True
            yield answer
        if time.monotonic() > self._deadline.value or not self._process.is_alive():
            raise Unfit

    def dismiss(self) -> None:
        if self._process.is_alive():
            kill_family(self._process.pid)
        self._process.join()
        self._process.close()
        self.pipe.close()


def _serve(pipe: Any, deadline: Any, assistant: Callable[[], Assistant]) -> None:
    threading.Thread(target=_end_with_the_worker, daemon=True).start()
    gc.freeze()  # or collecting would make a fork copy every page that holds an object
    np.random.seed()  # noqa: NPY002  or each fork would repeat the same "random" numbers

    @contextlib.contextmanager
    def watching(_: list[int]) -> Iterator[None]:
        deadline.value = time.monotonic() + timeout
        yield
        if time.monotonic() > deadline.value:  # the worker was too busy to notice
            raise Unfit
        deadline.value = math.inf

    try:
        assist, message = assistant(), pipe.recv()
        while True:
            sys.path[:], timeout = message.module_path, message.job.config["timeout"]
            with assist(message, watching) as answer:
                while isinstance(message := pipe.recv(), range):
                    pipe.send(answer(message))
    except BaseException:  # the worker meets the same error, and reports it
        with contextlib.suppress(OSError):
            pipe.send(None)
        threading.Event().wait()  # to be killed along with whatever the method has started


def _end_with_the_worker() -> None:
    worker: Any = multiprocessing.parent_process()
    wait([worker.sentinel])
    kill_family(os.getpid())
