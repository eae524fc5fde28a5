"""Which method to use: the closest of those that can be depended on."""

from collections import Counter, defaultdict

import pandas as pd

from ..plan.config import TUNABLE
from ..tables.cells import label
from .race import Race, Standing, dependable, exact_methods
from .regions import Phrase, Setting
from .winners import MOST_CLAUSES, at_budget
from .wording import NAMES, clauses, fullest, listed, sentence

_LONGEST = 200  # characters
_CONJUGATE_PROBLEMS, _CONJUGATE_PRIORS = ("coin", "coins"), ("beta", "mixture")


def exact_choices(race: Race) -> dict[Setting, str]:
    """Where a closed form applies, whether or not the study ran it."""
    summary = race.study.summary
    ran = summary[summary["method"].isin(exact_methods(race.study))]
    flawless = (ran["ok"] == ran["replicates"]) & (ran["silent_failures"] == 0)
    untried = summary[
        summary["problem"].isin(_CONJUGATE_PROBLEMS)
        & summary["prior"].isin(_CONJUGATE_PRIORS)
        & ~summary["cell"].isin(ran["cell"])
    ]
    rows = pd.concat([untried.assign(method="analytic"), ran[flawless]])
    return {setting: row["method"] for setting, row in race.records(rows, ["method"])}


def _unbeaten(standing: Standing, among: list[str]) -> list[str]:
    """One leader can beat another, where a third is undecided against both."""
    leaders = standing.leaders(among)
    return [own for own in leaders if not any(standing.beats(b, own) for b in leaders)] or leaders


def _at_another_setting(standings: dict[str, Standing]) -> list[str]:
    """A method that is not dependable at its closest proposal sd may be so at another."""
    safest = next(iter(standings.values())).safest
    ranked = sorted(safest, key=lambda method: safest[method]["error"])
    return [f"{method} at {label(safest[method], [TUNABLE])}" for method in ranked[:1]]


def _options(race: Race, standings: dict[str, Standing]) -> list[str]:
    """The equally good choices in one setting. The quantities may need a method each."""
    best, rows = {}, [pair for standing in standings.values() for pair in standing.rows.items()]
    unsafe = {method for method, row in rows if not dependable(row)}
    for quantity, standing in standings.items():
        if leaders := _unbeaten(standing, [name for name in standing.rows if name not in unsafe]):
            best[quantity] = list(map(race.name, leaders))
    if not best:
        return _at_another_setting(standings)
    first, *others = best.values()
    for_all = [name for name in first if all(name in rest for rest in others)]
    if for_all and len(best) == len(NAMES):
        return for_all
    each = (f"{listed(names, 'or')} on {NAMES[quantity]}" for quantity, names in best.items())
    return [listed(each)]


def choices(race: Race) -> dict[Setting, list[str]]:
    """For each setting that was raced; empty where no method is dependable."""
    by_setting = defaultdict(dict)
    for place, standing in race.at(race.budget, race.standings).items():
        by_setting[place.setting][place.quantity] = standing
    return {setting: _options(race, standings) for setting, standings in by_setting.items()}


def _fewest(options: dict[Setting, list[str]]) -> dict[str, list[Setting]]:
    """As few methods as will serve all settings, each with those that it serves."""
    left, regions = {setting: own for setting, own in options.items() if own}, {}
    while left:
        [(commonest, _)] = Counter(name for own in left.values() for name in own).most_common(1)
        served = [setting for setting, own in left.items() if commonest in own]
        equals = [name for name in left[served[0]] if all(name in left[s] for s in served)]
        regions[listed(equals[:MOST_CLAUSES], "or")] = served
        left = {setting: own for setting, own in left.items() if commonest not in own}
    return regions


def _of_racers(options: dict[Setting, list[str]], where: Phrase, most: int) -> str:
    regions = list(_fewest(options).items())
    parts = [name + where(served) for name, served in regions[:most]]
    if rest := [setting for _, served in regions[most:] for setting in served]:
        parts.append(f"others for {len(rest):,}")
    texts = [f"use {clauses(parts)}"] if parts else []
    if stranded := [setting for setting, own in options.items() if not own]:
        texts.append(f"no method is dependable{where(stranded)}")
    return ", but ".join(texts)


def what_to_use(race: Race) -> str:
    """Empty if there is neither a closed form nor a race."""
    exact, options, space = exact_choices(race), choices(race), race.space
    everywhere = len(exact) == len(space.settings)
    if not everywhere:
        options = {setting: own for setting, own in options.items() if setting not in exact}

    def told(where: Phrase, most: int) -> str:
        parts, condition = [], at_budget(race, race.budget).strip()
        if exact:
            place = " here" if everywhere else where(exact)
            parts.append(f"use {next(iter(exact.values()))}, which is exact{place}")
            condition = f"{'without it' if everywhere else 'elsewhere'} {condition}".strip()
        if options:
            parts.append(f"{condition}, " * bool(condition) + _of_racers(options, where, most))
        return space.with_one_total(sentence("; ".join(parts))) if parts else ""

    forms = [(space.described, MOST_CLAUSES), (space.spanned, MOST_CLAUSES), (space.spanned, 2)]
    return fullest((told(*form) for form in forms), _LONGEST)
