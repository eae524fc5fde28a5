"""What PyMC and NumPyro models share on their way to a problem."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from ....methods.functions import Fused
from ....methods.interface import Array, Target
from ..interface import REFERENCE_BUDGET, Problem
from ..transform_check import checked_draws
from .layout import Layout
from .quantiles import Law, PriorTransform

_PRIOR_DRAWS = 2000  # enough to notice a loss of mass that would move log p(D) by 0.002
_EXTREME = 1e100  # beyond it, or its reciprocal from a bound, a sound density may overflow
_KEPT_MODELS = 16
_NUMBERS_PER_CALL = 2**20  # 8 MB for each array that a call works on


def most_points(width: int) -> int:
    """For one call of a model that has `width` parameters and observations."""
    return max(_NUMBERS_PER_CALL // width, 1)


class Reading(ABC):
    """What a library's model says, before anything is compiled."""

    layout: Layout
    observed: list[Array] | None  # None if only some of the values count
    unsound_priors: list[str]  # why the prior may not integrate to 1
    loose_terms: list[str]  # why the likelihood may not be the probability of the data
    content: Hashable  # equal only for equal densities

    @abstractmethod
    def density(self) -> Fused: ...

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
    """All compiling happens here, so that no method is charged for it."""

    def __init__(self, model: Any, reference_budget: int = REFERENCE_BUDGET) -> None:
        self.model, self.reference_budget = model, reference_budget
        reading = self._read(resolve_name(model) if isinstance(model, str) else model)
        self._target, lost_mass = _posed_once(reading)
        self.no_evidence = "; ".join(reading.unsound_priors + reading.loose_terms) or lost_mass
        if reading.observed:
            self.data = np.concatenate(reading.observed, axis=None)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.reference_budget)

    @abstractmethod
    def _read(self, model: Any) -> Reading: ...

    def target(self, data: Any = None) -> Target:
        return self._target

    def observed(self, data: Any) -> Any:
        return data


def refuse_discrete(names: list[str]) -> None:
    if names:
        raise ValueError(
            f"model has discrete parameters, which cannot be raced: {', '.join(names)}. "
            "Sum them out of the likelihood"
        )


def unraceable(name: str, constraint: str) -> ValueError:
    return ValueError(
        f"model has a parameter whose constraint cannot be raced: {name} ({constraint}). "
        "Real, positive, bounded, ordered, simplex and zero-sum ones can"
    )


def _posed_once(reading: Reading) -> _Posed:
    """A study builds its problems many times. Only their content tells that they are the same."""
    layout = reading.layout
    key = reading.content, layout.names, layout.bounds.tobytes(), *reading.unsound_priors
    if key not in _posed:
        if len(_posed) == _KEPT_MODELS:
            del _posed[next(iter(_posed))]
        _posed[key] = _pose(reading)
    return _posed[key]


def _pose(reading: Reading) -> _Posed:
    layout, density = reading.layout, reading.density()
    target_with = partial(
        Target, layout.bounds, kernel=density, names=layout.names, simplexes=layout.simplexes
    )
    plain = target_with(prior_transform=None)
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
    target = target_with(prior_transform=transform)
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
