"""Check a problem against itself, so that its faults are not blamed on the methods.

A check speaks only when it can vouch for its own numbers; docs/problems.md lists what gets past.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from ...methods.interface import Array, Target
from ..checks import UserError
from .gradient_check import check_gradient
from .interface import Problem, checked_truth
from .models.functions import check_takes_rows
from .survey import MOST_POINTS, TOLERANCE, Survey, Unsurveyable
from .transform_check import checked_draws
from .truth_check import check_bounds, check_posterior

_MOST_DIMENSIONS = 6  # beyond which a few thousand points integrate nothing


def check_problem(problem: Problem, data: Any) -> None:
    """Raise a ValueError if the prior, transform, likelihood, gradient and truth disagree."""
    target = problem.target(data)
    if not isinstance(target, Target):
        raise ValueError(f"the problem's target() returned {type(target).__name__}, not a Target")
    try:
        check_takes_rows(target)
    except UserError as fault:  # it begins with the function's name
        raise ValueError(f"the problem's {fault}") from None
    truth = checked_truth(problem.truth(data), target.dim)
    check_bounds(target, truth)
    rng = np.random.default_rng(0)
    with np.errstate(all="ignore"):  # the checks go far into the tails
        draws = checked_draws(target, rng, normalised=not problem.no_evidence)
        if target.dim <= _MOST_DIMENSIONS and not problem.no_evidence:
            with suppress(Unsurveyable):
                _check_prior(target, draws, rng)
        if target.dim <= _MOST_DIMENSIONS and truth.kind != "none":
            with suppress(Unsurveyable):
                check_posterior(target, truth, draws, rng)
        if target.has_gradient:
            with suppress(Unsurveyable):
                check_gradient(target, truth, draws, rng)


def _check_prior(target: Target, draws: Array, rng: np.random.Generator) -> None:
    survey = Survey(target.log_prior, target.bounds, draws, MOST_POINTS, rng)
    too_much = survey.least_log_mass > TOLERANCE
    too_little = survey.log_mass + survey.error < -TOLERANCE
    if too_much or (too_little and survey.saw_everything()):
        amount = f"e^{survey.log_mass:.3g}" if survey.converged else "far more than 1"
        raise ValueError(
            f"the problem's prior is not normalised: it integrates to {amount}. "
            "Look for a dropped constant or Jacobian in log_prior"
        )
