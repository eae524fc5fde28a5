"""Who leads in each setting, by the verdicts. All sentences and tallies of winners start here."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import pandas as pd

from ..plan.config import TRIALS, TUNABLE
from ..tables.cells import is_axis, ran, swept
from ..tables.given import method_specs
from ..tables.study import Tables
from ..tables.verdicts import FEWEST_PAIRS
from .regions import Setting, Space
from .wording import NAMES

Row = dict[str, Any]
_LEAST_OK = 0.9  # of the estimates of a method to recommend: the rest leave a user stranded
_EXACT = "gridwalk.methods.analytic.Analytic"


class Place(NamedTuple):
    setting: Setting
    budget: int
    quantity: str


class Outcome(NamedTuple):
    kind: Literal["wins", "shared", "tie", "undecided", "wrong", "alone"]
    names: tuple[str, ...] = ()


Outcomes = dict[Place, Outcome]


@dataclass(frozen=True)
class Standing:
    """The methods that raced in one place."""

    rows: dict[str, Row]  # of the summary, with a tuned method at its best setting
    verdicts: dict[tuple[str, str], Row]  # by method and rival
    safest: dict[str, Row]  # of the methods that are dependable at any setting, the closest such

    def beats(self, method: str, rival: str) -> bool:
        """Where both are tuned, the verdict that counts is the one with the loser at its best."""
        return method != rival and self.verdicts[rival, method]["winner"] == method

    def leaders(self, among: Collection[str]) -> list[str]:
        """The fewest methods of which each beats all of the rest."""
        wins = {method: sum(self.beats(method, rival) for rival in among) for method in among}
        ranked = sorted(among, key=lambda method: -wins[method])
        for size in range(1, len(ranked)):
            if all(self.beats(own, rival) for own in ranked[:size] for rival in ranked[size:]):
                return [method for method in among if method in ranked[:size]]
        return list(among)

    @cached_property
    def outcome(self) -> Outcome:
        if not self.verdicts:
            return Outcome("alone", tuple(self.rows))
        if all(verdict["both_wrong"] for verdict in self.verdicts.values()):
            return Outcome("wrong")
        leaders = tuple(self.leaders(self.rows))
        if len(leaders) == 1:
            return Outcome("wins", leaders)
        if all(self.verdicts[pair]["winner"] == "tie" for pair in permutations(leaders, 2)):
            return Outcome("tie", leaders)
        return Outcome("shared", leaders) if len(leaders) < len(self.rows) else Outcome("undecided")


def seldom_doubted(rows: Any) -> Any:
    """Of one row of the summary, or of each."""
    return rows["ok"] >= _LEAST_OK * rows["replicates"]


def dependable(row: Row) -> bool:
    return seldom_doubted(row) and not row["silent_failures"]


def exact_methods(study: Tables) -> set[str]:
    return {name for name, spec in method_specs(study.manifest) if spec["_target_"] == _EXACT}


def unbound_methods(study: Tables) -> list[str]:
    """Those that answered without evaluating the target, and are not known to be exact."""
    summary, exact = study.summary, exact_methods(study)
    free = (summary["ok"] + summary["unreliable"] > 0) & (summary["evaluations"] == 0)
    return [method for method in summary.loc[free, "method"].unique() if method not in exact]


class Race:
    """The methods that the budget binds. Unless `tune` is off, each has its best proposal sd."""

    def __init__(self, study: Tables, tune: bool = True) -> None:
        self.study, summary = study, study.summary
        self.keys = swept(summary)
        apart = exact_methods(study) | set(unbound_methods(study))
        self.entered = ran(summary[~summary["method"].isin(apart)])
        self.tuned = set(study.tuning["method"]) if tune and TUNABLE in self.keys else set()
        if self.tuned or (TUNABLE in self.keys and not self._feels_the_tunable()):
            self.keys.remove(TUNABLE)
        # Where nothing else is swept, the budgets are the settings.
        self.keys = self.keys or ["budget"]
        self.standings = dict(self._standings())
        self.outcomes = {place: standing.outcome for place, standing in self.standings.items()}

    def _feels_the_tunable(self) -> bool:
        """Cells whose methods all ignore it share their results, and are one setting."""
        rest = [*(key for key in self.keys if key != TUNABLE), "budget", "method"]
        return bool(self.entered.drop_duplicates([*rest, "task"]).duplicated(rest).any())

    def name(self, method: str) -> str:
        return f"tuned {method}" if method in self.tuned else method

    def records(self, table: pd.DataFrame, columns: list[str]) -> Iterator[tuple[Setting, Row]]:
        """Each row with its setting. Rows as dicts are far quicker than a groupby of many cells."""
        keys = table[self.keys].astype(object)
        settings = map(tuple, keys.where(keys.notna(), None).to_numpy().tolist())
        values = zip(*(table[name].tolist() for name in columns))
        return zip(settings, (dict(zip(columns, row)) for row in values))

    def _by_place(self, table: pd.DataFrame, columns: list[str]) -> Iterator[tuple[Place, Row]]:
        for setting, row in self.records(table, ["budget", "quantity", *columns]):
            if row["quantity"] in NAMES:
                yield Place(setting, row["budget"], row["quantity"]), row

    def _entrants(self) -> dict[Place, dict[str, dict[int, Row]]]:
        """By place, method and cell: the rows with a truth, and enough replicates for a verdict."""
        found: dict[Place, dict[str, dict[int, Row]]] = defaultdict(lambda: defaultdict(dict))
        rows = self.entered
        rows = rows[rows["replicates"] - rows["skipped"] - rows["without_truth"] >= FEWEST_PAIRS]
        columns = ["cell", "budget", "method", TUNABLE, "replicates", "ok", "silent_failures"]
        errors = {quantity: f"{quantity}_error_median" for quantity in NAMES}
        for setting, row in self.records(rows, [*columns, *errors.values()]):
            for quantity, error in errors.items():
                if not pd.isna(row[error]):
                    place = Place(setting, row["budget"], quantity)
                    found[place][row["method"]][row["cell"]] = row | {"error": row[error]}
        return found

    def _standings(self) -> Iterator[tuple[Place, Standing]]:
        columns = ["cell", "method", "rival", "winner", "both_wrong"]
        columns += ["win_rate", "win_low", "win_high", "pairs"]
        plain, tuned, best_cells = {}, {}, {}
        for place, row in self._by_place(self.study.verdicts, columns):
            plain[place, row["method"], row["rival"]] = row
        for place, row in self._by_place(self.study.tuning, columns) if self.tuned else []:
            tuned[place, row["method"], row["rival"]] = row
            best_cells[place, row["method"]] = row["cell"]
        for place, methods in self._entrants().items():
            choosing = [name for name in self.tuned if len(methods.get(name, ())) > 1]
            if any((place, name) not in best_cells for name in choosing):  # a filter took it
                continue
            rows = {
                method: cells[best]
                for method, cells in methods.items()
                if (best := best_cells.get((place, method), min(cells))) in cells
            }
            verdicts = {}
            for method, rival in permutations(rows, 2):
                own, mirrored = (place, method, rival), (place, rival, method)
                if verdict := tuned.get(own) or tuned.get(mirrored) or plain.get(own):
                    verdicts[method, rival] = verdict
            if rows and len(verdicts) == len(rows) * (len(rows) - 1):  # or a filter took some
                yield place, Standing(rows, verdicts, _safest(methods))

    @cached_property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(name for own in self.standings.values() for name in own.rows))

    @cached_property
    def budget(self) -> int:
        """The largest budget, of those at which the most settings ran."""
        raced = {(place.budget, place.setting) for place in self.standings}
        settings = Counter(budget for budget, _ in raced)
        largest = int(self.study.summary["budget"].max())
        return max(settings, key=lambda budget: (settings[budget], budget), default=largest)

    @property
    def budgets(self) -> list[int]:
        """Those that need a sentence each."""
        by_budget = self.keys == ["budget"]
        return [self.budget] if by_budget else sorted({own.budget for own in self.standings})

    def at(self, budget: int, places: dict[Place, Any]) -> dict[Place, Any]:
        """The places that one sentence is about."""
        by_budget = self.keys == ["budget"]
        return {place: own for place, own in places.items() if by_budget or place.budget == budget}

    @cached_property
    def space(self) -> Space:
        cells = self.study.summary.drop_duplicates(self.keys)
        settings = [setting for setting, _ in self.records(cells, ["cell"])]
        for scale in ("dim", TRIALS):
            if is_axis(cells, scale) and cells[scale].nunique() > 1:
                return Space(self.keys, settings, scale, dict(zip(settings, cells[scale])))
        return Space(self.keys, settings)

    @cached_property
    def duels(self) -> dict[str, Outcomes]:
        found, table = defaultdict(dict), self.study.frontier
        if table.empty:
            return {}
        columns = ["duel", "side", "rival_side", "winner", "both_wrong"]
        for place, row in self._by_place(table, columns):
            if place in self.standings:
                found[row["duel"]][place] = _of_duel(row)
        return dict(found)


def _safest(methods: dict[str, dict[int, Row]]) -> dict[str, Row]:
    safe = {method: list(filter(dependable, cells.values())) for method, cells in methods.items()}
    return {method: min(rows, key=itemgetter("error")) for method, rows in safe.items() if rows}


def _of_duel(row: Row) -> Outcome:
    if row["both_wrong"]:
        return Outcome("wrong")
    if row["winner"] == "tie":
        return Outcome("tie", (row["side"], row["rival_side"]))
    if row["winner"] == "undecided":
        return Outcome("undecided")
    return Outcome("wins", (row["winner"],))
