"""`gridwalk table`: pivots, digits, widths and LaTeX, on the published studies."""

import io
import re
from decimal import Decimal
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from gridwalk.experiments import load_study
from gridwalk.experiments.checks import UserError
from gridwalk.experiments.report import showing
from gridwalk.experiments.store.contents import TABLES
from gridwalk.experiments.store.folder import Store
from gridwalk.experiments.tables.digits import significant, statistic
from gridwalk.experiments.tables.formats import readable
from gridwalk.experiments.tables.layout import Column, as_text, blocks
from hypothesis import given, settings
from hypothesis import strategies as st

RESULTS = Path(__file__).parents[3] / "results"
opened = cache(load_study)


@pytest.fixture
def table(capsys, monkeypatch):
    monkeypatch.setattr(showing, "open_tables", lambda store: opened(store.folder))

    def show(study, view="summary", where="", columns=None, style="text", across=None):
        showing.show(Store(RESULTS / study), view, where.split(), columns, style, None, across)
        return capsys.readouterr()

    return show


def test_a_pivot_holds_each_row_of_the_summary_once(table):
    wide = pd.read_csv(io.StringIO(table("suite", "pivot", "", "sd_error_q90", "csv").out))
    found = wide.melt(["budget", "case"], var_name="method").dropna()
    rows = opened(RESULTS / "suite").summary.dropna(subset="sd_error_q90")
    both = rows.merge(found, validate="1:1")
    assert len(both) == len(rows) == len(found)
    assert both["value"].tolist() == pytest.approx(both["sd_error_q90"].tolist(), rel=1e-12)


def test_a_pivot_keeps_every_method_that_a_test_lets_through(table):
    where = "method=bridge,importance rival=metropolis,harmonic_mean budget=1000"
    wide = pd.read_csv(io.StringIO(table("evidence", "pivot", where, None, "csv").out))
    assert set(wide["method"]) == {"bridge", "importance"} and len(wide) == 2 * 9
    assert list(wide)[-2:] == ["metropolis", "harmonic_mean"]


def test_a_pivot_says_what_it_chose_and_marks_doubtful_numbers(table):
    assert "quantity = mean, method = grid, rival = metropolis" in table("dimension", "pivot").err
    out, err = table(
        "dimension", "pivot", "method=grid budget=100", "mean_error_median", across="dim"
    )
    rows = opened(RESULTS / "dimension").summary.query("method == 'grid' and budget == 100")
    rows = rows[rows["skipped"] == 0]
    marked = [cell.endswith("*") for cell in out.splitlines()[-1].split()]
    assert marked == (rows["ok"] < 100).tolist() and any(marked) and "* most" in err


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"columns": "nope"}, "mean_error_median"),
        ({"columns": "mean,sd"}, "one column"),
        ({"across": "win_low"}, "budget"),
        ({"where": "method=grd"}, "metropolis"),
    ],
)
def test_a_wrong_pivot_names_the_choices(table, options, named):
    with pytest.raises(UserError, match=named):
        table("kruschke", "pivot", **options)


def digits(**row):
    return readable(pd.DataFrame([row])).iloc[0].to_dict()


def test_digits_stop_where_the_error_starts():
    sharp = digits(mean=0.70000123456789, true_sd=1.4e-5, mean_error_median=0.0213)
    assert (sharp["mean"], sharp["mean_error_median"]) == ("0.7000012", "0.021")
    huge = {"log_evidence": -562335154.123456}
    assert digits(**huge, log_evidence_se=0.004)["log_evidence"] == "-562,335,154.123"
    assert digits(**huge, log_evidence_error=3e4)["log_evidence"] == "-5.6234e8"
    assert digits(mean=0.123456, sd=0.1, mean_spread=0.05)["mean"] == "0.123"
    assert digits(true_mean=4.41234, true_sd=3.3, floor=0.01)["true_mean"] == "4.41"
    assert digits(mean=-1e-17, true_sd=1.0, mean_error=0.002)["mean"] == "0.000"
    assert digits(bayes_factor=0.0, true_bayes_factor=1e-320)["bayes_factor"] == "0"
    assert digits(bayes_factor=2.43217, bayes_factor_se=0.03)["bayes_factor"] == "2.43"
    assert [statistic("win_rate", x) for x in (1, 0.998, 0.5, 0)] == [
        "1.00",
        "0.998",
        "0.50",
        "0.00",
    ]


@settings(max_examples=200, derandomize=True, database=None)
@given(st.floats(1e-300, 1e300), st.sampled_from([1, -1]))
def test_a_statistic_is_rounded_to_two_digits(size, sign):
    assert Decimal(significant(sign * size).replace(",", "")) == Decimal(f"{sign * size:.1e}")


def test_the_textbooks_numbers_have_their_digits(table):
    out = table("kruschke", columns="method,mean,log_evidence").out
    assert re.search(r"analytic +0\.7500000 +-8\.605204\n", out)
    assert re.search(r"metropolis +0\.7\d\d +-8\.60\d\d\n", out)


@pytest.mark.slow
@pytest.mark.parametrize("study", [path.parent.name for path in RESULTS.glob("*/manifest.json")])
def test_default_views_fit_120_columns(table, study):
    for view in (*TABLES, "pivot"):
        assert max(map(len, table(study, view).out.splitlines()), default=0) <= 120


def test_fitting_loses_no_name_and_no_column():
    names = ["a very long name " * 9 + "one", "x" * 200, "漢" * 70]
    numbers = [Column(f"error_{i}", [f"{i}.{j}e-15" for j in range(3)], True) for i in range(30)]
    parts = blocks([Column("group", names, False), *numbers], stubs=1)
    text = "".join(map(as_text, parts))
    assert max(len(line) + line.count("漢") for line in text.splitlines()) <= 120
    assert all(text.count(f" {cell}") == 1 for column in numbers for cell in column.cells)
    for group, *_ in parts:
        assert ["".join(x).replace(" ", "") for x in group.cells] == [
            n.replace(" ", "") for n in names
        ]


def test_latex_has_rules_words_powers_and_a_legend(table):
    out, err = table("suite", "pivot", "budget=1e5 case=coin,schools", "mean_error_median", "latex")
    assert all(rule in out for rule in (r"\toprule", r"\midrule", r"\bottomrule")) and not err
    assert re.search(r"\$\d\.\d\\times10\^\{-\d+\}\$", out) and not re.search(r"\de-?\d", out)
    assert (
        "median error of mean" in out and "posterior sds" in out and "most estimates are not" in out
    )
    assert out.count("{") == out.count("}") and not re.search(r"(?<!\\)_", out)
