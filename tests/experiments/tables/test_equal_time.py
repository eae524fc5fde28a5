"""Equal time means equal time. Times are given or counted here, and never read from a clock."""

import numpy as np
import pandas as pd
import pytest
from faulty import Faulty
from gridwalk.experiments import sweep
from gridwalk.experiments.report.costs import equal_time as sentences
from gridwalk.experiments.run import attempts
from gridwalk.experiments.tables.equal_time import equal_time
from gridwalk.experiments.tables.study import Tables
from gridwalk.methods.grid import Grid

BUDGETS = "budget=[100,1000,1e4,1e5] proposal_sd=0.01 replicates=40"
METHODS = "methods=[grid,faulty,metropolis]"  # `faulty` is the grid, wrapped as a plug-in


@pytest.fixture(scope="module")
def study(shared_lab):
    cells = ["n=1e4", "n=1e9", "n=1e9 z=123456789"]
    return shared_lab.study(*(f"{cell} {METHODS} {BUDGETS}" for cell in cells))


def timed(summary, overhead=100, **prices):
    price = summary["method"].map(prices).fillna(1)
    return summary.assign(seconds=(overhead + summary["budget"]) * price * 1e-6)


def winners(summary, method, rival):
    table = equal_time(summary).query("method == @method and rival == @rival")
    return table.set_index(["cell", "budget", "quantity"])["winner"]


@pytest.mark.parametrize("price", [0.51, 1, 1.3, 1.99])
def test_a_wrapped_copy_does_not_lose_to_its_original(study, price):
    assert set(winners(timed(study.summary, faulty=price), "grid", "faulty")) == {"undecided"}


def test_a_much_slower_copy_does_lose(study):
    assert "grid" in set(winners(timed(study.summary, faulty=20), "grid", "faulty"))


def test_a_method_that_wins_per_evaluation_can_lose_per_second(study):
    def winner(price, budget):
        return winners(timed(study.summary, metropolis=price), "grid", "metropolis")[
            1, budget, "mean"
        ]

    assert (winner(0.3, 10_000), winner(100, 100_000)) == ("metropolis", "grid")


def said(study, summary):
    tables = {"summary": summary, "equal_time": equal_time(summary), "frontier": study.frontier}
    return list(sentences(Tables(study.manifest, tables.get)))


def test_there_is_no_tally_of_overhead_or_of_one_budget(study):
    assert "grid wins" in said(study, timed(study.summary))[0]
    [overhead] = said(study, timed(study.summary, overhead=2e5))
    assert "no verdict" in overhead and "overhead" in overhead
    one_budget = study.summary.query("budget == 1e5")
    [[first], [second]] = (said(study, timed(one_budget, grid=price)) for price in (0.2, 1.05))
    assert first == second and "could not win" in first


def test_nobody_wins_where_both_are_wrong(study):
    summary = timed(study.summary.query("cell == 1 and budget <= 1000"))
    assert said(study, summary)[1].endswith("0 of 1 cell and metropolis 0 (1 with both wrong).")


def test_times_are_those_of_one_estimate_whatever_the_replicates(lab, in_process, monkeypatch):
    """A call of the grid costs 500 on this clock, and each estimate in it one per evaluation."""
    now, estimate_batch = [0.0], Grid.estimate_batch

    def charged(self, targets, budget, rngs):
        now[0] += 1e-6 * (500 + budget * len(targets))
        return estimate_batch(self, targets, budget, rngs)

    monkeypatch.setattr(Grid, "estimate_batch", charged)
    monkeypatch.setattr(attempts.time, "process_time", lambda: now[0])
    quiet = {"report": False, "progress": False, "threads": 1, "budget": [100, 1000, 3000]}
    few, many = (
        sweep(methods=["grid", Faulty("none")], n=1e5, replicates=count, out=f"r{count}", **quiet)
        for count in (1, 200)
    )
    for found in (few, many):
        np.testing.assert_allclose(found.summary["seconds"], 1e-6 * (500 + found.summary["budget"]))
        assert set(found.equal_time["winner"]) == {"undecided"}
    times = ["budget", "method", "seconds", "note"]
    pd.testing.assert_frame_equal(few.equal_time[times], many.equal_time[times])
    assert many.runs.query("method == 'grid' and budget == 100")["seconds"].median() < 2e-4
