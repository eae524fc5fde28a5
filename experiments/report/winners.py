"""Who wins where, in sentences."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..plan.config import TUNABLE
from ..tables.cells import number
from .race import Outcome, Outcomes, Race
from .regions import Phrase, Setting
from .wording import NAMES, clauses, count, fullest, listed, sentence

MOST_CLAUSES = 4
_LONGEST = 120  # characters; a longer list of who wins where is no longer read
_MOST_WINNERS = 3  # where only the winners are told
_MOST_NAMES = 4
_MOSTLY = 0.8  # where the quantities agree in this share of the settings, they are told as one


class Contest(NamedTuple):
    title: str
    outcomes: Outcomes
    two_sided: bool
    duel: str = ""


def _too_few(race: Race) -> list[str]:
    return [method for method in race.entered["method"].unique() if method not in race.methods]


def of_methods(race: Race) -> Contest:
    names = list(map(race.name, race.methods))
    who = listed(names) if len(names) <= _MOST_NAMES else count(len(names), "method")
    title = f"{'between' if len(names) == 2 else 'among'} {who}"
    notes = [f"of {len(names) + len(_too_few(race)):,} run"] if _too_few(race) else []
    notes += ["proposal sds tuned"] if race.tuned and len(names) > _MOST_NAMES else []
    return Contest(title + f" ({'; '.join(notes)})" * bool(notes), race.outcomes, len(names) == 2)


def of_duel(race: Race, name: str) -> Contest:
    return Contest(f"in the duel “{name}”", race.duels[name], two_sided=True, duel=name)


def main_contest(race: Race) -> Contest:
    """A duel leads only if no method is left out of it."""
    for name in race.duels:
        sides = race.study.manifest["duels"][name].values()
        if set(race.methods) == {method for side in sides for method in side}:
            return of_duel(race, name)
    return of_methods(race)


def phrase(outcome: Outcome, two_sided: bool) -> str:
    names = listed(outcome.names, most=_MOST_NAMES)
    return {
        "wins": f"{names} wins",
        "shared": f"{names} share the lead",
        "tie": f"{names} tie" + " for the lead" * (not two_sided),
        "undecided": "the race is undecided",
        "wrong": f"{'both' if two_sided else 'all'} are wrong",
        "alone": f"{names} had no rival",
    }[outcome.kind]


class _Told(NamedTuple):
    """One quantity's outcomes, or those on which all of the quantities agree."""

    quantities: str
    regions: dict[Outcome, list[Setting]]  # the largest first
    raced: set[Setting]


def _told(quantities: str, own: dict[Setting, Outcome], raced: set[Setting]) -> _Told:
    regions = defaultdict(list)
    for setting, outcome in own.items():
        regions[outcome].append(setting)
    return _Told(quantities, dict(sorted(regions.items(), key=lambda pair: -len(pair[1]))), raced)


def _tellings(outcomes: Outcomes) -> list[list[_Told]]:
    """The quantities apart, together, or either way; the better way first."""
    results: dict[str, dict[Setting, Outcome]] = defaultdict(dict)
    for place, outcome in outcomes.items():
        results[place.quantity][place.setting] = outcome
    first, *others = results.values()
    agreed = {s: own for s, own in first.items() if all(rest.get(s) == own for rest in others)}
    settings = {place.setting for place in outcomes}
    apart = [_told(NAMES[name], own, set(own)) for name, own in results.items()]
    together = [_told(listed(NAMES[name] for name in results), agreed, settings)]
    if len(agreed) >= _MOSTLY * len(settings):
        return [together]
    return [apart, together] if 2 * len(agreed) > len(settings) else [apart]


def _clause(told: _Told, where: Phrase, two_sided: bool, whole: bool) -> str:
    """Unless it is `whole`, it has only the winners, and any outcome that is commoner than they."""
    ranked = list(told.regions)
    wins = [outcome for outcome in ranked if outcome.kind == "wins"]
    commoner = ranked[: ranked.index(wins[0])] if wins else ranked
    shown = ranked[:MOST_CLAUSES] if whole else [*commoner, *wins][:_MOST_WINNERS]
    shown.sort(key=lambda outcome: outcome.kind != "wins")
    parts = [
        (own.names[0] if i and own.kind == "wins" else phrase(own, two_sided), told.regions[own])
        for i, own in enumerate(shown)
    ]
    if whole and (mixed := told.raced.difference(*(region for _, region in parts))):
        parts.append(("the results are mixed", list(mixed)))
    if len(parts) == 1:
        [(result, region)] = parts
        return f"{result} on {told.quantities}{where(region)}"
    return f"on {told.quantities}, {clauses([result + where(region) for result, region in parts])}"


def who_wins(race: Race, contest: Contest, budget: int) -> str:
    tellings, space = _tellings(race.at(budget, contest.outcomes)), race.space
    details = (space.described, True), (space.described, False), (space.spanned, False)
    wordings = (
        "; ".join(_clause(told, where, contest.two_sided, whole) for told in telling)
        for where, whole in details
        for telling in tellings
    )
    return fullest(map(space.with_one_total, wordings), _LONGEST)


def at_budget(race: Race, budget: int) -> str:
    """Empty where the budgets are the settings, which the sentence then names."""
    by_budget = race.keys == ["budget"] and len(race.space.settings) > 1
    return "" if by_budget else f" at budget {number(budget)}"


def elsewhere(race: Race) -> Iterator[str]:
    """What the conclusion leaves out: other budgets and duels, and untuned proposal sds."""
    main = main_contest(race)
    if race.methods and (names := _too_few(race)):
        yield f"Left out, with too few scored replicates for a verdict: {listed(names)}."
    budgets = defaultdict(list)
    for budget in race.budgets:
        if budget != race.budget and race.at(budget, main.outcomes):
            budgets[who_wins(race, main, budget)].append(number(budget))
    yield from (sentence(f"at budget {listed(own)}, {told}") for told, own in budgets.items())
    others = [(race, of_duel(race, name)) for name in race.duels]
    if race.duels:
        others.append((race, of_methods(race)))
    elif race.tuned:
        untuned = Race(race.study, tune=False)
        others.append((untuned, of_methods(untuned)._replace(title="without tuning")))
    for own, contest in others:
        if contest != main and own.at(race.budget, contest.outcomes):
            told = who_wins(own, contest, race.budget)
            yield sentence(f"{contest.title}{at_budget(own, race.budget)}, {told}")


def win_rates(race: Race) -> Iterator[str]:
    """How clear the verdicts are, where there is only one for each quantity."""
    if len(race.methods) != 2 or race.keys != ["budget"]:
        return
    for place, standing in race.standings.items():
        row = standing.verdicts.get((race.methods[0], race.methods[1]))
        if row and row["pairs"] > 1 and place.budget == race.budget:
            yield (
                f"On {NAMES[place.quantity]} at budget {number(place.budget)}, the win rate of "
                f"{row['method']} against {row['rival']} is {row['win_rate']:.0%} over "
                f"{row['pairs']:,.0f} replicates "
                f"(95% interval {row['win_low']:.0%} to {row['win_high']:.0%})."
            )


def repeated(race: Race) -> Iterator[str]:
    once = {
        place.setting
        for place, standing in race.at(race.budget, race.standings).items()
        if any(verdict["pairs"] == 1 for verdict in standing.verdicts.values())
    }
    if once:
        yield (
            f"Some verdicts rest on one observation{race.space.counted(once)}: "
            "both methods' replicates are identical."
        )


def best_proposals(race: Race) -> Iterator[str]:
    standings = race.at(race.budget, race.standings)
    for method in (name for name in race.methods if name in race.tuned):
        regions = defaultdict(list)
        for place, standing in standings.items():
            if place.quantity == "mean" and method in standing.rows:
                regions[standing.rows[method][TUNABLE]].append(place.setting)
        if choices := [
            number(sd) + race.space.briefly(regions[sd]) for sd in sorted(regions, reverse=True)
        ]:
            yield (
                f"The proposal sd that gives {method} its best mean"
                f"{at_budget(race, race.budget)} is {clauses(choices)}."
            )
