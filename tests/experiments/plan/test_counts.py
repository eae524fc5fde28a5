import math

import numpy as np
import pytest
from gridwalk.experiments import UserError, estimate, sweep
from scipy.special import betaln

QUICK = {"methods": ["analytic"], "replicates": 2, "report": False, "progress": False, "out": "s"}
pytestmark = pytest.mark.usefixtures("lab", "in_process")


@pytest.mark.parametrize(
    ("typed", "name", "z", "n"),
    [
        ("z=[6,2] n=[8,7]", "coins", [6, 2], [8, 7]),
        ("z=[6,2,0] n=1e3 problem=coins", "coins", [6, 2, 0], [1000] * 3),
        ("z=3 n=[8,7] problem=hierarchical", "hierarchical", [3, 3], [8, 7]),
        ("n=[8,7]", "coins", None, [8, 7]),
        ("z=[0] n=[8]", "coin", 0, 8),
    ],
)
def test_lists_give_each_coin_its_counts(lab, typed, name, z, n):
    job = lab.job(typed)
    problem = job.config["problem"]
    assert (job.settings["problem"], problem["z"], problem["n"]) == (name, z, n)
    assert problem["dim"] == np.size(n)


def test_a_list_of_lists_sweeps_coins_and_equal_totals_stay_apart():
    summary = sweep(z=[[6, 2], [2, 6]], n=[[8, 7]], **QUICK).summary
    assert summary["problem.z"].tolist() == ["[6, 2]", "[2, 6]"]
    assert summary[["z", "n", "dim"]].to_numpy().tolist() == [[8, 15, 2]] * 2
    exact = [betaln(7, 3) + betaln(3, 6), betaln(3, 7) + betaln(7, 2)]
    assert summary["true_log_evidence"].tolist() == pytest.approx(exact)


def test_a_plain_list_still_sweeps():
    assert sweep(z=[6, 2], n=[8, 7], **QUICK).summary["dim"].tolist() == [1] * 4


def test_estimate_takes_lists_and_arrays():
    found = estimate("analytic", z=np.array([6, 2]), n=(8, 7))
    assert found.mean == pytest.approx([7 / 10, 3 / 9])
    assert found.log_evidence == pytest.approx(-math.log(9 * 28 * 8 * 21))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"z": [6, 2, 1], "n": [8, 7]}, "z has 3 numbers and n has 2"),
        ({"z": [6, 9], "n": [8, 7]}, "z=9 and n=7"),
        ({"z": [6, None], "n": [8, 7]}, "every coin"),
        ({"n": [8, 7.5]}, "whole number"),
        ({"n": []}, "from 1 to 2,000"),
        ({"n": [8, 7, 6], "problem": "coins", "problem.dim": 2}, "list 3 coins"),
    ],
)
def test_bad_lists_name_the_cause(given, cause):
    with pytest.raises(UserError, match=cause):
        estimate("analytic", **given)
    with pytest.raises(UserError, match=cause):
        sweep(**{key: [value] for key, value in given.items()}, **QUICK)
