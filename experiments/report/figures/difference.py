"""Two groups: each one's exact posterior, and that of their difference."""

from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.lines import Line2D

from ...tables.given import prior_name
from ...tables.study import Tables
from ..groups import chance, distinct_comparisons, factor
from .densities import draw_curve, draw_interval, height, set_span, summary_lines, union, write
from .sketched import Setting
from .style import AMBER, BLUE, GREEN, Drawing, Figure, folded, paged, short

_RATES = {"first": ("θ₁", BLUE), "second": ("θ₂", AMBER)}


def _draw_rates(ax: Any, row: Any, setting: Setting) -> None:
    curves = [setting.curves[f"{which}_rate", ""] for which in _RATES]
    for curve, (_, colour) in zip(curves, _RATES.values()):
        draw_curve(ax, curve, colour)
    set_span(ax, *union(curve.span for curve in curves))
    tops = sorted(map(height, curves))  # a far narrower posterior is cut off
    ax.set(ylim=(0, 1.55 * min(tops[1], 5 * tops[0]) or 1), xlabel="θ", ylabel="density")
    handles = [Line2D([], [], color=colour) for _, colour in _RATES.values()]
    names = [f"{name}: {short(row[which], 50)}" for which, (name, _) in _RATES.items()]
    ax.legend(handles, names, loc="upper left", frameon=False)
    ax.set_title(folded(f"exact posteriors, each with the prior {prior_name(setting.job)}", 60))


def _draw_difference(ax: Any, row: Any, setting: Setting) -> None:
    curve = setting.curves["difference", ""]
    draw_curve(ax, curve, GREEN)
    low, high = curve.span
    near = 2 * low - high < 0 < 2 * high - low  # then zero is worth a wider range
    set_span(ax, *union([curve.span, (0, 0) if near else curve.span]))
    ax.axvline(0, ymax=0.64, color="black", linestyle="--", linewidth=0.8)
    draw_interval(ax, row["hdi_low"], row["mean"], row["hdi_high"])
    lines = summary_lines(row["hdi_low"], row["mean"], row["hdi_high"])
    lines.append(f"P(θ₁ > θ₂) {chance(row['p_first_greater'])}")
    write(
        ax, [*lines, f"Bayes factor for two rates against one: {factor(row['log_bayes_factor'])}"]
    )
    ax.set(ylim=(0, 1.55 * height(curve) or 1), xlabel="θ₁ − θ₂", title="their exact difference")


def _figure(page: Sequence[tuple[Any, Setting]]) -> Figure:
    figure = Figure((9.6, 3.3 * len(page)), layout="constrained")
    for (rates, difference), own in zip(figure.subplots(len(page), 2, squeeze=False), page):
        _draw_rates(rates, *own)
        _draw_difference(difference, *own)
    return figure


def differences(study: Tables, settings: list[Setting]) -> Iterator[Drawing]:
    table, _ = distinct_comparisons(study)
    if table.empty:
        return
    drawn = {own.row["cell"]: own for own in settings if ("difference", "") in own.curves}
    found = [(row, drawn[row["cell"]]) for row in table.to_dict("records") if row["cell"] in drawn]
    caption = (
        "The exact posterior of each group's rate, and of their difference. The black bar is the "
        "95% HDI, the dot is the mean, and the dashed line marks no difference."
    )
    yield from paged("difference", caption, found, _figure, most=2)
