"""What all heat maps share."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle

from ...tables.cells import is_axis, number
from .style import MOST_TICKS, Figure, short


def heatmap(ax: Any, values: pd.DataFrame, text: Any, colours: Any) -> None:
    """`colours` is a colour map, or its name."""
    import seaborn as sns  # slow to load

    colours = sns.color_palette(colours, as_cmap=True) if isinstance(colours, str) else colours
    numbers = values.to_numpy(float)
    small = max(values.shape) <= MOST_TICKS
    sns.heatmap(
        values.astype(float),
        ax=ax,
        cmap=colours,
        vmin=0,
        vmax=1,
        cbar=False,
        linewidths=0.5 if small else 0,
        xticklabels=False,  # seaborn would draw the whole figure to measure them
        yticklabels=False,
    )
    for axis, names in ((ax.xaxis, values.columns), (ax.yaxis, values.index)):
        step = -(-len(names) // MOST_TICKS)
        labels = [short(number(name)) for name in names[::step]]
        slanted = axis is ax.xaxis and max(map(len, labels)) > 6
        style = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        axis.set_ticks(np.arange(len(names))[::step] + 0.5, labels, **style)
    ax.set(xlabel="", ylabel="")
    for i, j in np.argwhere(~np.isnan(numbers)) if small else []:
        dark = sum(colours(numbers[i, j])[:3]) < 1.5
        style = {"ha": "center", "va": "center", "size": 7.5, "in_layout": False}
        ax.text(j + 0.5, i + 0.5, text[i, j], color="white" if dark else "black", **style)


def widened(
    table: pd.DataFrame, down: str, across: str, value: str, ordered: pd.DataFrame
) -> pd.DataFrame:
    """`ordered` sets the rows and columns, so that all panels have the same ones."""

    def levels(key: str) -> Any:
        return sorted(ordered[key].unique()) if is_axis(ordered, key) else ordered[key].unique()

    wide = table.set_index([down, across])[value].unstack()
    return wide.reindex(index=levels(down), columns=levels(across))


def size_of(wide: pd.DataFrame, cell_width: float = 0.43) -> tuple[float, float]:
    rows, columns = np.minimum(wide.shape, MOST_TICKS)
    slanted = max(len(number(name)) for name in wide.columns) > 6
    return cell_width * columns + 0.7, 0.27 * max(rows, 4) + (1.3 if slanted else 0.7)


def win_colours(rival: Any, method: Any) -> LinearSegmentedColormap:
    return LinearSegmentedColormap.from_list("wins", [rival, "#f7f7f7", method])


def win_bar(figure: Figure, axes: list[Any], winner: str) -> None:
    slimness = 5 * figure.get_figheight()  # so that every figure's bar is as wide
    bar = figure.colorbar(
        axes[0].collections[0], ax=axes, format="{x:.0%}", aspect=slimness, pad=0.02
    )
    bar.set_label(f"replicates won by {winner}")


def percent(share: float) -> str:
    """Only none is 0, and only all is 100."""
    return "<1" if 0 < share < 0.01 else ">99" if 0.99 < share < 1 else f"{100 * share:.0f}"


def percentages(ax: Any, shares: pd.DataFrame, palette: str) -> None:
    heatmap(ax, shares, shares.map(percent).to_numpy(), palette)


def win_texts(verdicts: pd.DataFrame) -> pd.Series:
    marks = verdicts["winner"].map({"undecided": "?", "tie": "="}).fillna("")
    return (verdicts["win_rate"] * 100).round().astype(int).astype(str) + marks


def win_marks(verdicts: pd.DataFrame) -> str:
    """The legend of those marks that a map of these verdicts has."""
    used = {
        "hatched: both wrong": verdicts["both_wrong"],
        "? undecided": verdicts["winner"] == "undecided",
        "= tie": verdicts["winner"] == "tie",
    }
    return ";  ".join(mark for mark, where in used.items() if where.any())


def hatch(ax: Any, where: pd.DataFrame) -> None:
    for i, j in np.argwhere(where.eq(True).to_numpy()):
        ax.add_artist(Rectangle((j, i), 1, 1, fill=False, hatch="///", ec=(0, 0, 0, 0.22), lw=0))
