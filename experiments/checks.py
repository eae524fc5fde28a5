"""Errors that a user can mend, and the limits of size."""

import math
import sys
from numbers import Real
from typing import Any

MAX_TRIALS = 10**10
MAX_BUDGET = 10**9
MAX_REPLICATES = 10**6
MAX_COINS = 2_000
MAX_GROUPS = 10_000
MAX_ROWS = 10**7
MAX_KEPT_DRAWS = 10**8


class UserError(ValueError):
    """The command line prints the message, without a traceback."""


def warn(text: str) -> None:
    """Straight to standard error, since Hydra switches the logging module off."""
    print(f"gridwalk: {text}", file=sys.stderr)


def whole(key: str, value: Any, low: int, high: int) -> int:
    number: Any = math.nan if isinstance(value, bool) or not isinstance(value, Real) else value
    if not (low <= number <= high and number % 1 == 0):
        raise UserError(f"{key} must be a whole number from {low} to {high:,}, not {value!r}")
    return int(number)


def describe(error: BaseException) -> str:
    """One line about any exception."""
    text = " ".join(str(error).split())
    return text if isinstance(error, UserError) else f"{type(error).__name__}: {text[:300]}"
