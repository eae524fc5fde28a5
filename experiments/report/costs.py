"""Who wins for the same CPU time."""

from collections.abc import Iterator

from ..tables.cells import both_wrong, headline_pair
from ..tables.study import Tables
from .wording import NAMES, count, listed, typical_time


def equal_time(study: Tables) -> Iterator[str]:
    """Only cells in which either method could have won are tallied."""
    pair, table = headline_pair(study.summary), study.equal_time
    if len(pair) < 2 or len(study.frontier):  # a study of duels sweeps bad settings on purpose
        return
    table = table[(table["method"] == pair[0]) & (table["rival"] == pair[1])]
    table = table[table["quantity"].isin(NAMES) & (table["budget"] == table["budget"].max())]
    fair = table["note"].isna()
    if len(table) and not fair.any():
        yield f"There is no verdict at equal CPU time: {_why_not(study)}"
    for quantity, rows in table[fair].groupby("quantity", sort=False):
        wrong = both_wrong(rows["error"], rows["rival_error"])
        wins = rows.loc[~wrong, "winner"].value_counts()  # as in the conclusion, nobody wins those
        rest = {
            "undecided": wins.get("undecided", 0),
            "with both wrong": wrong.sum(),
            "more too short for a verdict": ((table["quantity"] == quantity) & ~fair).sum(),
        }
        remarks = listed(f"{cells:,} {what}" for what, cells in rest.items() if cells)
        yield (
            f"On {NAMES[str(quantity)]} at equal CPU time (typically {typical_time(rows)}), "
            f"{pair[0]} wins {wins.get(pair[0], 0):,} of {count(len(rows), 'cell')} and "
            f"{pair[1]} {wins.get(pair[1], 0):,}{remarks and f' ({remarks})'}."
        )


def _why_not(study: Tables) -> str:
    if not study.summary["timed"].any():
        return "no estimate was timed alone."
    if study.summary["budget"].nunique() == 1:
        return "with one budget, the slower method could not win. Sweep several."
    return "the times are mostly overhead, or too far apart. Sweep a wider range of budgets."
