"""What PyMC and NumPyro models share on their way to a problem."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from ....methods.interface import Array, Target
from ..interface import Problem
from ..transform_check import checked_draws
from .density import Density, target_of
from .layout import Layout
from .quantiles import Law, PriorTransform

_PRIOR_DRAWS = 2000  # enough to notice a loss of mass that would move log p(D) by 0.002
_EXTREME = 1e100  # beyond it, or its reciprocal from a bound, a sound density may overflow
_KEPT_MODELS = 16


class Reading(ABC):
    """What a library's model says, before anything is compiled. The dicts are by variable."""

    layout: Layout
    observed: list[Array] | None  # None if only some of the values count
    unsound_priors: list[str]  # why the prior may not integrate to 1
    loose_terms: list[str]  # why the likelihood may not be the probability of the data
    content: Hashable  # equal only for equal densities

    @abstractmethod
    def density(self) -> Density: ...

    @abstractmethod
    def laws(self) -> list[Law] | None:
        """One for each parameter, or None if any has no inverse CDF."""

    @abstractmethod
    def prior_draws(self, count: int) -> Array:
        """Points[draw, dim] from the library's own generators."""

    @property
    def width(self) -> int:
        """The numbers in one evaluation, roughly."""
        return self.layout.dim + sum(values.size for values in self.observed or ())


class _Posed(NamedTuple):
    target: Target
    lost_mass: str  # why the prior falls short of 1, if it does


_posed: dict[Hashable, _Posed] = {}


class ModelProblem(Problem, ABC):
    """It reads and compiles its model on first use, so the process that plans a study does not."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model}

    @abstractmethod
    def _read(self, model: Any) -> Reading: ...

    @cached_property
    def _reading(self) -> Reading:
        return self._read(resolve_name(self.model) if isinstance(self.model, str) else self.model)

    @cached_property
    def _posed(self) -> _Posed:
        """A study builds its problems many times, and a name may come to mean another model."""
        reading = self._reading
        layout, sound = reading.layout, not reading.unsound_priors
        key = reading.content, layout.names, layout.bounds.tobytes(), sound
        if key not in _posed:
            if len(_posed) == _KEPT_MODELS:
                del _posed[next(iter(_posed))]
            _posed[key] = _pose(reading)
        return _posed[key]

    @cached_property
    def data(self) -> Array | None:  # pyright: ignore[reportIncompatibleVariableOverride]
        """All observed values, in the model's order."""
        observed = self._reading.observed
        return np.concatenate(observed, axis=None, dtype=float) if observed else None

    @cached_property
    def no_evidence(self) -> str:  # pyright: ignore[reportIncompatibleVariableOverride]
        doubts = self._reading.unsound_priors + self._reading.loose_terms
        return "; ".join(doubts) or self._posed.lost_mass

    def target(self, data: Any = None) -> Target:
        return self._posed.target


def refuse_discrete(names: list[str]) -> None:
    if names:
        raise ValueError(
            f"the model has discrete parameters, which cannot be raced: {', '.join(names)}. "
            "Sum them out of the likelihood"
        )


def unraceable(name: str, constraint: str) -> ValueError:
    return ValueError(
        f"the model's parameter {name} cannot be raced, because of its constraint {constraint}. "
        "Real, positive, bounded, ordered, simplex and zero-sum parameters can"
    )


def _pose(reading: Reading) -> _Posed:
    layout, density = reading.layout, reading.density()
    plain = target_of(layout, density, None)
    if reading.unsound_priors:
        return _Posed(plain, "")
    rng = np.random.default_rng(0)
    if (laws := reading.laws()) is None:
        try:
            draws = reading.prior_draws(_PRIOR_DRAWS)
        except (ValueError, NotImplementedError, np.linalg.LinAlgError) as error:
            reason = str(error).partition("\n")[0]
            return _Posed(plain, f"the prior cannot be drawn from ({reason})")
        return _Posed(plain, _lost_mass(plain, draws))
    transform = PriorTransform(layout, laws)
    if lost := _lost_mass(plain, transform(rng.random((_PRIOR_DRAWS, layout.dim)))):
        return _Posed(plain, lost)
    target = target_of(layout, density, transform)
    try:
        with np.errstate(all="ignore"):
            checked_draws(target, np.random.default_rng(0))
    except ValueError:  # such as by rounding, far out in a vague prior
        return _Posed(plain, "")
    return _Posed(target, "")


def _lost_mass(target: Target, draws: Array) -> str:
    """A prior loses mass where one parameter makes another's law invalid, as a negative sd does."""
    low, high = target.bounds.T
    with np.errstate(invalid="ignore"):
        on_a_bound = np.minimum(draws - low, high - draws) < 1 / _EXTREME
    extreme = (on_a_bound | (np.abs(draws) > _EXTREME)).any(axis=1)
    share = np.mean((target.log_prior(draws) == -np.inf) & ~extreme)
    if not share:
        return ""
    return f"the prior is undefined at {100 * share:.2g}% of its own draws, as by a negative scale"
