"""Find the model that a setting names."""

from pkgutil import resolve_name
from typing import Any


def located(model: Any) -> Any:
    return resolve_name(model) if isinstance(model, str) else model
