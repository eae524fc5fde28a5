"""`gridwalk run`: the Hydra app. It plans the whole sweep, launches it, and gathers the study."""

import atexit
import contextlib
import gc
import importlib
import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, NamedTuple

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
from ..run.running import Plan, begin, check, refuse_unfinished, run
from ..run.worker import WORKER
from ..store.folder import Store
from .mends import mend_hydra, see_whole_sweep

# Python looks for garbage after 700 new objects, which takes a fifth of the time of an import.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class _Cell(NamedTuple):
    """A job's config, and the little that is needed of Hydra's own, which is far larger."""

    cfg: DictConfig
    choices: dict[str, Any]
    folders: list[str]  # where a user's own methods and problems are

    @classmethod
    def of(cls, cfg: DictConfig, hydra_cfg: Any) -> "_Cell":
        runtime = hydra_cfg.runtime
        folders = [source.path for source in runtime.config_sources if source.schema == "file"]
        return cls(cfg, dict(runtime.choices), [runtime.cwd, *folders])


class _Command:
    """What this process knows of the command. A launcher's own processes only make jobs with it."""

    def __init__(self, arguments: Sequence[str] = ()) -> None:
        self.text = shlex.join(["gridwalk", "run", *arguments])
        self.planner = Planner(lambda out: Store(out).counted())
        self.plans: list[Plan] = []
        self.bars, self.background = contextlib.ExitStack(), ThreadPoolExecutor(1)
        self._imports: list[Future[Any]] = []

    def job(self, cell: _Cell) -> Job:
        sys.path.extend(folder for folder in cell.folders if folder not in sys.path)
        return self.planner.job(cell.cfg, cell.choices)

    def plan(self, cells: Sequence[_Cell], typed: Sequence[str]) -> None:
        """Refuse bad input in any job before the first one starts."""
        if not cells:
            raise UserError("the sweep is empty: a key has no values")
        if not Store(cells[0].cfg.out).exists():
            WORKER.start()  # a new study is sure to need it
        usages = [Usage.of(cell.cfg, cell.choices["problem"]) for cell in cells]
        refuse_unused(usages, _typed_keys(typed, cells[0].choices))
        by_out: dict[str, list[Job]] = {}
        for cell in cells:
            by_out.setdefault(cell.cfg.out, []).append(self.job(cell))
        plans = [
            check(jobs, Store(out), meanwhile=partial(self._load_the_end, jobs[0].config["report"]))
            for out, jobs in by_out.items()
        ]
        for plan in plans:
            begin(plan, self.text)
            self.plans.append(plan)
            if sys.stderr.isatty() and plan.unfinished:
                from ..run.progress import progress_bar  # tqdm is slow to load

                self.bars.enter_context(progress_bar(plan.jobs, plan.store))

    def _load_the_end(self, report: bool) -> None:
        """What the end of the run needs loads while the worker starts and works."""
        module = "..report.page" if report else "..report.printout"
        self._imports.append(self.background.submit(importlib.import_module, module, __package__))

    def plan_sweep(self, base: DictConfig, configs: Iterable[DictConfig]) -> None:
        try:
            cells = [_Cell.of(_without_hydra(cfg), cfg.hydra) for cfg in configs]
            self.plan(cells, base.hydra.overrides.task)
        except Exception:
            if not Store(base.out).exists():
                with contextlib.suppress(OSError):  # leave no trace of a sweep that never began
                    os.remove(os.path.join(base.hydra.sweep.dir, "multirun.yaml"))
                    os.removedirs(base.hydra.sweep.dir)
            raise
        if not _is_basic(base.hydra):
            WORKER.stop()
            wait(self._imports)  # a launcher may fork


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
        cell = _Cell.of(cfg, hydra_cfg)
        if hydra_cfg.mode == RunMode.RUN:
            try:
                if not _is_basic(hydra_cfg):
                    raise UserError("hydra/launcher needs -m; without it, the job would run here")
                _command.plan([cell], hydra_cfg.overrides.task)
            except (UserError, OSError, OmegaConfBaseException) as error:
                # Hydra would add a line of its own to an exception.
                raise SystemExit(f"gridwalk: {config_error(error)}") from None
        for _, reason in run([_command.job(cell)], Store(cfg.out), _cores(hydra_cfg)):
            typed = " ".join(own for own in hydra_cfg.overrides.task if not own.startswith("out="))
            warn(f"job [{typed}] stopped: {reason}")  # raising would stop the other jobs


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
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python would spend 0.3 s taking every module apart
    mend_hydra()
    see_whole_sweep(command.plan_sweep)
    reason = ""
    try:
        with command.background, command.bars:
            hydra.main("pkg://gridwalk.conf", "config", version_base="1.3")(run_job)()
    except Exception as error:
        if command.plans:  # the launcher broke down; what is stored still counts
            reason = describe(error)
        elif isinstance(error, HydraException | OmegaConfBaseException):
            raise config_error(error) from None
        else:
            raise UserError(describe(error)) from None
    finally:
        WORKER.stop()
    for store, jobs, _ in command.plans:
        _conclude(store, report=any(job.config["report"] for job in jobs))
    refuse_unfinished(command.plans, reason)
    if reason:
        raise UserError(f"the sweep stopped early ({reason})")
