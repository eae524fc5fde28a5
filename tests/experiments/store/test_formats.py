"""A study stored by a release opens whole in every later one."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from gridwalk.experiments import UserError, load_study, sweep
from gridwalk.experiments.report.finishing import finish
from gridwalk.experiments.report.page import write_report
from gridwalk.experiments.report.showing import show
from gridwalk.experiments.store.contents import TABLES
from gridwalk.experiments.store.folder import Store

STORED = Path(__file__).parent / "stored"


def stored(name):
    shutil.copytree(STORED / name, "old")
    return load_study("old")


@pytest.mark.parametrize("name", ["format_1", "format_2", "format_3"])
@pytest.mark.slow
def test_a_finished_study_keeps_every_number(lab, name):
    study = stored(name)
    assert len(study.runs) == 72 and not study.partial
    for path in Path("old").glob("*.csv"):
        written = pd.read_csv(path).select_dtypes("number").astype(float)
        found = study.table(path.stem)[written.columns].astype(float)
        pd.testing.assert_frame_equal(found, written)
    assert {study.table(name).columns[0] for name in TABLES} == {"problem"}
    exact = study.runs.query("method == 'analytic' and `prior.a` == 1")
    assert exact["log_evidence"].tolist() == pytest.approx([-8.605204068738951] * 12)
    assert study.parameters["true_mean"].round(9).isin([0.75, round(13 / 17, 9)]).all()
    for view in (*TABLES, "runs", "pivot"):
        show(Store("old"), view, [], None, None, None)
    before = {path: path.read_bytes() for path in Path("old").glob("*.*")}
    write_report(Store("old"))
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.parametrize("harm", ["delete", "halve"])
def test_a_format_1_table_is_rebuilt_from_its_rows(lab, capsys, harm):
    winners, path = stored("format_1").verdicts["winner"].tolist(), Path("old/verdicts.csv")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:90]))
    if harm == "delete":
        path.unlink()
    assert load_study("old").verdicts["winner"].tolist() == winners
    assert "old/verdicts.csv" in capsys.readouterr().err
    cited = Path("old/equal_time.csv").read_bytes()
    finish(Store("old"))
    assert cited in [path.read_bytes() for path in Path("old").rglob("equal_time*.csv")]


def test_a_format_1_study_that_was_killed_opens_and_is_gathered(lab):
    study = stored("format_1_killed")
    files = [Path("old/runs.parquet"), *Path("old/.work/parts").iterdir()]
    written = pd.concat(map(pd.read_parquet, files))
    assert study.notice == "This study is partial: 40 of 48 estimates."
    show(Store("old"), "summary", [], None, None, None)
    assert write_report(Store("old")) == study.notice
    for opened in (study, load_study("old")):
        assert sorted(opened.runs["mean"]) == sorted(written["mean"])
        assert set(opened.equal_time["note"]) == {"not timed alone"}
    assert "An earlier gridwalk" in Path("old/findings.md").read_text()
    with pytest.raises(UserError, match="earlier gridwalk"):
        sweep(out="old")


def test_a_later_format_is_refused(lab):
    manifest = stored("format_1").manifest
    Path("old/manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(UserError, match="upgrade gridwalk"):
        load_study("old")
