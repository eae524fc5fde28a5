"""posteriors.csv: the pictures of the first replicate, for a study of a few cells.

docs/class.md lists the values of `part`. The model's own curves have no method.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import count, repeat
from typing import Any

import numpy as np
import pandas as pd

from ..store.columns import ANSWERS
from ..store.contents import MOST_PICTURED

MOST_IN_FULL = 4  # with more settings, only the first parameter is kept
FACTS = [*ANSWERS, "true_mean", "true_hdi_low", "true_hdi_high", "true_log_evidence"]
FACTS += ["acceptance", "ess", "z", "n"]
Row = tuple[Any, ...]  # parameter, part, x, x_end, y


def _rounded(heights: Any) -> list[float]:
    return [float(f"{height:.4g}") for height in np.asarray(heights).tolist()]


def _points(parameter: str | None, part: str, x: Iterable[Any], y: Iterable[Any]) -> Iterator[Row]:
    return zip(repeat(parameter), repeat(part), x, repeat(np.nan), y)


def _bars(parameter: str | None, part: str, edges: Any, mass: Any) -> Iterator[Row]:
    with np.errstate(divide="ignore", invalid="ignore"):
        density = _rounded(mass / np.diff(edges))
    return zip(repeat(parameter), repeat(part), edges, edges[1:], density)


def _of_estimate(run: Any, sketch: Any, names: list[Any]) -> Iterator[Row]:
    """A sketch of an earlier format has only the first parameter, and no burn-in in its trace."""
    first = names[0]
    for name, own in zip(names, [sketch, *sketch.get("others", [])]):
        yield from _bars(name, own["kind"], own["edges"], own["mass"])
    yield from _points(first, "trace", sketch.get("steps", count(1)), sketch.get("trace") or [])
    if len(names) > 1:
        for name, values in zip(names, sketch.get("pairs") or []):
            yield from _points(name, "pair", count(1), values)
    facts = {name: np.nan if pd.isna(run[name]) else run[name] for name in FACTS}
    facts |= {"size": sketch["size"], "burn_in": sketch.get("burn_in", 0)}
    facts["reliable"] = float(run["status"] == "ok")
    yield from ((first, name, np.nan, np.nan, value) for name, value in facts.items())


def _of_model(run: Any, sketch: Any, names: list[Any]) -> Iterator[Row]:
    for name, own in zip(names, sketch.get("marginals", [])):
        yield from _bars(name, "exact", own["edges"], own["mass"])
    for part, (theta, logs) in sketch.get("log_curves", {}).items():
        log_scale = {"prior": 0, "likelihood": max(logs), "exact": run["true_log_evidence"]}[part]
        if np.isfinite(log_scale):
            yield from _points(names[0], part, theta, _rounded(np.exp(np.array(logs) - log_scale)))


def _kept(runs: pd.DataFrame) -> pd.DataFrame:
    """The cells and budgets that keep their pictures: all, those at the largest budget, or none."""
    settings = runs[["cell", "budget"]].drop_duplicates()
    if len(settings) > MOST_PICTURED:
        settings = settings.drop_duplicates("cell", keep="last")
    return settings if len(settings) <= MOST_PICTURED else settings[:0]


def posteriors(runs: pd.DataFrame, compared: list[dict[str, Any]]) -> pd.DataFrame:
    """`compared` is from `differences.comparisons`."""
    runs = runs[runs["replicate"] == 0]
    kept, rows = _kept(runs), []
    drawn = runs.dropna(subset="sketch").merge(kept)
    most = None if len(kept) <= MOST_IN_FULL else 1
    with_model = set()
    for run in drawn.to_dict("records"):
        setting, sketch = (run["cell"], run["budget"]), json.loads(run["sketch"])
        names = [None] if pd.isna(run["names"]) else json.loads(run["names"])[:most]
        rows += [(*setting, run["method"], *row) for row in _of_estimate(run, sketch, names)]
        if setting not in with_model:
            with_model.add(setting)
            rows += [(*setting, None, *row) for row in _of_model(run, sketch, names)]
    settings = set(kept.itertuples(index=False, name=None))
    for own in compared:
        setting = own["cell"], own["budget"]
        if setting in settings and not isinstance(own["exact"], str):
            for part, bars in own["exact"].bars.items():
                rows += [(*setting, None, *row) for row in _bars(None, part, *bars)]
    kinds = {"cell": int, "budget": int, "method": "str", "parameter": "str", "part": "str"}
    kinds |= dict.fromkeys(["x", "x_end", "y"], float)
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)
