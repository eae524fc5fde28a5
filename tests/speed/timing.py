"""Clocks and a memory gauge for whole commands."""

import os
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


def command(*arguments, cwd=None):
    """Seconds, and the peak memory in MB of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL, cwd=cwd)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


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
