"""Problems whose data or truth is out of the ordinary. Each has a closed form."""

import os
import signal

import numpy as np
import pandas as pd
from gridwalk.experiments.problems import Problem, Truth
from gridwalk.methods import Target
from scipy import stats
from scipy.special import betaln, ndtri


def flips(heads, tails, log_constant=0.0):
    return Target(
        [(0, 1)],
        lambda theta: np.full(len(theta), log_constant),
        lambda theta: heads * np.log(theta[:, 0]) + tails * np.log1p(-theta[:, 0]),
    )


def flips_truth(heads, tails):
    posterior = stats.beta(heads + 1, tails + 1)
    return Truth(posterior.mean(), posterior.std(), betaln(heads + 1, tails + 1))


class Rectangle:
    """Rows are heads and columns are tails, so equal bytes have two answers."""

    def simulate(self, rng):
        return np.zeros((1, 4) if rng.random() < 0.5 else (4, 1))

    def target(self, data):
        return flips(*data.shape)

    def truth(self, data):
        return flips_truth(*data.shape)


class Recycling:
    """Returns one array again and again."""

    counts_buffer = np.zeros(2)

    def simulate(self, rng):
        self.counts_buffer[:] = rng.integers(1, 30, 2)
        return self.counts_buffer

    def target(self, data):
        return flips(*data)

    def truth(self, data):
        return flips_truth(*data)


class Unseeded(Recycling):
    def simulate(self, rng):
        return super().simulate(np.random.default_rng()) + np.random.default_rng().random()


class Unnormalised(Recycling):
    def target(self, data):
        return flips(*data, log_constant=0.5)


class Fatal(Recycling):
    """Takes the process down after the checks, and in no estimate."""

    def __init__(self, n):
        self.n = n

    def truth(self, data):
        if self.n == 20 and os.path.exists("study/manifest.json") and not os.path.exists("mended"):
            os.kill(os.getpid(), signal.SIGKILL)
        return super().truth(data)


class OnlyEvidence(Recycling):
    reference_budget = 0  # the rest is not worked out

    def truth(self, data):
        return Truth(log_evidence=super().truth(data).log_evidence)


class Cauchy(Problem):
    """A Cauchy prior and a flat likelihood of one half: the mean and the sd do not exist."""

    def target(self, data):
        return Target(
            [(-np.inf, np.inf)],
            lambda theta: stats.cauchy.logpdf(theta[:, 0]),
            lambda theta: np.full(len(theta), np.log(0.5)),
            prior_transform=stats.cauchy.ppf,
        )

    def truth(self, data):
        return Truth(np.nan, np.inf, np.log(0.5))


class Table(Problem):
    """The means of two columns of unit normals, from a DataFrame."""

    data = pd.DataFrame({"left": [0.5, 1.5, 1.0], "right": [-2.0, -1.0, -3.0]})

    def target(self, data):
        def log_likelihood(theta, table):
            return stats.norm.logpdf(table[["left", "right"]].to_numpy(), theta[:, None]).sum(
                (1, 2)
            )

        return Target(
            [(-np.inf, np.inf)] * 2,
            lambda theta: stats.norm.logpdf(theta).sum(axis=1),
            log_likelihood,
            data=data,
            prior_transform=ndtri,
            names=["left", "=right"],
        )

    def truth(self, data):
        marginal = stats.multivariate_normal(cov=np.eye(3) + 1)
        return Truth(data.sum() / 4, 0.5, marginal.logpdf(data.T).sum())
