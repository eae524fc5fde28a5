"""What a study ran, on what data, and against which truth."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..plan.config import COUNTS, SUCCESSES, TRIALS, TUNABLE
from ..plan.data import Counted
from ..tables.cells import is_axis, keys_of, label, number, swept
from ..tables.given import prior_name, shown, tunable_methods
from ..tables.study import Tables
from .wording import count, distinct, first_parameter, listed, sentence, where

_MOST_VALUES = 4
_MOST_LISTED = 8
_MOST_ANSWERS = 4
_MOST_SOURCES = 3
_FLOOR = "; errors smaller than its own tie"
_TRUTHS = {
    "exact": "The truth is exact",
    "reference": "The truth is a reference",
    "none": "There is no truth",
}


def warnings(study: Tables) -> Iterator[str]:
    if study.partial:
        yield study.notice
    if study.manifest["rows_from_version"] == 1:
        yield "An earlier gridwalk made this study: CHANGELOG.md says which numbers to distrust."


def _values(table: pd.DataFrame, key: str) -> str:
    table = table.dropna(subset=key)
    values = list(table[key].unique())
    if is_axis(table, key):
        values.sort()
        if len(values) > _MOST_VALUES:
            return f"{number(values[0])} to {number(values[-1])} ({len(values):,} values)"
    return listed(map(number, values), most=_MOST_VALUES)


def _fixed(study: Tables) -> dict[str, Any]:
    """The settings that no column shows. A published manifest has only its first job."""
    first, *_ = study.manifest["jobs"].values()
    return {key: value for key, value in first["settings"].items() if key not in study.summary}


def _model(study: Tables, group: str) -> str:
    """The problem or the prior, with its arguments if there is only one."""
    summary, (first, *_) = study.summary, study.manifest["jobs"].values()
    arguments = [
        f"{name} = {shown(value, _MOST_LISTED)}"
        for key, value in _fixed(study).items()
        if (name := key.removeprefix(f"{group}.")) not in (key, "dim", *COUNTS)
        and value is not None
    ]
    only = set(summary[group].dropna()) == {first["settings"][group]}
    return _values(summary, group) + (f"({', '.join(arguments)})" if arguments and only else "")


def _keys(study: Tables) -> Iterator[str]:
    summary, fixed, keys = study.summary, _fixed(study), swept(study.summary)
    problem = next(iter(study.manifest["jobs"].values()))["config"]["problem"]
    if "case" in keys:
        yield f"problems {_values(summary, 'case')}"
    else:
        yield f"problem {_model(study, 'problem')}"
        if summary["prior"].notna().any():
            yield f"prior {_model(study, 'prior')}"
    stated = ["dim"] * bool((summary["dim"] > 1).any())
    stated += [] if study.manifest["data"] or "case" in keys else COUNTS
    stated += [TUNABLE] * bool(tunable_methods(study.manifest))
    stated += [key for key in keys if key not in ("case", "problem", "prior", "group")]
    one_problem = summary["problem"].nunique() == 1
    for key in dict.fromkeys([*stated, "budget"]):
        if key in COUNTS and (of_each := fixed.get(f"problem.{key}")) and one_problem:
            yield f"{key} = {shown(of_each, _MOST_LISTED)}"
        elif key in COUNTS and f"problem.{key}" in keys:  # the column has only their totals
            continue
        elif summary[key].notna().any():
            yield f"{key} = {_values(summary, key)}"
        elif key == SUCCESSES and summary[TRIALS].notna().any() and key in problem:
            yield f"{key} drawn anew for each replicate"


def setting(study: Tables) -> Iterator[str]:
    summary = study.summary
    yield from dict.fromkeys(map(_what_was_read, study.manifest["data"].values()))
    yield sentence("; ".join(_keys(study)))
    keys = ", ".join(swept(summary))
    yield (
        f"{count(distinct(summary)['replicates'].sum(), 'estimate')}: "
        f"{count(summary['method'].nunique(), 'method')} in "
        f"{count(summary['cell'].nunique(), 'cell')}{keys and f' over {keys}'}, with "
        f"{replicates(summary)} each."
    )


def replicates(summary: pd.DataFrame) -> str:
    fewest, most = summary["replicates"].min(), summary["replicates"].max()
    return f"{fewest:,} to " * bool(fewest < most) + count(most, "replicate")


def _prior(study: Tables, name: str) -> str:
    """With its arguments, unless they were swept."""
    jobs = study.manifest["jobs"].values()
    names = {prior_name(job) for job in jobs if job["settings"]["prior"] == name}
    return names.pop() if len(names) == 1 else name


def shared_setting(study: Tables, rows: pd.DataFrame) -> str:
    """For a title, such as "coin, prior = beta(a = 1, b = 1), z = 11, n = 14, budget = 1,000"."""
    first, keys = rows.iloc[0].copy(), [*keys_of(rows), "budget"]
    same = [key for key in keys if rows[key].nunique(dropna=False) == 1 and pd.notna(first[key])]
    idle = {"problem.dim"}
    if tunable_methods(study.manifest).isdisjoint(rows.filter(["method", "rival"]).to_numpy().flat):
        idle.add(TUNABLE)
    if (rows["dim"] == 1).all():
        idle.add("dim")
    elif rows[SUCCESSES].notna().any():  # these are one coin's counts, or totals
        idle |= {SUCCESSES, TRIALS}
    if "case" in same:
        idle.add("problem")
    if "prior" in same:
        first["prior"] = _prior(study, first["prior"])
    leading = [key for key in ("case", "problem", "prior", "group", SUCCESSES) if key in same]
    return label(first, [key for key in dict.fromkeys([*leading, *same]) if key not in idle])


def _what_was_read(data: Counted) -> str:
    names, z, n = zip(*data["groups"])
    groups = f" in {count(len(names), 'group')}" if names[0] is not None else ""
    if groups and len(names) <= _MOST_VALUES:
        groups += f" ({'; '.join(f'{name}: {z:,} of {n:,}' for name, z, n in data['groups'])})"
    return (
        f"Read {data['file']}, column {data['outcome']}: {sum(z):,} of {sum(n):,} trials were "
        f"successes{groups}; {count(data['missing'], 'missing outcome')} left out."
    )


def truths(study: Tables) -> Iterator[str]:
    """Which kind of truth scored the estimates, and how it was made."""
    summary = study.summary
    total = summary["cell"].nunique()
    for kind, text in _TRUTHS.items():
        rows = summary[summary["truth"] == kind]
        if cells := rows["cell"].nunique():
            sources = list(rows["truth_source"].value_counts().index)
            more = len(sources) - _MOST_SOURCES
            sources = sources[:_MOST_SOURCES] + [f"{more:,} more in summary.csv"] * (more > 0)
            part = f" in {cells:,} of {total:,} cells" * (cells < total)
            yield f"{text}{part} ({'; '.join(sources)}){_FLOOR * (kind == 'reference')}."
    if unscored := distinct(summary[summary["truth"] != "none"])["without_truth"].sum():
        yield f"The verdicts leave out {count(unscored, 'estimate')} on data that has no truth."


def true_answers(study: Tables) -> Iterator[str]:
    keys = [key for key in swept(study.summary) if key not in (TUNABLE, "seed")]
    keys = [key for key in keys if not key.startswith("methods.")]
    cells = study.summary.dropna(subset=["true_mean", "true_log_evidence"], how="all")
    cells = cells.drop_duplicates([*keys, "problem"])
    for row in cells.to_dict("records") if len(cells) <= _MOST_ANSWERS else []:
        # A reference has Monte Carlo error, which more digits would hide.
        digits, evidence_digits = (7, 10) if row["truth"] == "exact" else (4, 6)
        parts, log_evidence = [], row["true_log_evidence"]
        if pd.notna(row["true_mean"]):
            parts.append(f"{first_parameter(study, row)} has mean {row['true_mean']:.{digits}g}")
        if pd.notna(low := row["true_hdi_low"]):
            parts.append(f"95% HDI {low:.{digits}g} to {row['true_hdi_high']:.{digits}g}")
        if pd.notna(log_evidence):
            evidence_digits += 2 * (abs(log_evidence) >= 1e4)
            parts.append(f"log p(D) = {log_evidence:.{evidence_digits}g}")
        yield f"The {row['truth']} answer{where(row, keys)}: {', '.join(parts)}."
