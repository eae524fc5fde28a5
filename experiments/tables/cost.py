"""cost.csv and equal_time.csv: what accuracy costs, and who wins for the same CPU time."""

from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from .cells import QUANTITIES

TARGET_ERRORS = (0.1, 0.01, 0.001)
_EQUAL_TIME = [
    "cell",
    "budget",
    "quantity",
    "method",
    "rival",
    "seconds",
    "error",
    "rival_error",
    "winner",
]


def cost(summary: pd.DataFrame) -> pd.DataFrame:
    """The smallest budget from which the median error stays at or under each target."""
    tables = []
    for quantity in QUANTITIES:
        ran = summary.dropna(subset=f"{quantity}_error_median").sort_values(
            "budget", ascending=False
        )
        worst = ran.groupby(["cell", "method"])[f"{quantity}_error_median"].cummax()
        everyone = ran[["cell", "method"]].drop_duplicates()
        for target in TARGET_ERRORS:
            reached = ran[worst <= target].drop_duplicates(["cell", "method"], keep="last")
            table = everyone.merge(
                reached[["cell", "method", "budget", "evaluations", "seconds"]], how="left"
            )
            result = np.where(table["budget"].notna(), "reached", "not reached")
            tables.append(table.assign(quantity=quantity, target_error=target, result=result))
    columns = [
        "cell",
        "budget",
        "quantity",
        "target_error",
        "method",
        "result",
        "evaluations",
        "seconds",
    ]
    return pd.concat(tables)[columns].astype({"budget": "Int64"}).sort_values("cell", kind="stable")


def _at(curve: Any, log_seconds: Any) -> Any:
    """Log median error and its interval, [quantity, 3, time]; flat past the largest budget."""
    times, errors = curve
    return np.array([[np.interp(log_seconds, times, row) for row in rows] for rows in errors])


def equal_time(summary: pd.DataFrame) -> pd.DataFrame:
    """At each budget, the slower method is cut back to the time that the faster one took.

    Errors are interpolated between budgets on log scales. A method wins if the intervals of the
    median errors are apart, and its rival was measured for at least that long.
    """
    ran = summary[summary["skipped"] < summary["replicates"]].sort_values(["cell", "budget"])
    names = [f"{q}_error_median{end}" for q in QUANTITIES for end in ("", "_low", "_high")]
    floors = ran[["hdi_floor" if name.startswith("hdi") else "floor" for name in names]]
    errors = np.log(np.clip(ran[names].to_numpy(), floors.to_numpy(), 1e300))
    seconds, budgets = np.log(ran["seconds"].clip(lower=1e-9).to_numpy()), ran["budget"].to_numpy()
    curves: dict[Any, dict[str, Any]] = {}
    groups: Any = ran.groupby(["cell", "method"], sort=False).indices
    for (cell, method), rows in groups.items():
        curve = np.maximum.accumulate(seconds[rows]), errors[rows].T.reshape(4, 3, -1)
        curves.setdefault(cell, {})[method] = curve, budgets[rows]
    found = []
    for cell, methods in curves.items():
        for (method, (own, own_budgets)), (rival, (other, other_budgets)) in permutations(
            methods.items(), 2
        ):
            shared, i, j = np.intersect1d(own_budgets, other_budgets, return_indices=True)
            time = np.maximum(np.minimum(own[0][i], other[0][j]), max(own[0][0], other[0][0]))
            mine, theirs = _at(own, time), _at(other, time)
            wins = (mine[:, 2] < theirs[:, 1]) & (time <= other[0][-1])
            loses = (theirs[:, 2] < mine[:, 1]) & (time <= own[0][-1])
            for q, b in np.argwhere(~np.isnan(mine[:, 0] + theirs[:, 0])):
                winner = method if wins[q, b] else rival if loses[q, b] else "undecided"
                logs = time[b], mine[q, 0, b], theirs[q, 0, b]
                found.append((cell, shared[b], QUANTITIES[q], method, rival, *logs, winner))
    table = pd.DataFrame(found, columns=_EQUAL_TIME).astype({"cell": int, "budget": int})
    values = np.exp(table[["seconds", "error", "rival_error"]].to_numpy(float))
    table[["seconds", "error", "rival_error"]] = np.where(values > 1e299, np.inf, values)
    return table
