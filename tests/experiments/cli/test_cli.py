"""What users type and what they read."""

import io
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from gridwalk.experiments import load_study
from gridwalk.experiments.checks import UserError
from gridwalk.experiments.cli import main as cli
from gridwalk.experiments.cli.mends import fit_slurm
from gridwalk.experiments.report.page import write_report
from gridwalk.experiments.run.work import Work
from gridwalk.experiments.store.folder import Store
from omegaconf import OmegaConf

ROOT = Path(__file__).parents[3]


@pytest.fixture
def table(capsys, monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gridwalk", "table", *map(str, arguments)])
        return cli.main(), *capsys.readouterr()

    return run


def test_run_table_report(lab, table):
    run = lab.command("run -m n=14,1e7 proposal_sd=0.01,1 replicates=40 report=false out=study")
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.startswith("Between grid and tuned metropolis at budget 1,000, ")
    assert not Path("study/figures").exists()
    _, pivot, _ = table("study", "pivot", "-f", "csv")
    assert pd.read_csv(io.StringIO(pivot))["proposal_sd=0.01"].round().tolist() == [1, 0]
    _, text, _ = table("study", "-w", "n>=1e6", "method=grid,analytic", "-f", "markdown")
    assert len(text.splitlines()) == 6 and "metropolis" not in text
    assert table("study", "verdicts", "-o", "out.tex")[0] == 0
    assert r"\toprule" in Path("out.tex").read_text()
    for wrong in (["-o", "out.tex"], ["-w", "nope=1"], ["-w", "n=many"], ["-c", "nope"]):
        code, _, error = table("study", *wrong)
        assert code == 1 and error.count("\n") == 1

    Path("study/runs.parquet").unlink()  # the tables alone are enough
    assert lab.command("report study").returncode == 0
    figures = {path.name for path in Path("study/figures").iterdir()}
    assert {
        "win_map_mean.png",
        "win_map_log_evidence.pdf",
        "error_by_n.png",
        "mixing.png",
    } <= figures
    page = Path("study/report.html").read_text()
    assert "gridwalk run -m n=14,1e7" in page and not re.search(r'(src|href)="(?!data:)', page)


@pytest.mark.parametrize(
    ("overrides", "named"),
    [
        ("z=15", "z must not exceed n"),
        ("n=-1", "n must"),
        ("n=2.5", "n must"),
        ("proposal_sd=0", "proposal_sd"),
        ("proposal_sd=nan", "proposal_sd"),
        ("prior.a=inf", "prior.a"),
        ("prior.b=-1", "prior.b"),
        ("budget=[10,1e12]", "budget"),
        ("replicates=0", "replicates"),
        ("problem=coins problem.dim=1.5", "problem.dim"),
        ("problem=bioassay z=3", "z does not apply"),
        ("methods.metropolis.burn_in=1", "methods.metropolis.burn_in"),
        ("methods.metropolis.evidence=magic", "methods.metropolis.evidence"),
        ("methods.grid._target_=nowhere.Grid", "nowhere.Grid"),
        ("data.file=x.csv z=3", "data.file and z"),
        ("timeout=0", "timeout"),
        ("draws.size=0", "draws.size"),
        ("+methods.grid.prior_mas=0.9", "did you mean methods.grid.prior_mass"),
        ("data.by=s", "data.by needs data.file"),
    ],
)
def test_bad_settings_name_their_key(lab, overrides, named):
    with pytest.raises(UserError, match=named):
        Work().check([lab.job(overrides)])


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("run -m n=14,5 z=11 out=study", "z=11 and n=5"),
        ("run methods=[grid,magic] out=study", "magic"),
        ("run seed=many out=study", "seed=many"),
        ("run z=15 out=study", "z=15"),
        ("run -m problem=hierarchical,bioassay prior.a=5 out=study", "prior does not apply"),
        ("run burn_in=0 out=study", "did you mean methods.metropolis.burn_in"),
        ("run +burn_in=0 out=study", "did you mean methods.metropolis.burn_in?"),
        ("run -m +N=20,30 out=study", "did you mean n?"),
        ("run -m hydra.sweeper.max_batch_size=1 n=10,20,-1 out=study", "n must"),
        ("run -m n=range(5,5) out=study", "the sweep is empty"),
        ("run -cn nothing", "no config 'nothing'"),
        ("run hydra/launcher=submitit_slurm out=study", "needs -m"),
        ("run 'data.outcome=# of Orders'", "type \"data.outcome='# of Orders'\""),
        ("report study", "holds no study"),
    ],
)
def test_bad_input_is_one_line_before_any_work(lab, command, named):
    result = lab.command(command)
    assert result.returncode == 1 and named in result.stderr and result.stderr.count("\n") == 1
    assert not list(lab.folder.iterdir())


def test_names_stay_text(lab, table):
    names = ["=1+1", "<script>alert(1)</script>", r"$\nope{a}_b$", "NA", "007", "'quoted", "a|b"]
    pd.DataFrame({"g": names, "y": 1}).to_csv("odd.csv", index=False)
    study = lab.study("data.file=odd.csv data.by=g replicates=3 methods=[grid]")
    assert set(study.summary["group"]) == set(study.runs["group"]) == set(names)
    assert ",'=1+1," in Path("study/summary.csv").read_text()
    assert ",'=1+1," in table("study", "runs", "-f", "csv")[1]
    assert r"\$\textbackslash{}nope\{a\}\_b\$" in table("study", "-f", "latex")[1]
    assert r"a\|b" in table("study", "-f", "markdown")[1]
    Path("odd.csv").unlink()
    write_report(Store("study"))  # as mathematics, the name would not parse
    assert "&lt;script&gt;alert" in Path("study/report.html").read_text()
    assert "<script>alert" not in Path("study/report.html").read_text()


def test_the_published_textbook_study_redraws(lab):
    shutil.copytree(ROOT / "results/kruschke", "copy", ignore=shutil.ignore_patterns("figures"))
    write_report(Store("copy"))
    assert Path("copy/figures/posteriors.png").stat().st_size > 10_000
    assert (
        Path("copy/findings.md").read_text() == (ROOT / "results/kruschke/findings.md").read_text()
    )


def test_paths_and_keys_mean_what_was_typed(lab):
    Path("out").mkdir()
    Path("methods").mkdir()
    spec = "_target_: gridwalk.methods.grid.Grid\nprior_mass: ${mass}\n"
    Path("methods/mine.yaml").write_text(f"# @package methods.mine\n{spec}")
    Path("trial.csv").write_bytes("# of Orders,city\n1,Orléans\n0,Nîmes\n".encode("cp1252"))
    data = "data.file=trial.csv data.encoding=cp1252 \"data.outcome='# of Orders'\" data.by=city"
    flags = "-cd . hydra.job.chdir=true -m hydra.sweeper.max_batch_size=1"
    result = lab.command(
        f"run {flags} methods=[mine] +mass=0.9,0.99 {data} replicates=2 report=false out=c"
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert set(load_study("c").summary["group"]) == {"Orléans", "Nîmes"}
    assert len(load_study("c").runs) == 8 and not list(Path("c/.work/hydra").glob("c"))


def test_version_and_tab_completion(lab):
    assert lab.command("--version").stdout == f"gridwalk {version('gridwalk')}\n"
    script = """
    eval "$(gridwalk -sc install=bash)"
    for line in "gridwalk ta" "gridwalk run prior=tri"; do
        COMP_LINE=$line; set -- $line; COMP_CWORD=$(($# - 1))
        $(complete -p gridwalk | cut -d' ' -f7); echo "${COMPREPLY[@]}"
    done"""
    output = subprocess.check_output(["bash", "-c", script], env=lab.environment, text=True)
    assert output.split() == ["table", "prior=triangle"]


def test_slurm_jobs_are_queued_again_and_arrays_keep_to_their_size():
    def sweeper(*typed):
        return SimpleNamespace(
            config=OmegaConf.create({"hydra": {"overrides": {"hydra": list(typed)}}}),
            launcher=SimpleNamespace(params={"max_num_timeout": 0}),
            max_batch_size=None,
            overrides=[list(range(2500))],
        )

    fit_slurm(default := sweeper())
    fit_slurm(chosen := sweeper("hydra.launcher.max_num_timeout=0"))
    assert default.launcher.params["max_num_timeout"] > chosen.launcher.params["max_num_timeout"]
    assert default.overrides == [[*range(1000)], [*range(1000, 2000)], [*range(2000, 2500)]]
