"""posteriors.csv, read back as the estimates and curves of each setting."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...store.manifest import Entry
from ...tables.given import Coin, given_coins, jobs_by_task
from ...tables.study import Tables

Array = NDArray[np.float64]
_KINDS = {"curve": "exact curve", "cells": "{} cells", "draws": "{} draws"}


class Series(NamedTuple):
    """Bars from `x` to `x_end`, or points, which have no `x_end`."""

    x: Array
    x_end: Array
    y: Array

    @property
    def middles(self) -> Array:
        return np.where(np.isnan(self.x_end), self.x, (self.x + self.x_end) / 2)

    @property
    def edges(self) -> Array:
        return np.append(self.x, self.x_end[-1])

    @property
    def span(self) -> tuple[float, float]:
        return self.x[0], np.fmax(self.x[-1], self.x_end[-1])


@dataclass
class Sketched:
    """One method's estimate in the first replicate. `facts` and `trace` are of `parameter`."""

    row: dict[Any, Any]  # of the summary
    job: Entry
    kind: str = ""
    bars: dict[str, Series] = field(default_factory=dict)  # by parameter
    pairs: dict[str, Array] = field(default_factory=dict)
    trace: Series | None = None
    facts: dict[str, float] = field(default_factory=lambda: defaultdict(lambda: math.nan))

    @property
    def method(self) -> str:
        return self.row["method"]

    @property
    def parameter(self) -> str:
        return next(iter(self.bars))

    @property
    def reliable(self) -> bool:
        return self.facts["reliable"] == 1

    @property
    def identity(self) -> tuple[str, str]:
        """The same in all the cells that share this estimate."""
        return self.row["task"], str(self.row["group"])

    @property
    def made_of(self) -> str:
        kept = " kept" * (self.trace is not None)
        return _KINDS[self.kind].format(f"{self.facts['size']:,.0f}{kept}")


@dataclass
class Setting:
    """A cell at one budget."""

    row: dict[Any, Any]  # of the summary
    job: Entry
    coins: list[Coin]  # if their counts were given
    estimates: list[Sketched] = field(default_factory=list)
    curves: dict[tuple[str, str], Series] = field(default_factory=dict)  # by part and parameter

    @property
    def parameters(self) -> list[str]:
        return list(dict.fromkeys(name for own in self.estimates for name in own.bars))

    @property
    def chains(self) -> list[Sketched]:
        return [own for own in self.estimates if own.trace is not None]

    @property
    def facts(self) -> dict[str, float]:
        """Its estimates all know the same truth and the same counts."""
        return self.estimates[0].facts


def read_settings(study: Tables) -> list[Setting]:
    """A table of format 1 or 2 names no parameter, and lacks some facts."""
    table = study.posteriors
    if table.empty:
        return []
    labels = table.reindex(columns=["cell", "budget", "method", "parameter", "part"])
    labels = labels.astype(object).where(labels.notna(), "")
    places = defaultdict(list)
    for i, key in enumerate(zip(*(labels[name].tolist() for name in labels))):
        places[key].append(i)
    numbers = table[list(Series._fields)].to_numpy(float)
    jobs, rows, found = jobs_by_task(study.manifest), {}, {}
    for row in study.summary.to_dict("records"):
        rows[row["cell"], row["budget"], row["method"]] = row
        rows.setdefault((row["cell"], row["budget"], ""), row)
    estimates: dict[tuple[Any, ...], Sketched] = {}
    for (cell, budget, method, parameter, part), where in places.items():
        row = rows[cell, budget, method]
        if row["task"] not in jobs:  # a published manifest keeps only its first job
            continue
        job, series = jobs[row["task"]], Series(*numbers[where].T)
        if (cell, budget) not in found:
            coins = given_coins(job, study.manifest)
            in_group = [coin for coin in coins if coin.name == row["group"]]
            found[cell, budget] = Setting(row, job, in_group or coins)
        if not method:
            found[cell, budget].curves[part, parameter] = series
            continue
        if (cell, budget, method) not in estimates:
            estimates[cell, budget, method] = Sketched(row, job)
        _add(estimates[cell, budget, method], parameter, part, series)
    for (cell, budget, _), own in estimates.items():
        if own.bars and "reliable" in own.facts:  # a filter may have left only a part of it
            found[cell, budget].estimates.append(own)
    return list(found.values())


def _add(own: Sketched, parameter: str, part: str, series: Series) -> None:
    if part in _KINDS:
        own.kind, own.bars[parameter] = own.kind or part, series
    elif part == "trace":
        own.trace = series
    elif part == "pair":
        own.pairs[parameter] = series.y
    else:
        own.facts[part] = series.y[0]
