"""Clocks and a memory gauge for whole commands."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

GRIDWALK = str(Path(sys.executable).with_name("gridwalk"))
HERE = Path(__file__).parent


def best_of(repeats, function):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


# A child starts with its parent's peak memory, so a small process stands between them.
GAUGE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def command(*arguments):
    """Seconds, and the peak memory in MB of the largest process."""
    output = subprocess.check_output([sys.executable, "-S", "-c", GAUGE, *map(str, arguments)])
    return tuple(map(float, output.split()))


def fastest(repeats, *arguments):
    return min(command(*arguments)[0] for _ in range(repeats))


def fresh_run(*overrides, report=False):
    with tempfile.TemporaryDirectory() as folder:
        return command(GRIDWALK, "run", *overrides, f"report={report}", f"out={folder}/study")


def per_replicate(few, many, *overrides):
    """What each added replicate costs through the command line, without the start-up."""
    times = [
        min(fresh_run(*overrides, f"replicates={count}")[0] for _ in range(2))
        for count in (few, many)
    ]
    return (times[1] - times[0]) / (many - few)


def row(work, ours, peer="", ratio="", target=""):
    print(f"| {work} | {ours} | {peer} | {ratio} | {target} |", flush=True)
