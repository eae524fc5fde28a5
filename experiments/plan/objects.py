"""Methods and problems that Python hands over as objects or classes, in place of a name."""

import inspect
import pickle
import sys
from pathlib import PurePath
from types import FunctionType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from ..checks import UserError, describe
from .config import COUNTS, TUNABLE, Spec
from .essence import essence, is_importable
from .fingerprint import Code, of_target

_SHARED_KEYS = (*COUNTS, TUNABLE, "prior")


class Packed(NamedTuple):
    """An object on its way to the worker process. A study never stores it."""

    name: str
    spec: Spec
    code: Code
    is_class: bool
    pickled: bytes
    constants: dict[str, str]


def pack(key: str, given: Any) -> Packed:
    kind = given if isinstance(given, type) else type(given)
    if kind.__module__.partition(".")[0] in sys.stdlib_module_names:
        raise UserError(f"{key} must be a name, or an object of your class, not a {kind.__name__}")
    path = f"{kind.__module__}.{kind.__qualname__}"
    try:
        pickled = cloudpickle.dumps(given)
        settings = _defaults(kind) if given is kind else _settings(given)
        code = of_target(path) if is_importable(kind) else essence(kind)
    except Exception as error:
        reason = describe(error)
        raise UserError(f"{key}: {kind.__name__} cannot go to another process: {reason}") from None
    spec = {"_target_": path, **settings}
    return Packed(kind.__name__.lower(), spec, code, given is kind, pickled, _constants(kind))


def pack_code(key: str, given: Any) -> Packed:
    """A model or a density. One that can be imported counts as if its name had been typed."""
    is_function = isinstance(given, FunctionType)
    name = given.__name__ if is_function and given.__name__.isidentifier() else ""
    try:
        pickled = cloudpickle.dumps(given)
        if is_function and is_importable(given):
            path = f"{given.__module__}.{name}"
            spec = {"_target_": path}
            return Packed(path, spec, of_target(path), False, pickled, _constants(given))
        code = essence(given)
    except Exception as error:
        raise UserError(
            f"{key} cannot be read, or go to another process: {describe(error)}"
        ) from None
    return Packed(name, {"_target_": f"__main__.{code.mark}"}, code, False, pickled, {})


def as_setting(value: Any) -> Any:
    """The value as a config would hold it, or else a hash that stands for it."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, str | PurePath) and "${" not in str(value):
        return str(value)
    if isinstance(value, list | tuple) and len(value) <= 20:
        return [as_setting(item) for item in value]
    return f"{type(value).__name__} {essence(value).mark[:12]}"


def _defaults(kind: type) -> Spec:
    """A class follows the top-level keys that its constructor names, as a YAML file would."""
    settings = {}
    for name, parameter in inspect.signature(kind).parameters.items():
        default = parameter.default
        if name in _SHARED_KEYS:
            settings[name] = f"${{{name}}}"
        elif default is None or isinstance(default, bool | int | float | str):
            settings[name] = default
    return settings


def _settings(instance: Any) -> Spec:
    """Its constructor's arguments if they give it again, as in YAML. Otherwise all it holds."""
    held, mark = _state(instance), essence(instance)
    try:
        arguments = {name: held[name] for name in inspect.signature(type(instance)).parameters}
        if essence(type(instance)(**arguments)) == mark:
            held = arguments
    except Exception:  # it does not keep its arguments as it took them
        pass
    if isinstance(instance, tuple | list | dict):
        held = held | {"items": instance}
    return {name: as_setting(value) for name, value in held.items()}


def _constants(kind: type | FunctionType) -> dict[str, str]:
    """The plain values of imported code and of its module, which a pickle does not carry."""
    if not is_importable(kind):
        return {}
    scopes = {kind.__module__: vars(sys.modules[kind.__module__]), kind.__qualname__: vars(kind)}
    return {
        f"{owner}.{name}": repr(value)
        for owner, scope in scopes.items()
        for name, value in scope.items()
        if not name.startswith("_") and isinstance(value, int | float | str)
    }


def unpack(key: str, packed: Packed) -> Any:
    given = pickle.loads(packed.pickled)
    fresh = _constants(given if isinstance(given, type | FunctionType) else type(given))
    for name, value in packed.constants.items():
        if fresh.get(name, value) != value:
            raise UserError(
                f"{key}: {name} is {value} here, but {fresh[name]} where the estimates run, which "
                "imports it afresh. Pass it as an argument, or reload the module"
            )
    return given


def _state(instance: Any) -> dict[str, Any]:
    state: Any = object.__getstate__(instance) or {}
    return (state[0] or {}) | state[1] if isinstance(state, tuple) else state  # with __slots__
