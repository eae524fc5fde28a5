"""A fingerprint of what a Python object holds, and of what its code does."""

import dis
import hashlib
import inspect
import sys
import types
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...methods.differences import Differences
from .fingerprint import Code, digest, of_modules
from .graphs import is_pymc_model, of_model

_CONTAINERS = (list, tuple, set, frozenset)
# Every distribution of scipy.stats refers to this, whose state differs in each process.
_GLOBAL_GENERATOR = np.random.mtrand._rand


def essence(value: Any) -> Code:
    """The same in a new process, and in another cell of a notebook.

    A pickle would not do, since it has file names, line numbers and random ids.
    """
    walk = _Walk()
    mark = walk.of(value)
    imported = of_modules(walk.modules)
    return Code(digest(mark, imported.mark), imported.libraries)


def is_importable(thing: Any) -> bool:
    module = sys.modules.get(thing.__module__)
    on_disk = thing.__module__ != "__main__" and module is not None and module.__spec__ is not None
    return on_disk and "<" not in thing.__qualname__


class _Walk:
    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._seen: dict[int, tuple[Any, str]] = {}  # holding each value keeps its id its own

    def of(self, value: Any) -> str:
        if value is None or isinstance(value, bool | int | float | complex | str | bytes):
            return repr(value)
        if value is _GLOBAL_GENERATOR:
            return "NumPy's generator"
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "itself"
            self._seen[id(value)] = value, digest(self._parts(value))
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            self.modules.add(value.__name__)
            return value.__name__
        if isinstance(value, type | types.FunctionType) and is_importable(value):
            self.modules.add(value.__module__)
            return value.__module__, value.__qualname__
        if isinstance(value, type):
            own = {k: v for k, v in vars(value).items() if callable(v) or not k.startswith("__")}
            own.pop("__annotate_func__", None)
            own.pop("_abc_impl", None)
            return self.of([value.__bases__, own])
        if isinstance(value, types.FunctionType):
            scope = value.__globals__
            used = {name: scope[name] for name in _globals(value.__code__) if name in scope}
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return self.of([value.__code__, value.__defaults__, value.__kwdefaults__, used, cells])
        if isinstance(value, types.CodeType):
            steps = list(dis.get_instructions(value))
            self.modules |= {s.argval for s in steps if s.opname == "IMPORT_NAME" and s.argval}
            return [(s.opname, self.of(s.argval)) for s in steps if not _is_filler(s)]
        if isinstance(value, staticmethod | classmethod):
            return self.of(value.__func__)
        if isinstance(value, property):
            return self.of(value.fget)
        if isinstance(value, partial):
            return self.of([value.func, value.args, value.keywords])
        if isinstance(value, types.MemberDescriptorType):
            return value.__name__
        if isinstance(value, dict):
            return [self.of(item) for item in value.items()]
        if isinstance(value, _CONTAINERS):
            items = [self.of(item) for item in value]
            return sorted(items, key=str) if isinstance(value, set | frozenset) else items
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        return self._of_instance(value)

    def _of_instance(self, value: Any) -> Any:
        if is_pymc_model(value):
            return self.of(of_model(value))
        if isinstance(value, Differences):  # a Target's cache, which fills as it is used
            return None
        if callable(value) and (inner := inspect.unwrap(value)) is not value:
            return self.of(inner)  # compiled or cached
        try:
            recipe = value.__reduce_ex__(2)
        except TypeError:
            return self.of(type(value))
        if isinstance(recipe, str):
            return recipe
        return self.of([list(part) if isinstance(part, Iterator) else part for part in recipe])


def _is_filler(step: dis.Instruction) -> bool:
    """Python adds these for line numbers and long tables of constants."""
    return step.opname in ("NOP", "EXTENDED_ARG")


def _globals(code: types.CodeType) -> list[str]:
    names = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    inner = (const for const in code.co_consts if isinstance(const, types.CodeType))
    return sorted(names.union(*map(_globals, inner)))
