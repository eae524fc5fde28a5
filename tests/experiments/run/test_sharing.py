"""Helper processes change nothing but the time."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from gridwalk.experiments import sweep
from gridwalk.experiments.run import memory
from lingering import Lingering, LingeringBatch

QUIET = {"report": False, "progress": False}
MB = 2**20


def processes():
    """Those that ran an estimate since the last look. None may be left."""
    pids = set(map(int, Path("pids").read_text().split()))
    Path("pids").unlink()
    end = time.monotonic() + 20
    while left := [pid for pid in pids if is_running(pid)]:
        assert time.monotonic() < end, f"orphans: {left}"
        time.sleep(0.02)
    return pids


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def same_numbers(one, other):
    runs = (study.runs.drop(columns=["seconds", "seconds_alone"]) for study in (one, other))
    pd.testing.assert_frame_equal(*runs, check_exact=True)


def on_one_and_three(methods, **config):
    studies, counts = [], []
    for threads in (1, 3):
        studies.append(sweep(methods=methods, threads=threads, out=f"{threads}", **config, **QUIET))
        counts.append(len(processes()))
    same_numbers(*studies)
    return studies, counts


def test_three_cores_give_the_numbers_and_draws_of_one(lab):
    (one, three), counts = on_one_and_three(
        [Lingering()], replicates=45, **{"draws.replicates": 45}
    )
    assert counts == [1, 3]
    for replicate in range(45):
        draws = (study.draws("lingering", replicate).values for study in (one, three))
        assert np.array_equal(*draws)
    assert three.runs["seconds_alone"].notna().tolist() == [True] * 3 + [False] * 42


@pytest.mark.slow
def test_a_small_job_starts_no_helper_and_a_resumed_batch_is_shared(lab):
    config = {"methods": [LingeringBatch()], "threads": 2, "out": "study", **QUIET}
    sweep(replicates=12, **config)
    assert len(processes()) == 1
    assert sweep(replicates=250, **config).runs["replicate"].tolist() == list(range(250))
    assert len(processes()) == 2


@pytest.mark.slow
def test_a_method_with_randomness_of_its_own_keeps_its_numbers(lab):
    (_, three), _ = on_one_and_three([Lingering("own_rng")], replicates=45)
    assert three.runs["mean"].is_unique


@pytest.mark.slow
def test_a_library_with_threads_gets_a_fresh_process(lab):
    sweep(methods=[Lingering("thread")], replicates=120, threads=2, out="study", **QUIET)
    assert len(processes()) == 2


@pytest.mark.parametrize(
    ("habit", "note"),
    [
        ("die", "its process died (Killed), also when tried again"),
        ("hang", "it ran for more than timeout=0.6 seconds"),
    ],
)
@pytest.mark.slow
def test_a_death_or_a_hang_costs_only_its_replicate(lab, habit, note):
    config = {"replicates": 45, "seed": 2, "timeout": 0.6, "threads": 3, "out": "study"}
    runs = sweep(methods=[Lingering(habit)], **config, **QUIET).runs
    odd = runs["z"] == 0
    assert odd.any() and not odd[:8].any()  # so helpers are at work by then
    assert (runs["status"] == "failed").tolist() == odd.tolist() and len(runs) == 45
    assert set(runs.loc[odd, "note"]) == {note}
    processes()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_a_stopped_command_leaves_no_helper(lab, stop):
    method = "+methods.mine._target_=lingering.Lingering methods=[]"
    Path("pids").touch()
    run = lab.start(f"run -cd PLUGINS {method} replicates=5000 threads=3 out=study")
    while run.poll() is None and len(set(Path("pids").read_text().split())) < 3:
        time.sleep(0.02)
    run.send_signal(stop)
    _, errors = run.communicate(timeout=60)
    assert len(processes()) == 3 and "Traceback" not in errors


@pytest.mark.slow
def test_a_helper_forgets_a_vandal_and_reports_the_files_that_it_reads(lab, monkeypatch):
    monkeypatch.setenv("COMMAND_PID", str(os.getpid()))
    Path("table.txt").write_text("1")
    Path("elsewhere").mkdir()
    methods = {"vandal": Lingering("vandal"), "reader": Lingering("read")}
    study = sweep(methods=methods, replicates=45, threads=2, out="study", **QUIET)
    assert len(processes()) == 2 and set(study.runs["status"]) == {"ok"}
    assert list(study.manifest["files_read"]["method reader"]) == ["table.txt"]


@pytest.mark.parametrize(
    ("peak", "forked", "helpers"),
    [(200, True, 16), (300, True, 3), (700, True, 0), (400, False, 1)],
)
def test_helpers_fit_in_the_memory(monkeypatch, peak, forked, helpers):
    monkeypatch.setattr(memory, "_peak_and_libraries", lambda: (peak * MB, 100 * MB))
    assert memory.room_for_helpers(forked, resting=200 * MB, batch=0) == helpers
