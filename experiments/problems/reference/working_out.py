"""Work out the truth of one data set, and keep a record of how."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from ....methods.interface import Target
from ..interface import NoTruth, Truth
from .integration import MOST_DIMENSIONS, integrated

_DOUBTS = NoTruth, np.linalg.LinAlgError  # the second is a peak too thin for doubles to describe
_POINTS_PER_EVALUATION = 2  # of the budget, in the finest lattice
_MOST_FOR_A_REFERENCE = 200  # dimensions: the search for lost peaks holds dim³ numbers


def worked_out(
    target: Target, budget: int, stream: Callable[[str], np.random.Generator]
) -> dict[str, Any]:
    """Plain values: the fields of a `Truth` under "truth", and each attempt under "made_by"."""
    attempts: list[dict[str, Any]] = []
    try:
        with np.errstate(all="ignore"):  # the searches go far into the tails
            truth = _by_quadrature(target, budget, stream("quadrature"), attempts)
            truth = truth or _by_long_runs(target, budget, stream, attempts)
    except _DOUBTS as doubt:
        truth = Truth(source=str(doubt), kind="none")
    fields = {name: np.asarray(value).tolist() for name, value in asdict(truth).items()}
    return {"parameters": list(target.names), "truth": fields, "made_by": attempts}


def _by_quadrature(
    target: Target, budget: int, rng: np.random.Generator, attempts: list[dict[str, Any]]
) -> Truth | None:
    if target.dim > MOST_DIMENSIONS:
        return None
    try:
        truth, evaluations = integrated(target, _POINTS_PER_EVALUATION * budget, rng)
    except _DOUBTS as doubt:
        attempts.append({"method": "quadrature", "status": "failed", "note": str(doubt)})
        return None
    attempts.append({"method": "quadrature", "status": "ok", "evaluations": evaluations})
    return truth


def _by_long_runs(
    target: Target,
    budget: int,
    stream: Callable[[str], np.random.Generator],
    attempts: list[dict[str, Any]],
) -> Truth:
    from .agreement import agreed, long_runs  # the methods are slow to load

    if target.dim > _MOST_FOR_A_REFERENCE:
        raise NoTruth(f"no reference is made above {_MOST_FOR_A_REFERENCE} dimensions")
    runs = list(long_runs(target, budget, stream))
    attempts += [run.described() for run in runs]
    return agreed(target, runs, budget, stream("peaks"))
