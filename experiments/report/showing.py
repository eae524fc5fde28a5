"""`gridwalk table`: a view of a study, filtered, and printed or exported."""

import sys
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..checks import UserError
from ..store.folder import Store
from ..tables.cells import keys_of, label
from ..tables.formats import columns_of, laid_out, printable, to_csv
from ..tables.glossary import MARKS, QUANTITY_WORDS, heading, meanings
from ..tables.latex import latex
from ..tables.layout import Column
from ..tables.study import Tables, open_tables
from .filters import column_of, conditions, matching
from .pivot import Pivot, pivot
from .setting import replicates, shared_setting
from .views import NAMING, chosen, compact, left_out

MAX_PRINTED = 2000
_ENDINGS = {".csv": "csv", ".md": "markdown", ".tex": "latex", ".txt": "text", "": "text"}


class Sheet(NamedTuple):
    columns: list[Column]
    stubs: int  # the leading columns, which name a row
    legend: list[str]
    across: str | None = None  # of a pivot: the key whose values head the other columns


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _setting(study: Tables, rows: pd.DataFrame) -> list[str]:
    if rows.empty:
        return []
    summary = study.summary
    place = [name for name in ("cell", "budget", "method") if name in rows]
    own = summary.merge(rows[place].drop_duplicates())
    parts = [shared_setting(study, rows), replicates(own if len(own) else summary)]
    return [f"Setting: {'; '.join(filter(None, parts))}."]


def _table_sheet(study: Tables, view: str, rows: pd.DataFrame, picked: list[str]) -> Sheet:
    if picked:
        table = chosen(study, view, rows, picked)
    else:
        table = compact(study, view, rows)
        if gone := left_out(study, view, table):
            _note(f"Left out to fit the width: {', '.join(gone)}. --columns picks any.")
        table = table.drop(columns=gone)
    names = list(map(str, table))
    naming = {*keys_of(rows), *NAMING, "numerator", "denominator", "first", "second"}
    stubs = len(list(takewhile(naming.__contains__, names)))
    columns = columns_of(table)
    return Sheet(columns, stubs, [*_setting(study, rows), *meanings(names), *_marks(columns)])


def _marks(columns: Sequence[Column]) -> list[str]:
    cells = " ".join(cell for column in columns if column.numeric for cell in column.cells)
    used = [f"{mark} {meaning}" for mark, meaning in MARKS.items() if mark in cells]
    return [f"Marks: {'; '.join(used)}."] if used else []


def _subject(found: Pivot, value: str) -> str:
    """What a pivot's entries are, with the choices that its rows and columns do not show."""
    rows = found.rows
    fixed = [n for n in ("quantity", "method", "rival") if n in rows and rows[n].nunique() == 1]
    return value + f" ({label(rows.iloc[0], fixed)})" * bool(fixed)


def _marked_numbers(column: Column, style: str) -> Column:
    """In plain text, spaces stand in for missing marks, so that the digits line up."""
    marks = [len(cell) - len(cell.rstrip("?=!*")) for cell in column.cells]
    room = max(marks) if style == "text" else 0
    cells = [cell and cell + " " * (room - own) for cell, own in zip(column.cells, marks)]
    return Column(column.heading, cells, numeric=True)


def _pivot_sheet(study: Tables, found: Pivot, style: str) -> Sheet:
    columns = columns_of(found.texts())
    stubs = len(columns) - found.rows[found.across].nunique(dropna=False)
    if found.numeric:
        columns[stubs:] = [_marked_numbers(column, style) for column in columns[stubs:]]
    blank = ["Blank: skipped, or no such number."] * any("" in c.cells for c in columns[stubs:])
    names = [found.value, *(column.heading for column in columns[:stubs]), found.across]
    value = heading(found.value) if style == "latex" else found.value
    legend = [f"Entries: {_subject(found, value)}.", *_setting(study, found.rows)]
    legend += meanings(names) * (style == "latex") + _marks(columns) + blank
    return Sheet(columns, stubs, legend, found.across)


def _as_latex(sheet: Sheet) -> str:
    columns = []
    for i, (name, cells, numeric) in enumerate(sheet.columns):
        if name == "quantity":
            cells = [QUANTITY_WORDS[cell] for cell in cells]
        elif set(cells) <= {"True", "False"} and numeric:
            cells = ["yes" if cell == "True" else "no" for cell in cells]
        level = sheet.across and i >= sheet.stubs
        title = name.removeprefix(f"{sheet.across}=") if level else heading(name)
        columns.append(Column(title, cells, numeric))
    return latex(columns, sheet.stubs, heading(sheet.across or ""), sheet.legend)


def _rendered(sheet: Sheet, style: str, fit: bool) -> str:
    return (
        _as_latex(sheet) if style == "latex" else laid_out(sheet.columns, style, sheet.stubs, fit)
    )


def _pivot_text(
    study: Tables, where: Sequence[str], value: str, across: str | None, style: str
) -> str:
    if value in study.verdicts and study.verdicts.empty:
        _note("This study has no verdicts. --columns takes a column of the summary, such as mean.")
        return ""
    if (found := pivot(study, conditions(where), value, across)) is None:
        _note("No rows match.")
        return ""
    if style == "csv":
        _note(f"Entries: {_subject(found, value)}.")
        return to_csv(found.numbers())
    sheet = _pivot_sheet(study, found, style)
    for sentence in sheet.legend if style != "latex" else ():
        _note(sentence)
    return _rendered(sheet, style, fit=True)


def _table_text(
    study: Tables, view: str, rows: pd.DataFrame, columns: str | None, style: str
) -> str:
    picked = list(rows) if columns == "all" else columns.split(",") if columns else []
    picked = [str(column_of(rows, str(name)).name) for name in dict.fromkeys(picked)]
    if style == "csv":
        return to_csv(rows[picked] if picked else rows)
    return _rendered(_table_sheet(study, view, rows, picked), style, fit=not picked)


def show(
    store: Store,
    view: str,
    where: Sequence[str],
    columns: str | None,
    style: str | None,
    output: str | None,
    across: str | None = None,
) -> None:
    style = style or _ENDINGS.get(Path(output or "").suffix.lower())
    if style is None:
        raise UserError(f"--output {output} should end in .csv, .md, .tex or .txt")
    if output is not None and Path(output).exists():
        raise UserError(f"--output {output} exists already")
    if across and view != "pivot":
        raise UserError(f"--across is for the view pivot, not for {view}")
    study, hidden = open_tables(store), 0
    if study.partial:
        _note(study.notice)
    if view == "pivot":
        text = _pivot_text(study, where, columns or "win_rate", across, style)
    else:
        rows = matching(study.table(view), conditions(where))
        if rows.empty:
            _note("No rows match." if len(study.table(view)) else f"This study has no {view}.")
        if style == "text" and output is None:
            rows, hidden = rows.head(MAX_PRINTED), len(rows) - MAX_PRINTED
        blank = rows.empty and style in ("text", "latex")
        text = "" if blank else _table_text(study, view, rows, columns, style)
    if output is None:
        sys.stdout.write(text)
    elif text:
        Path(output).write_text(text, encoding="utf-8")
    if hidden > 0:
        _note(f"{hidden:,} more rows: narrow them with --where, or use --format")
