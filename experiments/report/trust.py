"""What not to trust: unbound methods, failures, silent failures and doubts."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from ..tables.cells import label, swept
from ..tables.study import Tables
from .race import Race, unbound_methods
from .wording import count, distinct, listed, sentence

_MOST_REASONS = 3
_MOST_NAMED = 3
_COUNTS = ["ok", "unreliable", "failed", "silent_failures", "with_error_bar", "covered"]


def totals(study: Tables) -> pd.DataFrame:
    """Each method's counts over the whole study, and how many of its estimates `ran`."""
    table = distinct(study.summary).groupby("method", sort=False)[_COUNTS].sum().astype(int)
    return table.assign(ran=table["ok"] + table["unreliable"] + table["failed"])


def _most_first(table: pd.DataFrame, column: str) -> list[str]:
    counts = table.loc[table[column] > 0, column]
    return list(counts.sort_values(ascending=False, kind="stable").index)


def _counted(table: pd.DataFrame, part: str, whole: str) -> str:
    """Counts, not rates: a rate over a few estimates would claim too much."""
    methods = _most_first(table, part)
    names = (f"{own} ({table[part][own]:,} of {table[whole][own]:,})" for own in methods)
    return listed(names, most=_MOST_NAMED)


def _hollow_wins(race: Race) -> Iterator[str]:
    """The commonest case of a winner that is not recommended, which would puzzle a reader."""
    found = defaultdict(set)
    for place, standing in race.at(race.budget, race.standings).items():
        if standing.outcome.kind == "wins":
            [method] = standing.outcome.names
            if method not in standing.safest:
                silent = standing.rows[method]["silent_failures"]
                fault = "fails silently" if silent else "often doubts itself"
                found[method, fault].add(place.setting)
    for method, fault in sorted(found, key=lambda own: -len(found[own]))[:1]:
        yield f"{method}{race.space.briefly(found[method, fault])}, where it wins but {fault}"


def what_not_to_trust(race: Race) -> str:
    study, table, parts = race.study, totals(race.study), []
    if unbound := unbound_methods(study):
        parts.append(f"{listed(unbound, most=_MOST_NAMED)}, which the budget did not bind")
    broken = table[(table["failed"] == table["ran"]) & (table["ran"] > 0)].index
    if len(broken):
        parts.append(f"{listed(broken, most=_MOST_NAMED)}, which always failed")
    parts += _hollow_wins(race)
    warnings = [f"do not trust {'; nor '.join(parts)}"] if parts else []
    if silent := _counted(table, "silent_failures", "ok"):
        warnings.append(f"some “ok” estimates were far off, from {silent}")
    if warnings:
        return sentence("; ".join(warnings))
    scored = bool(study.summary["truth"].ne("none").any() and table["ok"].any())
    if doubted := _counted(table.assign(doubted=table["ran"] - table["ok"]), "doubted", "ran"):
        rest = "; no “ok” one was found to be far off" * scored
        return f"Do not trust the estimates that are not “ok”, from {doubted}{rest}."
    return "Every estimate is “ok”, and none was found to be far off." * scored


def silent_failures(study: Tables) -> Iterator[str]:
    """Each method's, with the setting and budget that has the most."""
    table, rows = totals(study), distinct(study.summary)
    for method in _most_first(table, "silent_failures"):
        wrong, ok = table.loc[method, ["silent_failures", "ok"]]
        text = f"{method} has {count(wrong, 'silent failure')} among {count(ok, 'ok estimate')}"
        if len(own := rows[rows["method"] == method]) > 1:
            worst = own.nlargest(1, "silent_failures").iloc[0]
            most, place = worst["silent_failures"], [*swept(study.summary), "budget"]
            text += f", {most:,} of them" if most < wrong else ""
            text += f" at {label(worst, place)}"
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
