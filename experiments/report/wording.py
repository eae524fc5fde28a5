"""Phrases and selections that several kinds of finding share."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from ..tables.cells import label, number
from ..tables.study import Tables

NAMES = {"mean": "the posterior mean", "log_evidence": "log p(D)"}
UNITS = {"mean": "posterior sds", "log_evidence": "nats"}
_SYMBOLS = {"theta": "θ", "theta[0]": "θ₁", "omega": "ω", "alpha": "α"}
_MOST = 12  # sentences of one kind; the tables have the rest


def count(amount: Any, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listed(items: Iterable[str], word: str = "and", most: int | None = None) -> str:
    """As in "a, b and c". Past `most` items, the last ones are only counted."""
    items = list(items)
    if most is not None and len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else "".join(items)


def clauses(parts: list[str]) -> str:
    """A list whose items may have an "and" or commas of their own."""
    comma = "; " if any(", " in part for part in parts) else ", "
    return f"{comma.join(parts[:-1])}{comma}and {parts[-1]}" if len(parts) > 1 else parts[0]


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def share(part: float, whole: float) -> str:
    """A percentage that is 0% or 100% only when it is exactly that."""
    percent = 100 * part / whole
    if 99.5 <= percent < 100:
        return "over 99%"
    return f"{percent:.2g}%" if 0 < percent < 10 else f"{percent:.0f}%"


def typical_time(rows: pd.DataFrame) -> str:
    milliseconds = float(f"{rows['seconds'].median() * 1e3:.2g}")
    return f"{number(milliseconds)} ms"


def where(row: Any, keys: list[str]) -> str:
    return f" ({text})" if (text := label(row, keys)) else ""


def some(sentences: list[str], table: str, most: int = _MOST) -> list[str]:
    more = len(sentences) - most
    return [*sentences[:most], f"{more:,} more are in {table}.csv."] if more > 1 else sentences


def distinct(summary: pd.DataFrame) -> pd.DataFrame:
    """Results that several cells share count once."""
    fullest_first = summary.sort_values("replicates", ascending=False, kind="stable")
    return fullest_first.drop_duplicates(["task", "group"]).sort_index()


def first_parameter(study: Tables, row: Any) -> str:
    names = study.parameters.loc[study.parameters["cell"] == row["cell"], "parameter"].dropna()
    name = names.iloc[0] if len(names) else "θ" if row["dim"] == 1 else "the first parameter"
    return _SYMBOLS.get(name, name)
