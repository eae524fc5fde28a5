"""bayes_factors.csv: each model or prior against each other one, on the same given data."""

import re

import numpy as np
import pandas as pd

from ..plan.config import COUNTS, SUCCESSES, TUNABLE
from .cells import label

COLUMNS = [
    *("cell", "budget", "method", "numerator", "denominator", "status", "bayes_factor"),
    *("bayes_factor_se", "true_bayes_factor", "log_bayes_factor", "log_bayes_factor_se"),
    *("true_log_bayes_factor", "ok_share", "note"),
]
_WORST_FIRST = ("failed", "unreliable")
_OF_THE_RUN = re.compile(rf"(group|seed|gradient_cost|{TUNABLE}|methods\..*|data\..*)$")
_OF_A_PRIOR = re.compile(r"prior\.|problem.*(prior|conc)")
_NAMED_APART = ("problem", "prior", "case", "dim", *COUNTS)


def _families(runs: pd.DataFrame, cells: pd.DataFrame, from_file: bool) -> pd.Series:
    """A number for each cell that has company: others on the same data, that were run alike."""
    by_cell = runs.groupby("cell")
    has_counts, ids = by_cell[SUCCESSES].count() > 0, by_cell["data_id"]
    given = cells[SUCCESSES].notna()
    keys = list(map(str, cells))
    if from_file or not ids.count().any():
        # A file is the same data under any problem. Earlier formats show only the counts.
        model = ["prior", "case", *filter(_OF_A_PRIOR.match, keys), *["problem", "dim"] * from_file]
        alike = cells[given].drop(columns=model, errors="ignore")
    else:
        # Problems with counts leave out the binomial coefficient, which others may keep.
        alike = cells[list(filter(_OF_THE_RUN.match, keys))]
        alike = alike.assign(has_counts=has_counts, data_id=ids.first())
        alike = alike[(ids.nunique() == 1) & (given | ~has_counts)]
    family = alike.groupby(list(alike), dropna=False).ngroup()
    return family[family.duplicated(keep=False)]


def _names(cells: pd.DataFrame, family: pd.Series) -> dict[object, str]:
    differs = cells.groupby(family).nunique().max() > 1
    settings = [
        key
        for key in map(str, cells)
        if _OF_A_PRIOR.match(key) or (differs[key] and key not in _NAMED_APART)
    ]
    several = cells["problem"].nunique() > 1

    def name(row: pd.Series) -> str:
        parts = [row["problem"]] * (several or pd.isna(row["prior"])) + [row["prior"]]
        arguments = re.sub(r"(^|, )(prior|problem)\.", r"\1", label(row, settings))
        return f"{' '.join(filter(pd.notna, parts))}({arguments})".removesuffix("()")

    return {cell: name(row) for cell, row in cells.iterrows()}


def bayes_factors(runs: pd.DataFrame, cells: pd.DataFrame, from_file: bool) -> pd.DataFrame:
    """The first replicate's estimate, which is what one run of the method gives.

    It is left blank unless both of its evidences are `ok`.
    """
    family = _families(runs, cells, from_file) if len(cells) > 1 else pd.Series()
    if family.empty:
        return pd.DataFrame(columns=COLUMNS).astype({"cell": int, "budget": int})
    names = _names(cells.loc[family.index], family)
    rows = runs[runs["cell"].isin(family.index) & (runs["status"] != "skipped")]
    # A failure is listed too, unless the problem has no p(D) at all.
    estimated = rows["log_evidence"].notna()
    failed = (rows["status"] == "failed") & estimated.groupby(rows["cell"]).transform("any")
    rows = rows[estimated | failed | ~rows["omitted"].str.contains("log_evidence")]
    share = (rows["status"] == "ok").groupby([rows["cell"], rows["budget"], rows["method"]])
    rows = rows.assign(ok_share=share.transform("mean")).query("replicate == 0")
    rows = rows.assign(family=rows["cell"].map(family), numerator=rows["cell"].map(names))
    pairs = rows.merge(rows, on=["family", "budget", "method"], suffixes=("", "_2"))
    pairs = pairs[pairs["cell"] != pairs["cell_2"]]

    either = [(pairs["status"] == s) | (pairs["status_2"] == s) for s in _WORST_FIRST]
    status = np.select(either, _WORST_FIRST, "ok")
    log_factor = (pairs["log_evidence"] - pairs["log_evidence_2"]).where(status == "ok")
    se = (pairs["log_evidence_se"] ** 2 + pairs["log_evidence_se_2"] ** 2).pow(0.5)
    truth = pairs["true_log_evidence"] - pairs["true_log_evidence_2"]
    with np.errstate(over="ignore"):
        return pairs.assign(
            denominator=pairs["numerator_2"],
            status=status,
            bayes_factor=np.exp(log_factor),
            bayes_factor_se=np.exp(log_factor) * se,
            true_bayes_factor=np.exp(truth),
            log_bayes_factor=log_factor,
            log_bayes_factor_se=se.where(status == "ok"),
            true_log_bayes_factor=truth,
            ok_share=pairs[["ok_share", "ok_share_2"]].min(axis=1),
            note=pairs["note"].where(pairs["note"] != "", pairs["note_2"]),
        )[COLUMNS]
