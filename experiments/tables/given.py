"""What was set for a result, as the manifest recorded it: the coins' counts and their prior."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..plan.config import TUNABLE
from ..plan.counts import checked_counts, counts_coins
from ..store.manifest import Entry, Manifest
from .cells import number


class Coin(NamedTuple):
    name: str
    z: int
    n: int

    @property
    def counts(self) -> str:
        return f"{number(self.z)} of {number(self.n)}"


def jobs_by_task(manifest: Manifest) -> dict[str, Entry]:
    """Jobs that share a task have the same problem, and the same settings of its method."""
    return {task: job for job in manifest["jobs"].values() for task, _, _ in job["tasks"]}


def method_specs(manifest: Manifest) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each method's name and config, once for each job."""
    for job in manifest["jobs"].values():
        yield from job["config"]["methods"].items()


def tunable_methods(manifest: Manifest) -> set[str]:
    return {name for name, spec in method_specs(manifest) if TUNABLE in spec}


def given_coins(job: Entry, manifest: Manifest) -> list[Coin]:
    """The groups of a file, or the coins of `z` and `n`. There are none if the data is drawn."""
    problem = job["config"]["problem"]
    if job["data"]:
        counts = manifest["data"][job["data"]]["groups"]
    elif counts_coins(problem) and problem["z"] is not None:
        z, n = checked_counts(problem["z"], problem["n"])
        listed = isinstance(n, list)
        pairs = zip(z, n) if listed else [(z, n)] * problem.get("dim", 1)
        counts = [(None, *pair) for pair in pairs]
    else:
        return []
    return [Coin(name or f"coin {i}", z, n) for i, (name, z, n) in enumerate(counts, start=1)]


def prior_arguments(job: Entry) -> dict[str, Any]:
    prior = job["config"]["problem"]["prior"]
    return {key: value for key, value in prior.items() if key != "_target_"}


def prior_name(job: Entry) -> str:
    """Such as beta(a = 2, b = 2). It is empty for a problem that brings its own prior."""
    if not job["settings"]["prior"]:
        return ""
    arguments = ", ".join(f"{key} = {shown(value)}" for key, value in prior_arguments(job).items())
    return f"{job['settings']['prior']}({arguments})".removesuffix("()")


def shown(setting: Any, most: int | None = None) -> str:
    """A list stops after `most` items."""
    if isinstance(setting, list):
        items = [shown(item, most) for item in setting[:most]]
        return f"[{', '.join(items)}{', …' * (len(items) < len(setting))}]"
    return number(setting) if type(setting) in (int, float) else str(setting)
