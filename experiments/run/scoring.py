"""Score estimates against the truth. Errors are in posterior sds, and in nats for the evidence."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from ...methods.interface import Array, Estimate
from ..problems.interface import Truth
from ..store.columns import ANSWERS, BY_PARAMETER, QUANTITIES, SUMMARIES, Scores
from ..store.errors import parameter_errors
from .attempts import SCALARS

_EPSILON = np.finfo(float).eps
_FIELDS = {"mean": ["mean"], "sd": ["sd"], "hdi": ["hdi_low", "hdi_high"]}
_FIELDS["log_evidence"] = ["log_evidence"]


def _rows(records: Sequence[Any], name: str, dim: int) -> Array:
    """[record, parameter], with NaN for what a record leaves out."""
    values = [vars(record)[name] for record in records]
    try:
        rows = np.array(values, dtype=float)
    except ValueError:  # some records have an array, and some nothing
        rows = np.array([np.broadcast_to(np.ravel(np.array(v, float)), dim) for v in values])
    return np.broadcast_to(rows.reshape(len(records), -1), (len(records), dim)).copy()


def score(
    estimates: Sequence[Estimate], truths: Sequence[Truth], dim: int, detailed: Sequence[bool] = ()
) -> Scores:
    """The worst parameter sets each error. `detailed` rows also keep each parameter's numbers."""
    values = {name: _rows(estimates, name, dim) for name in SUMMARIES}
    values |= {name: _rows(estimates, name, 1) for name in SCALARS}
    values |= {f"true_{name}": _rows(truths, name, dim) for name in SUMMARIES}
    values["true_log_evidence"] = _rows(truths, "log_evidence", 1)
    _choose_nearest_hdi(values, truths)

    errors = parameter_errors(values)
    errors["log_evidence"] = np.abs(values["log_evidence"] - values["true_log_evidence"])
    known = {q: _known(values, q) for q in QUANTITIES}
    worst = {q: np.where(known[q], errors[q], 0).max(axis=1) for q in QUANTITIES}
    scored = {q: known[q].any(axis=1) for q in QUANTITIES}
    status, note, omitted = _judged(estimates, truths, values, worst, scored)
    competes = np.isin(status, ["ok", "unreliable"])
    usable = {q: competes & scored[q] & np.isfinite(worst[q]) for q in QUANTITIES}

    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.abs(values["sd"] / values["true_sd"])
        factor = np.where(known["sd"], np.maximum(ratio, 1 / ratio), 1).max(axis=1)
        offset = np.nan_to_num(np.abs(values["true_mean"]) / values["true_sd"]).max(axis=1)
    size = np.nan_to_num(np.abs(values["true_log_evidence"][:, 0])) + offset
    rounding, accuracy = 1e-12 + 8 * _EPSILON * size, _rows(truths, "accuracy", 1)[:, 0]
    of_evidence = _rows(truths, "evidence_accuracy", 1)[:, 0]
    floor = rounding + accuracy
    by_parameter: list[bytes | None] = [None] * len(estimates)
    if dim > 1 and any(detailed):
        table = np.stack([values[name] for name in BY_PARAMETER], axis=1).astype("<f8")
        by_parameter = [row.tobytes() if kept else None for row, kept in zip(table, detailed)]
    columns = {
        **{name: own[:, 0] for name, own in values.items()},
        **{f"{q}_error": np.where(usable[q], worst[q], np.nan) for q in QUANTITIES},
        "sd_factor": np.where(usable["sd"], factor, np.nan),
        "status": status,
        "note": note,
        "omitted": omitted,
        "floor": floor,
        "hdi_floor": floor + [truth.hdi_accuracy for truth in truths],
        "log_evidence_floor": rounding + np.where(np.isnan(of_evidence), accuracy, of_evidence),
        "truth": [truth.kind for truth in truths],
        "truth_source": [truth.source for truth in truths],
        "by_parameter": by_parameter,
    }
    return cast(Scores, columns)


def _known(values: Mapping[str, Array], quantity: str) -> Any:
    """Where the truth can score a quantity. All but the evidence are measured in finite sds."""
    needed = _FIELDS[quantity] + ["sd"] * (quantity != "log_evidence")
    return np.all([np.isfinite(values[f"true_{name}"]) for name in needed], axis=0)


def _judged(
    estimates: Sequence[Estimate],
    truths: Sequence[Truth],
    values: Mapping[str, Array],
    worst: Mapping[str, Array],
    scored: Mapping[str, Any],
) -> tuple[list[str], list[str], list[str]]:
    """Each estimate's status and note, and the quantities on which it gets no verdict."""
    status: list[str] = [estimate.status for estimate in estimates]
    note, omitted = [estimate.note for estimate in estimates], [""] * len(estimates)
    complete = np.all([scored[q] & np.isfinite(worst[q]) for q in QUANTITIES], axis=0)
    has_a_number = np.any([np.isfinite(values[name]).all(axis=1) for name in ANSWERS], axis=0)
    for i in np.flatnonzero(~complete).tolist():
        given = vars(estimates[i])
        left_out = [q for q in QUANTITIES if any(given[name] is None for name in _FIELDS[q])]
        left_out = [] if status[i] == "failed" else left_out
        raced = [q for q in QUANTITIES if scored[q][i] and q not in left_out]
        omitted[i] = " ".join(q for q in QUANTITIES if q not in raced)
        lost = [q for q in raced if not np.isfinite(worst[q][i])]
        if truths[i].kind == "none":
            claimed = (q for q in QUANTITIES if q not in left_out)
            lost = [q for q in claimed if any(np.isnan(values[f][i]).any() for f in _FIELDS[q])]
        if status[i] != "skipped" and not has_a_number[i]:
            status[i], note[i] = "failed", note[i] or "returned NaN, or no numbers"
        elif lost and status[i] == "ok":  # only a method that admits doubt may lose a quantity
            status[i], note[i] = "failed", f"returned NaN or infinity for {', '.join(lost)}"
    return status, note, omitted


def _choose_nearest_hdi(values: dict[str, Array], truths: Sequence[Truth]) -> None:
    """Of several equally short intervals, the one nearest to the estimate is the true one."""
    dim = values["true_sd"].shape[1]
    shift, flat = _rows(truths, "hdi_shift", dim), _rows(truths, "flat", dim) > 0
    low, high = values["true_hdi_low"], values["true_hdi_high"]
    with np.errstate(divide="ignore", invalid="ignore"):
        offset = (values["hdi_low"] - low + values["hdi_high"] - high) / 2
        share = np.clip(np.nan_to_num(offset / shift), 0, 1)
    for end in (low, high):
        end += shift * np.where(flat, share, share.round())
