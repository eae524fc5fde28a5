"""Numbers as text, with no digit beyond the first that is in doubt."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..store.columns import ANSWERS, FLOORS
from .cells import number

_FINEST = 1e-6  # posterior sds or nats: more digits, though right, would change no conclusion
ROUNDING = 1e-9  # a smaller spread is that of a method with no noise
_UNKNOWN = 1e-3  # posterior sds or nats, where nothing tells the error
_LARGEST = 1e308  # rounding a larger number could overflow
_FACTOR_DIGITS = 4  # of a Bayes factor without error
_SHARES = ("win_rate", "win_low", "win_high", "coverage", "ok_share", "silent_failure_rate")
_FACTORS = ("bayes_factor", "log_bayes_factor")
_ESTIMATES = (*ANSWERS, *_FACTORS)
_COUNTED = ("evaluations", "gradients", "ess")


def _place(value: float) -> int:
    """The power of ten of the first digit."""
    return math.floor(math.log10(abs(value)) + 1e-9)


def to_place(value: float, place: int) -> str:
    """Rounded to a multiple of 10^place: 0.750, -8.6054, 5,500, 2.1e-4, -6.93e6."""
    value = round(value, -place) + 0.0  # the sum has no negative zero
    if value == 0 or -3 <= _place(value) < 5 or (value * value >= 1 and place <= 0):
        return f"{value:,.{max(0, -place)}f}"
    return as_power(value, _place(value) - place)


def as_power(value: float, decimals: int = 0) -> str:
    """2.1e-4, with no padding or plus sign in the exponent."""
    mantissa, exponent = f"{value:.{decimals}e}".split("e")
    return f"{mantissa}e{int(exponent)}"


def significant(value: float, digits: int = 2) -> str:
    if not 0 < abs(value) < _LARGEST:
        return f"{value:.{digits}g}"
    return to_place(value, _place(float(f"{value:.{digits - 1}e}")) - digits + 1)


def _share(value: float, decimals: int = 2) -> str:
    """Only all is 1.00, and only none is 0.00."""
    gap = min(value, 1 - value)
    return f"{value:.{max(decimals, -_place(gap)) if gap > 0 else decimals}f}"


def statistic(name: str, value: float) -> str:
    """What is worked out over replicates is seldom good to more than two digits."""
    if math.isinf(value) and "error" in name and "ratio" not in name:
        return "inf" if name.endswith("_high") else "lost"
    if name in _SHARES or name == "acceptance":
        return _share(value)
    if name == "p_first_greater":  # exact, and not a share of replicates
        return _share(value, 4)
    if isinstance(value, int) and name != "ess":
        return number(value)
    if name.startswith(_COUNTED) and math.isfinite(value):
        return significant(value) if name == "ess" and value >= 10 else number(round(value))
    return significant(value, 3 if name == "sd_factor" else 2)


@dataclass(frozen=True, slots=True)
class Uncertain:
    """An estimate in a table's cell. It becomes text only if its row is shown."""

    value: float
    error: float
    unit: float

    def __str__(self) -> str:
        """To the first digit of its error, and at least to the second of itself or its unit."""
        size = max(abs(self.value), self.unit)
        if not (0 < size < _LARGEST and 0 < self.error < math.inf):
            return significant(self.value, 6)
        first = _place(size)
        place = min(_place(self.error), first - 1)
        return to_place(self.value, max(place, first - 15))  # a double has no more digits


def _first_known(table: pd.DataFrame, *choices: Any) -> pd.Series:
    found = pd.Series(np.nan, table.index)
    for choice in choices:
        found = found.fillna(choice)
    return found


def _errors(table: pd.DataFrame) -> dict[str, tuple[Any, Any]]:
    """For each column of estimates, its absolute error and its natural unit."""

    def known(name: str) -> pd.Series:
        """The tables differ in what they know of an error."""
        column = table[name].astype(float) if name in table else pd.Series(np.nan, table.index)
        return column.where(np.isfinite(column))

    errors: dict[str, tuple[Any, Any]] = {}
    # A grid with all of its mass in one cell has no sd to speak of, but its HDI is a cell wide.
    own_sd = np.fmax(known("sd"), (known("hdi_high") - known("hdi_low")) / 4)
    sd = _first_known(table, known("true_sd"), own_sd)
    for name in ANSWERS:
        quantity = name.removesuffix("_low").removesuffix("_high")
        evidence = quantity == "log_evidence"
        unit, like = (1.0, quantity) if evidence else (sd, "mean")
        spread = known(f"{like}_spread")
        error = _first_known(
            table,
            np.fmax(known(f"{quantity}_error_median"), known(f"{quantity}_error")),
            spread.where(spread > ROUNDING),
            known("log_evidence_se") if evidence else known("ess") ** -0.5,
            known(f"{like}_disagreement"),  # of a method that has no noise
            _UNKNOWN,
        )
        error = np.fmax(error, known("log_evidence_se")) if evidence else error
        floor = np.fmax(known(FLOORS[quantity]), _FINEST)
        errors[name] = np.fmax(error, floor) * unit, unit
        errors[f"true_{name}"] = floor * unit, unit
    for name in _FACTORS:
        own, true = known(name), known(f"true_{name}")
        unit = 1.0 if name.startswith("log") else _first_known(table, own, true)
        finest = 10.0 ** (1 - _FACTOR_DIGITS) * unit
        error = np.fmax(known(f"{name}_se"), (own - true).abs())
        errors[name] = np.fmax(error, finest), unit
        errors[f"true_{name}"] = pd.Series(finest, table.index), unit
    return errors


def with_digits(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """These columns, with each estimate among them cut to the digits that its row supports."""
    chosen = table[names].copy()
    uncut = [n for n in chosen.select_dtypes(float) if str(n).removeprefix("true_") in _ESTIMATES]
    errors = _errors(table) if uncut else {}
    for name in map(str, uncut):
        error, unit = errors[name]
        rows = zip(table[name].tolist(), error.tolist(), pd.Series(unit, table.index).tolist())
        shown = [None if pd.isna(row[0]) else Uncertain(*row) for row in rows]
        chosen[name] = pd.Series(shown, table.index, object)
    return chosen
