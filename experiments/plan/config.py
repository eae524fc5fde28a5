"""A resolved config as a typed record, and the checks of its values."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, TypedDict, cast

from omegaconf import DictConfig, OmegaConf

from .. import checks
from ..checks import UserError, whole
from .counts import checked_counts, with_listed_coins
from .fingerprint import is_built_in

Spec = dict[str, Any]  # `_target_`, and whatever settings that class takes
Duels = dict[str, dict[str, list[str]]]  # by name: two named sides, each with its methods

# The top-level keys that problems and methods share. Each is a column of every table.
TRIALS, SUCCESSES = COUNTS = ("n", "z")
TUNABLE = "proposal_sd"


class KeptDraws(TypedDict):
    replicates: int
    size: int


class Config(TypedDict):
    """The keys of conf/schema.py but `out`. A plug-in may refer to more."""

    n: int | list[int]
    z: int | list[int] | None
    proposal_sd: float
    budget: int | list[int]
    gradient_cost: int
    replicates: int
    seed: int
    methods: dict[str, Spec]
    prior: Spec
    problem: Spec
    data: dict[str, Any]
    draws: KeptDraws
    duels: Duels
    timeout: float
    report: bool
    threads: int | None
    case: str | None


def _plain(value: Any) -> Any:
    """1e3 and 1000 are the same setting."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    exact = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if exact else value


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def identity(spec: Spec) -> dict[str, Any]:
    """A method's or problem's settings, without the path of its class."""
    return {key: value for key, value in flatten(spec) if key not in ("_target_", "prior._target_")}


def budgets(config: Config) -> list[int]:
    given = config["budget"] if isinstance(config["budget"], list) else [config["budget"]]
    return sorted({whole("budget", budget, 1, checks.MAX_BUDGET) for budget in given})


def takes_a_density(prior: Spec) -> bool:
    return not is_built_in(prior) or prior["_target_"].endswith(".Custom")


def resolved(cfg: DictConfig, problem_name: str) -> tuple[Config, str]:
    """The checked config, and the name of its problem, which lists of counts can change."""
    values = _plain(OmegaConf.to_container(cfg, resolve=True))
    for key in ("budget", "methods", "out"):
        if values[key] in ([], {}, ""):
            raise UserError(f"{key} is empty")
    del values["out"]
    config = cast(Config, values)
    _check_extent(config)
    _check_methods(config)
    _check_duels(config["duels"])
    for prior in (config["prior"], config["problem"].get("prior")):
        if isinstance(prior, dict) and not takes_a_density(prior):
            prior.pop("density", None)  # it is for the custom prior of the same sweep
    checked_counts(config["z"], config["n"])
    problem_name, config["problem"] = with_listed_coins(problem_name, config["problem"])
    _check_problem(config, problem_name)
    return config, problem_name


def _check_extent(config: Config) -> None:
    replicates = whole("replicates", config["replicates"], 1, checks.MAX_REPLICATES)
    kept = whole("draws.replicates", config["draws"]["replicates"], 0, checks.MAX_REPLICATES)
    most = checks.MAX_KEPT_DRAWS // max(min(kept, replicates), 1)
    whole("draws.size", config["draws"]["size"], 1, most)
    if config["threads"] is not None:
        whole("threads", config["threads"], 1, 1024)
    _check_positive("timeout", config["timeout"])


def _check_positive(key: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise UserError(f"{key} must be positive and finite, not {value}")


def _check_methods(config: Config) -> None:
    _check_positive(TUNABLE, config[TUNABLE])
    whole("gradient_cost", config["gradient_cost"], 1, checks.MAX_BUDGET)
    for name, spec in config["methods"].items():
        if not isinstance(spec, dict) or "_target_" not in spec:
            raise UserError(f"methods.{name} has no _target_; is it in the list `methods`?")
        if name in ("tie", "undecided"):
            raise UserError(f"methods.{name}: that name is a verdict; choose another")


def _check_duels(duels: Duels) -> None:
    for name, sides in duels.items():
        teams = list(sides.values()) if isinstance(sides, dict) else []
        named = all(isinstance(team, list) and all(type(m) is str for m in team) for team in teams)
        if len(teams) != 2 or not named or set(teams[0]) & set(teams[1]):
            raise UserError(f"duels.{name} needs two sides, each a list of methods of its own")


def _check_problem(config: Config, name: str) -> None:
    problem, data = config["problem"], config["data"]
    whole("problem.dim", problem.get("dim", 1), 1, checks.MAX_COINS)
    if name == "coin" and problem.get("dim", 1) != 1:
        raise UserError("problem.dim is 1 for problem=coin; use problem=coins")
    if "_target_" not in problem:
        raise UserError("problem has no _target_")
    given = {"z": config["z"], "data.file": data["file"]}
    given = [key for key, value in given.items() if value is not None]
    if len(given) == 2:
        raise UserError("data.file and z both give the data; leave one out")
    if given and "z" not in problem:
        raise UserError(f"{given[0]} does not apply to problem={name}")
    for key, value in data.items():
        if value is not None and data["file"] is None:
            raise UserError(f"data.{key} needs data.file")
