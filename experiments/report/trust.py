"""What not to trust: unbound methods, failures, silent failures and doubts."""

from collections.abc import Iterator

import pandas as pd

from ..tables.cells import number
from ..tables.study import Tables
from .race import Race, unbound_methods
from .wording import clauses, count, distinct, listed, share

_MOST_REASONS = 3
_MOST_NAMED = 3
_COUNTS = ["ok", "unreliable", "failed", "silent_failures", "with_error_bar", "covered"]


def totals(study: Tables) -> pd.DataFrame:
    """Each method's counts over the whole study, and how many of its estimates `ran`."""
    table = distinct(study.summary).groupby("method", sort=False)[_COUNTS].sum()
    return table.assign(ran=table["ok"] + table["unreliable"] + table["failed"])


def _worst_first(table: pd.DataFrame, part: str, whole: str) -> list[str]:
    rates = (table[part] / table[whole])[table[part] > 0]
    return list(rates.sort_values(ascending=False, kind="stable").index)


def _shares(table: pd.DataFrame, part: str, whole: str) -> list[str]:
    return [
        f"{method} ({share(table[part][method], table[whole][method])})"
        for method in _worst_first(table, part, whole)
    ]


def what_not_to_trust(race: Race) -> str:
    study, table, parts = race.study, totals(race.study), []
    if unbound := unbound_methods(study):
        parts.append(f"{listed(unbound, most=_MOST_NAMED)}, which the budget did not bind")
    broken = table[(table["failed"] == table["ran"]) & (table["ran"] > 0)].index
    if len(broken):
        parts.append(f"{listed(broken, most=_MOST_NAMED)}, which always failed")
    if silent := _shares(table, "silent_failures", "ok"):
        names = listed(silent, most=_MOST_NAMED + 1)
        parts.append(f"an “ok” from {names}: that share of them was far off")
    if parts:
        return f"Do not trust {clauses(parts)}."
    table = table.assign(doubted=table["ran"] - table["ok"])
    doubted = listed(_shares(table, "doubted", "ran"), most=_MOST_NAMED + 1)
    scored = study.summary["truth"].ne("none").any() and table["ok"].any()
    if doubted:
        return (
            f"Do not trust the estimates that are marked unreliable or failed, from {doubted}"
            + "; no “ok” one was found to be far off" * bool(scored)
            + "."
        )
    return "Every estimate is “ok”, and none was found to be far off." if scored else ""


def silent_failures(race: Race) -> Iterator[str]:
    """Each method's, with the setting and budget that has the most."""
    table, rows = totals(race.study), distinct(race.study.summary)
    for method in _worst_first(table, "silent_failures", "ok"):
        wrong, own = table["silent_failures"][method], rows[rows["method"] == method]
        text = f"{method} has {count(wrong, 'silent failure')} among {table['ok'][method]:,} ok estimates"
        if len(own) > 1:
            columns = ["budget", "silent_failures"]
            [(setting, worst)] = race.records(own.nlargest(1, "silent_failures"), columns)
            place = f" for {race.space.name(setting)}" * (race.keys != ["budget"])
            text += (
                f", {worst['silent_failures']:,} of them{place} at budget {number(worst['budget'])}"
            )
        yield text + "."


def doubts(study: Tables, brief: bool) -> Iterator[str]:
    """Each method's rows that are not ok, by their reason. Shared results count once."""
    runs = study.runs[["task", "group", "replicate", "method", "status", "note"]]
    runs = runs.drop_duplicates(["task", "group", "replicate"])
    estimates = runs["method"].value_counts()
    for status in ("failed", "unreliable", "skipped"):
        for method, rows in runs[runs["status"] == status].groupby("method"):
            reasons = rows["note"].value_counts()
            heading = f"{method}: {len(rows):,} of {estimates[str(method)]:,} {status}"
            if len(reasons) == 1:
                yield f"{heading}: {reasons.index[0]}"
            elif brief:
                yield f"{heading}, {reasons.iloc[0]:,} of them: {reasons.index[0]}"
            else:
                yield heading
                yield from (f"  {n:,}: {note}" for note, n in reasons.head(_MOST_REASONS).items())
                if rest := reasons.iloc[_MOST_REASONS:].sum():
                    yield f"  {rest:,}: other reasons"
