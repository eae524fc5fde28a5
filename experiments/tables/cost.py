"""cost.csv: what accuracy costs."""

import numpy as np
import pandas as pd

from ..store.columns import FLOORS, QUANTITIES

TARGET_ERRORS = (0.1, 0.01, 0.001)
_WHO, _SPENT = ["cell", "method"], ["budget", "evaluations", "seconds"]


def cost(summary: pd.DataFrame) -> pd.DataFrame:
    """The smallest budget from which the median error stays at or under each target.

    A target that is finer than a reference has no row, since nothing shows whether it was reached.
    """
    tables = []
    summary = summary.sort_values("budget", ascending=False, kind="stable")
    for quantity in QUANTITIES:
        error = summary[f"{quantity}_error_median"].dropna()
        ran = summary.loc[error.index, [*_WHO, *_SPENT]]
        worst = error.groupby([ran["cell"], ran["method"]]).cummax()
        floor = summary[FLOORS[quantity]].where(summary["truth"] == "reference", 0)[error.index]
        for target in TARGET_ERRORS:
            everyone = ran.loc[floor <= target, _WHO].drop_duplicates()
            reached = ran[worst <= target].drop_duplicates(_WHO, keep="last")
            table = everyone.merge(reached, how="left")
            tables.append(table.assign(quantity=quantity, target_error=target))
    table = pd.concat(tables).astype({"budget": "Int64"}).sort_values("cell", kind="stable")
    table["result"] = np.where(table["budget"].notna(), "reached", "not reached")
    return table[["cell", "budget", "quantity", "target_error", "method", "result", *_SPENT[1:]]]
