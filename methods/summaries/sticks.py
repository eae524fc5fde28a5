"""A simplex as a stick that is broken again and again, so that a sampler meets no wall.

Among a simplex's own entries, the density ends where they sum to 1. The share that each entry
takes of what the earlier ones have left can be anything in (0, 1).
"""

import numpy as np

from ..functions import Fused
from ..interface import Array, Target


class Sticks:
    """Points are [..., parameter]. Every evaluation is charged to `source`."""

    def __init__(self, source: Target) -> None:
        self._source, self._simplexes = source, source.simplexes

    def target(self) -> Target:
        """The same posterior and p(D), with shares in place of entries."""
        bounds = self._source.bounds.copy()
        for columns in self._simplexes:
            bounds[columns] = 0, 1
        density = Fused(self._log_prior, self._log_parts, self._with_slopes)
        transform = self._source.prior_transform and self._prior_transform
        return Target(bounds, kernel=density, prior_transform=transform)

    def entries(self, shares: Array) -> tuple[Array, Array]:
        """θ, and log |dθ/d shares|."""
        theta, log_jacobian = shares.copy(), np.zeros(shares.shape[:-1])
        for columns in self._simplexes:
            left = _left(shares[..., columns])
            theta[..., columns] *= left
            log_jacobian += np.log(np.fmax(left, np.finfo(float).tiny)).sum(axis=(-2, -1))
        return theta, log_jacobian

    def _prior_transform(self, u: Array) -> Array:
        assert self._source.prior_transform is not None
        points = self._source.prior_transform(u)
        for columns in self._simplexes:
            entries = points[..., columns]
            points[..., columns] = entries / (1 - entries.cumsum(axis=-1) + entries)
        return points

    def _log_prior(self, shares: Array) -> Array:
        theta, log_jacobian = self.entries(shares)
        return self._source.log_prior(theta) + log_jacobian

    def _log_parts(self, shares: Array) -> Array:
        likelihood = self._source.log_likelihood(self.entries(shares)[0])
        return np.column_stack([self._log_prior(shares), likelihood])

    def _with_slopes(self, shares: Array) -> Array:
        theta, log_jacobian = self.entries(shares)
        values, slopes = self._source.log_density_and_gradient(theta)
        for columns in self._simplexes:
            own, by_entry = shares[:, columns], slopes[:, columns]
            # A larger share shrinks each later entry, and its factor of the Jacobian, alike.
            by_log_left = by_entry * theta[:, columns] + 1
            of_later = by_log_left[..., ::-1].cumsum(axis=-1)[..., ::-1] - by_log_left
            slopes[:, columns] = by_entry * _left(own) - of_later / (1 - own)
        slopes[np.isnan(slopes) | np.isinf(values)[:, None]] = 0  # NaN is from an overflow
        return np.column_stack([values + log_jacobian, slopes])


def _left(shares: Array) -> Array:
    """Of the stick, before each break."""
    left = np.ones(shares.shape)
    left[..., 1:] = np.cumprod(1 - shares[..., :-1], axis=-1)
    return left
