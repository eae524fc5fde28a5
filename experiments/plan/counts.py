"""The keys `z` and `n`. Each is one number for every coin, or a list with a number for each."""

from typing import Any

from ..checks import MAX_COINS, MAX_TRIALS, UserError, whole
from .fingerprint import is_built_in


def listed_coins(z: Any, n: Any) -> int | None:
    """How many coins the lists describe, or None if there is no list."""
    lengths = [len(counts) for counts in (z, n) if isinstance(counts, list)]
    if len(set(lengths)) > 1:
        raise UserError(
            f"z has {len(z)} numbers and n has {len(n)}, but each coin needs one of each"
        )
    if lengths and not 1 <= lengths[0] <= MAX_COINS:
        raise UserError(f"a list for z or n must have from 1 to {MAX_COINS:,} numbers")
    return lengths[0] if lengths else None


def checked_counts(z: Any, n: Any) -> tuple[Any, Any]:
    """Two numbers, or two lists if either is one. A `z` of None stays None."""
    coins = listed_coins(z, n)
    if coins is None:
        return _of_one_coin(z, n)
    columns = (counts if isinstance(counts, list) else [counts] * coins for counts in (z, n))
    successes, trials = map(list, zip(*map(_of_one_coin, *columns)))
    if z is not None and None in successes:
        raise UserError("z must have a number for every coin")
    return None if z is None else successes, trials


def _of_one_coin(z: Any, n: Any) -> tuple[int | None, int]:
    n = whole("n", n, 0, MAX_TRIALS)
    if z is not None and (z := whole("z", z, 0, MAX_TRIALS)) > n:
        raise UserError(f"z must not exceed n, but z={z} and n={n}")
    return z, n


def counts_coins(problem: dict[str, Any]) -> bool:
    """Whether this is one of gridwalk's problems of coins. A plug-in's `z` may mean anything."""
    return "z" in problem and is_built_in(problem)


def with_listed_coins(name: str, problem: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The problem's name and config, where lists set its `dim` and turn `coin` into `coins`."""
    if not counts_coins(problem):
        return name, problem
    z, n = checked_counts(problem["z"], problem.get("n"))
    if not isinstance(n, list):
        return name, problem
    if name == "coin" and len(n) == 1:
        return name, problem | {"z": z and z[0], "n": n[0]}
    return "coins" if name == "coin" else name, problem | {"z": z, "n": n, "dim": len(n)}


def refuse_other_dim(dim: Any, coins: int | None) -> None:
    if coins is not None and dim != coins:
        raise UserError(f"problem.dim is {dim}, but z and n list {coins} coins; leave it out")
