"""posteriors.csv holds the right curves, and the figures of posteriors show them."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gridwalk.experiments import load_study
from gridwalk.experiments.report.figures import posteriors
from gridwalk.experiments.tables.study import Tables
from matplotlib.text import Text
from scipy import stats

STORED = Path(__file__).parents[1] / "store" / "stored"
PLUG_INS = """
import numpy as np
from gridwalk.methods import Draws, Estimate

class OnlyDraws:
    def __init__(self, spoilt=False):
        self.spoilt = spoilt
    def estimate(self, target, budget, rng):
        theta = target.prior_transform(rng.random((budget, target.dim)))
        logs = target.log_likelihood(theta)
        mean = np.exp(logs) @ theta / np.exp(logs).sum()
        return Estimate(mean, draws=Draws(theta[None], logs[None] - [0, np.inf][self.spoilt]))

def three_peaks(theta):
    return (np.cos(4 * np.pi * theta) + 1) ** 2
"""
ONLY_DRAWS = "+methods.mine._target_=pictured.OnlyDraws"


@pytest.fixture
def plug_ins(lab, monkeypatch):
    (lab.folder / "pictured.py").write_text(PLUG_INS)
    monkeypatch.syspath_prepend(lab.folder)
    yield
    sys.modules.pop("pictured", None)


def drawings(study):
    return {drawing.name: drawing for drawing in posteriors.posteriors(study)}


def words(figure):
    return " | ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def mean_of(bars):
    return ((bars["x"] + bars["x_end"]) / 2 * bars["y"] * (bars["x_end"] - bars["x"])).sum()


def test_a_sweep_of_proposals_gives_the_classic_panel_with_its_bad_start(lab):
    common = "z=14 n=20 replicates=1 methods.metropolis.start=0.01"
    study = lab.study(*(f"{common} proposal_sd={sd}" for sd in (0.02, 0.2, 2)))
    [drawing] = drawings(study).values()  # the grid is the same in every cell
    figure = drawing.figure()
    assert "(start = 0.01): coin, 14 of 20, prior beta(a = 1, b = 1)" in words(figure)
    runs = study.runs.query("method == 'metropolis'").to_dict("records")
    for run, (bars, whole, start) in zip(runs, np.reshape(figure.axes, (3, 3)), strict=True):
        assert f"proposal_sd = {run['proposal_sd']:g}" in bars.get_title()
        assert f"ESS {run['ess']:,.0f}" in words(bars)
        assert ("unreliable" in words(bars)) == (run["status"] != "ok")
        assert start.lines[0].get_xydata()[0].tolist() == [1, 0.01]
        assert whole.lines[0].get_xdata()[-1] > 990
        assert whole.patches[0].get_width() == pytest.approx(100, abs=0.5)
    assert {run["status"] for run in runs} == {"ok", "unreliable"}


@pytest.mark.slow
@pytest.mark.parametrize(("z", "n", "a"), [(0, 10, 0.01), (750_000_000, 10**9, 1e4)])
def test_the_stored_curves_are_the_prior_the_likelihood_and_the_posterior(lab, z, n, a):
    table = lab.study(f"z={z} n={n} prior.a={a} prior.b={a} methods=[grid] replicates=1").posteriors
    shapes = {"prior": (a, a), "likelihood": (z + 1, n - z + 1), "exact": (z + a, n - z + a)}
    for part, (heads, tails) in shapes.items():
        curve, exact = table[table["part"] == part], stats.beta(heads, tails)
        wanted = exact.pdf(curve["x"])
        wanted /= wanted.max() if part == "likelihood" else 1
        assert curve["y"].to_numpy() == pytest.approx(wanted, rel=0.01)
        step = curve["x"].diff().mean()
        assert np.diff(exact.cdf(curve["x"].iloc[[0, -1]] + [-step, step])) > 0.999
        assert step < exact.std()


@pytest.mark.slow
def test_a_sweep_of_priors_shows_their_bayes_factors_without_running_their_code(lab, plug_ins):
    custom = "prior=custom prior.density=pictured.three_peaks"
    priors = "prior.a=3.5 prior.b=8.5", "prior.a=8.5 prior.b=3.5", custom
    lab.study(*(f"z=6 n=9 methods=[grid] replicates=1 {prior}" for prior in priors))
    Path("pictured.py").unlink()
    del sys.modules["pictured"]
    figure = drawings(load_study("study"))["priors"].figure()
    assert "B: beta(a = 8.5, b = 3.5)" in words(figure)
    assert "Bayes factor of B against A: 4.683" in words(figure)
    theta, density = figure.axes[2].lines[0].get_data()
    assert density == pytest.approx((np.cos(4 * np.pi * theta) + 1) ** 2 / 1.5, abs=0.002)


@pytest.mark.slow
def test_two_coins_get_a_marginal_each_also_from_a_method_with_only_draws(lab, plug_ins):
    study = lab.study(f"z=[6,2] n=[8,7] budget=20000 replicates=1 {ONLY_DRAWS}")
    table = study.posteriors.dropna(subset=["x_end", "parameter"]).fillna({"method": "exact"})
    means = table.groupby(["method", "parameter"]).apply(mean_of).unstack()
    assert set(means.index) == {"analytic", "exact", "grid", "metropolis", "mine"}
    # The chain's ESS is about 1,000, so four standard errors are 0.02.
    assert means.to_numpy() == pytest.approx(np.tile([0.7, 1 / 3], (5, 1)), abs=0.02)
    pairs = study.posteriors.query("part == 'pair' and method == 'mine'")
    assert pairs.groupby("parameter")["y"].mean().tolist() == pytest.approx([0.7, 1 / 3], abs=0.035)
    shown = {name: words(drawing.figure()) for name, drawing in drawings(study).items()}
    assert set(shown) == {"difference", "posteriors", "pairs"}
    assert "coins, 6 of 8 and 2 of 7" in shown["posteriors"]
    assert all("θ₂: coin 2, 2 of 7" in shown[name] for name in ("posteriors", "pairs"))
    difference = study.posteriors.query("part == 'difference'")
    assert mean_of(difference) == pytest.approx(11 / 30, abs=1e-3)


@pytest.mark.slow
def test_draws_that_cannot_be_pictured_change_no_status(lab, plug_ins):
    study = lab.study(f"methods=[grid] replicates=1 {ONLY_DRAWS} +methods.mine.spoilt=true")
    assert set(study.runs["status"]) == {"ok"}
    assert set(study.posteriors["method"].dropna()) == {"grid"}


@pytest.mark.slow
def test_many_parameters_are_capped_and_drawn_without_a_truth(lab):
    study = lab.study("problem=coins problem.dim=14 methods=[metropolis] replicates=1")

    def without_truth(name):
        table = study.table(name)
        table = table.assign(**dict.fromkeys(table.filter(like="true_"), np.nan))
        return table[~table["part"].str.match("true_|exact")] if name == "posteriors" else table

    found = drawings(Tables(study.manifest, without_truth))
    assert "first 12 of 14 parameters" in found["posteriors"].caption
    assert "first 4 of 14 parameters" in found["pairs"].caption
    for drawing in found.values():
        shown = words(drawing.figure())
        assert "unreliable" in shown and "true" not in shown and "nan" not in shown


@pytest.mark.slow
@pytest.mark.parametrize(("groups", "budgets"), [(6, [10, 20]), (7, [20]), (13, [])])
def test_only_a_small_study_keeps_its_pictures(lab, groups, budgets):
    pd.DataFrame({"s": range(groups), "y": 3, "n": 9}).to_csv("groups.csv", index=False)
    data = "data.file=groups.csv data.outcome=y data.trials=n data.by=s"
    table = lab.study(f"{data} methods=[grid] budget=[10,20] replicates=1").posteriors
    assert table.groupby("budget")["group"].nunique().to_dict() == dict.fromkeys(budgets, groups)


@pytest.mark.slow
def test_a_posterior_that_is_all_at_one_number_is_drawn(lab):
    study = lab.study("z=1e9 n=1e9 prior.a=1e-9 prior.b=1e-9 methods=[analytic] replicates=1")
    assert mean_of(study.posteriors.query("part == 'curve'")) == pytest.approx(1, abs=0.02)
    assert "analytic: exact curve" in words(drawings(study)["posteriors"].figure())


@pytest.mark.slow
def test_a_table_of_an_earlier_format_still_draws(lab):
    shutil.copytree(STORED / "format_1_killed", "old")
    study = load_study("old")
    old = pd.read_csv("old/posteriors.csv")
    as_stored = Tables(study.manifest, lambda n: old if n == "posteriors" else study.table(n))
    for tables in (as_stored, study):  # the second is worked out from the old rows
        shown = words(drawings(tables)["posteriors"].figure())
        assert "after burn-in" in shown and "shaded" not in shown
