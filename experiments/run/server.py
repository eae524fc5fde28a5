"""The worker process: it answers one request after another, and ends when its input closes."""

import contextlib
import gc
import os
import pickle
import queue
import signal
import sys
import threading
from collections.abc import Iterator
from functools import partial

from ..checks import describe
from .messages import Call, Reply, Request, Return


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    # The pipes move out of reach of an estimator's print() and input(). On Windows, loading
    # NumPy or SciPy would also hang while a thread reads standard input (numpy#24290).
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr

    gc.disable()  # looking for garbage would take a fifth of the time of these imports
    from ..problems import coins  # noqa: F401  Numba loads while the parent still plans
    from .attempts import Guard
    from .work import Work

    gc.freeze()
    gc.enable()
    requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
    sending = threading.Lock()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(incoming))
        finally:
            os._exit(0)  # the parent is gone

    def send(message: Call | Return | Reply) -> None:
        with sending:
            outgoing.write(pickle.dumps(message))
            outgoing.flush()

    @contextlib.contextmanager
    def watching(task: str, units: list[int]) -> Iterator[None]:
        send(Call(threading.get_ident(), task, units))
        yield
        send(Return(threading.get_ident()))

    def guard_of(task: str) -> Guard:
        alone, lost = request.alone.get(task, set()), request.lost.get(task, {})
        return Guard(alone, lost, partial(watching, task))

    threading.Thread(target=listen, daemon=True).start()
    sys.setswitchinterval(1e-4)  # a thread back from compiled code should not wait 5 ms to go on
    work = Work(guard_of, helped=True)
    actions = {"check": work.check, "recompute": work.recompute, "run": work.run}
    while True:
        request = requests.get()
        sys.path[:] = request.module_path
        try:
            reply = Reply(actions[request.action](*request.arguments))
        except (Exception, SystemExit) as error:
            reply = Reply(error=describe(error))
        send(reply)


if __name__ == "__main__":
    serve()
