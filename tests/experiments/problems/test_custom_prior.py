"""prior=custom, against closed forms and mpmath."""

from itertools import pairwise

import mpmath as mp
import numpy as np
import pytest
from gridwalk.experiments import UserError, estimate
from gridwalk.experiments.problems import NoTruth, custom_prior
from gridwalk.experiments.problems.coins import Coins
from gridwalk.experiments.problems.custom_prior import Custom
from gridwalk.experiments.problems.priors import Beta, Mixture
from gridwalk.experiments.problems.selfcheck import check_problem
from scipy import stats

BILLION = 10**9
STAIRS = [(0, 0.2, 1), (0.2, 0.37, 6), (0.61, 0.61002, 9000), (0.7, 0.9, 2)]  # from, to, height


def stairs(theta):
    return sum(height * ((low < theta) & (theta < high)) for low, high, height in STAIRS)


def three_peaks(theta):
    return (np.cos(4 * np.pi * theta) + 1) ** 2


@pytest.fixture(scope="module")
def staircase():
    return Custom(stairs)


@pytest.fixture
def coarse_scan(monkeypatch):
    """Most of the time goes to the search for spikes."""
    monkeypatch.setattr(custom_prior, "_SCANNED", 2**12)


def answer(prior, z, n):
    """log p(D), mean, sd, the HDI's ends, and the accuracies."""
    return prior.answers(np.array([z], float), np.array([n], float))[0]


def assert_agree(found, exact):
    sd, (accuracy, hdi_accuracy) = exact[2], found[5:] + exact[5:]
    assert accuracy < 1e-5 and hdi_accuracy < 1e-4
    assert abs(found[0] - exact[0]) < accuracy
    assert np.abs(found[1:3] - exact[1:3]).max() < accuracy * sd + 3e-16
    assert np.abs(found[3:5] - exact[3:5]).max() < hdi_accuracy * sd + 3e-16


def test_the_textbooks_priors():
    triangle = answer(Custom(lambda theta: np.minimum(theta, 1 - theta)), 11, 14)
    assert triangle[:2] == pytest.approx([-8.6117255314672, 0.707771463677], abs=1e-11)
    peaks = answer(Custom(three_peaks), 8, 12)
    assert peaks[:2] == pytest.approx([-8.9443297056, 0.5476008605], abs=1e-10)


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (0.01, 0.05), (30, 2)])
def test_infinite_and_vanishing_ends_agree_with_the_closed_form(coarse_scan, a, b):
    custom = Custom(lambda theta: 1e-40 * theta ** (a - 1) * (1 - theta) ** (b - 1))
    for z, n in [(0, 10), (11, 14), (14, 14), (0, BILLION), (0.75 * BILLION, BILLION), (1e9, 1e9)]:
        assert_agree(answer(custom, z, n), answer(Beta(a, b), z, n))


@pytest.mark.slow
def test_a_spike_on_a_slab_agrees_with_the_closed_form():
    weights, a, b = [0.3, 0.7], [3.1e6, 2], [6.9e6, 2]
    custom = Custom(lambda theta: stats.beta.pdf(theta[:, None], a, b) @ weights)
    for z, n in [(3, 10), (9, 10), (310, 1000), (3.1e8, BILLION)]:
        found, exact = answer(custom, z, n), answer(Mixture(weights, a, b), z, n)
        assert_agree(found, exact)


@pytest.mark.parametrize(("z", "n"), [(0, 0), (3, 10), (8, 12), (500, 1000)])
def test_steps_gaps_and_a_narrow_block_against_mpmath(staircase, z, n):
    def mass(power=0, start=0.0, stop=1.0):
        pieces = ((max(low, start), min(high, stop), height) for low, high, height in STAIRS)
        return sum(h * mp.betainc(z + power + 1, n - z + 1, a, b) for a, b, h in pieces if a < b)

    log_evidence, mean, sd, low, high, *_ = answer(staircase, z, n)
    with mp.workdps(400 if n > 100 else 30):
        whole, norm = mass(), sum((stop - start) * height for start, stop, height in STAIRS)
        exact_mean = mass(1) / whole
        exact = [mp.log(whole / norm), exact_mean, mp.sqrt(mass(2) / whole - exact_mean**2)]
        assert [log_evidence, mean, sd] == pytest.approx(list(map(float, exact)), abs=1e-9)
        assert float(mass(0, low, high) / whole) == pytest.approx(0.95, abs=1e-6)
    theta = np.linspace(0, 1, 400_001)[1:-1]
    below = np.cumsum(stairs(theta) * stats.beta.pdf(theta, z + 1, n - z + 1))
    stops = below.searchsorted(below + 0.95 * below[-1])
    reaches = stops < len(theta)
    assert high - low == pytest.approx((theta[stops[reaches]] - theta[reaches]).min(), abs=3e-4)


def test_a_billion_flips_in_a_gap_pile_up_at_its_edge(staircase):
    z, edge = 0.4 * BILLION, 0.37
    rate = z / edge - (BILLION - z) / (1 - edge)  # of an exponential, to a part in 1e6
    log_evidence, mean, sd, low, high, *_ = answer(staircase, z, BILLION)
    assert [edge - mean, sd, edge - low] == pytest.approx(np.array([1, 1, np.log(20)]) / rate, 1e-5)
    assert high == pytest.approx(edge, abs=1e-13)
    at_edge = z * np.log(edge) + (BILLION - z) * np.log1p(-edge) + np.log(6 / 1.8)
    assert log_evidence == pytest.approx(at_edge - np.log(rate), rel=0, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("pole", [0.3, 0.5])
def test_a_pole_inside_against_mpmath(coarse_scan, pole):
    def integral(weight):  # over the root of the distance, which has no pole
        sides = [(-1, pole), (1, 1 - pole)]
        return sum(mp.quad(lambda r: weight(pole + s * r * r), [0, d**0.5]) for s, d in sides)  # noqa: B023

    custom = Custom(lambda theta: np.abs(theta - pole) ** -0.5)
    exact = mp.log(integral(lambda t: t**8 * (1 - t) ** 4) / integral(lambda _: 1))
    assert answer(custom, 8, 12)[0] == pytest.approx(float(exact), abs=1e-6)


def test_an_interval_that_is_not_unique_is_not_vouched_for(coarse_scan):
    _, _, sd, low, high, _, hdi_accuracy = answer(Custom(lambda theta: 1), 0, 0)
    assert high - low == pytest.approx(0.95) and hdi_accuracy * sd >= max(low, 1 - high) - 1e-6


def test_draws_follow_the_prior(staircase):
    edges = [0, 0.1, 0.2, 0.37, 0.61, 0.61002, 0.7, 0.9, 1]
    shares = np.array([stairs(np.mean(ends)) * np.ptp(ends) for ends in pairwise(edges)]) / 1.8
    rng, size = np.random.default_rng(0), 100_000
    for prior, follows in [(staircase, True), (Beta(), False)]:
        counts = np.histogram(prior.draw(rng, size), edges)[0]
        error = np.sqrt(size * shares * (1 - shares))
        assert (np.abs(counts - size * shares) <= 4 * error).all() == follows


@pytest.mark.slow
def test_its_target_transform_and_truth_agree(staircase):
    coins = Coins(staircase, n=[12, 1000], z=[8, 500])
    check_problem(coins, coins.simulate(np.random.default_rng(0)))
    found = estimate("grid", z=8, n=12, prior=three_peaks)
    assert found.log_evidence == pytest.approx(-8.9443297056, abs=1e-6)


def test_data_where_the_density_underflows_has_no_answer(coarse_scan):
    with pytest.raises(NoTruth, match="underflows"):
        answer(Custom(stats.norm(0.5, 0.001).pdf), 0.75 * BILLION, BILLION)


@pytest.mark.parametrize(
    ("density", "cause"),
    [
        (np.log, "is negative at θ"),
        (lambda t: np.where(abs(t - 0.6) < 1e-4, -1, 1), "is negative at θ = 0.59"),
        (lambda t: np.sqrt(t - 0.1), "is NaN at θ"),
        (np.zeros_like, "is zero everywhere"),
        (lambda t: 1 / t, "integrated near θ = 0:"),
        (lambda t: (1 - t) ** -1.5, "integrated near θ = 1:"),
        (lambda t: 1 / (t * (1 - np.log(t))), "integrated near θ = 0:"),
        (lambda t: 1 / abs(t - 0.3), "integrated near θ = 0.3:"),
        (lambda t: np.where(t < 0.1, np.inf, 1), "is infinite at θ"),
        (lambda t: 1 if t < 0.5 else 2, "np.where in place of `if`"),
        (lambda t: np.min([t, 1 - t]), "another value alone"),
        (lambda t: t / t.sum(), "another value alone"),
        (lambda t: None, "a real number for each θ"),
    ],
)
def test_a_bad_density_is_refused_by_name(coarse_scan, density, cause):
    with pytest.raises(UserError, match=f"^prior.density .*{cause}"):
        estimate("grid", z=1, n=2, prior=density)
