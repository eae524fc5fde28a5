"""Each group of a file in a row: its exact HDI, and each method's mean."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from ...plan.config import COUNTS
from ...tables.cells import keys_of, number
from ...tables.study import Tables
from .points import hollow_if_any, points
from .style import Drawing, Figure, entitle, legend, looks, panels, short

_MOST_NAMED = 40
_CAPTION = (
    "Each group's exact 95% HDI (grey), and each method's posterior mean (the median over "
    "replicates), at the study's first setting and largest budget."
)


def _figure(study: Tables, table: pd.DataFrame) -> Figure:
    exact = table.drop_duplicates("group").sort_values("true_mean", kind="stable")
    rank, named = pd.Series(range(len(exact)), exact["group"]), len(exact) <= _MOST_NAMED
    figure, [ax] = panels(1, 1, (6, 1.2 + 0.19 * min(len(exact), _MOST_NAMED)))
    thickness = 6 if named else max(0.5, 400 / len(exact))
    ax.hlines(rank, exact["true_hdi_low"], exact["true_hdi_high"], color="0.82", lw=thickness)
    estimated, style = table.dropna(subset="mean"), looks(study.summary)
    methods = estimated["method"].unique()
    for i, method in enumerate(methods):
        rows = estimated[estimated["method"] == method]
        y = rows["group"].map(rank) + 0.2 * (i - (len(methods) - 1) / 2) * named
        points(ax, rows["mean"], y, rows, style[method], size=20 if named else 4)
    if named:
        counts = zip(exact["group"], exact["z"], exact["n"])
        ax.set_yticks(rank, [f"{short(g)} ({number(z)} of {number(n)})" for g, z, n in counts])
        ax.set_ylim(-0.7, len(exact) - 0.3)
    ax.set_xlabel("θ (probability of success)")
    ax.set_ylabel("group" if named else "groups (rank by mean)")
    legend(figure, methods, style, hollow_if_any(estimated))
    entitle(figure, "Each group's rate", study, table)
    return figure


def groups(study: Tables) -> Iterator[Drawing]:
    summary = study.summary
    if summary["group"].nunique() > 1:
        held = [key for key in keys_of(summary) if key not in ("group", *COUNTS)]
        first = summary[summary.groupby(held, dropna=False, sort=False).ngroup() == 0]
        table = first[first["budget"] == first["budget"].max()]
        yield Drawing("groups", _CAPTION, partial(_figure, study, table))
