"""Studies of earlier formats, as today's code expects them. Opening one never rewrites it."""

from typing import TYPE_CHECKING, Any, cast

from .brief import in_full
from .contents import TABLES
from .manifest import Manifest, empty

if TYPE_CHECKING:  # pandas is slow to load, and a manifest does not need it
    from pandas import DataFrame

_NOTHING = float("nan")
_NEW_IN_2 = {
    "summary": {"identical": False, "timed": 0, "gradients": 0.0},
    "equal_time": {"note": "timed in batches"},
}
# Before format 3, every problem gave its own truth, with one accuracy for moments and evidence.
_OWN_TRUTH = {
    "truth": "exact",
    "truth_source": "from the problem",
    "log_evidence_floor": lambda table: table["floor"],
}
_APART = "mean_spread", "log_evidence_spread", "mean_disagreement", "log_evidence_disagreement"
_NEW_IN_3 = {"summary": _OWN_TRUTH | {"without_truth": 0} | dict.fromkeys(_APART, _NOTHING)}


def of_manifest(written: dict[str, Any]) -> Manifest:
    if written["format_version"] == 1:
        written = _manifest_from_1(written)
    elif written["format_version"] >= 3:  # earlier ones have each job in full
        written = written | {"jobs": in_full(written["jobs"])}
    return cast(Manifest, {key: written[key] for key in empty()})


def _manifest_from_1(old: dict[str, Any]) -> dict[str, Any]:
    def data_of(settings: dict[str, Any]) -> str | None:
        keys = ("file", "outcome", "trials", "success", "by")
        same = (
            id_
            for id_, counted in old["data"].items()
            if all(counted[key] == settings[f"data.{key}"] for key in keys)
        )
        return next(same, None)

    return {
        **empty(),
        **old,
        "rows_from_version": 1,
        "done": {task: [[0, units]] for task, units in old["done"].items()},
        "jobs": {id_: job | {"data": data_of(job["settings"])} for id_, job in old["jobs"].items()},
    }


def of_rows(rows: "DataFrame") -> "DataFrame":
    if "truth" not in rows:
        rows = rows.assign(**_OWN_TRUTH, data_id=_NOTHING)
    if "sd_factor" in rows:
        return rows
    # Format 1 has the first parameter's sd, and of the others only the worst distance.
    ratio = rows["sd"] / rows["true_sd"]
    factor = ratio.where(ratio > 1, 1 / ratio).clip(lower=1 + rows["sd_error"])
    return rows.assign(
        sd_factor=factor.where(rows["sd_error"].notna()),
        gradients=0,
        seconds_alone=_NOTHING,
        timed_out=_NOTHING,
        by_parameter=None,
        names=None,
    )


def of_table(name: str, table: "DataFrame", manifest: Manifest) -> "DataFrame":
    """A stored table keeps its numbers, which someone may have cited."""
    for version, columns in ((2, _NEW_IN_2), (3, _NEW_IN_3)):
        if manifest["format_version"] < version:
            table = table.assign(**columns.get(name, {}))
    return table


def has_table(name: str, manifest: Manifest) -> bool:
    return TABLES[name] <= manifest["format_version"]
