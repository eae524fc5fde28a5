"""Studies of problems that do not know their answers."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gridwalk.experiments import sweep
from gridwalk.experiments.checks import UserError
from gridwalk.experiments.problems import Problem, Truth
from gridwalk.experiments.problems.reference import working_out
from gridwalk.experiments.run import references
from gridwalk.experiments.run.observations import data_id
from gridwalk.methods import Estimate, Target
from scipy.special import ndtri

HEIGHTS = np.array([0.3, 1.9, 1.1, 0.7])


@dataclass
class Means(Problem):
    """Unit normals about the first of `dim` parameters, each with a normal prior."""

    dim: int = 1
    prior_sd: float = 1.0
    shift: float = 0.0  # of the data
    published: float | None = None
    reference_budget: int = 50_000
    no_evidence: str = ""
    hidden: bool = False

    def __post_init__(self):
        self.data = None if self.hidden else HEIGHTS + self.shift

    def target(self, data):
        values, sd = HEIGHTS + self.shift if data is None else data, self.prior_sd
        return Target(
            [(-np.inf, np.inf)] * self.dim,
            lambda theta: -((theta / sd) ** 2 + np.log(2 * np.pi * sd**2)).sum(axis=1) / 2,
            lambda theta: -((values - theta[:, :1]) ** 2 + np.log(2 * np.pi)).sum(axis=1) / 2,
            prior_transform=lambda u: sd * ndtri(u),
        )

    def observed(self, data):
        return data

    def truth(self, data):
        return Truth(log_evidence=self.published, source="a paper") if self.published else None


class Simulated(Means):
    def simulate(self, rng):
        return rng.normal(size=4)


@dataclass
class Guess:
    mean: float
    noise: float = 0.0

    def estimate(self, target, budget, rng):
        guess = self.mean + self.noise * rng.normal()
        mean, sd = np.append(np.zeros(target.dim - 1), guess), np.full(target.dim, 2.0)
        return Estimate(mean, sd, log_evidence=guess)


class OtherGuess(Guess):
    pass


def log_evidence(prior_sd=1.0):
    covariance = np.eye(4) + prior_sd**2
    square = HEIGHTS @ np.linalg.solve(covariance, HEIGHTS)
    return float(-(square + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2)


@pytest.fixture
def run(lab, in_process):
    usual = {"methods": ["grid"], "budget": 400, "replicates": 2, "out": "study"}
    return lambda problem, **own: sweep(
        problem=problem, progress=False, report=False, **usual | own
    )


@pytest.fixture
def workings(monkeypatch):
    """For each truth that is worked out, whether the study had begun by then."""
    calls, real = [], working_out.worked_out

    def counted(*arguments):
        calls.append(Path("study/manifest.json").exists())
        return real(*arguments)

    monkeypatch.setattr(working_out, "worked_out", counted)
    return calls


def test_a_truth_is_worked_out_once_and_again_only_if_damaged(run, workings, capsys):
    run(Means())
    study = run(Means(), seed=[0, 1], budget=[400, 900], replicates=3)
    assert workings == [True]
    assert set(study.summary["truth"] + ", " + study.summary["truth_source"]) == {
        "exact, quadrature"
    }
    assert study.runs["true_mean"].to_numpy() == pytest.approx(HEIGHTS.sum() / 5)
    assert study.runs["true_log_evidence"].to_numpy() == pytest.approx(log_evidence())

    [path] = Path("study/truths").iterdir()
    whole = path.read_text()
    path.write_text(whole.replace('"exact"', '"reference"'))
    run(Means(), replicates=4)
    assert f"study/truths/{path.name} is damaged or was edited" in capsys.readouterr().err
    assert (len(workings), path.read_text()) == (2, whole)


@pytest.mark.slow
def test_each_data_set_gets_its_own_and_the_user_hears_of_the_wait(
    run, workings, monkeypatch, capsys
):
    monkeypatch.setattr(references, "_SHORT", 0)
    study = run(Simulated(), replicates=4)
    assert len(workings) == study.runs["true_mean"].nunique() == 4
    assert (study.runs["mean_error"] < 0.01).all()
    assert "up to 2 more" in capsys.readouterr().err


@pytest.mark.slow
def test_a_reference_fills_in_a_partial_truth_and_is_stored_with_its_making(run):
    problem = Means(dim=4, published=log_evidence(), reference_budget=200_000)
    study = run(problem, methods=["importance"], budget=4000)
    [row] = study.summary.itertuples()
    assert row.truth == "reference"
    assert row.truth_source.startswith("log p(D): a paper; means")
    assert ": long runs of" in row.truth_source
    assert row.log_evidence_floor < 1e-9
    assert abs(row.true_mean - 0.8) / 0.2**0.5 < row.floor < 0.15
    assert (row.silent_failures, row.evaluations <= 4000) == (0, True)
    assert set(study.cost.query("quantity == 'mean'")["target_error"]) <= {0.1}
    [path] = Path("study/truths").iterdir()
    record = json.loads(path.read_text())
    makers = [own for own in record["made_by"] if own["status"] == "ok"]
    assert [(own["budget"], len(own["mean_se"])) for own in makers] == [(200_000, 4)] * 2
    assert len({record["streams"][own["method"]] for own in makers}) == 2


def test_a_published_evidence_that_is_too_high_stops_the_run(run):
    with pytest.raises(UserError, match=r"gives log p\(D\) = -5\.\d+, but the truth says -4\.5\b"):
        run(Means(published=-4.5))


def test_without_a_truth_methods_are_set_against_themselves_and_each_other(run):
    methods = [Guess(1, noise=0.2), OtherGuess(4)]
    study = run(Means(dim=4, reference_budget=200), methods=methods, replicates=9)
    assert study.verdicts.empty
    assert study.cost.empty
    noisy, steady = study.summary.itertuples()
    assert (noisy.truth, noisy.without_truth) == ("none", 9)
    assert noisy.truth_source.startswith("no two long runs of different kinds were ok")
    guesses = study.runs.query("method == 'guess'")["log_evidence"]
    found = noisy.mean_spread, noisy.log_evidence_spread, steady.mean_spread
    assert found == pytest.approx((guesses.std() / 2, guesses.std(), 0), rel=1e-3)
    found = steady.mean_disagreement, noisy.log_evidence_disagreement
    assert found == pytest.approx(((4 - guesses.median()) / 2, 4 - guesses.median()), rel=1e-3)


@pytest.mark.slow
def test_different_data_sets_have_no_spread_and_no_common_estimate(run):
    summary = run(Simulated(reference_budget=0), methods=["grid", Guess(1)]).summary
    assert summary[["mean", "mean_spread"]].isna().all(axis=None)
    assert not summary["identical"].any()
    assert summary["mean_disagreement"].notna().all()


def test_only_models_with_the_same_data_and_a_meaningful_evidence_are_paired(run):
    problems = [Means(), Means(prior_sd=3), Means(shift=1), Means(no_evidence="it is improper")]
    problems += [Means(hidden=True), Means(hidden=True, shift=2)]
    study = run(problems, methods=["grid", "adaptive_grid"])
    table = study.bayes_factors
    assert len(table) == 4
    assert table["numerator"].nunique() == 2
    expected = abs(log_evidence(1) - log_evidence(3))
    for column in ("log_bayes_factor", "true_log_bayes_factor"):
        assert table[column].abs().to_numpy() == pytest.approx(expected, abs=1e-3)

    improper = study.runs[study.runs["truth_source"].str.endswith("because it is improper")]
    assert improper["mean_error"].notna().sum() == 4
    assert improper.filter(regex="log_evidence(_se|_error)?$").isna().all(axis=None)


def test_observations_are_known_by_their_values():
    same = [[1, 2, 3], np.array([1.0, 2, 3]), {"y": (1, 2, 3)}, pd.DataFrame({"y": [1, 2, 3]})]
    assert len(set(map(data_id, same))) == 1
    masked = np.ma.array([1, 2, 3], mask=[False, False, True])
    others = [same[0], [3, 2, 1], masked, "pines", {"a": 1, "b": 2}, {"a": 2, "b": 1}]
    assert len({*map(data_id, others)} - {None}) == len(others)
    assert {data_id(nothing) for nothing in (None, {}, [], np.zeros(1))} == {None}
