"""A table as LaTeX that needs only booktabs, and stands by itself or inside a float."""

import re
import unicodedata
from collections.abc import Sequence

from .layout import Column, Wrapped, blocks

_MOST_LINES = 40  # of one tabular, which cannot break across pages
_GREEK = {
    char: "$\\" + unicodedata.name(char).split()[-1].lower().replace("lamda", "lambda") + "$"
    for char in "αβγδεζηθικλμνξπρστυφχψω"
}
_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | _GREEK
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "[": "{[}",  # after \\ or a rule, these two would be read as arguments
        "*": "{*}",
        "±": r"$\pm$",
    }
    | {char: f"$_{i}$" for i, char in enumerate("₀₁₂₃₄₅₆₇₈₉")}
)
_NUMBER = re.compile(r"(-?(?:inf|[\d,.]+))(?:e([-+]?\d+))?([?=!*]*)")
_START = r"""% Needs \usepackage{booktabs}. With graphicx too, a wide table shrinks to fit the line.
\begingroup\centering\footnotesize\setlength{\tabcolsep}{5pt}
\providecommand{\resizebox}[3]{#3}
"""
_SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def escaped(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", text.translate(_ESCAPES))  # two hyphens would become a dash


def _number(text: str) -> str:
    if not (match := _NUMBER.fullmatch(text)):
        return escaped(text)
    digits, exponent, marks = match.groups()
    digits = digits.replace(",", "{,}").replace("inf", r"\infty")
    if exponent:
        digits = ("" if digits == "1" else rf"{digits}\times") + f"10^{{{int(exponent)}}}"
    return f"${digits}$" + rf"\rlap{{$^{{{marks}}}$}}" * bool(marks)


def _prose(text: str) -> str:
    return re.sub(r"(?<== )\d(\.\d+)?e-?\d+\b", lambda power: _number(power[0]), escaped(text))


def _side(column: Wrapped) -> str:
    return "r" if column.numeric else "l"


def _stacked(lines: list[str], column: Wrapped, anchor: str) -> str:
    lines = [_number(line) if column.numeric else escaped(line) for line in lines]
    if len(lines) == 1:
        return lines[0]
    body = r"\\".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{_side(column)}@{{}}}}{body}\end{{tabular}}"


def _tabulars(block: Sequence[Wrapped], stubs: int, across: str) -> list[str]:
    head = [_SHRINK, rf"\begin{{tabular}}{{{''.join(map(_side, block))}}}", r"\toprule"]
    if across:
        head.append("& " * stubs + rf"\multicolumn{{{len(block) - stubs}}}{{c}}{{{across}}} \\")
        head.append(rf"\cmidrule(l){{{stubs + 1}-{len(block)}}}")
    head += [" & ".join(_stacked(c.heading, c, "b") for c in block) + r" \\", r"\midrule"]
    pages: list[list[str]] = [[]]
    height = 0
    for row in zip(*(column.cells for column in block)):
        if height >= _MOST_LINES:
            pages.append([])
            height = 0
        height += max(map(len, row))
        pages[-1].append(" & ".join(_stacked(x, c, "t") for x, c in zip(row, block)) + r" \\")
    foot = [r"\bottomrule", r"\end{tabular}}\par\medskip"]
    return ["\n".join([*head, *rows, *foot]) + "\n" for rows in pages]


def latex(columns: Sequence[Column], stubs: int, across: str, legend: Sequence[str]) -> str:
    """`across` heads the columns after the stubs. A long or wide table comes in several parts."""
    parts = [
        tabular
        for block in blocks(columns, stubs, whole_headings=False)
        for tabular in _tabulars(block, stubs, escaped(across))
    ]
    sentences = "\n".join(map(_prose, legend))
    note = rf"\parbox{{\linewidth}}{{\raggedright {sentences}}}\par" + "\n"
    return _START + "".join(parts) + note + "\\endgroup\n"
