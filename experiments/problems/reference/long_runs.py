"""One long run of a method, with the standard error of each of its answers."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from ....methods.adaptive_metropolis import AdaptiveMetropolis
from ....methods.draws import Draws
from ....methods.importance import Importance
from ....methods.interface import Array, Estimator, Target
from ....methods.nuts import Nuts
from ....methods.smc import SMC
from ....methods.summaries.weighted import summarise
from ...checks import describe

_PARTS = 16  # of a run's draws: as many as it has independent chains or islands
_MOST_NUMBERS = 20_000_000  # that a run may hold, if it keeps every point that it evaluates
_KEPT_DRAWS = 20_000


class Maker(NamedTuple):
    name: str
    kind: str
    method: Estimator
    keeps_every_point: bool = True

    def budget(self, wanted: int, dim: int) -> int:
        return min(wanted, _MOST_NUMBERS // (dim + 1)) if self.keeps_every_point else wanted


# In the order in which they are tried. Short steps spare NUTS the odd divergence in a long run.
MAKERS = (
    Maker("importance", "weights", Importance()),
    Maker("nuts", "chains", Nuts(chains=_PARTS, target_acceptance=0.95), keeps_every_point=False),
    Maker("smc", "tempering", SMC()),
    Maker("adaptive_metropolis", "chains", AdaptiveMetropolis(burn_in=0.3, evidence="bridge")),
)


class Answers(NamedTuple):
    summaries: Array  # [mean, sd and the HDI's ends; parameter]
    errors: Array  # their standard errors
    log_evidence: float
    log_evidence_se: float


class LongRun(NamedTuple):
    maker: Maker
    budget: int
    status: str
    note: str
    answers: Answers | None = None  # only if it is `ok`
    draws: Draws | None = None

    def described(self) -> dict[str, Any]:
        facts = {"method": self.maker.name, "settings": vars(self.maker.method)}
        facts |= {"budget": self.budget, "status": self.status, "note": self.note}
        if self.answers is not None:
            summaries, errors, log_evidence, se = self.answers
            for name, values, own in zip(("mean", "sd", "hdi_low", "hdi_high"), summaries, errors):
                facts |= {name: values.tolist(), f"{name}_se": own.tolist()}
            facts |= {"log_evidence": log_evidence, "log_evidence_se": se}
        return facts


def long_run(maker: Maker, target: Target, wanted: int, rng: np.random.Generator) -> LongRun:
    budget = maker.budget(wanted, target.dim)
    try:
        estimate = maker.method.estimate(target.metered(budget), budget, rng)
        draws = estimate.draws and estimate.draws.thinned(_KEPT_DRAWS)
    except Exception as error:  # as in a race, whatever goes wrong is this method's failure
        return LongRun(maker, budget, "failed", describe(error))
    if estimate.status != "ok" or estimate.draws is None:
        return LongRun(maker, budget, estimate.status, estimate.note, draws=draws)
    summaries = np.array([estimate.mean, estimate.sd, estimate.hdi_low, estimate.hdi_high])
    evidence = np.array([estimate.log_evidence, estimate.log_evidence_se], float).tolist()
    points, weights = weighted_points(estimate.draws)
    if maker.kind == "weights":  # these are independent, but come sorted by their source
        order = rng.permutation(len(points))
        points, weights = points[order], weights[order]
    answers = Answers(summaries, _standard_errors(points, weights), *evidence)
    return LongRun(maker, budget, "ok", "", answers, draws)


def weighted_points(draws: Draws) -> tuple[Array, Array]:
    """Points[point, parameter], chain after chain, and weights that sum to one."""
    points = draws.values.reshape(-1, draws.values.shape[2])
    log_weights = np.zeros(len(points)) if draws.log_weights is None else draws.log_weights[0]
    return points, softmax(log_weights)


def _standard_errors(points: Array, weights: Array) -> Array:
    """From the spread between stretches of the draws, each of which counts by its weight."""
    stretches = zip(np.array_split(points, _PARTS), np.array_split(weights, _PARTS))
    parts = [(some, own) for some, own in stretches if own.any()]
    shares = np.array([own.sum() for _, own in parts])
    each = np.stack([summarise(some.T, own / own.sum()) for some, own in parts], axis=-1)
    offsets = each - (each @ shares)[..., None]
    errors = np.sqrt(offsets**2 @ shares**2 / (1 - shares @ shares))
    errors[2:] *= _PARTS ** (1 / 2 - 1 / 3)  # an HDI's error falls only with the cube root
    return errors
