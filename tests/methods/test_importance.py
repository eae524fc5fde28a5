"""`importance` and `adaptive_grid` on posteriors that are hard to find, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from gridwalk.experiments.problems.suite.eggbox import Eggbox
from gridwalk.experiments.problems.suite.funnel import Funnel
from gridwalk.experiments.problems.suite.gaussian import Gaussian
from gridwalk.experiments.problems.suite.modes import Modes
from gridwalk.experiments.problems.suite.rosenbrock import Rosenbrock
from gridwalk.experiments.problems.suite.schools import Schools
from gridwalk.experiments.problems.suite.shells import Shells
from gridwalk.methods import Target, importance
from gridwalk.methods.adaptive_grid import AdaptiveGrid
from gridwalk.methods.importance import Importance
from gridwalk.methods.summaries import shapes
from gridwalk.methods.summaries.bent import Bent, scales_first
from gridwalk.methods.summaries.origin import Logistic
from gridwalk.methods.summaries.proposal import Proposal
from gridwalk.methods.summaries.search import search
from gridwalk.methods.summaries.uniforms import even_points
from scipy import special, stats

REAL = (-np.inf, np.inf)


def run(target, budget, seed=0):
    return Importance().estimate(target.metered(budget), budget, np.random.default_rng(seed))


def posed(problem, gradient=False):
    data = problem.simulate(np.random.default_rng(1))
    target = problem.target(data)
    kernel = target.kernel if gradient else target.kernel._replace(gradient=None)
    own = Target(target.bounds, kernel=kernel, prior_transform=target.prior_transform)
    return own, problem.truth(data)


def is_right(found, log_evidence):
    return abs(found.log_evidence - log_evidence) < 4 * found.log_evidence_se


def normal_model(centre, covariance, prior_mean, prior_sd, transform=True):
    """The target, its log p(D), and its posterior mean and sd."""
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    target = Target(
        [REAL] * len(centre),
        lambda t: stats.norm.logpdf(t, prior_mean, prior_sd).sum(axis=1),
        lambda t: (
            stats.norm.logpdf((t - centre) @ whitening.T) + np.log(whitening.diagonal())
        ).sum(1),
        prior_transform=(lambda u: prior_mean + prior_sd * special.ndtri(u)) if transform else None,
    )
    offset, total = centre - prior_mean, covariance + np.diag(prior_sd**2)
    log_evidence = (
        -offset @ np.linalg.solve(total, offset) - np.linalg.slogdet(2 * np.pi * total)[1]
    )
    posterior = np.linalg.inv(whitening.T @ whitening + np.diag(prior_sd**-2))
    mean = centre - posterior @ (offset / prior_sd**2)
    return target, log_evidence / 2, mean, np.sqrt(posterior.diagonal())


def odd_units(prior_mean, prior_sd, **options):
    """2,459,000 ± 0.1 beside 30,000 ± 10,000, with a correlation of 0.95."""
    covariance = np.array([[0.01, 950], [950, 1e8]])
    priors = np.array([prior_mean, 0.0]), np.array([prior_sd, 1e5])
    return normal_model(np.array([2_459_000.0, 3e4]), covariance, *priors, **options)


@pytest.mark.parametrize(
    ("problem", "budget", "nats"),
    [
        (Gaussian(30), 10_000, 0.01),
        (Modes(), 10_000, 0.01),
        (Schools(), 10_000, 0.03),
        (Eggbox(), 30_000, 0.02),
        (Shells(), 20_000, 0.03),
        pytest.param(Funnel(), 100_000, 0.005, marks=pytest.mark.slow),
        pytest.param(Shells(10), 100_000, 0.015, marks=pytest.mark.slow),
    ],
    ids=lambda value: type(value).__name__,
)
def test_it_solves_the_suite_without_gradients(problem, budget, nats):
    target, truth = posed(problem)
    found = run(target, budget)
    assert found.status == "ok" and found.log_evidence_se < nats
    assert is_right(found, truth.log_evidence)
    assert np.abs((found.mean - truth.mean) / truth.sd).max() < 5 / np.sqrt(found.ess)


def test_a_search_that_keeps_one_peak_of_two_would_be_caught(monkeypatch):
    def forgetful(*arguments):
        found = search(*arguments)
        return replace(found, peaks=found.peaks[:1])

    monkeypatch.setattr(importance, "search", forgetful)
    target, truth = posed(Modes())
    assert not is_right(run(target, 10_000), truth.log_evidence)


@pytest.mark.parametrize("transform", [True, False])
@pytest.mark.parametrize("prior", [(0, 1e7), (2_459_050, 100), (0, 1e4)], ids=str)
@pytest.mark.parametrize("method", [Importance(), AdaptiveGrid()], ids=["importance", "grid"])
def test_units_offsets_and_tilt_do_not_matter(method, prior, transform):
    target, log_evidence, mean, sd = odd_units(*prior, transform=transform)
    found = method.estimate(target, 5000, np.random.default_rng(0))
    assert found.status == "ok" and found.log_evidence_se < 0.005
    assert abs(found.log_evidence - log_evidence) < 4 * found.log_evidence_se + 1e-7
    np.testing.assert_allclose((found.mean - mean) / sd, 0, atol=0.02)


def in_a_box(dim, side, log_likelihood):
    def log_prior(theta):
        return np.full(len(theta), -dim * np.log(side))

    return Target([(0, side)] * dim, log_prior, log_likelihood, prior_transform=lambda u: side * u)


def test_a_peak_may_wrap_around_a_bound():
    target = in_a_box(2, 2 * np.pi, lambda t: 200 * (np.cos(t - [0.03, 6.27]) - 1).sum(axis=1))
    found = run(target, 10_000)
    assert found.status == "ok" and is_right(found, 2 * np.log(special.i0e(200)))


def test_the_likelihood_may_be_zero_almost_everywhere():
    def on_a_disc(theta):
        return np.where(np.pi * ((theta - [0.3, 0.6]) ** 2).sum(axis=1) < 0.02, 0.0, -np.inf)

    found = run(in_a_box(2, 1, on_a_disc), 10_000)
    assert found.status == "ok" and is_right(found, np.log(0.02))
    nowhere = run(in_a_box(2, 1, lambda t: np.full(len(t), -np.inf)), 1000)
    assert (nowhere.status, nowhere.note) == ("failed", "no point had any density")


def test_all_six_labellings_of_three_means_are_found():
    def log_likelihood(theta):
        return stats.norm.logpdf(np.sort(theta), [2, 5, 8], 0.05).sum(axis=1)

    found = run(in_a_box(3, 10, log_likelihood), 20_000)
    assert found.status == "ok" and is_right(found, np.log(6 / 1000))


def test_it_doubts_a_search_that_is_still_finding_modes():
    found = run(in_a_box(2, 1, lambda t: 20 * np.cos(60 * np.pi * t).sum(axis=1)), 3000)
    assert found.status == "unreliable" and "still finding new modes" in found.note


@pytest.mark.parametrize("problem", [Funnel(), Rosenbrock(10)], ids=["funnel", "valley"])
def test_it_doubts_a_fit_that_the_budget_cut_short(problem):
    target, truth = posed(problem, gradient=True)
    found = run(target, 10_000)
    assert abs(found.log_evidence - truth.log_evidence) > 0.1
    assert found.status == "unreliable"


def test_a_doubt_without_a_prior_transform_names_that():
    schools = Schools().target(None)
    found = run(Target(schools.bounds, kernel=schools.kernel), 1000)
    assert found.status == "unreliable" and "prior_transform" in found.note


def banana_in_a_funnel(count, rng):
    scale = rng.normal(size=count)
    skewed = rng.gamma(3, size=count)
    return np.array([np.exp(scale) * rng.normal(size=count), scale, skewed**2 / 4 + scale, skewed])


def test_a_bent_normal_learns_a_funnel_whose_scale_comes_second():
    points, weights = (
        banana_in_a_funnel(4000, np.random.default_rng(0))[:2],
        np.full(4000, 1 / 4000),
    )
    order = scales_first(points, weights)
    exact = stats.norm.logpdf(points[1]) + stats.norm.logpdf(points[0], 0, np.exp(points[1]))

    def loss(fit):
        return (exact - fit.log_density(points)).mean()

    assert order.tolist() == [1, 0]
    assert abs(loss(Bent.fitted(points, weights, order))) < 0.01
    assert loss(Bent.normal(np.zeros(2), np.diag(points.std(axis=1)), order)) > 0.5


def test_a_proposal_draws_from_the_density_that_it_states():
    """Whatever the proposal, the weights of a normalised density average one."""
    rng, weights = np.random.default_rng(0), np.full(2000, 1 / 2000)
    points = banana_in_a_funnel(2000, rng)
    parts = [Bent.fitted(points, weights, np.array(o)) for o in ([1, 3, 0, 2], [3, 2, 1, 0])]
    assert (parts[0].shapes != shapes.NORMAL).any() and parts[0].log_sds[:, 1:].any()
    origin = Logistic(np.zeros(4), np.ones(4))
    proposal = Proposal(parts, np.array([0.7, 0.3]), origin, 0.2)
    for part in parts:
        target = Target([REAL] * 4, lambda t: 0 * t[:, 0], lambda t, p=part: p.log_density(t.T))
        with np.errstate(all="ignore"):
            ratios = np.exp(proposal.weighed(target, even_points(4, 2**15, rng))[1])
        assert ratios.mean() == pytest.approx(1, abs=3 * ratios.std() / np.sqrt(2**15))


@pytest.mark.parametrize("budget", [5000, 30_000])
def test_the_grids_hdi_does_not_lean_on_a_skewed_or_tilted_posterior(budget):
    """A Gamma(24) beside two normals whose correlation is 0.99."""
    noise = stats.multivariate_normal([3, -2], [[1, 0.99], [0.99, 1]])
    target = Target(
        [REAL, REAL, (0, np.inf)],
        lambda t: stats.norm.logpdf(t[:, :2], 0, 1000).sum(axis=1) - t[:, 2],
        lambda t: noise.logpdf(t[:, :2]) + 23 * np.log(t[:, 2]),
    )
    gamma, tails = stats.gamma(24), np.linspace(0.001, 0.049, 2000)
    tail = tails[(gamma.ppf(tails + 0.95) - gamma.ppf(tails)).argmin()]
    low, high = np.c_[np.add.outer([-1.959964, 1.959964], [3, -2]), gamma.ppf([tail, tail + 0.95])]
    found = AdaptiveGrid().estimate(target, budget, None)
    assert found.status == "ok"
    errors = np.array([found.hdi_low - low, found.hdi_high - high]) / [1, 1, gamma.std()]
    assert np.abs(errors).max() < 0.04


def test_the_grid_doubts_thin_ridges_that_it_cannot_tilt_with():
    """Two modes keep it aligned, and its marginals look smooth."""
    ridges = [stats.multivariate_normal(m, [[1, 0.9995], [0.9995, 1]]) for m in ([8, 9], [11, 8])]
    target = in_a_box(2, 20, lambda t: np.logaddexp(*(ridge.logpdf(t) for ridge in ridges)))
    found = AdaptiveGrid().estimate(target, 10_000, None)
    assert found.status == "unreliable" and "do not resolve" in found.note


@pytest.mark.parametrize(
    ("dim", "log_likelihood", "evidence"),
    [
        (2, lambda t: np.where(t[:, 0] < t[:, 1], stats.norm.logpdf(t, 10).sum(1), -np.inf), 0.5),
        (1, lambda t: np.logaddexp(stats.norm.logpdf(t, 10), stats.norm.logpdf(t, 10, 1e-4)), 2),
    ],
    ids=["a slanted wall", "a spike on a slab"],
)
def test_the_grid_is_right_or_says_that_it_may_not_be(dim, log_likelihood, evidence):
    found = AdaptiveGrid().estimate(in_a_box(dim, 20, log_likelihood), 4000, None)
    assert found.status == "unreliable" or is_right(found, np.log(evidence / 20**dim))


def test_an_infinite_density_is_a_failure():
    found = run(in_a_box(1, 1, lambda t: np.where(t > 0.7, np.inf, 0.0)), 4000)
    assert (found.status, found.note) == ("failed", "the density is infinite in places")
