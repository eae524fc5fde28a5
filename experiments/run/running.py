"""The one way from jobs to stored rows, for the command line and for Python."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..checks import UserError, describe, warn
from ..plan.jobs import Job
from ..store.folder import Store
from .environment import describe_run
from .reads import refuse_edited_files
from .worker import WORKER


class Plan(NamedTuple):
    """A command's checked jobs for one study."""

    store: Store
    jobs: Sequence[Job]
    unfinished: list[Job]  # when the command began


def check(
    jobs: Sequence[Job], store: Store, meanwhile: Callable[[], object] = lambda: None
) -> Plan:
    """Refuse bad input, and whatever would mix versions, before any work or any file.

    `meanwhile` may start imports in another thread. It is called if this one only has to wait.
    """
    store.planned(jobs)
    has_plug_ins = any(job.plug_ins for job in jobs)
    if store.exists():
        from ..store.repair import forget_damaged  # a new study need not wait for NumPy

        for line in forget_damaged(store):
            warn(line)
        if has_plug_ins:
            refuse_edited_files(jobs, store)
    rechecks = store.exists() and has_plug_ins
    if unfinished := store.unfinished(jobs):
        if not rechecks:
            meanwhile()
        WORKER.do("check", unfinished)
    if rechecks:
        from .recheck import refuse_changed_numbers

        refuse_changed_numbers(jobs, store)
    return Plan(store, jobs, unfinished)


def begin(plan: Plan, command: str) -> None:
    """Record the whole plan first, so that a study that is cut short knows it."""
    store = plan.store
    store.register(plan.jobs)
    if plan.unfinished or store.stale():
        record = describe_run(command)
        with store.lock():
            manifest = store.manifest()
            if record not in manifest["runs"]:
                store.save({**manifest, "runs": [*manifest["runs"], record]})


def run(jobs: Sequence[Job], store: Store, cores: int | None = None) -> list[tuple[Job, str]]:
    """Store whatever rows the jobs lack. Returns the jobs that stopped, each with the reason."""
    stopped = []
    for job in jobs:
        try:
            store.register([job])  # refuses code that was edited while the job was queued
            if store.unfinished([job]):
                threads = job.config["threads"] or cores
                WORKER.do("run", job, store, threads, timeout=job.config["timeout"])
        except (UserError, OSError) as error:
            stopped.append((job, describe(error)))
    return stopped


def refuse_unfinished(plans: Sequence[Plan], reason: str = "") -> None:
    if unfinished := sum(len(plan.store.unfinished(plan.unfinished)) for plan in plans):
        raise UserError(
            f"{unfinished} of {sum(len(plan.jobs) for plan in plans)} jobs did not finish"
            f"{reason and f' ({reason})'}. The same command with the same out does only what is "
            "missing."
        )
