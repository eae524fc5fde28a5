"""`--where`: the rows of one table, or the part of a whole study, that pass some tests."""

import operator
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from ..checks import UserError
from ..plan.config import TUNABLE
from ..store.contents import TABLES
from ..tables.study import Tables

_ORDERS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_NAMED = ("method", "rival", "quantity", "case", "problem")  # a value that no row has is a slip


class Condition(NamedTuple):
    name: str
    sign: str
    text: str

    def holds(self, column: pd.Series) -> pd.Series:
        values = self._values(column)
        if pd.api.types.is_bool_dtype(column):
            column = column.astype("str").str.lower()
        elif pd.api.types.is_numeric_dtype(column):
            column = column.astype(float)
        if self.sign in _ORDERS:
            return _ORDERS[self.sign](column, values[0])
        return ~column.isin(values) if self.sign == "!=" else column.isin(values)

    def check(self, column: pd.Series) -> None:
        if self.name in _NAMED and len(column) and not column.isin(self._values(column)).any():
            known = ", ".join(map(str, column.dropna().unique())) or "none"
            raise UserError(f"--where {self.name}: no row has {self.text!r}; there are {known}")

    def _values(self, column: pd.Series) -> list[str] | list[float]:
        """A comma means "or", and may also be part of a name or of a number such as 1,000."""
        if pd.api.types.is_bool_dtype(column):
            return [self.text.lower()]
        if not pd.api.types.is_numeric_dtype(column):
            return [self.text, *self.text.split(",")]
        grouped = [self.text.replace(",", "")] * bool(re.fullmatch(r"\d{1,3}(,\d{3})+", self.text))
        try:
            return [*map(float, grouped + self.text.split(","))]
        except ValueError:
            raise UserError(f"--where {self.name} needs a number, not {self.text!r}") from None


def conditions(where: Sequence[str]) -> list[Condition]:
    found = []
    for test in where:
        match = re.fullmatch(r"(.+?)\s*(>=|<=|!=|==|=|>|<)\s*(.*)", test, re.DOTALL)
        if not match:
            raise UserError(f"--where {test!r} is not like method=grid or 'n>=1e6'")
        found.append(Condition(*match.groups()))
    return found


def column_of(table: pd.DataFrame, name: str) -> pd.Series:
    if name not in table:
        raise UserError(f"there is no column {name!r}; choose from {', '.join(table.columns)}")
    return table[name]


def matching(table: pd.DataFrame, tests: Sequence[Condition]) -> pd.DataFrame:
    for test in tests:
        test.check(column_of(table, test.name))
    return _passing(table, tests)


def _passing(table: pd.DataFrame, tests: Sequence[Condition]) -> pd.DataFrame:
    """A test of a column that the table lacks is passed over."""
    for test in tests:
        if test.name in table and len(table):
            table = table[test.holds(table[test.name])]
    return table


def _within(table: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    """The rows whose cell, budget, method and rival the summary still has."""
    place = [name for name in ("cell", "budget") if name in table]

    def known(rows: pd.DataFrame, names: list[str]) -> Any:
        return pd.MultiIndex.from_frame(rows).isin(pd.MultiIndex.from_frame(summary[names]))

    kept = known(table[place], place)
    for role in table.columns.intersection(["method", "rival"]):
        kept &= table[role].isna().to_numpy() | known(table[[*place, role]], [*place, "method"])
    return table[kept]


def filtered(study: Tables, where: Sequence[str]) -> Tables:
    """Each test applies to the tables that have its column, and the rest follow the summary."""
    tests = conditions(where)
    for test in tests:
        home = next((t for t in map(study.table, TABLES) if test.name in t), study.summary)
        test.check(column_of(home, test.name))
    summary = _passing(study.summary, tests)
    if summary.empty:
        raise UserError(f"no rows match {' '.join(where)}")
    others = [test for test in tests if test.name not in summary]
    gone = set(study.summary["method"]) - set(summary["method"])
    whole_duels = [
        name
        for name, sides in study.manifest["duels"].items()
        if not any(gone.intersection(methods) for methods in sides.values())
    ]

    def source(name: str) -> pd.DataFrame:
        table = study.source(name)
        if name == "summary":
            return summary
        if table.empty:
            return table
        table = _passing(table, others)
        # A best setting or method was chosen among all, and says nothing of a part of them.
        if name in ("tuning", "frontier") and any(test.name == TUNABLE for test in tests):
            return table[:0]
        if name == "frontier":
            table = table[table["duel"].isin(whole_duels)]
        if name == "cost":  # its budget is a result, found among all of the budgets
            return table.loc[_within(table.drop(columns="budget"), summary).index]
        return _within(table if "cell" in table else _passing(table, tests), summary)

    return Tables(study.manifest, source)
