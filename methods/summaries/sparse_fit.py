"""The mean and the log sd of weighted values, each as a sum of a few of many terms."""

import numpy as np

from ..interface import Array

PASSES = 3  # of fitting a mean and an sd in turn


def mean_and_log_sd(terms: Array, values: Array, weights: Array, ess: float) -> tuple[Array, Array]:
    """Coefficients of terms[term, point], whose first is constant, fitted as in Harvey (1976)."""
    precision, mean, log_sd = np.ones(len(values)), np.empty(0), np.empty(0)
    for _ in range(PASSES):
        mean = _sparse_fit(terms, values, weights * precision, ess)
        squares = (values - mean @ terms) ** 2 + 1e-30
        # The logarithm of a normal's square has a long tail towards zero, which is only noise.
        floor = 0.05 * (squares * precision) @ weights / precision
        log_sd = _sparse_fit(terms, np.log(squares + floor) / 2, weights, ess)
        if varies := log_sd[1:].any():
            log_sd += _scoring_step(terms, log_sd, squares, weights)
        precision = np.exp(-2 * log_sd @ terms)
        log_sd[0] += np.log((squares * precision) @ weights) / 2
        if not varies:
            break
    return mean, log_sd


def _scoring_step(terms: Array, log_sd: Array, squares: Array, weights: Array) -> Array:
    """Towards the likeliest coefficients of the chosen terms, without a far outlier's pull."""
    step, chosen = np.zeros(len(terms)), np.flatnonzero(log_sd)
    ratios = squares * np.exp(-2 * log_sd[chosen] @ terms[chosen])
    excess = np.minimum(ratios / (ratios @ weights), 25) - 1
    weighted = terms[chosen] * weights
    step[chosen] = np.linalg.lstsq(weighted @ terms[chosen].T, weighted @ excess / 2)[0]
    return step


def _sparse_fit(terms: Array, values: Array, weights: Array, ess: float) -> Array:
    """Least squares that adds the best term for as long as it gains more than chance would.

    The price of a term is the risk inflation criterion of Foster and George (1994).
    """
    weights = weights / weights.sum()
    norms, products = np.einsum("ij,ij,j->i", terms, terms, weights), terms @ (weights * values)
    misfit = values**2 @ weights
    dependent, price = 1e-12 * norms, (2 + 2 * np.log(len(terms))) / ess
    chosen, factor, gains, term = [], np.empty((0, len(terms))), [], 0
    while True:  # one more row of a Cholesky factor
        length = np.sqrt(norms[term])
        row = (terms @ (weights * terms[term]) - factor[:, term] @ factor) / length
        chosen.append(term)
        gains.append(products[term] / length)
        factor = np.vstack([factor, row])
        products, norms = products - gains[-1] * row, norms - row**2
        misfit -= gains[-1] ** 2
        offers = products**2 / np.where(norms > dependent, norms, np.inf)
        term = offers.argmax()
        if not offers[term] > price * max(misfit, 1e-14) or len(chosen) > ess / 3:
            break
    coefficients = np.zeros(len(terms))
    coefficients[chosen] = np.linalg.solve(np.triu(factor[:, chosen]), gains)
    return coefficients
