"""Make the estimator or problem that a config describes."""

import inspect
from collections.abc import Callable
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

from ..checks import UserError, describe
from .keys import unknown_key
from .named import MODEL, blamed, located, own_code
from .objects import Packed, unpack

_EXTRA_OF_LIBRARY = {
    **dict.fromkeys(["emcee", "dynesty", "nutpie", "nautilus"], "rivals"),
    **dict.fromkeys(["pymc", "pytensor"], "pymc"),
    **dict.fromkeys(["numpyro", "jax"], "numpyro"),
}


def build(key: str, spec: Any, packed: Packed | None = None, **replaced: Any) -> Any:
    """Call a config's `_target_` with its other keys. An error names the key."""
    if not (isinstance(spec, dict) and "_target_" in spec):
        return spec
    try:
        made = unpack(key, packed) if packed else _locate(spec["_target_"])
        if packed and not packed.is_class:
            return made
        arguments = {
            name: build("prior" if name == "prior" else f"{key}.{name}", value)
            for name, value in spec.items()
            if name != "_target_" and name not in replaced
        }
        taken = _argument_names(made)
        for name in arguments:
            if taken is not None and name not in taken:
                raise unknown_key(f"{key}.{name}", [f"{key}.{other}" for other in taken])
        if code := own_code(spec):
            return _around_code(partial(made, **arguments, **replaced), *code.popitem())
        return made(**arguments, **replaced)
    except UserError:
        raise
    except Exception as error:
        if isinstance(error, ImportError) and error.name in _EXTRA_OF_LIBRARY:
            extra = _EXTRA_OF_LIBRARY[error.name]
            raise UserError(f"{key} needs gridwalk's extra `{extra}`: {error}") from None
        named = str(error).split(" ")[0] in spec
        raise UserError(f"{key}.{error}" if named else f"{key}: {describe(error)}") from None


def _around_code(make: Callable[..., Any], key: str, name: Any) -> Any:
    """The problem of a model, or the prior of a density."""
    code = located(key, name)
    try:
        made = make(**{key.partition(".")[2]: code})
        if key == MODEL:
            made.target(made.data)  # a model is read on first use, and its faults need its name
    except Exception as error:
        raise blamed(key, name, error) from None
    return made


def _locate(target: str) -> Any:
    module, _, name = target.rpartition(".")
    return getattr(import_module(module), name)


@lru_cache(maxsize=64)
def _argument_names(maker: Any) -> list[str] | None:
    """None if it takes any name."""
    parameters = inspect.signature(maker).parameters
    takes_any = any(own.kind is own.VAR_KEYWORD for own in parameters.values())
    return None if takes_any else list(parameters)
