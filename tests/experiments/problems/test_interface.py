"""The defaults of a Problem, plain classes, and malformed truths."""

import pickle

import numpy as np
import pytest
from gridwalk.experiments.problems import Problem, Truth, as_problem, checked_truth
from gridwalk.experiments.problems.bioassay import Bioassay
from gridwalk.experiments.problems.coins import Coins
from gridwalk.experiments.problems.hierarchical import Hierarchical
from gridwalk.experiments.problems.priors import Beta, Triangle


class Plain:
    data = ("any", "object")

    def target(self, data):
        return data

    def truth(self, data):
        return Truth(mean=len(data))


class Derived(Plain, Problem):
    pass


class PlainDrawn(Plain):
    counts = (3, 4)  # its own data, and not the optional method

    def simulate(self, rng):
        return [rng]


class DerivedDrawn(Derived):
    def simulate(self, rng):
        return [rng]


@pytest.mark.parametrize(
    ("kind", "data"),
    [(Plain, Plain.data), (Derived, Plain.data), (PlainDrawn, [7]), (DerivedDrawn, [7])],
)
def test_the_defaults(kind, data):
    problem = pickle.loads(pickle.dumps(as_problem(kind())))
    assert problem.simulate(7) == problem.target(data) == data
    assert problem.fixed == (data == Plain.data)
    assert problem.truths(["a", "abc"]) == [Truth(1), Truth(3)]
    assert problem.successes_and_trials(data) is None


def test_a_plain_class_keeps_its_extras():
    plain = PlainDrawn()
    vars(plain).update(
        fixed=True, successes_and_trials=lambda data: (1, 2), truths=lambda datasets: []
    )
    problem = as_problem(plain)
    assert (problem.fixed, problem.successes_and_trials(None), problem.truths([1])) == (
        True,
        (1, 2),
        [],
    )


@pytest.mark.parametrize("base", [object, Problem])
def test_what_is_missing_is_named(base):
    with pytest.raises(ValueError, match=r"Bare has no target\(data\)$"):
        as_problem(type("Bare", (base,), {})())
    assert as_problem(type("Half", (base,), {"target": Plain.target})()).truth(None) is None
    with pytest.raises(ValueError, match=r"such as Plain\(\)"):
        as_problem(Plain)


def test_a_checked_truth_is_a_copy_with_a_value_per_parameter():
    mean = np.array([1.0, np.nan])
    truth = checked_truth(Truth(mean, [[2], [np.inf]], np.array([-3]), 0, 1, source="a table"), 2)
    mean[0] = 5
    np.testing.assert_array_equal(
        [truth.mean, truth.sd, truth.hdi_low, truth.hdi_high, truth.hdi_shift, truth.flat],
        [[1, np.nan], [2, np.inf], [0, 0], [1, 1], [0, 0], [0, 0]],
    )
    assert (truth.log_evidence, truth.source) == (-3, "a table")
    assert checked_truth(Truth(log_evidence=0), 2).mean is None


@pytest.mark.parametrize(
    ("truth", "fault"),
    [
        ((0, 1, 0), "tuple, not a Truth"),
        (Truth(accuracy=1), "empty"),
        (Truth([1, 2, 3]), r"mean of shape \(3,\)"),
        (Truth("one"), "numbers for mean"),
        (Truth([0, np.nan]), "finite mean"),
        (Truth([0, np.nan], [np.inf, 1]), "finite mean"),
        (Truth(0, [1, 0]), "sd to be above 0"),
        (Truth(0, [1, np.nan]), "sd to be above 0"),
        (Truth(log_evidence=np.nan), "finite log_evidence"),
        (Truth(log_evidence=[1, 2]), "log_evidence of shape"),
        (Truth(hdi_low=0), "both"),
        (Truth(hdi_low=[0, 0.5], hdi_high=[1, 0]), "HDI ends"),
        (Truth(hdi_low=np.nan, hdi_high=1), "HDI ends"),
        (Truth(0, hdi_shift=np.nan), "hdi_shift"),
        (Truth(0, accuracy=-1), "negative"),
        (Truth(0, hdi_accuracy=np.inf), "finite hdi_accuracy"),
    ],
)
def test_a_malformed_truth_is_refused(truth, fault):
    with pytest.raises(ValueError, match=f"^the problem's truth.*{fault}"):
        checked_truth(truth, 2)


@pytest.mark.parametrize(
    ("problem", "names", "fixed", "counts", "source"),
    [
        (Coins(Beta(), 0), "theta", False, (0, 0), "closed form"),
        (Coins(Triangle(), [3, 4], [1, 2]), "theta[0] theta[1]", True, (3, 7), "quadrature"),
        (Hierarchical(5, 2, 1), "omega log_concentration theta[0]", True, (2, 5), "quadrature"),
        (Bioassay(), "alpha beta", True, (9, 20), "quadrature"),
    ],
)
def test_the_built_in_problems(problem, names, fixed, counts, source):
    data = as_problem(problem).simulate(np.random.default_rng(0))
    target = problem.target(data)
    assert (" ".join(target.names), problem.fixed, problem.successes_and_trials(data)) == (
        names,
        fixed,
        counts,
    )
    assert checked_truth(problem.truth(data), target.dim).source == source
