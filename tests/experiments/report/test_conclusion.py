"""Conclusions of studies whose errors are dictated, so that the right words are known."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gridwalk.experiments import load_study
from gridwalk.experiments.report import advice
from gridwalk.experiments.report.conclusion import conclusion
from gridwalk.experiments.report.filters import filtered
from gridwalk.experiments.report.findings import findings
from gridwalk.experiments.report.race import Race
from gridwalk.experiments.report.regions import Space
from gridwalk.experiments.tables.crossover import tune
from gridwalk.experiments.tables.study import Tables
from gridwalk.experiments.tables.verdicts import judge

RESULTS = Path(__file__).parents[3] / "results"
FLOOR = 1e-12
CELL = {"problem": "mine", "prior": None, "dim": 1, "group": None, "z": None}


def study_of(errors, n=(10,), sds=(0.1,), budgets=(1000,), replicates=12, planned=0, **columns):
    """`errors` has each method's error, or a function of the row that gives it.

    A pair is that of the mean and of log p(D). `columns` has, by method, a part of its summary.
    """
    cells = pd.DataFrame([CELL | {"n": own, "proposal_sd": sd} for own in n for sd in sds])
    rows = []
    for cell, keys in enumerate(cells.to_dict("records")):
        for budget in budgets:
            for method, error in errors.items():
                for replicate in range(replicates):
                    row = keys | {"budget": budget, "replicate": replicate}
                    mean, nats = np.broadcast_to(error(row) if callable(error) else error, 2)
                    row |= {"mean_error": mean, "log_evidence_error": nats, "mean": replicate}
                    rows.append(row | {"cell": cell, "method": method})
    blank = "sd hdi_low hdi_high log_evidence true_mean true_log_evidence sd_error hdi_error"
    runs = pd.DataFrame(rows).assign(
        **dict.fromkeys(blank.split(), np.nan),
        **dict.fromkeys(["floor", "hdi_floor", "log_evidence_floor"], FLOOR),
        omitted="sd hdi",
        status="ok",
        data_id="",
    )
    summary = runs.groupby(["cell", "budget", "method"], sort=False, as_index=False).agg(
        mean_error_median=("mean_error", "median"),
        log_evidence_error_median=("log_evidence_error", "median"),
    )
    zeros = "unreliable failed skipped silent_failures with_error_bar covered without_truth"
    summary = summary.assign(
        **dict.fromkeys(zeros.split(), 0),
        replicates=replicates,
        ok=replicates,
        evaluations=1000,
        truth="exact",
        task=summary.index,
    )
    for method, values in columns.items():
        for name, value in values.items():
            summary.loc[summary["method"] == method, name] = value
    tables = {"summary": summary, "verdicts": judge(runs), "tuning": tune(runs, cells, {"walk"})}
    tables = {
        name: cells.merge(own, left_index=True, right_on="cell") for name, own in tables.items()
    }
    for name, table in tables.items():
        tables[name] = table[[*cells, "budget", *table.columns.drop([*cells, "budget"])]]
    specs = {"exact": {"_target_": "gridwalk.methods.analytic.Analytic"}}
    manifest = {"jobs": {"": {"config": {"methods": specs}}}, "rows": 0, "planned_rows": planned}
    return Tables(manifest, lambda name: tables.get(name, pd.DataFrame()))


def concluded(errors, **design):
    sentences = conclusion(Race(study_of(errors, **design)))
    assert len(sentences) <= 3
    return sentences


def alternating(row):
    return 0.001 if row["replicate"] % 2 else 0.1


BOTH = "on the posterior mean and log p(D)"


@pytest.mark.parametrize(
    ("errors", "result", "use"),
    [
        ({"a": 0.01, "b": 0.1}, f"a wins {BOTH}", "use a"),
        ({"a": 1e-15, "b": 1e-13}, f"a and b tie {BOTH}", "use a or b"),
        ({"a": 0.01, "b": alternating}, f"the race is undecided {BOTH}", "use a or b"),
        (
            {"a": (0.01, 0.1), "b": (0.1, 0.01)},
            "a wins on the posterior mean; b wins on log p(D)",
            "use a on the posterior mean and b on log p(D)",
        ),
        ({"a": 0.3, "b": 0.2, "c": 0.1}, f"c wins {BOTH}", "use c"),
        ({"a": 0.01, "b": alternating, "c": 0.3}, f"a and b share the lead {BOTH}", "use a or b"),
        ({f"m{i}": 0.3 / (i + 1) for i in range(5)}, f"m4 wins {BOTH}", "use m4"),
    ],
)
def test_one_cell(errors, result, use):
    first, second, _ = concluded(errors)
    assert first.endswith(f" at budget 1,000, {result}.") and second == f"At budget 1,000, {use}."


def test_a_method_that_is_merely_unbeaten_does_not_win():
    """a beats b and b beats c, each in 9 of 10, but a against c is undecided."""

    rest = {"a": -0.1, "b": 0, "c": 0.1}
    odd = {"a": (0.3, 0.2), "b": (0.1, 0.3), "c": (0.2, 0.1)}

    def error(name):
        return lambda row: [*odd[name], *[0.2 + rest[name]] * 8][row["replicate"]]

    first, *_ = concluded({name: error(name) for name in "abc"}, replicates=10)
    assert "undecided" in first and "wins" not in first


def test_nobody_wins_where_all_are_wrong():
    doubting = {"ok": 0, "unreliable": 12}
    first, second, third = concluded({"a": 2, "b": 30}, a=doubting, b=doubting)
    assert first.endswith(f"both are wrong {BOTH}.")
    assert second == "At budget 1,000, no method is dependable."
    assert "not “ok”, from a (12 of 12) and b (12 of 12)." in third


@pytest.mark.parametrize(
    ("fault", "warning"),
    [
        (
            {"silent_failures": 1},
            "a, where it wins but fails silently; some “ok” estimates",
        ),
        ({"ok": 10, "unreliable": 2}, "a, where it wins but often doubts itself"),
    ],
)
def test_a_winner_that_cannot_be_depended_on_is_not_recommended(fault, warning):
    first, second, third = concluded({"a": 0.01, "b": 0.1, "c": 0.2}, a=fault)
    assert "a wins" in first and second.endswith("use b.") and warning in third


def test_broken_and_unbound_methods_are_named_and_never_lead():
    errors = {"broken": np.inf, "cheat": 0, "exact": 0, "a": 0.1}
    free, lost = {"evaluations": 0}, {"ok": 0, "failed": 12}
    assert concluded(errors, broken=lost, cheat=free, exact=free) == [
        f"Between broken and a at budget 1,000, a wins {BOTH}.",
        "Use exact, which is exact here; without it at budget 1,000, use a.",
        "Do not trust cheat, which the budget did not bind; nor broken, which always failed.",
    ]


@pytest.mark.parametrize(
    ("errors", "design", "start"),
    [
        ({"a": 0.01}, {}, "Only a spent the budget, so there is no race; its median error at"),
        ({"a": 0.01, "b": 1}, {"replicates": 1}, "There is no winner, as a verdict needs at least"),
        ({"a": 0.01, "b": 1}, {"planned": 1}, "In this partial study, between a and b"),
        (
            {"a": 0.1, "b": 0.2, "c": 0.01},
            {"c": {"replicates": 1, "ok": 1}},
            "Between a and b (of 3 run) at budget 1,000, a wins",
        ),
        (
            {"a": 0.1, "b": 0.2},
            {"a": {"truth": "reference"}},
            "Between a and b at budget 1,000, judged partly against a reference, a wins",
        ),
    ],
)
def test_the_limits_of_a_verdict_come_with_it(errors, design, start):
    assert concluded(errors, **design)[0].startswith(start)


def test_without_a_truth_there_is_no_winner_and_no_recommendation():
    unknown = {"truth": "none", "without_truth": 12, "log_evidence_disagreement": 0.3}
    unknown |= {"mean_disagreement": 0.02}
    doubting = unknown | {"ok": 0, "unreliable": 12, "mean_disagreement": 5}
    [_, alone, _] = concluded(dict.fromkeys("ab", np.nan), a=unknown, b=doubting)
    assert alone.endswith("of a pass at budget 1,000, but no other method confirms its answer.")
    assert concluded(dict.fromkeys("abc", np.nan), a=unknown, b=doubting, c=unknown) == [
        "No true answer is known, so there is no winner.",
        "The diagnostics of a and c pass at budget 1,000, with a disagreement of up to "
        "0.02 posterior sds and 0.3 nats; "
        "that is no proof of a right answer.",
        "Do not trust the estimates that are not “ok”, from b (12 of 12).",
    ]


def test_settings_without_a_truth_are_named_and_get_no_advice():
    study = study_of({"a": 0.01, "b": 0.1}, n=[10, 20])
    study.summary.loc[study.summary["n"] == 20, ["truth", "without_truth"]] = "none", 12
    first, second, _ = conclusion(Race(study))
    assert first.endswith(f"a wins {BOTH} for n = 10; there is no truth for n = 20.")
    assert second == "At budget 1,000, use a for n = 10."


def test_a_rival_is_judged_at_its_best_proposal_sd_and_a_budget_is_named():
    errors = {
        "grid": lambda row: row["n"] / row["budget"] / 1000,
        "walk": lambda row: 0.005 if row["proposal_sd"] == 1 else 0.9,
    }
    design = {"n": [10, 100, 1000, 10_000], "sds": [0.1, 1], "budgets": [100, 1000]}
    first, second, _ = concluded(errors, **design)
    assert first == (
        f"Between grid and tuned walk at budget 1,000, {BOTH}, grid wins for n = 10 to 1,000, and "
        "walk for n = 10,000; winners vary with the budget."
    )
    assert second == "At budget 1,000, use grid for n = 10 to 1,000, and tuned walk for n = 10,000."


def test_a_method_is_recommended_at_another_proposal_sd_if_only_that_is_dependable():
    errors = {"grid": 0.5, "walk": lambda row: row["proposal_sd"] / 10}
    study = study_of(errors, sds=[0.1, 1], grid={"ok": 0, "unreliable": 12})
    closest = (study.summary["method"] == "walk") & (study.summary["proposal_sd"] == 0.1)
    study.summary.loc[closest, ["ok", "unreliable"]] = 8, 4
    _, second, third = conclusion(Race(study))
    assert second == "At budget 1,000, use walk at proposal_sd = 1." and "wins" not in third


def test_a_beaten_method_is_never_an_equal_choice():
    """a beats c, and b is undecided against both."""
    assert concluded({"a": 0.01, "b": alternating, "c": 0.02})[1] == "At budget 1,000, use a or b."


def test_a_short_sentence_keeps_an_outcome_that_is_commoner_than_any_win():
    """Both are wrong wherever n is no multiple of 5, and the winners take turns."""
    errors = {
        "a": lambda row: 2 if row["n"] % 5 else 0.01 if row["n"] % 2 else 0.5,
        "b" * 40: lambda row: 3 if row["n"] % 5 else 0.1,
    }
    first, *_ = concluded(errors, n=range(1, 21), replicates=6)
    assert "a wins for 2 of 20 settings (n 5 to 15)" in first
    assert "both are wrong for 16 (n 1 to 19)" in first


@pytest.mark.slow
@pytest.mark.parametrize("name", ["suite", "frontier", "crossover"])
def test_the_published_conclusions_are_short(name):
    assert max(map(len, conclusion(Race(load_study(RESULTS / name))))) < 240


def test_with_one_cell_the_budgets_are_the_settings():
    errors = {"a": lambda row: 10 / row["budget"], "b": 0.005}
    first, *_ = concluded(errors, budgets=[100, 1000, 10_000])
    assert first.endswith("b wins for budget = 100 and 1,000, and a for budget = 10,000.")


def test_a_region_names_exactly_the_chosen_settings_or_counts_and_spans_them():
    settings = [(a, b) for a in range(1, 5) for b in range(1, 4)]
    space = Space(["a", "b"], settings, "a", {setting: setting[0] for setting in settings})
    rng, whole = np.random.default_rng(0), 0

    def named(phrase):
        allowed = {"a": range(1, 5), "b": range(1, 4)}
        for key, values in re.findall(r"([ab]) = ((?:\d|, | and (?=\d)| to )+)", phrase):
            runs = re.findall(r"(\d)(?: to (\d))?", values)
            allowed[key] = [x for low, high in runs for x in range(int(low), int(high or low) + 1)]
        return {(a, b) for a in allowed["a"] for b in allowed["b"]}

    for _ in range(300):
        chosen = {settings[i] for i in rng.choice(12, rng.integers(1, 12), replace=False)}
        if " of 12 " in (text := space.described(chosen)):
            low, high = min(chosen)[0], max(chosen)[0]
            assert (
                text == f" for {len(chosen)} of 12 settings (a {low}{f' to {high}' * (low < high)})"
            )
        else:
            whole += 1
            assert set().union(*map(named, text.split(" and for "))) == chosen
    assert 50 < whole < 250


def test_a_thousand_cells_get_a_short_sentence():
    space = Space(["group"], [(f"g{i}",) for i in range(1000)])
    assert space.described(space.settings[::2]) == " for group = g0, g2 and 498 more"


def test_the_suite_is_never_told_to_use_a_method_where_it_fails_silently():
    race = Race(load_study(RESULTS / "suite"))
    summary = race.study.summary.query("budget == 1e5").set_index(["case", "method"])
    choices = {case: options for (case,), options in advice.choices(race).items()}
    for case, options in choices.items():
        assert not summary.loc[case].loc[options, "silent_failures"].any()
    # The grids have the mean of these right by symmetry alone.
    assert choices["shells_10"] == ["smc"] and choices["plateau"] == ["importance"]
    assert choices["funnel_50"] == [] and choices["schools"] == ["importance"]


def test_a_filter_neither_invents_a_win_nor_counts_shared_results_twice():
    study = load_study(RESULTS / "equal_time")
    race = Race(filtered(study, ["winner=grid", "budget=1e4"]))  # tuned, metropolis wins at 1e9
    assert {place.setting for place in race.outcomes} == {(14,), (1000,), (10**6,)}
    assert len(Race(filtered(study, ["method=grid"])).space.settings) == 4


@pytest.mark.slow
def test_a_duel_of_all_methods_leads_and_its_tally_is_the_frontiers():
    race = Race(load_study(RESULTS / "frontier"))
    assert conclusion(race)[0].startswith("In the duel “best grid, best MCMC” at budget 1e5")
    tally = findings(race)["Who wins where"][0].table.set_index(["duel", "outcome at budget"])
    rows = race.study.frontier.query("budget == 1000 and winner == 'MCMC' and not both_wrong")
    for duel, own in rows.groupby("duel"):
        wins = own["quantity"].value_counts()
        assert tally.loc[(duel, "MCMC wins"), "1,000"] == f"{wins['mean']} / {wins['log_evidence']}"


def test_a_method_that_ran_in_only_some_cells_is_named_so():
    whole = study_of({"a": 0.1, "b": 0.2, "c": 0.01}, n=(10, 20))

    def without_c_at_10(name):
        table = whole.source(name)
        if table.empty:
            return table
        return table[~((table["n"] == 10) & table.filter(["method", "rival"]).eq("c").any(axis=1))]

    assert "not run" not in conclusion(Race(whole))[0]
    first = conclusion(Race(Tables(whole.manifest, without_c_at_10)))[0]
    assert "(c not run everywhere)" in first and "a wins for n = 10" in first
