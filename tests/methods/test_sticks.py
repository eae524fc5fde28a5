"""`nuts` on simplexes, whose posteriors are Dirichlet."""

import numpy as np
import pytest
from gridwalk.methods import Target
from gridwalk.methods.nuts import Nuts
from gridwalk.methods.summaries.sticks import Sticks
from scipy.special import gammaln

WEIGHTS = np.array([[13.0, 8, 4, 1], [2, 1, 9, 1]])  # so the density is highest on the wall
COLUMNS = np.arange(1, 7).reshape(2, 3)  # after a standard normal


def entries(theta):
    free = theta[:, COLUMNS]
    return np.concatenate([free, 1 - free.sum(axis=2, keepdims=True)], axis=2)


def log_prior(theta):
    inside = (entries(theta) > 0).all(axis=(1, 2))
    return np.where(inside, 2 * np.log(6) - (theta[:, 0] ** 2 + np.log(2 * np.pi)) / 2, -np.inf)


def log_likelihood(theta):
    return ((WEIGHTS - 1)[:, :-1] * np.log(theta[:, COLUMNS])).sum(axis=(1, 2))


def gradient(theta):
    slopes = (WEIGHTS - 1)[:, :-1] / theta[:, COLUMNS]
    return np.column_stack([-theta[:, 0], slopes.reshape(-1, 6)])


def dice(**declared):
    bounds = [(-np.inf, np.inf)] + [(0, 1)] * 6
    return Target(bounds, log_prior, log_likelihood, gradient=gradient, **declared)


def test_the_slopes_of_the_sticks_are_those_of_their_density():
    target, steps = Sticks(dice(simplexes=[COLUMNS])).target(), 1e-6 * np.eye(7)
    point = np.random.default_rng(0).uniform(0.1, 0.9, 7)
    value, slopes = target.log_density_and_gradient(point)
    rises = target.log_density(point + steps) - target.log_density(point - steps)
    assert value == pytest.approx(target.log_density(point))
    assert slopes == pytest.approx(rises / 2e-6, rel=1e-6)


def test_nuts_meets_no_wall_on_a_declared_simplex():
    target = dice(simplexes=[COLUMNS]).metered(60_000, gradient_cost=3)
    found = Nuts().estimate(target, target.budget, np.random.default_rng(0))
    assert found.status == "ok" and target.evaluations > 0.95 * target.budget

    totals = WEIGHTS.sum(axis=1, keepdims=True)
    mean = WEIGHTS / totals
    sd = np.append(1, np.sqrt(mean * (1 - mean) / (totals + 1))[:, :-1])
    mean, error = np.append(0, mean[:, :-1]), 4 / np.sqrt(found.ess)
    assert (abs(found.mean - mean) < error * sd).all() and found.sd == pytest.approx(sd, rel=error)
    assert found.draws.values.mean(axis=(0, 1)) == pytest.approx(found.mean)
    log_evidence = 2 * np.log(6) + gammaln(WEIGHTS).sum() - gammaln(totals).sum()
    assert abs(found.log_evidence - log_evidence) < 4 * found.log_evidence_se < 0.1

    assert "diverged" in Nuts().estimate(dice(), 8000, np.random.default_rng(0)).note
