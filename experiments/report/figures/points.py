"""What the figures of errors share. A point is hollow where most of its estimates are not ok."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from ...plan.config import COUNTS, TRIALS
from ...store.columns import FLOORS
from ...tables.cells import contenders, is_axis, mostly_ok, swept
from .style import ERROR_LABELS, has_many_groups

FLOOR_CAPTION = (
    " Errors under the floor tie, and are drawn at it. An error is not drawn where most estimates "
    "are lost, and is hollow where most are not ok. Beyond the dotted line, an estimate is wrong."
)
OVER_GROUPS = " Each point is the median over the groups."
_HOLLOW = Line2D([], [], color="0.3", marker="o", mfc="white", ls="", label="hollow: most not ok")


def median_errors(summary: pd.DataFrame) -> pd.DataFrame:
    """The rows that have an error to draw, with it in a column named after its quantity."""
    table = summary[summary["method"].isin(contenders(summary))]
    for quantity in ERROR_LABELS:
        error = table[f"{quantity}_error_median"].clip(lower=table[FLOORS[quantity]])
        table[quantity] = error.replace(np.inf, np.nan)
    return table.dropna(subset=list(ERROR_LABELS), how="all")


def median_group(table: pd.DataFrame, keys: list[str], numbers: list[str]) -> pd.DataFrame:
    """One row for all of the groups that share these keys, with the medians of these numbers."""
    grouped = table.groupby(list(dict.fromkeys([*keys, "budget", "method"])), dropna=False)
    medians = grouped[[*numbers, "ok"]].transform("median").replace(np.inf, np.nan)
    pooled = table.assign(**dict.fromkeys(["group", *COUNTS], np.nan))
    pooled[medians.columns] = medians
    return pooled[grouped.cumcount() == 0]


def quantities_of(errors: pd.DataFrame) -> list[str]:
    return [quantity for quantity in ERROR_LABELS if errors[quantity].notna().any()]


def amount_of(summary: pd.DataFrame, errors: pd.DataFrame) -> str | None:
    """The key to draw errors against, unless the cells are better listed by name."""
    keys = swept(summary)
    if "group" in keys:
        return TRIALS if has_many_groups(summary) else None
    return next((key for key in keys if is_axis(errors, key)), None)


def points(ax: Any, x: Any, y: Any, rows: pd.DataFrame, look: Any, size: float = 24) -> None:
    colour, marker = look
    faces = [colour if ok else "white" for ok in mostly_ok(rows)]
    ax.scatter(x, y, size, marker=marker, facecolors=faces, edgecolors=[colour], lw=0.9, zorder=3)


def hollow_if_any(rows: pd.DataFrame) -> list[Line2D]:
    return [] if mostly_ok(rows).all() else [_HOLLOW]


def mark_wrong(draw_line: Any) -> None:
    """Beyond one posterior sd or one nat, an estimate is wrong."""
    draw_line(1, color="0.5", linestyle=":", linewidth=0.8)
