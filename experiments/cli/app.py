"""`gridwalk run`: the Hydra app. It plans the whole sweep, launches it, and gathers the study."""

import contextlib
import importlib
import os
import shlex
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ..checks import UserError, describe, warn
from ..plan.jobs import Job, Planner
from ..plan.keys import Usage, config_error, refuse_unused
from ..plan.named import DENSITY
from ..report.finishing import finish
from ..run.running import begin, check, refuse_unfinished, run
from ..run.worker import WORKER
from ..store.folder import Store
from .mends import Overrides, mend_hydra, see_whole_sweep


class _Command:
    """What this process knows of the command. A launcher's own processes only make jobs with it."""

    def __init__(self, arguments: Sequence[str] = ()) -> None:
        self.text = shlex.join(["gridwalk", "run", *arguments])
        self.planner = Planner(lambda out: Store(out).counted())
        self.studies: list[tuple[Store, list[Job]]] = []
        self.bars = contextlib.ExitStack()

    def job(self, cfg: DictConfig, hydra_cfg: Any) -> Job:
        runtime = hydra_cfg.runtime
        folders = [source.path for source in runtime.config_sources if source.schema == "file"]
        for folder in (runtime.cwd, *folders):  # where a user's own methods and problems are
            if folder not in sys.path:
                sys.path.append(folder)
        return self.planner.job(cfg, runtime.choices)

    def plan(self, configs: Sequence[tuple[DictConfig, Any]], typed: Sequence[str]) -> None:
        """Refuse bad input in any job before the first one starts."""
        if not configs:
            raise UserError("the sweep is empty: a key has no values")
        if not Store(configs[0][0].out).exists():
            WORKER.start()  # a new study is sure to need it
        usages = [Usage.of(cfg, hydra_cfg.runtime.choices.problem) for cfg, hydra_cfg in configs]
        refuse_unused(usages, _typed_keys(typed, configs[0][1].runtime.choices))
        by_out: dict[str, list[Job]] = {}
        for cfg, hydra_cfg in configs:
            by_out.setdefault(cfg.out, []).append(self.job(cfg, hydra_cfg))
        studies = [(Store(out), jobs) for out, jobs in by_out.items()]
        for store, jobs in studies:
            # What the end of the run needs loads while the worker starts.
            last_step = "..report.page" if jobs[0].config["report"] else "..report.printout"
            check(jobs, store, meanwhile=partial(importlib.import_module, last_step, __package__))
        for store, jobs in studies:
            begin(jobs, store, self.text)
            self.studies.append((store, jobs))
            if sys.stderr.isatty() and store.unfinished(jobs):
                from ..run.progress import progress_bar  # tqdm is slow to load

                self.bars.enter_context(progress_bar(jobs, store))

    def plan_sweep(self, base: DictConfig, configs: dict[Overrides, DictConfig]) -> None:
        try:
            parts = [(_without_hydra(cfg), cfg.hydra) for cfg in configs.values()]
            self.plan(parts, base.hydra.overrides.task)
        except Exception:
            if not Store(base.out).exists():
                with contextlib.suppress(OSError):  # leave no trace of a sweep that never began
                    os.remove(os.path.join(base.hydra.sweep.dir, "multirun.yaml"))
                    os.removedirs(base.hydra.sweep.dir)
            raise
        if not _is_basic(base.hydra):
            WORKER.stop()


_command = _Command()  # Hydra calls a plain function, which launchers send on by its name


def _without_hydra(cfg: DictConfig) -> DictConfig:
    own = OmegaConf.masked_copy(cfg, [str(key) for key in cfg if key != "hydra"])
    OmegaConf.copy_cache(cfg, own)  # keeps ${now:…} at the sweep's start
    return own


def _typed_keys(overrides: Sequence[str], groups: Any) -> list[str]:
    keys = [own.partition("=")[0].lstrip("+") for own in overrides if not own.startswith("~")]
    return [key for key in keys if key == "prior" or not (key in groups or "@" in key)]


def _is_basic(hydra_cfg: Any) -> bool:
    return hydra_cfg.launcher._target_.endswith("BasicLauncher")


def _cores(hydra_cfg: Any) -> int | None:
    """All of them for one job at a time; under another launcher, only what it gave this job."""
    if _is_basic(hydra_cfg):
        return None
    given = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("NUMBA_NUM_THREADS") or 1
    return min(int(given), os.cpu_count() or 1)


def run_job(cfg: DictConfig) -> None:
    hydra_cfg = HydraConfig.get()
    with contextlib.chdir(hydra_cfg.runtime.cwd):  # paths mean the same under hydra.job.chdir
        if hydra_cfg.mode == RunMode.RUN:
            try:
                if not _is_basic(hydra_cfg):
                    raise UserError("hydra/launcher needs -m; without it, the job would run here")
                _command.plan([(cfg, hydra_cfg)], hydra_cfg.overrides.task)
            except (UserError, OSError, OmegaConfBaseException) as error:
                # Hydra would add a line of its own to an exception.
                raise SystemExit(f"gridwalk: {config_error(error)}") from None
        for _, reason in run([_command.job(cfg, hydra_cfg)], Store(cfg.out), _cores(hydra_cfg)):
            cell = " ".join(own for own in hydra_cfg.overrides.task if not own.startswith("out="))
            warn(f"job [{cell}] stopped: {reason}")  # raising would stop the other jobs


def _conclude(store: Store, report: bool) -> None:
    finish(store)
    print(*store.manifest()["printout"], sep="\n")
    shown = os.path.normpath(store.name)
    print(f"\nTables: {shown}")
    if report:
        from ..report.page import write_report  # matplotlib is slow to load

        write_report(store)
        print(f"Report: {os.path.join(shown, 'report.html')}")
    elif (store.folder / "report.html").exists():
        print(f"The report was not redrawn: gridwalk report {shown}")


def _forced(argument: str) -> str:
    """In `-m prior=beta,custom` only one prior has a density, which Hydra would refuse."""
    return f"++{argument}" if argument.startswith(f"{DENSITY}=") else argument


def main(arguments: list[str]) -> None:
    global _command
    _command = command = _Command(arguments)
    completing = "-sc" in arguments or "--shell-completion" in arguments
    sys.argv = ["gridwalk" if completing else "gridwalk run", *map(_forced, arguments)]
    mend_hydra()
    see_whole_sweep(command.plan_sweep)
    reason = ""
    try:
        with command.bars:
            hydra.main("pkg://gridwalk.conf", "config", version_base="1.3")(run_job)()
    except Exception as error:
        if command.studies:  # the launcher broke down; what is stored still counts
            reason = describe(error)
        elif isinstance(error, HydraException | OmegaConfBaseException):
            raise config_error(error) from None
        else:
            raise UserError(describe(error)) from None
    finally:
        WORKER.stop()
    for store, jobs in command.studies:
        _conclude(store, report=any(job.config["report"] for job in jobs))
    refuse_unfinished(command.studies, reason)
    if reason:
        raise UserError(f"the sweep stopped early ({reason})")
