"""What is asked of a data file, and what is found in it."""

from typing import Any, TypedDict

from ....conf import schema

Options = schema.Data  # the `data.*` keys of the config


class Counts(TypedDict):
    """The columns as the file spells them, the other options, and what was counted."""

    outcome: str
    trials: str | None
    by: str | None
    success: str | None
    encoding: str | None
    thousands: str | None
    total_trials: int | None
    missing: int
    groups: list[list[Any]]  # [name, successes, trials]; the name is None if rows are pooled
