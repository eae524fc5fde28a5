"""scorecard.csv: the few numbers by which to choose a method for a problem."""

import pandas as pd

from .cells import ran
from .summary import BY

ACCURACY = 0.1  # posterior sds, and nats
_SHOWN = ("mean", "sd", "log_evidence")


def scorecard(summary: pd.DataFrame, cost: pd.DataFrame) -> pd.DataFrame:
    rows = ran(summary)
    table = rows[[*BY, "replicates", *(f"{quantity}_error_median" for quantity in _SHOWN)]]
    table = table.assign(
        ok_share=rows["ok"] / rows["replicates"], silent_failures=rows["silent_failures"]
    )
    for quantity in _SHOWN:
        reached = cost[(cost["quantity"] == quantity) & (cost["target_error"] == ACCURACY)]
        evaluations = reached.set_index(["cell", "method"])["evaluations"].round()
        table = table.join(evaluations.rename(f"evaluations_for_{quantity}"), on=["cell", "method"])
    return table
