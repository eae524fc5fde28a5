"""Figures leave no panel out, show what is unreliable, and can be picked and filtered."""

import shutil
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from gridwalk.experiments import load_study, sweep
from gridwalk.experiments.checks import UserError
from gridwalk.experiments.cli import main as cli
from gridwalk.experiments.problems.interface import Problem
from gridwalk.experiments.report import figures
from gridwalk.experiments.report.figures.style import THEME, Figure, faceted, facets
from gridwalk.experiments.report.filters import filtered
from gridwalk.experiments.report.page import could_lead
from gridwalk.experiments.report.race import Race
from gridwalk.experiments.report.views import compact
from gridwalk.methods.interface import Target
from matplotlib.collections import PathCollection

RESULTS = Path(__file__).parents[3] / "results"


@cache
def published(name):
    return load_study(RESULTS / name)


def figure_of(study, where, name):
    return figures.drawings(filtered(published(study), where.split()))[name].figure()


@pytest.mark.slow
def test_every_panel_is_on_some_page():
    found = figures.drawings(filtered(published("suite"), ["method=nuts"]))
    pages = [own for name, own in found.items() if name.startswith("error_by_budget_mean")]
    assert [page.name[20:] for page in pages] == ["", "_page2", "_page3"]
    titles = [ax.get_title() for page in pages for ax in page.figure().axes]
    assert titles == list(published("suite").summary["case"].unique())


def test_names_are_found_without_drawing(monkeypatch):
    monkeypatch.setattr(Figure, "__init__", lambda *_, **__: pytest.fail("a figure was drawn"))
    assert {"win_map_mean", "error_by_cell", "coverage"} <= set(published("dimension").figures)
    with pytest.raises(UserError, match=r"no figure 'win_map'.*win_map_mean"):
        figures.draw_all(published("dimension"), ["win_map"])


def test_unreliable_points_are_hollow_and_the_title_has_the_setting():
    where = "proposal_sd=0.1 budget=1000 method=grid,metropolis"
    figure = figure_of("crossover", where, "error_by_n")
    grid = next(own for own in figure.axes[0].collections if isinstance(own, PathCollection))
    rows = filtered(published("crossover"), where.split()).summary.query("method == 'grid'")
    hollow = (grid.get_facecolors() == 1).all(axis=1).tolist()
    assert hollow == (rows["ok"] < 100).tolist() and len(set(hollow)) == 2
    assert any("hollow" in text.get_text() for text in figure.legends[0].texts)
    assert "proposal_sd = 0.1" in figure.get_suptitle() and "beta" in figure.get_suptitle()


def test_lines_at_the_floor_are_apart():
    where = "case=mixture method=grid,adaptive_grid"
    rows = filtered(published("suite"), where.split()).summary
    assert (rows["mean_error_median"] < rows["floor"]).all()
    [ax] = figure_of("suite", where, "error_by_budget_mean").axes
    first, second = (ax.transData.transform(line.get_xydata())[:, 1] for line in ax.lines[:2])
    assert np.abs(first - second).min() > 4  # pixels


@pytest.mark.slow
def test_the_theme_is_seaborns():
    import seaborn as sns

    theirs = {**sns.axes_style("ticks"), **sns.plotting_context("paper")}
    own = ("font.family", "axes.spines.top", "axes.spines.right", "axes.titlesize")
    shared = (set(theirs) & set(THEME)) - set(own)
    assert len(shared) > 15 and all(THEME[key] == pytest.approx(theirs[key]) for key in shared)


def test_the_lead_is_the_page_with_the_conclusions_budget():
    study = filtered(published("evidence"), ["method=bridge,importance"])
    race, parts = Race(study), facets(study.summary, ["budget"])
    pages = faceted("error_by_cell", "", parts, lambda _: Figure(), most=1)
    pictures = [figures.Picture(page.name, "", 0, {}, page.budgets) for page in pages]
    [lead] = could_lead(race, pictures)
    assert lead is pictures[-1] is not pictures[0] and lead.budgets == {race.budget}


def test_a_filter_reaches_every_table():
    whole = published("evidence")
    part = filtered(whole, ["method=bridge,importance", "budget=1e4", "case!=coin"])
    assert len(part.summary) == 2 * 8 and set(part.verdicts["rival"]) == {"bridge", "importance"}
    for table in (part.verdicts, part.scorecard, part.parameters, part.equal_time):
        assert set(table["budget"]) == {10_000} and table["case"].nunique() == 8
    assert len(part.cost) == len(
        whole.cost.query("method in ['bridge', 'importance'] and case != 'coin'")
    )
    for wrong, named in {
        "nope=1": "no column",
        "budget=7": "no rows",
        "method=x": "bridge",
    }.items():
        with pytest.raises(UserError, match=named):
            filtered(whole, [wrong])


def test_the_command_draws_only_what_was_picked(lab, monkeypatch):
    shutil.copytree(RESULTS / "kruschke", "copy")
    monkeypatch.setattr(sys, "argv", ["gridwalk", "report", "copy", "--figures", "errors"])
    assert cli.main() == 0
    assert {path.name for path in Path("copy/selection/figures").iterdir()} == {
        "errors.png",
        "errors.pdf",
    }


class Unknown(Problem):
    reference_budget = 0

    def target(self, data):
        return Target(
            [(0, 1)] * 3,
            log_prior=lambda theta: np.zeros(len(theta)),
            log_likelihood=lambda theta: -0.5 * (((theta - 0.37) / 0.02) ** 2).sum(axis=1),
        )


def test_without_a_truth_the_estimates_stand_side_by_side(lab, in_process):
    methods = ["grid", "metropolis", "importance"]
    study = sweep(problem=Unknown(), methods=methods, budget=500, replicates=3, report=False)
    assert not [name for name in study.figures if name.startswith(("error", "win", "round"))]
    assert study.summary[["silent_failures", "silent_failure_rate"]].isna().all(axis=None)
    mean, *_ = figures.drawings(study)["estimates"].figure().axes
    drawn = [own.get_offsets()[0, 0] for own in mean.collections if isinstance(own, PathCollection)]
    assert drawn == study.summary["mean"].tolist()
    # This grid repeats itself exactly, but is far too coarse to have many digits.
    assert str(compact(study, "summary", study.summary)["mean"][0]) in ("0.36", "0.357")
