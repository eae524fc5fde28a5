"""Posteriors in up to three dimensions that defeat a plain grid, each with a closed form."""

import numpy as np
from gridwalk.experiments.problems import Truth
from gridwalk.methods import Target
from scipy import stats
from scipy.special import betaln, logsumexp

LINE = (-np.inf, np.inf)


def flat(theta):
    return np.zeros(len(theta))


def log_normal(theta, centre, factor):
    x = np.linalg.solve(factor, (theta - centre).T)
    return -(x**2 + np.log(2 * np.pi)).sum(axis=0) / 2 - np.linalg.slogdet(factor)[1]


def normals(weights, centres, factors, prior_sd):
    """A posterior that is this mixture, under a normal prior that gives no transform."""
    weights, centres, factors = (np.array(x, float) for x in (weights, centres, factors))

    def log_prior(theta):
        return stats.norm.logpdf(theta, 0, prior_sd).sum(axis=1)

    def log_likelihood(theta):
        parts = [log_normal(theta, *own) for own in zip(centres, factors)]
        return logsumexp(parts, axis=0, b=weights[:, None]) - log_prior(theta) - 7

    mean = weights @ centres
    sd = np.sqrt(weights @ ((factors**2).sum(axis=2) + (centres - mean) ** 2))
    hdi = (mean - 1.959963985 * sd, mean + 1.959963985 * sd) if len(weights) == 1 else ()
    target = Target([LINE] * len(mean), log_prior, log_likelihood)
    return target, Truth(mean, sd, -7.0, *hdi)


def independent(*parts, bounds=None, hdi=()):
    def log_prior(theta):
        return sum(part.logpdf(column) for part, column in zip(parts, theta.T))

    moments = np.array([(part.mean(), part.std()) for part in parts]).T
    bounds = bounds or [part.support() for part in parts]
    return Target(bounds, log_prior, flat), Truth(moments[0], moments[1], 0.0, *hdi)


def beta(a, b):
    def log_likelihood(theta):
        return (a - 1) * np.log(theta[:, 0]) + (b - 1) * np.log1p(-theta[:, 0])

    posterior = stats.beta(a, b)
    truth = Truth(posterior.mean(), posterior.std(), betaln(a, b))
    return Target([(0, 1)], flat, log_likelihood), truth


def overflowing():
    """The textbook way to write a logistic density gives NaN far out."""

    def log_prior(theta):
        return np.log(np.exp(-30 * theta) * 30 / (1 + np.exp(-30 * theta)) ** 2)[:, 0]

    return Target([LINE], log_prior, flat), Truth(0, np.pi / 3**0.5 / 30, 0.0)


TILT = np.array([[1, 0, 0], [1, 1e-3, 0], [-1, 1e-3, 1e-4]])
UNITS = np.array([1e-9, 1, 1e9])
CASES = {
    "narrow and distant": lambda: normals([1], [[1e6]], [[[1e-3]]], 1e6),
    "tilted": lambda: normals([1], [[5, -3, 2]], [TILT], 10),
    "odd units": lambda: normals([1], [3 * UNITS], [UNITS[:, None] * TILT], 10 * UNITS),
    "a needle and a hill": lambda: normals([0.3, 0.7], [[-40], [25]], [[[0.01]], [[1]]], 50),
    "a needle on a hill": lambda: normals([0.3, 0.7], [[0.7], [0]], [[[0.002]], [[1]]], 5),
    "a light, far peak": lambda: normals([1e-5, 1 - 1e-5], [[900], [0]], [[[1]], [[1]]], 1000),
    "two peaks, tilted apart": lambda: normals(
        [0.2, 0.8], [[-20, 5], [30, 9]], [[[1, 0], [1, 0.2]], [[0.1, 0], [-0.1, 0.03]]], 30
    ),
    "three peaks in space": lambda: normals(
        [0.2, 0.3, 0.5], 9 * np.eye(3), [np.eye(3) * sd for sd in (0.2, 0.5, 1)], 10
    ),
    "infinite at 0": lambda: beta(0.01, 10),
    "infinite at 1": lambda: beta(10, 0.1),
    "infinite at both bounds": lambda: beta(0.5, 0.5),
    "a billion flips": lambda: beta(7.5e8, 2.5e8),
    "against a bound": lambda: beta(1e9, 1),
    "every kind of bound": lambda: independent(
        stats.beta(3, 0.5), stats.gamma(0.5, scale=1e-6), stats.weibull_max(2, loc=5)
    ),
    "heavy tails": lambda: independent(stats.t(3), stats.invgamma(3)),
    "a kink": lambda: independent(stats.laplace(1), hdi=(1 - np.log(20), 1 + np.log(20))),
    "two kinks": lambda: independent(stats.laplace(1), stats.triang(0.3)),
    "a wall": lambda: independent(stats.expon(2), bounds=[LINE], hdi=(2, 2 + np.log(20))),
    "NaN in a tail": overflowing,
}
