"""`gridwalk table`: compact views of a study, filtered and exported."""

import sys
from pathlib import Path

import pandas as pd

from ..checks import UserError
from ..plan.config import COUNTS, TUNABLE
from ..store.folder import Store
from ..tables.cells import contenders, headline_pair, keys_of, number, swept
from ..tables.formats import render
from ..tables.study import Tables, open_tables
from .filters import column_of, conditions, matching
from .filters import filtered as filtered

MAX_PRINTED = 2000
_ENDINGS = {".csv": "csv", ".md": "markdown", ".tex": "latex", ".txt": "text", "": "text"}
_VERDICT = "quantity method rival win_rate win_low win_high error_ratio winner both_wrong"
_COMPACT = {
    "summary": "method ok unreliable failed skipped silent_failures mean hdi_low hdi_high "
    "log_evidence mean_error_median log_evidence_error_median coverage ess seconds",
    "parameters": "method parameter status mean true_mean mean_error sd true_sd hdi_low hdi_high "
    "mean_error_median",
    "verdicts": _VERDICT,
    "tuning": _VERDICT,
    "frontier": "quantity duel method rival win_rate win_low win_high winner both_wrong",
    "bayes_factors": "method numerator denominator status bayes_factor bayes_factor_se "
    "true_bayes_factor log_bayes_factor ok_share",
    "runs": "replicate method status mean mean_error log_evidence log_evidence_error note",
}


def compact(study: Tables, view: str, table: pd.DataFrame) -> pd.DataFrame:
    """The swept keys and the columns that matter most, without those that are empty."""
    keys = swept(study.summary)
    keys += [key for key in COUNTS if "group" in keys and key not in keys]
    if table.empty and not len(study.table(view)):
        return table
    rest = _COMPACT.get(view, "").split() or table.columns[len(keys_of(table)) + 1 :]
    table = table[[*keys, "budget", *(name for name in rest if name != "cell")]]
    idle = [
        s
        for s in ("failed", "skipped", "silent_failures")
        if view == "summary" and not table[s].any()
    ]
    return table.drop(columns=idle).dropna(axis=1, how="all") if len(table) else table


def _pivot(study: Tables, tests: list[str], value: str, marked: bool) -> pd.DataFrame:
    """The last swept key across, the others down. By default, the headline pair's means."""
    table, keys = matching(study.verdicts, conditions(tests)), swept(study.summary)
    if table.empty:
        return table
    pair = headline_pair(study.summary)
    for name, liked in (("quantity", ["mean"]), ("method", pair), ("rival", pair[::-1])):
        if name == "quantity" and any(test.startswith(name) for test in tests):
            continue
        present = list(table[name].unique())
        choice = next(x for x in [*liked, *contenders(study.summary), *present] if x in present)
        table = table[table[name] == choice]
    first = table.iloc[0]
    print(
        f"{value} of {first['method']} against {first['rival']}",
        file=sys.stderr,
    )
    if marked:
        print("? undecided, = tie, ! both wrong", file=sys.stderr)
        marks = table["winner"].map({"undecided": "?", "tie": "="}).fillna("")
        marks += table["both_wrong"].map({True: "!", False: ""})
        table = table.assign(win_rate=table["win_rate"].map("{:.2f}".format) + marks)
    across = TUNABLE if TUNABLE in keys else keys[-1] if len(keys) > 1 else "budget"
    down = [key for key in ("quantity", "budget", *keys) if key != across]
    wide = table.assign(value=column_of(table, value)).set_index([*down, across])["value"].unstack()
    return wide.set_axis([f"{across}={number(x)}" for x in wide.columns], axis=1).reset_index()


def show(
    store: Store,
    view: str,
    tests: list[str],
    columns: str | None,
    style: str | None,
    output: str | None,
) -> None:
    study = open_tables(store)
    style = style or _ENDINGS.get(Path(output or "").suffix.lower())
    if style is None:
        raise UserError(f"--output {output} should end in .csv, .md, .tex or .txt")
    if view == "pivot":
        table = _pivot(study, tests, columns or "win_rate", marked=not columns and style != "csv")
    else:
        table = matching(study.table(view), conditions(tests))
        if columns not in (None, "all"):
            table = pd.concat([column_of(table, name) for name in columns.split(",")], axis=1)
        elif columns is None and style != "csv":
            table = compact(study, view, table)
    if study.partial:
        print(study.notice, file=sys.stderr)
    if table.empty:
        print("No rows match." if tests else f"This study has no {view}.", file=sys.stderr)
    hidden = len(table) - MAX_PRINTED if style == "text" and output is None else 0
    text = render(table.head(MAX_PRINTED) if hidden > 0 else table, style)
    if output is None:
        sys.stdout.write(text)
    elif Path(output).exists():
        raise UserError(f"--output {output} exists already")
    else:
        Path(output).write_text(text, encoding="utf-8")
    if hidden > 0:
        print(f"{hidden:,} more rows: narrow them with --where, or use --format", file=sys.stderr)
