"""summary.csv: how each method did in each cell, at each budget."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtr, stdtrit

from ...methods.interface import Array
from ..store.columns import ANSWERS, FLOORS, QUANTITIES, STATUSES, TRUE_ANSWERS, TRUTH_KINDS
from .disagreement import SPREADS, disagreements

Mask = NDArray[np.bool_]
BY = ["cell", "budget", "method"]


def losses(runs: pd.DataFrame, quantity: str) -> Array:
    """Errors, with infinity for a failure and NaN where the method did not compete."""
    codes, omissions = pd.factorize(runs["omitted"])
    omitted = np.array([quantity in names.split() for names in omissions], bool)[codes]
    errors = runs[f"{quantity}_error"].fillna(np.inf).to_numpy()
    return np.where(omitted | (runs["status"] == "skipped"), np.nan, errors)


def silent_failures(runs: pd.DataFrame) -> pd.Series:
    """Whether each row is `ok`, and so far beyond the truth's own error that it would mislead."""
    floor, nats = runs["floor"], runs["log_evidence_error"] - runs["log_evidence_floor"]
    wrong = (
        (runs["mean_error"] > 0.5 + floor)
        | (runs["sd_factor"] > 1.5 * (1 + floor))
        | (runs["hdi_error"] > 1 + runs["hdi_floor"])
        | (nats > 1)
        | ((nats > 0.1) & (nats > 5 * runs["log_evidence_se"]))
    )
    return wrong & (runs["status"] == "ok")


def _constant(grouped: Any, columns: list[str]) -> Mask:
    """For each group, whether all of its rows have the same values, or all lack them."""
    own = grouped[columns]
    count, size = own.count().to_numpy(), grouped.size().to_numpy()[:, None]
    return ((count == 0) | ((count == size) & (own.min() == own.max()).to_numpy())).all(axis=1)


def _same_data(grouped: Any) -> Mask:
    """By the truth where there is one, since it also tells apart data that shows nothing."""
    truths = ["true_mean", "true_log_evidence"]
    has_a_truth = grouped[truths].count().to_numpy().any(axis=1)
    return _constant(grouped, truths) & (has_a_truth | _constant(grouped, ["data_id"]))


def _repeats_itself(grouped: Any) -> Mask:
    return _same_data(grouped) & _constant(grouped, list(ANSWERS)) & (grouped.size().to_numpy() > 1)


def identical(runs: pd.DataFrame) -> Mask:
    """Whether each row is one of several replicates that are all the same."""
    grouped = runs.groupby(BY, sort=False)
    return _repeats_itself(grouped)[grouped.ngroup()]


def _times(runs: pd.DataFrame, grouped: Any) -> dict[str, Any]:
    """What one estimate takes alone. The groups of a file share their task's timing."""
    timed = runs.dropna(subset="seconds_alone").drop_duplicates(["task", "group", "replicate"])
    alone, task = timed.groupby("task")["seconds_alone"], grouped["task"].first()
    # Of two calls the faster counts, as the first may have compiled something.
    seconds = task.map(alone.quantile(interpolation="lower")).astype(float)
    return {
        "seconds": seconds.fillna(grouped["seconds"].median()).to_numpy(),
        "timed": task.map(alone.size()).fillna(0).to_numpy(int),
    }


@cache
def _interval_ranks(count: int, level: float) -> Any:
    """The order statistics that hold a quantile with 95% confidence, whatever the distribution."""
    return np.searchsorted(bdtr(np.arange(count + 1), count, level), [0.025, 0.975]) - [1, 0]


def _quantiles(loss: Array, group: Any) -> dict[str, Array]:
    ordered = loss[np.lexsort((loss, group))]
    sizes, counts = np.bincount(group), np.bincount(group, ~np.isnan(loss)).astype(int)
    starts = np.cumsum(sizes) - sizes

    def at(rank: Any) -> Array:
        value = ordered[starts + np.clip(rank, 0, sizes - 1).astype(int)]
        value = np.where(rank < 0, 0, np.where(rank >= counts, np.inf, value))
        return np.where(counts > 0, value, np.nan)

    columns = {}
    for name, level in {"median": 0.5, "q90": 0.9}.items():
        position = level * (counts - 1)
        below, above = at(np.floor(position)), at(np.ceil(position))
        with np.errstate(invalid="ignore"):
            columns[name] = np.where(
                above == below, above, below + (position % 1) * (above - below)
            )
        low, high = np.array([_interval_ranks(count, level) for count in counts]).T
        columns |= {f"{name}_low": at(low), f"{name}_high": at(high)}
    return columns


def _mean_with_interval(values: Any, group: Any) -> Array:
    stats = pd.Series(values).groupby(group).agg(["mean", "sem", "count"])
    half = stdtrit(stats["count"] - 1, 0.975) * stats["sem"]
    return np.array([stats["mean"], stats["mean"] - half, stats["mean"] + half])


def _signed_error(runs: pd.DataFrame, quantity: str) -> pd.Series:
    """Of the first parameter. For the HDI it is the error of the width."""

    def gap(name: str) -> pd.Series:
        return runs[name] - runs[f"true_{name}"]

    error = gap("hdi_high") - gap("hdi_low") if quantity == "hdi" else gap(quantity)
    error = error.where(runs[f"{quantity}_error"].notna())
    return error if quantity == "log_evidence" else error / runs["true_sd"]


def _truths(runs: pd.DataFrame, group: Any) -> dict[str, Any]:
    """The weakest kind that scored any replicate, and its source. `none` if none was scored."""
    kind = pd.Categorical(runs["truth"], TRUTH_KINDS).codes
    preference = pd.Series(np.where(kind == 0, len(TRUTH_KINDS), kind))
    chosen = runs[["truth", "truth_source"]].take(preference.groupby(group).idxmin().to_numpy())
    columns = {str(name): values.array for name, values in chosen.items()}
    return columns | {"without_truth": np.bincount(group, kind == 0).astype(int)}


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    grouped = runs.groupby(BY, sort=False)
    group, ok = grouped.ngroup().to_numpy(), (runs["status"] == "ok").to_numpy()
    errors = runs[[f"{quantity}_error" for quantity in QUANTITIES]].to_numpy()
    with_bar = ok & runs["log_evidence_se"].notna() & runs["log_evidence_error"].notna()
    bar = 1.96 * runs["log_evidence_se"] + runs["log_evidence_floor"]
    covered = runs["log_evidence_error"] <= bar
    tallies = {status: runs["status"] == status for status in STATUSES} | {
        "silent_failures": silent_failures(runs),
        "with_error_bar": with_bar,
        "covered": with_bar & covered,
    }
    columns: dict[str, Any] = {"replicates": np.bincount(group)}
    columns |= {name: np.bincount(group, rows).astype(int) for name, rows in tallies.items()}
    with np.errstate(invalid="ignore"):
        columns["silent_failure_rate"] = columns["silent_failures"] / columns["ok"]
        columns["coverage"] = columns["covered"] / columns["with_error_bar"]

    answers = [*ANSWERS, *TRUE_ANSWERS]
    medians = grouped[
        [*answers, "log_evidence_se", "acceptance", "ess", *dict.fromkeys(FLOORS.values())]
    ].median()
    apart = disagreements(runs).reindex(list(medians.index))
    medians[apart.columns] = apart.to_numpy()
    # A median or a spread over different posteriors means nothing.
    medians.loc[~_same_data(grouped), [*answers, *SPREADS]] = np.nan
    columns |= {str(name): values.to_numpy() for name, values in medians.items()}
    columns |= {name: grouped[name].mean().to_numpy() for name in ("evaluations", "gradients")}
    columns |= _times(runs, grouped) | _truths(runs, group)
    unscored = columns["without_truth"] == columns["replicates"]  # 0 would say that none is wrong
    columns["silent_failures"] = pd.arrays.IntegerArray(columns["silent_failures"], unscored)
    columns["silent_failure_rate"][unscored] = np.nan
    columns["identical"] = once = _repeats_itself(grouped)

    for quantity, error in zip(QUANTITIES, errors.T):
        loss = losses(runs, quantity)
        with np.errstate(over="ignore", invalid="ignore"):
            rmse = np.sqrt(np.maximum(_mean_with_interval(error**2, group), 0))
        bias = _mean_with_interval(_signed_error(runs, quantity), group)
        stats = _quantiles(loss, group) | {"lost": np.bincount(group, np.isinf(loss)).astype(int)}
        for name, values in {"rmse": rmse, "bias": bias}.items():
            stats |= dict(zip([name, f"{name}_low", f"{name}_high"], values))
        for name, values in stats.items():
            is_interval = name.endswith(("_low", "_high"))
            columns[f"{quantity}_error_{name}"] = (
                np.where(once, np.nan, values) if is_interval else values
            )
    columns["task"] = grouped["task"].first().to_numpy()
    return pd.DataFrame(columns, index=medians.index).reset_index()
