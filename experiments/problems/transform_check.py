"""Check that a target's `prior_transform` turns uniform points into draws of its `log_prior`."""

from collections.abc import Callable

import numpy as np

from ...methods.interface import Array, Target

Transform = Callable[[Array], Array]

_MOST_VALUES = 10**6  # that the transform is asked for, to find its Jacobians
_TOLERANCE = 0.1  # nats, which leaves room for a transform that interpolates a table
_STEPS = (3.7e-4, 1.3e-5)  # a Jacobian counts only if both give it; neither divides the other
_MISMATCH = "the problem's prior_transform and its log_prior disagree"


def checked_draws(target: Target, rng: np.random.Generator, normalised: bool = True) -> Array:
    """Draws of the prior that are strictly inside the bounds; none without a transform."""
    transform = target.prior_transform
    if transform is None:
        return np.empty((0, target.dim))
    count = min(max(200_000 // target.dim, 128), 2048)
    draws = _apply(transform, rng.random((count, target.dim)))
    low, high = target.bounds.T
    # Rounding may put a draw on a bound, or a last digit past it.
    valid = (draws >= low - 1e-12 * (1 + abs(low))) & (draws <= high + 1e-12 * (1 + abs(high)))
    if not valid.all():
        point, i = np.argwhere(~valid)[0]
        raise ValueError(
            f"the problem's prior_transform gives {target.names[i]} = {draws[point, i]:.4g}, "
            f"outside its bounds ({low[i]:g}, {high[i]:g})"
        )
    draws = draws[((low < draws) & (draws < high)).all(axis=1)]
    log_prior = target.log_prior(draws)
    if np.count_nonzero(log_prior == -np.inf) > count / 50:
        raise ValueError(f"{_MISMATCH}: the transform gives points where the prior is zero")
    if normalised:
        _check_volumes(target, transform, rng)
    held = np.isfinite(log_prior)
    if held.sum() >= 64:
        _check_balance(target, draws[held], log_prior[held], rng)
    return draws


def _apply(transform: Transform, u: Array) -> Array:
    theta = transform(u)
    if theta.shape != u.shape and not theta.shape == (u.size,) == u.shape[:1]:
        raise ValueError(f"the problem's prior_transform turned shape {u.shape} into {theta.shape}")
    return theta.reshape(u.shape)


def _check_volumes(target: Target, transform: Transform, rng: np.random.Generator) -> None:
    """Prior × |Jacobian| is 1 where a transform is one to one, and more where it overlaps."""
    dim = target.dim
    count = min(_MOST_VALUES // (4 * dim**2), 64)
    if count < 3:
        return
    u = rng.uniform(0.01, 0.99, (count, dim))
    signs, logs = np.empty((2, len(_STEPS), count))
    for i, step in enumerate(_STEPS):
        ahead, behind = (
            _apply(transform, (u[:, None] + side * np.eye(dim)).reshape(-1, dim))
            for side in (step, -step)
        )
        signs[i], logs[i] = np.linalg.slogdet(
            (ahead - behind).reshape(count, dim, dim) / (2 * step)
        )
    excess = logs[-1] + target.log_prior(_apply(transform, u))
    smooth = (np.abs(logs[0] - logs[1]) < _TOLERANCE / 10) & np.isfinite(excess)
    if smooth.sum() < max(3, count / 2):
        return
    excess, signs = excess[smooth], signs[-1, smooth]
    middle, constant = np.median(excess), np.ptp(excess) < _TOLERANCE / 10
    # A transform that covers the prior k times has k here: a sort or an absolute value, which
    # flips the Jacobian's sign from place to place, or a wrap, whose k is small.
    folds = len(signs) < 24 or np.ptp(signs) > 0
    wraps = middle < 7 and abs(middle - np.log(np.round(np.exp(middle)))) < 1e-4
    if constant and (middle < -_TOLERANCE or (middle > 2 * _TOLERANCE and not (folds or wraps))):
        raise ValueError(
            f"the problem's prior is not normalised: it is e^{middle:.3g} times the density of "
            "prior_transform's draws. Look for a dropped constant, or a wrong range"
        )
    if np.mean(excess < -_TOLERANCE * np.sqrt(dim)) > 0.25:
        raise ValueError(
            f"{_MISMATCH}: their densities differ by up to {np.abs(excess).max():.3g} nats. "
            "Look for a missing Jacobian, a variance for an sd, or swapped parameters"
        )


def _check_balance(
    target: Target, draws: Array, log_prior: Array, rng: np.random.Generator
) -> None:
    """On average, a Metropolis step neither shifts nor spreads true draws of the prior.

    This needs no smoothness of the transform, but cannot see a constant factor.
    """
    lower, middle, upper = np.quantile(draws, [0.25, 0.5, 0.75], axis=0)
    widths = upper - lower
    movable = np.flatnonzero(widths > 1e-9 * np.abs(middle) + 1e-100)  # well above rounding
    chosen = rng.permutation(movable)[:12]
    drifts = np.zeros((len(chosen), 2, len(draws)))
    for drift, i in zip(drifts, chosen):
        moved = draws.copy()
        moved[:, i] += widths[i] * rng.normal(size=len(draws))
        chance = np.exp(np.minimum(target.log_prior(moved) - log_prior, 0))
        before, after = (np.arctan((x[:, i] - middle[i]) / widths[i]) for x in (draws, moved))
        drift[:] = chance * np.array([after - before, np.abs(after) - np.abs(before)])
    names = [*(target.names[i] for i in chosen), "the parameters"]
    for name, drift in zip(names, [*drifts, drifts.sum(axis=0)]):
        # Six standard errors: a correct problem gets there less than once in ten million checks.
        if (np.abs(drift.sum(axis=1)) > 6 * np.sqrt((drift**2).sum(axis=1))).any():
            raise ValueError(
                f"{_MISMATCH}: the transform's draws of {name} do not follow the prior"
            )
