"""Duels between sides, and the scorecard."""

import numpy as np
import pytest
from gridwalk.experiments import UserError, load_study, sweep

SIDES = {"grid": ["grid", "adaptive_grid"], "MCMC": ["metropolis", "adaptive_metropolis"]}
CONFIG = {
    "problem": "coins",
    "problem.dim": [1, 8],
    "proposal_sd": [1e-4, 0.05, 3],
    "methods": ["grid", "adaptive_grid", "metropolis"],
    "n": 100,
    "budget": [20, 3000],
    "replicates": 24,
    "report": False,
    "progress": False,
    "out": "study",
}


def test_each_side_is_chosen_on_one_half_and_judged_on_the_other(lab, in_process):
    assert sweep(**CONFIG).frontier.empty
    study = sweep(**CONFIG, **{"duels.best": SIDES})
    table = study.frontier.query("quantity == 'mean'").set_index(["dim", "budget"])
    assert (8, 20) not in table.index  # neither grid can run
    assert table.loc[[(1, 3000), (8, 3000)], "winner"].tolist() == ["grid", "MCMC"]
    for (dim, budget), row in table.iterrows():
        runs = study.runs.query(f"dim == {dim} and budget == {budget} and status != 'skipped'")
        errors = runs.pivot(
            index="replicate", columns=["method", "proposal_sd"], values="mean_error"
        )
        runs = runs.assign(worse=runs[["mean_error", "sd_error"]].max(axis=1))
        medians = (
            runs[runs["replicate"] % 2 == 0].groupby(["method", "proposal_sd"])["worse"].median()
        )
        grid, sd = medians.drop("metropolis").idxmin(), medians["metropolis"].idxmin()
        assert (row["method"], row["rival_proposal_sd"], row["pairs"]) == (grid[0], sd, 12)
        wins = (errors[grid] < errors["metropolis", sd])[1::2]
        assert row["win_rate"] == pytest.approx(wins.mean(), abs=1e-6)
        assert np.isnan(row["method_proposal_sd"]) and np.isnan(row["proposal_sd"])
    texts = [text.get_text() for text in load_study("study").figure("frontier").axes[0].texts]
    assert len(texts) == 3 and "100" in texts


def test_a_chain_that_stays_at_the_mode_is_not_chosen_for_its_mean(lab, in_process):
    config = CONFIG | {"problem.dim": 1, "z": 50, "proposal_sd": [0.1, 1e6], "budget": 1000}
    study = sweep(**config, **{"methods.metropolis.start": "mode", "duels.best": SIDES})
    errors = study.summary.query("method == 'metropolis'")["mean_error_median"]
    assert errors.is_monotonic_decreasing and set(study.frontier["rival_proposal_sd"]) == {0.1}


def test_a_duel_needs_two_sides(lab):
    with pytest.raises(UserError, match=r"duels\.best needs two sides"):
        sweep(**CONFIG, **{"duels.best": {"grid": ["grid"], "MCMC": "metropolis"}})
    with pytest.raises(UserError, match="no method 'grd'"):
        sweep(**CONFIG, **{"duels.best": SIDES | {"grid": ["grd"]}})


def test_the_scorecard_has_each_methods_errors_and_costs(lab):
    cell = "methods=[analytic,grid,adaptive_grid,metropolis] budget=[50,2000] replicates=10"
    study = lab.study(f"{cell} n=1e9 case=sharp", f"{cell} problem=bioassay case=bioassay")
    card = study.scorecard.query("budget == 2000").set_index(["case", "method"])
    assert ("bioassay", "analytic") not in card.index
    sharp = card.loc["sharp"]
    assert sharp.loc[["grid", "adaptive_grid"], "ok_share"].tolist() == [0, 1]
    assert sharp["evaluations_for_mean"].fillna(-1).tolist()[:2] == [0, -1]
    assert sharp.loc["adaptive_grid", "evaluations_for_log_evidence"] <= 2000
    texts = [text.get_text() for text in study.figure("scorecard_2000").axes[1].texts]
    assert texts[:2] == ["0", "100"] and len(texts) == 6
