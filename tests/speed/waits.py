"""What a user waits for, beside the first release. A row is a function in `ROWS`.

Give names of rows as arguments to print only those.
"""

import compileall
import contextlib
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from timing import HERE, row

RELEASE = "03dba0e"
COMMAND = "import sys; from gridwalk.experiments.{cli} import main; sys.exit(main())"
ONE_ESTIMATE = """
import time
from gridwalk.experiments import estimate
times = []
for _ in range({repeats}):
    wall, cpu = time.perf_counter(), time.process_time()
    estimate({arguments})
    times.append((time.perf_counter() - wall, time.process_time() - cpu))
print(*map(min, zip(*times)))
"""
PLUG_IN_SWEEP = """
import sys
sys.path.append({folder!r})
from gridwalk.experiments import sweep
from random_walk import RandomWalk
sweep(methods=[RandomWalk()], budget=3000, report=False, progress=False, out=sys.argv[1])
"""


class Seconds(NamedTuple):
    wall: float
    cpu: float  # of all processes


@dataclass
class Version:
    """One version of gridwalk, with a Numba cache of its own that starts empty."""

    scratch: Path
    path: list[str]  # what comes first on Python's path
    cli: str  # the module of its command

    def python(self, code, *arguments):
        """What the code printed, and how long its process took."""
        path = os.pathsep.join(filter(None, [*self.path, os.environ.get("PYTHONPATH")]))
        own = {"PYTHONPATH": path, "NUMBA_CACHE_DIR": str(self.scratch / "numba")}
        command = [sys.executable, "-P", "-c", code, *arguments]
        wall, cpu = time.perf_counter(), _cpu_of_children()
        output = subprocess.check_output(command, env=os.environ | own, text=True)
        return output, Seconds(time.perf_counter() - wall, _cpu_of_children() - cpu)

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch)) / "study"

    def run(self, *overrides, out=None):
        """`gridwalk run`, into a new folder."""
        out = out or self.new_folder()
        return self.python(COMMAND.format(cli=self.cli), "run", *overrides, f"out={out}")[1]

    def estimate(self, arguments, repeats):
        """The best of several calls of `estimate(arguments)`."""
        output, _ = self.python(ONE_ESTIMATE.format(arguments=arguments, repeats=repeats))
        return Seconds(*map(float, output.split()))


def _cpu_of_children():
    times = os.times()
    return times.children_user + times.children_system


def versions(scratch):
    """This tree, and the release from its git history."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=HERE.parents[1])
    source = scratch / "source"
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(source / "gridwalk", filter="data")
    compileall.compile_dir(source, quiet=1)  # as installing does
    ours = Version(Path(tempfile.mkdtemp(dir=scratch)), [], "cli.main")
    release = Version(Path(tempfile.mkdtemp(dir=scratch)), [str(source)], "cli")
    found, _ = release.python("import gridwalk.methods as m; print(m.__file__)")
    assert found.startswith(str(source)), f"{RELEASE} is hidden by {found}"
    return ours, release


def shown(seconds, unit="s", scale=1.0):
    return f"{seconds.wall * scale:.3g} {unit} ({seconds.cpu * scale:.3g} of CPU)"


def compare(work, times, target, unit="s", scale=1.0):
    """`times` are ours and the release's."""
    ours, release = times
    cells = (shown(own, unit, scale) for own in times)
    ratio = f"{ours.wall / release.wall:.2f} of the time ({ours.cpu / release.cpu:.2f} of the CPU)"
    row(work, next(cells), f"{next(cells)} at {RELEASE}", ratio, f"at most {target}")


def first_run(both):
    compare("the first `gridwalk run`", [version.run() for version in both], 0.5)


def later_run(both):
    rounds = [[version.run() for version in both] for _ in range(3)]
    compare("`gridwalk run` again, with its report", list(map(min, zip(*rounds))), 0.8)


def one_metropolis(both):
    for steps, repeats in ((55_556, 30), (1_000_000, 5)):
        call = f"'metropolis', z=11, n=14, budget={steps}"
        times = [version.estimate(call, repeats) for version in both]
        work = f"one `metropolis` estimate of {steps:,} steps, per step"
        compare(work, times, 0.5, "ns", 1e9 / steps)


def one_adaptive_metropolis(both):
    call = "'adaptive_metropolis', z=11, n=14, budget=1000"
    times = [version.estimate(call, 50) for version in both]
    compare("one `adaptive_metropolis` estimate at budget 1,000", times, 0.2, "ms", 1e3)


def many_cells(both):
    """The release has only the smaller sweep, since its time grows with the square of the cells."""

    def sweep(version, cells):
        out, tiny = version.new_folder(), ("replicates=1", "budget=10", "report=false")
        seconds = version.run("-m", f"seed=range({cells})", *tiny, out=out)
        return seconds, (out / "manifest.json").stat().st_size / cells

    (few, size), (earlier, earlier_size) = (sweep(version, 100) for version in both)
    many, _ = sweep(both[0], 1000)
    compare("a sweep of 100 tiny cells", [few, earlier], 1)
    row("its manifest, per cell", f"{size:.0f} bytes", f"{earlier_size:.0f} at {RELEASE}")
    ratio = f"{many.wall / few.wall:.1f} times as long"
    row("a sweep of 1,000", shown(many), f"{shown(few)} for 100", ratio, "at most 12")


@contextlib.contextmanager
def only_cores(count):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def second_core(both):
    """Whole commands of 200 replicates, with their start-up."""
    ours, release = both
    common = "-cd", HERE / "plugin", "report=false"
    method = *common, "methods=[]", "+methods.walk._target_=random_walk.RandomWalk", "budget=3000"
    problem = *common, "problem=normal_mean", "n=1000", "methods=[importance]", "budget=2e4"
    sweep = PLUG_IN_SWEEP.format(folder=str(HERE / "plugin"))
    ours.run(*problem, "replicates=1")  # which compiles
    works = {
        "a plug-in method": lambda: ours.run(*method),
        "the same from Python": lambda: ours.python(sweep, ours.new_folder())[1],
        "`importance` on a NumPy-only problem": lambda: ours.run(*problem),
    }
    on_two = {}
    for work, run in works.items():
        with only_cores(1):
            one = run()
        with only_cores(2):
            on_two[work] = two = run()
        ratio = f"{one.wall / two.wall:.2f} times as fast"
        row(f"{work}, on two cores", shown(two), f"{shown(one)} on one", ratio, "at least 1.7")
    with only_cores(2):
        times = [on_two["a plug-in method"], release.run(*method)]
    compare("that plug-in method, on two cores", times, 0.6)


# The first needs the empty caches, and fills them for the others.
ROWS = [first_run, later_run, one_metropolis, one_adaptive_metropolis, many_cells, second_core]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        both = versions(Path(folder))
        for measure in ROWS:
            if measure.__name__ in sys.argv or len(sys.argv) == 1:
                measure(both)
