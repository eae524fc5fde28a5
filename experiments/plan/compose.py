"""The jobs of a sweep that Python describes, from the same configs as the command's."""

import copy
import os
from collections.abc import Collection, Iterator, Mapping
from itertools import product
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, flag_override, open_dict
from omegaconf.errors import OmegaConfBaseException

from ..checks import UserError
from .jobs import Job, Planner
from .keys import Usage, config_error, refuse_unused
from .models import Namer, wrapper_of
from .named import CODE_KEYS, Carried
from .objects import Packed, pack


class _Base(NamedTuple):
    """A composed config, before the values that were typed."""

    cfg: DictConfig
    choices: dict[str, Any]
    swept: dict[str, str]  # an experiment's own sweep, in Hydra's grammar


class _Wrapped(NamedTuple):
    """A model or a density, and the built-in problem or prior that takes it."""

    choice: str
    code: str


def plan_sweep(settings: Mapping[str, Any], planner: Planner) -> tuple[str, list[Job]]:
    """The study's folder, and its jobs."""
    try:
        return _Sweep(settings).plan(planner)
    except (HydraException, OmegaConfBaseException) as error:
        raise config_error(error) from None


def _is_group(key: str) -> bool:
    """Whether a key chooses a config, where others set a value."""
    return key in ("methods", "prior", "problem", "experiment") or "/" in key or "@" in key


def _is_list(value: Any) -> bool:
    """Also a range, an array or a Series. A named tuple is an object of its own."""
    if isinstance(value, tuple):
        return type(value) is tuple
    return isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)


def plain(value: Any) -> Any:
    """As a config would hold it."""
    if _is_list(value):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    return os.fspath(value) if isinstance(value, PurePath) else value


def _listed(key: str, given: Any) -> list[tuple[Any, str | None]]:
    """Each option, with its name if a dict gives it one."""
    if isinstance(given, Mapping):
        options = [(option, str(name)) for name, option in given.items()]
    else:
        options = [(option, None) for option in (given if _is_list(given) else [given])]
    if not options:
        raise UserError(f"{key} is empty")
    return list(options)


def _packed(key: str, given: Any) -> Packed | str:
    return str(given) if isinstance(given, str) else pack(key, given)


def _methods(given: Any) -> dict[str, Packed | str]:
    """By their names in the study. Each is an object, or the name of a config."""
    if isinstance(given, Mapping):
        return {name: _packed(f"methods.{name}", method) for name, method in given.items()}
    methods: dict[str, Packed | str] = {}
    for method in given if _is_list(given) else [given]:
        packed = _packed("methods", method)
        name = packed if isinstance(packed, str) else packed.name
        if name in methods:
            raise UserError(f"methods: two are called {name}; pass a dict that names each")
        methods[name] = packed
    return methods


def _set(cfg: DictConfig, key: str, value: Any) -> None:
    with flag_override(cfg, "allow_objects", isinstance(value, Carried)):
        OmegaConf.update(cfg, key, value, force_add=True)


class _Sweep:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        setup_globals()
        search_path = create_config_search_path("pkg://gridwalk.conf")
        here = f"file://{os.getcwd()}"
        search_path.prepend(
            "command-line", here, anchor=SearchPathQuery(provider="schema")
        )  # as `-cd .` does
        # Hydra's `compose` would take over its global state, which may be the caller's.
        self._loader, self._bases = ConfigLoaderImpl(search_path), {}
        self._namer = Namer()
        self._typed = {key.lstrip("+"): value for key, value in settings.items()}
        for key in self._typed:
            if key.startswith("hydra"):
                raise UserError(f"{key}: launchers and Hydra's other settings need `gridwalk run`")

    def plan(self, planner: Planner) -> tuple[str, list[Job]]:
        configs = [self._config(cell) for cell in self._cells()]
        usages = [Usage.of(cfg, choices["problem"]) for cfg, choices, _ in configs]
        refuse_unused(usages, [key for key in self._typed if key == "prior" or not _is_group(key)])
        outs = {cfg.out for cfg, _, _ in configs} if "out" in self._typed else {configs[0][0].out}
        if len(outs) > 1:
            raise UserError("out must be one folder")
        return outs.pop(), [planner.job(*config) for config in configs]

    def _cells(self) -> Iterator[dict[str, Any]]:
        """In the order of the command: the last key changes fastest."""
        groups = {key: self._options(key) for key in self._typed if _is_group(key)}
        first = self._base({key: options[0] for key, options in groups.items()})
        axes = {}
        for key, text in first.swept.items():
            [override] = OverridesParser.create().parse_overrides([f"{key}={text}"])
            values = override.sweep_iterator() if override.is_sweep_override() else None
            axes[key.lstrip("+")] = list(values or [override.value()])
        for key, value in self._typed.items():
            if key in groups:
                axes[key] = groups[key]
            elif key in CODE_KEYS.values():
                axes[key] = [self._code(key, *own) for own in _listed(key, value)]
            else:
                axes[key] = self._values(key, plain(value), first)
        return (dict(zip(axes, values)) for values in product(*axes.values()))

    def _options(self, key: str) -> list[Any]:
        given = self._typed[key]
        if key == "methods":
            return [_methods(given)]
        return [self._option(key, *own) for own in _listed(key, given)]

    def _option(self, key: str, given: Any, name: str | None) -> str | Packed | _Wrapped:
        choice = wrapper_of(key, given)
        if choice is not None:
            if CODE_KEYS[key] in self._typed:
                raise UserError(f"{key} and {CODE_KEYS[key]} both give it; leave one out")
            return _Wrapped(choice, self._code(CODE_KEYS[key], given, name))
        if name is not None:
            raise UserError(f"{key}: a dict names only models and densities, and {name} is neither")
        if key != "problem" and not isinstance(given, str):
            raise UserError(f"{key} must be a name, or a list of names")
        return _packed(key, given)

    def _code(self, key: str, given: Any, name: str | None) -> str:
        if isinstance(given, str) and name is not None:
            raise UserError(f"{key}: a dict names only objects, and {given} has a name already")
        return given if isinstance(given, str) else self._namer.carried(key, given, name)

    def _values(self, key: str, value: Any, first: _Base) -> list[Any]:
        if not isinstance(value, list):
            return [value]
        if not value:
            raise UserError(f"{key} is empty")
        default = OmegaConf.select(first.cfg, key, throw_on_resolution_failure=False)
        takes_a_list = key == "budget" or OmegaConf.is_list(default)
        return [value] if takes_a_list and not isinstance(value[0], list) else value

    def _base(self, cell: Mapping[str, Any]) -> _Base:
        overrides = []
        for key, option in cell.items():
            if key == "methods":
                named = {name: own for name, own in option.items() if isinstance(own, str)}
                overrides.append(f"methods=[{','.join(k for k, v in named.items() if k == v)}]")
                overrides += [f"+methods@methods.{k}={v}" for k, v in named.items() if k != v]
            elif isinstance(option, _Wrapped):
                overrides.append(f"{key}={option.choice}")
            elif _is_group(key) and isinstance(option, str):
                overrides.append(f"{'' if key in ('prior', 'problem') else '+'}{key}={option}")
        if (known := tuple(overrides)) not in self._bases:
            cfg = self._loader.load_configuration("config", overrides, RunMode.RUN)
            with open_dict(cfg):
                hydra = cfg.pop("hydra")
            self._bases[known] = _Base(
                cfg, dict(hydra.runtime.choices), dict(hydra.sweeper.params or {})
            )
        return self._bases[known]

    def _config(self, cell: dict[str, Any]) -> tuple[DictConfig, dict[str, Any], dict[str, Packed]]:
        base = self._base(cell)
        cfg, choices = copy.deepcopy(base.cfg), dict(base.choices)
        objects = {
            f"methods.{k}": v for k, v in cell.get("methods", {}).items() if isinstance(v, Packed)
        }
        if isinstance(problem := cell.get("problem"), Packed):
            objects["problem"], choices["problem"] = problem, problem.name
        for key, packed in objects.items():
            OmegaConf.update(cfg, key, packed.spec, merge=False, force_add=True)
        if "methods" in cell:  # in the order in which they were given
            written: Any = OmegaConf.to_container(cfg.methods)
            cfg.methods = {
                name: written[name] for name in cell["methods"] if name in written
            } | written
        for key, value in cell.items():
            for owner, packed in objects.items():
                if key.startswith(f"{owner}.") and not packed.is_class:
                    raise UserError(f"{key}: set this on the object itself, or pass its class")
            if isinstance(value, _Wrapped):
                _set(cfg, CODE_KEYS[key], value.code)
            elif not _is_group(key):
                _set(cfg, key, value)
        return cfg, choices, objects
