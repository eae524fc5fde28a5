"""Heat maps: who wins where, and whose error bars hold."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import pandas as pd

from ...plan.config import TUNABLE
from ...tables.cells import contenders, headline_pair, is_axis, ran, swept
from ...tables.study import Tables
from .heat import (
    hatch,
    heatmap,
    percentages,
    size_of,
    widened,
    win_bar,
    win_colours,
    win_marks,
    win_texts,
)
from .style import (
    PAGE_WIDTH,
    QUANTITY_NAMES,
    Drawing,
    Facet,
    Figure,
    axis_label,
    by_budget,
    entitle,
    faceted,
    facets,
    has_many_groups,
    looks,
    paged,
    panels,
    short,
)

_BUDGETS_ON_A_PAGE = 3
_SHARES = {
    "ok estimates whose log p(D) ± 1.96 se holds the truth (%)": ("covered", "with_error_bar"),
    "estimates that are ok (%)": ("ok", "replicates"),
}


def win_maps(study: Tables) -> Iterator[Drawing]:
    pair, keys, style = headline_pair(study.summary), swept(study.summary), looks(study.summary)
    if len(pair) < 2 or has_many_groups(study.summary):
        return
    down = next((key for key in keys if key == TUNABLE), keys[1] if len(keys) > 1 else "budget")
    amounts_first = sorted(keys, key=lambda key: not is_axis(study.summary, key))
    across = next(key for key in (*amounts_first, "budget", "rival") if key != down)
    rest = [key for key in (*keys, "budget") if key not in (down, across)]
    levels = study.summary.assign(rival=pair[1])

    def draw(name: str, page: Sequence[Facet]) -> Figure:
        rows = pd.concat([part for _, part in page])
        parts = facets(rows, rest)  # what the whole page shares moves to its heading
        size = size_of(widened(parts[0][1], down, across, "win_rate", levels))
        size = max(size[0], 2.6), size[1] + 0.15 * parts[0][0].count("\n")
        figure, axes = panels(len(parts), max(1, min(4, int(PAGE_WIDTH / size[0]))), size)
        for ax, (title, part) in zip(axes, parts):
            rate, text, wrong = (
                widened(part, down, across, value, levels).iloc[::-1]
                for value in ("win_rate", "text", "both_wrong")
            )
            heatmap(ax, rate, text.to_numpy(), win_colours(style[pair[1]][0], style[pair[0]][0]))
            hatch(ax, wrong)
            ax.set(title=title, xlabel=axis_label(across))
            if ax.get_subplotspec().is_first_col():
                ax.set_ylabel(axis_label(down))
        win_bar(figure, axes, short(pair[0]))
        headline = f"{short(pair[0])} against {short(pair[1])}: {name}"
        entitle(figure, f"{headline}\n{win_marks(rows)}", study, rows)
        return figure

    verdicts = study.verdicts
    duel = verdicts[(verdicts["method"] == pair[0]) & (verdicts["rival"] == pair[1])]
    for quantity, name in QUANTITY_NAMES.items():
        table = duel[duel["quantity"] == quantity].sort_values("budget", kind="stable")
        if len(table) < 2:
            continue
        caption = (
            f"The percentage of paired replicates in which {pair[0]} is closer than {pair[1]} to "
            f"the true {name}. Hatched: both median errors are over one posterior sd or one nat. "
            "A blank cell has no verdict."
        )
        parts = facets(table.assign(text=win_texts(table)), rest)
        yield from faceted(f"win_map_{quantity}", caption, parts, partial(draw, name))


def round_robin(study: Tables) -> Iterator[Drawing]:
    names, table = contenders(study.summary), study.verdicts
    table = table[table["method"].isin(names) & table["rival"].isin(names)]
    quantities = [q for q in QUANTITY_NAMES if (table["quantity"] == q).any()]
    if len(names) < 3 or not quantities:
        return

    def draw(parts: Sequence[Facet]) -> Figure:
        size = size_of(pd.DataFrame(index=names, columns=names))
        figure, axes = panels(
            len(parts) * len(quantities), len(quantities), (size[0] + 0.9, size[1])
        )
        for ax, ((title, part), quantity) in zip(axes, product(parts, quantities)):
            rates = part[part["quantity"] == quantity].pivot_table("win_rate", "method", "rival")
            percentages(ax, rates.reindex(index=names, columns=names), "BrBG")
            ax.set(
                title=f"{title}\n{QUANTITY_NAMES[quantity]}".strip(),
                xlabel="rival",
                ylabel="method",
            )
            ax.label_outer()
        entitle(figure, "Replicates won by each method (%)", study, table)
        return figure

    caption = "Each method's win rate against each rival, averaged over the cells where both ran."
    yield from paged("round_robin", caption, by_budget(table), draw, _BUDGETS_ON_A_PAGE)


def coverage(study: Tables) -> Iterator[Drawing]:
    summary, keys = study.summary, swept(study.summary)
    table = ran(summary[summary["method"].isin(contenders(summary))])
    if not keys or not table["with_error_bar"].any() or has_many_groups(summary):
        return
    across, counts = keys[0], ["covered", "with_error_bar", "ok", "replicates"]
    width, height = size_of(pd.DataFrame(0, table["method"].unique(), table[across].unique()))
    beside = 2 * width < PAGE_WIDTH

    def draw(parts: Sequence[Facet]) -> Figure:
        figure, axes = panels(2 * len(parts), 2 if beside else 1, (max(width + 0.5, 4.2), height))
        for ax, ((title, rows), (what, (part, whole))) in zip(
            axes, product(parts, _SHARES.items())
        ):
            pooled = rows.groupby(["method", across], sort=False, dropna=False)[counts].sum()
            pooled = pooled.assign(share=pooled[part] / pooled[whole]).reset_index()
            percentages(ax, widened(pooled, "method", across, "share", table), "cividis")
            ax.set(title=f"{title}\n{what}".strip(), xlabel=axis_label(across))
            ax.label_outer()
        entitle(figure, "Whose error bars hold", study, table)
        return figure

    others = f", pooled over {', '.join(keys[1:])}" if keys[1:] else ""
    caption = (
        f"Coverage of each method's own error bar{others}. "
        "An honest one holds about 95% of the time. Blank: no ok estimate has an error bar."
    )
    yield from paged(
        "coverage", caption, by_budget(table), draw, _BUDGETS_ON_A_PAGE if beside else 1
    )
