"""Tables as CSV, Markdown and plain text. In each, what a user named stays text."""

import io
import re
from typing import Any

import numpy as np
import pandas as pd

from ..plan.config import COUNTS, TRIALS, TUNABLE
from ..store.columns import ANSWERS, TRUE_ANSWERS
from .cells import number
from .digits import Uncertain, statistic, with_digits
from .layout import Column, as_text, blocks

_FORMULA = r"^(?=[=+\-@\t\r'])"  # a spreadsheet would run these; a leading ' makes them text
_TEXT = (
    "problem",
    "prior",
    "group",
    "method",
    "rival",
    "winner",
    "winner_below",
    "winner_above",
    "duel",
    "side",
    "rival_side",
)
_ALL_DIGITS = {*ANSWERS, *TRUE_ANSWERS, "x", "x_end", "y", "low", "high"}


def _text_columns(table: pd.DataFrame) -> list[Any]:
    is_text = pd.api.types.is_string_dtype  # of the dtype `object` too, whatever it holds
    return [
        name
        for name, kind in table.dtypes.items()
        if is_text(kind) and is_text(table[name].dropna())
    ]


def _exact_columns(table: pd.DataFrame) -> set[Any]:
    """Keys and answers keep every digit. Statistics of replicates do not need them."""
    columns = list(table.columns)
    keys = columns[: columns.index("budget")] if "budget" in columns else [TRIALS, TUNABLE]
    return {*keys, *_ALL_DIGITS, "budget", "evaluations"}


def _defused(text: str) -> str:
    return re.sub(_FORMULA, "'", text)


def to_csv(table: pd.DataFrame, rounded: bool = False) -> str:
    columns: dict[Any, Any] = dict(table.items())
    for name in _text_columns(table):
        if any(re.match(_FORMULA, text) for text in columns[name].dropna().unique()):
            columns[name] = columns[name].map(_defused, na_action="ignore")
    if rounded:
        for name in set(table.select_dtypes(float)) - _exact_columns(table):
            texts = [f"{x:.6g}" if x == x else "" for x in columns[name].tolist()]
            columns[name] = np.array(texts, object)
    header = [_defused(str(name)) for name in table]
    return pd.DataFrame(columns).to_csv(index=False, header=header, lineterminator="\n")


def read_csv(content: bytes, text_keys: list[str]) -> pd.DataFrame:
    table = pd.read_csv(
        io.BytesIO(content),
        dtype=dict.fromkeys([*_TEXT, "note", "parameter", *text_keys], "str")
        | dict.fromkeys([*COUNTS, "silent_failures"], "Int64"),
        keep_default_na=False,  # a group may be called NA
        na_values=[""],
    )
    for name in [name for name in table if table[name].dtype == "str"]:
        table[name] = table[name].str.removeprefix("'")
    return table


def printable(text: str) -> str:
    """A user's name cannot steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """Every cell as short text. Use `with_digits` before dropping the columns that hold errors."""
    table = with_digits(table, list(table.columns))
    exact = _exact_columns(table) - {"evaluations"} | {"target_error"}

    def show(name: str, value: Any) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, str | bool | Uncertain):
            return printable(" ".join(str(value).split()))
        if name in exact or name.endswith(TUNABLE) or "." in name:  # a dot is in a swept key
            return number(value) if abs(value) < 1e15 else f"{value:g}"
        return statistic(name, value)

    return pd.DataFrame({c: [show(str(c), value) for value in table[c].tolist()] for c in table})


def columns_of(table: pd.DataFrame) -> list[Column]:
    words, texts = _text_columns(table), readable(table)
    return [Column(str(name), texts[name].tolist(), name not in words) for name in table]


def markdown(text: str) -> str:
    text = re.sub(r"[\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return " ".join(text.split())


def _as_markdown(columns: list[Column]) -> str:
    from tabulate import tabulate

    rows = list(zip(*(map(markdown, column.cells) for column in columns)))
    sides = ["right" if column.numeric else "left" for column in columns] if rows else None
    header = [markdown(column.heading) for column in columns]
    return tabulate(rows, header, "pipe", disable_numparse=True, colalign=sides) + "\n"


def laid_out(columns: list[Column], style: str, stubs: int, fit: bool) -> str:
    """As markdown or text. Text that is too wide repeats the first `stubs` columns below."""
    if style == "markdown":
        return _as_markdown(columns)
    return "\n".join(map(as_text, blocks(columns, stubs, fit)))


def render(table: pd.DataFrame, style: str) -> str:
    """A small table, whose rows are named by the columns up to `method`."""
    stubs = list(table).index("method") + 1 if "method" in table else 0
    return laid_out(columns_of(table), style, stubs, fit=True)
