"""Where there is no truth: the methods' estimates and their spread, side by side."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from ...tables.cells import mostly_ok, ran, swept
from ...tables.digits import ROUNDING, significant
from ...tables.study import Tables
from ..wording import first_parameter
from .points import hollow_if_any, mark_wrong, points
from .style import (
    Drawing,
    Facet,
    Figure,
    entitle,
    faceted,
    facets,
    legend,
    log_axis,
    looks,
    panels,
    short,
)

_CAPTION = (
    "No truth is known, so nothing here is an error. Each point is a method's median over the "
    "replicates, and hollow where most of them are not ok. The axes follow the ok estimates; one "
    "that lies beyond is written at the edge. Methods that agree may still be wrong together."
)
_LEAST_MARGIN = {"mean": 0, "log_evidence": 0.2}  # a few tenths of a nat are still agreement
_DOUBTS = ["mean_spread", "mean_disagreement"]
_APART: dict[str, Any] = {"color": "black", "marker": "|", "markersize": 10, "mew": 1, "ls": ""}
_KEY = [
    Line2D([], [], color="0.3", linewidth=4, alpha=0.5, label="± spread over replicates"),
    Line2D([], [], color="0.3", linewidth=0.8, label="95% HDI"),
    Line2D([], [], label="disagreement with the others", **_APART),
]


def _estimates(ax: Any, rows: pd.DataFrame, name: str, half: pd.Series, style: Any) -> None:
    """`half` is half the length of each thick bar."""
    value, half = rows[name], half.fillna(0)
    low, high = value - half, value + half
    if name == "mean":
        low, high = np.fmin(low, rows["hdi_low"]), np.fmax(high, rows["hdi_high"])
    trusted = mostly_ok(rows) & value.notna()
    framed = trusted if trusted.any() else value.notna()
    if not framed.any():
        ax.set_xticks([])
        return
    left, right = low[framed].min(), high[framed].max()
    margin = max((right - left) / 4, _LEAST_MARGIN[name]) or 1
    left, right = left - margin, right + margin
    for i, own in rows[value.notna()].groupby("place"):
        look, x, bar = style[own["method"].item()], own[name].item(), half[own.index].item()
        ax.hlines(i, x - bar, x + bar, color=look[0], linewidth=4, alpha=0.5)
        if name == "mean":
            ax.hlines(i, own["hdi_low"], own["hdi_high"], color=look[0], linewidth=0.8)
        points(ax, [x], [i], own, look)
        if not left <= x <= right:
            number = significant(x, 4)
            edge, side, text = (
                (left, "left", f" ← {number}") if x < left else (right, "right", f"{number} → ")
            )
            ax.text(edge, i, text, color=look[0], ha=side, va="bottom", size=8)
    ax.set_xlim(left, right)
    ax.locator_params(axis="x", nbins=3)
    ax.ticklabel_format(axis="x", useOffset=False)


def _spreads(ax: Any, rows: pd.DataFrame, style: Any) -> None:
    noise, apart = (rows[name].where(rows[name] > ROUNDING) for name in _DOUBTS)
    for method, own in rows.groupby("method"):
        points(ax, noise[own.index], own["place"], own, style[method])
    ax.plot(apart, rows["place"], **_APART)
    log_axis(ax, "x", [*noise, *apart, 1])
    mark_wrong(ax.axvline)


def estimates(study: Tables) -> Iterator[Drawing]:
    table, style = ran(study.summary), looks(study.summary)
    table = table[(table["truth"] == "none") & table.filter(["mean", *_DOUBTS]).notna().any(axis=1)]
    if table.empty:
        return
    methods = list(table["method"].unique())
    table = table.assign(place=table["method"].map(methods.index))

    kinds = [name for name in ("mean", "log_evidence") if table[name].notna().any()] + ["spread"]

    def draw(parts: Sequence[Facet]) -> Figure:
        size = 3.1, 1.1 + 0.28 * len(methods)
        figure, axes = panels(len(parts) * len(kinds), len(kinds), size, sharey=True)
        for ax, ((title, rows), kind) in zip(axes, product(parts, kinds)):
            if kind == "mean":
                _estimates(ax, rows, kind, rows["mean_spread"] * rows["sd"], style)
                ax.set_xlabel(f"posterior mean of {short(first_parameter(study, rows.iloc[0]))}")
            elif kind == "log_evidence":
                _estimates(ax, rows, kind, rows["log_evidence_spread"], style)
                ax.set_xlabel("log p(D) (nats)")
            else:
                _spreads(ax, rows, style)
                ax.set_xlabel("spread and disagreement of the means\n(posterior sds)")
            ax.set_yticks(range(len(methods)), map(short, methods))
            ax.set(ylim=(len(methods) - 0.4, -0.6), title=title * (kind == kinds[0]))
        rows = pd.concat([part for _, part in parts])
        legend(figure, [], style, _KEY + hollow_if_any(rows))
        entitle(figure, "Each method's estimates, with no truth to score them", study, rows)
        return figure

    keys = [*swept(study.summary), "budget"]
    yield from faceted("estimates", _CAPTION, facets(table, keys), draw, most=4)
