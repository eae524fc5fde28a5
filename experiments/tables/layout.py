"""Fitting a table into a width: headings and long names wrap, and what is left over goes below."""

import math
import re
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

WIDTH = 120
_GAP = 2
_ROOMY = 24  # for text: the built-in names of methods and problems stay on one line
_TIGHT = 12  # for text, where that saves splitting the table


class Column(NamedTuple):
    heading: str
    cells: list[str]
    numeric: bool


class Wrapped(NamedTuple):
    """A column whose heading and cells are lists of lines."""

    heading: list[str]
    cells: list[list[str]]
    numeric: bool
    width: int


def _width(text: str) -> int:
    """On a terminal, where a Chinese character takes two places."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def _words(text: str) -> list[str]:
    return re.findall(r"[^ _]*[ _]|[^ _]+", text)


def _lines(text: str, width: int) -> list[str]:
    """Broken after spaces and underscores, and within a word only if it is too long."""
    if _width(text) <= width:
        return [text]
    lines = [""]
    for word in _words(text):
        for piece in word if _width(word.rstrip()) > width else [word]:
            if lines[-1] and _width((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.rstrip() for line in lines]


def _cells_width(column: Column) -> int:
    return max(map(_width, column.cells), default=0)


def _least(column: Column, text_width: int) -> int:
    word = max((_width(word.rstrip()) for word in _words(column.heading)), default=0)
    cells = _cells_width(column)
    return max(min(word, _ROOMY), cells if column.numeric else min(cells, text_width))


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def fits(columns: Sequence[Column], text_width: int = _ROOMY) -> bool:
    return _total([_least(column, text_width) for column in columns]) <= WIDTH


def _wrapped(columns: Sequence[Column], limit: float, whole_headings: bool) -> list[Wrapped]:
    """Spare room goes to the cells first, and to the headings if all of them then fit."""
    text_width = _ROOMY if fits(columns) else _TIGHT
    widths = [_least(column, text_width) for column in columns]
    for i, column in enumerate(columns):
        widths[i] += int(max(0, min(_cells_width(column) - widths[i], limit - _total(widths))))
    roomy = [max(width, _width(column.heading)) for width, column in zip(widths, columns)]
    widths = roomy if whole_headings and _total(roomy) <= limit else widths
    return [
        Wrapped(_lines(heading, width), [_lines(cell, width) for cell in cells], numeric, width)
        for (heading, cells, numeric), width in zip(columns, widths)
    ]


def _split(columns: Sequence[Column], stubs: int) -> list[list[Column]]:
    parts = [list(columns[: stubs + 1])]
    for column in columns[stubs + 1 :]:
        if not fits([*parts[-1], column]):
            parts.append(list(columns[:stubs]))
        parts[-1].append(column)
    return parts


def blocks(
    columns: Sequence[Column], stubs: int, fit: bool = True, whole_headings: bool = True
) -> list[list[Wrapped]]:
    """Tables that each fit the width, and each start with the `stubs` columns that name a row."""
    parts = _split(columns, stubs) if fit and not fits(columns, _TIGHT) else [columns]
    return [_wrapped(part, WIDTH if fit else math.inf, whole_headings) for part in parts]


def as_text(block: Sequence[Wrapped]) -> str:
    def line(texts: Sequence[str]) -> str:
        gaps = [" " * (column.width - _width(text)) for column, text in zip(block, texts)]
        padded = [g + t if c.numeric else t + g for c, t, g in zip(block, texts, gaps)]
        return (" " * _GAP).join(padded).rstrip() + "\n"

    depth = max(len(column.heading) for column in block)
    rows = [
        [[""] * (depth - len(column.heading)) + column.heading for column in block],
        [["-" * column.width] for column in block],
        *zip(*(column.cells for column in block)),
    ]
    return "".join(line(texts) for row in rows for texts in zip_longest(*row, fillvalue=""))
