"""Which of a user's problems get a Bayes factor, a check for rows, and a truth."""

from dataclasses import dataclass

import numpy as np
import pytest
from gridwalk.experiments import sweep
from gridwalk.experiments.problems import Problem
from gridwalk.experiments.problems.selfcheck import check_problem
from gridwalk.methods import Target
from scipy.stats import multivariate_normal

TABLE = np.array([[0.5, -2.0], [1.5, -1.0], [1.0, -3.0]])
REAL = [(-np.inf, np.inf)]
QUICK = {"methods": ["adaptive_grid"], "budget": 400, "replicates": 1, "out": "study"}
QUICK |= {"report": False, "progress": False}


def log_normal(values):
    return -(values**2 + np.log(2 * np.pi)).sum(axis=1) / 2


@dataclass
class Picked(Problem):
    """A slope through one column of the table."""

    hands: str
    column: int = 0
    covariate: float = 1.0
    data, reference_budget = TABLE, 0

    def target(self, data):
        values = data[:, self.column]

        def log_likelihood(theta, _=None):
            return log_normal(values - self.covariate * theta)

        handed = {"column": values, "table": data, "nothing": None}[self.hands]
        return Target(REAL, log_normal, log_likelihood, data=handed)


def test_a_class_is_paired_only_on_the_column_that_it_hands_to_its_target(lab, in_process):
    problems = [Picked(hands, i) for hands in ("column", "table", "nothing") for i in (0, 1)]
    table = sweep(problem=[*problems, Picked("column", covariate=2.0)], **QUICK).bayes_factors
    one, other = (multivariate_normal(cov=np.eye(3) + x * x).logpdf(TABLE[:, 0]) for x in (1, 2))
    assert sorted(table["log_bayes_factor"]) == pytest.approx([other - one, one - other], abs=1e-4)


def test_a_class_is_refused_for_a_function_of_one_point():
    class OnePoint(Problem):
        def target(self, data):
            return Target(
                REAL, log_normal, lambda theta: -((theta[:, 0] - theta[0]) ** 2) - theta[0]
            )

    with pytest.raises(ValueError, match="log_likelihood gives a point another value alone"):
        check_problem(OnePoint(), None)


def test_targets_pair_on_any_data_and_can_go_without_a_truth(lab, in_process):
    def about(x):
        return Target(
            REAL, log_normal, lambda t, y: log_normal(y.reshape(-1, 6) - x * t), data=TABLE
        )

    study = sweep(problem=[about(1), about(2)], **QUICK, **{"problem.reference_budget": 0})
    assert set(study.runs["truth"]) == {"none"} and len(study.bayes_factors) == 2
