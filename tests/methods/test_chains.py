"""Summaries of one chain and of several, the draws behind them, and doubts about p(D)."""

from dataclasses import dataclass

import arviz
import numpy as np
import pytest
from gridwalk.experiments.problems.coins import Coins
from gridwalk.experiments.problems.priors import Beta
from gridwalk.methods import Target
from gridwalk.methods.adaptive_grid import AdaptiveGrid
from gridwalk.methods.adaptive_metropolis import AdaptiveMetropolis
from gridwalk.methods.importance import Importance
from gridwalk.methods.metropolis import Metropolis
from gridwalk.methods.summaries.chains import ChainMethod, Chains
from gridwalk.methods.summaries.evidence import SINGULAR_H, ZERO_DENSITY
from gridwalk.methods.summaries.mixing import joint_effective_size
from scipy import signal, stats
from scipy.special import betaln, ndtr, softmax

RECIPROCALS = ["gelfand_dey", "cross_fitted", "harmonic_mean"]


def autoregression(rng, chains, steps, memory):
    """Standard normal chains, each step correlated with the last by `memory`."""
    noise = rng.normal(size=(chains, steps))
    noise[:, 1:] *= np.sqrt(1 - memory**2)
    return signal.lfilter([1], [1, -memory], noise)


def coin(z, n, a=1.0):
    problem = Coins(Beta(a, 1), n, z)
    return problem.target(problem.simulate(None))


def replicates(method, target, budget, count):
    return method.estimate_batch([target] * count, budget, np.random.default_rng(0).spawn(count))


@dataclass(frozen=True, kw_only=True)
class FourChains(ChainMethod):
    """Exact but autocorrelated draws from Beta(12, 4). `apart` moves the first chain away."""

    apart: float = 0.0

    def chain_length(self, dim, evaluations):
        return evaluations // 4

    def run(self, targets, evaluations, rngs):
        for target, rng in zip(targets, rngs):
            normals = autoregression(rng, 4, evaluations // 4, 0.8)
            normals[0] -= self.apart
            theta = stats.beta.ppf(ndtr(normals), 12, 4)
            yield Chains(theta[:, None], target.log_density(theta[..., None]))


@pytest.mark.parametrize("memory", [-0.9, 0, 0.5, 0.99])
@pytest.mark.parametrize(("chains", "steps"), [(2, 9), (4, 50), (3, 1001), (30, 200)])
def test_the_ess_of_several_chains_is_arviz_s(chains, steps, memory):
    rng = np.random.default_rng(steps)
    for spread in (0, 0.3, 5):
        draws = autoregression(rng, chains, steps, memory) + spread * rng.normal(size=(chains, 1))
        assert joint_effective_size(draws) == pytest.approx(float(arviz.ess(draws, method="mean")))


def test_constant_chains_are_one_draw():
    assert joint_effective_size(np.full((4, 50), 0.1)) == 1


def test_several_chains_are_summarised_as_several():
    [found] = replicates(FourChains(), coin(11, 14), 4000, 1)
    draws = found.draws.values[..., 0]
    assert draws.shape == (4, 900) and found.status == "ok"
    assert found.ess == pytest.approx(float(arviz.ess(draws, method="mean")))
    assert (*found.mean, *found.sd) == pytest.approx((draws.mean(), draws.std(ddof=1)))
    assert found.acceptance == 1
    sketch = found.sketch()
    assert (sketch.size, sketch.burn_in, sketch.steps[0]) == (3600, 100, 1)
    kept = sketch.steps > 100
    assert sketch.trace[kept].tolist() == draws[0, sketch.steps[kept] - 101].tolist()


def test_chains_that_disagree_have_not_mixed():
    [found] = replicates(FourChains(apart=3), coin(11, 14), 4000, 1)
    assert found.ess < 10 and "not mixed" in found.note


@pytest.mark.parametrize("evidence", ["gelfand_dey", "cross_fitted", "bridge"])
def test_the_evidence_of_several_chains_lies_within_its_error_bar(evidence):
    count = 40
    found = replicates(FourChains(evidence=evidence), coin(11, 14), 3000, count)
    scores = np.array([(e.log_evidence - betaln(12, 4)) / e.log_evidence_se for e in found])
    assert 0.3 < np.sqrt((scores**2).mean()) < 1 + 4 / np.sqrt(count)


@pytest.mark.parametrize(
    ("method", "length"),
    [
        (Metropolis(), 2700),
        (AdaptiveMetropolis(), 6 * 233),
        (Importance(), None),
        (AdaptiveGrid(), None),
    ],
)
def test_the_draws_are_those_that_were_summarised(method, length):
    target = Target(
        [(2, 3), (0, np.inf)],
        lambda t: -t[:, 1],
        lambda t: -50 * (t[:, 0] - 2.4) ** 2 + 3 * np.log(t[:, 1]),
        names=["place", "rate"],
    )
    found = method.estimate(target, 3000, np.random.default_rng(0))
    values, log_weights = found.draws.values.reshape(-1, 2), found.draws.log_weights
    assert found.draws.names == ("place", "rate")
    assert len(values) == length if log_weights is None else length is None
    weights = None if log_weights is None else softmax(log_weights[0])
    np.testing.assert_allclose(np.average(values, axis=0, weights=weights), found.mean)


def half_empty(zero="likelihood"):
    """Flat on (0.3, 0.7), and zero on the rest of (0, 1)."""

    def window(theta):
        return np.where(abs(theta - 0.5) < 0.2, 0.0, -np.inf)

    if zero == "prior":
        return Target([(0, 1)], lambda t: window(t) - np.log(0.4), np.zeros_like)
    return Target([(0, 1)], np.zeros_like, window)


@pytest.mark.parametrize("evidence", RECIPROCALS)
@pytest.mark.parametrize("sampler", [Metropolis, AdaptiveMetropolis])
@pytest.mark.parametrize("zero", ["likelihood", "prior"])
def test_h_over_zero_density_is_doubted(sampler, evidence, zero):
    [found] = replicates(sampler(evidence=evidence), half_empty(zero), 400, 1)
    assert found.status == "unreliable" and ZERO_DENSITY in found.note


def test_the_bridge_is_right_over_zero_likelihood():
    [found] = replicates(Metropolis(evidence="bridge"), half_empty(), 3000, 1)
    assert found.status == "ok"
    assert abs(found.log_evidence - np.log(0.4)) < 4 * found.log_evidence_se


def test_only_the_replicate_that_met_zero_likelihood_is_doubted():
    def log_likelihood(theta, reach):
        return np.where(abs(theta - 0.5) < reach, -20 * (theta - 0.5) ** 2, -np.inf)

    targets = [Target([(0, 1)], np.zeros_like, log_likelihood, data=[r]) for r in (1, 0.2, 1)]
    found = Metropolis(0.5).estimate_batch(targets, 1000, np.random.default_rng(0).spawn(3))
    assert [e.note for e in found] == ["", ZERO_DENSITY, ""]


def test_a_proposal_outside_the_bounds_is_ordinary():
    """The walk evaluates 1 in its place, where this likelihood happens to be zero."""
    target = Target([(0, 10)], lambda t: 0 * t - np.log(10), lambda t: np.where(t == 1, -np.inf, 0))
    [found] = replicates(Metropolis(5), target, 2000, 1)
    assert ZERO_DENSITY not in found.note and np.isfinite(found.log_evidence)


def test_kept_draws_of_zero_density_are_doubted_without_any_evidence():
    [found] = replicates(Metropolis(start=0.05, burn_in=0, evidence=None), half_empty(), 3000, 1)
    assert found.note == "a kept draw has zero density"


@pytest.mark.parametrize("evidence", ["gelfand_dey", "cross_fitted"])
@pytest.mark.parametrize("budget", [1000, 10_000])
def test_a_spike_at_a_bound_is_never_ok(evidence, budget):
    found = replicates(Metropolis(evidence=evidence), coin(0, 14, a=0.01), budget, 100)
    errors = [e.log_evidence - betaln(0.01, 15) + betaln(0.01, 1) for e in found]
    assert np.nanmedian(errors) < -1
    assert all(e.status == "unreliable" for e in found)
    assert any(e.note == SINGULAR_H for e in found)


def test_a_spike_of_the_likelihood_at_an_upper_bound_is_doubted():
    target = Target([(2, 3)], np.zeros_like, lambda t: -0.7 * np.log(3 - t) + 10 * np.log(t - 2))
    assert all(SINGULAR_H in e.note for e in replicates(Metropolis(), target, 10_000, 4))


@pytest.mark.parametrize("evidence", ["gelfand_dey", "cross_fitted"])
@pytest.mark.parametrize(("z", "n"), [(0, 14), (14, 14), (0, 0)])
def test_a_shape_of_one_is_not_doubted_by_chance(evidence, z, n):
    found = replicates(Metropolis(evidence=evidence), coin(z, n), 10_000, 200)
    assert all(e.status == "ok" for e in found)
