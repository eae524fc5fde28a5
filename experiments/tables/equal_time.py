"""equal_time.csv: which of two methods is closer for the same CPU time."""

from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...methods.interface import Array
from ..store.columns import FLOORS, QUANTITIES
from .verdicts import FEWEST_PAIRS

COLUMNS = [
    *("cell", "budget", "quantity", "method", "rival"),
    *("seconds", "error", "rival_error", "winner", "note"),
]
MARGIN = 2  # a winner must stand if either method's times are off by this factor
_LOST = 1e300  # stands for an infinite error, which cannot be interpolated
_MEDIAN, _LOW, _HIGH = range(3)


class _Curve(NamedTuple):
    """One method in one cell, by rising budget."""

    budgets: Array
    seconds: Array
    log_errors: Array  # [budget, quantity, median and its interval]
    timed: bool

    def at(self, seconds: float) -> Array:
        """Time is overhead plus a price for each evaluation, and an error a power of the budget."""
        log_budget = np.log(np.interp(seconds, self.seconds, self.budgets))
        place = np.interp(log_budget, np.log(self.budgets), np.arange(len(self.budgets)))
        below, above = self.log_errors[int(place)], self.log_errors[int(np.ceil(place))]
        return below + place % 1 * (above - below)

    def range_until(self, seconds: float) -> tuple[Array, Array]:
        """The least and the most that each median error can be, within the margin of time."""
        between = (seconds / MARGIN < self.seconds) & (self.seconds < seconds)
        errors = np.array([self.at(seconds / MARGIN), *self.log_errors[between], self.at(seconds)])
        return errors[..., _LOW].min(axis=0), errors[..., _HIGH].max(axis=0)


def _curves(summary: pd.DataFrame) -> dict[Any, dict[str, _Curve]]:
    """By cell and method."""
    ran = summary[summary["skipped"] < summary["replicates"]].sort_values(["cell", "budget"])
    names = [f"{q}_error_median{end}" for q in QUANTITIES for end in ("", "_low", "_high")]
    floors = ran[[FLOORS[quantity] for quantity in QUANTITIES for _ in range(3)]]
    errors = np.log(np.clip(ran[names].to_numpy(), floors.to_numpy(), _LOST))
    errors = errors.reshape(len(ran), len(QUANTITIES), 3)
    certain = (ran["identical"] & (ran["replicates"] >= FEWEST_PAIRS)).to_numpy()
    errors[certain] = errors[certain][..., [_MEDIAN]]
    budgets, timed = ran["budget"].to_numpy(), ran["timed"].to_numpy() > 0
    seconds = ran["seconds"].fillna(0).clip(lower=1e-9).to_numpy()
    curves: dict[Any, dict[str, _Curve]] = {}
    groups: Any = ran.groupby(["cell", "method"], sort=False).indices
    for (cell, method), rows in groups.items():
        rising = np.maximum.accumulate(seconds[rows])
        curve = _Curve(budgets[rows], rising, errors[rows], bool(timed[rows].any()))
        curves.setdefault(cell, {})[method] = curve
    return curves


def _unfair(own: _Curve, other: _Curve, seconds: float) -> str | None:
    if not (own.timed and other.timed):
        return "not timed alone"
    # A method's shortest time bounds its overhead, and is the least that it can be cut back to.
    if seconds < MARGIN * max(own.seconds[0], other.seconds[0]):
        return "too short: under twice a method's shortest time"
    return None


def _winners(own: _Curve, other: _Curve, seconds: float, names: tuple[str, str]) -> Any:
    (least, most), (rival_least, rival_most) = own.range_until(seconds), other.range_until(seconds)
    return np.select([most < rival_least, rival_most < least], names, "undecided")


def equal_time(summary: pd.DataFrame) -> pd.DataFrame:
    """At each budget, the slower method is cut back to the time that the faster one took."""
    found = []
    for cell, curves in _curves(summary).items():
        for (method, own), (rival, other) in permutations(curves.items(), 2):
            for budget, i, j in zip(*np.intersect1d(own.budgets, other.budgets, True, True)):
                seconds = float(min(own.seconds[i], other.seconds[j]))
                note = _unfair(own, other, seconds)
                winners = None if note else _winners(own, other, seconds, (method, rival))
                errors = zip(own.at(seconds)[:, _MEDIAN], other.at(seconds)[:, _MEDIAN])
                for q, pair in enumerate(errors):
                    if not np.isnan(sum(pair)):
                        winner = "undecided" if winners is None else winners[q]
                        row = cell, budget, QUANTITIES[q], method, rival, seconds, *pair
                        found.append((*row, winner, note))
    table = pd.DataFrame(found, columns=COLUMNS).astype({"cell": int, "budget": int, "note": "str"})
    errors = np.exp(table[["error", "rival_error"]].to_numpy(float))
    table[["error", "rival_error"]] = np.where(errors > _LOST / 10, np.inf, errors)
    return table
