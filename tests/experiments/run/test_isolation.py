"""No method reaches another's results, and a problem's faults are the problem's."""

from pathlib import Path

import awkward
import numpy as np
import pandas as pd
import pytest
from faulty import Faulty, FaultyBatch
from gridwalk.experiments import UserError, sweep

QUIET = {"report": False, "progress": False, "out": "study"}


def numbers(study, method):
    rows = study.runs.query("method == @method")
    return rows.drop(columns=["seconds", "seconds_alone"]).reset_index(drop=True)


def test_a_vandal_changes_nothing_for_the_others(lab, in_process):
    honest = ["grid", "analytic", "metropolis"]
    study = sweep(methods=[Faulty("vandal"), *honest], replicates=9, **QUIET)
    alone = sweep(methods=honest, replicates=9, **QUIET | {"out": "alone"})
    assert set(numbers(study, "faulty")["status"]) == {"ok"}
    for method in honest:
        expected = numbers(alone, method)
        pd.testing.assert_frame_equal(numbers(study, method), expected, check_exact=True)
    assert Path.cwd() == lab.folder and np.geterr()["divide"] == "warn"


def test_a_reused_array_is_copied_and_an_unbound_method_is_named(lab):
    study = lab.study("methods=[faulty,grid,analytic] methods.faulty.fault=reuse replicates=20")
    assert numbers(study, "faulty")["mean_error"].max() < 1e-12
    assert "Do not trust faulty, which the budget did not bind" in repr(study)


@pytest.mark.parametrize(
    ("fault", "note"),
    [
        ("raise", "odd data"),
        ("no_number", "NaN"),
        ("overspend", "1001 evaluations of 1000"),
        ("shape", "shape"),
        ("draws", "must be a Draws"),
    ],
)
def test_a_faulty_estimator_gives_failed_rows_and_loses(lab, fault, note):
    study = lab.study(f"methods=[faulty,metropolis] methods.faulty.fault={fault} replicates=20")
    runs = study.runs.query("method == 'faulty'")
    expected = runs["z"] % 2 == 1 if fault == "raise" else runs["z"].notna()
    assert (runs["status"] == "failed").tolist() == expected.tolist()
    assert runs.loc[expected, "note"].str.contains(note).all()
    verdict = study.verdicts.query("quantity == 'mean' and method == 'faulty'").squeeze()
    assert (verdict.pairs, verdict.win_rate) == (20, pytest.approx(1 - expected.mean()))


WITH_ONE_ZERO = {"n": 6, "replicates": 8, "seed": 0, **QUIET}


@pytest.mark.parametrize("kind", [Faulty, FaultyBatch])
@pytest.mark.slow
def test_a_method_that_kills_its_process_loses_only_those_replicates(lab, kind):
    runs = sweep(methods={"mortal": kind("die"), "grid": Faulty("none")}, **WITH_ONE_ZERO).runs
    mortal, grid = (rows for _, rows in runs.groupby("method", sort=False))
    assert (mortal["z"] == 0).any() and set(grid["status"]) == {"ok"} and len(grid) == 8
    assert (mortal["status"] == "failed").tolist() == (mortal["z"] == 0).tolist()
    assert mortal.loc[mortal["z"] == 0, "note"].str.contains(r"died \(Killed\)").all()
    assert mortal["mean"].dropna().tolist() == grid.loc[grid["z"] > 0, "mean"].tolist()


def test_a_single_kill_is_not_held_against_the_method(lab):
    runs = sweep(methods=[Faulty("killed")], replicates=4, **QUIET).runs
    assert Path("killed").exists() and runs["status"].tolist() == ["ok"] * 4


@pytest.mark.slow
def test_a_longer_timeout_redoes_only_the_rows_that_hit_it(lab):
    def run(timeout):
        return sweep(methods=[FaultyBatch("slow"), "grid"], timeout=timeout, **WITH_ONE_ZERO).runs

    short = run(0.7)
    hit = (short["method"] == "faultybatch") & (short["z"] == 0)
    assert hit.any() and (short["status"] == "failed").tolist() == hit.tolist()
    assert set(short.loc[hit, "note"]) == {"it ran for more than timeout=0.7 seconds"}
    long = run(60)
    assert set(long["status"]) == {"ok"} and long["timed_out"].isna().all()
    assert long.loc[~hit, "seconds"].tolist() == short.loc[~hit, "seconds"].tolist()


@pytest.mark.parametrize("problem", [awkward.Rectangle, awkward.Recycling, awkward.Table])
def test_each_data_set_is_scored_against_its_own_truth(lab, in_process, problem):
    runs = sweep(problem=problem, methods=["grid"], budget=1e4, replicates=12, **QUIET).runs
    assert runs["mean_error"].max() < 0.01 and runs["log_evidence_error"].max() < 0.01
    assert (runs["true_mean"].nunique() > 1) == (problem is not awkward.Table)


@pytest.mark.parametrize("problem", [awkward.Cauchy, awkward.OnlyEvidence])
def test_a_truth_is_used_for_what_it_covers(lab, in_process, problem):
    methods = ["importance", "adaptive_grid"]
    study = sweep(problem=problem, methods=methods, replicates=6, out="study", progress=False)
    assert not study.summary["failed"].any() and study.runs["log_evidence_error"].notna().all()
    assert set(study.verdicts["quantity"]) == {"log_evidence"}
    assert study.runs["mean_error"].isna().all() and Path("study/report.html").exists()


@pytest.mark.parametrize(
    ("problem", "cause"), [(awkward.Unnormalised, "prior"), (awkward.Unseeded, "only from rng")]
)
def test_a_problem_at_odds_with_itself_is_refused_before_the_race(lab, in_process, problem, cause):
    with pytest.raises(UserError, match=f"^problem: .*{cause}"):
        sweep(problem=problem, **QUIET)
    assert not Path("study").exists()
