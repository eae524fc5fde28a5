"""cost.csv: what accuracy costs."""

import numpy as np
import pandas as pd

from ..store.columns import FLOORS, QUANTITIES

TARGET_ERRORS = (0.1, 0.01, 0.001)


def cost(summary: pd.DataFrame) -> pd.DataFrame:
    """The smallest budget from which the median error stays at or under each target.

    A target that is finer than a reference has no row, since nothing shows whether it was reached.
    """
    tables = []
    for quantity in QUANTITIES:
        ran = summary.dropna(subset=f"{quantity}_error_median").sort_values(
            "budget", ascending=False
        )
        worst = ran.groupby(["cell", "method"])[f"{quantity}_error_median"].cummax()
        floor = ran[FLOORS[quantity]].where(ran["truth"] == "reference", 0)
        for target in TARGET_ERRORS:
            everyone = ran.loc[floor <= target, ["cell", "method"]].drop_duplicates()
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
