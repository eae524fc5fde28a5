"""All of gridwalk from Python."""

import re
import subprocess
import sys
from pathlib import Path

import awkward
import nbformat
import numpy as np
import pandas as pd
import pytest
from faulty import Shifted
from gridwalk.experiments import UserError, estimate, load_study, sweep
from gridwalk.experiments.plan.essence import essence
from gridwalk.experiments.plan.keys import built_in_names
from gridwalk.experiments.plan.objects import pack, unpack
from gridwalk.methods.metropolis import Metropolis
from matplotlib.figure import Figure
from nbclient import NotebookClient
from omegaconf import OmegaConf
from scipy import stats

ROOT = Path(__file__).parents[2]
QUIET = {"report": False, "progress": False, "out": "study"}
TIMES = ["seconds", "seconds_alone"]


def same_numbers(one, other):
    runs = (study.runs.drop(columns=TIMES) for study in (one, other))
    pd.testing.assert_frame_equal(*runs, check_exact=True)


def test_a_sweep_is_the_study_of_the_command(lab, in_process):
    keys = "n=14,1e3 prior.a=1,2 budget=[50,200] replicates=5"
    assert lab.command(f"run -m {keys} report=false out=shell").returncode == 0
    config = {"n": [14, 1e3], "prior.a": np.array([1, 2]), "budget": [50, 200], "replicates": 5}
    study, shell = sweep(**config, **QUIET), load_study("shell")
    same_numbers(study, shell)
    assert study.manifest["jobs"] == shell.manifest["jobs"]
    again = sweep(**config, **QUIET | {"out": Path("shell")})
    assert again.runs["seconds"].tolist() == shell.runs["seconds"].tolist()


def test_an_object_or_a_class_gives_the_numbers_of_its_name(lab, in_process):
    methods = {"name": "metropolis", "class": Metropolis, "object": Metropolis(0.3)}
    first, *others = (
        sweep(methods=[method], proposal_sd=0.3, replicates=4, **QUIET | {"out": out}).runs["mean"]
        for out, method in methods.items()
    )
    assert all(other.tolist() == first.tolist() for other in others)


def test_objects_that_differ_in_anything_are_cells_of_their_own(lab, in_process):
    class Coin(awkward.Problem):
        n, z = 2.5, 0.5  # no counts, despite their names

        def target(self, data):
            return awkward.flips(self.z, self.n)

        def truth(self, data):
            return awkward.flips_truth(self.z, self.n)

    coins = [Coin(), Coin()]
    for coin, n in zip(coins, (2.5, 7.5)):
        coin.n, coin.z, coin.prior_shape = n, 0.5, stats.beta(1, 1)
    for _ in range(2):
        np.random.random()  # noqa: NPY002  scipy.stats refers to this generator
        summary = sweep(problem=coins, methods={"fine": "grid"}, replicates=2, **QUIET).summary
        assert summary[["problem.n", "true_mean"]].to_numpy().tolist() == [[2.5, 0.3], [7.5, 0.15]]


def test_a_web_of_objects_is_fingerprinted_once_each():
    nodes = [[i] for i in range(60)]
    for node in nodes:
        node += nodes
    before = essence(nodes)
    nodes[-1][0] = -1
    assert essence(nodes) != before


def test_a_changed_constant_of_an_imported_class_is_not_lost_quietly(monkeypatch):
    monkeypatch.setattr(Shifted, "scale", 5, raising=False)
    packed = pack("methods", Shifted())
    monkeypatch.setattr(Shifted, "scale", 1)  # as a fresh import has it
    with pytest.raises(UserError, match=r"Shifted\.scale is 5 here, but 1"):
        unpack("methods", packed)


def test_a_key_with_the_name_of_a_column_keeps_its_values(lab, in_process):
    config = {"methods.shifted.nats": "${units}", "units": pd.Series([8, 16])}
    summary = sweep(methods=[Shifted], replicates=3, **config, **QUIET).summary
    assert (
        summary["config.units"].tolist() == summary["log_evidence_error_median"].tolist() == [8, 16]
    )


def test_a_class_takes_swept_settings_and_a_list_may_be_one_setting(lab, in_process):
    config = {"methods.shifted.nats": [0, 2], "prior": "mixture", "prior.weights": [1, 3]}
    summary = sweep(methods=[Shifted], replicates=2, **config, **QUIET).summary
    assert summary["log_evidence_error_median"].round(6).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"z": [3, 15]}, "z must not exceed n"),
        ({"n": "many"}, "many"),
        ({"n": []}, "n is empty"),
        ({"N": 20}, r"did you mean n\?"),
        ({"data.outcom": "y"}, r"did you mean data\.outcome\?"),
        ({"methods.emcee.burn_in": 0.2}, "methods.emcee"),
        ({"methods": ["magic"]}, "there is no 'magic'"),
        ({"methods": [Shifted(), Shifted(1)]}, "two are called shifted"),
        ({"methods": [Shifted()], "methods.shifted.sd": 2}, "on the object itself"),
        ({"methods": [awkward.Table()]}, "has no estimate"),
        ({"methods": [lambda target, budget, rng: None]}, "not a function"),
        ({"problem": awkward.Table(), "n": 5}, "n does not apply to problem=table"),
        ({"problem": "bioassay", "prior": "triangle"}, "prior does not apply"),
        ({"data.file": "flips.csv", "n": 5}, "n does not apply to data.file"),
        ({"hydra/launcher": "joblib"}, "gridwalk run"),
    ],
)
def test_errors_are_exceptions_before_any_work(lab, in_process, config, message):
    Path("flips.csv").write_text("y\n1\n0\n")
    with pytest.raises(UserError, match=message) as raised:
        sweep(**config, **QUIET)
    assert "\n" not in str(raised.value) and not Path("study").exists()


@pytest.mark.parametrize("name", sorted({*built_in_names("experiment")} - {"suite_rivals"}))
@pytest.mark.slow
def test_every_experiment_runs(lab, in_process, name):
    """At the two ends of each swept number. The slow rivals' is among the heavy tests."""
    config = OmegaConf.load(ROOT / f"conf/experiment/{name}.yaml")
    swept = OmegaConf.select(config, "hydra.sweeper.params", default={})
    values = {key: text.split(",") for key, text in swept.items() if "/" not in key}
    ends = {key: [float(own[0]), float(own[-1])] for key, own in values.items()}
    study = sweep(experiment=name, replicates=1, budget=200, **ends, **QUIET)
    assert not study.partial and study.summary[["ok", "unreliable"]].any(axis=None)
    assert not study.runs["note"].str.contains("Error").any()
    assert (study.summary["cell"].nunique() > 1) == (name != "kruschke")


def test_parameters_are_named_and_scored_one_by_one(lab, in_process):
    study = sweep(problem=awkward.Table, methods=["importance"], replicates=5, **QUIET)
    table, first = study.parameters, study.runs.iloc[0]
    assert table["parameter"].tolist() == ["left", "=right"]
    assert table["true_mean"].tolist() == [0.75, -1.5] and table["mean"][0] == pytest.approx(
        first["mean"]
    )
    assert table["mean_error"].tolist() == pytest.approx(
        abs(table["mean"] - [0.75, -1.5]) / 0.5, 1e-5
    )
    assert table["mean_error"].max() == pytest.approx(first["mean_error"], 1e-5)
    assert table["mean_error_median"].max() <= study.summary["mean_error_median"].item() + 1e-6
    assert ",'=right," in Path("study/parameters.csv").read_text()


def test_the_first_replicates_draws_are_kept_and_more_on_request(lab, in_process):
    config = {"n": [14, 100], "budget": 3000, "replicates": 4, **QUIET}
    study = sweep(**config)
    assert study.draws("metropolis", n=14).values.shape == (1, 900, 1)
    for method, keys, message in [
        ("metropolis", {}, "choose n"),
        ("metropolis", {"n": 14, "replicate": 3}, "draws.replicates"),
        ("analytic", {"n": 14}, "no draws"),
        ("metropolis", {"n": 15}, "n=15"),
    ]:
        with pytest.raises(UserError, match=message):
            study.draws(method, **keys)
    more = sweep(**config, **{"draws.replicates": 4, "draws.size": 5000})
    pd.testing.assert_frame_equal(more.runs, study.runs)
    draws = more.draws("metropolis", n=100, replicate=3)
    row = more.runs.query("method == 'metropolis' and n == 100 and replicate == 3").squeeze()
    assert draws.values.shape == (1, 2700, 1) and draws.values.mean() == pytest.approx(row["mean"])
    assert list(draws.to_arviz().posterior.data_vars) == ["theta"]


def test_figures_come_by_name(lab, in_process):
    study = sweep(z=11, replicates=2, **QUIET | {"report": True})
    assert sorted(study.figures) == sorted(path.stem for path in Path("study").glob("*/*.png"))
    assert isinstance(study.figure("posteriors"), Figure)
    with pytest.raises(UserError, match="it has priors, posteriors, errors"):
        study.figure("nothing")


def test_estimate_takes_a_target_or_a_prior_or_problem_by_name():
    triangle = estimate("adaptive_grid", z=11, n=14, prior="triangle", budget=1e5)
    assert triangle.log_evidence == pytest.approx(-8.6117255314672, abs=1e-6)
    bioassay = estimate("adaptive_grid", problem="bioassay", budget=1e5)
    assert bioassay.log_evidence == pytest.approx(-9.79715820948, abs=1e-6)
    assert bioassay.names == bioassay.draws.names == ("alpha", "beta")
    assert estimate("grid", z=1, n=2).draws.names == ("theta",)
    coins = estimate("analytic", problem="coins", z=2, n=7, a=3, **{"problem.dim": 3, "prior.b": 3})
    assert coins.mean == pytest.approx([5 / 13] * 3)
    given = estimate(Metropolis(0.3), target=awkward.flips(11, 3), budget=500)
    assert given.mean == estimate("metropolis", z=11, n=14, proposal_sd=0.3, budget=500).mean
    assert estimate("grid", target=awkward.flips(11, 3)).sd == pytest.approx(stats.beta.std(12, 4))
    for wrong in ({"problem": "bioassay", "z": 1}, {"target": awkward.flips(1, 1), "n": 3}):
        with pytest.raises(UserError, match="does not apply"):
            estimate("grid", **wrong)


SCRIPT = """
from gridwalk.experiments import sweep
from gridwalk.methods import Estimate
from scipy.stats import norm
{comment}
GUESSES = [0.5, {guess}]

def guess(target):
    import helper
    return GUESSES[int(target.data[0, 0] > 100)] + norm.ppf(0.5)

class Guess:
    def estimate(self, target, budget, rng):
        return Estimate(mean=guess(target))

print(len(sweep(methods=[Guess()], replicates={replicates}, report=False, out="study").runs))
"""


@pytest.mark.slow
def test_a_scripts_class_resumes_in_a_new_process_until_it_changes(lab):
    def run(**parts):
        Path("script.py").write_text(SCRIPT.format(**{"comment": "", "guess": 0.6} | parts))
        return subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)

    Path("helper.py").touch()
    first = run(replicates=2)
    assert first.stdout == "2\n" and "2/2" in first.stderr
    assert run(replicates=3, comment="# moved\n\n").stdout == "3\n"
    assert "the code of method guess has changed" in run(replicates=4, guess=0.7).stderr
    Path("helper.py").write_text("EDITED = 1")
    assert "the code of method guess has changed" in run(replicates=4).stderr


@pytest.mark.slow
def test_the_guide_runs_in_a_jupyter_kernel(lab):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, blocks)))
    NotebookClient(notebook, timeout=170).execute()
    outputs = [output for cell in notebook.cells for output in cell.outputs]
    pages = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert "Study in" in pages and "Estimate: ok" in pages
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert any("estimates/s" in output.get("text", "") for output in outputs)
    own = load_study("own").summary.set_index("method")
    assert own.loc["priorsampling", "log_evidence_error_median"].max() < 0.1
