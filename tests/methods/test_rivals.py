"""emcee and dynesty, as their adapters set them up. Both are slow, so the runs are few."""

import emcee
import numpy as np
import pytest
from gridwalk.experiments.conformance import Conformance
from gridwalk.experiments.problems.coins import Coins
from gridwalk.experiments.problems.priors import Beta
from gridwalk.methods import Target
from gridwalk.methods.rivals import ensemble
from gridwalk.methods.rivals.ensemble import Emcee
from gridwalk.methods.rivals.nested import Dynesty
from scipy.special import logit, ndtri

CENTRE, AREA = np.array([0.3, 0.6]), 0.05


@pytest.mark.slow
class TestEmcee(Conformance):
    estimator = Emcee(evidence="bridge")
    budget, replicates, bias_allowed = 4500, 6, 0.01


@pytest.mark.slow
class TestDynesty(Conformance):
    estimator = Dynesty()
    budget, replicates, bias_allowed = 400, 6, 0.01


def run(method, target, budget, seed=0):
    return method.estimate(target.metered(budget), budget, np.random.default_rng(seed))


def coins(n, dim=1):
    problem = Coins(Beta(), n, dim=dim)
    data = problem.simulate(np.random.default_rng(0))
    return problem.target(data), problem.truth(data)


def island():
    def log_likelihood(theta):
        return np.where(np.pi * ((theta - CENTRE) ** 2).sum(axis=1) < AREA, 0.0, -np.inf)

    return Target([(0, 1)] * 2, lambda t: 0 * t[:, 0], log_likelihood, prior_transform=lambda u: u)


def normal(covariance):
    precision = np.linalg.inv(covariance)
    return Target(
        [(-np.inf, np.inf)] * len(precision),
        lambda t: -(t**2).sum(axis=1) / 200 - len(precision) * np.log(200 * np.pi) / 2,
        lambda t: -(t @ precision * t).sum(axis=1) / 2,
        prior_transform=lambda u: 10 * ndtri(u),
    )


def has_the_mean(estimate, truth):
    return (abs(estimate.mean - truth.mean) < 4 * truth.sd / np.sqrt(estimate.ess)).all()


@pytest.mark.slow
def test_dynesty_finishes_on_a_billion_flips_and_spends_its_budget():
    target, truth = coins(10**9)
    metered = target.metered(3000)
    found = Dynesty().estimate(metered, 3000, np.random.default_rng(0))
    assert found.status == "ok" and has_the_mean(found, truth)
    assert abs(found.log_evidence - truth.log_evidence) < 4 * found.log_evidence_se < 1.5
    assert metered.evaluations >= 3000 - 50


@pytest.mark.parametrize("dim", [6, 10])
def test_dynesty_doubts_a_run_that_the_budget_cuts_short(dim):
    found = run(Dynesty(), coins(100, dim)[0], 1000)
    assert found.status == "unreliable" and "stopping rule" in found.note


@pytest.mark.parametrize(("dim", "live"), [(1, 50), (6, 300), (10, 100)])
def test_dynesty_skips_a_budget_below_its_advised_live_points(dim, live):
    found = run(Dynesty(), coins(100, dim)[0], live)
    assert found.status == "skipped" and f"{live} live points" in found.note


def test_dynesty_makes_one_run_of_the_live_points_asked_for():
    target = Target([(0, 1)], lambda t: 0 * t, lambda t: 0 * t, prior_transform=lambda u: u)
    assert run(Dynesty(live_points=30), target, 500).draws.values.shape == (1, 30, 1)


def test_dynesty_gives_a_result_or_a_reason_where_the_likelihood_is_mostly_zero():
    short, long = (run(Dynesty(), island(), budget) for budget in (1000, 4000))
    assert short.status == "skipped" and "any likelihood" in short.note
    assert long.status == "ok"
    assert abs(long.log_evidence - np.log(AREA)) < 4 / np.sqrt(80)  # it starts from 80 hits


def test_emcee_is_judged_by_its_own_rule():
    """The same chains, in emcee's own hands, raise an error exactly when ours are doubted."""
    verdicts = []
    for budget in (1500, 5000):
        found = run(Emcee(), coins(14)[0], budget)
        assert found.ess > 100
        try:
            emcee.autocorr.integrated_time(logit(found.draws.values.swapaxes(0, 1)))
            verdicts.append((found.status, "trusted"))
        except emcee.autocorr.AutocorrError:
            verdicts.append((found.status, "too short"))
    assert verdicts == [("unreliable", "too short"), ("ok", "trusted")]


def test_emcee_is_unreliable_in_thirty_dimensions():
    found = run(Emcee(), normal(0.9 + 0.1 * np.eye(30)), 10_000)
    assert found.status == "unreliable" and "50 autocorrelation times" in found.note


def test_emcee_mixes_better_than_with_the_stretch_move(monkeypatch):
    target, truth = coins(14, dim=8)
    found = run(Emcee(), target, 10_000)
    assert has_the_mean(found, truth)
    monkeypatch.setattr(ensemble, "MOVES", [(emcee.moves.StretchMove(), 1.0)])
    assert found.ess > 1.5 * run(Emcee(), target, 10_000).ess


def test_emcee_strands_no_walker_outside_a_narrow_posterior():
    target, truth = coins(10**9)
    for seed in range(4):
        found = run(Emcee(), target, 4000, seed)
        assert abs(found.sd / truth.sd - 1) < 4 / np.sqrt(2 * found.ess) < 0.2


def test_emcee_starts_where_the_likelihood_is_not_zero():
    draws = run(Emcee(burn_in=0), island(), 2000).draws.values
    assert (np.pi * ((draws - CENTRE) ** 2).sum(axis=2) < AREA).all()


@pytest.mark.parametrize(("burn_in", "kept"), [(0, 100), (0.4, 60)])
def test_each_walker_is_a_chain_without_its_burn_in(burn_in, kept):
    found = run(Emcee(burn_in=burn_in), coins(14, dim=2)[0], 808)
    assert found.draws.values.shape == (8, kept, 2)
    np.testing.assert_allclose(found.draws.values.mean(axis=(0, 1)), found.mean)
