"""What the harness itself costs, and how time and memory grow."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from gridwalk.experiments import estimate
from timing import GRIDWALK, HERE, best_of, command, fastest, fresh_run, row


def versus(work, ours, peer, target):
    row(work, f"{ours:.3f} s", f"{peer:.3f} s", f"{ours / peer:.2f} of the time", target)


def used(work, usage, target=""):
    row(work, f"{usage[0]:.1f} s, {usage[1]:.0f} MB", target=target)


def overhead(folder):
    def sweep(jobs):
        return "-m", f"seed=range({jobs})", "replicates=1", "budget=10"

    def empty(jobs):
        script = HERE / "empty_job.py"
        return fastest(3, sys.executable, script, *sweep(jobs), f"out={folder}/e")

    def ours(jobs):
        return min(fresh_run(*sweep(jobs))[0] for _ in range(3))

    nothing = {jobs: empty(jobs) for jobs in (9, 63)}
    added = (ours(63) - ours(9)) / 54, (nothing[63] - nothing[9]) / 54
    versus("the harness, per job", *added, "at most 1.5")
    for jobs, peer in nothing.items():
        again = GRIDWALK, "run", *sweep(jobs), "report=false", f"out={folder}/{jobs}"
        command(*again)
        seconds = fastest(3, *again)
        versus(f"a finished study of {jobs} jobs again", seconds, peer, "at most 1.5")
    usage = fastest(5, GRIDWALK, "--help")
    pandas = fastest(5, sys.executable, "-c", "import pandas")
    versus("`gridwalk --help`", usage, pandas, "at most 1")


def growth():
    used("`gridwalk run` with its defaults", fresh_run(report=True))
    used(
        "the crossover study, with figures", fresh_run("+experiment=crossover", report=True), "30 s"
    )
    chain = "methods=[metropolis]", "budget=55556"
    for replicates in (10_000, 100_000):
        usage = fresh_run(*chain, "z=11", f"replicates={replicates}")
        used(f"{replicates:,} textbook runs", usage, "1 GB")
    used("10,000 of them at n = 1e9", fresh_run(*chain, "n=1e9", "replicates=1e4"))
    usage = fresh_run(chain[0], "z=11", "budget=555560", "replicates=1000")
    used("1,000 runs of ten times the budget", usage)
    grid = "methods=[grid]", "problem=coins", "problem.dim=4", "replicates=1"
    for budget in ("1e8", "1e9"):
        used(
            f"a grid of {budget} points in four dimensions",
            fresh_run(*grid, f"budget={budget}"),
            "1 GB",
        )


def from_python():
    for method in ("analytic", "grid", "metropolis"):
        calls = [partial(estimate, method, z=3, n=40, budget=budget) for budget in (100, 1e6)]
        small, large = (best_of(5, call) * 1e3 for call in calls)
        row(f"one `estimate` by {method}, budgets 100 and 1e6", f"{small:.1f} ms, {large:.1f} ms")


def large_study(folder):
    sweep = "+experiment=crossover", "replicates=1800", "hydra/launcher=joblib"
    command(GRIDWALK, "run", *sweep, "report=false", f"out={folder}/large")
    used("`table` on 1.02 million rows", command(GRIDWALK, "table", f"{folder}/large"), "3 s")
    used("`report` on them", command(GRIDWALK, "report", f"{folder}/large"), "30 s, 2 GB")


def large_file(folder):
    rng, path = np.random.default_rng(0), Path(folder) / "large.csv"
    schema = pa.schema({"user": pa.int64(), "variant": pa.string(), "converted": pa.int64()})
    with pyarrow.csv.CSVWriter(path, schema) as writer:
        for users in np.split(np.arange(10**7), 100):
            columns = [users, rng.choice(["A", "B"], len(users)), rng.integers(2, size=len(users))]
            writer.write(pa.table(columns, schema=schema))
    usage = fresh_run(f"data.file={path}", "data.by=variant", "data.outcome=converted")
    used("a whole run on a CSV file of ten million rows", usage, "5 s, 1 GB")


if __name__ == "__main__":
    fresh_run()  # compile first
    with tempfile.TemporaryDirectory() as scratch:
        overhead(scratch)
        large_file(scratch)
        growth()
        large_study(scratch)
    from_python()
