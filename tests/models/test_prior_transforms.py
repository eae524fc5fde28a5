"""A transform is right if it stretches each piece of the cube by one over the prior's density."""

import numpy as np
import numpyro.distributions as dist
import pymc as pm
import pytest
from gridwalk.experiments.problems.models import numpyro_priors, pymc_priors, quantiles
from gridwalk.experiments.problems.models.numpyro_model import NumPyro
from gridwalk.experiments.problems.models.pymc_model import PyMC
from numpyro import sample
from scipy import stats

pytestmark = pytest.mark.usefixtures("quickly")

COVARIANCE, WEIGHTS = np.array([[2.0, 1.0], [1.0, 3.0]]), np.array([1.0, 2.0, 3.0])


def every_pymc_law():
    with pm.Model() as model:
        m, s = pm.Normal("m", 1, 0.5), pm.LogNormal("s", 0.5, 0.25)
        pm.StudentT("t", 3, mu=m, sigma=s)
        pm.Cauchy("cauchy", m, s)
        pm.Logistic("logistic", m, s)
        pm.Laplace("laplace", m, s)
        pm.Gumbel("gumbel", m, s)
        pm.HalfNormal("half", s * WEIGHTS, shape=(2, 3))
        pm.HalfStudentT("half_t", 3, s)
        pm.HalfCauchy("half_cauchy", s)
        pm.TruncatedNormal("far", m, s, lower=20)
        pm.Truncated("cut", pm.Gamma.dist(3, s), upper=4)
        pm.Uniform("uniform", m, m + s)
        pm.Beta("beta", s, 3)
        pm.Exponential("exponential", s)
        pm.Weibull("weibull", 3, s)
        pm.Gamma("gamma", 3, s)
        pm.InverseGamma("inverse", 3, s)
        pm.Pareto("pareto", 3, s)
        pm.Dirichlet("shares", s * WEIGHTS)
        pm.MvNormal("rows", m, s * COVARIANCE, shape=(3, 2))
        pm.ZeroSumNormal("effects", s, shape=(2, 3))
    assert {rv.owner.op.name for rv in model.free_RVs} >= set(pymc_priors._LAWS)
    return PyMC(model)


def every_numpyro_law():
    def model():
        m, s = sample("m", dist.Normal(1, 0.5)), sample("s", dist.LogNormal(0.5, 0.25))
        laws = [
            *(law(m, s) for law in (dist.Cauchy, dist.Logistic, dist.Laplace, dist.Gumbel)),
            *(law(s) for law in (dist.HalfCauchy, dist.Exponential, dist.Chi2)),
            *(law(s, 3.0) for law in (dist.Beta, dist.Weibull, dist.Pareto)),
            *(law(3.0, s) for law in (dist.Gamma, dist.InverseGamma)),
            dist.StudentT(3.0, m, s),
            dist.HalfNormal(s * WEIGHTS).expand([2, 3]).to_event(2),
            dist.TruncatedNormal(m, s, low=20.0),
            dist.TruncatedCauchy(m, s, high=0.0),
            dist.TruncatedDistribution(dist.Laplace(m, s), -1.0, 3.0),
            dist.Uniform(m, m + s),
            dist.BetaProportion(0.3, 4 * s),
            dist.Dirichlet(s * WEIGHTS),
            dist.MultivariateNormal(m, s * COVARIANCE).expand([3]),
            dist.ZeroSumNormal(s, (3,)).expand([2]),
        ]
        kinds = {type(part) for law in laws for part in numpyro_priors._parts(law)}
        assert kinds | {dist.Normal, dist.LogNormal} >= set(numpyro_priors._LAWS)
        for i, law in enumerate(laws):
            sample(f"x{i}", law)

    return NumPyro(model)


def log_stretch_times_prior(target, u):
    steps = 1e-6 * np.eye(target.dim)
    jacobian = (target.prior_transform(u + steps) - target.prior_transform(u - steps)) / 2e-6
    return np.linalg.slogdet(jacobian)[1] + target.log_prior(target.prior_transform(u))


@pytest.mark.parametrize("make", [every_pymc_law, every_numpyro_law])
def test_every_law_has_the_density_of_its_library(make):
    problem = make()
    target = problem.target(None)
    assert problem.no_evidence == "" and problem.data is None
    for u in np.random.default_rng(0).uniform(0.02, 0.98, (4, target.dim)):
        assert log_stretch_times_prior(target, u) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize(
    ("family", "shapes", "law"),
    [
        (quantiles.NORMAL, (), stats.norm),
        (quantiles.LOGISTIC, (), stats.logistic),
        (quantiles.STUDENT, (3,), stats.t),
        (quantiles.CAUCHY, (), stats.cauchy),
        (quantiles.LAPLACE, (), stats.laplace),
        (quantiles.GUMBEL, (), stats.gumbel_r),
        (quantiles.UNIFORM, (), stats.uniform),
        (quantiles.BETA, (2, 3), stats.beta),
        (quantiles.GAMMA, (3,), stats.gamma),
        (quantiles.INVERSE_GAMMA, (3,), stats.invgamma),
        (quantiles.LOG_NORMAL, (2,), stats.lognorm),
        (quantiles.WEIBULL, (3,), stats.weibull_min),
        (quantiles.PARETO, (3,), stats.pareto),
    ],
)
def test_a_truncated_family_has_the_quantiles_of_scipy(family, shapes, law):
    u, law = np.linspace(0.01, 0.99, 9), law(*shapes, loc=1, scale=2)
    for first, last in [(0, 0.3), (0.2, 0.9), (0.6, 1)]:
        low, high = law.ppf([first, last]) + np.where([first == 0, last == 1], [-np.inf, np.inf], 0)
        with np.errstate(all="ignore"):
            found = family.between(u, low, high, 1, 2, *shapes)
        assert np.sort(found) == pytest.approx(law.ppf(first + u * (last - first)))


def test_a_transform_that_disagrees_with_the_prior_is_not_used(monkeypatch):
    monkeypatch.setitem(pymc_priors._LAWS, "normal", lambda mu, sd: (quantiles.NORMAL, mu, sd**2))
    with pm.Model() as model:
        pm.Normal("x", 0, 3)
    assert PyMC(model).target(None).prior_transform is None


def test_vague_priors_keep_their_transform_and_their_evidence():
    with pm.Model() as model:
        pm.Normal("x", 0, tau=pm.Gamma("precision", 0.001, 0.001), shape=3)
        pm.Dirichlet("p", np.full(4, 0.05))
    problem = PyMC(model)
    target = problem.target(None)
    corners = target.prior_transform([[1e-12] * target.dim, [1 - 1e-12] * target.dim])
    assert problem.no_evidence == "" and np.isfinite(target.log_prior(corners)).all()
