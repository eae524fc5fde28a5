"""The manifest as its file has it: the first job whole, and then what each changes in the last.

A change is a path of keys with its new value, such as `[["config", "seed"], 3]`.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Change = tuple[list[str], Any]


def _changes(old: Any, new: Any, path: list[str]) -> Iterator[Change]:
    if isinstance(old, dict) and isinstance(new, dict) and list(old) == list(new):
        for key in new:
            yield from _changes(old[key], new[key], [*path, key])
    elif old is not new and repr(old) != repr(new):  # which tells 1 from True
        yield path, new


def _changed(old: Any, path: Sequence[str], value: Any) -> Any:
    return {**old, path[0]: _changed(old[path[0]], path[1:], value)} if path else value


def shortened(jobs: Mapping[str, Any]) -> dict[str, Any]:
    """Jobs mostly have the same methods and budgets, so their tasks' keys are listed apart."""
    written, last = {}, None
    for id_, entry in jobs.items():
        keys, tasks = [key for key, *_ in entry["tasks"]], [own for _, *own in entry["tasks"]]
        job = {**entry, "tasks": tasks, "task_keys": " ".join(keys)}
        written[id_], last = list(_changes(last, job, [])) if last else job, job
    return written


def in_full(written: Mapping[str, Any]) -> dict[str, Any]:
    jobs, job = {}, {}
    for id_, own in written.items():
        for path, value in [([], own)] if isinstance(own, dict) else own:
            job = _changed(job, path, value)
        jobs[id_] = entry = dict(job)
        keys = entry.pop("task_keys").split()
        entry["tasks"] = [[key, *task] for key, task in zip(keys, job["tasks"], strict=True)]
    return jobs


def as_text(written: Mapping[str, Any]) -> str:
    """JSON, with a line for each job, task or file."""

    def block(lines: Sequence[str], indent: str) -> str:
        return "{\n" + ",\n".join(f"{indent} {line}" for line in lines) + f"\n{indent}}}"

    def section(value: Any) -> str:
        if not (isinstance(value, dict) and value):
            return json.dumps(value)
        return block([f"{json.dumps(key)}: {json.dumps(own)}" for key, own in value.items()], " ")

    return block([f"{json.dumps(key)}: {section(own)}" for key, own in written.items()], "") + "\n"
