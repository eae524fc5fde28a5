"""What a study says about two groups: their difference, and whether they differ at all."""

import math
from typing import Any

import pandas as pd

from ..tables.cells import swept
from ..tables.study import Tables
from .wording import some, where

_SUREST = 1e-6  # differences.csv has six digits of a probability


def decimals(sd: float) -> int:
    """Four, or as many as show a hundredth of the sd."""
    return min(max(math.ceil(2 - math.log10(sd)), 4), 14) if 0 < sd < math.inf else 4


def factor(log_factor: float) -> str:
    """A Bayes factor or a p(D), which may be beyond the range of a float."""
    return f"{math.exp(log_factor):.4g}" if abs(log_factor) < 700 else f"exp({log_factor:.6g})"


def chance(probability: float) -> str:
    """With its sign, and with the digits that tell it from 0 and from 1."""
    if probability < _SUREST:
        return f"< {_SUREST:f}"
    if probability > 1 - _SUREST:
        return f"> {1 - _SUREST:f}"
    return f"= {probability:.{4 if 0.001 < probability < 0.999 else 6}f}"


def _sentence(row: Any, keys: list[str]) -> str:
    if pd.isna(row["mean"]):
        return (
            f"No exact difference is given between {row['first']} and {row['second']}"
            f"{where(row, keys)}: {row['note']}."
        )
    places = decimals(row["sd"])
    mean, low, high = (f"{row[name]:z.{places}f}" for name in ("mean", "hdi_low", "hdi_high"))
    return (
        f"With θ₁ for {row['first']} and θ₂ for {row['second']}{where(row, keys)}, the exact "
        f"difference θ₁ − θ₂ has mean {mean} and 95% HDI {low} to {high}; "
        f"P(θ₁ > θ₂) {chance(row['p_first_greater'])}; and the Bayes factor for two rates against "
        f"one is {factor(row['log_bayes_factor'])}."
    )


def distinct_comparisons(study: Tables) -> tuple[pd.DataFrame, list[str]]:
    """Each comparison once, and the keys of the model that tell them apart."""
    table = study.differences
    if table.empty:
        return table, []
    table = table[table["cell"].isin(study.summary["cell"])]  # which may be filtered
    keys = [key for key in swept(table) if key.partition(".")[0] in ("prior", "problem", "case")]
    keys = [key for key in keys if key not in ("problem.z", "problem.n")]  # the names have these
    return table.drop_duplicates([*keys, "first", "second", "mean"]), keys


def sentences(study: Tables) -> list[str]:
    table, keys = distinct_comparisons(study)
    return some([_sentence(row, keys) for row in table.to_dict("records")], "differences")
