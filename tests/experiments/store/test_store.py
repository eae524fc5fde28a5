"""Studies grow, and never mix, lose or recompute results."""

from pathlib import Path

import pandas as pd
import pytest
from gridwalk.experiments import load_study
from gridwalk.experiments.checks import UserError
from gridwalk.experiments.plan import fingerprint
from gridwalk.experiments.report.page import write_report
from gridwalk.experiments.run import task
from gridwalk.experiments.run.work import Work
from gridwalk.experiments.store.folder import Store

ORDER = ["n", "proposal_sd", "method", "budget", "replicate"]


def numbers(runs):
    return runs.drop(columns=["seconds", "seconds_alone", "cell"]).sort_values(
        ORDER, ignore_index=True
    )


def test_extending_computes_only_what_is_new_and_matches_one_run(lab):
    before = lab.study("methods=[metropolis] replicates=7").runs
    cells = ["replicates=30 budget=[50,1000]", "replicates=30 budget=[50,1000] proposal_sd=0.3"]
    after = lab.study(*cells).runs
    assert len(before.merge(after, on=[*ORDER, "seconds"])) == 7
    grids = after.query("method == 'grid'").groupby(["budget", "replicate"])["seconds"]
    assert (grids.size() == 2).all() and (grids.nunique() == 1).all()
    fresh = lab.study(*cells[::-1], out="fresh").runs
    pd.testing.assert_frame_equal(numbers(after), numbers(fresh), check_exact=True)


def test_threads_and_batch_size_change_no_number(lab, monkeypatch):
    cell = "problem=coins budget=6000 replicates=37 methods=[grid,metropolis,adaptive_metropolis]"
    together = lab.study(cell, threads=3).runs
    monkeypatch.setattr(task, "_BATCH_NUMBERS", 1)
    alone = lab.study(cell, out="alone").runs
    pd.testing.assert_frame_equal(numbers(together), numbers(alone), check_exact=True)


def test_methods_share_data_and_replicates_draw_their_own(lab):
    z = lab.study("n=1e6 replicates=9").runs.pivot(index="replicate", columns="method", values="z")
    assert (z.nunique(axis=1) == 1).all() and z["grid"].nunique() == 9


def test_other_settings_become_columns(lab):
    lab.study("replicates=3")
    lab.study("replicates=3 methods.metropolis.burn_in=0.5")
    lab.study("replicates=3 methods=[adaptive_grid]")
    study = lab.study("replicates=3 seed=1")
    sizes = study.summary.groupby(["seed", "methods.metropolis.burn_in"]).size()
    assert sizes.to_dict() == {(0, 0.1): 4, (0, 0.5): 4, (1, 0.1): 3}
    assert (study.summary["replicates"] == 3).all()


def test_keys_that_changed_together_are_both_named(lab):
    study = lab.study("replicates=40", "replicates=40 n=1e7 proposal_sd=0.01")
    assert "over n, proposal_sd" in " ".join(study.manifest["printout"]) and study.crossover.empty


def test_a_methods_own_proposal_sd_is_a_column_and_is_not_tuned(lab):
    cells = [f"replicates=4 proposal_sd={sd} methods.metropolis.proposal_sd=0.1" for sd in (0.1, 1)]
    study = lab.study(*cells)
    assert set(study.summary["methods.metropolis.proposal_sd"]) == {0.1} and study.tuning.empty


def test_given_and_drawn_data_are_not_pooled(lab):
    summary = lab.study("replicates=3", "replicates=3 z=11").summary
    assert summary["z"].fillna(-1).tolist() == [-1] * 3 + [11] * 3


def test_a_folder_with_other_things_is_never_cleaned(lab):
    Path("study").mkdir()
    Path("study/notes.txt").write_text("mine")
    Path("study/summary.csv").write_text("also mine")
    with pytest.raises(UserError, match=r"has a summary\.csv"):
        lab.study("replicates=2")
    Path("study/summary.csv").rename("study/other.csv")
    lab.study("replicates=2")
    assert (
        Path("study/notes.txt").read_text() + Path("study/other.csv").read_text() == "minealso mine"
    )


def test_a_study_that_was_never_gathered_opens_as_partial(lab):
    jobs, store = [lab.job("replicates=4"), lab.job("replicates=4 n=20")], Store("study")
    store.register(jobs)
    Work().run(jobs[0], store, 1)
    study = load_study("study")
    assert study.notice == "This study is partial: 12 of 24 estimates."
    assert len(study.summary) == 3 and not Path("study/runs.parquet").exists()
    assert write_report(store) == study.notice
    assert study.notice in Path("study/report.html").read_text()


def test_looking_up_a_task_does_not_read_every_other_one(lab):
    store = Store("study")
    keys = [fingerprint.digest(i) for i in range(2000)]
    for key in keys:
        store.parts.path(key, range(2)).parent.mkdir(parents=True, exist_ok=True)
        store.parts.path(key, range(2)).touch()
    [piece] = store.parts.of(keys[0])
    assert len(store.parts.all()) == 2000 and len(list(piece.path.parent.iterdir())) < 30


def test_printed_counts_add_up(lab):
    cells = [f"n={n} proposal_sd={sd} replicates=20" for n in (14, 1e7) for sd in (0.01, 1)]
    study = lab.study(*cells)
    lines = study.manifest["printout"]
    doubted = study.runs.query("status == 'unreliable'").groupby("method").size()
    assert f"grid: {doubted['grid'] // 2} of 40 unreliable" in " ".join(lines)
    at = lines.index(f"metropolis: {doubted['metropolis']} of 80 unreliable")
    reasons = [int(line.split(":")[0]) for line in lines[at + 1 : at + 5] if line.startswith(" ")]
    assert len(reasons) > 1 and sum(reasons) == doubted["metropolis"]
