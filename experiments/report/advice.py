"""Which method to use: the closest of those that can be depended on."""

from collections import Counter, defaultdict

import pandas as pd

from .race import Race, Standing, dependable, exact_methods
from .regions import Phrase, Setting
from .winners import LONGEST, MOST_CLAUSES, at_budget
from .wording import NAMES, clauses, listed, sentence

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


def _options(race: Race, standings: dict[str, Standing]) -> list[str]:
    """The equally good choices in one setting. The quantities may need a method each."""
    best, rows = {}, [pair for standing in standings.values() for pair in standing.rows.items()]
    unsafe = {method for method, row in rows if not dependable(row)}
    for quantity, standing in standings.items():
        if leaders := standing.leaders([name for name in standing.rows if name not in unsafe]):
            best[quantity] = list(map(race.name, leaders))
    if not best:
        return []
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


def _of_racers(race: Race, options: dict[Setting, list[str]]) -> str:
    regions, stranded = _fewest(options), [setting for setting, own in options.items() if not own]

    def told(where: Phrase) -> str:
        parts = [name + where(served) for name, served in list(regions.items())[:MOST_CLAUSES]]
        if rest := [setting for own in list(regions.values())[MOST_CLAUSES:] for setting in own]:
            parts.append(f"other methods{race.space.counted(rest)}")
        texts = [f"use {clauses(parts)}"] if parts else []
        texts += [f"no method raced is dependable{where(stranded)}"] if stranded else []
        return ", but ".join(texts)

    full = told(race.space.described)
    return full if len(full) <= LONGEST else told(race.space.counted)


def what_to_use(race: Race) -> str:
    """Empty if there is neither a closed form nor a race."""
    exact, options, parts = exact_choices(race), choices(race), []
    everywhere = len(exact) == len(race.space.settings)
    if exact:
        where = " here" if everywhere else race.space.described(exact)
        parts.append(f"use {next(iter(exact.values()))}, which is exact{where}")
    if not everywhere:
        options = {setting: own for setting, own in options.items() if setting not in exact}
    if options:
        otherwise = ("without it" if everywhere else "elsewhere") * bool(exact)
        condition = f"{otherwise}{at_budget(race, race.budget)}".strip()
        parts.append(f"{condition}, " * bool(condition) + _of_racers(race, options))
    return sentence("; ".join(parts)) if parts else ""
