"""Phrases and selections that several kinds of finding share."""

import re
import textwrap
from collections.abc import Iterable
from typing import Any

import pandas as pd

from ..tables.cells import label, number
from ..tables.study import Tables

NAMES = {"mean": "the posterior mean", "log_evidence": "log p(D)"}
UNITS = {"mean": "posterior sds", "log_evidence": "nats"}
_GREEK = {"theta": "θ", "omega": "ω", "alpha": "α", "beta": "β", "mu": "μ", "tau": "τ"}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_OF_COINS = ("coin", "coins", "hierarchical")
_GLUE = "\N{NO-BREAK SPACE}"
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


def fullest(wordings: Iterable[str], longest: int) -> str:
    """The first that is short enough to be read, or else the shortest."""
    wordings = list(wordings)
    return next((text for text in wordings if len(text) <= longest), min(wordings, key=len))


def lines_of(text: str, width: int, **options: Any) -> list[str]:
    """No line ends within a setting such as "n = 14", or within a short pair of brackets."""
    glued = re.sub(
        r"\(.{,24}?\)| = |log p\b|budget \d", lambda part: part[0].replace(" ", _GLUE), text
    )
    lines = textwrap.wrap(glued, width, break_on_hyphens=False, **options)
    return [line.replace(_GLUE, " ") for line in lines]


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


def coin_index(row: Any, parameter: str) -> int | None:
    match = re.fullmatch(r"theta\[(\d+)\]", parameter)
    return int(match[1]) if match and row["problem"] in _OF_COINS else None


def symbol(row: Any, parameter: str) -> str:
    """θ₂ for theta[1], since coins count from one. Other models' elements keep their index."""
    if not parameter:
        return "θ" if row["dim"] == 1 else "the first parameter"
    if (index := coin_index(row, parameter)) is not None:
        return "θ" + str(index + 1).translate(_SUBSCRIPTS)
    name, bracket, rest = parameter.partition("[")
    return _GREEK.get(name, name) + bracket + rest


def first_parameter(study: Tables, row: Any) -> str:
    names = study.parameters.loc[study.parameters["cell"] == row["cell"], "parameter"].dropna()
    return symbol(row, next(iter(names), ""))
