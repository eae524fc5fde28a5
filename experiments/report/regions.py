"""Some of a study's settings, described by the swept keys: "for n = 14 to 1e6"."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import groupby, permutations
from typing import Any

from ..tables.cells import label, number
from .wording import count, listed

Setting = tuple[Any, ...]  # a value for each key, or None where the key does not apply
Phrase = Callable[[Collection[Setting]], str]  # `Space.described` or `Space.spanned`
_Box = dict[int, set[Any]]  # the values that it allows, by the key's place in a setting
_MOST_BOXES = 2
_MOST_AMOUNTS, _MOST_NAMES = 5, 3


@dataclass(frozen=True)
class Space:
    keys: list[str]
    settings: list[Setting]
    scale: str = ""  # the key that says most about a setting's difficulty, such as dim
    sizes: dict[Setting, float] = field(default_factory=dict)  # each setting's value of that key

    def name(self, setting: Setting) -> str:
        return label(dict(zip(self.keys, setting)), self.keys)

    @property
    def noun(self) -> str:
        nouns = {"budget": "budget", "group": "group", "case": "problem", "problem": "problem"}
        return nouns.get(self.keys[0], "setting") if len(self.keys) == 1 else "setting"

    def counted(self, chosen: Collection[Setting]) -> str:
        """With a leading space, like `described`, and empty if there is only one setting."""
        total = len(self.settings)
        if len(chosen) < total:
            return f" for {len(chosen):,} of {count(total, self.noun)}"
        return {1: "", 2: f" for both {self.noun}s"}.get(total, f" for all {total:,} {self.noun}s")

    def spanned(self, chosen: Collection[Setting]) -> str:
        """Counted, with the range of the scale in which they lie. Others may lie there too."""
        if not self.scale or len(chosen) == len(self.settings):
            return self.counted(chosen)
        sizes = sorted(self.sizes[setting] for setting in chosen)
        span = " to ".join(dict.fromkeys(map(number, (sizes[0], sizes[-1]))))
        return f"{self.counted(chosen)} ({self.scale} {span})"

    def with_one_total(self, text: str) -> str:
        """As in "a for 4 of 25 problems, and b for 3"."""
        before, total, after = text.partition(f" of {count(len(self.settings), self.noun)}")
        return before + total + after.replace(total, "")

    def described(self, chosen: Collection[Setting]) -> str:
        """It names no setting that was not chosen. If it cannot name them all, it counts them."""
        if len(chosen) == len(self.settings):
            return self.counted(chosen)
        boxes, left, phrases = list(self._boxes(set(chosen))), set(chosen), []
        while boxes and left and len(phrases) < _MOST_BOXES:
            box = max(boxes, key=lambda box: len(_inside(box, left)))
            if not (covered := _inside(box, left)):
                break
            left -= covered
            first, *rest = (self._values(i, {own[i] for own in covered}) for i in sorted(box))
            phrases.append(first + f" with {listed(rest)}" * bool(rest))
        return self.spanned(chosen) if left else f" for {' and for '.join(phrases)}"

    def briefly(self, chosen: Collection[Setting]) -> str:
        return self.described(chosen) if len(self.keys) == 1 else self.counted(chosen)

    def _boxes(self, chosen: set[Setting]) -> Iterator[_Box]:
        """Conditions on one key or two that only chosen settings meet, the simplest first."""
        others = [setting for setting in self.settings if setting not in chosen]
        for i in range(len(self.keys)):
            if values := {own[i] for own in chosen} - {other[i] for other in others}:
                yield {i: values}
        for i, j in permutations(range(len(self.keys)), 2):
            pure = defaultdict(set)
            for first, second in {(s[i], s[j]) for s in chosen} - {(s[i], s[j]) for s in others}:
                pure[first].add(second)
            in_order = [pure[first] for first in self._levels(i) if first in pure]
            for values in dict.fromkeys(map(frozenset, in_order)):
                yield {i: {first for first in pure if values <= pure[first]}, j: set(values)}
        if len(chosen) == 1:
            [only] = chosen
            yield {i: {value} for i, value in enumerate(only) if value is not None}

    def _levels(self, i: int) -> list[Any]:
        levels = list(dict.fromkeys(setting[i] for setting in self.settings))
        return sorted(levels) if self._is_amount(i) else levels

    def _is_amount(self, i: int) -> bool:
        numeric = all(isinstance(setting[i], int | float) for setting in self.settings)
        return numeric and self.keys[i] != "seed"

    def _values(self, i: int, values: set[Any]) -> str:
        """Three or more neighbours along an axis become a range."""
        parts, is_amount = [], self._is_amount(i)
        for wanted, neighbours in groupby(self._levels(i), values.__contains__):
            if wanted:
                run = list(map(number, neighbours))
                parts += [f"{run[0]} to {run[-1]}"] if is_amount and len(run) > 2 else run
        text = listed(parts, most=_MOST_AMOUNTS if is_amount else _MOST_NAMES)
        return label({self.keys[i]: text}, [self.keys[i]])


def _inside(box: _Box, settings: set[Setting]) -> set[Setting]:
    return {own for own in settings if all(own[i] in values for i, values in box.items())}
