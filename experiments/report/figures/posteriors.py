"""The posteriors themselves: by method, by setting, or each group's in a row."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd
import seaborn as sns

from ...tables.cells import keys_of, label, number
from ...tables.study import Tables
from .densities import (
    MARKS,
    TRACES,
    Panel,
    columns_for,
    draw_densities,
    draw_trace,
    trace_rows,
    union,
)
from .difference import differences
from .marginals import marginals, pair_plots
from .priors import priors
from .sketched import Setting, Sketched, settings
from .style import Drawing, Figure, legend, looks, paged, panels, short
from .titles import column_titles, heading, method_name, set_heading, symbol

MOST_NAMED_GROUPS = 40
Column = tuple[Setting, Sketched]


def _of_methods(study: Tables, setting: Setting) -> Figure:
    estimates, style = setting.estimates, looks(study.summary)
    columns = columns_for(len(estimates))
    heights = [3.1] * -(-len(estimates) // columns)
    figure, layout = trace_rows(setting, style, max(3.3 * columns, 6.6), heights, columns)
    shown = []
    for i, own in enumerate(estimates):
        ax = figure.add_subplot(layout[divmod(i, columns)])
        ax.set_title(f"{short(own.method)}: {own.made_of}")
        shown.append(Panel(ax, setting, own, style[own.method][0]))
    draw_densities(shown, columns)
    set_heading(figure, heading(study, [setting]))
    return figure


def _of_settings(study: Tables, page: Sequence[list[Column]]) -> Figure:
    """One method, with a column for each setting. A chain has its traces under its bars."""
    [columns] = page
    first, style = columns[0][1], looks(study.summary)
    colour = style[first.method][0]
    across = columns_for(len(columns))
    has_traces = any(own.trace is not None for _, own in columns)
    band = [2.9, 1.5, 1.5] if has_traces else [2.9]
    heights = band * -(-len(columns) // across)
    figure = Figure((3.3 * across + 0.3, sum(heights) + 0.5), layout="constrained")
    layout, shown = figure.add_gridspec(len(heights), across, height_ratios=heights), []
    titles, traces = column_titles(study, columns), {}
    for i, (setting, own) in enumerate(columns):
        top, left = i // across * len(band), i % across
        ax = figure.add_subplot(layout[top, left])
        ax.set_title(f"{titles[i]}\n{own.made_of}")
        shown.append(Panel(ax, setting, own, colour))
        if own.trace is not None:
            whole, start = (figure.add_subplot(layout[top + row, left]) for row in (1, 2))
            draw_trace(whole, start, own, colour, symbol(setting, own.parameter))
            traces[ax] = whole
    draw_densities(shown, across)
    for ax, whole in traces.items():  # so that the columns' traces can be compared
        whole.set_ylim(union([ax.get_xlim(), whole.get_ylim()]))
    chosen, estimates = zip(*columns)
    set_heading(figure, f"{method_name(*estimates)} on {heading(study, chosen)}")
    return figure


def _by_method(found: list[Setting]) -> list[list[Column]]:
    """The distinct estimates of each method that has several, with the chains first."""
    distinct: dict[str, dict[object, Column]] = {}
    for setting in found:
        for own in setting.estimates:
            distinct.setdefault(own.method, {}).setdefault(own.identity, (setting, own))
    varied = [list(columns.values()) for columns in distinct.values() if len(columns) > 1]
    # An exact method's curve is in every other method's panels already.
    approximate = [columns for columns in varied if columns[0][1].kind != "curve"]
    return sorted(approximate or varied, key=lambda columns: columns[0][1].trace is None)


def side_by_side(study: Tables) -> Iterator[Drawing]:
    found = [setting for setting in settings(study) if setting.estimates]
    one_cell = len({setting.row["cell"] for setting in found}) == 1
    if one_cell and len(found[-1].parameters) == 1:
        traces = TRACES * bool(found[-1].chains)
        caption = f"Each method's posterior in the first replicate. {MARKS}{traces}"
        yield Drawing("posteriors", caption, partial(_of_methods, study, found[-1]))
    pages = _by_method(found)
    traces = TRACES * any(own.trace is not None for columns in pages for _, own in columns)
    caption = f"One method's posterior at each setting, in the first replicate. {MARKS}{traces}"
    name = "posteriors_by_budget" if one_cell else "posteriors"
    yield from paged(name, caption, pages, partial(_of_settings, study), most=1)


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


KINDS = (differences, priors, side_by_side, marginals, pair_plots, by_group)
