"""Write the tables of the READMEs and docs from the published studies. A test holds them to it.

In a page, a table stands between `<!-- table: NAME -->` and `<!-- end -->`.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from gridwalk.experiments import load_study
from gridwalk.methods.grid import points_per_axis

RESULTS = Path(__file__).parent
PAGES = [RESULTS.parent / name for name in ("README.md", "results/README.md", "docs/importance.md")]
BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
Rows = Iterator[dict[str, object]]

LEAST_OK = 0.8
KINDS = {
    "one or two parameters, one peak": ["coin", "coin_1e9", "triangle", "logit_normal", "bioassay"],
    "two parameters, curved or with many peaks": ["rosenbrock_2", "eggbox", "shells_2"],
    "eight coins, or a small hierarchy": ["eight_coins", "hierarchical", "schools_noncentred"],
    "10 correlated parameters": ["gaussian_10", "regression", "student"],
    "30 or 100 correlated parameters": ["gaussian_30", "gaussian_100"],
    "two modes or shells, 10 parameters": ["modes", "shells_10"],
    "a funnel, 10 parameters": ["schools", "funnel_10"],
    "Rosenbrock's valley, 10 parameters": ["rosenbrock_10"],
    "a funnel, 50 parameters": ["funnel_50"],
}


@cache
def summary(study: str) -> pd.DataFrame:
    table = load_study(RESULTS / study).summary.query("skipped < replicates")
    problem = table["case"] if "case" in table else table["problem"]
    return table.assign(problem=problem, ok_share=table["ok"] / table["replicates"])


def digit(error: float) -> str:
    return f"{error:.1g}".replace("e-0", "e-") if error < 0.01 else f"{error:.2g}"


def share(part: float, whole: float) -> str:
    return f"{part / whole:.1%}" if whole else ""


def rule() -> Rows:
    frontier = load_study(RESULTS / "frontier").frontier
    rows = frontier[frontier["duel"].str.startswith("textbook")]
    rows = rows[rows["quantity"].isin(["mean", "log_evidence"])]
    # The grid's span over the narrowest posterior sd, for a typical coin and for `gaussian`.
    n = rows["n"].astype(float)
    sds = np.where(rows["problem"] == "coins", np.sqrt(n + 3) / 0.4, 65.8 * np.sqrt(n) / 0.01)
    cells = np.array(list(map(points_per_axis, rows["budget"], rows["dim"])))
    for_grid = (rows["dim"] <= 3) & (cells >= sds)
    for advice, own in (("the grid", rows[for_grid]), ("MCMC", rows[~for_grid])):
        grid, chain = ((own["winner"] == side).sum() for side in ("grid", "MCMC"))
        yield {
            "the rule says": advice,
            "the grid wins": grid,
            "the chain wins": chain,
            "undecided": len(own) - grid - chain,
        }


def best(rows: pd.DataFrame, column: str) -> str:
    """Of the methods to trust on all of these problems, the one whose worst error is least."""
    trusted = rows[(rows["ok_share"] >= LEAST_OK) & (rows["silent_failures"] == 0)]
    errors = trusted.groupby("method")[column]
    worst = errors.max()[errors.count() == rows["problem"].nunique()]
    return f"`{worst.idxmin()}`, {digit(worst.min())}" if len(worst) else "none"


def which_method() -> Rows:
    suite = summary("suite").query("budget == 100_000 and method != 'analytic'")
    for kind, problems in KINDS.items():
        rows = suite[suite["problem"].isin(problems)]
        silent = rows.query("silent_failures > 0")["method"].unique()
        yield {
            "posterior": kind,
            "for the means": best(rows, "mean_error_median"),
            "for log p(D)": best(rows, "log_evidence_error_median"),
            "wrong without warning": ", ".join(f"`{method}`" for method in silent),
        }


def silent_failures() -> Rows:
    rivals = summary("suite_rivals").assign(method="the rivals together")
    for method, rows in pd.concat([summary("suite"), rivals]).groupby("method", sort=False):
        by_problem = rows.groupby("problem")["silent_failures"].sum()
        worst = by_problem[by_problem > 0].nlargest(3)
        yield {
            "method": method if " " in method else f"`{method}`",
            "`ok` estimates": f"{rows['ok'].sum():,}",
            "silent failures": by_problem.sum(),
            "mostly on": ", ".join(f"`{problem}` ({count})" for problem, count in worst.items()),
        }


def error_bars() -> Rows:
    evidence = summary("evidence").query("budget == 10_000")
    for problem, rows in evidence.groupby("problem", sort=False):
        row = {"problem": problem}
        for method in ("importance", "bridge"):
            own = rows.set_index("method").loc[method]
            row[f"`{method}`: median error"] = digit(own["log_evidence_error_median"])
            row[f"`{method}`: `ok`"] = share(own["ok"], own["replicates"])
            row[f"`{method}`: holds"] = share(own["covered"], own["with_error_bar"])
        yield row


def errors_by_budget(study: str) -> Rows:
    for problem, rows in (
        summary(study).query("method == 'importance'").groupby("problem", sort=False)
    ):
        cells = {
            f"{row.budget:,}": f"{digit(row.log_evidence_error_median)} ({row.ok}"
            + f", {row.silent_failures:.0f} wrong" * bool(row.silent_failures)
            + ")"
            for row in rows.itertuples()
        }
        yield {"problem": f"`{problem}`", "parameters": rows["dim"].iloc[0], **cells}


def honesty() -> Rows:
    for study in ("suite", "no_gradient", "evidence", "unseen"):
        total = summary(study).query("method == 'importance'").sum(numeric_only=True)
        yield {
            "study": f"`{study}`",
            "estimates": f"{total['replicates']:,.0f}",
            "`ok`": f"{total['ok']:,.0f}",
            "silent failures among them": share(total["silent_failures"], total["ok"]),
            "the error bar holds the truth": share(total["covered"], total["with_error_bar"]),
        }


TABLES = {
    "rule": rule,
    "which_method": which_method,
    "silent_failures": silent_failures,
    "error_bars": error_bars,
    "developed_on": lambda: errors_by_budget("no_gradient"),
    "unseen": lambda: errors_by_budget("unseen"),
    "honesty": honesty,
}


def markdown(rows: list[dict[str, object]]) -> str:
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def filled(text: str) -> str:
    return BLOCK.sub(lambda block: block[1] + markdown(list(TABLES[block[2]]())) + block[3], text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page.read_text(encoding="utf-8")), encoding="utf-8")
