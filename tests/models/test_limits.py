"""What cannot be raced is named, and a doubtful prior gives no evidence."""

import re

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pymc as pm
import pytest
from gridwalk.experiments.problems.models.numpyro_model import NumPyro
from gridwalk.experiments.problems.models.pymc_model import PyMC
from numpyro import handlers, sample
from numpyro.contrib.control_flow import scan
from numpyro.distributions import constraints
from pymc.distributions import transforms
from scipy import stats

pytestmark = pytest.mark.usefixtures("quickly")

Y = np.array([0.5, 1.5])
ORDERED = {"shape": 2, "transform": transforms.ordered, "initval": [1, 2]}


def in_pymc(prior):
    with pm.Model() as model:
        pm.Normal("y", prior().sum(), 1, observed=Y)
    return PyMC(model)


def in_numpyro(prior):
    return NumPyro(lambda: sample("y", dist.Normal(jnp.sum(prior())), obs=Y))


def normal(name="x"):
    return sample(name, dist.Normal())


def subsampled():
    with numpyro.plate("rows", 10, subsample_size=2):
        return normal()


def with_factor():
    numpyro.factor("soft", -(normal() ** 2))
    return 0


def random_walk():
    def step(last, _):
        return (sample("x", dist.Normal(last)),) * 2

    return scan(step, 0.0, None, length=2)[1]


class Unnormalised(dist.Normal):
    def log_prob(self, value):
        return -(value**2)


REFUSED = [
    (in_pymc, lambda: pm.Poisson("k", 3) + pm.Bernoulli("b", 0.5), "discrete.*: k, b"),
    (in_pymc, lambda: pm.Censored("x", pm.Normal.dist(), 0, None), "discrete.*: x"),
    (in_pymc, lambda: pm.LKJCorr("r", n=3, eta=2), "constraint cannot be raced: r"),
    (in_pymc, lambda: pm.Normal("x") * pm.Minibatch(Y, batch_size=1), "random density"),
    (in_pymc, lambda: Y, "no parameters"),
    (in_numpyro, lambda: normal() + sample("k", dist.Poisson(3.0)), "discrete.*: k"),
    (in_numpyro, lambda: sample("r", dist.LKJCholesky(3)), "constraint cannot be raced: r"),
    (in_numpyro, lambda: normal() + numpyro.param("w", 1.0), "numpyro.param w"),
    (in_numpyro, subsampled, "subsamples its plate rows"),
    (in_numpyro, lambda: Y, "no parameters"),
    (PyMC, lambda: None, "must be or return a PyMC model, not NoneType"),
    (NumPyro, 3, "must be a function, not int"),
]


@pytest.mark.parametrize(("pose", "prior", "message"), REFUSED)
def test_what_cannot_be_raced_is_named(pose, prior, message):
    with pytest.raises(ValueError, match=message):
        pose(prior)


DOUBTED = [
    (in_pymc, lambda: pm.HalfFlat("x"), "x is improper"),
    (in_pymc, lambda: pm.GaussianRandomWalk("x", init_dist=pm.Flat.dist(), steps=1), "improper"),
    (in_pymc, lambda: pm.Normal("x", **ORDERED), "x is restricted"),
    (in_pymc, lambda: pm.Normal("x", transform=transforms.log), "x is restricted"),
    (in_pymc, lambda: pm.HalfNormal("x", transform=transforms.log), "x is restricted"),
    (in_pymc, lambda: pm.Uniform("x", default_transform=transforms.Interval(0, 0.5)), "restricted"),
    (in_pymc, lambda: pm.CustomDist("x", logp=lambda x: -x * x), "x is not known to integrate"),
    (in_pymc, lambda: pm.CAR("x", np.zeros(2), 1 - np.eye(2), 0.5, 1), "x is not known to integ"),
    (in_pymc, lambda: pm.Potential("soft", -(pm.Normal("x") ** 2)), "Potential soft"),
    (in_pymc, lambda: pm.Normal("x", 0, pm.Normal("sd", 2)), "undefined at 2"),
    (in_pymc, lambda: pm.Wald("x", 1, pm.Normal("lam", 2)), "prior (is undefined|cannot be drawn)"),
    (in_numpyro, lambda: sample("x", dist.ImproperUniform(constraints.real, (), ())), "improper"),
    (in_numpyro, lambda: sample("x", dist.Normal().mask(False)), "x is masked"),
    (in_numpyro, handlers.scale(normal, 2.0), "x is masked or scaled"),
    (in_numpyro, lambda: sample("x", Unnormalised()), "x is not known to integrate"),
    (in_numpyro, with_factor, "factor soft"),
    (in_numpyro, lambda: sample("soft", dist.Normal(), obs=normal()), "factor soft"),
    (in_numpyro, lambda: sample("x", dist.SoftLaplace(0, normal("sd") + 2)), "undefined at 2"),
]


@pytest.mark.parametrize(("pose", "prior", "reason"), DOUBTED)
def test_a_doubtful_prior_has_no_evidence(pose, prior, reason):
    problem = pose(prior)
    assert re.search(reason, problem.no_evidence)
    assert np.array_equal(problem.data, Y)


@pytest.mark.parametrize(
    "observe",
    [
        lambda mu: pm.Normal("y", mu, observed=Y, total_size=10),
        lambda mu: pm.CAR("y", mu * np.ones(2), 1 - np.eye(2), 0.5, 1, observed=Y),
    ],
)
def test_a_likelihood_that_is_no_probability_has_no_evidence(observe):
    with pm.Model() as model:
        observe(pm.Normal("mu"))
    assert "the likelihood of y is scaled" in PyMC(model).no_evidence


SOUND = [
    (in_pymc, lambda: pm.HalfNormal("x", default_transform=None), stats.halfnorm),
    (in_pymc, lambda: pm.HalfNormal("x", default_transform=transforms.log_exp_m1), stats.halfnorm),
    (in_pymc, lambda: pm.Uniform("x", default_transform=transforms.logodds), stats.uniform),
    (in_pymc, lambda: pm.SkewNormal("x", alpha=2), stats.skewnorm(2)),
    (in_pymc, lambda: pm.CustomDist("x", dist=lambda size: -pm.Normal.dist(size=size)), stats.norm),
    (in_numpyro, lambda: sample("x", dist.LogUniform(0.1, 2.0)), stats.loguniform(0.1, 2)),
]


@pytest.mark.parametrize(("pose", "prior", "law"), SOUND)
def test_a_sound_prior_keeps_its_evidence_with_any_transform_or_none(pose, prior, law):
    problem = pose(prior)
    target = problem.target(Y)
    assert problem.no_evidence == "" and target.bounds[0] == pytest.approx(law.support())
    assert target.log_prior([0.3]) == pytest.approx(law.logpdf(0.3))


def test_a_restricted_prior_keeps_its_restriction():
    target = in_pymc(lambda: pm.HalfNormal("x", **ORDERED)).target(Y)
    expected = [stats.halfnorm.logpdf([1, 2]).sum(), -np.inf, -np.inf]
    assert target.log_prior([[1, 2], [2, 1], [-1, 2]]) == pytest.approx(expected)
    assert target.log_density_and_gradient([1, 2])[1] == pytest.approx([-5, -6])
    assert target.prior_transform is None


def test_a_factor_counts_in_the_posterior():
    target = in_numpyro(with_factor).target(Y)
    assert target.log_density([2.0]) - target.log_density([0.0]) == pytest.approx(-2 - 4)


def test_a_scan_has_its_density_but_no_transform():
    problem = in_numpyro(random_walk)
    target = problem.target(Y)
    assert problem.no_evidence == "" and target.prior_transform is None
    assert target.log_prior([1, 3]) == pytest.approx(stats.norm.logpdf([1, 2]).sum())


def test_a_packed_covariance_is_raced_without_its_evidence():
    with pm.Model() as model:
        factor, *_ = pm.LKJCholeskyCov("chol", n=2, eta=2, sd_dist=pm.Exponential.dist(1))
        pm.MvNormal("y", 0, chol=factor, observed=Y)
    problem, point = PyMC(model), np.array([2.0, -0.5, 1.5])
    target = problem.target(Y)
    theirs = model.compile_logp(jacobian=False)
    free = {model.value_vars[0].name: np.array([np.log(2), -0.5, np.log(1.5)])}
    assert target.log_density(point) == pytest.approx(theirs(free))
    assert target.bounds[:, 0].tolist() == [0, -np.inf, 0] and "chol" in problem.no_evidence


def test_missing_values_are_parameters_and_not_data():
    with pm.Model() as model, pytest.warns(pm.exceptions.ImputationWarning):
        pm.Normal("y", pm.Normal("mu"), 1, observed=[0.5, np.nan, 1.5])
    problem = PyMC(model)
    assert problem.target(Y).names == ("mu", "y_unobserved[0]") and np.array_equal(problem.data, Y)
    assert problem.target(Y).log_prior([1, 3]) == pytest.approx(stats.norm.logpdf([1, 2]).sum())


def test_masked_data_is_paired_with_no_other():
    mask = np.array([True, False])
    problem = NumPyro(lambda: sample("y", dist.Normal(normal()).mask(mask), obs=Y))
    assert problem.data is None
    assert problem.target(None).log_likelihood([0.0]) == pytest.approx(stats.norm.logpdf(0.5))
