"""Each model is written in both libraries, and held to a closed form from SciPy."""

from functools import cache

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pymc as pm
import pytest
from gridwalk.experiments.problems.models.numpyro_model import NumPyro
from gridwalk.experiments.problems.models.pymc_model import PyMC
from gridwalk.experiments.problems.selfcheck import check_problem
from gridwalk.experiments.problems.suite.schools import Schools
from gridwalk.methods.nuts import Nuts
from numpyro import sample
from scipy import stats

pytestmark = pytest.mark.usefixtures("quickly")

COUNTS, WEIGHTS = np.array([[12, 7, 3], [2, 0, 9]]), np.array([2.0, 1.0, 0.5])
X = np.array([[1.0, -1.5], [1, -0.5], [1, 0.25], [1, 0.75], [1, 2]])
Y = np.array([0.25, 1.0, 1.25, 2.5, 3.0])
EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
REAL, POSITIVE, UNIT = (-np.inf, np.inf), (0, np.inf), (0, 1)


class Coin:
    names, bounds, data = ["p"], [UNIT], [11]

    def pymc(self):
        pm.Binomial("z", 14, pm.Beta("p", 2, 3), observed=11)

    def numpyro(self):
        sample("heads", dist.Binomial(14, sample("p", dist.Beta(2, 3))), obs=11)

    def log_density(self, theta):
        return stats.betabinom.logpmf(11, 14, 2, 3) + stats.beta.logpdf(theta[0], 13, 6)


class Dice:
    names, bounds, data = ["p[0, 0]", "p[0, 1]", "p[1, 0]", "p[1, 1]"], [UNIT] * 4, COUNTS.ravel()

    def pymc(self):
        pm.Multinomial("y", [22, 11], pm.Dirichlet("p", WEIGHTS, shape=(2, 3)), observed=COUNTS)

    def numpyro(self):
        p = sample("p", dist.Dirichlet(WEIGHTS).expand([2]))
        sample("y", dist.Multinomial(np.array([22, 11]), p), obs=COUNTS)

    def log_density(self, theta):
        return sum(
            stats.dirichlet_multinomial.logpmf(counts, WEIGHTS, counts.sum())
            + stats.dirichlet.logpdf(p, WEIGHTS + counts)
            for p, counts in zip(theta.reshape(2, 2), COUNTS)
        )


class Regression:
    names, bounds, data = ["variance", "beta[0]", "beta[1]"], [POSITIVE, REAL, REAL], Y

    def pymc(self):
        sd = pm.InverseGamma("variance", 3, 2) ** 0.5
        pm.Normal("y", pm.Data("x", X) @ pm.Normal("beta", 0, 2 * sd, shape=2), sd, observed=Y)

    def numpyro(self):
        sd = sample("variance", dist.InverseGamma(3, 2)) ** 0.5
        beta = sample("beta", dist.Normal(0, 2 * sd), sample_shape=(2,))
        sample("y", dist.Normal(X @ beta, sd), obs=Y)

    def log_density(self, theta):
        covariance = np.linalg.inv(np.eye(2) / 4 + X.T @ X)
        mean = covariance @ X.T @ Y
        return (
            stats.multivariate_t.logpdf(Y, shape=2 / 3 * (np.eye(5) + 4 * X @ X.T), df=6)
            + stats.invgamma.logpdf(theta[0], 3 + 5 / 2, scale=2 + Y @ (Y - X @ mean) / 2)
            + stats.multivariate_normal.logpdf(theta[1:], mean, theta[0] * covariance)
        )


class EightSchools:
    built_in = Schools().target(None)  # whose own tests hold it to log p(D) = -31.311347
    names, bounds, data = built_in.names, built_in.bounds, EFFECTS

    def pymc(self):
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), shape=8)
        pm.Normal("y", theta, ERRORS, observed=EFFECTS)

    def numpyro(self):
        mu, tau = sample("mu", dist.Normal(0, 5)), sample("tau", dist.HalfCauchy(5))
        with numpyro.plate("school", 8):
            sample("y", dist.Normal(sample("theta", dist.Normal(mu, tau)), ERRORS), obs=EFFECTS)

    def log_density(self, theta):
        return self.built_in.log_density(theta)


class MovingBounds:
    """The bounds of one parameter, and the support of the data, depend on other parameters."""

    names, bounds, data = ["top", "end"], [(1, 4), POSITIVE], [0.5, 0.75]

    def pymc(self):
        end = pm.Uniform("end", 0, pm.Uniform("top", 1, 4))
        pm.Uniform("y", 0, end, observed=self.data)

    def numpyro(self):
        top = sample("top", dist.Uniform(1, 4))
        end = sample("end", dist.Uniform(0, top, validate_args=False))
        sample("y", dist.Uniform(0, end), obs=np.array(self.data))

    def log_density(self, theta):
        top, end = theta
        return -np.log(3 * top * end**2) if 0.75 < end < top else -np.inf


class ZeroSum:
    names, bounds, data = ["effect[0]", "effect[1]"], [REAL] * 2, Y

    def pymc(self):
        effect = pm.ZeroSumNormal("effect", 2, shape=3)
        pm.Normal("first", effect, 1, observed=Y[:3])
        pm.Normal("again", effect[[2, 2]], 1, observed=Y[3:])

    def numpyro(self):
        effect = sample("effect", dist.ZeroSumNormal(2, (3,)))
        sample("y", dist.Normal(effect[jnp.array([0, 1, 2, 2, 2])]), obs=Y)

    def log_density(self, theta):
        prior = stats.multivariate_normal.logpdf(theta, cov=4 * (np.eye(2) - 1 / 3))
        return prior + stats.norm.logpdf(Y, [*theta, *[-theta.sum()] * 3]).sum()


@cache
def posed(library, kind):
    case = kind()
    if library is NumPyro:
        return NumPyro(case.numpyro)
    with pm.Model() as model:
        case.pymc()
    return PyMC(model)


@pytest.mark.parametrize("library", [PyMC, NumPyro])
@pytest.mark.parametrize("kind", [Coin, Dice, Regression, EightSchools, MovingBounds, ZeroSum])
def test_a_model_has_its_closed_form(library, kind):
    case = kind()
    problem = posed(library, kind)
    target = problem.target(problem.data)
    assert target.names == tuple(case.names) and np.array_equal(target.bounds, case.bounds)
    assert np.array_equal(problem.data, case.data) and problem.no_evidence == ""

    points = target.prior_transform(np.random.default_rng(1).uniform(0.1, 0.9, (8, target.dim)))
    exact = np.array([case.log_density(point) for point in points])
    values, slopes = target.log_density_and_gradient(points)
    parts = target.log_prior(points) + target.log_likelihood(points)
    for found in (values, parts, target.log_density(points)):
        assert found == pytest.approx(exact, abs=1e-5)  # PyMC 5 has constants in single precision

    alive, steps = np.isfinite(exact), 1e-7 * np.eye(target.dim)
    assert alive.sum() > 3 and not slopes[~alive].any()
    for point, slope in zip(points[alive], slopes[alive]):
        rises = [case.log_density(point + step) - case.log_density(point - step) for step in steps]
        assert slope == pytest.approx(np.array(rises) / 2e-7, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("library", [PyMC, NumPyro])
@pytest.mark.parametrize(
    ("kind", "inside", "outside"),
    [
        (Dice, [0.2, 0.3, 0.2, 0.3], [[0.2, 0.3, 0.6, 0.5], [0.2, 0.3, 0.5, 0.5], [0, 0.3, 0, 0]]),
        (MovingBounds, [2, 1], [[2, 3], [5, 1], [np.nan, 1]]),
    ],
)
def test_the_prior_is_zero_beyond_a_constraint_that_is_no_box(library, kind, inside, outside):
    problem = posed(library, kind)
    target, points = problem.target(problem.data), [inside, *outside]
    values, slopes = target.log_density_and_gradient(points)
    for found in (values, target.log_prior(points), target.log_density(points)):
        assert np.isfinite(found[0]) and (found[1:] == -np.inf).all()
    assert slopes[0].any() and not slopes[1:].any()
    assert target.log_density(np.empty((0, target.dim))).shape == (0,)
    check_problem(problem, problem.data)
    assert np.array_equal(target.simplexes, [[[0, 1], [2, 3]]] if kind is Dice else [])


def test_nuts_is_right_on_a_simplex():
    found = Nuts().estimate(posed(NumPyro, Dice).target(), 20_000, np.random.default_rng(0))
    weights = WEIGHTS + COUNTS
    mean = (weights / weights.sum(axis=1, keepdims=True))[:, :-1].ravel()
    log_evidence = stats.dirichlet_multinomial.logpmf(COUNTS, WEIGHTS, COUNTS.sum(axis=1)).sum()
    assert found.status == "ok" and (abs(found.mean - mean) < 4 * found.sd / found.ess**0.5).all()
    assert abs(found.log_evidence - log_evidence) < 4 * found.log_evidence_se < 0.1
