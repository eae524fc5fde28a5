"""The posteriors themselves: by method or by setting."""

from collections.abc import Iterator, Sequence
from functools import partial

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
from .sketched import Setting, Sketched, read_settings
from .style import Drawing, Figure, looks, paged, set_heading, short
from .titles import column_titles, heading, method_name, symbol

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
    for ax, whole in traces.items():  # where the bars share a scale, so do the traces
        alike = [own.get_ylim() for bars, own in traces.items() if bars.get_xlim() == ax.get_xlim()]
        whole.set_ylim(union(alike))
    chosen, estimates = zip(*columns)
    set_heading(figure, f"{method_name(*estimates)}: {heading(study, chosen)}")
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


def _side_by_side(study: Tables, settings: list[Setting]) -> Iterator[Drawing]:
    found = [setting for setting in settings if setting.estimates]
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


def posteriors(study: Tables) -> Iterator[Drawing]:
    """All of the figures that come from posteriors.csv."""
    settings = read_settings(study)
    for kind in (differences, priors, _side_by_side, marginals, pair_plots):
        yield from kind(study, settings)
