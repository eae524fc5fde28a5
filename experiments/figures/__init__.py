"""The figures of a study. They follow whatever was swept, and read only its tables."""

import io
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import matplotlib

from ..study import Study
from . import curves, maps, posteriors
from .style import THEME, Drawing

DPI = 150


class Picture(NamedTuple):
    name: str
    caption: str
    width: int  # in CSS pixels
    files: dict[str, bytes]


def _saved(drawing: Drawing) -> Picture:
    figure, png, pdf = drawing.figure, io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=DPI)
    figure.set_layout_engine("none")  # laying out is the slow part, and is now done
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    files = {"png": png.getvalue(), "pdf": pdf.getvalue()}
    return Picture(drawing.name, drawing.caption, round(100 * figure.get_figwidth()), files)


def draw_all(study: Study) -> Iterator[Picture]:
    kinds = (
        *(posteriors.side_by_side, posteriors.by_group, maps.win_maps, maps.round_robin),
        *(curves.error_by_key, curves.error_by_cost, curves.mixing, maps.coverage),
    )
    with matplotlib.rc_context(THEME), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        for kind in kinds:
            yield from map(_saved, kind(study))
