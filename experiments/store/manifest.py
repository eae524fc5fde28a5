"""manifest.json: what a study plans, what it holds, and what its numbers came from."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

from ..checks import MAX_ROWS, UserError
from ..plan.config import Config, Duels
from ..plan.data import Counted
from ..plan.jobs import METHOD_SOURCE, Job

FORMAT_VERSION = 3


class Run(TypedDict):
    command: str
    versions: dict[str, str]
    commit: str | None
    cpu: str


class Entry(TypedDict):
    """A planned job."""

    config: Config
    settings: dict[str, Any]
    data: str | None
    units: int
    tasks: list[Any]  # of (key, method, budget)
    sources: list[str]


class Manifest(TypedDict):
    format_version: int
    rows_from_version: int  # the format of the release that computed the rows
    tables_current: bool
    runs: list[Run]
    sources: dict[str, str]
    files_read: dict[str, dict[str, str]]  # by plug-in: each file with its SHA-256
    data: dict[str, Counted]
    jobs: dict[str, Entry]
    duels: Duels
    done: dict[str, list[Any]]  # by task: (start, stop) of the units in runs.parquet
    timed_out: dict[
        str, list[Any]
    ]  # by task: (unit, timeout) of each estimate that ran out of time
    checksums: dict[str, list[str]]
    rows: int
    planned_rows: int
    text_keys: list[str]
    printout: list[str]


def empty() -> Manifest:
    return {
        "format_version": FORMAT_VERSION,
        "rows_from_version": FORMAT_VERSION,
        "tables_current": False,
        "runs": [],
        "sources": {},
        "files_read": {},
        "data": {},
        "jobs": {},
        "duels": {},
        "done": {},
        "timed_out": {},
        "checksums": {},
        "rows": 0,
        "planned_rows": 0,
        "text_keys": [],
        "printout": [],
    }


def expects_runs(manifest: Manifest) -> bool:
    """Whether any row has been folded into runs.parquet."""
    return bool(manifest["done"] or manifest["timed_out"])


def job_of(entry: Entry, manifest: Manifest) -> Job:
    sources = {what: manifest["sources"][what] for what in entry["sources"]}
    data = manifest["data"][entry["data"]] if entry["data"] else None
    return Job(entry["config"], entry["settings"], sources, data)


def with_jobs(
    old: Manifest, jobs: Sequence[Job], has_rows: Callable[[str], bool], folder: object
) -> Manifest | None:
    """The manifest with these jobs, or None if it has them all. It refuses to mix versions."""
    if old["rows_from_version"] < FORMAT_VERSION:
        raise UserError(
            f"out: {folder} was computed by an earlier gridwalk, whose results must not be mixed "
            "with this one's. `table` and `report` still open it; to run, choose another out"
        )
    sources = _common_sources(jobs)
    changed = [what for what, mark in sources.items() if old["sources"].get(what, mark) != mark]
    duels = old["duels"] | {name: own for job in jobs for name, own in job.config["duels"].items()}
    if not changed and duels == old["duels"] and all(job.id in old["jobs"] for job in jobs):
        return None
    entries = dict(old["jobs"])
    for what in changed:
        users = {id_: entry for id_, entry in entries.items() if what in entry["sources"]}
        method = what.partition(METHOD_SOURCE)[2]
        tasks = [task for entry in users.values() for task in entry["tasks"]]
        if any(has_rows(key) for key, name, _ in tasks if method in ("", name)):
            raise UserError(
                f"{what} has changed since its results went into {folder}; choose another out"
            )
        if not method:  # an edited file gives other tasks, and the old ones can never be run
            entries = {id_: entry for id_, entry in entries.items() if id_ not in users}
    entries |= {job.id: _entry(job) for job in jobs if job.id not in entries}
    _refuse_too_many_rows(entries)
    data = old["data"] | {job.data["id"]: job.data for job in jobs if job.data}
    used = {entry["data"] for entry in entries.values()}
    return {
        **old,
        "tables_current": False,
        "sources": old["sources"] | sources,
        "data": {id_: counted for id_, counted in data.items() if id_ in used},
        "jobs": entries,
        "duels": duels,
    }


def _common_sources(jobs: Sequence[Job]) -> dict[str, str]:
    sources: dict[str, str] = {}
    for what, mark in (item for job in jobs for item in job.sources.items()):
        if sources.setdefault(what, mark) != mark:
            raise UserError(f"{what} differs within this sweep; give each version its own name")
    return sources


def _refuse_too_many_rows(entries: Mapping[str, Entry]) -> None:
    rows: dict[tuple[str, str], int] = {}
    for entry in entries.values():
        cell = json.dumps(entry["settings"], sort_keys=True)
        for key, _, _ in entry["tasks"]:
            rows[cell, key] = max(entry["units"], rows.get((cell, key), 0))
    if (total := sum(rows.values())) > MAX_ROWS:
        raise UserError(f"replicates: the study would have {total:,} rows; at most {MAX_ROWS:,}")


def _entry(job: Job) -> Entry:
    return {
        "config": job.config,
        "settings": job.settings,
        "data": job.data["id"] if job.data else None,
        "units": job.units,
        "tasks": [list(task) for task in job.tasks],
        "sources": list(job.sources),
    }
