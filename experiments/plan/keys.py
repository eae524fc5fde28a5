"""The keys and names that exist, and short messages about those that do not."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast

from hydra.errors import MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf

from ...conf import schema
from ..checks import UserError
from .config import Spec, flatten, takes_a_density
from .counts import counts_coins, listed_coins, refuse_other_dim
from .named import DENSITY

GROUPS = ("methods", "prior", "problem")
DEFAULTS = asdict(schema.Config())
_MOST_LISTED = 10
_CONF = Path(schema.__file__).parent
_REFERENCE = re.compile(r"\$\{(?:[\w.]+:)?\s*\.*([\w.]+)")  # also inside ${oc.select:…}


def built_in_names(group: str) -> list[str]:
    return sorted(path.stem for path in (_CONF / group).glob("*.yaml"))


@cache
def built_in_spec(group: str, name: str) -> Spec:
    """As written, with its ${…}. Shared between callers."""
    if name not in built_in_names(group):
        options = ", ".join(built_in_names(group))
        raise UserError(f"{group}: there is no {name!r}; choose from {options}")
    return cast(Spec, OmegaConf.to_container(OmegaConf.load(_CONF / group / f"{name}.yaml")))


def _built_in_keys() -> dict[str, str]:
    """Each key, with the choice that brings it if it is not always there."""
    keys = dict.fromkeys([*DEFAULTS, *dict(flatten(DEFAULTS))], "")
    for group in GROUPS:
        for name in sorted(built_in_names(group), key=lambda name: name != "metropolis"):
            owner = f"methods.{name}." if group == "methods" else f"{group}."
            choice = f"{name} in the list `methods`" if group == "methods" else f"{group}={name}"
            for key, _ in flatten(built_in_spec(group, name), owner):
                keys.setdefault(key, choice)
    return keys


def unknown_key(key: str, present: Sequence[str] = ()) -> UserError:
    """Names the nearest real keys: those `present` in this config first, then any built-in one."""
    built_in = _built_in_keys()
    if built_in.get(key):
        return UserError(f"{key} needs {built_in[key]}")
    near = _nearest(key, present) or _nearest(key, [] if present else list(built_in))
    if not near and 0 < len(present) < _MOST_LISTED:
        return UserError(f"there is no key {key}; choose from {', '.join(present)}")
    hint = f"did you mean {' or '.join(near)}?" if near else "`gridwalk run --cfg job` lists them"
    return UserError(f"there is no key {key}; {hint}")


def _nearest(key: str, keys: Sequence[str]) -> list[str]:
    def last(name: str) -> str:
        return name.rpartition(".")[2].casefold()

    keys = [other for other in keys if other != key and not other.endswith("_target_")]
    endings = difflib.get_close_matches(last(key), list(map(last, keys)), n=1)
    alike = [other for other in keys if last(other) in endings]
    top_level = [other for other in alike if "." not in other]
    return (top_level or alike)[:3]


class Usage(NamedTuple):
    """Which keys one job's config has, and which of them something refers to."""

    keys: list[str]
    references: set[str]
    problem: str
    has_file: bool
    dim: Any
    coins: int | None  # as many as z and n list
    takes_density: bool

    @classmethod
    def of(cls, cfg: DictConfig, problem: str) -> "Usage":
        written = cast(Spec, OmegaConf.to_container(cfg))
        references = set(_REFERENCE.findall(str(written)))
        keys, spec = list(dict(flatten(written))), written["problem"]
        coins = listed_coins(written["z"], written["n"]) if counts_coins(spec) else None
        has_file, takes_density = bool(cfg.data.file), takes_a_density(written["prior"])
        return cls(keys, references, problem, has_file, spec.get("dim"), coins, takes_density)

    def refers_to(self, key: str) -> bool:
        dotted = f"{key}."
        return any(dotted.startswith(f"{r}.") or r.startswith(dotted) for r in self.references)

    def uses(self, key: str) -> bool:
        top = key.partition(".")[0]
        if top in ("n", "prior"):
            return self.refers_to(top) and not (top == "n" and self.has_file)
        checked_elsewhere = top in (*GROUPS, "duels")
        return checked_elsewhere or key in DEFAULTS or key in _SCHEMA_KEYS or self.refers_to(key)


_SCHEMA_KEYS = dict(flatten(DEFAULTS))


def refuse_unused(usages: Sequence[Usage], typed: Iterable[str]) -> None:
    """A typed key that no job uses would look as if it had shaped the results."""
    for key in typed:
        if key == "problem.dim":
            for usage in usages:
                refuse_other_dim(usage.dim, usage.coins)
        if key == DENSITY and not any(usage.takes_density for usage in usages):
            raise unknown_key(key)
        if any(usage.uses(key) for usage in usages):
            continue
        first, top = usages[0], key.partition(".")[0]
        if top == "n" and first.has_file:
            raise UserError("n does not apply to data.file, which gives the trials")
        if top in ("n", "prior"):
            raise UserError(f"{top} does not apply to problem={first.problem}")
        raise unknown_key(key, [other for other in first.keys if first.uses(other)])


def config_error(error: BaseException) -> UserError:
    """Hydra's and OmegaConf's errors in one line."""
    text = str(error)
    if isinstance(error, UserError):
        return error
    if isinstance(error, MissingConfigException):
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        if not group:
            return UserError(f"there is no config {name!r}; add its folder with -cd DIR")
        options = built_in_names(group) or error.options or []
        hint = f"choose from {', '.join(options)}, or add your own with -cd DIR"
        return UserError(f"{group}: there is no {name!r}; {hint}")
    if isinstance(error, OverrideParseException):
        return _unparsed(error.override)
    if text.startswith("Ambiguous value"):
        return UserError(f"{text.splitlines()[0]}: add -m to sweep it")
    if absent := re.match(r"Could not override '([^']+)'\.\s+To append to your config", text):
        return unknown_key(absent[1])
    if absent := re.search(r"Interpolation key '([^']+)' not found", text):
        return UserError(f"a config refers to {absent[1]}, which is not set; add +{absent[1]}=…")
    messages = [str(e).split("\n    full_key")[0] for e in (error, error.__cause__) if e]
    lines = [line for text in messages for line in text.splitlines()[:3] if "http" not in line]
    return UserError(" ".join(" ".join(lines).split()))


def _unparsed(override: Any) -> UserError:
    key, equals, value = str(override).partition("=")
    if not equals:
        return UserError(f"{override!r} is not like KEY=VALUE")
    quoted = value.replace("'", "\\'")
    return UserError(f"cannot read {override}; if the value is text, type \"{key}='{quoted}'\"")
