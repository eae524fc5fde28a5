"""What a problem provides."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ...methods.interface import Array, Target


@dataclass(frozen=True)
class Truth:
    """The true answer, with one value per parameter. Without an HDI, that quantity is not scored.

    `accuracy` and `hdi_accuracy` bound the answer's own error, in sds and nats: smaller errors tie.
    Where the shortest interval is not unique, it is as short when moved by `hdi_shift`, and on a
    `flat` density also when moved part of the way.
    """

    mean: ArrayLike
    sd: ArrayLike
    log_evidence: float
    hdi_low: ArrayLike | None = None
    hdi_high: ArrayLike | None = None
    accuracy: float = 0.0
    hdi_accuracy: float = 0.0
    hdi_shift: ArrayLike = 0.0
    flat: ArrayLike = False


class Problem(Protocol):
    """Optional extras: `counts(data)` gives the columns z and n, `truths(datasets)` gives many
    answers at once, and `fixed = True` says that every replicate has the same data.
    """

    def simulate(self, rng: np.random.Generator) -> Array: ...

    def target(self, data: Array) -> Target: ...

    def truth(self, data: Array) -> Truth: ...
