"""A model is compiled once, before any method runs, and never stands in for another."""

import pickle

import cloudpickle
import jax.monitoring
import numpy as np
import numpyro
import numpyro.distributions as dist
import pymc as pm
import pytest
from gridwalk.experiments.problems.models import numpyro_model, posing
from gridwalk.experiments.problems.models.numpyro_model import NumPyro
from gridwalk.experiments.problems.models.pymc_model import PyMC
from scipy import stats

Y = np.linspace(-1, 2, 3000)


def in_pymc(y):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), 1, observed=pm.Data("values", y))
    return PyMC(model)


def in_numpyro(y):
    def model():
        numpyro.sample("y", dist.Normal(numpyro.sample("mu", dist.Normal())), obs=y)

    return NumPyro(model)


def likelihood(y, mu):
    return stats.norm.logpdf(y, mu).sum(axis=-1)


@pytest.mark.parametrize("pose", [in_pymc, in_numpyro])
def test_only_an_equal_model_shares_the_compiled_one(pose, quickly):
    problem, other = pose(Y), Y.copy()
    other[1500] = 9
    assert pose(Y.copy()).target() is problem.target()
    assert pickle.loads(cloudpickle.dumps(problem)).target() is problem.target()
    assert pose(other).target().log_likelihood([0.3]) == pytest.approx(likelihood(other, 0.3))


def test_new_data_changes_a_new_problem_and_no_old_one(quickly):
    old = in_pymc(Y)
    pm.set_data({"values": 2 * Y}, model=old.model)
    for problem, y in ((old, Y), (PyMC(old.model), 2 * Y)):
        assert np.array_equal(problem.data, y)
        assert problem.target().log_likelihood([0.3]) == pytest.approx(likelihood(y, 0.3))


def test_pymc_cuts_a_large_call_into_blocks(quickly, monkeypatch):
    monkeypatch.setattr(posing, "_NUMBERS_PER_CALL", 10_000)
    points = np.linspace(-1, 1, 8)[:, None]
    assert in_pymc(Y).target().log_likelihood(points) == pytest.approx(likelihood(Y, points))


def test_jax_compiles_nothing_for_a_new_number_of_points(quickly, monkeypatch):
    monkeypatch.setattr(numpyro_model, "_SIZES", (1, 8, 32))
    events = []
    jax.monitoring.register_event_duration_secs_listener(lambda name, *_, **__: events.append(name))
    target = in_numpyro(Y[:500]).target()
    assert any("compile" in name for name in events)
    events.clear()
    for count in (1, 2, 8, 9, 20, 31, 33, 150):
        points = target.prior_transform(np.linspace(0.1, 0.9, count)[:, None])
        assert target.log_likelihood(points) == pytest.approx(likelihood(Y[:500], points))
        slopes = target.log_density_and_gradient(np.asfortranarray(points))[1]
        assert slopes == pytest.approx(Y[:500].sum() - 501 * points)
        assert target.log_prior(points) == pytest.approx(stats.norm.logpdf(points[:, 0]))
    assert not events
