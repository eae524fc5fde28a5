"""Bayes factors between priors or between models, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..tables.cells import swept
from ..tables.study import Tables
from .groups import factor
from .wording import where

_UNSEEN = 1e-5  # a smaller relative error is beyond the four digits of a factor


def _estimate(row: Any) -> str:
    if row["status"] != "ok":
        return f"{row['method']} is {row['status']}".replace("is failed", "failed")
    se, text = row["bayes_factor_se"], f"{row['method']} gives {factor(row['log_bayes_factor'])}"
    return f"{text} ± {se:.2g}" if row["log_bayes_factor_se"] > _UNSEEN and se < 1e300 else text


def bayes_factors(study: Tables) -> Iterator[str]:
    """Each pair once, with the favoured one first."""
    table = study.bayes_factors
    if table.empty:
        return
    summary = study.summary
    keys = [k for k in swept(summary) if k.partition(".")[0] not in ("prior", "problem", "case")]
    table = table[table["budget"] == table["budget"].max()]
    estimated = table.groupby(["cell", "denominator"])["log_bayes_factor"].transform("median")
    favour = table["true_log_bayes_factor"].fillna(estimated).fillna(0)
    once = (favour > 0) | ((favour == 0) & (table["numerator"] < table["denominator"]))
    referenced = set(summary.loc[summary["truth"] == "reference", "cell"])
    not_exact = set(table.loc[table["cell"].isin(referenced), "numerator"])
    for _, group in table[once].groupby(["cell", "denominator"], sort=False):
        first, *_ = rows = group.to_dict("records")
        if pd.isna(true := first["true_log_bayes_factor"]):
            truth = "has no known value"
        elif not_exact & {first["numerator"], first["denominator"]}:
            truth = f"is {factor(true)} by the reference"
        else:
            truth = f"is exactly {factor(true)}"
        yield (
            f"The Bayes factor of {first['numerator']} against {first['denominator']}"
            f"{where(first, keys)} {truth}; {', '.join(map(_estimate, rows))}."
        )
