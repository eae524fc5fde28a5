"""Where Hydra 1.3 needs mending or bending. These reach into it, which is why it is held to 1.3."""

import argparse
import copy
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl, get_overrides_dirname
from hydra._internal.config_repository import ConfigRepository
from hydra._internal.core_plugins import basic_launcher
from hydra._internal.utils import get_args_parser
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import JobReturn, run_job
from hydra.plugins.sweeper import Sweeper
from omegaconf import DictConfig, OmegaConf

from ..plan.keys import DEFAULTS, GROUPS

Overrides = tuple[str, ...]
_SLURM_ARRAY = 1000  # Slurm's default MaxArraySize is 1,001
_REQUEUES = 48
_VALUES = set(DEFAULTS) - {*GROUPS, "data"}
_group_exists = ConfigRepository.group_exists


def mend_hydra() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, where it would print a traceback
    if sys.version_info >= (3, 14):  # argparse now refuses Hydra's lazy help text (hydra#3121)
        argparse.ArgumentParser._check_help = lambda *_: None  # pyright: ignore
    sys.modules["hydra.main"].get_args_parser = _parser_of_mixed_arguments  # pyright: ignore
    # Under `-cd .`, a folder called out or report would turn that key into a config group.
    ConfigRepository.group_exists = lambda self, config_path: (
        config_path not in _VALUES and _group_exists(self, config_path)
    )
    basic_launcher.run_job = _run_and_forget  # pyright: ignore[reportPrivateImportUsage]


def _run_and_forget(*arguments: Any, **options: Any) -> JobReturn:
    """A sweep would keep two copies of each job's config to its end, at 0.3 MB a job."""
    result = run_job(*arguments, **options)
    result.cfg = result.hydra_cfg = None
    return result


def _parser_of_mixed_arguments() -> argparse.ArgumentParser:
    """Hydra's own refuses a flag, such as -m, that stands between two overrides."""
    parser: Any = get_args_parser()
    parser.parse_args = parser.parse_intermixed_args
    return parser


def _sets_a_value(override: str) -> bool:
    """Whether it is sure to choose no config file."""
    key = override.partition("=")[0].lstrip("+~")
    top, dot, _ = key.partition(".")
    return (top in DEFAULTS if dot else top in _VALUES) and "@" not in key and "/" not in key


def quick_composer(loader: Any, base: DictConfig) -> Callable[[Sequence[str]], DictConfig]:
    """`load_sweep_config`, which takes 0.1 s, only once for each choice of config files."""
    load = partial(type(loader).load_sweep_config, loader, base)
    of_files = cache(lambda choices: load(list(choices)))
    parsed = cache(OverridesParser.create().parse_override)

    def compose(overrides: Sequence[str]) -> DictConfig:
        choices = tuple(own for own in overrides if not _sets_a_value(own))
        if any("{" in own or own.lstrip("+~").startswith("hydra") for own in choices):
            return load(list(overrides))  # a dict is merged in its turn, and these are listed apart
        cfg = copy.deepcopy(of_files(choices))
        values = [parsed(own) for own in overrides if own not in choices]
        ConfigLoaderImpl._apply_overrides_to_config(values, cfg)
        OmegaConf.copy_cache(base, cfg)
        cfg.hydra.overrides.task = list(overrides)
        naming = cfg.hydra.job.config.override_dirname
        cfg.hydra.job.override_dirname = get_overrides_dirname(
            list(map(parsed, overrides)), naming.exclude_keys, naming.item_sep, naming.kv_sep
        )
        return cfg

    return compose


def see_whole_sweep(plan: Callable[[Any, Iterable[DictConfig]], None]) -> None:
    """Sweepers compose a batch of jobs to validate it, and discard them. `plan` gets them all."""
    seen: set[Overrides] = set()

    def validate(sweeper: Any, batch: list[Sequence[str]]) -> None:
        if batch and seen.issuperset(map(tuple, batch)):
            return
        loader = sweeper.hydra_context.config_loader
        compose = quick_composer(loader, sweeper.config)
        batches = vars(sweeper).get("overrides") or [batch]  # the basic sweeper knows them all
        jobs = dict.fromkeys(tuple(overrides) for own in batches for overrides in own)
        seen.update(jobs)
        plan(sweeper.config, map(compose, jobs))
        launcher = sweeper.config.hydra.launcher._target_
        if launcher.endswith("BasicLauncher"):  # others send the loader to their own processes
            loader.load_sweep_config = lambda _, overrides: compose(overrides)
        elif launcher.endswith("SlurmLauncher"):
            fit_slurm(sweeper)

    Sweeper.validate_batch_is_legal = validate  # pyright: ignore[reportAttributeAccessIssue]


def fit_slurm(sweeper: Any) -> None:
    """A job at its time limit is queued again, since it resumes; and arrays keep to their size."""
    typed = " ".join(sweeper.config.hydra.overrides.hydra)
    if not sweeper.launcher.params["max_num_timeout"] and "max_num_timeout" not in typed:
        sweeper.launcher.params["max_num_timeout"] = _REQUEUES
    if vars(sweeper).get("max_batch_size", 0) is None:
        [batch] = sweeper.overrides
        starts = range(_SLURM_ARRAY, len(batch), _SLURM_ARRAY)
        sweeper.overrides += [batch[start : start + _SLURM_ARRAY] for start in starts]
        del batch[_SLURM_ARRAY:]
