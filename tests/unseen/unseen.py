"""Six problems that `importance` first met after it was frozen. `make unseen` publishes them.

They are NumPy plug-ins without gradients. Given one or two of its parameters, each is conjugate or
falls apart into one-dimensional integrals, so its truth is a sum over a grid of those. The data
is simulated from a fixed seed. Do not tune a method on them: that would spend them.
"""

import numpy as np
from gridwalk.experiments.problems import Problem, Truth
from gridwalk.methods import Target
from scipy.special import gammaincinv, gammaln, log_ndtr, logsumexp, ndtri

REAL, POSITIVE = (-np.inf, np.inf), (0, np.inf)


def normal(x, mean, sd):
    return -(((x - mean) / sd) ** 2) / 2 - np.log(sd) - np.log(2 * np.pi) / 2


def gamma(x, shape, rate):
    return shape * np.log(rate) - gammaln(shape) + (shape - 1) * np.log(x) - rate * x


def midpoints(low, high, count):
    edges = np.linspace(low, high, count + 1)
    return (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]


class Gridded(Problem):
    """`given(cells)` has log masses[cell], and the means and variances[cell, parameter] there."""

    def target(self, data):
        return Target(self.bounds, self.prior, self.likelihood, prior_transform=self.transform)

    def answer(self, cells):
        log_masses, means, variances = self.given(cells)
        weights = np.exp(log_masses - logsumexp(log_masses))
        mean = weights @ means
        return mean, np.sqrt(weights @ (variances + (means - mean) ** 2)), logsumexp(log_masses)

    def truth(self, data):
        rough, (mean, sd, log_evidence) = self.answer(self.cells), self.answer(2 * self.cells)
        change = np.abs([*(rough[0] - mean) / sd, *rough[1] / sd - 1, rough[2] - log_evidence])
        return Truth(mean, sd, log_evidence, accuracy=change.max() + 1e-7, source="quadrature")


def log_grid(cells):
    """Two positive parameters, and the log of each cell's area."""
    axis, step = midpoints(-9, 5, cells)
    first, second = (grid.ravel() for grid in np.meshgrid(axis, axis))
    return np.exp(first), np.exp(second), first + second + 2 * np.log(step)


class Rates(Gridded):
    """Ten Poisson rates from a Gamma whose shape and rate are Gamma(2, 1): 12 parameters."""

    bounds, cells = [POSITIVE] * 12, 100
    exposures = np.geomspace(1, 100, 10)
    counts = np.random.default_rng(1).poisson(exposures * np.random.default_rng(2).gamma(1, 1, 10))

    def prior(self, t):
        return gamma(t[:, :2], 2, 1).sum(axis=1) + gamma(t[:, 2:], t[:, :1], t[:, 1:2]).sum(axis=1)

    def likelihood(self, t):
        expected = t[:, 2:] * self.exposures
        return (self.counts * np.log(expected) - expected - gammaln(self.counts + 1)).sum(axis=1)

    def transform(self, u):
        hyper = gammaincinv(2, u[:, :2])
        return np.hstack([hyper, gammaincinv(hyper[:, :1], u[:, 2:]) / hyper[:, 1:]])

    def given(self, cells):
        shape, rate, log_area = (own[:, None] for own in log_grid(cells))
        new_shape, new_rate = shape + self.counts, rate + self.exposures
        each = gamma(1, shape, rate) - gamma(1, new_shape, new_rate) - self.exposures
        each += self.counts * np.log(self.exposures) - gammaln(self.counts + 1)
        log_masses = each.sum(axis=1) + (gamma(shape, 2, 1) + gamma(rate, 2, 1) + log_area)[:, 0]
        means = np.hstack([shape, rate, new_shape / new_rate])
        return log_masses, means, np.hstack([0 * shape, 0 * rate, new_shape / new_rate**2])


class ChangePoint(Gridded):
    """When the rate of events changed, and both rates. The density jumps at every event."""

    bounds, cells = [(0, 1), POSITIVE, POSITIVE], 200_000
    times = np.sort(np.random.default_rng(3).uniform([0] * 40 + [0.4] * 20, [0.4] * 40 + [1] * 20))

    def prior(self, t):
        return gamma(t[:, 1:], 1, 0.02).sum(axis=1)

    def _sides(self, change):
        before = np.searchsorted(self.times, change)
        return np.c_[before, len(self.times) - before], np.c_[change, 1 - change]

    def likelihood(self, t):
        events, lengths = self._sides(t[:, 0])
        return (events * np.log(t[:, 1:]) - lengths * t[:, 1:]).sum(axis=1)

    def transform(self, u):
        return np.c_[u[:, 0], -np.log1p(-u[:, 1:]) / 0.02]

    def given(self, cells):
        change, step = midpoints(0, 1, cells)
        events, lengths = self._sides(change)
        shape, rate = events + 1, lengths + 0.02
        log_masses = (np.log(0.02) + gammaln(shape) - shape * np.log(rate)).sum(axis=1)
        means, variances = np.c_[change, shape / rate], np.c_[0 * change, shape / rate**2]
        return log_masses + np.log(step), means, variances


def linear_normal(design, prior_covariance, y, noise):
    """For each design[cell]: log p(y), and its coefficients' posterior means and variances."""
    shared = prior_covariance @ design.mT
    covariance = design @ shared + np.reshape(noise, (-1, 1, 1)) ** 2 * np.eye(len(y))
    precision = np.linalg.inv(covariance)
    log_evidence = -(y @ precision @ y + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
    variances = np.einsum("cii->ci", prior_covariance - shared @ precision @ shared.mT)
    return log_evidence, shared @ precision @ y, variances


class Sinusoid(Gridded):
    """The frequency and two amplitudes of a weak wave at 25 uneven times: dozens of peaks."""

    bounds, cells = [(1, 200), REAL, REAL], 4000
    times = np.random.default_rng(4).random(25)
    y = 1.1 * np.sin(70 * times + 1) + np.random.default_rng(5).normal(size=25)

    def prior(self, t):
        return normal(t[:, 1:], 0, 2).sum(axis=1) - np.log(199)

    def _waves(self, frequency):
        phases = np.outer(frequency, self.times)
        return np.stack([np.sin(phases), np.cos(phases)], axis=2)

    def likelihood(self, t):
        return normal(self.y, (self._waves(t[:, 0]) @ t[:, 1:, None])[..., 0], 1).sum(axis=1)

    def transform(self, u):
        return np.c_[1 + 199 * u[:, 0], 2 * ndtri(u[:, 1:])]

    def given(self, cells):
        frequency, step = midpoints(1, 200, cells)
        log_masses, means, variances = linear_normal(
            self._waves(frequency), 4 * np.eye(2), self.y, 1
        )
        return (
            log_masses + np.log(step / 199),
            np.c_[frequency, means],
            np.c_[0 * frequency, variances],
        )


class Lasso(Gridded):
    """Twenty means, mostly zero, under a Laplace prior of unknown scale: kinks, and a funnel."""

    bounds, cells = [POSITIVE] + [REAL] * 20, 400
    y = np.r_[4, -5, 3, [0] * 17] + np.random.default_rng(6).normal(size=20)

    def prior(self, t):
        return -t[:, 0] - 20 * np.log(2 * t[:, 0]) - np.abs(t[:, 1:]).sum(axis=1) / t[:, 0]

    def likelihood(self, t):
        return normal(self.y, t[:, 1:], 1).sum(axis=1)

    def transform(self, u):
        scale, offset = -np.log1p(-u[:, :1]), u[:, 1:] - 0.5
        return np.hstack([scale, -scale * np.sign(offset) * np.log1p(-2 * np.abs(offset))])

    def given(self, cells):
        """Each mean is a mixture of two normals, cut off on either side of zero."""
        log_scale, step = midpoints(-5, 4, cells)
        scale, sign = np.exp(log_scale)[:, None], np.array([1, -1])[:, None, None]
        centre = sign * self.y - 1 / scale
        log_sides = (centre**2 - self.y**2) / 2 + log_ndtr(centre) - np.log(2 * scale)
        log_each = logsumexp(log_sides, axis=0)
        shares = np.exp(log_sides - log_each)
        size = centre + np.exp(normal(centre, 0, 1) - log_ndtr(centre))
        means, squares = (shares * sign * size).sum(0), (shares * (1 + centre * size)).sum(0)
        log_masses = log_each.sum(axis=1) - scale[:, 0] + log_scale + np.log(step)
        return log_masses, np.hstack([scale, means]), np.hstack([0 * scale, squares - means**2])


class LocalLevel(Gridded):
    """A random walk of 20 steps seen through noise, with both sds unknown: 22 parameters."""

    bounds, cells = [POSITIVE] * 2 + [REAL] * 20, 70
    y = np.random.default_rng(7).normal(size=20).cumsum() + np.random.default_rng(8).normal(size=20)

    def prior(self, t):
        steps = np.diff(t[:, 2:], prepend=0)
        return gamma(t[:, :2], 4, 4).sum(axis=1) + normal(steps, 0, t[:, :1]).sum(axis=1)

    def likelihood(self, t):
        return normal(self.y, t[:, 2:], t[:, 1:2]).sum(axis=1)

    def transform(self, u):
        sds = gammaincinv(4, u[:, :2]) / 4
        return np.hstack([sds, sds[:, :1] * ndtri(u[:, 2:]).cumsum(axis=1)])

    def given(self, cells):
        drift, noise, log_area = log_grid(cells)
        walk = drift[:, None, None] ** 2 * np.minimum.outer(*[np.arange(1, 21)] * 2)
        log_masses, means, variances = linear_normal(np.eye(20), walk, self.y, noise)
        log_masses += gamma(drift, 4, 4) + gamma(noise, 4, 4) + log_area
        return log_masses, np.c_[drift, noise, means], np.c_[0 * drift, 0 * noise, variances]


class Factor(Gridded):
    """Seven loadings times one score. Only the products are seen: two mirrored, curved sheets."""

    bounds, cells = [REAL] * 8, 2000
    y = 1.5 * np.random.default_rng(9).normal(size=7)

    def prior(self, t):
        return normal(t, 0, 1).sum(axis=1)

    def likelihood(self, t):
        return normal(self.y, t[:, :1] * t[:, 1:], 0.2).sum(axis=1)

    def transform(self, u):
        return ndtri(u)

    def given(self, cells):
        score, step = midpoints(-9, 9, cells)
        design = score[:, None, None] * np.eye(7)
        log_masses, means, variances = linear_normal(design, np.eye(7), self.y, 0.2)
        log_masses += normal(score, 0, 1) + np.log(step)
        return log_masses, np.c_[score, means], np.c_[0 * score, variances]
