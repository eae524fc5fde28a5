"""The settings that some rows share, for the title of their figure or table."""

import pandas as pd

from ..plan.config import SUCCESSES, TRIALS, TUNABLE
from ..tables.cells import keys_of, label, number
from ..tables.given import prior_name
from ..tables.study import Tables


def _prior(study: Tables, name: str) -> str:
    """With its arguments, unless they were swept."""
    jobs = study.manifest["jobs"].values()
    names = {prior_name(job) for job in jobs if job["settings"]["prior"] == name}
    return names.pop() if len(names) == 1 else name


def tunable_methods(study: Tables) -> set[str]:
    configs = [job["config"]["methods"] for job in study.manifest["jobs"].values()]
    return {name for methods in configs for name, spec in methods.items() if TUNABLE in spec}


def shared_setting(study: Tables, rows: pd.DataFrame) -> str:
    """Such as "coin, prior = beta(a = 1, b = 1), z = 11, n = 14, budget = 1,000"."""
    first, keys = rows.iloc[0].copy(), [*keys_of(rows), "budget"]
    same = [key for key in keys if rows[key].nunique(dropna=False) == 1 and pd.notna(first[key])]
    methods = rows.filter(["method", "rival"]).to_numpy().ravel()
    idle = {"problem.dim"} | ({TUNABLE} if tunable_methods(study).isdisjoint(methods) else set())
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


def replicates(summary: pd.DataFrame) -> str:
    fewest, most = summary["replicates"].min(), summary["replicates"].max()
    span = f"{number(fewest)} to " * int(fewest < most) + number(most)
    return f"{span} replicate{'s' * int(most > 1)}"
