"""Turn a config into a checked job: one cell, and its tasks of one method at one budget."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from types import NoneType
from typing import Any, NamedTuple, cast

from omegaconf import DictConfig, OmegaConf

from ..checks import UserError
from .config import COUNTS, TUNABLE, Config, Spec, budgets, flatten, identity, resolved
from .counts import counts_coins
from .data import Counted, count_file
from .fingerprint import Code, digest, of_target
from .keys import built_in_names
from .named import fingerprint, is_dotted, named_code, path_of
from .objects import Packed

# How much is run and kept: a study grows along these, so they never tell cells apart.
_EXTENT = ("budget", "replicates", "draws", "duels", "timeout", "report", "threads")
_SCORER = "gridwalk.experiments.run.task.run_task"
METHOD_SOURCE = "the code of method "


class Task(NamedTuple):
    """`key` covers all the settings behind the results, so equal keys are computed once."""

    key: str
    method: str
    budget: int


class Group(NamedTuple):
    """A data set of a file, as the settings that it replaces in the problem."""

    name: str | None
    counts: Spec


@dataclass(frozen=True)
class Job:
    config: Config
    settings: dict[str, Any]  # flat; everything that tells this cell from another
    sources: dict[str, str]  # fingerprints of the code, libraries and file behind the results
    data: Counted | None
    objects: Mapping[str, Packed] = field(default_factory=dict)  # by config key

    @cached_property
    def groups(self) -> list[Group]:
        if self.data is None:
            return [Group(None, {})]
        if self.settings["problem"] == "coin":
            return [Group(name, {"z": z, "n": n}) for name, z, n in self.data["groups"]]
        _, z, n = map(list, zip(*self.data["groups"]))
        return [Group(None, {"z": z, "n": n})]

    @cached_property
    def cases(self) -> str:
        """The same for all jobs that race on the same data sets."""
        problem = identity(self.config["problem"] | self.groups[0].counts)
        names = self.settings["problem"], self.settings["prior"]
        return digest([*names, problem, self.groups, self.config["seed"]])

    @cached_property
    def tasks(self) -> list[Task]:
        terms = self.cases, self.config["gradient_cost"]
        return [
            Task(digest(terms, name, identity(spec), budget), name, budget)
            for name, spec in self.config["methods"].items()
            for budget in budgets(self.config)
        ]

    @property
    def units(self) -> int:
        """Rows per task. Unit i is replicate i // groups of group i % groups."""
        return self.config["replicates"] * len(self.groups)

    @property
    def units_with_draws(self) -> int:
        return min(self.config["draws"]["replicates"] * len(self.groups), self.units)

    def spec(self, key: str) -> Spec:
        """Of `problem`, or of `methods.NAME`."""
        method = key.partition("methods.")[2]
        return self.config["methods"][method] if method else self.config["problem"]

    @cached_property
    def plug_ins(self) -> list[str]:
        """The classes, models and densities that are not gridwalk's own."""
        return plug_ins({"problem": self.config["problem"], "methods": self.config["methods"]})

    @cached_property
    def plug_in_names(self) -> list[str]:
        names = {f"methods.{name}": f"method {name}" for name in self.config["methods"]}
        names["problem"] = f"problem {self.settings['problem']}"
        return [name for key, name in names.items() if plug_ins(self.spec(key))]

    @cached_property
    def id(self) -> str:
        return digest(self.settings, self.tasks, self.units)


def plug_ins(spec: Spec) -> list[str]:
    targets = (str(value) for key, value in flatten(spec) if key.endswith("_target_"))
    classes = [target for target in targets if not target.startswith("gridwalk.")]
    return classes + [path_of(name) for _, name in named_code(spec)]


class Planner:
    """Makes the jobs of one command. It reads each file and module once, so it must not be kept."""

    def __init__(self, counted: Callable[[str], Mapping[str, Counted]] = lambda _: {}) -> None:
        """`counted(out)` gives the data files that a study has counted already."""
        self._of_target = cache(of_target)
        self._of_name = cache(fingerprint)
        self._count = cache(
            lambda out, one_coin, **options: count_file(options, one_coin, counted(out))
        )

    def job(
        self,
        cfg: DictConfig,
        choices: Mapping[str, Any],
        objects: Mapping[str, Packed] | None = None,
    ) -> Job:
        """`choices` has the name of the problem and of the prior."""
        config, problem = resolved(cfg, choices["problem"])
        choices, objects = {**choices, "problem": problem}, objects or {}
        budgets(config)
        _check_duellists(config)
        data = None
        if config["data"]["file"]:
            data = self._count(cfg.out, problem == "coin", **config["data"])
        written = cast(dict[str, Spec], OmegaConf.to_container(cfg.methods))
        following = {
            name for name, spec in written.items() if spec.get(TUNABLE) == f"${{{TUNABLE}}}"
        }
        settings = _settings(config, choices, data, following)
        sources = self._sources(config, settings, objects)
        if data:
            sources[f"data.file {data['file']}"] = data["sha256"]
        return Job(config, settings, sources, data, objects)

    def _sources(
        self, config: Config, settings: dict[str, Any], objects: Mapping[str, Packed]
    ) -> dict[str, str]:
        def code(key: str, spec: Spec) -> Code:
            return objects[key].code if key in objects else self._of_target(spec["_target_"])

        codes = {
            METHOD_SOURCE + name: code(f"methods.{name}", spec)
            for name, spec in config["methods"].items()
        }
        codes[f"the code of problem {settings['problem']}"] = code("problem", config["problem"])
        targets = {value: value for key, value in settings.items() if key.endswith("._target_")}
        if settings["prior"]:
            targets[f"prior {settings['prior']}"] = config["problem"]["prior"]["_target_"]
        targets["gridwalk's runner"] = _SCORER
        codes |= {f"the code of {what}": self._of_target(path) for what, path in targets.items()}
        is_object = "problem" in objects and not objects["problem"].is_class
        for key, name in named_code(config["problem"]):
            if is_dotted(name) or not is_object:  # an object's setting may be its model's hash
                codes[f"{key}={name}"] = self._of_name(key, name)
        libraries = {name: version for own in codes.values() for name, version in own.libraries}
        return {what: own.mark for what, own in codes.items()} | {
            f"the version of {name}": version for name, version in sorted(libraries.items())
        }


def _check_duellists(config: Config) -> None:
    """A built-in method may be left out of a run, so that `methods=` still works on a duel."""
    for duel, sides in config["duels"].items():
        named = {method for team in sides.values() for method in team}
        if unknown := named - {*config["methods"], *built_in_names("methods")}:
            raise UserError(f"duels.{duel}: there is no method {min(unknown)!r} in this run")


def _settings(
    config: Config, choices: Mapping[str, Any], data: Counted | None, following: set[str]
) -> dict[str, Any]:
    """`following` are the methods that take the top-level value of their tunable setting."""
    problem = dict(config["problem"])
    prior = problem.pop("prior") if isinstance(problem.get("prior"), dict) else {}
    # A plug-in's own n or z may be no count, and is then a setting like any other.
    counts = dict.fromkeys(COUNTS)
    counts |= {
        key: problem.pop(key) for key in COUNTS if type(problem.get(key, "")) in (int, NoneType)
    }
    if counts_coins(config["problem"]):  # lists stay settings, and the columns have their totals
        counts |= {key: sum(problem[key]) for key in COUNTS if isinstance(problem.get(key), list)}
    rest: dict[str, Any] = {key: value for key, value in config.items() if key not in _EXTENT}
    rest |= {"problem": problem, "prior": prior} | (dict.fromkeys(counts) if data else counts)
    rest["data"] = {key: data and data.get(key) for key in config["data"]}
    owners = ("problem", "prior", *(f"methods.{name}" for name in config["methods"]))
    implied = {f"{owner}._target_" for owner in owners}
    implied |= {f"methods.{name}.{TUNABLE}" for name in following}
    settings = {key: value for key, value in flatten(rest) if key not in implied}
    return settings | {"problem": choices["problem"], "prior": choices["prior"] if prior else None}
