"""The look that all figures share."""

import io
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, cycle
from typing import Any, NamedTuple, TypeVar

import matplotlib.figure
import pandas as pd
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from ...tables.cells import label, number
from ...tables.digits import as_power
from ...tables.study import Tables
from ..setting import shared_setting
from ..wording import lines_of

Part = TypeVar("Part")
Facet = tuple[str, pd.DataFrame]
_WIDE_FONTS = {"Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei"}  # for users' names
# Seaborn's style "ticks" and context "paper". Only heat maps wait a second for its import.
THEME: Any = {
    **dict.fromkeys(["figure.facecolor", "axes.facecolor"], "white"),
    **dict.fromkeys(["text.color", "axes.edgecolor", "axes.labelcolor"], ".15"),
    **dict.fromkeys(["xtick.color", "ytick.color"], ".15"),
    **dict.fromkeys(["font.size", "axes.labelsize"], 9.6),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], 8.8),
    **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 1.0),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size", "lines.markersize"], 4.8),
    "lines.linewidth": 1.2,
    "axes.grid": False,
    "font.family": ["DejaVu Sans", *sorted(_WIDE_FONTS & set(fontManager.get_font_names()))],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # or every drawing of a panel measures its ticks again to place the title
    "figure.titlesize": 10,
    "figure.labelsize": 9.6,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
}
QUANTITY_NAMES = {"mean": "posterior mean", "log_evidence": "log p(D)"}
ERROR_LABELS = {
    "mean": "median error of the mean\n(posterior sds)",
    "log_evidence": "median error of log p(D)\n(nats)",
}
MOST_PANELS = 12  # on one page
MOST_TICKS = 30
PAGE_WIDTH = 14  # inches
_LETTERS_PER_INCH = 12
_UNITS = {
    "n": "n (trials)",
    "z": "z (successes)",
    "dim": "dimension (parameters)",
    "proposal_sd": "proposal sd (units of θ)",
    "budget": "budget (evaluations)",
    "evaluations": "evaluations spent",
    "seconds": "CPU time (seconds)",
    "case": "problem",
}
BLUE, AMBER, GREEN = "#0173b2", "#de8f05", "#029e73"  # most colours are seaborn's "colorblind"
_BUILT_IN = {
    "grid": (BLUE, "s"),
    "metropolis": ("#d55e00", "o"),
    "analytic": (GREEN, "*"),
    "adaptive_grid": ("#56b4e9", "D"),
    "adaptive_metropolis": (AMBER, "^"),
    "importance": ("#cc78bc", "v"),
    "emcee": ("#ca9161", "P"),
    "dynesty": ("#949494", "X"),
    "nuts": ("#882255", "h"),
    "smc": ("#117733", "p"),
    "nutpie": ("#332288", ">"),
    "nautilus": ("#999933", "<"),
}
_OTHERS = ("#000000", "#aa4499", "#44aa99", "#cc6677", "#ddcc77", "#6699cc")  # Paul Tol's muted


class Figure(matplotlib.figure.Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has drawn one."""
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


class Drawing(NamedTuple):
    name: str
    caption: str
    figure: Callable[[], Figure]  # called only if the figure is wanted
    budgets: Collection[int] = ()  # on this page, where the pages differ in that


def paged(
    name: str,
    caption: str,
    parts: Sequence[Part],
    draw: Callable[[Sequence[Part]], Figure],
    most: int = MOST_PANELS,
) -> Iterator[Drawing]:
    """A figure of any number of parts, on pages of at most `most`: name, name_page2 and so on."""
    pages = chunks(parts, most)
    for page, own in enumerate(pages, 1):
        yield Drawing(
            page_name(name, page),
            caption + f" Page {page} of {len(pages)}." * (len(pages) > 1),
            partial(draw, own),
        )


def faceted(
    name: str,
    caption: str,
    parts: Sequence[Facet],
    draw: Callable[[Sequence[Facet]], Figure],
    most: int = MOST_PANELS,
) -> Iterator[Drawing]:
    """Pages that know their budgets, so that a report can lead with the right one."""
    for page, own in zip(paged(name, caption, parts, draw, most), chunks(parts, most)):
        yield page._replace(budgets={budget for _, rows in own for budget in rows["budget"]})


def page_name(name: str, page: int) -> str:
    return name if page == 1 else f"{name}_page{page}"


def page_of(name: str) -> tuple[str, int]:
    """The name of a figure's first page, and the number of this one."""
    first, marker, page = name.rpartition("_page")
    return (first, int(page)) if marker and page.isdigit() else (name, 1)


def looks(summary: pd.DataFrame) -> dict[str, tuple[Any, str]]:
    """Each method's colour and marker."""
    others = sorted(set(summary["method"]) - set(_BUILT_IN))
    return _BUILT_IN | dict(zip(others, zip(cycle(_OTHERS), cycle("d8H*s"))))


def axis_label(key: str) -> str:
    return _UNITS.get(key, short(key))


def short(text: str, width: int = 28) -> str:
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-width // 2 + 1 :]}"


def wrapped(text: str) -> str:
    """A long title gets a line for each key."""
    return text if len(text) <= 34 else "\n".join(short(part, 34) for part in text.split(", "))


def panels(
    count: int, columns: int, size: tuple[float, float], **shared: Any
) -> tuple[Figure, list[Any]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((max(size[0] * columns + 0.9, 5.5), size[1] * rows + 1.0), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for i in range(count, len(axes)):
        axes[i].remove()
        axes[i - columns].tick_params(labelbottom=True)
    return figure, axes[:count]


def facets(table: pd.DataFrame, keys: Sequence[str]) -> list[Facet]:
    """The table's parts, each with a title of the keys that tell it from the others."""
    keys = [key for key in keys if table[key].nunique(dropna=False) > 1]
    parts = table.groupby(keys, dropna=False, sort=False) if keys else [((), table)]
    return [(wrapped(label(part.iloc[0], keys)), part) for _, part in parts]


def by_budget(table: pd.DataFrame, keys: Sequence[str] = ()) -> list[Facet]:
    """The largest budget comes first, so that it is on the first page."""
    return facets(table.sort_values("budget", ascending=False, kind="stable"), ["budget", *keys])


def chunks(parts: Sequence[Part], most: int) -> list[Sequence[Part]]:
    """As few as can be, and of about the same size."""
    size = math.ceil(len(parts) / math.ceil(len(parts) / most)) if len(parts) else 1
    return [parts[start : start + size] for start in range(0, len(parts), size)]


def has_many_groups(summary: pd.DataFrame) -> bool:
    """Too many to name each in a figure."""
    return summary["group"].nunique() > MOST_TICKS


def folded(text: str, width: int) -> str:
    return "\n".join(lines_of(text, width, max_lines=3, placeholder="…"))


def set_heading(figure: Figure, *lines: str) -> None:
    width = int(figure.get_figwidth() * _LETTERS_PER_INCH)
    figure.suptitle("\n".join(folded(line, width) for line in lines if line))


def entitle(figure: Figure, headline: str, study: Tables, rows: pd.DataFrame) -> None:
    """Under the headline come the settings that all of the figure's rows share."""
    parts = [short(part, 48) for part in shared_setting(study, rows).split(", ")]
    set_heading(figure, *headline.split("\n"), ", ".join(parts))


def log_axis(ax: Any, which: str, values: Any) -> None:
    """Powers of ten as plain text. Values that reach 0 or span little stay linear."""
    axis, values = getattr(ax, f"{which}axis"), pd.Series(values).dropna()
    if len(values) and values.min() > 0 and values.max() >= 10 * values.min():
        getattr(ax, f"set_{which}scale")("log")
        narrow = values.max() < 40 * values.min()
        axis.set_major_locator(LogLocator(subs=(1, 3) if narrow else (1,), numticks=7))
        axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_tick))


def _tick(value: float, _: Any) -> str:
    value = float(f"{value:.6g}")
    if value == 0 or 1e-3 <= abs(value) < 1e4:
        return number(value)
    return re.sub(r"\.?0*e", "e", as_power(value, 5))


def legend(
    figure: Figure,
    methods: Iterable[str],
    style: dict[str, tuple[Any, str]],
    others: Sequence[Line2D] = (),
) -> None:
    """`others` explain the marks that are not a method's."""
    handles = [Line2D([], [], color=style[m][0], marker=style[m][1], label=m) for m in methods]
    names = [short(str(handle.get_label()), 48) for handle in (*handles, *others)]
    widest_first = sorted((0.7 + len(name) / _LETTERS_PER_INCH for name in names), reverse=True)
    columns = max(1, sum(width <= figure.get_figwidth() for width in accumulate(widest_first)))
    place = "outside lower center"
    figure.legend([*handles, *others], names, loc=place, ncols=columns, frameon=False)
