"""The columns of each table that matter most."""

import math

import pandas as pd

from ..plan.config import COUNTS
from ..tables.cells import keys_of, swept
from ..tables.digits import with_digits
from ..tables.formats import columns_of
from ..tables.layout import fits
from ..tables.study import Tables

_VERDICT = "quantity method rival win_rate win_low win_high error_ratio winner both_wrong"
_COMPACT = {
    "summary": "method truth ok unreliable failed skipped silent_failures mean hdi_low hdi_high "
    "log_evidence mean_error_median log_evidence_error_median coverage ess seconds",
    "parameters": "method parameter status mean true_mean mean_error sd true_sd hdi_low hdi_high "
    "mean_error_median",
    "verdicts": _VERDICT,
    "tuning": _VERDICT,
    "frontier": "quantity duel method rival win_rate win_low win_high winner both_wrong",
    "bayes_factors": "method numerator denominator status bayes_factor bayes_factor_se "
    "true_bayes_factor log_bayes_factor ok_share",
    "differences": "first second mean hdi_low hdi_high p_first_greater bayes_factor note",
    "runs": "replicate method status mean mean_error log_evidence log_evidence_error note",
}
_WITHOUT_TRUTH = "mean_spread mean_disagreement log_evidence_spread log_evidence_disagreement"
# What goes, in this order, until a view fits. Columns joined by + go together.
_EXPENDABLE = {
    "summary": "ess coverage seconds hdi_low+hdi_high mean_spread+log_evidence_spread skipped "
    "z+n unreliable+failed truth",
    "parameters": "mean_error_median hdi_low+hdi_high z+n sd+true_sd",
    "verdicts": "error_ratio z+n win_low+win_high",
    "tuning": "error_ratio z+n win_low+win_high",
    "frontier": "win_low+win_high z+n method+rival",
    "scorecard": "replicates evaluations_for_sd z+n sd_error_median silent_failures",
    "bayes_factors": "ok_share z+n log_bayes_factor true_bayes_factor status",
    "equal_time": "note z+n error+rival_error",
    "crossover": "z+n method+rival",
    "cost": "z+n",
    "runs": "z+n note mean+log_evidence",
}
_NOISE = ("floor", "log_evidence_floor", "hdi_floor", "ess", "mean_spread", "mean_disagreement")
NAMING = ("budget", "quantity", "replicate", "duel", "target_error", "method", "rival", "parameter")


def chosen(study: Tables, view: str, table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """These columns, with each estimate's digits chosen by what its whole row says of it."""
    if view == "parameters" and len(table):
        place = ["cell", "budget", "method"]
        table = table.join(study.summary.set_index(place).filter(_NOISE), on=place)
    return with_digits(table, names)


def _idle(summary: pd.DataFrame) -> list[str]:
    counts = ("unreliable", "failed", "skipped", "silent_failures")
    plain = ["truth"] if (summary["truth"] == "exact").all() else []
    return [*plain, *(name for name in counts if not summary[name].any())]


def compact(study: Tables, view: str, table: pd.DataFrame) -> pd.DataFrame:
    """The swept keys and the columns that matter most, without those that are empty."""
    if table.empty and not len(study.table(view)):
        return table
    keys = swept(study.summary)
    keys += [key for key in COUNTS if "group" in keys and key not in keys]
    if view == "differences":  # a row is of two groups, and has only the first one's keys
        keys = [key for key in keys if key != "group" and not ("group" in keys and key in COUNTS)]
    if view == "bayes_factors":  # the numerator's name has these
        keys = [key for key in keys if key.partition(".")[0] != "prior"]
    rest = _COMPACT.get(view, "").split() or list(table.columns[len(keys_of(table)) + 1 :])
    if view == "summary":
        rest += _WITHOUT_TRUTH.split() * bool((table["truth"] == "none").any())
        idle = _idle(table)
        rest = [name for name in rest if name not in idle]
    names = [name for name in (*keys, "budget", *rest) if name in table and name != "cell"]
    filled = [name for name in names if table.empty or table[name].notna().any()]
    return chosen(study, view, table, filled)


def left_out(study: Tables, view: str, table: pd.DataFrame) -> list[str]:
    """The columns of a compact view that must go for it to fit the width."""
    groups = [group.split("+") for group in _EXPENDABLE.get(view, "").split()]
    if view == "summary" and {"mean", "mean_error_median"} <= set(table):
        drawn_data = table["mean"].isna() & (table["mean_error_median"] < math.inf)
        estimates = [["log_evidence"], ["mean"]]
        groups = [*estimates, *groups] if drawn_data.any() else [*groups, *estimates]
    columns = columns_of(table)
    gone = {name for group in groups for name in group} - set(swept(study.summary))
    for group in reversed(groups):
        if fits([column for column in columns if column.heading not in gone.difference(group)]):
            gone = gone.difference(group)
    return [column.heading for column in columns if column.heading in gone]
