"""The posteriors themselves: each method's side by side, or each group's in a row."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from ...tables.cells import keys_of, label, number
from ...tables.study import Tables
from ..wording import first_parameter
from .style import Drawing, Figure, legend, looks, panels, short

_KINDS = {"curve": "exact curve", "cells": "{} cells", "draws": "{} draws"}
MOST_NAMED_GROUPS = 40


def _facts(rows: pd.DataFrame) -> tuple[dict[Any, float], str]:
    facts = dict(zip(rows["part"], rows["y"]))
    digits = int(np.clip(3 - math.log10(facts["sd"]), 4, 12)) if facts["sd"] > 0 else 4
    log_evidence = facts["log_evidence"]
    lines = [f"mean {facts['mean']:.{digits}f}"]
    if not math.isnan(facts["hdi_low"]):
        lines.append(f"95% HDI {facts['hdi_low']:.{digits}f} to {facts['hdi_high']:.{digits}f}")
    if abs(log_evidence) < 100:
        lines.append(f"p(D) = {math.exp(log_evidence):.5g}")
    else:
        lines.append("no p(D)" if math.isnan(log_evidence) else f"log p(D) = {log_evidence:,.3f}")
    if not math.isnan(facts["acceptance"]):
        lines.append(f"acceptance {facts['acceptance']:.3f}, ESS {facts['ess']:,.0f}")
    return facts, "\n".join(lines + ["unreliable"] * (not facts["reliable"]))


def _posterior(ax: Any, method: str, rows: pd.DataFrame, colour: Any) -> None:
    bars, (facts, text) = rows[rows["part"].isin(_KINDS)], _facts(rows)
    kind, middles = bars["part"].iloc[0], (bars["x"] + bars["x_end"]) / 2
    if kind == "curve":
        sns.lineplot(x=middles, y=bars["y"], color=colour, ax=ax)
        ax.fill_between(middles, bars["y"], color=colour, alpha=0.2, linewidth=0)
    else:
        widths = (bars["x_end"] - bars["x"]) * (0.6 if kind == "cells" else 1)
        ax.bar(middles, bars["y"], widths, color=colour, linewidth=0, alpha=0.85)
    ends, height = [facts["hdi_low"], facts["hdi_high"]], ax.get_xaxis_transform()
    ax.plot(ends, [0.03, 0.03], color="black", linewidth=2.5, transform=height)
    ax.plot(facts["mean"], 0.03, "o", color="white", mec="black", mew=1, transform=height)
    ax.axvline(facts["true_mean"], ymax=0.68, color="black", linestyle="--", linewidth=0.8)
    ax.text(0.03, 0.98, text, transform=ax.transAxes, va="top", size=8)
    what = _KINDS[kind].format(f"{facts['size']:,.0f}" + " kept" * ("trace" in facts))
    ax.set(title=f"{short(method)}: {what}", xlabel="θ", ylabel="")
    ax.locator_params(axis="x", nbins=4)


def side_by_side(study: Tables) -> Iterator[Drawing]:
    table, style = study.posteriors, looks(study.summary)
    if table.empty:
        return
    methods = list(table["method"].unique())
    traces, columns = table[table["part"] == "trace"], min(3, len(methods))
    rows = -(-len(methods) // columns)
    heights = [1.0] * rows + [0.55] * bool(len(traces))
    figure = Figure((max(3.3 * columns, 6), 3.1 * sum(heights) + 0.4), layout="constrained")
    layout, axes = figure.add_gridspec(len(heights), columns, height_ratios=heights), []
    first = table.iloc[0]
    name = first_parameter(study, first)
    for i, method in enumerate(methods):
        axes.append(figure.add_subplot(layout[divmod(i, columns)], sharex=axes[0] if i else None))
        _posterior(axes[i], method, table[table["method"] == method], style[method][0])
        axes[i].set(xlabel=name, ylabel="" if i % columns else f"density (per unit of {name})")
    tops = [ax.get_ylim()[1] for ax in axes]
    for ax, top in zip(
        axes, tops
    ):  # one scale, unless a stuck chain's spike would flatten the rest
        ax.set_ylim(0, 1.45 * (max(tops) if max(tops) < 3 * min(tops) else top))
    if len(traces):
        ax = figure.add_subplot(layout[-1, :])
        for method, trace in traces.groupby("method", sort=False):
            sns.lineplot(trace, x="x", y="y", color=style[str(method)][0], linewidth=0.6, ax=ax)
        ax.set(
            title="the start of the chain after burn-in", xlabel="kept draw (steps)", ylabel=name
        )
    figure.suptitle(label(first, ["problem", "prior", "z", "n", "budget"]))
    caption = (
        "Each method's posterior in the first replicate. The black bar is the 95% HDI, the dot is "
        "the mean, and the dashed line the true mean. Fine grid cells are pooled into bars."
    )
    yield Drawing("posteriors", caption, figure)


def by_group(study: Tables) -> Iterator[Drawing]:
    summary, style = study.summary, looks(study.summary)
    if summary["group"].nunique() < 2:
        return
    held = [key for key in keys_of(summary) if key not in ("group", "n", "z")]
    setting = summary.groupby(held, dropna=False, sort=False).ngroup()
    table = summary[(setting == 0) & (summary["budget"] == summary["budget"].max())]
    exact = table.drop_duplicates("group").sort_values("true_mean", kind="stable")
    rank, named = pd.Series(range(len(exact)), exact["group"]), len(exact) <= MOST_NAMED_GROUPS
    figure, [ax] = panels(1, 1, (6, 1.2 + 0.19 * min(len(exact), MOST_NAMED_GROUPS)))
    thickness = 6 if named else max(0.5, 400 / len(exact))
    ax.hlines(
        rank, exact["true_hdi_low"], exact["true_hdi_high"], color="0.82", lw=thickness, zorder=0
    )
    table = table.dropna(subset="mean")
    for i, (method, rows) in enumerate(table.groupby("method", sort=False)):
        colour, marker = style[str(method)]
        y = rows["group"].map(rank) + 0.2 * (i - (table["method"].nunique() - 1) / 2) * named
        size = 24 if named else 5
        sns.scatterplot(x=rows["mean"], y=y, color=colour, marker=marker, s=size, lw=0, ax=ax)
    if named:
        counts = zip(exact["group"], exact["z"], exact["n"])
        ax.set_yticks(rank, [f"{short(g)} ({number(z)} of {number(n)})" for g, z, n in counts])
        ax.set_ylim(-0.7, len(exact) - 0.3)
    ax.set(
        xlabel="θ (probability of success)", ylabel="group" if named else "groups (rank by mean)"
    )
    legend(figure, table["method"].unique(), style)
    varied = [key for key in held if summary[key].nunique(dropna=False) > 1]
    setting = label(exact.iloc[0], [*varied, "budget"])
    caption = (
        "Each group's exact 95% HDI (grey), and each method's posterior mean (the median over "
        f"replicates), at {setting}."
    )
    yield Drawing("groups", caption, figure)


KINDS = (side_by_side, by_group)
