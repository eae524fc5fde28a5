"""At most three sentences: who wins where, which method to use, and what not to trust.

docs/report.md gives the rules.
"""

import math

from ..tables.cells import number
from ..tables.digits import significant
from ..tables.verdicts import FEWEST_PAIRS
from . import advice, trust, winners
from .race import Race, seldom_doubted
from .wording import NAMES, UNITS, listed, sentence


def conclusion(race: Race) -> list[str]:
    study = race.study
    has_truth = study.summary["truth"].ne("none").any()
    result = _result(race) if has_truth else "no true answer is known, so there is no winner"
    opening = "in this partial study, " * study.partial
    what_to_use = advice.what_to_use(race) or ("" if has_truth else _agreement(race))
    sentences = [sentence(opening + result), what_to_use, trust.what_not_to_trust(race)]
    return [text for text in sentences if text]


def _result(race: Race) -> str:
    contest = winners.main_contest(race)
    outcomes = race.at(race.budget, contest.outcomes)
    if all(outcome.kind == "alone" for outcome in outcomes.values()):
        return _why_no_race(race)
    kinds = set(race.study.summary["truth"])
    partly = "partly " if "exact" in kinds else ""
    judged = f", judged {partly}against a reference" if "reference" in kinds else ""
    return (
        f"{contest.title}{winners.at_budget(race, race.budget)}{judged}, "
        f"{winners.who_wins(race, contest, race.budget)}{_other_budgets(race, contest)}"
        f"{_halved(race, contest)}{_unscored(race)}"
    )


def _unscored(race: Race) -> str:
    summary = race.study.summary
    scored = race.records(summary[summary["truth"] != "none"], ["cell"])
    unknown = set(race.space.settings) - {setting for setting, _ in scored}
    return f"; there is no truth{race.space.briefly(unknown)}" if unknown else ""


def _halved(race: Race, contest: winners.Contest) -> str:
    """Half of the replicates choose a side's method or setting, and only the rest judge it."""
    needed = 2 * FEWEST_PAIRS
    if (race.tuned or contest.duel) and race.entered["replicates"].max() < needed:
        return f"; a verdict on a tuned method or a duel needs at least {needed} replicates"
    return ""


def _other_budgets(race: Race, contest: winners.Contest) -> str:
    """A reader must not take the winner at one budget for the winner at all."""
    for place, outcome in contest.outcomes.items():
        stated = contest.outcomes.get(place._replace(budget=race.budget), outcome)
        if stated.kind == outcome.kind == "wins" and stated != outcome:
            return "; winners vary with the budget"
    return ""


def _why_no_race(race: Race) -> str:
    entered = list(race.entered["method"].unique())
    if not entered:
        return "no method spent the budget, so there is no race"
    if len(entered) == 1:
        return (
            f"only {race.name(entered[0])} spent the budget, so there is no race{_accuracy(race)}"
        )
    if race.entered["replicates"].min() < FEWEST_PAIRS:
        return f"there is no winner, as a verdict needs at least {FEWEST_PAIRS} replicates"
    return "there is no winner, as no two methods could be scored on the same quantity and data"


def _accuracy(race: Race) -> str:
    parts = []
    for quantity, name in NAMES.items():
        errors = [
            row["error"]
            for place, standing in race.standings.items()
            if place.quantity == quantity and place.budget == race.budget
            for row in standing.rows.values()
        ]
        if errors and max(errors) < math.inf:
            bound = "up to " * (len(errors) > 1)
            parts.append(f"{bound}{significant(max(errors))} {UNITS[quantity]} on {name}")
    budget = f" at budget {number(race.budget)}"
    return f"; its median error{budget} is {listed(parts)}" if parts else ""


def _agreement(race: Race) -> str:
    """Without a truth, only the methods' own diagnostics and their agreement are left."""
    rows = race.entered[race.entered["budget"] == race.budget]
    budget = f" at budget {number(race.budget)}"
    confident = seldom_doubted(rows).groupby(rows["method"]).all()
    if not confident.any():
        return f"No method passes its own diagnostics throughout{budget}, so try a larger budget."
    names = confident.index[confident]
    passing = f"The diagnostics of {listed(names, most=winners.MOST_CLAUSES)} pass{budget}"
    if len(names) == 1:  # its disagreement is with methods that doubt themselves
        return f"{passing}, but no other method confirms its answer."
    rows = rows[rows["method"].isin(names)]
    gaps = [
        f"{gap:.2g} {UNITS[quantity]}"
        for quantity in NAMES
        if not math.isnan(gap := rows[f"{quantity}_disagreement"].max())
    ]
    disagreement = f", with a disagreement of up to {listed(gaps)}" * bool(gaps)
    return f"{passing}{disagreement}; that is no proof of a right answer."
