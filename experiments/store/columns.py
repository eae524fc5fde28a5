"""The columns of a study's rows. docs/tables.md explains them."""

from collections.abc import Sequence
from typing import Annotated, Any, TypedDict

Text = Annotated[Sequence[str | None], "string"]
Whole = Annotated[Any, "int64"]  # NaN or None is an empty cell, here and in `Real`
Real = Annotated[Any, "double"]
Bytes = Annotated[Sequence[bytes | None], "binary"]


class Scores(TypedDict):
    status: Text
    note: Text
    mean: Real
    sd: Real
    hdi_low: Real
    hdi_high: Real
    log_evidence: Real
    true_mean: Real
    true_sd: Real
    true_hdi_low: Real
    true_hdi_high: Real
    true_log_evidence: Real
    mean_error: Real
    sd_error: Real
    hdi_error: Real
    log_evidence_error: Real
    sd_factor: Real
    log_evidence_se: Real
    acceptance: Real
    ess: Real
    omitted: Text
    floor: Real
    hdi_floor: Real
    log_evidence_floor: Real
    truth: Text
    truth_source: Text
    by_parameter: Bytes  # little-endian doubles [BY_PARAMETER, parameter]; empty for one parameter


class Rows(Scores):
    """What the worker stores of each estimate, column by column."""

    dim: Whole
    group: Text
    n: Whole
    z: Whole
    replicate: Whole
    evaluations: Whole
    gradients: Whole
    seconds: Real
    seconds_alone: Real
    timed_out: Real
    task: Text
    data_id: Whole  # equal where the observed values are; empty if the problem shows none
    names: Text  # JSON, in the first replicate
    sketch: Text  # JSON, in the first unit


KINDS: dict[str, str] = {name: kind.__metadata__[0] for name, kind in Rows.__annotations__.items()}
INTERNAL = ["by_parameter", "data_id", "names", "sketch"]  # for other tables, and not `Study.runs`

STATUSES = ("ok", "unreliable", "failed", "skipped")
QUANTITIES = ("mean", "sd", "hdi", "log_evidence")
FLOORS = {"mean": "floor", "sd": "floor", "hdi": "hdi_floor", "log_evidence": "log_evidence_floor"}
TRUTH_KINDS = ("none", "reference", "exact")  # the weakest first
SUMMARIES = ("mean", "sd", "hdi_low", "hdi_high")
ANSWERS = (*SUMMARIES, "log_evidence")
TRUE_ANSWERS = tuple(f"true_{name}" for name in ANSWERS)
BY_PARAMETER = (*SUMMARIES, *TRUE_ANSWERS[:4])
REPLICATES_BY_PARAMETER = 1000  # later ones keep only the first parameter and the worst errors
