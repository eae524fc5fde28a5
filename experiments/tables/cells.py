"""What a study's cells sweep, and how to name them."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ..plan.config import COUNTS, TRIALS

_FIRST = ("case", "group", "data.file", "problem", "prior", TRIALS, "dim")


def keys_of(table: pd.DataFrame) -> list[str]:
    """Every table starts with its cell's keys, and then the budget."""
    columns = list(table.columns)
    return columns[: columns.index("budget")]


def _follows_from(key: str, earlier: str) -> bool:
    """Whether choosing `earlier` can set `key`. Keys that merely changed together both count."""
    consequences = {
        "group": COUNTS,
        "data.file": (*COUNTS, "dim", "data"),
        "problem": ("prior", *COUNTS, "dim", "problem"),
        "prior": ("prior",),
        "dim": ("problem",),
    }
    return earlier == "case" or key.partition(".")[0] in consequences.get(earlier, ())


def swept(table: pd.DataFrame) -> list[str]:
    """The keys that tell the cells apart, without those that follow from the earlier ones."""
    cells = table[keys_of(table)].drop_duplicates()
    ordered = [key for key in _FIRST if key in cells] + [key for key in cells if key not in _FIRST]
    columns = dict(cells.items())
    codes = {key: column.factorize()[0].tolist() for key, column in columns.items()}

    def kinds(keys: list[str]) -> int:
        return len(set(zip(*(codes[key] for key in keys)))) if keys else 1

    chosen: list[str] = []
    for key in map(str, ordered):
        causes = [k for k in chosen if _follows_from(key, k) or columns[k].equals(columns[key])]
        one_value = len(set(codes[key]) - {-1}) == 1  # and empty in the other cells
        owned = "." in key and one_value and kinds([*chosen, key]) == kinds(chosen)
        if kinds([*causes, key]) > kinds(causes) and not owned:
            chosen.append(key)
    return chosen


def is_axis(table: pd.DataFrame, key: str) -> bool:
    """Whether a key's values are amounts, in which order means something."""
    numeric = pd.api.types.is_numeric_dtype(table[key])
    return numeric and key != "seed" and bool(table[key].notna().all())


def ran(summary: pd.DataFrame) -> pd.DataFrame:
    return summary[summary["skipped"] < summary["replicates"]]


def mostly_ok(table: pd.DataFrame) -> pd.Series:
    """Whether at least half of a row's estimates are `ok`, in the summary or the scorecard."""
    return (table["ok_share"] if "ok_share" in table else table["ok"] / table["replicates"]) >= 0.5


def contenders(summary: pd.DataFrame) -> list[str]:
    """The methods that approximate. An exact one is only a rival where there is no other."""
    rows = ran(summary)
    spending = rows.loc[(rows["evaluations"] > 0) | (rows["failed"] > 0), "method"].unique()
    return list(spending if len(spending) > 1 else rows["method"].unique())


def headline_pair(summary: pd.DataFrame) -> list[str]:
    names = contenders(summary)
    return ["grid", "metropolis"] if {"grid", "metropolis"} <= set(names) else names[:2]


def both_wrong(error: Any, rival_error: Any) -> Any:
    """Whether each error is over one posterior sd or one nat."""
    return (error > 1) & (rival_error > 1)


def number(value: Any) -> str:
    """Short and exact: 14, 55,556, 1e6, 0.003."""
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return "none"
    if value != int(value):
        return f"{value:.6g}"
    digits = str(int(value))
    round_enough = len(digits) > 5 and len(digits.rstrip("0")) == 1
    return f"{digits[0]}e{len(digits) - 1}" if round_enough else f"{int(value):,}"


def label(row: Mapping[Any, Any] | pd.Series, keys: Sequence[str]) -> str:
    plain = ("case", "problem")
    shown = [key for key in keys if not pd.isna(row[key]) or key.startswith("methods.")]
    return ", ".join(("" if key in plain else f"{key} = ") + number(row[key]) for key in shown)
