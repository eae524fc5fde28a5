"""One column of the verdicts or the summary, spread over a key. Each entry is one row of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..checks import UserError
from ..plan.config import TUNABLE
from ..tables.cells import contenders, headline_pair, is_axis, mostly_ok, number, ran, swept
from ..tables.digits import with_digits
from ..tables.formats import readable
from ..tables.study import Tables
from .filters import Condition, matching

_SOURCES = ("verdicts", "summary", "scorecard")
_ROLES = ["method", "rival"]


class Pivot(NamedTuple):
    rows: pd.DataFrame  # in the order in which they are shown
    value: str
    down: list[str]
    across: str

    @property
    def numeric(self) -> bool:
        return pd.api.types.is_numeric_dtype(self.rows[self.value])

    def numbers(self) -> pd.DataFrame:
        return self._wide(self.rows[self.value], self.down)

    def texts(self) -> pd.DataFrame:
        """With marks, and without the keys that are the same in every row."""
        texts = readable(with_digits(self.rows, [self.value]))[self.value]
        if self.numeric:
            texts = texts.mask(texts != "", texts + _marks(self.rows))
        down = [key for key in self.down if self.rows[key].nunique(dropna=False) > 1]
        return self._wide(texts, down)

    def _wide(self, values: pd.Series, down: list[str]) -> pd.DataFrame:
        line = self.rows.groupby(self.down, dropna=False, sort=False).ngroup()
        place, levels = _ranks(self.rows, self.across)
        wide = pd.Series(values.array, [line, place]).unstack()
        prefix = "" if self.across in _ROLES else f"{self.across}="
        names = [prefix + number(level) for level in levels]
        if len({*names, *down}) < len(names) + len(down):  # such as a method that is called n
            names = [f"{self.across}={level}" for level in levels]
        wide = wide.set_axis(names, axis=1)
        return pd.concat([self.rows[down][~line.duplicated()].reset_index(drop=True), wide], axis=1)


def _ranks(rows: pd.DataFrame, key: str) -> tuple[np.ndarray, pd.Index]:
    """Amounts rise, and names keep the study's order."""
    return pd.factorize(rows[key], sort=is_axis(rows, key), use_na_sentinel=False)


def _marks(rows: pd.DataFrame) -> pd.Series:
    if "winner" in rows:
        marks = rows["winner"].map({"undecided": "?", "tie": "="}).fillna("")
        return marks + rows["both_wrong"].map({True: "!", False: ""})
    return mostly_ok(rows).map({True: "", False: "*"})


def _narrowed(study: Tables, verdicts: pd.DataFrame, named: set[str]) -> pd.DataFrame:
    """What no test names is by default the mean, the headline pair, or the inexact methods."""
    pair, racing = headline_pair(study.summary), contenders(study.summary)
    liked = {"quantity": ["mean", *verdicts["quantity"].unique()]}
    if named.isdisjoint(_ROLES):
        liked |= {"method": [*pair, *racing], "rival": [*pair[::-1], *racing]}
    for name in ("quantity", *_ROLES):
        if name not in named:
            present = set(verdicts[name])
            first = [choice for choice in liked.get(name, ()) if choice in present][:1]
            verdicts = verdicts[verdicts[name].isin(first or present & set(racing) or present)]
    return verdicts


def _source(study: Tables, value: str) -> pd.DataFrame:
    for name in _SOURCES:
        if value in study.table(name):
            return study.table(name)
    every = dict.fromkeys(column for name in _SOURCES for column in study.table(name))
    raise UserError(f"there is no column {value!r}; choose from {', '.join(map(str, every))}")


def pivot(
    study: Tables, tests: Sequence[Condition], value: str, across: str | None
) -> Pivot | None:
    """Nothing, if no row is left."""
    if "," in value or value == "all":
        raise UserError(f"a pivot shows one column, not {value}")
    rows, keys = matching(_source(study, value), tests), swept(study.summary)
    if "rival" in rows:
        rows = _narrowed(study, rows, {test.name for test in tests})
    elif "skipped" in rows and value != "skipped":  # or its zero failures would look good
        rows = ran(rows)
    if rows.empty:
        return None
    roles = [role for role in _ROLES if role in rows]
    several = [role for role in roles if rows[role].nunique() > 1]
    last = TUNABLE if TUNABLE in keys else keys[-1] if len(keys) > 1 else "budget"
    shown = [*["quantity"] * ("quantity" in rows), "budget", *keys]
    if across not in (None, *shown, *roles):
        raise UserError(f"--across {across}: choose from {', '.join([*shown, *roles])}")
    across = across or [last, *several][-1]
    shown += several if "rival" in rows else roles
    shown += ["cell"] * bool(rows.duplicated([*shown, across]).any())
    down = [key for key in shown if key != across]
    order = np.lexsort([_ranks(rows, key)[0] for key in reversed(down)])
    return Pivot(rows.take(order).reset_index(drop=True), value, down, across)
