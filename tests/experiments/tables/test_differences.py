"""Two groups, against mpmath and against the limits that hold at a billion trials."""

import math

import mpmath as mp
import pytest
from gridwalk.experiments.problems.priors import Beta, LogitNormal, Mixture, Triangle
from gridwalk.experiments.report.groups import sentences
from gridwalk.experiments.tables.two_rates import Comparison
from scipy.stats import norm

BILLION = 10**9
ONCE = "methods=[analytic] replicates=1"


def beta_density(a, b):
    scale = mp.fp.beta(a, b)
    return lambda x: x ** (a - 1) * (1 - x) ** (b - 1) / scale


def two_mints(x):
    return 0.6 * beta_density(3, 7)(x) + 0.4 * beta_density(7, 3)(x)


def logit_normal(x):
    return mp.fp.npdf(math.log(x / (1 - x)), 1, 2) / (x * (1 - x))


def integral(function, low, high, *kinks):
    """In doubles, which mpmath's tanh-sinh rule takes to about 1e-10 here."""
    low, high = max(low, 1e-14), min(high, 1 - 1e-14)
    ends = sorted({low, high, *(x for x in (0.5, *kinks) if low < x < high)})
    return mp.fp.quad(function, ends) if low < high else 0


@pytest.mark.parametrize(
    ("prior", "density", "first", "second"),
    [
        (Beta(2, 5), beta_density(2, 5), (0, 1), (1, 1)),
        (Triangle(), lambda x: 4 * min(x, 1 - x), (6, 8), (0, 7)),
        (Mixture([0.6, 0.4], [3, 7], [7, 3]), two_mints, (6, 8), (2, 7)),
        (LogitNormal(1, 2), logit_normal, (6, 8), (2, 7)),
    ],
)
def test_each_built_in_prior_agrees_with_mpmath(prior, density, first, second):
    def posterior(z, n):
        evidence = integral(lambda x: density(x) * x**z * (1 - x) ** (n - z), 0, 1)
        return evidence, lambda x: density(x) * x**z * (1 - x) ** (n - z) / evidence

    (evidence_1, p1), (evidence_2, p2) = posterior(*first), posterior(*second)
    pooled, _ = posterior(first[0] + second[0], first[1] + second[1])

    def below(d):
        return integral(lambda x: p2(x) * integral(p1, 0, x + d), -d, 1, 0.5 - d, 1 - d)

    def height(d):
        return integral(lambda x: p2(x) * p1(x + d), 1e-14 - d, 1 - 1e-14 - d, 0.5 - d)

    found = Comparison(prior, first, second)
    low, high = found.hdi
    assert found.mean == pytest.approx(integral(lambda x: x * (p1(x) - p2(x)), 0, 1), abs=1e-8)
    assert found.log_bayes_factor == pytest.approx(math.log(evidence_1 * evidence_2 / pooled))
    assert found.p_first_greater == pytest.approx(1 - below(0), abs=5e-8)
    assert below(high) - below(low) == pytest.approx(0.95, abs=1e-7)
    assert height(low) == pytest.approx(height(high), rel=1e-5)


def test_a_billion_trials_give_the_normal_answer_and_the_exact_bayes_factor():
    first, second = (500_020_000, BILLION), (500_000_000, BILLION)
    found, limit = Comparison(Beta(), first, second), norm(2e-5, math.sqrt(0.5 / BILLION))
    assert found.hdi == pytest.approx(limit.interval(0.95), abs=1e-5 * limit.std())
    assert found.p_first_greater == pytest.approx(limit.sf(0), abs=1e-7)
    with mp.workdps(40):
        evidences = [mp.beta(z + 1, n - z + 1) for z, n in (first, second, (1_000_020_000, 2e9))]
        exact = float(mp.log(evidences[0] * evidences[1] / evidences[2]))
    assert found.log_bayes_factor == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize("z", [0, BILLION])
def test_two_rates_at_an_end_differ_by_a_laplace_variable(z):
    end = math.log(20) / BILLION
    found = Comparison(Beta(), (z, BILLION), (z, BILLION))
    assert found.hdi == pytest.approx((-end, end), rel=1e-5, abs=0)


@pytest.mark.parametrize("shape", [0.5, 0.01, 1e-4, 1e-9])
def test_a_u_shaped_prior_keeps_rates_that_no_float_can_hold(shape):
    """Without a success, n · θ is Gamma(shape), and one such over the sum of two is a Beta."""
    exact = float(mp.betainc(shape, shape, 0, 1 / 11, regularized=True))
    none = Comparison(Beta(shape, shape), (0, BILLION), (0, BILLION // 10))
    every = Comparison(Beta(shape, shape), (BILLION, BILLION), (BILLION // 10, BILLION // 10))
    assert (none.p_first_greater, every.p_first_greater) == pytest.approx((exact, 1 - exact), 1e-7)


def test_the_interval_reaches_the_end_where_the_density_is_highest():
    low, high = Comparison(Beta(0.5, 0.5), (1, 1), (0, 1)).hdi

    def outside(x):  # p(θ₂) · P(θ₁ < θ₂ + low)
        return x**-0.5 * (1 - x) ** 0.5 * mp.betainc(1.5, 0.5, 0, x + low, regularized=True)

    assert high == 1
    assert float(mp.quad(outside, [-low, 1]) / mp.beta(0.5, 1.5)) == pytest.approx(0.05, abs=1e-7)


@pytest.mark.parametrize(
    ("settings", "first"),
    [
        ("z=[6,2] n=[8,7]", "coin 1"),
        ("data.file=two.csv data.outcome=y data.trials=n data.by=s", "007"),
        ("data.file=two.csv data.outcome=y data.trials=n data.by=s problem=coins", "007"),
    ],
)
def test_the_textbooks_two_coins(lab, settings, first):
    (lab.folder / "two.csv").write_text("s,y,n\nb,2,7\n007,6,8\n")
    study = lab.study(f"{ONCE} {settings}")
    [row] = study.differences.to_dict("records")
    assert row["first"] == f"{first} (6 of 8)"
    assert (row["mean"], row["p_first_greater"], row["log_bayes_factor"]) == pytest.approx(
        (11 / 30, 0.9555327, 0.8887028), abs=1e-6
    )
    [sentence] = sentences(study)
    assert all(part in sentence for part in ("-0.0321 to 0.7481", "= 0.9555", "is 2.432"))


def test_a_users_prior_gets_a_reason_and_no_number(lab, monkeypatch):
    code = "from gridwalk.experiments.problems import priors\nclass Beta(priors.Beta): pass\n"
    (lab.folder / "own_prior.py").write_text(code)
    monkeypatch.syspath_prepend(lab.folder)
    study = lab.study(f"{ONCE} z=[6,2] n=[8,7] prior._target_=own_prior.Beta")
    assert study.differences[["mean", "p_first_greater", "bayes_factor"]].isna().all(axis=None)
    assert "your own code" in sentences(study)[0]


def test_only_two_given_groups_are_compared(lab):
    assert lab.study(f"{ONCE} problem=coins", f"{ONCE} z=[1,2,3] n=9").differences.empty
