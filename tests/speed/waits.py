"""What a user waits for, beside the first release. A row is a function in `ROWS`.

Give names of rows as arguments to print only those.
"""

import compileall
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

    def run(self, *overrides):
        """`gridwalk run`, into a new folder."""
        out = Path(tempfile.mkdtemp(dir=self.scratch)) / "study"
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


def compare(work, times, target, unit="s", scale=1.0):
    """`times` are ours and the release's."""
    ours, release = times
    cells = (f"{t.wall * scale:.3g} {unit} ({t.cpu * scale:.3g} of CPU)" for t in times)
    ratio = f"{ours.wall / release.wall:.2f} of the time ({ours.cpu / release.cpu:.2f} of the CPU)"
    row(work, next(cells), f"{next(cells)} at {RELEASE}", ratio, f"at most {target}")


def first_run(both):
    compare("the first `gridwalk run`", [version.run() for version in both], 0.5)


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


ROWS = [first_run, one_metropolis, one_adaptive_metropolis]  # the first needs the empty caches

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        both = versions(Path(folder))
        for measure in ROWS:
            if measure.__name__ in sys.argv or len(sys.argv) == 1:
                measure(both)
