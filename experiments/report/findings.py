"""The findings in plain sentences, worked out from the tables."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..plan.config import TUNABLE
from ..plan.data import Counted
from ..tables.cells import contenders, headline_pair, number, swept, with_given_data
from ..tables.study import Tables
from . import trust
from .costs import costs, equal_time
from .wording import NAMES, count, distinct, first_parameter, of_pair, some, tally, where


def scope(study: Tables) -> Iterator[str]:
    summary = study.summary
    if study.partial:
        yield study.notice
    if study.manifest["rows_from_version"] == 1:
        yield "An earlier gridwalk made this study: CHANGELOG.md says which numbers to distrust."
    yield from dict.fromkeys(map(what_was_read, study.manifest["data"].values()))
    fewest, most = summary["replicates"].min(), summary["replicates"].max()
    keys = ", ".join(swept(summary))
    yield (
        f"{count(distinct(summary)['replicates'].sum(), 'estimate')}: "
        f"{count(summary['method'].nunique(), 'method')} in "
        f"{count(summary['cell'].nunique(), 'cell')}{keys and f' over {keys}'}, with "
        f"{'' if fewest == most else f'{fewest:,} to '}{count(most, 'replicate')} each."
    )


def exact_answers(study: Tables) -> Iterator[str]:
    keys, cells = swept(study.summary), study.summary.dropna(subset="true_mean")
    keys = [key for key in keys if key not in (TUNABLE, "seed") and "methods." not in key]
    cells = with_given_data(cells).drop_duplicates([*keys, "problem"])
    for row in cells.to_dict("records") if len(cells) <= 4 else []:
        ends = row["true_hdi_low"], row["true_hdi_high"]
        hdi = "" if pd.isna(ends[0]) else ", 95% HDI {:.7g} to {:.7g}".format(*ends)
        log_evidence = row["true_log_evidence"]
        digits = 10 if abs(log_evidence) < 1e4 else 12
        yield (
            f"The exact answer{where(row, keys)}: {first_parameter(study, row)} has mean "
            f"{row['true_mean']:.7g}{hdi}, log p(D) = {log_evidence:.{digits}g}."
        )


def what_was_read(data: Counted) -> str:
    names, z, n = zip(*data["groups"])
    groups = f" in {count(len(names), 'group')}" if names[0] is not None else ""
    if groups and len(names) <= 4:
        groups += f" ({'; '.join(f'{name}: {z:,} of {n:,}' for name, z, n in data['groups'])})"
    return (
        f"Read {data['file']}, column {data['outcome']}: {sum(z):,} of {sum(n):,} trials were "
        f"successes{groups}; {count(data['missing'], 'missing outcome')} left out."
    )


def equal_budget(study: Tables) -> Iterator[str]:
    pair = headline_pair(study.summary)
    table = of_pair(study.verdicts, pair)
    for _, rows in table[table["method"].isin(pair[:1])].groupby(
        ["quantity", "budget"], sort=False
    ):
        row, wrong = rows.iloc[0], int(rows["both_wrong"].sum())
        text = f"For {NAMES[row['quantity']]} at budget {number(row['budget'])}, "
        if study.summary["cell"].nunique() > 1:
            text += tally(rows, pair, wrong)
            if once := rows["win_low"].isna().sum():
                text += f" In {once:,} the replicates are identical, and so one observation."
        elif row["winner"] == "tie":
            text += f"{pair[0]} and {pair[1]} tie in every replicate{' by failing' * bool(wrong)}."
        elif pd.isna(row["win_low"]):
            closer = pair[0] if row["win_rate"] > 0.5 else pair[1]
            text += (
                f"{closer} is the closer of {pair[0]} and {pair[1]} in one observation, since "
                f"their replicates are identical{', but both are wrong' if wrong else ''}."
            )
        else:
            verdict = "undecided" if row["winner"] == "undecided" else f"{row['winner']} wins"
            text += (
                f"the win rate of {pair[0]} against {pair[1]} is {row['win_rate']:.0%} over "
                f"{count(row['pairs'], 'replicate')} (95% interval {row['win_low']:.0%} to "
                f"{row['win_high']:.0%}): {verdict}"
                f"{', but both are wrong' if wrong else ''}."
            )
        yield text


def leaders(study: Tables) -> Iterator[str]:
    summary, names, keys = study.summary, contenders(study.summary), swept(study.summary)
    if len(names) < 3:
        return
    budget = summary["budget"].max()
    table = study.verdicts.query("budget == @budget")
    table = table[table["method"].isin(names) & table["rival"].isin(names)]
    for quantity, name in NAMES.items():
        rows, sentences = table[table["quantity"] == quantity], []
        beaten = (rows["winner"] == rows["rival"]).groupby([rows["cell"], rows["method"]]).any()
        errors = summary[summary["budget"] == budget].join(
            beaten.rename("beaten"), on=["cell", "method"], how="inner"
        )
        answered = errors[f"{quantity}_error_median"] < math.inf
        for _, cell in errors[answered & ~errors["beaten"]].groupby("cell"):
            best = cell.sort_values(f"{quantity}_error_median")
            listed = ", ".join(
                f"{m} ({e:.1e})" for m, e in zip(best["method"], best[f"{quantity}_error_median"])
            )
            sentences.append(
                f"Unbeaten for {name} at budget {number(budget)}{where(best.iloc[0], keys)}, "
                f"with median error: {listed}."
            )
        yield from some(sentences, "verdicts")


def crossovers(study: Tables) -> Iterator[str]:
    keys, table = swept(study.summary), of_pair(study.crossover, headline_pair(study.summary))
    if keys != [TUNABLE]:
        table = table[table["key"] != TUNABLE]
    if len(of_pair(study.tuning, headline_pair(study.summary))) and keys != [TUNABLE]:
        table = table[table["tuned"].astype(bool)]
    sentences = [
        f"For {NAMES[row['quantity']]} at budget {number(row['budget'])}{where(row, keys)}, "
        + (f"with the best proposal sd for {row['method']}, " if row["tuned"] else "")
        + f"the lead passes from {row['winner_below']} to {row['winner_above']} between "
        f"{row['key']} = {number(row['low'])} and {number(row['high'])}."
        for row in table.to_dict("records")
    ]
    yield from some(sentences, "crossover")


def duels(study: Tables) -> Iterator[str]:
    table = study.frontier
    if table.empty:
        return
    table = table[table["quantity"].isin(NAMES)]
    keys = ["problem"] * ("problem" in swept(study.summary))
    for _, rows in table.groupby(["duel", *keys, "quantity"], sort=False):
        row = rows.iloc[0]
        sides, wrong = [row["side"], row["rival_side"]], int(rows["both_wrong"].sum())
        yield (
            f"In the duel “{row['duel']}”{where(row, keys)}, for {NAMES[row['quantity']]} over all "
            f"budgets, {tally(rows, sides, wrong)}"
        )


def winners(study: Tables) -> list[str]:
    """A study with duels sweeps bad settings on purpose, so a tally of all cells would mislead."""
    return [*duels(study)] or [*equal_budget(study), *leaders(study)]


def best_proposals(study: Tables) -> Iterator[str]:
    keys = [key for key in swept(study.summary) if key != TUNABLE]
    table = study.tuning.query("quantity == 'mean'").drop_duplicates(["cell", "budget", "method"])

    def cells_of(rows: pd.DataFrame) -> str:
        if len(keys) == 1 and len(rows) <= 6:
            return f" for {keys[0]} = {', '.join(map(number, rows[keys[0]]))}"
        return f" in {count(len(rows), 'cell')}" if keys else ""

    for _, rows in table.groupby(["method", "budget"]):
        choices = [number(sd) + cells_of(cells) for sd, cells in rows.groupby(TUNABLE)]
        row = rows.iloc[0]
        yield (
            f"At budget {number(row['budget'])}, the proposal sd that gives {row['method']} its "
            f"best mean is {'; '.join(reversed(choices))}."
        )


def bayes_factors(study: Tables) -> Iterator[str]:
    table, sentences = study.bayes_factors, []
    keys = [
        key
        for key in swept(study.summary)
        if key.partition(".")[0] not in ("prior", "problem", "case")
    ]
    truth = table["true_log_bayes_factor"]
    once = (truth > 0) | ((truth == 0) & (table["numerator"] < table["denominator"]))
    table = table[once & (table["budget"] == table["budget"].max())]

    def factor(row: Any, prefix: str = "") -> str:
        log_factor = row[f"{prefix}log_bayes_factor"]
        return (
            f"exp({log_factor:.6g})" if log_factor > 700 else f"{row[prefix + 'bayes_factor']:.4g}"
        )

    def estimate(row: Any) -> str:
        if row["status"] != "ok":
            return f"{row['method']} is {row['status']}".replace("is failed", "failed")
        se = row["bayes_factor_se"]
        return f"{row['method']} gives {factor(row)}" + (f" ± {se:.2g}" if se < 1e300 else "")

    for _, group in table.groupby(["cell", "denominator"], sort=False):
        rows = group.to_dict("records")
        sentences.append(
            f"The Bayes factor of {rows[0]['numerator']} against {rows[0]['denominator']}"
            f"{where(rows[0], keys)} is exactly {factor(rows[0], 'true_')}; "
            f"{', '.join(map(estimate, rows))}."
        )
    yield from some(sentences, "bayes_factors")


def findings(study: Tables) -> dict[str, list[str]]:
    sections = {
        "The study": [*scope(study), *exact_answers(study)],
        "Bayes factors": [*bayes_factors(study)],
        "At equal budget": [*winners(study), *trust.unbound(study)],
        "Where the winner changes": [*crossovers(study), *best_proposals(study)],
        "What accuracy costs": [*equal_time(study), *costs(study)],
        "Can the error bars be believed?": [*trust.error_bars(study)],
    }
    return {title: sentences for title, sentences in sections.items() if sentences}
