"""The textbook sampler against published figures. Tolerances are four Monte Carlo errors."""

import numpy as np
import pytest
from gridwalk.experiments import estimate
from gridwalk.experiments.problems.coins import Coins
from gridwalk.experiments.problems.priors import Beta
from gridwalk.methods import Target
from gridwalk.methods.fast.lanes import random_numbers
from gridwalk.methods.metropolis import Metropolis
from scipy import stats

CHAINS, BUDGET, LOG_EVIDENCE = 400, 55_556, -8.605204068738951


def chains(sampler, z=11, n=14, count=CHAINS):
    coin = Coins(Beta(1 + z % 1, 1 - z % 1), n, int(z))  # the prior holds a fraction of a success
    rows = []
    for rngs in np.array_split(np.random.default_rng(1).spawn(count), count // 100):
        targets = [coin.target(coin.simulate(None)) for _ in rngs]
        rows += [
            (e.mean[0], e.acceptance, e.log_evidence, e.log_evidence_se, e.ess, e.status == "ok")
            for e in sampler.estimate_batch(targets, BUDGET, rngs)
        ]
    return np.array(rows).T


def agrees(values, average, sd, last_digit):
    """Both our figures and the published ones come from 400 chains."""
    return abs(values.mean() - average) < 4 * sd * np.sqrt(2 / CHAINS) + last_digit / 2 and abs(
        values.std() / sd - 1
    ) < 4 * np.sqrt((stats.kurtosis(values) + 2) / 2 / CHAINS)


def test_the_textbook_run():
    mean, acceptance, log_evidence, se, _, ok = chains(Metropolis())
    error = log_evidence - LOG_EVIDENCE
    assert agrees(mean, 0.7501, 0.0014, 1e-4)
    assert agrees(acceptance, 0.7168, 0.0021, 1e-4)
    assert agrees(error, -0.00029, 0.00032, 1e-5)
    assert not agrees(error, 0, 0.00045, 1e-5)
    assert ok.mean() >= 0.95
    assert (abs(error) < 1.96 * se).mean() > 0.95 - 4 * np.sqrt(0.05 * 0.95 / CHAINS)


def test_cross_fitting_removes_the_bias():
    error = chains(Metropolis(evidence="cross_fitted"))[2] - LOG_EVIDENCE
    assert agrees(error, 0, 0.00045, 1e-5)


def test_a_wrong_sampler_disagrees():
    """It jumps 2% too far, on a posterior that is 0.02 sds off."""
    mean, acceptance, *_ = chains(Metropolis(proposal_sd=0.102), z=11.03)
    assert not agrees(acceptance, 0.7168, 0.0021, 1e-4)
    assert not agrees(mean, 0.7501, 0.0014, 1e-4)


@pytest.mark.parametrize(
    ("sd", "acceptance", "ess"), [(0.02, 0.936, 450), (0.2, 0.494, 11_600), (2, 0.062, 1_800)]
)
def test_acceptance_and_ess_by_proposal_sd(sd, acceptance, ess):
    found = chains(Metropolis(sd), z=14, n=20, count=100)
    assert (
        abs(found[1].mean() - acceptance) < 4 * found[1].std() * np.sqrt(1 / 100 + 1 / 300) + 5e-4
    )
    assert found[4].mean() == pytest.approx(ess, rel=3 * 0.08)  # the reference is good to 8%


def test_the_compiled_walk_is_the_plain_loop():
    steps = 700
    jumps, log_uniforms = random_numbers([np.random.default_rng(3)], 1, steps, 0.3)
    path = [0.5]
    for jump, uniform in zip(jumps[0, 0, 1:], np.exp(log_uniforms[0, 1:])):
        ratio = stats.beta.pdf(path[-1] + jump, 12, 4) / stats.beta.pdf(path[-1], 12, 4)
        path.append(path[-1] + jump if uniform < ratio else path[-1])
    coin = Coins(Beta(), 14, 11)
    in_numpy = Target([(0, 1)], lambda t: 0 * t, lambda t: 11 * np.log(t) + 3 * np.log1p(-t))
    for target in (coin.target(coin.simulate(None)).metered(steps), in_numpy.metered(steps)):
        draws, _ = Metropolis(0.3).sample([target], steps, [np.random.default_rng(3)])
        assert draws[0, 0].tolist() == path
        assert target.evaluations == steps


def test_burn_in_is_the_ceiling_of_a_tenth():
    assert [Metropolis().dropped(steps) for steps in (30, 31, 55_556)] == [3, 4, 5_556]
    sketch = estimate("metropolis", z=11, n=14, budget=BUDGET, start=0.01).sketch()
    assert (sketch.size, sketch.burn_in) == (50_000, 5_556)
    assert sketch.trace[0] == pytest.approx(0.01)


def test_a_chain_that_never_moved_has_a_mean_and_no_evidence():
    stuck = estimate("metropolis", z=5e8, n=1e9, proposal_sd=1e6, budget=200)
    assert (stuck.mean, stuck.sd, stuck.acceptance, stuck.status) == (0.5, 0, 0, "unreliable")
    assert stuck.ess <= 1 and np.isnan(stuck.log_evidence) and "never moved" in stuck.note


def test_a_chain_that_has_not_mixed_is_unreliable():
    assert "not mixed" in estimate("metropolis", z=11, n=14, proposal_sd=0.001).note
