"""Models that Python hands to `sweep` and `estimate` themselves."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import numpyro
import numpyro.distributions as dist
import pymc as pm
import pytest
from gridwalk.experiments import UserError, estimate, sweep
from gridwalk.experiments.plan.compose import plan_sweep
from gridwalk.experiments.plan.essence import essence
from gridwalk.experiments.plan.jobs import Planner
from gridwalk.experiments.problems.models.pymc_model import PyMC
from scipy import stats

Y = np.array([1.2, 0.4, 1.9, 0.8, 1.1])
QUICK = {"methods": ["importance"], "replicates": 2, "report": False, "progress": False, "out": "s"}


def log_evidence(sd):
    return stats.multivariate_normal(cov=np.eye(len(Y)) + sd**2).logpdf(Y)


def normal(sd=1.0, y=Y, name="mu", law=pm.Normal, **options):
    with pm.Model() as model:
        pm.Normal("y", law(name, 0, sd, **options), 1, observed=pm.Data("values", y))
    return model


def numpyro_normal(sd):
    numpyro.sample("y", dist.Normal(numpyro.sample("mu", dist.Normal(0, sd)), 1), obs=Y)


def test_models_of_each_kind_are_swept_together(lab, in_process, quickly):
    def wide():
        return normal(3.0)

    models = [normal(1.0), normal(2.0), wide, partial(numpyro_normal, 4.0)]
    study = sweep(problem=models, **QUICK)
    summary = study.summary
    assert summary["problem"].tolist() == ["pymc"] * 3 + ["numpyro"]
    assert summary["problem.model"].tolist() == ["model 1", "model 2", "wide", "model 3"]
    found = study.runs.groupby("cell")["log_evidence"].mean().tolist()
    assert found == pytest.approx([log_evidence(sd) for sd in (1, 2, 3, 4)], abs=0.05)
    assert study.manifest["sources"]["the version of pymc"] == pm.__version__
    with pytest.raises(UserError, match=r"problem\.model=model 1 has changed"):
        sweep(problem=normal(1.0, Y + 1e-9), **QUICK)


@pytest.mark.parametrize("given", [lambda: normal(2.0), partial(numpyro_normal, 2.0)])
def test_estimate_takes_a_model(quickly, given):
    found = estimate("adaptive_grid", problem=given)
    assert found.names == ("mu",) and found.log_evidence == pytest.approx(log_evidence(2))


def test_a_problem_object_around_a_model_is_planned_like_any_object(quickly):
    jobs = plan_sweep({"problem": [PyMC(normal(1.0)), PyMC(normal(2.0))]}, Planner())[1]
    assert jobs[0].cases != jobs[1].cases


def test_estimate_gives_no_evidence_for_an_improper_prior(quickly):
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu"), 1, observed=Y)
    found = estimate("adaptive_grid", problem=model)
    assert found.mean == pytest.approx([Y.mean()])
    assert found.log_evidence is None and "no log p(D)" in found.note


@pytest.mark.parametrize("given", [normal, partial(numpyro_normal, 1.0)])
def test_a_model_can_go_without_a_truth(lab, in_process, quickly, given):
    study = sweep(problem=given, **QUICK, **{"problem.reference_budget": 0})
    assert set(study.runs["truth"]) == {"none"}


def test_a_model_that_cannot_be_raced_is_named(lab, in_process):
    with pm.Model() as model:
        pm.Normal("y", pm.Poisson("k", 2), 1, observed=Y)
    with pytest.raises(UserError, match=r"^problem\.model=counted has discrete"):
        sweep(problem={"counted": model}, **QUICK)


def custom(scale):
    with pm.Model() as model:
        mu = pm.Normal("mu")
        pm.CustomDist("y", mu, logp=lambda y, mu: -scale * (y - mu) ** 2, observed=Y)
    return model


def test_any_change_to_a_model_changes_its_fingerprint():
    swapped = normal()
    pm.set_data({"values": Y[::-1]}, model=swapped)
    with normal() as tilted:
        pm.Potential("tilt", 2 * tilted["mu"])
    models = [normal(), normal(1.001), normal(name="nu"), normal(law=pm.Laplace), swapped, tilted]
    models += [normal(default_transform=pm.distributions.transforms.log), custom(1), custom(2)]
    assert len({essence(model) for model in models}) == len(models)


SCRIPT = """
import sys
import numpy as np, pymc as pm
from gridwalk.experiments import sweep
from gridwalk.experiments.plan.essence import essence

y = np.array([1.2, 0.4, 1.9])
if "again" in sys.argv:  # this moves PyTensor's counters, as another cell of a notebook would
    pm.Normal.dist() + 1
with pm.Model(coords={"case": list("abc")}) as rich:
    weights, sd = pm.Dirichlet("weights", np.ones(2)), pm.HalfStudentT("sd", 3, 1)
    means = pm.ZeroSumNormal("means", shape=2)
    pm.NormalMixture("y", weights, means, sd, observed=y, dims="case")
    pm.AR("series", [0.5], sd, init_dist=pm.Normal.dist(), observed=y)
    pm.Truncated("cut", pm.Gamma.dist(2, sd), upper=3, observed=y)
    pm.MvNormal("joint", np.zeros(3), sd * np.eye(3), observed=y)
with pm.Model() as model:
    pm.Normal("y", pm.Normal("mu"), 1, observed=y)
if "again" in sys.argv:
    for used in (rich, model):
        used.compile_logp(mode="FAST_COMPILE")(used.initial_point())
study = sweep(problem=model, methods=["importance"], replicates=2, report=False, out="s")
print(essence(rich).mark, study.runs["seconds"].tolist())
"""


def test_an_unchanged_model_resumes_in_a_new_process(lab):
    def run(*arguments, hash_seed):
        flags = {"PYTHONHASHSEED": hash_seed, "PYTENSOR_FLAGS": "mode=FAST_COMPILE"}
        command = [sys.executable, "script.py", *arguments]
        return subprocess.check_output(command, env=os.environ | flags, text=True)

    Path("script.py").write_text(SCRIPT)
    assert run(hash_seed="1") == run("again", hash_seed="2")
