"""differences.csv: the exact comparison of two groups, or of two coins."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..store.manifest import Entry, Manifest
from .given import Coin, given_coins, jobs_by_task, prior_arguments

if TYPE_CHECKING:
    from .two_rates import Comparison

NUMBERS = [
    *("mean", "sd", "hdi_low", "hdi_high", "p_first_greater"),
    *("bayes_factor", "log_bayes_factor"),
]
COLUMNS = ["cell", "budget", "first", "second", *NUMBERS, "note"]


def _built_in(spec: dict[str, Any]) -> str | None:
    """The name of its class, if that is gridwalk's own. A table never runs a user's code."""
    path = str(spec.get("_target_"))
    return path.rpartition(".")[2] if path.startswith("gridwalk.") else None


def _comparison(job: Entry, first: Coin, second: Coin) -> "Comparison | str":
    """Or why there is none."""
    problem = job["config"]["problem"]
    if _built_in(problem) != "Coins":
        return "it needs independent rates, as in problem=coin and problem=coins"
    from ..problems.interface import NoTruth  # only two groups wait for SciPy and Numba
    from .two_rates import PRIORS, Comparison

    if (prior := PRIORS.get(_built_in(problem["prior"]))) is None:
        return "the prior is your own code, and only a built-in prior has an exact comparison"
    try:
        return Comparison(prior(**prior_arguments(job)), first[1:], second[1:])
    except NoTruth as error:
        return str(error)


def comparisons(runs: pd.DataFrame, manifest: Manifest) -> list[dict[str, Any]]:
    """One for each setting with two groups, and each budget. A file's is in its first group's cell.

    `exact` is the comparison, or why there is none.
    """
    jobs, known, found = jobs_by_task(manifest), {}, []
    firsts = runs.loc[runs["replicate"] == 0, ["cell", "budget", "group", "task"]]
    firsts = firsts.drop_duplicates(["cell", "budget"])
    coins_of = {task: given_coins(jobs[task], manifest) for task in firsts["task"].unique()}
    for cell, budget, group, task in firsts.itertuples(index=False):
        coins = coins_of[task]
        if len(coins) == 2 and (pd.isna(group) or group == coins[0].name):
            model = str((jobs[task]["config"]["problem"], coins))
            if model not in known:
                known[model] = _comparison(jobs[task], *coins)
            first, second = (f"{coin.name} ({coin.counts})" for coin in coins)
            own = {"cell": cell, "budget": budget, "first": first, "second": second}
            found.append(own | {"exact": known[model]})
    return found


def _numbers(exact: "Comparison") -> dict[str, float]:
    """Rounded where the quadrature's own error starts."""
    decimals = 5 - math.floor(math.log10(exact.sd))
    low, high = (round(float(end), decimals) + 0.0 for end in exact.hdi)
    with np.errstate(over="ignore"):
        factor = np.exp(exact.log_bayes_factor)
    chance = round(exact.p_first_greater, 7) + 0.0
    numbers = exact.mean, exact.sd, low, high, chance, factor, exact.log_bayes_factor
    return dict(zip(NUMBERS, numbers))


def differences(compared: list[dict[str, Any]]) -> pd.DataFrame:
    rows = [
        row | ({"note": exact} if isinstance(exact := row["exact"], str) else _numbers(exact))
        for row in compared
    ]
    kinds = {"cell": int, "budget": int, "note": "str"} | dict.fromkeys(NUMBERS, float)
    return pd.DataFrame(rows, columns=COLUMNS).astype(kinds)
