"""Lay the stored results out as runs.parquet: one row per cell, method, budget and replicate."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from ..checks import UserError
from ..plan.config import COUNTS, SUCCESSES, TUNABLE
from .columns import KINDS, STATUSES
from .manifest import Entry, Manifest

FIXED_KEYS = ["problem", "prior", "dim", "group", *COUNTS, TUNABLE]
_RESULTS = [name for name in KINDS if name not in (*FIXED_KEYS, "replicate")]
# A user's key with the name of a column, in any table or on the way to one, gets a prefix.
_TAKEN = {
    *(*KINDS, *STATUSES, "cell", "method", "rival", "quantity", "winner", "key", "low", "high"),
    *("parameter", "pairs", "coverage", "covered", "identical", "timed", "result", "error"),
    *("tuned", "duel", "side", "numerator", "denominator", "part", "x", "y", "target_error"),
    *("units", "drawn", "setting", "family", "text", "row", "column", "value", "silent"),
    *("first", "second", "p_first_greater", "bayes_factor", "bayes_factor_se", "log_bayes_factor"),
    *("log_bayes_factor_se", "true_bayes_factor", "true_log_bayes_factor", "ok_share"),
}


def _owner(key: str, job: Entry) -> Any:
    """Settings compete for a column only among jobs that have the same method, problem or prior."""
    group, _, rest = key.partition(".")
    if group == "methods":
        return any(rest.startswith(f"{name}.") for name in job["config"]["methods"]) or None
    return job["settings"][group] if rest and group in ("problem", "prior") else True


def _swept_settings(jobs: list[Entry]) -> list[str]:
    swept = []
    for key in dict.fromkeys(key for job in jobs for key in job["settings"]):
        values = defaultdict(set)
        for job in jobs:
            if (owner := _owner(key, job)) is not None:
                values[owner].add(json.dumps(job["settings"].get(key)))
        overrides_column = key.endswith(f".{TUNABLE}")
        if key not in FIXED_KEYS and (overrides_column or max(map(len, values.values())) > 1):
            swept.append(key)
    return swept


def plan(manifest: Manifest) -> tuple[pd.DataFrame, list[str]]:
    """A row for each setting, method and budget, and the swept keys that become columns."""
    jobs = list(manifest["jobs"].values())
    extra = _swept_settings(jobs)
    keys = ["problem", "prior", *COUNTS, TUNABLE, *extra]
    methods_keys = [key for key in extra if key.startswith("methods.")]
    labelled = []
    for job in jobs:
        label = {key: job["settings"].get(key) for key in keys}
        label = {k: json.dumps(v) if isinstance(v, list | bool) else v for k, v in label.items()}
        free = {key for key in methods_keys if _owner(key, job) is None}
        for key in set(methods_keys) - free:
            if key.endswith(f".{TUNABLE}") and label[key] is None:
                label[key] = label[TUNABLE]
        labelled.append((job, label, free))
    names = {key: f"config.{key}" if key in _TAKEN else key for key in extra}
    rows = []
    for job, label, free in labelled:
        # A job that did not run some method joins the cells of each of that method's settings.
        fuller = [
            (other, other_free)
            for _, other, other_free in (labelled if free else [])
            if other_free < free and all(other[k] == label[k] for k in keys if k not in free)
        ]
        fullest = [other for other, own in fuller if not any(less < own for _, less in fuller)]
        given = job["settings"][SUCCESSES] is not None or job["data"] is not None
        drawn = SUCCESSES in job["config"]["problem"] and not given
        for cell in fullest or [label]:
            cell = {names.get(key, key): value for key, value in cell.items()}
            for task, method, budget in job["tasks"]:
                own = {"method": method, "budget": budget, "task": task, "units": job["units"]}
                rows.append(
                    cell | own | {"replicates": job["config"]["replicates"], "drawn": drawn}
                )
    table = pd.DataFrame(rows)
    for key in ("problem", "prior", *names.values()):
        if table[key].dtype == object:
            table[key] = table[key].astype("str")
    table["setting"] = table.groupby(
        [names.get(key, key) for key in keys], dropna=False, sort=False
    ).ngroup()
    widest = table.sort_values("units").drop_duplicates(["setting", "task"], keep="last")
    if widest.duplicated(["setting", "method", "budget"]).any():
        raise UserError("two jobs differ in a setting that no column shows; run them apart")
    return widest.sort_index().drop(columns=list(COUNTS)), list(names.values())


def lay_out(
    stored: pd.DataFrame, planned: pd.DataFrame, extra: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The runs, and the keys of each cell. A result that cells share appears in each of them."""
    left = planned[["task", "setting", "budget", "replicates"]].assign(entry=range(len(planned)))
    right = stored[["task", "replicate"]].assign(
        row=range(len(stored)), group=pd.factorize(stored["group"])[0]
    )
    links = left.merge(right, on="task").query("replicate < replicates")
    links["cell"] = links.groupby(["setting", "group"]).ngroup()
    links = links.sort_values(["cell", "budget", "entry", "replicate"])
    settings = planned[["problem", "prior", TUNABLE, *extra, "budget", "method", "drawn"]]
    results = stored.take(links["row"].to_numpy()).reset_index(drop=True)
    runs = pd.concat(
        [settings.take(links["entry"].to_numpy()).reset_index(drop=True), results], axis=1
    )
    runs["cell"] = links["cell"].to_numpy()
    runs[TUNABLE] = runs[TUNABLE].astype(float)
    keys = [*FIXED_KEYS, *extra]
    first = runs.take(np.flatnonzero(np.diff(runs["cell"], prepend=-1)))
    cells = first.set_index("cell")[keys]
    drawn = first["drawn"].to_numpy() | (runs.groupby("cell")[SUCCESSES].nunique() > 1)
    cells[SUCCESSES] = cells[SUCCESSES].mask(drawn)
    return runs[[*keys, "budget", "replicate", "method", *_RESULTS, "cell"]], cells
