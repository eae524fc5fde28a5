"""The parts that the figures of posteriors share: bars, curves, intervals and traces."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..groups import decimals
from .sketched import Series, Setting, Sketched
from .style import Figure, chunks
from .titles import method_name, symbol

MARKS = (
    "The black bar is the estimate's 95% HDI, and the dot is its mean. Where they are known, the "
    "thin curve is the exact posterior, the grey bar the true HDI, and the dashed line the true "
    "mean. Fine grid cells are pooled into bars, and an unreliable estimate is pale."
)
TRACES = (
    " The traces show the first chain, thinned and then step by step. Its burn-in is shaded, and a "
    "ring marks its start."
)
ALIKE_HEIGHTS = 3  # densities within this factor share a scale, and none is then flattened
_WARNING = "#b00020"
_TEXT_SIZE = 8.5
# As many as methods/summaries/sketch.py keeps, which a report should not have to import.
_FIRST_STEPS, _SPREAD_STEPS = 150, 400
_HEADROOM = 1.55  # for the numbers above a density


class Panel(NamedTuple):
    ax: Any
    setting: Setting
    estimate: Sketched
    colour: Any


def columns_for(panels: int) -> int:
    """At most four, with rows of about equal length."""
    return len(chunks(range(panels), 4)[0])


def height(series: Series) -> float:
    """The top of a density. A curve that soars at an end of its range is cut off."""
    y = np.nan_to_num(series.y, posinf=0)
    inner = y[4:-4].max() if len(y) > 100 else 0  # bars are fewer, and are never cut
    return min(y.max(), 1.5 * inner) if inner else y.max()


def union(spans: Iterable[Sequence[float]]) -> tuple[float, float]:
    ends = np.array(list(spans), dtype=float)
    return np.nanmin(ends), np.nanmax(ends)


def set_span(ax: Any, low: float, high: float) -> None:
    margin = 0.03 * (high - low) or 1e-3 * abs(low) or 1e-3
    ax.set_xlim(low - margin, high + margin)
    ax.locator_params(axis="x", nbins=5 if high - low > 0.01 * abs(high) else 3)
    ax.ticklabel_format(axis="x", useOffset=False)


def draw_curve(ax: Any, curve: Series, colour: Any, **line: Any) -> None:
    ax.plot(curve.middles, curve.y, color=colour, **line)
    ax.fill_between(curve.middles, curve.y, color=colour, alpha=0.2, linewidth=0)


def draw_interval(ax: Any, low: float, mean: float, high: float) -> None:
    at = 0.06  # of the panel's height
    place = {"transform": ax.get_xaxis_transform(), "zorder": 5}
    ax.plot([low, high], [at, at], color="black", linewidth=2.5, solid_capstyle="butt", **place)
    ax.plot(mean, at, "o", color="white", mec="black", mew=1, **place)


def _draw_truth(ax: Any, low: float, mean: float, high: float) -> None:
    place, top = ax.get_xaxis_transform(), 1 / _HEADROOM
    ax.plot([low, high], [0.015] * 2, color="0.45", lw=3, solid_capstyle="butt", transform=place)
    ax.plot([mean, mean], [0, top], color="black", linestyle="--", linewidth=0.8, transform=place)


def summary_lines(low: float, mean: float, high: float, sd: float = math.nan) -> list[str]:
    places = decimals(np.fmax(sd, (high - low) / 4))  # a grid with one full cell has no sd
    lines = [f"mean {mean:z.{places}f}"] * (not math.isnan(mean))
    return lines + [f"95% HDI {low:z.{places}f} to {high:z.{places}f}"] * (not math.isnan(low))


def evidence_line(log_evidence: float) -> str:
    if abs(log_evidence) < 100:
        return f"p(D) = {math.exp(log_evidence):.5g}"
    return "no p(D)" if math.isnan(log_evidence) else f"log p(D) = {log_evidence:,.3f}"


def write(ax: Any, lines: list[str]) -> None:
    backing = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1}
    text = "\n".join(filter(None, lines))
    ax.text(0.03, 0.98, text, transform=ax.transAxes, va="top", size=_TEXT_SIZE, bbox=backing)


def _mixing(facts: dict[str, float]) -> str:
    parts = [f"acceptance {facts['acceptance']:.3f}"] * (not math.isnan(facts["acceptance"]))
    return ", ".join(parts + [f"ESS {facts['ess']:,.0f}"] * (not math.isnan(facts["ess"])))


def _draw_density(panel: Panel) -> tuple[tuple[float, float], float]:
    """Returns the range and the height that it needs."""
    ax, setting, own, colour = panel
    bars, facts = own.bars[own.parameter], own.facts
    look = {"fill": True, "color": colour, "linewidth": 0, "alpha": 0.7 if own.reliable else 0.3}
    if own.kind == "curve":
        draw_curve(ax, bars, colour)
    elif own.kind == "cells":  # one outline that drops to zero between them, for speed
        gap = 0.2 * (bars.x_end - bars.x)
        edges = np.column_stack([bars.x + gap, bars.x_end - gap]).ravel()
        ax.stairs(np.column_stack([bars.y, 0 * gap]).ravel()[:-1], edges, **look)
    else:
        ax.stairs(bars.y, bars.edges, **look)
    exact = setting.curves.get(("exact", own.parameter), bars)
    if exact is not bars and own.kind != "curve":
        ax.plot(exact.middles, exact.y, color="black", linewidth=0.9)
    truth = facts["true_hdi_low"], facts["true_mean"], facts["true_hdi_high"]
    _draw_truth(ax, *truth)
    estimate = facts["hdi_low"], facts["mean"], facts["hdi_high"]
    draw_interval(ax, *estimate)
    lines = summary_lines(*estimate, facts["sd"])
    write(ax, [*lines, evidence_line(facts["log_evidence"]), _mixing(facts)])
    if not own.reliable:
        place = {"transform": ax.transAxes, "ha": "right", "va": "top"}
        ax.text(1, 0.98, "unreliable", color=_WARNING, size=_TEXT_SIZE, **place)
    # A stuck chain's spike, or one cell with all the mass, must not flatten the exact curve.
    top = min(max(height(bars), height(exact)), 2 * height(exact))
    return union([bars.span, exact.span, truth[::2], truth[1:2] * 2]), top


def draw_densities(shown: Sequence[Panel], columns: int) -> None:
    """Panels of one parameter share their scales, unless that would hide one of them."""
    spans, tops = zip(*map(_draw_density, shown))
    names = [symbol(panel.setting, panel.estimate.parameter) for panel in shown]
    low, high = union(spans)
    alike = len(set(names)) == 1 and high - low < 8 * min(np.diff(spans).ravel())
    for i, panel in enumerate(shown):
        set_span(panel.ax, *((low, high) if alike else spans[i]))
        top = max(tops) if alike and max(tops) < ALIKE_HEIGHTS * min(tops) else tops[i]
        panel.ax.set_ylim(0, _HEADROOM * top or 1)
        panel.ax.set(xlabel=names[i], ylabel="" if i % columns else "density")


def draw_trace(whole: Any, start: Any, own: Sketched, colour: Any, name: str) -> None:
    """The whole chain, thinned, and the first steps one by one."""
    assert own.trace is not None
    steps, values, burn_in = own.trace.x, own.trace.y, own.facts["burn_in"]
    first = min(len(steps), _FIRST_STEPS)
    _, even = np.unique((steps - 1) * _SPREAD_STEPS // steps[-1], return_index=True)
    whole.plot(steps[even], values[even], color=colour, linewidth=0.6)
    start.plot(steps[:first], values[:first], color=colour, linewidth=0.8, marker=".", ms=3)
    start.sharey(whole)
    for ax, end in ((whole, steps[-1]), (start, first)):
        if burn_in > 0:
            ax.axvspan(0, burn_in + 0.5, color="0.87", linewidth=0, zorder=0)
            ax.plot(1, values[0], "o", mfc="none", mec="black", mew=1, clip_on=False)
        ax.plot([0, end], [own.facts["true_mean"]] * 2, "--", color="black", linewidth=0.8)
        ax.set(xlim=(-0.02 * end, end), ylabel=name, xlabel="step" if burn_in > 0 else "kept draw")
        ax.locator_params(nbins=4)
    if burn_in > 0:
        which = "chain 1: " if own.facts["size"] > steps[-1] else ""
        whole.set_title(f"{which}{steps[-1]:,.0f} steps, burn-in {burn_in:,.0f} (shaded)")
        start.set_title(f"the first {first} steps")
    else:
        whole.set_title("after burn-in")
        start.set_title(f"the first {first} kept draws")


def trace_rows(
    setting: Setting, style: dict[str, Any], width: float, heights: list[float], columns: int
) -> tuple[Figure, Any]:
    """A figure with a row of traces for each chain, and above them a grid for other panels."""
    ratios = [sum(heights)] + [1.8] * len(setting.chains)
    figure = Figure((width, sum(ratios) + 0.5), layout="constrained")
    outer = figure.add_gridspec(len(ratios), 2, height_ratios=ratios)
    for row, own in enumerate(setting.chains, start=1):
        whole, start = figure.add_subplot(outer[row, 0]), figure.add_subplot(outer[row, 1])
        draw_trace(whole, start, own, style[own.method][0], symbol(setting, own.parameter))
        whole.set_title(f"{method_name(own)}\n{whole.get_title()}")
    return figure, outer[0, :].subgridspec(len(heights), columns)
