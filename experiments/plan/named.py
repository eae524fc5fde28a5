"""Settings that name the user's code, such as `problem.model=mine.build`."""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from traceback import walk_tb
from typing import Any

from ..checks import UserError, describe
from .config import Spec
from .fingerprint import Code, folder_of, is_built_in, of_target
from .objects import Packed, unpack

MODEL, DENSITY = "problem.model", "prior.density"
CODE_KEYS = {"problem": MODEL, "prior": DENSITY}  # by config group
_KEY_OF_SETTING = {key.partition(".")[2]: key for key in CODE_KEYS.values()}


class Carried(str):
    """The name of an object that Python gave. A study stores the name, and the worker gets both."""

    packed: Packed


def own_code(spec: Spec) -> dict[str, Any]:
    """The settings that are code, by their config key. A plug-in's settings are its own affair."""
    keys = _KEY_OF_SETTING if is_built_in(spec) else {}
    return {key: spec[setting] for setting, key in keys.items() if setting in spec}


def named_code(spec: Spec) -> Iterator[tuple[str, Any]]:
    """The same for the configs inside this one too."""
    yield from own_code(spec).items()
    for inner in spec.values():
        if isinstance(inner, dict):
            yield from named_code(inner)


def path_of(name: str) -> str:
    return name.packed.spec["_target_"] if isinstance(name, Carried) else name.replace(":", ".")


def fingerprint(key: str, name: Any) -> Code:
    if isinstance(name, Carried):
        return name.packed.code
    _check_name(key, name)
    return of_target(path_of(name))


def located(key: str, name: Any) -> Any:
    """What the setting stands for. In this process, Python may give that itself."""
    if isinstance(name, Carried):
        return unpack(key, name.packed)
    if not isinstance(name, str):
        return name
    with importing_from_here():
        _check_name(key, name)
        try:
            return resolve_name(name)
        except Exception as error:
            raise blamed(key, name, error) from None


def blamed(key: str, name: Any, error: Exception) -> UserError:
    """One line that says which model or density failed, and where in its own file."""
    subject, setting = f"{key}={name}" if isinstance(name, str) else key, key.partition(".")[2]
    first_word, _, rest = str(error).partition(" ")
    if isinstance(error, ValueError) and first_word in (key, setting):
        return UserError(f"{subject} {rest}")
    if isinstance(error, ValueError) and str(error).startswith(f"the {setting}"):
        return UserError(f"{subject}: {error}")
    package = path_of(name).partition(".")[0] if isinstance(name, str) else "__main__"
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] == package
    ]
    return UserError(f"{subject}: {describe(error)}{places[-1] if places else ''}")


@contextlib.contextmanager
def importing_from_here() -> Iterator[None]:
    """The working folder is searched last, as by the command."""
    importlib.invalidate_caches()
    added = [] if os.getcwd() in sys.path else [os.getcwd()]
    sys.path.extend(added)
    try:
        yield
    finally:
        for folder in added:
            sys.path.remove(folder)


def is_dotted(name: Any) -> bool:
    parts = path_of(str(name)).split(".")
    return len(parts) > 1 and parts[-1] != "py" and all(part.isidentifier() for part in parts)


def _check_name(key: str, name: Any) -> None:
    if name in (None, "???"):
        raise UserError(f"{key} is missing: give it as {key}=module.function")
    if not is_dotted(name):
        raise UserError(f"{key} must be like mine.f, for the function f in mine.py, not {name!r}")
    module = path_of(name).partition(".")[0]
    if folder_of(module) is None:
        taken = module in sys.stdlib_module_names
        cause = "is a name of Python's own: rename your file" if taken else "is not in this folder"
        raise UserError(f"{key}={name}: {module}.py {cause}")
