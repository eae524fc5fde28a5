"""Check a problem's truth against the integral of its own density.

Too much mass proves a fault. Too little may be narrow peaks that the integral missed, so it counts
only beside a sign of a slip that missed peaks would give by luck alone.
"""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

from ...methods.interface import Array, Target
from .interface import Truth
from .small_calls import in_small_calls, ordinary_point
from .survey import MOST_POINTS, TOLERANCE, Survey

LogDensity = Callable[[Array], Array]

_WORK = 2**25  # bytes that the likelihood may go through for one lattice
_SAME = 1e-3  # sds: moments this close are no coincidence
_SAME_EVIDENCE = 1e-7  # nats: it leaves no room for a missed peak


def check_bounds(target: Target, truth: Truth) -> None:
    low, high = target.bounds.T
    slack = 1e-9 * np.where(np.isfinite(high - low), high - low, 1)
    for field, values in (("mean", truth.mean), ("HDI", truth.hdi_low), ("HDI", truth.hdi_high)):
        if values is None:
            continue
        outside = (values < low - slack) | (values > high + slack)
        if outside.any():
            name = target.names[outside.argmax()]
            raise ValueError(f"the problem's truth has the {field} of {name} out of bounds")


def check_posterior(target: Target, truth: Truth, draws: Array, rng: np.random.Generator) -> None:
    """`draws` of the prior show where else to look for mass."""
    unknown = np.full(target.dim, np.nan)  # no comparison with it holds
    mean, sd = (unknown if x is None else np.asarray(x) for x in (truth.mean, truth.sd))
    sd = np.where(np.isinf(sd), np.nan, sd)
    widths = np.where(np.isnan(sd), np.geomspace(1e-8, 1, 256)[:, None], sd)
    starts = np.vstack([mean + widths * rng.normal(size=(256, target.dim)), draws])
    likelihood, size = in_small_calls(target.log_likelihood, ordinary_point(target.bounds))
    points = min(max(_WORK // size, 24), MOST_POINTS)
    if target.dim > 1 and points < 256:
        return

    def survey_with(likelihood: LogDensity) -> Survey:
        def log_density(theta: Array) -> Array:
            prior = target.log_prior(theta)
            return np.where(prior > -np.inf, prior + likelihood(theta), -np.inf)

        return Survey(log_density, target.bounds, starts, points, rng)

    survey = survey_with(likelihood)
    claimed = np.nan if truth.log_evidence is None else truth.log_evidence
    tolerance = TOLERANCE + 3 * truth.accuracy + survey.rounding
    if survey.least_log_mass > claimed + tolerance:
        raise disagreement("log p(D) =", survey.log_mass, claimed)
    if not survey.converged:
        return

    too_little = survey.log_mass < claimed - tolerance - survey.error
    tolerance += survey.error + survey.moment_error
    share = np.exp(np.minimum(survey.log_mass - claimed, 0))  # of the truth's mass, that was found
    offset, ratio = np.abs(survey.mean - mean) / survey.sd, sd / survey.sd
    # Missed mass could only add to the spread about the true mean.
    too_wide = np.sqrt(share * (1 + offset**2)) > ratio * (1 + tolerance)
    trusted = survey.has_moments & (truth.sd is None or ~np.isnan(sd))
    wrong_mean = (trusted | too_wide) & (offset > tolerance)
    wrong_sd = too_wide | (trusted & (np.abs(ratio - 1) > tolerance))
    if not (too_little or (wrong_mean | wrong_sd).any()):
        return

    def is_a_slip() -> bool:
        probes = _places_of_missed_mass(survey, mean, sd, share)
        same_mean, same_sd = _same_moments(survey, mean, sd)
        if same_mean and same_sd:
            return survey.saw_everything(probes, any_shape=True)
        if not survey.saw_everything(probes):
            return False
        if same_mean or same_sd or abs(survey.log_mass - claimed) < _SAME_EVIDENCE:
            return True
        others = _with_a_slip_undone(survey_with, likelihood, target.bounds, survey.sd, sd)
        return any(all(_same_moments(other, mean, sd)) for other in others)

    if not (too_wide.any() or is_a_slip()):
        return
    if too_little:
        raise disagreement("log p(D) =", survey.log_mass, claimed)
    if wrong_mean.any():
        i = wrong_mean.argmax()
        raise disagreement(f"{target.names[i]} a mean of", survey.mean[i], mean.item(i))
    i = wrong_sd.argmax()
    raise disagreement(f"{target.names[i]} an sd of", survey.sd[i], sd.item(i))


def disagreement(what: str, found: float, given: float) -> ValueError:
    digits = 4 + int(np.log10(1 + abs(given / (found - given))))
    return ValueError(
        f"the problem's density and its truth disagree: prior × likelihood gives {what} "
        f"{found:.{digits}g}, but the truth says {given:.{digits}g}"
    )


def _same_moments(survey: Survey, mean: Array, sd: Array) -> tuple[bool, bool]:
    gaps = np.abs([survey.mean - mean, survey.sd - sd]) / np.fmin(survey.sd, sd)
    # A rough survey has no such luck to tell of, except in several dimensions at once.
    allowed = _SAME + np.minimum(survey.moment_error, 0.01 * (len(mean) - 1))
    same_mean, same_sd = (gaps < allowed).all(axis=1)
    return same_mean, same_sd


def _places_of_missed_mass(survey: Survey, mean: Array, sd: Array, share: float) -> Array:
    """Where one more narrow peak, or an even pair of them, would give the truth's moments."""
    shift = mean - survey.mean
    excess = sd**2 + shift**2 - survey.sd**2
    # A peak of weight w at a distance d shifts the mean by w·d, and adds w·(d² − variance).
    by_moments = (excess + np.hypot(excess, 2 * shift * survey.sd)) / (2 * shift)
    by_evidence = shift / (1 - share)
    spread = np.sqrt((sd**2 + shift**2 - share * survey.sd**2) / (1 - share) - by_evidence**2)
    signs = np.array(np.meshgrid(*[[-1, 1]] * len(mean))).reshape(len(mean), -1).T
    pairs = by_evidence + signs * np.nan_to_num(spread)
    return survey.mean + np.vstack([shift, by_moments, by_evidence, pairs])


def _with_a_slip_undone(
    survey_with: Callable[[LogDensity], Survey],
    likelihood: LogDensity,
    bounds: Array,
    found_sd: Array,
    true_sd: Array,
) -> Iterator[Survey]:
    """Surveys with two parameters swapped, one mirrored, or the likelihood raised to a power."""
    if np.isnan(true_sd).any():
        return
    for pair in combinations(range(len(bounds)), 2):
        order = np.arange(len(bounds))
        order[list(pair)] = pair[::-1]
        if (bounds == bounds[order]).all():
            yield survey_with(lambda theta, order=order: likelihood(theta[:, order]))
    for i, (low, high) in enumerate(bounds):
        if np.isfinite(low) == np.isfinite(high):
            mirror, total = np.arange(len(bounds)) == i, np.nan_to_num(low + high)
            yield survey_with(lambda x, m=mirror, t=total: likelihood(np.where(m, t - x, x)))
    # A variance for an sd raises a normal likelihood to a power. The posterior's precision is
    # nearly linear in that power, so the secant method soon finds it.
    last_power, last_precision = 1.0, np.mean((true_sd / found_sd) ** 2)
    power = 1 / last_precision
    for _ in range(4):
        survey = survey_with(lambda theta, power=power: power * likelihood(theta))
        yield survey
        precision = np.mean((true_sd / survey.sd) ** 2)
        step = (1 - precision) * (power - last_power) / (precision - last_precision)
        last_power, last_precision, power = power, precision, max(power + step, power / 100)
