"""Models and densities that are named by text, or given as objects."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from gridwalk.experiments import UserError, estimate, load_study, sweep
from gridwalk.methods import Target
from scipy import stats
from scipy.special import betaln

QUICK = {"methods": ["importance"], "replicates": 2, "report": False, "progress": False, "out": "s"}
PLANE = [(-np.inf, np.inf)] * 2
MINE = """
import os
import numpy as np
from gridwalk.methods import Target

def coin(z):
    def log_likelihood(theta):
        return z * np.log(theta[:, 0]) + float(os.environ.get("TAILS", 3)) * np.log1p(-theta[:, 0])
    return Target([(0, 1)], lambda theta: 0 * theta[:, 0], log_likelihood)

five = coin(5)

def from_file():
    return coin(float(open("z.txt").read()))

def broken():
    return nothing

def ramp(theta):
    return theta

doubled = Target([(0, 1)], lambda theta: 0 * theta[:, 0] + np.log(2), lambda theta: theta[:, 0])
"""


@pytest.fixture(autouse=True)
def mine(lab, in_process):
    Path("mine.py").write_text(MINE)
    Path("z.txt").write_text("9")
    yield
    sys.modules.pop("mine", None)


def named(*models):
    return sweep(problem="numpy", **{"problem.model": [f"mine.{m}" for m in models]}, **QUICK)


def test_named_models_are_swept_and_never_pooled_once_changed():
    runs = named("five", "from_file").runs.query("replicate == 0")
    assert runs["problem.model"].tolist() == ["mine.five", "mine.from_file"]
    assert runs["log_evidence"].tolist() == pytest.approx(betaln([6, 10], 4), abs=0.02)
    Path("mine.py").write_text(f"# a comment\n{MINE}")
    assert named("five").runs["seconds"][0] == runs["seconds"].iloc[0]
    Path("z.txt").write_text("8")
    with pytest.raises(UserError, match=r"z\.txt, which a plug-in reads, has changed"):
        named("from_file")
    Path("mine.py").write_text(MINE.replace("coin(5)", "coin(6)"))
    with pytest.raises(UserError, match=r"problem\.model=mine\.five has changed"):
        named("five")


@pytest.mark.slow
def test_a_change_that_no_hash_sees_is_found_by_its_numbers(monkeypatch):
    named("five")
    monkeypatch.setenv("TAILS", "4")
    with pytest.raises(UserError, match="no longer gives the numbers"):
        named("five")


@pytest.mark.slow
def test_so_is_one_in_a_model_that_python_gave(monkeypatch):
    def log_likelihood(theta):
        return float(os.environ.get("HEADS", 3)) * np.log(theta[:, 0])

    model = Target([(0, 1)], lambda theta: 0 * theta[:, 0], log_likelihood)
    seconds = sweep(problem=model, **QUICK).runs["seconds"].tolist()
    assert sweep(problem=model, **QUICK).runs["seconds"].tolist() == seconds
    monkeypatch.setenv("HEADS", "4")
    with pytest.raises(UserError, match="no longer gives the numbers"):
        sweep(problem=model, **QUICK)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"problem": "numpy"}, r"problem\.model is missing"),
        ({"problem": "numpy", "problem.model": "mine.py"}, r"must be like mine\.f"),
        ({"problem": "numpy", "problem.model": "yours.f"}, r"yours\.py is not in this folder"),
        ({"problem": "numpy", "problem.model": "mine.six"}, "has no attribute 'six'"),
        ({"problem": "numpy", "problem.model": "mine.np"}, "must be a Target"),
        ({"problem": "numpy", "problem.model": "mine.broken"}, r"NameError.*mine\.py, line 17"),
        ({"problem": "numpy", "problem.model": "mine.doubled"}, "prior is not normalised"),
        ({"problem": "pymc", "problem.model": "mine.five"}, "extra `pymc`"),
        ({"prior.density": "mine.ramp"}, "needs prior=custom"),
        ({"prior": np.sqrt, "prior.density": "mine.ramp"}, "leave one out"),
        ({"problem": {"first": "coin"}}, "a dict names only models"),
    ],
)
def test_a_fault_is_one_line_before_any_work(monkeypatch, config, message):
    monkeypatch.setitem(sys.modules, "pymc", None)
    monkeypatch.delitem(sys.modules, "gridwalk.experiments.problems.models.pymc_model", False)
    with pytest.raises(UserError, match=message) as raised:
        sweep(**config, **QUICK)
    assert "\n" not in str(raised.value) and not Path("s").exists()


def normal(theta):
    return stats.norm.logpdf(theta).sum(axis=1)


def one_at_a_time(u):
    u[0] = stats.norm.ppf(u[0])
    return u


@pytest.mark.parametrize(
    ("part", "function"),
    [
        ("log_prior", lambda theta: stats.norm.logpdf(theta).sum()),
        ("log_likelihood", lambda theta: -(theta[0] ** 2) - theta[1] ** 2),
        ("log_likelihood", lambda theta: -(theta[:, 0] ** 2) - np.sum(theta[:, 1:] ** 2)),
        ("gradient", lambda theta: -2 * theta * np.ones_like(theta).cumsum(axis=0)),
        ("prior_transform", one_at_a_time),
    ],
)
def test_a_function_of_one_point_is_refused(part, function):
    target = Target(PLANE, **{"log_prior": normal, "log_likelihood": normal, part: function})
    with pytest.raises(UserError, match=rf"{part} .*\[points, dim\]"):
        sweep(problem=target, **QUICK)
    with pytest.raises(UserError, match=rf"{part} .*\[points, dim\]"):
        estimate("metropolis", target=target)


@pytest.mark.slow
def test_a_target_resumes_after_use_until_its_data_changes():
    def target(y):
        return Target(PLANE, normal, lambda theta, y: normal(y - theta), data=y)

    first = sweep(problem={"near": (near := target([1, 2]))}, **QUICK).runs
    near.log_density_and_gradient([0, 0])
    both = sweep(problem={"near": near, "far": target([3, 2])}, **QUICK).runs
    assert both["problem.model"].tolist() == ["near"] * 2 + ["far"] * 2
    assert both["seconds"][:2].tolist() == first["seconds"].tolist()
    with pytest.raises(UserError, match=r"problem\.model=near has changed"):
        sweep(problem={"near": target([1, 2.5])}, **QUICK)


@pytest.mark.slow
def test_a_density_draws_its_own_data_and_serves_each_group_of_a_file():
    runs = sweep(prior=lambda theta: theta > 0.9, n=1e9, **QUICK | {"replicates": 5}).runs
    assert runs["z"].nunique() == 5 and runs["z"].min() > 0.9e9
    Path("flips.csv").write_text("y,arm\n1,a\n0,a\n1,b\n")
    config = {"data.file": "flips.csv", "data.by": "arm", **QUICK, "out": "file"}
    assert sweep(prior=lambda theta: theta, **config).summary["true_mean"].tolist() == (
        pytest.approx([3 / 5, 3 / 4])
    )


@pytest.mark.slow
def test_the_command_gives_a_bayes_factor_between_a_density_and_a_built_in_prior(lab):
    keys = "prior=beta,custom prior.density=mine.ramp z=[6,2] n=[8,7] methods=[grid]"
    result = lab.command(f"run -m {keys} replicates=1 report=false out=c")
    assert (result.returncode, result.stderr) == (0, "")
    factors = load_study("c").bayes_factors.query("denominator == 'beta'")
    assert factors["true_bayes_factor"].item() == pytest.approx(2 * 7 / 10 * 2 * 3 / 9)
