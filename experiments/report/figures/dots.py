"""Errors in cells that have names and no order: a dot at the median, and a line to the 90%."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ...tables.cells import label, swept
from ...tables.study import Tables
from .points import (
    FLOOR_CAPTION,
    amount_of,
    hollow_if_any,
    mark_wrong,
    median_errors,
    points,
    quantities_of,
)
from .style import (
    ERROR_LABELS,
    PAGE_WIDTH,
    Drawing,
    Facet,
    Figure,
    by_budget,
    chunks,
    entitle,
    faceted,
    facets,
    legend,
    log_axis,
    looks,
    panels,
    short,
)

_CAPTION = "Median error, with a line to the 90% quantile." + FLOOR_CAPTION


def _upper(table: pd.DataFrame, quantity: str) -> pd.Series:
    return table[[f"{quantity}_error_q90", quantity]].replace(np.inf, np.nan).max(axis=1)


def errors(study: Tables) -> Iterator[Drawing]:
    """Of a study with one cell."""
    table, style = median_errors(study.summary), looks(study.summary)
    if table.empty or swept(study.summary):
        return
    methods, quantities = list(table["method"].unique()), quantities_of(table)

    def draw(parts: Sequence[Facet]) -> Figure:
        count, size = len(parts) * len(quantities), (3.3, 0.9 + 0.3 * len(methods))
        figure, axes = panels(count, len(quantities), size, sharex="col", sharey=True)
        for ax, ((title, part), quantity) in zip(axes, product(parts, quantities)):
            for method, row in part.groupby("method", sort=False):
                y, look = [methods.index(method)], style[str(method)]
                ax.hlines(y, row[quantity], _upper(row, quantity), color=look[0])
                points(ax, row[quantity], y, row, look)
            mark_wrong(ax.axvline)
            log_axis(ax, "x", [*table[quantity], 1])
            ax.set(xlabel=ERROR_LABELS[quantity], ylim=(len(methods) - 0.4, -0.6))
            ax.set_yticks(range(len(methods)), map(short, methods))
            ax.set_title(title)
            ax.label_outer()
        if hollow := hollow_if_any(table):
            legend(figure, [], style, hollow)
        entitle(figure, "Each method's error", study, table)
        return figure

    yield from faceted("errors", _CAPTION, by_budget(table), draw, most=6)


def _dots(ax: Any, part: pd.DataFrame, quantity: str, methods: list[str], study: Tables) -> None:
    cells, style, keys = part.drop_duplicates("cell"), looks(study.summary), swept(study.summary)
    place = pd.Series(range(len(cells)), cells["cell"])
    for method, rows in part.groupby("method", sort=False):
        x = rows["cell"].map(place) + 0.8 * (methods.index(str(method)) + 0.5) / len(methods) - 0.4
        look = style[str(method)]
        ax.vlines(x, rows[quantity], _upper(rows, quantity), color=look[0], linewidth=0.8)
        points(ax, x, rows[quantity], rows, look)
    for shaded in place[1::2]:
        ax.axvspan(shaded - 0.5, shaded + 0.5, color="0.96", linewidth=0, zorder=0)
    names = [short(label(row, keys).replace("group = ", ""), 40) for _, row in cells.iterrows()]
    ax.set_xticks(place, names, rotation=40, ha="right", rotation_mode="anchor")
    ax.set_xlim(-0.5, len(cells) - 0.5)
    mark_wrong(ax.axhline)


def error_by_name(study: Tables) -> Iterator[Drawing]:
    table = median_errors(study.summary)
    if table.empty or not swept(study.summary) or amount_of(study.summary, table):
        return
    methods, quantities = list(table["method"].unique()), quantities_of(table)
    cell_width = max(0.4, 0.075 * len(methods))
    runs_of_cells = chunks(list(table["cell"].unique()), max(1, int(PAGE_WIDTH / cell_width)))
    width = max(3.1, cell_width * len(runs_of_cells[0]))

    def draw(parts: Sequence[Facet]) -> Figure:
        figure, axes = panels(len(quantities) * len(parts), len(parts), (width, 3.2), sharey="row")
        for ax, (quantity, (title, part)) in zip(axes, product(quantities, parts)):
            _dots(ax, part, quantity, methods, study)
            log_axis(ax, "y", [*table[quantity], 1])
            ax.set(title=title if quantity == quantities[0] else "", ylabel=ERROR_LABELS[quantity])
            ax.label_outer()
        rows = pd.concat([part for _, part in parts])
        legend(figure, rows["method"].unique(), looks(study.summary), hollow_if_any(rows))
        entitle(figure, "Each method's error", study, rows)
        return figure

    parts = [
        (title, rows)
        for title, part in facets(table.sort_values("budget", kind="stable"), ["budget"])
        for cells in runs_of_cells
        if len(rows := part[part["cell"].isin(cells)])
    ]
    yield from faceted("error_by_cell", _CAPTION, parts, draw, max(1, int(PAGE_WIDTH / width)))
