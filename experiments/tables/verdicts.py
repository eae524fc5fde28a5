"""verdicts.csv: which of two methods is closer, replicate by replicate."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from ..store.columns import FLOORS, QUANTITIES
from .cells import both_wrong
from .summary import identical, losses

COLUMNS = [
    *("cell", "budget", "quantity", "method", "rival"),
    *("win_rate", "win_low", "win_high", "error_ratio", "winner", "pairs", "both_wrong"),
]


FEWEST_PAIRS = 6  # with fewer, not even a clean sweep has its interval above one half


def clopper_pearson(score: Any, pairs: Any) -> tuple[Any, Any]:
    """The exact 95% interval: Wilson's would crown one of two equals in over 5% of cells."""
    low = np.where(score > 0, betaincinv(score, pairs - score + 1, 0.025), 0)
    high = np.where(score < pairs, betaincinv(score + 1, pairs - score, 0.975), 1)
    return low, high


def _duel(places: pd.DataFrame, own: Any, other: Any, names: tuple[str, str]) -> list[pd.DataFrame]:
    """Both orders of one pair. Errors have been raised to the floor, so those under it tie.

    Where both methods repeat themselves exactly, there is one observation and no interval.
    """
    paired = ~np.isnan(own + other)
    grouped = places.assign(own=own, other=other, win=own < other, tie=own == other)[paired]
    grouped = grouped.groupby(["cell", "budget"])
    wins, ties, pairs = grouped["win"].sum(), grouped["tie"].sum(), grouped.size()
    own, other, score = grouped["own"].median(), grouped["other"].median(), wins + ties / 2
    low, high = clopper_pearson(score.to_numpy(), pairs.to_numpy())
    winner = np.select([ties == pairs, low > 0.5, high < 0.5], ["tie", *names], "undecided")
    once = grouped["repeated"].all()
    low, high = np.where(once, np.nan, [low, high])
    shared = {"winner": winner, "pairs": pairs.mask(once, 1), "both_wrong": both_wrong(own, other)}
    sides = [
        (*names, score / pairs, low, high, own / other),
        (*names[::-1], 1 - score / pairs, 1 - high, 1 - low, other / own),
    ]
    return [pd.DataFrame(dict(zip(COLUMNS[3:], side)) | shared).reset_index() for side in sides]


def judge(runs: pd.DataFrame) -> pd.DataFrame:
    row = runs.groupby(["cell", "budget", "replicate"], sort=False).ngroup().to_numpy()
    column, methods = pd.factorize(runs["method"])
    places = runs[["cell", "budget"]].take(np.unique(row, return_index=True)[1])
    repeats = np.zeros((len(methods), len(places)), bool)
    repeats[column, row] = identical(runs)
    tables = []
    for quantity in QUANTITIES:
        floor = runs[FLOORS[quantity]].to_numpy()
        loss = np.full((len(methods), len(places)), np.nan)
        loss[column, row] = np.maximum(losses(runs, quantity), floor)
        for i, j in combinations(range(len(methods)), 2):
            sides = _duel(
                places.assign(repeated=repeats[i] & repeats[j]),
                loss[i],
                loss[j],
                (methods[i], methods[j]),
            )
            tables += [side.assign(quantity=quantity) for side in sides if len(side)]
    if not tables:
        return pd.DataFrame(columns=COLUMNS).astype({"cell": int, "budget": int})
    return pd.concat(tables)[COLUMNS].sort_values(["cell", "budget"], kind="stable")
