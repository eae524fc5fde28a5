"""`sweep`: what `gridwalk run -m` does, from Python."""

import contextlib
import os
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from .plan.compose import plan_sweep
from .plan.jobs import Planner
from .plan.named import importing_from_here
from .report.finishing import finish
from .run.progress import progress_bar
from .run.running import begin, check, refuse_unfinished, run
from .run.worker import WORKER
from .store.folder import Store
from .study import Study


def sweep(*, progress: bool = True, **config: Any) -> Study:
    """Run a study, or resume or extend the one in `out`.

    The keys are those of the command, with dotted ones as `**{"prior.a": [1, 2]}`. A list sweeps
    a key, except for `methods` and `budget`. Methods and the problem are names, objects or classes.
    The problem may also be a `Target`, a PyMC model or a NumPyro model, and the prior a density.
    """
    with _as_a_command():
        out, jobs = plan_sweep(config, Planner(lambda out: Store(out).counted()))
        store = Store(out)
        plan = check(jobs, store)
        begin(plan, f"sweep({', '.join(f'{k}={_typed(v)}' for k, v in config.items())})")
        with progress_bar(jobs, store, leave=True) if progress else contextlib.nullcontext():
            stopped = run(plan.unfinished, store)
    if store.parts.all() or not stopped:
        finish(store)
    refuse_unfinished([plan], stopped[0][1] if stopped else "")
    if any(job.config["report"] for job in jobs):
        from .report.page import write_report  # matplotlib is slow to load

        write_report(store)
    return Study(store)


@contextlib.contextmanager
def _as_a_command() -> Iterator[None]:
    """Plug-ins are found in the working folder, and the worker process ends with the sweep."""
    try:
        with importing_from_here():
            yield
    finally:
        WORKER.stop()


def _typed(value: Any) -> str:
    """Roughly as it was written, for the report's record of the run."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_typed, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key!r}: {_typed(item)}' for key, item in value.items())}}}"
    if isinstance(value, type | FunctionType):
        return value.__name__
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    text = repr(value)
    return f"{type(value).__name__}(…)" if " at 0x" in text else text
