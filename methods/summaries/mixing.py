"""How many independent draws several chains are worth. One chain's is in `fast.draws`."""

import math

import numpy as np
import scipy.fft

from ..interface import Array


def joint_effective_size(chains: Array) -> float:
    """ArviZ's `ess(method="mean")` of chains[chain, step], after Vehtari et al. (2021).

    Each chain is split in two. Halves that disagree count as correlated at every lag, so chains
    that sit in different places are worth about one draw each. Constant chains are one draw.
    """
    length = chains.shape[1] // 2
    if length < 2 or chains.min() == chains.max():
        return 1.0
    halves = np.concatenate([chains[:, :length], chains[:, -length:]])
    means = halves.sum(axis=1) / length
    covariance = _mean_autocovariance(halves - means[:, None])
    within = covariance[0] * length / (length - 1)
    overall = covariance[0] + means.var(ddof=1)
    if overall == 0:  # only the middle step, which neither half holds, differs
        return 1.0
    correlation = 1 - (within - covariance) / overall
    correlation[0] = 1
    # Chains that alternate can beat independent draws, but ArviZ credits only so much of that.
    return halves.size / max(_autocorrelation_time(correlation), 1 / math.log10(halves.size))


def _mean_autocovariance(centred: Array) -> Array:
    length = centred.shape[1]
    size = scipy.fft.next_fast_len(2 * length, real=True)
    power = np.abs(np.asarray(scipy.fft.rfft(centred, size))) ** 2
    return np.asarray(scipy.fft.irfft(power.sum(axis=0) / len(power), size))[:length] / length


def _autocorrelation_time(correlation: Array) -> float:
    """Geyer's (1992) initial monotone sequence: lags count in pairs, until a pair is negative."""
    count = max((len(correlation) - 1) // 2, 1)
    pairs = correlation[: 2 * count].reshape(count, 2).sum(axis=1)
    end = np.argmax(pairs <= 0) if (pairs <= 0).any() else count - 1
    next_lag = correlation[2 * end] if pairs[end] >= 0 else max(correlation[2 * end], 0)
    return 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + next_lag
