"""What can be said without a truth: how far a method is from itself, and from the others."""

import warnings

import numpy as np
import pandas as pd

from ...methods.interface import Array
from ..store.columns import BY_PARAMETER, REPLICATES_BY_PARAMETER

SPREADS = ["mean_spread", "log_evidence_spread"]
COLUMNS = [*SPREADS, "mean_disagreement", "log_evidence_disagreement"]


def disagreements(runs: pd.DataFrame) -> pd.DataFrame:
    """By cell, budget and method. Cells with a whole and exact truth have errors instead."""
    unknown = runs[["true_mean", "true_log_evidence"]].isna().any(axis=1)
    wanted = runs["cell"].isin(runs["cell"][unknown | (runs["truth"] != "exact")])
    wanted &= runs["status"].isin(["ok", "unreliable"])
    runs = runs[wanted & (runs["replicate"] < REPLICATES_BY_PARAMETER)]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of empty medians
        rows = {
            (*place, method): values  # pyright: ignore[reportGeneralTypeIssues]
            for place, own in runs.groupby(["cell", "budget"])
            for method, values in _of_one_budget(own).items()
        }
    return pd.DataFrame(list(rows.values()), list(rows), COLUMNS, float)


def _of_one_budget(runs: pd.DataFrame) -> dict[str, list[float]]:
    method, names = pd.factorize(runs["method"])
    replicate = pd.factorize(runs["replicate"])[0]

    def laid_out(values: Array) -> Array:
        """[method, replicate, parameter]."""
        table = np.full((len(names), replicate.max() + 1, values.size // len(runs)), np.nan)
        table[method, replicate] = values.reshape(len(runs), -1)
        return np.where(np.isfinite(table), table, np.nan)

    means, sds = (laid_out(_by_parameter(runs, name)) for name in ("mean", "sd"))
    evidences = laid_out(runs["log_evidence"].to_numpy(float))
    ok = laid_out(np.where(runs["status"] == "ok", 1.0, 0.0)) == 1
    unit = _consensus(np.where(sds > 0, sds, np.nan), ok)
    found = {}
    for i, name in enumerate(names):
        others = np.arange(len(names)) != i
        gaps = [np.abs(own[i] - _consensus(own[others], ok[others])) for own in (means, evidences)]
        found[name] = [
            np.max(np.nanstd(means[i], axis=0, ddof=1) / np.nanmedian(unit, axis=0)),
            np.nanstd(evidences[i], ddof=1),
            np.nanmedian((gaps[0] / unit).max(axis=1)),
            np.nanmedian(gaps[1]),
        ]
    return found


def _by_parameter(runs: pd.DataFrame, name: str) -> Array:
    if runs["by_parameter"].isna().any():  # a single parameter
        return runs[name].to_numpy(float)
    packed = np.frombuffer(b"".join(runs["by_parameter"]), "<f8")
    return packed.reshape(len(runs), len(BY_PARAMETER), -1)[:, BY_PARAMETER.index(name)]


def _consensus(values: Array, ok: Array) -> Array:
    """The median over the methods that are `ok`, or over all where none is."""
    sound = np.nanmedian(np.where(ok, values, np.nan), axis=0)
    return np.where(np.isnan(sound), np.nanmedian(values, axis=0), sound)
