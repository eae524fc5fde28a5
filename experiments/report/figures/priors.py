"""Prior, likelihood and posterior of a coin, with a column for each prior."""

from collections.abc import Iterator, Sequence
from functools import partial
from string import ascii_uppercase
from typing import Any

from ...tables.given import prior_name
from ...tables.study import Tables
from ..groups import factor
from .densities import (
    ALIKE_HEIGHTS,
    columns_for,
    draw_curve,
    draw_interval,
    evidence_line,
    height,
    set_span,
    summary_lines,
    write,
)
from .sketched import Setting
from .style import AMBER, BLUE, GREEN, Drawing, Figure, folded, paged, set_heading
from .titles import data_of

_ROWS = {
    "prior": ("prior\n(density)", BLUE),
    "likelihood": ("likelihood\n(share of its peak)", AMBER),
    "exact": ("posterior\n(density)", GREEN),
}
_NARROW = 0.05  # a curve that spans less of (0, 1) gets its own range


def _draw_column(axes: Any, setting: Setting) -> None:
    for ax, (part, (_, colour)) in zip(axes, _ROWS.items()):
        curve = setting.curves[part, setting.parameters[0]]
        draw_curve(ax, curve, colour)
        low, high = curve.span
        set_span(ax, *((low, high) if high - low < _NARROW else (0, 1)))
        ax.set_ylim(0, height(curve) * (1.6 if part == "exact" else 1.1) or 1)
    facts, posterior = setting.facts, axes[2]
    low, mean, high = facts["true_hdi_low"], facts["true_mean"], facts["true_hdi_high"]
    draw_interval(posterior, low, mean, high)
    lines = summary_lines(low, mean, high)
    write(posterior, [*lines, evidence_line(facts["true_log_evidence"])])
    posterior.set_xlabel("θ")


def _factors(setting: Setting, letters: dict[str, str], found: Sequence[Setting]) -> list[str]:
    """Against each other prior on the same data."""
    evidence, data = setting.facts["true_log_evidence"], data_of(setting)
    rivals = [other for other in found if other is not setting and data_of(other) == data]
    logs = {prior_name(other.job): evidence - other.facts["true_log_evidence"] for other in rivals}
    return [f"against {letters[prior]}: {factor(log)}" for prior, log in logs.items()]


def _figure(found: Sequence[Setting], page: Sequence[Setting]) -> Figure:
    letters = dict(zip(dict.fromkeys(prior_name(own.job) for own in found), ascii_uppercase))
    factors = [_factors(setting, letters, found) for setting in page]
    lines = max(map(len, factors))
    heights = [1.5, 1.5, 2.3] + [0.2 * (lines + 1)] * bool(lines)
    figure = Figure((max(3.0 * len(page) + 0.6, 5.5), sum(heights) + 0.8), layout="constrained")
    axes = figure.subplots(len(heights), len(page), squeeze=False, height_ratios=heights)
    same_data = len({data_of(setting) for setting in found}) == 1
    for column, setting, own_factors in zip(axes.T, page, factors):
        _draw_column(column, setting)
        name = prior_name(setting.job)
        column[0].set_title(folded(f"{letters[name]}: " * (len(letters) > 1) + name, 36))
        column[1].set_title("" if same_data else data_of(setting))
        if lines:
            column[3].set_axis_off()
            text = "\n".join([f"Bayes factor of {letters[name]}", *own_factors] * bool(own_factors))
            column[3].text(0.5, 1, text, ha="center", va="top", size=10)
    for ax, (name, _) in zip(axes[:, 0], _ROWS.values()):
        ax.set_ylabel(name)
    for row in axes[: len(_ROWS)]:  # on one scale, a firmer belief is a taller curve
        tops = [ax.get_ylim()[1] for ax in row]
        for ax in row if max(tops) < ALIKE_HEIGHTS * min(tops) else []:
            ax.set_ylim(0, max(tops))
    data = f" for {data_of(page[0])}" * same_data
    set_heading(figure, f"Prior, likelihood and exact posterior{data}")
    return figure


def priors(study: Tables, settings: list[Setting]) -> Iterator[Drawing]:
    """For a sweep over priors, and for a study of one cell whose coin was given."""
    distinct: dict[tuple[str, str], Setting] = {}
    for setting in settings:
        has_curves = set(_ROWS) <= {part for part, _ in setting.curves}
        if has_curves and setting.estimates and prior_name(setting.job):
            distinct.setdefault((prior_name(setting.job), data_of(setting)), setting)
    found = list(distinct.values())
    several = len({prior for prior, _ in distinct}) > 1
    if several or (found and found[0].coins and study.summary["cell"].nunique() == 1):
        caption = (
            "The posterior is the prior times the likelihood, divided by p(D). The black bar is "
            "its 95% HDI, and the dot is its mean. A Bayes factor is the ratio of two priors' p(D) "
            "on the same data, and above 1 it favours the column's own prior. All are exact."
        )
        yield from paged("priors", caption, found, partial(_figure, found), columns_for(len(found)))
