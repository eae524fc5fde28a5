"""Before a study with plug-ins is reused, compute a replicate again: a hash cannot see it all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..checks import UserError
from ..plan.config import Spec
from ..plan.jobs import Job, Task, plug_ins
from ..plan.objects import Packed
from ..store.columns import ANSWERS, QUANTITIES, TRUE_ANSWERS
from ..store.folder import Store
from ..store.manifest import job_of
from ..store.rows import read_rows
from .worker import WORKER

_ESTIMATED = (*ANSWERS, "log_evidence_se", "evaluations", *(f"{q}_error" for q in QUANTITIES))
_TOLERANCE = 1e-7  # another processor may round differently


def refuse_changed_numbers(jobs: Sequence[Job], store: Store) -> None:
    rows = read_rows(store, store.parts.all())
    has_numbers = rows[list(ANSWERS)].notna().any(axis=1) & (rows["status"] != "failed")
    rows = rows[has_numbers].drop_duplicates("task").set_index("task")
    wanted = {task.key for job in jobs for task in job.tasks}
    # For each problem and method, this command's own cheapest task, or else the study's.
    candidates = [own for own in _shared_code(jobs, store) if own[1].key in rows.index]
    candidates.sort(key=lambda own: (own[1].key not in wanted, own[1].budget), reverse=True)
    chosen = {(job.settings["problem"], task.method): (job, task) for job, task in candidates}
    for job, task in chosen.values():
        stored: Any = rows.loc[task.key]
        names = [group.name for group in job.groups]
        index = names.index(stored["group"]) if len(names) > 1 else 0
        unit = int(stored["replicate"]) * len(names) + index
        if culprit := _changed(job, store, task, unit, stored):
            raise UserError(
                f"{culprit} no longer gives the numbers that are stored in {store.name}, so "
                "something that it depends on has changed; choose another out"
            )


def _shared_code(jobs: Sequence[Job], store: Store) -> Iterator[tuple[Job, Task]]:
    """The stored tasks that involve a plug-in, and that this command's code can run again."""
    manifest = store.manifest()
    current = {target for job in jobs for target in job.plug_ins}
    names = {name for job in jobs for name in job.config["methods"]}
    objects = {
        (key, _made_from(own, job.spec(key))): own
        for job in jobs
        for key, own in job.objects.items()
    }
    needs_an_object = {(key, own.spec["_target_"]) for (key, _), own in objects.items()}
    stored = [job_of(entry, manifest) for entry in manifest["jobs"].values()]
    for job in [*stored, *jobs]:  # a study keeps only the name of a model that Python gave
        for task in job.tasks:
            specs = {key: job.spec(key) for key in ("problem", f"methods.{task.method}")}
            used = set(plug_ins(specs))
            # A plug-in method under a name of its own may be an older version, kept on purpose.
            retired = task.method not in names and plug_ins(job.config["methods"][task.method])
            if not used or not used <= current or retired:
                continue
            found = {
                key: objects.get((key, spec["_target_"])) or objects.get((key, str(spec)))
                for key, spec in specs.items()
                if (key, spec["_target_"]) in needs_an_object
            }
            if all(found.values()):
                yield replace(job, objects=found), task


def _made_from(packed: Packed, spec: Spec) -> str:
    """A class can be built with any settings, but an object has only its own."""
    return spec["_target_"] if packed.is_class else str(spec)


def _changed(job: Job, store: Store, task: Task, unit: int, stored: Any) -> str | None:
    def again() -> dict[str, Any]:
        rows = WORKER.do("recompute", job, store, task, unit, timeout=job.config["timeout"])
        return {name: rows[name][0] for name in (*_ESTIMATED, *TRUE_ANSWERS, "timed_out")}

    def same(one: Any, other: Any, names: Sequence[str]) -> bool:
        values = ([float(row[name]) for name in names] for row in (one, other))
        floors = [_TOLERANCE * name.endswith(("_error", "_se")) for name in names]
        return np.allclose(*values, rtol=_TOLERANCE, atol=np.array(floors), equal_nan=True)

    found = again()
    if not same(found, stored, ["true_mean", "true_sd", "true_log_evidence"]):
        return f"problem {job.settings['problem']}"
    if same(found, stored, _ESTIMATED) or not np.isnan(found["timed_out"]):
        return None
    # A method that never repeats itself, as with randomness of its own, shows nothing here.
    repeatable = same(found, again(), _ESTIMATED)
    return f"method {task.method} on problem {job.settings['problem']}" if repeatable else None
