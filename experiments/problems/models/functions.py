"""A model in plain NumPy functions as a problem."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ....methods.interface import Array, Target
from ...checks import UserError, describe
from ..interface import REFERENCE_BUDGET, Problem
from ..small_calls import ordinary_point

_PROBES = 3
_SINGLE_PRECISION = 1e-4  # a model in float32 may round differently when the batch changes
_MEND = "write {0}[:, 0] for the first parameter, and sum with axis=1"


class NumPy(Problem):
    """`model` is a `Target`, or a function without arguments that returns one."""

    def __init__(self, model: Any, reference_budget: int = REFERENCE_BUDGET) -> None:
        target = model() if callable(model) else model
        if not isinstance(target, Target):
            raise ValueError(
                "model must be a Target(bounds, log_prior, log_likelihood), or a function that "
                f"returns one, not {type(target).__name__}"
            )
        check_takes_rows(target)
        self._target, self.data = target, target.data
        self.reference_budget = reference_budget

    def target(self, data: Any) -> Target:
        return self._target

    def observed(self, data: Any) -> Any:
        return data


def check_takes_rows(target: Target) -> None:
    """Refuse a function that was written for one point: NumPy often lets it run, and be wrong."""
    if target.kernel is not None:
        return
    cube = np.random.default_rng(0).uniform(0.3, 0.7, (_PROBES, target.dim))
    if (transform := target.prior_transform) is not None:
        points = _row_by_row("prior_transform", "u", transform, cube)
        if target.dim == points.ndim == 1:
            points = points[:, None]
        if points.shape != cube.shape:
            raise UserError(
                f"prior_transform gave shape {points.shape} for u of shape {cube.shape}"
            )
    else:
        centre, (low, high) = ordinary_point(target.bounds), target.bounds.T
        points = centre + (cube - 0.5) * np.minimum(1, np.minimum(centre - low, high - centre))
    _row_by_row("log_prior", "theta", target.log_prior, points)
    _row_by_row("log_likelihood", "theta", target.log_likelihood, points)
    if target.has_gradient:
        _row_by_row("gradient", "theta", lambda x: target.log_density_and_gradient(x)[1], points)


def _row_by_row(name: str, argument: str, function: Callable[[Array], Array], rows: Array) -> Array:
    """The function's values, if each row has the same one alone as among the others."""
    needs = f"It gets many points at once, as {argument}[points, dim]: {_MEND.format(argument)}"
    try:
        with np.errstate(all="ignore"):
            together = function(rows)
            alone = np.concatenate([function(row[None]) for row in rows])
    except (IndexError, TypeError, ValueError) as error:
        if "gave NaN" in str(error):  # a fault of another kind, which explains itself
            raise UserError(str(error)) from None
        raise UserError(f"{name} failed ({describe(error)}). {needs}") from None
    same = together.shape == alone.shape and np.allclose(
        together, alone, rtol=_SINGLE_PRECISION, atol=_SINGLE_PRECISION, equal_nan=True
    )
    if not same:
        raise UserError(f"{name} gives a point another value alone than among others. {needs}")
    return together
