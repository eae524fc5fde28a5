"""Each replicate's data set, posed as a target, with its true answer."""

import copy
import pickle
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...methods.interface import Target
from ..checks import UserError, describe
from ..problems.interface import NoTruth, Problem, Truth, checked_truth
from ..problems.reference.completion import is_incomplete, without_evidence
from .observations import data_id, number_of

_KEPT_CASES = 50_000


def stream(key: str, replicate: int) -> np.random.Generator:
    """Depends only on what the replicate is, and never on how the work was divided."""
    entropy = np.frombuffer(bytes.fromhex(f"{key:0>24}{replicate:08x}"), "<u4")
    return np.random.Generator(np.random.SFC64(entropy))


class Group(NamedTuple):
    name: str | None
    problem: Problem
    settings: str  # a hash of the problem's
    key: str  # covers those and the seed
    trials: float  # for problems that do not report their own counts

    def simulate(self, replicate: int) -> Any:
        return own_copy(self.problem.simulate(stream(self.key, replicate)))

    def identify(self, values: Any, replicate: int) -> int | None:
        """Drawn values that show nothing count as different in each replicate."""
        number = data_id(values)
        if number is None and not self.problem.fixed:
            return number_of(f"{self.key} {replicate}".encode())
        return number


def own_copy(data: Any) -> Any:
    """A problem may reuse what it returned. Arrays and lists of numbers come back as floats."""
    is_list_of_numbers = isinstance(data, list) and all(isinstance(x, int | float) for x in data)
    if is_list_of_numbers or (type(data) is np.ndarray and data.dtype.kind in "biuf"):
        return np.array(data, dtype=float)
    return copy.deepcopy(data)


def _is_numbers(data: Any) -> bool:
    return type(data) is np.ndarray and data.dtype == float


def _mark(data: Any, unit: int) -> Hashable:
    """Equal data sets share one true answer, where that is easy to see."""
    return (data.shape, data.tobytes()) if _is_numbers(data) else unit


def repeats_itself(group: Group) -> bool:
    """Whether `simulate` takes its randomness from its argument alone, as far as shows."""
    try:
        return pickle.dumps(group.simulate(0)) == pickle.dumps(group.simulate(0))
    except (pickle.PicklingError, AttributeError, TypeError):
        return True


class Case(NamedTuple):
    target: Target
    truth: Truth
    successes: float
    trials: float
    data_id: int | None


class Unanswered(NamedTuple):
    """A data set whose truth is missing, wholly or in part."""

    group: Group
    replicate: int
    mark: int | None  # tells it from the problem's other data sets, whatever the seed
    target: Target
    given: Truth


class Cases:
    """The cases of a cell, kept for its other methods and budgets."""

    def __init__(self, groups: list[Group], complete: Callable[[Unanswered], Truth]) -> None:
        self.groups, self._complete = groups, complete
        self._of_unit: dict[int, Case] = {}
        self._of_data: dict[Hashable, Case] = {}

    def get(self, units: Sequence[int]) -> list[Case]:
        """Whatever goes wrong here is the problem's fault, and no method's."""
        try:
            return self._get(units)
        except Exception as error:
            raise blamed(error) from None

    def _get(self, units: Sequence[int]) -> list[Case]:
        if len(self._of_unit) > _KEPT_CASES:
            self._of_unit, self._of_data = {}, {}
        of_unit, of_data = self._of_unit, self._of_data
        if self.groups[0].problem.fixed:
            units = [unit % len(self.groups) for unit in units]
        keys, new = {}, {}
        for unit in dict.fromkeys(units):
            if unit not in of_unit:
                replicate, index = divmod(unit, len(self.groups))
                data = self.groups[index].simulate(replicate)
                keys[unit] = key = index, _mark(data, unit)
                if key not in of_data:
                    new.setdefault(index, {}).setdefault(key, (replicate, data))
        for index, drawn in new.items():
            group = self.groups[index]
            truths = group.problem.truths([data for _, data in drawn.values()])
            for (key, (replicate, data)), truth in zip(drawn.items(), truths, strict=True):
                of_data[key] = self._posed(group, replicate, data, truth)
        of_unit.update({unit: of_data[key] for unit, key in keys.items()})
        return [of_unit[unit] for unit in units]

    def _posed(self, group: Group, replicate: int, data: Any, given: Truth | None) -> Case:
        problem = group.problem
        target, counts = problem.target(data), problem.successes_and_trials(data)
        if not isinstance(target, Target):
            raise ValueError(f"the problem's target() returned {type(target).__name__}")
        truth = checked_truth(given, target.dim)
        if problem.reference_budget and is_incomplete(truth, problem.no_evidence):
            mark = group.identify(data if _is_numbers(data) else None, replicate)
            truth = self._complete(Unanswered(group, replicate, mark, target, truth))
        if problem.no_evidence:
            truth = without_evidence(truth, problem.no_evidence)
        counts = (np.nan, group.trials) if counts is None else counts
        return Case(target, truth, *counts, group.identify(problem.observed(data), replicate))


def blamed(error: Exception) -> UserError:
    """An error that names the problem as its cause."""
    explains_itself = isinstance(error, NoTruth) or str(error).startswith("the problem")
    return UserError(f"problem: {error if explains_itself else describe(error)}")
