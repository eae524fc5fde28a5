"""Models and prior densities that Python hands over themselves, in place of their names."""

import sys
from functools import partial
from itertools import count
from types import FunctionType, MethodType
from typing import Any

from ...methods.interface import Target
from ..checks import UserError, describe
from .graphs import is_pymc_model
from .named import Carried
from .objects import pack_code


def wrapper_of(group: str, given: Any) -> str | None:
    """The built-in problem or prior that takes `given`, or None if that is no model or density."""
    if group == "prior":
        return "custom" if callable(given) else None
    return _problem_for(given) if group == "problem" else None


def _problem_for(given: Any) -> str | None:
    if not isinstance(given, FunctionType | MethodType | partial):
        return _problem_for_object(given)
    # Only a call tells a NumPyro model, which fails outside its library, from a maker of models.
    try:
        name, fault = _problem_for_object(made := given()), f"returned {type(made).__name__}"
    except Exception as error:
        name, fault = None, f"raised {describe(error)}"
    if name is None and "numpyro" not in sys.modules:
        raise UserError(
            "problem: a function must take no arguments, and return a PyMC model or a Target, or "
            f"be a NumPyro model. This one {fault}"
        )
    return name or "numpyro"


def _problem_for_object(given: Any) -> str | None:
    if isinstance(given, Target):
        return "numpy"
    return "pymc" if is_pymc_model(given) else None


class Namer:
    """Names the objects of one sweep. Those that share a name, or have none, are numbered."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def carried(self, key: str, given: Any, name: str | None = None) -> Carried:
        packed = pack_code(key, given)
        wanted = name or packed.name or (str(given.name) if is_pymc_model(given) else "")
        carried = Carried(self._free(wanted, stem=wanted or key.partition(".")[2]))
        carried.packed = packed
        self._taken.add(carried)
        return carried

    def _free(self, name: str, stem: str) -> str:
        names = (name if name and number == 1 else f"{stem} {number}" for number in count(1))
        return next(own for own in names if own not in self._taken)
