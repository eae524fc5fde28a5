"""A study's tables as DataFrames: read from its files, or worked out from its rows."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property

import pandas as pd

from ..checks import UserError, warn
from ..plan.config import COUNTS, TUNABLE
from ..store import migrations
from ..store.columns import INTERNAL
from ..store.damage import Damaged, verified
from ..store.folder import RUNS, Store
from ..store.manifest import Manifest
from ..store.pieces import Piece
from . import formats
from .cells import keys_of
from .given import tunable_methods


def _table(name: str) -> "cached_property[pd.DataFrame]":
    return cached_property(lambda tables: tables.source(name))


class Tables:
    """Each is read on first use. docs/tables.md lists their columns."""

    summary, parameters = _table("summary"), _table("parameters")
    verdicts, crossover, tuning = _table("verdicts"), _table("crossover"), _table("tuning")
    cost, equal_time = _table("cost"), _table("equal_time")
    frontier, scorecard = _table("frontier"), _table("scorecard")
    bayes_factors, posteriors = _table("bayes_factors"), _table("posteriors")
    differences = _table("differences")

    def __init__(self, manifest: Manifest, source: Callable[[str], pd.DataFrame]) -> None:
        self.manifest, self.source = manifest, cache(source)

    @cached_property
    def runs(self) -> pd.DataFrame:
        return self.source("runs").drop(columns=INTERNAL)

    def table(self, name: str) -> pd.DataFrame:
        return self.runs if name == "runs" else self.source(name)

    @property
    def partial(self) -> bool:
        return self.manifest["rows"] < self.manifest["planned_rows"]

    @property
    def notice(self) -> str:
        rows, planned = self.manifest["rows"], self.manifest["planned_rows"]
        return f"This study is partial: {rows:,} of {planned:,} estimates." if self.partial else ""


def open_tables(store: Store) -> Tables:
    """Whole or partial. This changes nothing in the study, and runs no code from it."""
    return from_rows(store, store.parts.all()) if store.stale() else _from_files(store)


def from_rows(store: Store, pieces: Sequence[Piece]) -> Tables:
    # Stored tables open without these, and so without waiting for SciPy.
    from ..store import layout, rows
    from . import (
        bayes_factors,
        cost,
        crossover,
        differences,
        equal_time,
        frontier,
        parameters,
        posteriors,
        scorecard,
        summary,
        verdicts,
    )

    stored, manifest = rows.read_rows(store, pieces), store.manifest()
    planned, extra = layout.plan(manifest)
    runs, cells = layout.lay_out(stored, planned, extra)
    if runs.empty:
        raise UserError(f"{store.name} is partial: no estimate has finished yet")
    tunable = {own for own in tunable_methods(manifest) if f"methods.{own}.{TUNABLE}" not in extra}
    from_file = all(job["data"] for job in manifest["jobs"].values())
    compared = cache(lambda: differences.comparisons(runs, manifest))
    recipes = {
        "summary": lambda: summary.summarise(runs),
        "parameters": lambda: parameters.parameters(runs),
        "verdicts": lambda: verdicts.judge(runs),
        "tuning": lambda: crossover.tune(runs, cells, tunable),
        "crossover": lambda: crossover.crossovers(tables.verdicts, tables.tuning),
        "cost": lambda: cost.cost(tables.summary),
        "equal_time": lambda: equal_time.equal_time(tables.summary),
        "frontier": lambda: frontier.frontier(runs, cells, manifest["duels"], tunable),
        "scorecard": lambda: scorecard.scorecard(tables.summary, tables.cost),
        "bayes_factors": lambda: bayes_factors.bayes_factors(runs, cells, from_file),
        "differences": lambda: differences.differences(compared()),
        "posteriors": lambda: posteriors.posteriors(runs, compared()),
    }

    def with_keys(name: str) -> pd.DataFrame:
        if name == "runs":
            return runs
        found = recipes[name]().reset_index(drop=True)
        if "cell" not in found:
            return found
        keys = cells.loc[found["cell"]].reset_index(drop=True)
        if name == "frontier":  # it has each side's own setting
            keys[TUNABLE] = float("nan")
        if name == "differences":  # a row is about both groups
            keys[["group", *COUNTS]] = keys[["group", *COUNTS]].mask(keys["group"].notna(), axis=0)
        return pd.concat([keys, found.drop(columns="cell"), found["cell"]], axis=1)

    text_keys = [key for key in extra if not pd.api.types.is_numeric_dtype(cells[key])]
    planned_rows = int(planned["units"].sum())
    tables = Tables(
        {**manifest, "rows": len(runs), "planned_rows": planned_rows, "text_keys": text_keys},
        with_keys,
    )
    return tables


def _from_files(store: Store) -> Tables:
    manifest, has_rows = store.manifest(), (store.folder / RUNS).is_file()
    rebuilt = cache(lambda: from_rows(store, []))

    def read(name: str) -> pd.DataFrame:
        path = f"{store.name}/{name}.csv"
        try:
            table = formats.read_csv(verified(store, f"{name}.csv"), manifest["text_keys"])
            keys_of(table)
        except Damaged:
            raise
        except ValueError:
            raise Damaged(path, "is damaged") from None
        # Format 1 has no checksums. Its posteriors.csv is rightly shorter than today's.
        is_counted = manifest["format_version"] == 1 and name != "posteriors"
        if is_counted and has_rows and len(table) < len(rebuilt().table(name)):
            raise Damaged(path, "has lost rows")
        return migrations.of_table(name, table, manifest)

    def source(name: str) -> pd.DataFrame:
        if name == "runs":
            from ..store.rows import read_runs  # Arrow is slow to load

            return read_runs(store)
        if not migrations.has_table(name, manifest):
            return rebuilt().table(name) if has_rows else _blank(read("summary"))
        try:
            return read(name)
        except Damaged as damage:
            if not has_rows:
                raise
            warn(f"{damage.what}; it is worked out from the rows. `gridwalk report` mends the file")
            return rebuilt().table(name)

    return Tables(manifest, source)


def _blank(summary: pd.DataFrame) -> pd.DataFrame:
    """Stands for a table that is newer than the study, whose rows are gone."""
    return summary[[*keys_of(summary), "budget", "method", "cell"]][:0].assign(parameter="")
