"""Join what a problem says of its truth with what was worked out."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....methods.interface import Target
from ..interface import Truth
from ..survey import TOLERANCE
from ..truth_check import disagreement

_PARTS = {"mean": "means", "sd": "sds", "hdi_low": "HDIs", "log_evidence": "log p(D)"}


def is_incomplete(truth: Truth, no_evidence: str) -> bool:
    """HDIs alone are not worth the wait."""
    lacks_evidence = truth.log_evidence is None and not no_evidence
    return truth.mean is None or truth.sd is None or lacks_evidence


def without_evidence(truth: Truth, reason: str) -> Truth:
    kind = "none" if truth.sd is None else truth.kind
    source = f"{truth.source}; no log p(D), because {reason}"
    return replace(truth, log_evidence=None, kind=kind, source=source)


def from_fields(fields: dict[str, Any]) -> Truth:
    arrays = {name: np.array(own) for name, own in fields.items() if isinstance(own, list)}
    return replace(Truth(**fields), **arrays)


def completed(given: Truth, found: Truth, target: Target, no_evidence: str) -> Truth:
    """Whatever is given stays. Raises a ValueError if the two contradict each other."""
    wanted = [name for name in _PARTS if name != "log_evidence" or not no_evidence]
    own = [name for name in wanted if vars(given)[name] is not None]
    added = [name for name in wanted if name not in own and vars(found)[name] is not None]
    if found.kind == "none":
        return replace(given, source=_sources((own, given.source), ([], found.source)))
    left = [name for name in wanted if name not in own + added]
    source = _sources((own, given.source), (added if own else [], found.source))
    if left:
        source += f"; too rough for {_listed(left)}"

    # A given number that is only rounded, or a little off, raises the floor by as much.
    moments_off, evidence_off = _differences(given, found, target)
    moments = found.accuracy if {"mean", "sd"} & {*added} else 0.0
    evidence = found if "log_evidence" in added else given
    hdi = found if "hdi_low" in added else given
    return replace(
        hdi,
        mean=(found if "mean" in added else given).mean,
        sd=(found if "sd" in added else given).sd,
        log_evidence=evidence.log_evidence,
        accuracy=max(moments, moments_off, given.accuracy * bool({"mean", "sd"} & {*own})),
        hdi_accuracy=hdi.hdi_accuracy + max(hdi.accuracy - moments, 0),
        evidence_accuracy=max(evidence.evidence_accuracy or 0.0, evidence_off),
        source=source,
        kind=found.kind if added and given.kind != "reference" else given.kind,
    )


def _listed(names: list[str]) -> str:
    *most, last = (_PARTS[name] for name in names)
    return f"{', '.join(most)} and {last}" if most else last


def _sources(given: tuple[list[str], str], found: tuple[list[str], str]) -> str:
    if not given[0]:
        return found[1]
    rest = _listed(found[0]) if found[0] else "nothing else"
    return f"{_listed(given[0])}: {given[1]}; {rest}: {found[1]}"


def _differences(given: Truth, found: Truth, target: Target) -> tuple[float, float]:
    """By how much the given moments, and the given log p(D), are off for certain."""
    moments_off = evidence_off = 0.0
    if given.log_evidence is not None and found.log_evidence is not None:
        evidence_off = abs(given.log_evidence - found.log_evidence) - (found.evidence_accuracy or 0)
        if evidence_off > TOLERANCE + 3 * (given.evidence_accuracy or 0):
            raise _contradiction("log p(D) =", found.log_evidence, given.log_evidence, found)
    for field, phrase in (("mean", "a mean of"), ("sd", "an sd of")):
        claimed, seen = vars(given)[field], vars(found)[field]
        if claimed is not None and seen is not None:
            off = np.nan_to_num(np.abs(claimed - seen) / found.sd, posinf=0) - found.accuracy
            if off[i := off.argmax()] > TOLERANCE + 3 * given.accuracy:
                raise _contradiction(f"{target.names[i]} {phrase}", seen[i], claimed[i], found)
            moments_off = max(moments_off, off[i])
    return moments_off, evidence_off


def _contradiction(what: str, seen: float, claimed: float, found: Truth) -> ValueError:
    return ValueError(
        f"{disagreement(what, seen, claimed)}. That is by {found.source}; if the truth is right, "
        "set reference_budget = 0 on the problem"
    )
