"""A scale u without bounds: the logit between two bounds, and the log distance from one."""

import numpy as np
from scipy.special import expit

from .interface import Array


class FreeScale:
    """Points are [point, parameter]."""

    def __init__(self, bounds: Array) -> None:
        self.low, self.high = bounds.T
        self.sides = np.isfinite(bounds).sum(axis=1)

    def free(self, theta: Array) -> Array:
        above = np.where(np.isfinite(self.low), np.log(theta - self.low), 0)
        below = np.where(np.isfinite(self.high), np.log(self.high - theta), 0)
        return np.choose(self.sides, [theta, above + below, above - below])

    def free_inside(self, theta: Array) -> Array:
        """Of those points that are inside the bounds."""
        return self.free(theta[((self.low < theta) & (theta < self.high)).all(axis=1)])

    def place(self, u: Array) -> tuple[Array, Array]:
        """θ, and its distance from the nearest bound."""
        theta, gap = u.copy(), np.full(u.shape, np.inf)
        for i in np.flatnonzero(self.sides):
            low, high, own = self.low[i], self.high[i], u[:, i]
            between = self.sides[i] == 2
            gap[:, i] = (high - low) * expit(-abs(own)) if between else np.exp(own)
            from_low = own < 0 if between else np.isfinite(low)
            theta[:, i] = np.where(from_low, low + gap[:, i], high - gap[:, i])
        return theta, gap

    def log_slope(self, gap: Array) -> Array:
        """log |dθ/du|, summed over the parameters."""
        bounded = self.sides > 0
        gap, width = gap[:, bounded], (self.high - self.low)[bounded]
        return np.log(gap * (1 - gap / width)).sum(axis=1)
