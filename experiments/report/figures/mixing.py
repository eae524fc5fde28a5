"""How well the chains mix at each proposal sd."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D

from ...plan.config import TUNABLE
from ...tables.cells import number, swept
from ...tables.given import tunable_methods
from ...tables.study import Tables
from .points import OVER_GROUPS, hollow_if_any, median_group, points
from .style import (
    Drawing,
    Facet,
    Figure,
    axis_label,
    chunks,
    entitle,
    facets,
    has_many_groups,
    legend,
    log_axis,
    looks,
    paged,
    panels,
    short,
)

_MARKERS = "osD^vPX<>p"
_LABELS = {"acceptance": "acceptance\n(share of proposals)", "ess": "ESS (draws)"}


def mixing(study: Tables) -> Iterator[Drawing]:
    keys, table = swept(study.summary), study.summary.dropna(subset="acceptance")
    table = table[table["method"].isin(tunable_methods(study.manifest))]
    table = table.sort_values(TUNABLE, kind="stable")
    if TUNABLE not in keys or table.empty:
        return
    others = [key for key in keys if key != TUNABLE]
    caption = "Median acceptance rate and effective sample size against the proposal sd."
    if has_many_groups(study.summary):
        others.remove("group")
        table = median_group(table, [*others, TUNABLE], list(_LABELS))
        caption += OVER_GROUPS
    colour = looks(study.summary)[table["method"].iloc[0]][0]
    blend = LinearSegmentedColormap.from_list("shades", ["#eeeeee", colour, "#000000"])

    def draw(page: Sequence[Sequence[Facet]]) -> Figure:
        [lines] = page
        rows = pd.concat([line for _, line in lines])
        shades = [tuple(own) for own in blend(np.linspace(0, 1, len(lines) + 2)[1:-1])]
        budgets = sorted(rows["budget"].unique(), reverse=True)
        height = 2.8 if len(budgets) == 1 else 2.1
        figure, axes = panels(2 * len(budgets), 2, (3.9, height), sharex=True)
        for ax, (budget, y) in zip(axes, product(budgets, _LABELS)):
            for look, (_, line) in zip(zip(shades, _MARKERS), lines):
                own = line[line["budget"] == budget]
                ax.plot(own[TUNABLE], own[y], color=look[0])
                points(ax, own[TUNABLE], own[y], own, look)
            log_axis(ax, "x", table[TUNABLE])
            if y == "ess":
                log_axis(ax, "y", rows.loc[rows["budget"] == budget, y])
            ax.set(ylabel=_LABELS[y], xlabel=axis_label(TUNABLE) * int(budget == budgets[-1]))
            ax.set_title(f"budget = {number(budget)}" * (len(budgets) > 1))
        named = [
            Line2D([], [], color=shade, marker=marker, label=title.replace("\n", ", "))
            for shade, marker, (title, _) in zip(shades, _MARKERS, lines)
            if title
        ]
        if handles := named + hollow_if_any(rows):
            legend(figure, [], {}, handles)
        entitle(figure, f"Mixing of {short(rows['method'].iloc[0], 48)}", study, rows)
        return figure

    by_method = (facets(rows, others) for _, rows in table.groupby("method", sort=False))
    pages = [page for lines in by_method for page in chunks(lines, len(_MARKERS))]
    yield from paged("mixing", caption, pages, draw, 1)
