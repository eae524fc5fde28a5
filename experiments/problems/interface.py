"""What a problem provides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ...methods.interface import Array, Target
from ..checks import MAX_BUDGET, whole

REFERENCE_BUDGET = 1_000_000


class NoTruth(ValueError):
    """The problem cannot vouch for its answer. The message says why, and what to change."""


@dataclass(frozen=True)
class Truth:
    """The true answer, with one value per parameter. A quantity that is None is not scored.

    An sd may be infinite, and the mean beside it may then be undefined (NaN).
    `accuracy` and `hdi_accuracy` bound the answer's own error, in sds and nats: smaller errors tie.
    Where the shortest interval is not unique, it is as short when moved by `hdi_shift`, and on a
    `flat` density also when moved part of the way. `source` says where the answer came from, such
    as "closed form" or "quadrature". `evidence_accuracy` replaces `accuracy` for log p(D) alone.
    An answer that comes from random draws is of the `kind` "reference".
    """

    mean: ArrayLike | None = None
    sd: ArrayLike | None = None
    log_evidence: float | None = None
    hdi_low: ArrayLike | None = None
    hdi_high: ArrayLike | None = None
    accuracy: float = 0.0
    hdi_accuracy: float = 0.0
    hdi_shift: ArrayLike = 0.0
    flat: ArrayLike = False
    source: str = ""
    evidence_accuracy: float | None = None
    kind: Literal["exact", "reference", "none"] = "exact"


class Problem:
    """Draws data sets, poses each as a `Target` and may know its true answer.

    A data set is any object. A problem with a single one puts it in `data`, and needs no
    `simulate`. What `truth` leaves out, gridwalk tries to work out, with `reference_budget`
    evaluations for each long run; 0 turns that off.

    If p(D) means nothing, `no_evidence` says why, as in "the prior of sigma is improper". The
    prior then need not integrate to 1, and no log p(D) or Bayes factor is ever shown.
    """

    data: Any = None
    no_evidence: str = ""
    reference_budget: int = REFERENCE_BUDGET

    @cached_property
    def fixed(self) -> bool:
        """Whether every replicate has the same data. A problem may also set this itself."""
        return type(self).simulate is Problem.simulate

    def simulate(self, rng: np.random.Generator) -> Any:
        return self.data

    def target(self, data: Any) -> Target:
        raise NotImplementedError

    def truth(self, data: Any) -> Truth | None:
        return None

    def truths(self, datasets: Sequence[Any]) -> Sequence[Truth | None]:
        """Worth overriding where many answers at once cost less."""
        return [self.truth(data) for data in datasets]

    def observed(self, data: Any) -> Any:
        """The values whose probability p(D) is, or a name for them. Covariates are no part of it.

        Two problems get a Bayes factor if theirs are equal, and not None. A setting may pick a part
        of the data set, so by default only what the `Target` is handed counts. That must be a
        single column, or come with counts: of a table, the likelihood may read any part.
        """
        handed, counts = self.target(data).data, self.successes_and_trials(data)
        if counts is not None:
            return {"counts": counts, "data": handed}
        return handed if _is_one_column(handed) else None

    def successes_and_trials(self, data: Any) -> tuple[float, float] | None:
        """The columns z and n, where the data has successes and trials.

        p(D) is then that of the sequence, without a binomial coefficient.
        """
        return None


def _is_one_column(data: Any) -> bool:
    try:
        return np.asarray(data, dtype=float).squeeze().ndim <= 1
    except (TypeError, ValueError):  # not a block of numbers
        return False


class _Plain(Problem):
    """An object of another class: what it has replaces the defaults."""

    def __init__(self, plain: Any) -> None:
        names = ("simulate", "target", "truth", "truths", "observed", "successes_and_trials")
        own = {name: method for name in names if callable(method := getattr(plain, name, None))}
        vars(self).update(own)
        self.data = getattr(plain, "data", None)
        self.no_evidence = getattr(plain, "no_evidence", "")
        self.reference_budget = getattr(plain, "reference_budget", REFERENCE_BUDGET)
        self.fixed = bool(getattr(plain, "fixed", "simulate" not in own))


def as_problem(candidate: Any) -> Problem:
    """`candidate` itself, or a `Problem` around an object that has the same methods."""
    if isinstance(candidate, type):
        raise ValueError(f"the problem must be an object, such as {candidate.__name__}()")
    problem = candidate if isinstance(candidate, Problem) else _Plain(candidate)
    if "target" not in vars(problem) and type(problem).target is Problem.target:
        raise ValueError(f"the problem {type(candidate).__name__} has no target(data)")
    whole("the problem's reference_budget", problem.reference_budget, 0, MAX_BUDGET)
    return problem


def checked_truth(truth: Any, dim: int) -> Truth:
    """A copy in which each per-parameter field is None or an array of shape (dim,)."""
    if truth is None:
        return Truth(source="the problem gives none", kind="none")
    if not isinstance(truth, Truth):
        raise ValueError(f"the problem's truth() returned {type(truth).__name__}, not a Truth")
    mean, sd = _values("mean", truth.mean, dim), _values("sd", truth.sd, dim)
    low, high = _values("hdi_low", truth.hdi_low, dim), _values("hdi_high", truth.hdi_high, dim)
    shift, flat = _values("hdi_shift", truth.hdi_shift, dim), _values("flat", truth.flat, dim)
    log_evidence = _number("log_evidence", truth.log_evidence)
    accuracy = _number("accuracy", truth.accuracy) or 0.0
    hdi_accuracy = _number("hdi_accuracy", truth.hdi_accuracy) or 0.0
    of_evidence = _number("evidence_accuracy", truth.evidence_accuracy)
    of_evidence = accuracy if of_evidence is None else of_evidence

    # Python's floats: on a handful of values, each NumPy call would cost more than a whole loop.
    if mean is None and sd is None and low is None and high is None and log_evidence is None:
        raise _malformed("is empty: give at least one of mean, sd, log_evidence and the HDI")
    if sd is not None and not all(value > 0 for value in sd.tolist()):
        raise _malformed("needs every sd to be above 0")
    undefined = mean is not None and not math.isfinite(sum(mean.tolist()))
    if undefined and (sd is None or not (np.isfinite(mean) | np.isinf(sd)).all()):  # pyright: ignore
        raise _malformed("needs a finite mean, except beside an infinite sd")
    if (low is None) != (high is None):
        raise _malformed("needs both hdi_low and hdi_high, or neither")
    if low is not None and high is not None:
        ends = zip(low.tolist(), high.tolist())
        if not all(-math.inf < left <= right < math.inf for left, right in ends):
            raise _malformed("needs finite HDI ends, with hdi_low at most hdi_high")
    if shift is not None and not math.isfinite(sum(shift.tolist())):
        raise _malformed("needs a finite hdi_shift")
    if min(accuracy, hdi_accuracy, of_evidence) < 0:
        raise _malformed("has a negative accuracy")
    if truth.kind not in ("exact", "reference"):
        raise _malformed(f'needs the kind "exact" or "reference", not {truth.kind!r}')
    shift = np.zeros(dim) if shift is None else shift
    flat = np.zeros(dim, bool) if flat is None else flat.astype(bool)
    answers, source = (mean, sd, log_evidence, low, high), str(truth.source or "from the problem")
    return Truth(*answers, accuracy, hdi_accuracy, shift, flat, source, of_evidence, truth.kind)


def _malformed(fault: str) -> ValueError:
    return ValueError(f"the problem's truth {fault}")


def _values(name: str, given: Any, dim: int) -> Array | None:
    """One number stands for every parameter."""
    if given is None:
        return None
    try:
        values = np.array(given, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise _malformed(f"needs numbers for {name}, not {type(given).__name__}") from None
    if values.shape == (dim,):
        return values
    if values.size != 1 and values.squeeze().shape != (dim,):
        raise _malformed(f"has {name} of shape {values.shape}, where ({dim},) is needed")
    return values.repeat(dim // values.size)


def _number(name: str, given: Any) -> float | None:
    if isinstance(given, float):
        number = float(given)
    elif (values := _values(name, given, 1)) is not None:
        number = values.item()
    else:
        return None
    if not math.isfinite(number):
        raise _malformed(f"needs a finite {name}, not {number}")
    return number
