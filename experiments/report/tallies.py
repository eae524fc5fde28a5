"""The small tables of the findings. Every cell of them is text."""

from collections import Counter, defaultdict
from typing import NamedTuple

import pandas as pd

from ..tables.cells import number, swept
from ..tables.digits import with_digits
from ..tables.formats import readable
from ..tables.study import Tables
from . import advice, trust, winners
from .race import Outcome, Race
from .wording import NAMES, count, listed, share, typical_time

_MOST_SETTINGS = 30
_MOST_ESTIMATES = 60
_TARGET_NATS = 0.01
_KINDS = {
    "shared": "shared lead",
    "tie": "tie",
    "undecided": "undecided",
    "wrong": "all wrong",
    "alone": "no rival",
}
_ESTIMATES = {
    "ok_percent": "ok",
    "mean": "mean",
    "mean_spread": "spread",
    "mean_disagreement": "disagreement",
    "log_evidence": "log p(D)",
    "log_evidence_spread": "its spread",
    "log_evidence_disagreement": "its disagreement",
    "log_evidence_se": "its se",
    "ess": "ess",
}


class Tally(NamedTuple):
    caption: str
    table: pd.DataFrame


def _heading(outcome: Outcome) -> str:
    return f"{outcome.names[0]} wins" if outcome.kind == "wins" else _KINDS[outcome.kind]


def wins(race: Race, contests: list[winners.Contest]) -> Tally:
    """Outcomes down and budgets across. It is empty for one setting, which needs no tally."""
    quantities = [name for name in NAMES if any(own.quantity == name for own in race.standings)]
    rows = []
    for contest in contests if race.keys != ["budget"] and len(race.methods) > 1 else []:
        counts = Counter(
            (_heading(outcome), place.budget, place.quantity)
            for place, outcome in contest.outcomes.items()
        )
        found = dict.fromkeys(heading for (heading, _, _), _ in counts.most_common())
        headings = [own for own in found if own not in _KINDS.values()]
        for heading in headings + [own for own in _KINDS.values() if own in found]:
            cells = {
                number(budget): " / ".join(f"{counts[heading, budget, q]:,}" for q in quantities)
                for budget in race.budgets
            }
            duel = {"duel": contest.duel} if contest.duel else {}
            rows.append(duel | {"outcome at budget": heading} | cells)
    caption = (
        f"Outcomes in {count(len(race.space.settings), race.space.noun)}, on "
        f"{' / '.join(NAMES[name] for name in quantities)}"
        f"{', with the best proposal sd' * bool(race.tuned)}."
    )
    return Tally(caption, pd.DataFrame(rows))


def by_setting(race: Race) -> Tally:
    """What the conclusion has no room for, where several methods meet on a few problems."""
    rows = defaultdict(dict)
    if len(race.methods) > 2 and len(race.space.settings) <= _MOST_SETTINGS:
        for place, standing in race.at(race.budget, race.standings).items():
            outcome, errors = standing.outcome, [row["error"] for row in standing.rows.values()]
            errors = [standing.rows[name]["error"] for name in outcome.names] or errors
            text = f"{winners.phrase(outcome, two_sided=False)} ({min(errors):.1e})"
            rows[place.setting][NAMES[place.quantity]] = text
    choices, exact = advice.choices(race), advice.exact_choices(race)
    table = []
    for setting, results in rows.items():
        use = [exact.get(setting), listed(choices[setting], "or")]
        use = ", else ".join(filter(None, use)) or "none"
        table.append({"setting": race.space.name(setting), "use": use} | results)
    caption = f"Each setting{winners.at_budget(race, race.budget)}, with the leaders' median error."
    return Tally(caption, pd.DataFrame(table).fillna(""))


def methods(study: Tables) -> Tally:
    """How far each method can be believed, and what accuracy costs it."""
    cost = study.cost
    cost = cost[(cost["quantity"] == "log_evidence") & (cost["target_error"] == _TARGET_NATS)]
    scored, rows = set(study.summary.query("truth != 'none'")["method"]), []
    for method, total in trust.totals(study).iterrows():
        row = {"method": method, "estimates": f"{total['ran']:,}"}
        row["ok"] = share(total["ok"], total["ran"]) if total["ran"] else "skipped"
        if total["failed"]:
            row["failed"] = f"{total['failed']:,}"
        if total["ok"] and method in scored:
            row["silent failures"] = f"{total['silent_failures']:,}"
        if total["with_error_bar"]:
            row["error bar holds"] = f"{total['covered'] / total['with_error_bar']:.1%}"
        own = cost[cost["method"] == method]
        reached = own[own["result"] == "reached"]
        if len(own):
            row["accurate in"] = f"{len(reached):,} of {len(own):,}"
        if len(reached):
            row["evaluations"] = f"{reached['evaluations'].median():,.0f}"
            row["time"] = typical_time(reached)
        rows.append(row)
    caption = "Each method over the whole study."
    if len(cost):
        caption += (
            " The error bar is log p(D) ± 1.96 standard errors, in ok estimates. “Accurate in” "
            f"counts the cells where the median error of log p(D) gets within {_TARGET_NATS} nats, "
            "typically for the evaluations and time shown."
        )
    return Tally(caption, pd.DataFrame(rows).fillna(""))


def estimates(race: Race) -> Tally:
    """All that can be said of the cells that have no truth."""
    rows, keys = race.entered, swept(race.study.summary)
    rows = rows[(rows["truth"] == "none") & (rows["budget"] == race.budget)]
    caption = (
        f"Where there is no truth, at budget {number(race.budget)}: medians, their spread over "
        "replicates, and their disagreement with the other methods, in posterior sds and nats."
    )
    if len(rows) > _MOST_ESTIMATES:
        caption += (
            f" These are the first {_MOST_ESTIMATES} rows; summary.csv has all {len(rows):,}."
        )
    rows = rows.head(_MOST_ESTIMATES)
    if rows.empty:
        return Tally(caption, pd.DataFrame())
    rows = rows.assign(ok_percent=list(map(share, rows["ok"], rows["replicates"])))
    names = [name for name in _ESTIMATES if rows[name].notna().any()]
    table = readable(with_digits(rows, [*keys, "budget", "method", *names]))
    return Tally(caption, table.drop(columns="budget").rename(columns=_ESTIMATES))
