"""Errors against an amount that was swept, and against what they cost."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from ...plan.config import TRIALS, TUNABLE
from ...store.columns import FLOORS
from ...tables.cells import swept
from ...tables.study import Tables
from ..wording import NAMES
from .points import (
    FLOOR_CAPTION,
    OVER_GROUPS,
    amount_of,
    hollow_if_any,
    mark_wrong,
    median_errors,
    median_group,
    points,
    quantities_of,
)
from .style import (
    ERROR_LABELS,
    Drawing,
    Facet,
    Figure,
    axis_label,
    entitle,
    faceted,
    facets,
    has_many_groups,
    legend,
    log_axis,
    looks,
    paged,
    panels,
)

_FAN_STEP = 0.04  # of a panel's height: about one marker
_FLOOR_LINE: dict[str, Any] = {"color": "0.75", "linewidth": 0.8}
_THIN = " Thin lines: each proposal sd; thick: the best of them, with hindsight."
_FANNED = " Lines that share the floor are moved apart, below it."


def _fanned(table: pd.DataFrame, quantity: str, scale: pd.Series) -> pd.Series:
    """Errors at the floor would hide each other, so each method gets its own level below it."""
    error = table[quantity]
    at_floor = error <= table[FLOORS[quantity]]
    level = pd.factorize(table["method"].where(at_floor), sort=True)[0] + 1  # 0 above the floor
    height = max(scale.max(), 1) / min(scale.min(), 1)
    return error / height ** (_FAN_STEP * level) if level.max(initial=0) > 1 else error


def _lines(
    ax: Any, table: pd.DataFrame, x: str, quantity: str, scale: pd.Series, style: Any
) -> list[float]:
    """Returns the heights drawn. A method's several lines are thin, under one for their best."""
    along, floor = "budget" if x == "seconds" else x, FLOORS[quantity]
    needed = dict.fromkeys([x, along, quantity, floor, TUNABLE, "method", "ok", "replicates"])
    table = table[list(needed)].dropna(subset=quantity)  # a narrow table is far quicker to slice
    table = table.astype({x: float}).sort_values(x, kind="stable")
    table = table.assign(y=_fanned(table, quantity, scale))
    for method, rows in table.groupby("method", sort=False):
        colour = style[method][0]
        if rows[along].duplicated().any():
            xy, sds = rows[[x, "y"]].to_numpy(), rows[TUNABLE].to_numpy()
            thin = [xy[sds == sd] for sd in pd.unique(sds)]
            ax.add_collection(LineCollection(thin, colors=[colour], linewidths=0.6, alpha=0.45))
            rows = rows[rows[quantity].groupby(rows[along]).rank("first") == 1]
        ax.plot(rows[x].to_numpy(), rows["y"].to_numpy(), color=colour)
        points(ax, rows[x], rows["y"], rows, style[method])
    floors = table[table[quantity] <= table[floor]].groupby(x)[floor].max()
    ax.plot(floors.index, floors, zorder=1, **_FLOOR_LINE)
    mark_wrong(ax.axhline)
    return table["y"].tolist()


def _groups(ax: Any, table: pd.DataFrame, quantity: str, style: Any) -> list[float]:
    table = table.assign(y=_fanned(table, quantity, table[quantity]))
    for method, rows in table.groupby("method", sort=False):
        points(ax, rows[TRIALS], rows["y"], rows, style[method], size=7)
    mark_wrong(ax.axhline)
    return table["y"].tolist()


def _finish(figure: Figure, headline: str, study: Tables, parts: Sequence[Facet]) -> Figure:
    rows = pd.concat([part for _, part in parts])
    floored = any((rows[q] <= rows[FLOORS[q]]).any() for q in ERROR_LABELS)
    floor = [Line2D([], [], label="floor: errors under it tie", **_FLOOR_LINE)] * floored
    legend(figure, rows["method"].unique(), looks(study.summary), hollow_if_any(rows) + floor)
    entitle(figure, headline, study, rows)
    return figure


def error_by_amount(study: Tables) -> Iterator[Drawing]:
    table, keys, style = median_errors(study.summary), swept(study.summary), looks(study.summary)
    if table.empty or (x := amount_of(study.summary, table)) is None:
        return
    grouped, quantities = "group" in keys, quantities_of(table)
    thin = TUNABLE in keys and x != TUNABLE and not grouped
    rest = [key for key in keys if key not in (x, "group", *[TUNABLE] * thin)]

    def draw(parts: Sequence[Facet]) -> Figure:
        count = len(quantities) * len(parts)
        figure, axes = panels(count, len(parts), (3.1, 2.8), sharex=True, sharey="row")
        for ax, (quantity, (title, part)) in zip(axes, product(quantities, parts)):
            if grouped:
                heights = _groups(ax, part, quantity, style)
            else:
                heights = _lines(ax, part, x, quantity, table[quantity], style)
            log_axis(ax, "x", table[x])
            log_axis(ax, "y", [*table[quantity], *heights, 1])
            ax.set(xlabel=axis_label(x), ylabel=ERROR_LABELS[quantity])
            ax.set_title(title if quantity == quantities[0] else "")
            ax.label_outer()
        return _finish(figure, f"Error against {axis_label(x)}", study, parts)

    caption = f"Median error against {x}." + " Each point is a group." * grouped + _THIN * thin
    parts = facets(table.sort_values([*rest, "budget"], kind="stable"), [*rest, "budget"])
    name = "error_by_n" if x == TRIALS else "error_by_cell"
    columns = 3 if table["budget"].nunique() == 3 else 4  # a page starts with the first budget
    yield from faceted(name, caption + FLOOR_CAPTION + _FANNED, parts, draw, columns)


def error_by_cost(study: Tables, x: str) -> Iterator[Drawing]:
    table, keys, style = median_errors(study.summary), swept(study.summary), looks(study.summary)
    if table["budget"].nunique() < 2:
        return
    if x == "seconds" and not table[x].max() >= 2 * table[x].min():  # all overhead and noise
        return
    note = _THIN * (TUNABLE in keys)
    if has_many_groups(study.summary):
        keys.remove("group")
        lost = {q: table[q].fillna(table[f"{q}_error_median"]) for q in ERROR_LABELS}  # infinite
        numbers = [*ERROR_LABELS, *(FLOORS[q] for q in ERROR_LABELS), "seconds"]
        table, note = median_group(table.assign(**lost), keys, numbers), note + OVER_GROUPS

    def draw(quantity: str, parts: Sequence[Facet]) -> Figure:
        columns = len(parts) if len(parts) < 4 else math.ceil(math.sqrt(len(parts)))
        figure, axes = panels(len(parts), columns, (2.8, 2.3), sharex=True)
        for i, (ax, (title, part)) in enumerate(zip(axes, parts)):
            heights = _lines(ax, part, x, quantity, part[quantity], style)
            log_axis(ax, "x", table[x])
            log_axis(ax, "y", [*heights, 1])
            ax.set(title=title, xlabel=axis_label(x) if i >= len(parts) - columns else "")
            ax.set_ylabel("" if i % columns else ERROR_LABELS[quantity])
        return _finish(figure, f"Error of {NAMES[quantity]} against {axis_label(x)}", study, parts)

    for quantity in quantities_of(table):
        parts = facets(table.dropna(subset=quantity), [key for key in keys if key != TUNABLE])
        caption = f"Median error of {NAMES[quantity]} against {axis_label(x)}."
        caption += note + FLOOR_CAPTION + _FANNED
        yield from paged(f"error_by_{x}_{quantity}", caption, parts, partial(draw, quantity))
