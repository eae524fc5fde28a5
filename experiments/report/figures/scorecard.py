"""Problem by method: errors, the share that is ok, silent failures, and the cost of accuracy."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...tables.cells import contenders, is_axis, label, mostly_ok, number, swept
from ...tables.digits import as_power
from ...tables.scorecard import ACCURACY
from ...tables.study import Tables
from .heat import heatmap, percent, size_of
from .style import MOST_TICKS, Drawing, Figure, entitle, has_many_groups, paged, panels


class _Panel(NamedTuple):
    title: str
    column: str
    shade: Callable[[Any], Any]  # from 0, good, to 1, bad
    text: Callable[[float], str]


def _error(value: float) -> str:
    if value == np.inf:
        return "lost"
    return f"{value:.2g}" if value == 0 or 0.001 <= value < 100 else as_power(value)


def _error_shade(error: Any) -> Any:
    return (np.log10(np.clip(error, 1e-3, 10)) + 3) / 4


def _cost_shade(evaluations: Any) -> Any:
    return (np.log10(np.clip(evaluations, 1e2, 1e7)) - 2) / 5


def _cost(value: float) -> str:
    return "–" if value == np.inf else as_power(value)


_PANELS = (
    _Panel("median error of the mean or sd (sds)", "moments_error", _error_shade, _error),
    _Panel("estimates that are ok (%)", "ok_share", lambda ok: 1 - ok, percent),
    _Panel(f"evaluations for both to {ACCURACY} sd", "moments_cost", _cost_shade, _cost),
    _Panel("median error of log p(D) (nats)", "log_evidence_error_median", _error_shade, _error),
    _Panel("silent failures (% of estimates)", "silent", np.sqrt, percent),
    _Panel(
        f"evaluations for log p(D) to {ACCURACY}",
        "evaluations_for_log_evidence",
        _cost_shade,
        _cost,
    ),
)


def _scores(scorecard: pd.DataFrame) -> pd.DataFrame:
    table = scorecard.copy()
    for quantity in ("mean", "sd", "log_evidence"):  # not reached, where it was estimated at all
        cost, raced = f"evaluations_for_{quantity}", table[f"{quantity}_error_median"].notna()
        table[cost] = table[cost].mask(raced & table[cost].isna(), np.inf)
    # On a symmetric posterior any grid has the right mean, however coarse it is.
    table["moments_error"] = table[["mean_error_median", "sd_error_median"]].max(axis=1)
    table["moments_cost"] = table[["evaluations_for_mean", "evaluations_for_sd"]].max(axis=1)
    scored = table[["moments_error", "log_evidence_error_median"]].notna().any(axis=1)
    table["silent"] = (table["silent_failures"] / table["replicates"]).where(scored)
    return table.assign(mark=mostly_ok(table).map({True: "", False: "*"}))


def _draw(study: Tables, table: pd.DataFrame, cells: Sequence[int]) -> Figure:
    keys, named = swept(study.summary), study.summary.drop_duplicates("cell").set_index("cell")
    names = [label(row, keys) for _, row in named.loc[list(cells)].iterrows()]
    methods = [method for method in contenders(study.summary) if method in set(table["method"])]
    rows = table.set_index(["cell", "method"])

    def wide(column: str) -> pd.DataFrame:
        return rows[column].unstack().reindex(index=list(cells), columns=methods).set_axis(names)

    size = size_of(wide("mark"), 0.47)
    figure, axes = panels(len(_PANELS), 3, (max(size[0], 3), size[1] - 0.2))
    for ax, panel in zip(axes, _PANELS):
        values = wide(panel.column).astype(float)
        text = values.map(panel.text, na_action="ignore").to_numpy(object)
        if panel.text is _error:
            text = np.where(wide("mark") == "*", text.astype(str) + "*", text)
        heatmap(ax, 0.85 * panel.shade(values), text, "rocket_r")
        ax.set_title(panel.title)
        ax.tick_params(labelleft=ax.get_subplotspec().is_first_col())
    entitle(figure, "Problem by method. Lighter is better; * most are not ok.", study, table)
    return figure


def scorecards(study: Tables) -> Iterator[Drawing]:
    """For several methods on problems that are named, and not points along an axis."""
    summary, keys, methods = study.summary, swept(study.summary), contenders(study.summary)
    cells, amounts = list(summary["cell"].unique()), [is_axis(summary, key) for key in keys]
    named = keys and not (amounts[0] if len(cells) <= MOST_TICKS else any(amounts))
    if not named or has_many_groups(summary) or len(methods) < 3 or study.scorecard.empty:
        return
    table = _scores(study.scorecard[study.scorecard["method"].isin(methods)])
    for budget, rows in table.groupby("budget"):
        caption = (
            f"Each method on each problem at budget {number(budget)}; of the errors of the "
            "mean and the sd, the worse. Blank: skipped, or not "
            "estimated. The evaluations are those spent at the smallest budget of the study from "
            "which the median error stays that low; – means that none got there."
        )
        if rows["silent"].notna().any():
            draw = partial(_draw, study, rows)
            yield from paged(f"scorecard_{budget}", caption, cells, draw, MOST_TICKS)
