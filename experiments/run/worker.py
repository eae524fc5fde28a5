"""Run estimates in a process of their own, and find out whose fault it is when that dies or hangs.

The process says which replicates it is working on. After a death or a timeout it starts again and
takes those one at a time, until a single replicate has timed out, or has died twice.
"""

import atexit
import contextlib
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections import Counter, defaultdict
from typing import IO, Any

import psutil

from ..checks import UserError
from .messages import Call, Loss, Reply, Request, Return

# The harness spreads replicates over the cores; BLAS threads would only compete with it.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# glibc then reuses a batch's memory, where it would return it and fault it in again.
_KEEP_MEMORY = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "536870912",
}
_TICK = 0.05  # seconds
_DEATHS_TO_BLAME = 2  # the first may be a kill from outside


def kill_family(pid: int) -> None:
    """A process with whatever a method has started, which would go on using the processor."""
    family = []
    with contextlib.suppress(psutil.Error):
        family = [psutil.Process(pid)]
        family += family[0].children(recursive=True)
    for process in sorted(family, key=lambda process: process.pid == os.getpid()):  # oneself last
        with contextlib.suppress(psutil.Error):
            process.kill()


class _Stopped(Exception):
    """The process died, or ran out of time if `cause` is None, during these calls."""

    def __init__(self, calls: list[Call], cause: str | None) -> None:
        self.calls, self.cause = calls, cause


class _Process:
    def __init__(self) -> None:
        same_modules = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        self.popen: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | _KEEP_MEMORY | same_modules,
        )
        self._replies: queue.SimpleQueue[Reply | None] = queue.SimpleQueue()
        self._calls: dict[int, Call] = {}  # those in progress, by thread
        self._reader = threading.Thread(target=self._read, args=[self.popen.stdout], daemon=True)
        self._reader.start()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                message = pickle.load(pipe)
                if isinstance(message, Call):
                    self._calls[message.thread] = message
                elif isinstance(message, Return):
                    del self._calls[message.thread]
                else:
                    self._replies.put(message)
        self._replies.put(None)

    def send(self, request: Request) -> None:
        with contextlib.suppress(OSError):  # `reply` reports the death
            self.popen.stdin.write(pickle.dumps(request))
            self.popen.stdin.flush()

    def reply(self, timeout: float) -> Reply:
        """Time is counted in ticks, so that a suspended sweep does not run out of it."""
        ages: dict[int, tuple[Call, int]] = {}
        while True:
            try:
                if (reply := self._replies.get(timeout=_TICK)) is not None:
                    return reply
                raise self._death()
            except queue.Empty:
                if self.popen.poll() is not None:  # a child of the method may hold the pipe open
                    raise self._death() from None
            for thread, call in self._calls.copy().items():
                known, ticks = ages.get(thread, (None, 0))
                ticks = ticks + 1 if known is call else 0
                ages[thread] = call, ticks
                if ticks * _TICK >= timeout:
                    raise _Stopped([call], None)

    def _death(self) -> _Stopped:
        code = self.popen.wait()
        self._reader.join(timeout=1)
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        return _Stopped(list(self._calls.values()), f"its process died ({cause})")

    def kill(self) -> None:
        if self.popen.poll() is None:
            kill_family(self.popen.pid)
        self.popen.wait()
        with contextlib.suppress(OSError):
            self.popen.stdin.close()
        self._reader.join(timeout=1)


class Worker(threading.local):
    """Each thread's process lives from job to job, since Numba loads slower than most jobs run."""

    def __init__(self) -> None:
        self._process: _Process | None = None
        atexit.register(self.stop)

    def start(self) -> _Process:
        if self._process is not None and self._process.popen.poll() is not None:
            self.stop()
        self._process = self._process or _Process()
        return self._process

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process = None

    def do(self, action: str, *arguments: Any, timeout: float = math.inf) -> Any:
        alone: dict[str, set[int]] = defaultdict(set)
        lost: dict[str, dict[int, Loss]] = defaultdict(dict)
        deaths: Counter[tuple[str, int] | None] = Counter()  # None: outside any estimator
        while True:
            try:
                process = self.start()
                process.send(Request(action, arguments, sys.path, dict(alone), dict(lost)))
                reply = process.reply(timeout)
                break
            except _Stopped as stopped:
                self.stop()
                _learn(stopped, timeout, alone, lost, deaths)
            except BaseException:
                self.stop()
                raise
        if reply.error is not None:
            raise UserError(reply.error)
        return reply.result


def _learn(
    stopped: _Stopped,
    timeout: float,
    alone: dict[str, set[int]],
    lost: dict[str, dict[int, Loss]],
    deaths: Counter[tuple[str, int] | None],
) -> None:
    if not stopped.calls:
        deaths[None] += 1
        if deaths[None] >= _DEATHS_TO_BLAME:
            raise UserError(f"{stopped.cause} outside any method: in the problem, or from outside")
    for _, task, units in stopped.calls:
        alone[task].update(units)
        if len(units) > 1 or len(stopped.calls) > 1:
            continue
        if stopped.cause is None:
            note = f"it ran for more than timeout={timeout:g} seconds"
            lost[task][units[0]] = Loss(note, timeout)
            continue
        deaths[task, units[0]] += 1
        if deaths[task, units[0]] >= _DEATHS_TO_BLAME:
            lost[task][units[0]] = Loss(f"{stopped.cause}, also when tried again")


WORKER = Worker()
