"""Independent coins. A data set has one row of successes and trials for each coin."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...methods.interface import Array, Target
from .interface import Problem, Truth
from .limits import within
from .priors import Prior


class Flips(Problem):
    """The data of `dim` coins. Lists for `z` and `n` give each coin its own, and set `dim`."""

    def __init__(self, n: ArrayLike, z: ArrayLike | None, dim: int) -> None:
        for trials in np.ravel(n).tolist():
            within("n", trials, 0, 1e10, whole=True)
        self.own_trials = np.ndim(n) > 0
        self.coins = np.size(n) if self.own_trials else int(dim)
        self.trials = np.broadcast_to(np.asarray(n, dtype=np.int64), self.coins).tolist()
        self.fixed = z is not None
        self.successes = None if z is None else np.broadcast_to(z, self.coins).tolist()
        for successes, trials in zip(self.successes or [], self.trials):
            within("z", successes, 0, trials, whole=True)
        self.coin_names = tuple(f"theta[{coin}]" for coin in range(self.coins))

    def draw_biases(self, rng: np.random.Generator) -> Array:
        raise NotImplementedError

    def simulate(self, rng: np.random.Generator) -> Array:
        successes = self.successes or map(rng.binomial, self.trials, self.draw_biases(rng).tolist())
        return np.array(list(zip(successes, self.trials)), dtype=float)

    def observed(self, data: Array) -> Array:
        return data

    def successes_and_trials(self, data: Array) -> tuple[float, float]:
        """The first coin's z and n, or the totals where each coin has its own n."""
        z, n = (data.sum(axis=0) if self.own_trials else data[0]).tolist()
        return z, n


class Coins(Flips):
    def __init__(
        self, prior: Prior, n: ArrayLike, z: ArrayLike | None = None, dim: int = 1
    ) -> None:
        super().__init__(n, z, dim)
        self.prior, self.bounds = prior, np.tile([0.0, 1.0], (self.coins, 1))

    def draw_biases(self, rng: np.random.Generator) -> Array:
        return self.prior.draw(rng, self.coins)

    def target(self, data: Array) -> Target:
        return self.prior.target(
            self.bounds,
            data=data,
            prior_transform=self.prior.quantile,
            conjugate=self.prior.conjugate(data[:, 0], data[:, 1]),
            names=self.coin_names if self.coins > 1 else ("theta",),
        )

    def truth(self, data: Array) -> Truth:
        return self.truths([data])[0]

    def truths(self, datasets: Sequence[Array]) -> list[Truth]:
        counts = np.array(datasets)
        distinct, where = np.unique(counts.reshape(-1, 2), axis=0, return_inverse=True)
        answers = self.prior.answers(*distinct.T)[where.reshape(counts.shape[:2])]
        log_evidence, mean, sd, low, high, accuracy, hdi_accuracy = np.moveaxis(answers, -1, 0)
        z, n = counts[..., 0], counts[..., 1]
        to_mirror_image = np.where(self.prior.symmetric & (2 * z == n), 1 - low - high, 0)
        columns = (mean, sd, log_evidence.sum(1), low, high, accuracy.sum(1), hdi_accuracy.max(1))
        rows = zip(*columns, to_mirror_image, self.prior.flat & (n == 0))
        return [Truth(*row, source=self.prior.source) for row in rows]
