"""What an estimator returns, and what makes a class an estimator. It receives a `Target`."""

import html
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from .draws import Array, Draws, parameter_names
from .target import BudgetExceeded as BudgetExceeded
from .target import Conjugate as Conjugate
from .target import Metered as Metered
from .target import Target

Status = Literal["ok", "unreliable", "failed", "skipped"]

HDI_MASS = 0.95
MAX_HELD_NUMBERS = 250_000_000  # 2 GB of float64 for one estimate


class Sketch(NamedTuple):
    """A small picture of an estimate's first parameter, for the figure of posteriors."""

    kind: Literal["curve", "cells", "draws"]
    edges: Array
    mass: Array
    size: int = 0  # the cells or draws behind the picture
    trace: Array | None = None  # where a chain stood at each of `steps`
    steps: Array | None = None  # the chain starts at step 1
    burn_in: int = 0  # the steps that were dropped
    others: "tuple[Sketch, ...]" = ()  # of the next parameters. Without them, the draws are used


@dataclass(frozen=True, repr=False)
class Estimate:
    """Summaries hold one value per parameter.

    None leaves a quantity out of the comparison. NaN is a failure to estimate it, and loses.
    """

    mean: ArrayLike | None = None
    sd: ArrayLike | None = None
    hdi_low: ArrayLike | None = None
    hdi_high: ArrayLike | None = None
    log_evidence: float | None = None
    log_evidence_se: float | None = None
    acceptance: float | None = None
    ess: float | None = None
    status: Status = "ok"
    note: str = ""
    draws: Draws | None = field(default=None, compare=False)
    sketch: Callable[[], Sketch] | None = field(default=None, compare=False)
    names: tuple[str, ...] = field(default=(), compare=False)

    def to_arviz(self) -> Any:
        """The draws under the parameters' names: see `Draws.to_arviz`."""
        if self.draws is None:
            raise ValueError(f"this estimate has no draws{self.note and ': '}{self.note}")
        return replace(self.draws, names=self.names or self.draws.names).to_arviz()

    def __repr__(self) -> str:
        table = self._table()
        widths = [max(map(len, column)) for column in zip(*table)]
        rows = ["  ".join(map(str.rjust, row, widths)) for row in table]
        return "\n".join([self._heading(), *rows, *self._facts()])

    def _repr_html_(self) -> str:
        def cells(tag: str, texts: Sequence[str]) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        rows = [
            f"<tr>{cells('th', row[:1])}{cells('td' if i else 'th', row[1:])}</tr>"
            for i, row in enumerate(self._table())
        ]
        table = f"<table>{''.join(rows)}</table>" if rows else ""
        return cells("p", [self._heading()]) + table + cells("div", self._facts())

    def _heading(self) -> str:
        return f"Estimate: {self.status}" + (f" ({self.note})" if self.note else "")

    def _table(self) -> list[list[str]]:
        """A row of headings, and a row for each parameter."""
        given = {"mean": self.mean, "sd": self.sd, "hdi_low": self.hdi_low}
        given["hdi_high"] = self.hdi_high
        columns = {name: np.ravel(values) for name, values in given.items() if values is not None}
        if not columns:
            return []
        dim = max(map(len, columns.values()))
        rows = [["parameter", *columns]]
        names = self.names if len(self.names) == dim else parameter_names(None, dim)
        for name, numbers in zip(names, zip_longest(*columns.values(), fillvalue=math.nan)):
            row = dict(zip(columns, numbers))
            rows.append([name, *(_shown(number, row.get("sd")) for number in numbers)])
        return rows

    def _facts(self) -> list[str]:
        facts = []
        if self.log_evidence is not None:
            se = "" if self.log_evidence_se is None else f" ± {float(self.log_evidence_se):.2g}"
            facts.append(f"log p(D): {float(self.log_evidence):.4f}{se}")
        if self.acceptance is not None:
            facts.append(f"acceptance: {float(self.acceptance):.3f}")
        if self.ess is not None:
            facts.append(f"ESS: {float(self.ess):.0f}")
        return facts if self.draws is None else [*facts, repr(self.draws)]


def _shown(number: float, sd: float | None) -> str:
    """Four digits, or as many as it takes to show a hundredth of the sd."""
    digits = 4
    if sd is not None and 0 < sd < abs(number) < math.inf:
        digits = max(digits, math.ceil(math.log10(abs(number)) - math.log10(sd)) + 3)
    return f"{number:.{min(digits, 17)}g}"


def skipped(note: str) -> Estimate:
    return Estimate(status="skipped", note=note)


def judged(doubts: dict[str, Any]) -> dict[str, Any]:
    """The status and note of an estimate, from each possible doubt and whether it holds."""
    note = "; ".join(doubt for doubt, holds in doubts.items() if holds)
    return {"status": "unreliable" if note else "ok", "note": note}


def require(key: str, value: Any, above: float = -np.inf, below: float = np.inf) -> None:
    """Refuse a setting that is not a number strictly between the limits."""
    if isinstance(value, bool) or not isinstance(value, Real) or not above < float(value) < below:
        limits = {"above": above, "below": below}
        wanted = " and".join(f" {word} {at:g}" for word, at in limits.items() if np.isfinite(at))
        raise ValueError(f"{key} must be a finite number{wanted}, not {value!r}")


def too_large(numbers: float) -> Estimate | None:
    if numbers <= MAX_HELD_NUMBERS:
        return None
    return skipped(f"would hold {numbers:.2g} numbers; the limit is {MAX_HELD_NUMBERS:.2g}")


@runtime_checkable
class Estimator(Protocol):
    def estimate(self, target: Target, budget: int, rng: np.random.Generator) -> Estimate: ...


@runtime_checkable
class BatchEstimator(Estimator, Protocol):
    """Any estimator that also has `estimate_batch`, with the same numbers as its single calls."""

    def estimate_batch(
        self, targets: Sequence[Target], budget: int, rngs: Sequence[np.random.Generator]
    ) -> list[Estimate]: ...


class Batched:
    """Base of estimators that run replicates side by side: the single call is a batch of one."""

    threaded: ClassVar = False  # whether batches gain from running on several threads at once

    def estimate_batch(
        self, targets: Sequence[Target], budget: int, rngs: Sequence[np.random.Generator]
    ) -> list[Estimate]:
        """The targets share their bounds and their prior."""
        raise NotImplementedError

    def estimate(self, target: Target, budget: int, rng: np.random.Generator) -> Estimate:
        return self.estimate_batch([target], budget, [rng])[0]
