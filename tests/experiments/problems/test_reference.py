"""Worked-out truths against closed forms. tests/speed/references.py does so for the whole suite."""

from typing import Any

import numpy as np
import pytest
from gridwalk.experiments.problems import NoTruth, Truth, checked_truth
from gridwalk.experiments.problems.reference.agreement import agreed
from gridwalk.experiments.problems.reference.completion import completed, from_fields
from gridwalk.experiments.problems.reference.integration import integrated
from gridwalk.experiments.problems.reference.long_runs import Maker, long_run
from gridwalk.experiments.problems.reference.working_out import worked_out
from gridwalk.experiments.problems.suite.eggbox import Eggbox
from gridwalk.experiments.problems.suite.modes import Modes
from gridwalk.experiments.problems.suite.plateau import Plateau
from gridwalk.experiments.problems.suite.regression import Regression
from gridwalk.experiments.run.scoring import score
from gridwalk.experiments.store.columns import FLOORS
from gridwalk.methods import Draws, Estimate, Target
from gridwalk.methods.summaries.weighted import summarise
from hard_integrals import (  # pyright: ignore[reportMissingImports]
    CASES,
    LINE,
    beta,
    flat,
    independent,
    normals,
)
from scipy import stats

SLOW = {"three peaks in space", "a wall", "every kind of bound", "two peaks, tilted apart"}
SLOW |= {"two kinks", "tilted", "heavy tails"}


@pytest.fixture(autouse=True)
def far_into_the_tails():
    with np.errstate(all="ignore"):
        yield


def integral(target):
    return integrated(target, 2_000_000, np.random.default_rng(0))[0]


def posed(problem):
    data = problem.simulate(np.random.default_rng(0))
    return problem.target(data), problem.truth(data)


def assert_within_its_floors(found, exact, dim):
    """The exact answer, as an estimate, ties with the worked-out one."""
    exact = checked_truth(exact, dim)
    perfect = Estimate(exact.mean, exact.sd, exact.hdi_low, exact.hdi_high, exact.log_evidence)
    scores = score([perfect], [found], dim)
    for quantity, floor in FLOORS.items():
        if quantity != "hdi" or exact.hdi_low is not None:
            assert scores[f"{quantity}_error"] <= scores[floor] + exact.accuracy + 1e-6, quantity


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in CASES]
)
def test_quadrature_finds_a_closed_form(name):
    target, exact = CASES[name]()
    found = integral(target)
    assert found.accuracy < 1e-4
    assert_within_its_floors(found, exact, target.dim)


@pytest.mark.parametrize(
    "problem", [Regression(3, 100), pytest.param(Eggbox(), marks=pytest.mark.slow)], ids=type
)
def test_quadrature_finds_the_suites_answer(problem):
    target, exact = posed(problem)
    assert_within_its_floors(integral(target), exact, target.dim)


def test_every_interval_of_a_flat_posterior_is_shortest():
    estimates = [Estimate(hdi_low=[low], hdi_high=[low + 0.95]) for low in (0, 0.02, 0.05, 0.1)]
    errors = score(estimates, [integral(beta(1, 1)[0])] * 4, 1)["hdi_error"]
    assert errors == pytest.approx([0, 0, 0, 0.05 * 12**0.5], abs=1e-4)


def test_moments_that_do_not_exist_get_no_value():
    found = integral(independent(stats.cauchy(), stats.norm(3, 2))[0])
    assert np.r_[found.mean, found.sd] == pytest.approx([np.nan, 3, np.nan, 2], nan_ok=True)
    assert found.log_evidence == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    "target",
    [Target([LINE], flat, flat), Target([(0, np.inf)], flat, flat), beta(1e-300, 2)[0]],
)
def test_an_improper_posterior_has_no_truth(target):
    with pytest.raises(NoTruth, match="improper"):
        integral(target)


def by_any_means(target, budget):
    record = worked_out(target, budget, lambda name: np.random.default_rng(list(name.encode())))
    return from_fields(record["truth"]), [attempt["method"] for attempt in record["made_by"]]


def test_a_quadrature_that_cannot_converge_gives_way_to_a_reference():
    target, exact = posed(Plateau(3))
    found, tried = by_any_means(target, 100_000)
    assert (tried[0], found.kind) == ("quadrature", "reference")
    assert found.log_evidence == pytest.approx(exact.log_evidence, abs=found.evidence_accuracy)


@pytest.mark.slow
def test_a_reference_weighs_two_far_modes():
    target, exact = posed(Modes(6))
    found, _ = by_any_means(target, 400_000)
    assert found.kind == "reference"
    assert_within_its_floors(found, exact, target.dim)


class Oracle:
    """Draws from a unit normal, whatever the target, and says `ok`."""

    def __init__(self, centre: Any = 0, sd: Any = 1, log_evidence=-7.0, status: Any = "ok"):
        self.centre, self.sd, self.log_evidence, self.status = centre, sd, log_evidence, status

    def estimate(self, target, budget, rng):
        points = rng.normal(self.centre, self.sd, (budget, target.dim))
        mean, sd, low, high = summarise(points.T, np.full(budget, 1 / budget))
        draws = Draws(points[None])
        return Estimate(
            mean, sd, low, high, self.log_evidence, 0.002, status=self.status, draws=draws
        )


def reference_by(one, other, weights=(1,), centres=(0,), sds=(1,), draws=20_000):
    places, factors = np.outer(centres, np.ones(4)), [sd * np.eye(4) for sd in sds]
    target, exact = normals(weights, places, factors, prior_sd=10)
    rng = np.random.default_rng(1)
    makers = Maker("one", "a", one), Maker("other", "b", other)
    runs = [long_run(maker, target, draws, rng) for maker in makers]
    return agreed(target, runs, 50_000, rng), exact


def test_two_sound_runs_make_a_reference_that_knows_its_error():
    found, exact = reference_by(Oracle(), Oracle())
    assert found.source == "long runs of one and other"
    assert 20_000**-0.5 < found.accuracy < 0.06
    assert_within_its_floors(found, exact, 4)


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        (Oracle(centre=[0, 0, 0.1, 0]), r"disagree on the mean of theta\[2\]"),
        (Oracle(sd=[1, 0.9, 1, 1]), r"disagree on the sd of theta\[1\]"),
        (Oracle(log_evidence=-7.05), "disagree on the posterior's total mass"),
        (Oracle(status="unreliable"), r"were ok \(one ok, other unreliable\)"),
    ],
)
def test_one_wrong_or_doubtful_run_leaves_no_truth(wrong, reason):
    with pytest.raises(NoTruth, match=reason):
        reference_by(Oracle(), wrong)


@pytest.mark.parametrize(("weight", "sd"), [(0.5, 1), (0.9, 0.3), (1e-3, 1)])
def test_two_runs_that_lose_the_same_mode_make_no_reference(weight, sd):
    blind = Oracle(log_evidence=np.log(1 - weight) - 7)
    with pytest.raises(NoTruth, match=r"both missed a peak near theta\[.\] = 9"):
        reference_by(blind, blind, [1 - weight, weight], [0, 9], [1, sd])


def test_rough_runs_vouch_only_for_what_they_pin_down():
    found, _ = reference_by(Oracle(), Oracle(), draws=320)
    assert (found.mean, found.hdi_low, found.log_evidence) == (None, None, -7)


def test_a_nan_is_a_failure_even_without_a_truth():
    estimates = [Estimate([np.nan], [1.0]), Estimate([0.0], [1.0])]
    assert score(estimates, [checked_truth(None, 1)] * 2, 1)["status"] == ["failed", "ok"]


def test_a_given_number_stays_and_its_rounding_raises_the_floor():
    target, _ = beta(12, 4)
    given, found = checked_truth(Truth(log_evidence=-8.6, source="a paper"), 1), integral(target)
    whole = completed(given, found, target, "")
    assert (whole.log_evidence, whole.mean) == (-8.6, pytest.approx([0.75]))
    assert whole.evidence_accuracy == pytest.approx(np.log(5460) - 8.6)
    assert whole.accuracy < 1e-5
    assert whole.source == "log p(D): a paper; means, sds and HDIs: quadrature"
    with pytest.raises(ValueError, match=r"a mean of 0\.75, but the truth says 0\.7\b"):
        completed(checked_truth(Truth(mean=0.7), 1), found, target, "")
