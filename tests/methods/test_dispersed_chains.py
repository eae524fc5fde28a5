"""The several chains of `adaptive_metropolis`."""

import numpy as np
import pytest
from gridwalk.experiments.problems.coins import Coins
from gridwalk.experiments.problems.priors import Beta
from gridwalk.experiments.problems.suite.modes import Modes
from gridwalk.methods import adaptive_metropolis
from gridwalk.methods.adaptive_metropolis import DISAGREE, AdaptiveMetropolis


def replicates(problem, budget, count, **settings):
    data, rngs = problem.simulate(np.random.default_rng(0)), np.random.default_rng(1).spawn(count)
    targets = [problem.target(data).metered(budget) for _ in rngs]
    return AdaptiveMetropolis(**settings).estimate_batch(targets, budget, rngs), problem.truth(data)


def test_it_doubts_two_modes_of_which_one_chain_would_silently_lose_one(monkeypatch):
    found, truth = replicates(Modes(), 30_000, 12)
    assert all(DISAGREE in e.note for e in found)
    monkeypatch.setattr(adaptive_metropolis, "MOST_CHAINS", 1)
    found, _ = replicates(Modes(), 30_000, 4)
    assert all(e.status == "ok" and e.log_evidence < truth.log_evidence - 0.2 for e in found)


@pytest.mark.parametrize("problem", [Coins(Beta(), 10**9), Coins(Beta(), 14, dim=3)])
def test_its_chains_agree_on_one_mode(problem):
    found, truth = replicates(problem, 10_000, 20)
    assert all(e.status == "ok" and len(e.draws.values) == 8 for e in found)
    scores = [(e.mean - truth.mean) / truth.sd * np.sqrt(e.ess) for e in found]
    assert np.sqrt(np.mean(np.square(scores))) < 1 + 4 / np.sqrt(2 * len(found))


def test_no_chain_is_left_on_its_way_to_a_narrow_posterior(monkeypatch):
    def median_sd():
        found, truth = replicates(Coins(Beta(), 10**9), 1000, 30)
        return np.median([e.sd / truth.sd for e in found])

    assert 0.8 < median_sd() < 1.25
    monkeypatch.setattr(adaptive_metropolis, "IMPROBABLE", 0)  # so no chain is ever lost
    assert median_sd() > 1.25


@pytest.mark.parametrize("burn_in", [0, 0.005, 0.9])
def test_a_batch_has_the_numbers_of_single_runs_at_any_burn_in(burn_in):
    problem, method = Coins(Beta(), 100, dim=2), AdaptiveMetropolis(burn_in=burn_in)
    targets = [problem.target(problem.simulate(np.random.default_rng(i))) for i in range(3)]
    batch = method.estimate_batch(targets, 4000, [np.random.default_rng(i) for i in range(3)])
    alone = method.estimate(targets[2], 4000, np.random.default_rng(2))
    assert len(alone.draws.values) == 8
    np.testing.assert_array_equal(batch[2].draws.values, alone.draws.values)
