"""A reference: what long runs of two methods of different kinds agree on."""

from collections.abc import Callable, Iterator

import numpy as np

from ....methods.interface import Array, Target
from ..interface import NoTruth, Truth
from .long_runs import MAKERS, LongRun, long_run
from .lost_mass import refuse_lost_mass

_AGREE = 5  # standard errors: hundreds of numbers are compared, each with a roughly known error
_SLACK = 1e-3  # sds and nats, for a bias too small to matter
# A rougher reference could not tell a good estimate from one that misleads.
_ROUGHEST, _ROUGHEST_HDI = 0.15, 0.3  # sds and nats


def long_runs(
    target: Target, budget: int, stream: Callable[[str], np.random.Generator]
) -> Iterator[LongRun]:
    """Until two of different kinds are `ok`. If those disagree, no third gets to settle it."""
    sound: set[str] = set()
    for maker in MAKERS:
        if maker.kind not in sound and len(sound) < 2:
            yield (run := long_run(maker, target, budget, stream(maker.name)))
            if run.answers is not None:
                sound.add(maker.kind)


def agreed(target: Target, runs: list[LongRun], budget: int, rng: np.random.Generator) -> Truth:
    """Each quantity that the runs pin down. A mean, sd or log p(D) in dispute voids them all."""
    sound = {run.maker.name: run.answers for run in runs if run.answers is not None}
    if len(sound) < 2:
        statuses = ", ".join(f"{run.maker.name} {run.status}" for run in runs)
        raise NoTruth(f"no two long runs of different kinds were ok ({statuses})")
    makers = f"long runs of {' and '.join(sound)}"
    summaries, errors, evidences, evidence_errors = map(np.array, zip(*sound.values()))
    sd = summaries[:, 1].min(axis=0)
    (mean, sd, low, high), accuracies, disputed = _combined(summaries, errors, sd)
    log_evidence, of_evidence, evidence_disputed = _combined(evidences, evidence_errors, np.ones(1))
    if evidence_disputed.any():
        raise NoTruth(f"{makers} disagree on the posterior's total mass")
    for quantity, parameters in zip(("mean", "sd"), disputed):
        if parameters.any():
            name = target.names[parameters.argmax()]
            raise NoTruth(f"{makers} disagree on the {quantity} of {name}")

    accuracy, hdi_accuracy = accuracies[:2].max(), accuracies[2:].max()
    has_moments, has_evidence = accuracy < _ROUGHEST, of_evidence.item() < _ROUGHEST
    has_hdi = has_moments and hdi_accuracy < _ROUGHEST_HDI and not disputed.any()
    if not (has_moments or has_evidence):
        raise NoTruth(f"{makers} are too rough to score others by")
    refuse_lost_mass(target, runs, float(log_evidence), mean, sd, budget, rng)
    return Truth(
        mean=mean if has_moments else None,
        sd=sd if has_moments else None,
        log_evidence=float(log_evidence) if has_evidence else None,
        hdi_low=low if has_hdi else None,
        hdi_high=high if has_hdi else None,
        accuracy=float(accuracy) if has_moments else 0.0,
        hdi_accuracy=float(max(hdi_accuracy - accuracy, 0)) if has_hdi else 0.0,
        evidence_accuracy=of_evidence.item() if has_evidence else 0.0,
        source=makers,
        kind="reference",
    )


def _combined(values: Array, errors: Array, unit: Array) -> tuple[Array, Array, Array]:
    """Two runs' mean by precision, its accuracy in `unit`s, and where they are too far apart.

    The finer run is checked only as finely as the rougher one can. So the accuracy holds even if
    just one of the two is as good as it claims, and neither gains by having made the reference.
    """
    gap, error = np.abs(values[0] - values[1]) / unit, np.hypot(*errors) / unit
    share = np.nan_to_num(errors[0] ** 2 / (errors**2).sum(axis=0), nan=0.5)
    mean = values[0] + share * (values[1] - values[0])
    return mean, gap + 2 * error, gap > _AGREE * error + _SLACK
