"""The figures of a study. They follow whatever was swept, and read only its tables."""

import gc
import importlib
import io
import multiprocessing
import signal
import sys
import threading
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import matplotlib
import matplotlib.backends.backend_agg
import matplotlib.backends.backend_pdf  # a run loads this while it waits for its worker
from joblib import cpu_count
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ...checks import UserError, warn
from ...tables.study import Tables
from . import curves, dots, estimates, frontier, groups, maps, mixing, posteriors, scorecard
from .style import THEME, Drawing, Figure, page_of

DPI = 150
MOST_PAGES = 30  # of a figure that was not asked for by name: each takes a second or two
_FEW = 4  # figures: a study of one cell has no more, and none of them is a heat map
_KINDS = (
    *(frontier.frontier, scorecard.scorecards),
    *(posteriors.posteriors, groups.groups),
    *(estimates.estimates, maps.win_maps, maps.round_robin),
    *(dots.errors, dots.error_by_name, curves.error_by_amount),
    *(partial(curves.error_by_cost, x=x) for x in ("budget", "seconds")),
    *(mixing.mixing, maps.coverage),
)


class Picture(NamedTuple):
    name: str
    caption: str
    width: int  # in CSS pixels
    files: dict[str, bytes]
    budgets: Collection[int]


@contextmanager
def _themed() -> Iterator[None]:
    with matplotlib.rc_context(THEME), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        yield


def drawings(study: Tables) -> dict[str, Drawing]:
    """The figures that apply to a study, by name, and not yet drawn."""
    with _themed():
        return {drawing.name: drawing for kind in _KINDS for drawing in kind(study)}


def _picked(found: dict[str, Drawing], names: Sequence[str]) -> list[Drawing]:
    """The name of a first page stands for all of its figure's pages."""
    for name in names:
        if name not in found:
            known = ", ".join(found) or "none"
            raise UserError(f"this study has no figure {name!r}; it has {known}")
    return [own for name, own in found.items() if name in names or page_of(name)[0] in names]


def _unasked(found: dict[str, Drawing]) -> list[Drawing]:
    for first, page in map(page_of, found):
        if page == MOST_PAGES + 1:
            warn(f"{first} stops at page {MOST_PAGES}; `gridwalk report --figures {first}` has all")
    return [drawing for name, drawing in found.items() if page_of(name)[1] <= MOST_PAGES]


def draw(study: Tables, name: str) -> Figure:
    with _themed():
        figure = _picked(drawings(study), [name])[0].figure()
        figure.draw_without_rendering()  # ticks are made now, and so take the theme
    return figure


def _picture(drawing: Drawing) -> Picture:
    with _themed():
        figure, png, pdf = drawing.figure(), io.BytesIO(), io.BytesIO()
        ConstrainedLayoutEngine().execute(figure)  # once: each savefig would do it, and draw, again
        figure.set_layout_engine(None)
        figure.savefig(png, format="png", dpi=DPI)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    files = {"png": png.getvalue(), "pdf": pdf.getvalue()}
    width = round(100 * figure.get_figwidth())
    return Picture(drawing.name, drawing.caption, width, files, drawing.budgets)


_forked: list[Drawing] = []  # in a drawing process, which inherits them and needs no copy


def _adopt(chosen: list[Drawing]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # or each collection would visit, and so copy, all that was inherited
    _forked.extend(chosen)


def _picture_in_fork(index: int) -> Picture:
    gc.collect()  # the last figure, whose parts refer to each other
    return _picture(_forked[index])


def draw_all(study: Tables, names: Sequence[str] | None = None) -> list[Picture]:
    found = drawings(study)
    chosen = _unasked(found) if names is None else _picked(found, names)
    processes = min(4, cpu_count(), len(chosen))
    # Without fork, a new process spends its gain on imports. Beside threads, fork can hang.
    if processes < 2 or sys.platform != "linux" or threading.active_count() > 1:
        return list(map(_picture, chosen))
    if len(chosen) > _FEW:
        importlib.import_module("seaborn")  # once, and not in each process
    with multiprocessing.get_context("fork").Pool(processes, _adopt, [chosen]) as pool:
        return list(pool.imap(_picture_in_fork, range(len(chosen))))
