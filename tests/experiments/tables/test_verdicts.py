"""The fairness rules, and the tables that rest on them."""

import numpy as np
import pandas as pd
import pytest
from faulty import Shifted
from gridwalk import experiments
from gridwalk.experiments.problems.coins import Coins
from gridwalk.experiments.problems.priors import Beta
from gridwalk.experiments.store.columns import ANSWERS, TRUE_ANSWERS
from gridwalk.experiments.tables.verdicts import clopper_pearson, judge
from gridwalk.methods.grid import Grid
from gridwalk.methods.metropolis import Metropolis
from scipy import stats

DUEL = "quantity == 'mean' and method == 'grid' and rival == 'metropolis'"


def duel(own, other, rival_status="ok", omitted=""):
    errors = np.array([*own, *other], dtype=float)
    runs = pd.DataFrame(
        {
            "method": ["a"] * len(own) + ["b"] * len(own),
            "status": ["ok"] * len(own) + [rival_status] * len(own),
            "replicate": [*range(len(own))] * 2,
            "omitted": [""] * len(own) + [omitted] * len(own),
            **{f"{name}_error": errors for name in ("mean", "sd", "hdi", "log_evidence")},
        }
    ).assign(cell=0, budget=1, floor=1e-6, hdi_floor=1e-6, log_evidence_floor=1e-6, data_id=0)
    runs[[*ANSWERS, *TRUE_ANSWERS]] = runs.index.to_numpy()[:, None].repeat(10, axis=1)
    return judge(runs).query("quantity == 'mean' and method == 'a'").squeeze()


def test_ties_count_half_and_failures_lose():
    verdict = duel([1e-7, 5, 0.3, np.nan], [1e-9, np.nan, 0.2, np.nan])
    assert (verdict.win_rate, verdict.winner, verdict.pairs) == (0.5, "undecided", 4)
    assert duel([1e-7] * 20, [1e-9] * 20).winner == "tie"
    wrong = duel([2] * 20, [6] * 20)
    assert (wrong.winner, wrong.both_wrong, wrong.error_ratio) == ("a", True, 1 / 3)


def test_a_skipped_method_or_an_omitted_quantity_gets_no_verdict():
    assert duel([0.1], [np.nan], rival_status="skipped").empty
    assert duel([0.1], [np.nan], omitted="mean hdi").empty


@pytest.mark.parametrize(
    ("wins", "pairs"), [(0, 5), (114, 200), (200, 200), (1000, 10**6), (999, 10**6)]
)
def test_the_interval_is_the_exact_binomial_one(wins, pairs):
    exact = stats.binomtest(wins, pairs).proportion_ci()
    assert np.ravel(clopper_pearson(np.array([wins]), pairs)) == pytest.approx(exact, abs=1e-9)


def test_two_copies_of_a_sampler_rarely_get_a_winner(lab):
    cells = 150
    (lab.folder / "groups.csv").write_text(
        "g,y,n\n" + "".join(f"{g},11,14\n" for g in range(cells))
    )
    study = lab.study(
        "data.file=groups.csv data.by=g data.trials=n budget=60 replicates=60 methods=[metropolis] "
        "+methods@methods.copy=metropolis +methods@methods.slow=metropolis "
        "methods.slow.proposal_sd=0.01"
    )
    verdicts = study.verdicts.query("quantity == 'mean' and method == 'metropolis'")
    decided = (verdicts["winner"] != "undecided").groupby(verdicts["rival"]).sum()
    assert decided["copy"] <= stats.binom.ppf(0.999, cells, 0.05) < decided["slow"]
    assert verdicts.query("rival == 'copy'")["win_rate"].std() > 0.04  # their streams differ


@pytest.fixture(scope="module")
def sweep(shared_lab):
    cells = [
        f"n={n} proposal_sd={sd}" for n in ("1e4", "1e6", "1e7", "1e9") for sd in (0.001, 0.03, 1)
    ]
    return shared_lab.study(
        *(f"{cell} budget=[100,1000] methods=[grid,metropolis]" for cell in cells)
    )


def near_reference(found, reference):
    """Four standard errors of the difference between two shares of 200."""
    spread = np.sqrt(2 * np.maximum(np.multiply(reference, np.subtract(1, reference)), 0.01) / 200)
    return (np.abs(found.to_numpy() - reference) < 4 * spread).all()


def test_the_boundary_in_n(sweep):
    reference = [1, 1, 1, 0.96, 0.66, 0.96, 0.84, 0.14, 0.91, 0.92, 0.12, 0.91]
    rates = sweep.verdicts.query(DUEL).groupby("budget")["win_rate"]
    assert near_reference(rates.get_group(1000), reference)
    assert not near_reference(rates.get_group(100), reference)
    [change] = sweep.crossover.query("tuned and quantity == 'mean' and budget == 1000").itertuples()
    assert (change.key, change.winner_below, change.winner_above) == ("n", "grid", "metropolis")
    assert change.low in (1e4, 1e6) and change.high == 1e7


def test_the_boundary_in_dimension(lab):
    cell = "problem=coins n=100 proposal_sd=0.03 budget=1e4 methods=[grid,metropolis] problem.dim="
    study = lab.study(*(f"{cell}{dim}" for dim in (1, 2, 3, 4, 6)), threads=2)
    assert study.verdicts.query(DUEL)["winner"].tolist() == ["grid"] * 3 + ["metropolis"] * 2


def test_the_reference_win_rates_by_dimension():
    """They match plain distances between means, where a study scales each parameter by its sd."""
    rates = []
    for dim in (1, 2, 3, 4, 6):
        coins, rngs = Coins(Beta(), 100, dim=dim), np.random.default_rng(dim).spawn(200)
        datasets = [coins.simulate(rng) for rng in rngs]
        truth, targets = [t.mean for t in coins.truths(datasets)], list(map(coins.target, datasets))
        grid, chain = (
            np.linalg.norm(
                [e.mean for e in m.estimate_batch(targets, 10_000, rngs)] - np.array(truth), axis=1
            )
            for m in (Grid(), Metropolis(0.03))
        )
        rates.append((grid < chain).mean())
    assert near_reference(pd.Series(rates), [1, 0.99, 0.74, 0.05, 0])


def test_the_best_sd_is_chosen_on_one_half_and_judged_on_the_other(sweep):
    runs = sweep.runs.query("n == 1e7 and budget == 1000")
    errors = runs.pivot(index="replicate", columns=["method", "proposal_sd"], values="mean_error")
    best = errors["metropolis"][::2].median().idxmin()
    [row] = sweep.tuning.query("n == 1e7 and budget == 1000 and quantity == 'mean'").itertuples()
    wins = (errors["metropolis", best] < errors["grid", best])[1::2]
    assert (row.proposal_sd, row.pairs, row.win_rate) == (best, 100, wins.mean())


def test_the_summary_against_scipy(sweep):
    where = "n == 1e4 and proposal_sd == 0.03 and budget == 1000 and method == 'metropolis'"
    runs, row = sweep.runs.query(where), sweep.summary.query(where).squeeze()
    errors, signed = runs["mean_error"], (runs["mean"] - runs["true_mean"]) / runs["true_sd"]
    expected = {
        "median": errors.median(),
        "q90": errors.quantile(0.9),
        "rmse": np.sqrt((errors**2).mean()),
        "bias": signed.mean(),
    }
    intervals = {
        "median": stats.quantile_test(errors).confidence_interval(),
        "q90": stats.quantile_test(errors, p=0.9).confidence_interval(),
        "bias": stats.ttest_1samp(signed, 0).confidence_interval(),
    }
    for name, (low, high) in intervals.items():
        expected |= {f"{name}_low": low, f"{name}_high": high}
    assert {name: row[f"mean_error_{name}"] for name in expected} == pytest.approx(expected, 1e-5)
    ok = runs.query("status == 'ok'")
    assert (row.ok, row.unreliable) == (len(ok), 200 - len(ok))
    assert row.covered == (ok["log_evidence_error"] <= 1.96 * ok["log_evidence_se"]).sum()


def test_silent_failures_are_rare_and_are_counted(sweep, lab):
    totals = sweep.summary.groupby("method")[["silent_failures", "ok"]].sum()
    assert (totals["silent_failures"] < 0.01 * totals["ok"]).all()
    row = lab.study(
        "methods=[faulty] methods.faulty.fault=confident replicates=5"
    ).summary.squeeze()
    assert (row.silent_failures, row.silent_failure_rate, row.coverage) == (5, 1, 0)


def test_each_kind_of_silent_failure_counts_and_is_printed(lab, in_process):
    right = [{"mean": 0.45}, {"sd": 1.45}, {"sd": 0.7}, {"hdi": 0.9}, {"nats": 0.9}]
    right += [{"nats": 0.09, "se": 1e-4}, {"nats": 0.69, "se": None}]
    wrong = [{"mean": 0.55}, {"sd": 1.55}, {"sd": 0.65}, {"hdi": 1.1}, {"nats": 1.1}]
    wrong += [{"nats": -0.69, "se": 0.13}]
    methods = {f"m{i}": Shifted(**shift) for i, shift in enumerate(right + wrong)}
    quiet = {"report": False, "progress": False, "out": "study"}
    study = experiments.sweep(
        methods=methods, problem="coins", z=5, budget=1e4, replicates=2, **quiet
    )
    assert study.summary["silent_failures"].tolist() == [0] * len(right) + [2] * len(wrong)
    printed = [line for line in study.manifest["printout"] if "2 silent failures among 2" in line]
    assert len(printed) == len(wrong)


def test_identical_replicates_are_one_observation(lab):
    study = lab.study("z=3 replicates=20 methods=[grid,adaptive_grid,metropolis]")
    verdicts = study.verdicts.query("quantity == 'hdi' and method == 'grid'").set_index("rival")
    assert verdicts["pairs"].to_dict() == {"adaptive_grid": 1, "metropolis": 20}
    assert verdicts["win_low"].isna().tolist() == [True, False]
    assert study.summary["identical"].tolist() == [True, True, False]
    assert study.summary["mean_error_median_low"].isna().tolist() == [True, True, False]
    study = lab.study("problem=bioassay methods=[grid,adaptive_grid] budget=3000", out="bioassay")
    text = " ".join(study.manifest["printout"])
    assert "one observation" in text and "interval" not in text


def test_the_cost_of_accuracy(sweep):
    cost = sweep.cost.query("quantity == 'mean' and target_error == 0.001 and proposal_sd == 0.03")
    cost = cost.set_index(["n", "method"])
    assert cost.loc[(10**4, "grid"), "evaluations"] == 1000
    assert cost.loc[(10**4, "metropolis"), "result"] == "not reached"


EVIDENCE = "methods=[importance,adaptive_metropolis] budget=1e4"


@pytest.mark.parametrize(
    "problem",
    [
        "n=14",
        "problem=coins problem.dim=8",
        "problem=bioassay",
        "prior=mixture z=7",
        "problem=hierarchical z=4",
    ],
)
@pytest.mark.slow
def test_error_bars_hold_and_importance_halves_the_error_of_the_bridge(lab, problem):
    summary = lab.study(f"{problem} {EVIDENCE} replicates=60").summary.set_index("method")
    assert summary.loc["importance", "ok"] > 50
    assert (summary["covered"] >= stats.binom.ppf(0.001, summary["ok"], 0.9)).all()
    importance, bridge = summary["log_evidence_error_rmse"]
    assert importance < bridge / 2


def test_the_harmonic_means_error_bar_does_not_hold(lab):
    cell = "n=1000 methods=[metropolis] methods.metropolis.evidence=harmonic_mean budget=1e4"
    row = lab.study(f"{cell} replicates=60").summary.squeeze()
    assert row.covered < stats.binom.ppf(0.001, row.ok, 0.9)


def test_bayes_factors(lab):
    cell = "z=6 n=9 budget=[40,20000] replicates=4"
    study = lab.study(f"{cell} prior.a=8.5 prior.b=3.5", f"{cell} prior.a=3.5 prior.b=8.5")
    table = study.bayes_factors.query("numerator == 'beta(a = 8.5, b = 3.5)'")
    assert table["true_bayes_factor"].round(3).eq(4.683).all()
    good = table.query("budget == 20000")
    assert len(good) == 3
    assert (abs(good["bayes_factor"] - 4.683258) < 4 * good["bayes_factor_se"] + 1e-4).all()
    [doubted] = table.query("budget == 40 and method == 'metropolis'").itertuples()
    assert doubted.status == "unreliable"
    assert np.isnan([doubted.bayes_factor, doubted.log_bayes_factor]).all()


def test_priors_that_drew_their_own_data_get_no_bayes_factor(lab):
    assert lab.study("prior.a=2 replicates=2", "prior.a=3 replicates=2").bayes_factors.empty
