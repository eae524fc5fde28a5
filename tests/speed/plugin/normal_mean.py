"""A user's NumPy-only problem: the mean of n unit normals, under a unit normal prior."""

import numpy as np
from gridwalk.experiments.problems import Truth
from gridwalk.methods import Target

HALF_LOG_2PI = np.log(2 * np.pi) / 2


def log_prior(theta):
    return -(theta[:, 0] ** 2) / 2 - HALF_LOG_2PI


def log_likelihood(theta, data):
    return (-((data - theta) ** 2) / 2 - HALF_LOG_2PI).sum(axis=1)


class NormalMean:
    def __init__(self, n):
        self.n = n

    def simulate(self, rng):
        return rng.normal(rng.normal(), size=self.n)

    def target(self, data):
        return Target([(-np.inf, np.inf)], log_prior, log_likelihood, data=data)

    def truth(self, data):
        k = self.n + 1
        squares = data @ data - data.sum() ** 2 / k
        return Truth(data.sum() / k, k**-0.5, -(squares + np.log(k)) / 2 - self.n * HALF_LOG_2PI)
