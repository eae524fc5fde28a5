"""Several parameters: a marginal for each against the truth, and the draws of each pair."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from ...tables.study import Tables
from .densities import TRACES, columns_for, height, set_span, summary_lines, trace_rows, union
from .sketched import Setting, Sketched
from .style import Drawing, Figure, legend, looks, page_name, set_heading, short
from .titles import described, heading, symbol

_TRUE_HDI = {"color": "#fdf3d3", "linewidth": 0, "zorder": 0}
_TRUE_MEAN = {"color": "black", "linestyle": "--", "linewidth": 0.8}
_EXACT = {"color": "0.8", "linewidth": 0}
_DOTTED = (0, (1.6, 0.9))
Truths = dict[str, tuple[float, ...]]  # by parameter: the HDI's ends around the mean


def _truths(study: Tables, setting: Setting) -> Truths:
    table = study.parameters
    rows = table[table["cell"] == setting.row["cell"]].drop_duplicates("parameter")
    values = zip(rows["true_hdi_low"], rows["true_mean"], rows["true_hdi_high"])
    return dict.fromkeys(setting.parameters, (np.nan,) * 3) | dict(zip(rows["parameter"], values))


def _name(own: Sketched) -> str:
    ess = own.facts["ess"]
    notes = [f"ESS {ess:,.0f}"] * bool(np.isfinite(ess)) + ["unreliable"] * (not own.reliable)
    return short(own.method, 20) + f" ({', '.join(notes)})" * bool(notes)


def _legend(figure: Figure, handles: dict[str, Any]) -> None:
    for name, handle in handles.items():
        handle.set_label(name)
    legend(figure, [], {}, list(handles.values()))


def _truth_word(setting: Setting) -> str:
    return "reference" if setting.row["truth"] == "reference" else "true"


def _truth_handles(setting: Setting, truths: Truths, mean: Any, hdi: Any) -> dict[str, Any]:
    word = _truth_word(setting)
    has_hdi, has_mean, _ = (np.isfinite(own).any() for own in zip(*truths.values()))
    handles = {f"{word} mean": mean} if has_mean else {}
    return handles | ({f"{word} 95% HDI": hdi} if has_hdi else {})


def _span(trusted: list[Any], everything: list[Any]) -> tuple[float, float]:
    """A wild estimate may widen the range of the trusted ones by half on each side."""
    if not np.isfinite(trusted).any() or not np.ptp(union(trusted)):
        return union(everything)
    (low, high), (lowest, highest) = union(trusted), union([*trusted, *everything])
    return max(lowest, low - (high - low) / 2), min(highest, high + (high - low) / 2)


def _draw_marginal(ax: Any, setting: Setting, name: str, truth: Any, lines: dict[str, Any]) -> None:
    low, mean, high = truth
    having = [own for own in setting.estimates if name in own.bars]
    trusted = [own.bars[name] for own in having if own.reliable]
    if exact := setting.curves.get(("exact", name)):
        ax.fill_between(exact.middles, exact.y, **_EXACT)
        trusted.append(exact)
    for own in having:
        bars, line = own.bars[name], lines[own.method]
        if own.kind == "curve":
            ax.plot(bars.middles, bars.y, **line)
        else:
            ax.stairs(bars.y, bars.edges, **line)
    if np.isfinite(low):
        ax.axvspan(low, high, **_TRUE_HDI)
    if np.isfinite(mean):
        ax.axvline(mean, **_TRUE_MEAN)
    everything = [own.bars[name] for own in having]
    spans = [(low, high), (mean, mean), *(bars.span for bars in trusted)]
    set_span(ax, *_span(spans, [(mean, mean), *(bars.span for bars in everything)]))
    tallest = max(map(height, [*everything, *trusted]))
    ax.set_ylim(0, 1.05 * min(tallest, 2 * max(map(height, trusted), default=tallest)) or 1)
    ax.set_xlabel(described(setting, name))


def _marginals(study: Tables, setting: Setting) -> Figure:
    names, style, truths = setting.parameters, looks(study.summary), _truths(study, setting)
    columns = columns_for(len(names))
    heights = [3.2] if len(names) <= 4 else [2.1] * -(-len(names) // columns)
    figure, layout = trace_rows(setting, style, 10.5, heights, columns)
    lines = {
        own.method: {
            "color": style[own.method][0],
            "ls": "-" if own.reliable else _DOTTED,
            "lw": 1.4,
        }
        for own in setting.estimates
    }
    for i, name in enumerate(names):
        ax = figure.add_subplot(layout[divmod(i, columns)])
        _draw_marginal(ax, setting, name, truths[name], lines)
        ax.set_ylabel("" if i % columns else "density")
        low, mean, high = truths[name]
        if len(heights) == 1 and np.isfinite(mean):
            numbers = "\n".join(summary_lines(low, mean, high))
            ax.set_title(f"{_truth_word(setting)} {numbers}")
    handles: dict[str, Any] = {
        _name(own): Line2D([], [], **lines[own.method]) for own in setting.estimates
    }
    if ("exact", names[0]) in setting.curves:
        handles["exact"] = Patch(**_EXACT)
    mean, hdi = Line2D([], [], **_TRUE_MEAN), Patch(**_TRUE_HDI)
    _legend(figure, handles | _truth_handles(setting, truths, mean, hdi))
    set_heading(figure, heading(study, [setting]))
    return figure


def _pairs(study: Tables, setting: Setting) -> Figure:
    having = [own for own in setting.estimates if own.pairs]
    names, style, truths = list(having[0].pairs), looks(study.summary), _truths(study, setting)
    size = len(names) - 1
    figure = Figure((6.5 + size, 5.2 + size), layout="constrained")
    axes = figure.subplots(size, size, squeeze=False, sharex="col", sharey="row")
    marks = {
        own.method: {"color": style[own.method][0], "marker": "o" if own.reliable else "x"}
        | {"ls": "", "ms": 3 + 1.5 / size, "mew": 0 if own.reliable else 0.8}
        for own in having
    }
    cross = {"color": "black", "marker": "+", "ms": 12, "mew": 1.6, "ls": ""}
    box = {"fill": False, "edgecolor": "black", "linestyle": "--", "linewidth": 0.8, "zorder": 3}
    for (column, across), (row, up) in combinations(enumerate(names), 2):
        ax, (left, x, right), (bottom, y, top) = axes[row - 1, column], truths[across], truths[up]
        for own in having:
            ax.plot(own.pairs[across], own.pairs[up], alpha=0.6, **marks[own.method])
        ax.plot(x, y, **cross)
        if np.isfinite(left + bottom):
            ax.add_patch(Rectangle((left, bottom), right - left, top - bottom, **box))
        ax.set(xlabel=described(setting, across) * (row == size))
        ax.set(ylabel=described(setting, up) * (column == 0))
        ax.locator_params(nbins=4)
    for ax in axes[np.triu_indices(size, 1)]:
        ax.remove()
    handles = {_name(own): Line2D([], [], **marks[own.method]) for own in having}
    _legend(
        figure, handles | _truth_handles(setting, truths, Line2D([], [], **cross), Patch(**box))
    )
    set_heading(figure, heading(study, [setting]))
    return figure


def _by_cell(settings: list[Setting]) -> list[Setting]:
    """Each cell at its largest budget."""
    return list({own.row["cell"]: own for own in settings if own.estimates}.values())


def _left_out(setting: Setting, shown: int) -> str:
    dim = setting.row["dim"]
    return f" The first {shown} of {dim:,} parameters are shown." * bool(shown < dim)


def marginals(study: Tables, settings: list[Setting]) -> Iterator[Drawing]:
    cells = _by_cell(settings)
    name = "posteriors" if len(cells) == 1 else "marginals"
    for page, setting in enumerate((own for own in cells if len(own.parameters) > 1), 1):
        caption = (
            "Each method's marginal posterior of each parameter in the first replicate, against "
            "whatever is known of the truth. An unreliable estimate is dotted, and may run off the "
            f"scale.{_left_out(setting, len(setting.parameters))}"
        )
        if setting.chains:
            caption += f"{TRACES} They follow {symbol(setting, setting.parameters[0])}."
        yield Drawing(page_name(name, page), caption, partial(_marginals, study, setting))


def pair_plots(study: Tables, settings: list[Setting]) -> Iterator[Drawing]:
    found = [cell for cell in _by_cell(settings) if any(own.pairs for own in cell.estimates)]
    for page, setting in enumerate(found, 1):
        shown = max(len(own.pairs) for own in setting.estimates)
        caption = (
            "Some draws of each method that has any, in the first replicate. Those of an "
            "unreliable estimate are crosses. The box spans each parameter's own HDI, where that "
            f"is known.{_left_out(setting, shown)}"
        )
        yield Drawing(page_name("pairs", page), caption, partial(_pairs, study, setting))
