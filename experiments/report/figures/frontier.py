"""Who wins each duel where: one heat map for each duel, problem and quantity."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import pandas as pd

from ...plan.config import TUNABLE
from ...tables.cells import is_axis, number, swept
from ...tables.study import Tables
from .heat import hatch, heatmap, win_bar, win_colours, win_marks, win_texts
from .style import (
    QUANTITY_NAMES,
    Drawing,
    Facet,
    Figure,
    axis_label,
    entitle,
    facets,
    looks,
    paged,
    panels,
    short,
)


def frontier(study: Tables) -> Iterator[Drawing]:
    table = study.frontier
    table = table[table["quantity"].isin(QUANTITY_NAMES)] if len(table) else table
    if table.empty:
        return
    keys = [key for key in swept(study.summary) if key != TUNABLE]
    amounts = sorted((key for key in keys if is_axis(table, key)), key=lambda key: key != "dim")
    down, across = [*amounts, None, None][:2]
    table = table.assign(text=win_texts(table), row=table[down] if down else "")
    table["column"] = table[across] if across else ""
    levels = sorted(table["row"].unique(), reverse=True), _columns(table)
    duels, style = list(table["duel"].unique()), looks(study.summary)
    quantities = [quantity for quantity in QUANTITY_NAMES if quantity in set(table["quantity"])]
    first, second = (" or ".join(map(short, table[s].unique())) for s in ("side", "rival_side"))

    def draw(blocks: Sequence[Facet]) -> Figure:
        colours = win_colours(style["metropolis"][0], style["grid"][0])
        places = list(product(blocks, quantities, duels))
        size = max(0.36 * len(levels[1]) + 0.3, 2.6), 0.24 * len(levels[0]) + 1.0
        figure, axes = panels(len(places), len(duels), size)
        for ax, ((title, block), quantity, duel) in zip(axes, places):
            part = block[(block["quantity"] == quantity) & (block["duel"] == duel)]
            _panel(ax, part, levels, colours)
            subject = f"{title and f'{title}: '}{QUANTITY_NAMES[quantity]}"
            ax.set_title(f"{short(duel, 44)}\n{subject}", pad=14)  # above the budgets
            ax.set(xlabel=axis_label(across or ""), ylabel=axis_label(down or ""))
            ax.label_outer()
        win_bar(figure, axes, first)
        marks = f"blank: one side cannot run;  {win_marks(table)}".strip("; ")
        entitle(figure, f"Blue: {first} wins. Orange: {second} wins.\n{marks}", study, table)
        return figure

    caption = (
        f"The percentage of paired replicates in which {first} is closer to the truth. Each side's "
        "method and proposal sd are chosen on half of the replicates, and judged on the rest. "
        "Hatched: both median errors are over one posterior sd or one nat."
    )
    blocks = facets(table, [key for key in keys if key not in (down, across)])
    yield from paged("frontier", caption, blocks, draw, most=3)


def _columns(table: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_product([sorted(table[key].unique()) for key in ("budget", "column")])


def _panel(ax: Any, part: pd.DataFrame, levels: tuple[Any, pd.MultiIndex], colours: Any) -> None:
    """Budgets stand side by side, each with all of its columns."""
    rows, columns = levels
    indexed = part.set_index(["row", "budget", "column"])
    full = pd.MultiIndex.from_tuples([(row, *column) for row in rows for column in columns])
    rate, text, wrong = (
        pd.DataFrame(
            indexed[name].reindex(full).to_numpy().reshape(len(rows), -1),
            index=rows,
            columns=columns.get_level_values(1),
        )
        for name in ("win_rate", "text", "both_wrong")
    )
    heatmap(ax, rate, text.to_numpy(), colours)
    hatch(ax, wrong)
    budgets, width = columns.levels[0], len(columns.levels[1])
    ax.vlines(range(width, len(columns), width), 0, len(rows), color="white", linewidth=4)
    top = ax.secondary_xaxis("top")
    middles = [(i + 0.5) * width for i in range(len(budgets))]
    top.set_ticks(middles, [f"budget {number(budget)}" for budget in budgets], size=8)
    top.tick_params(length=0, pad=1)
    top.spines["top"].set_visible(False)
