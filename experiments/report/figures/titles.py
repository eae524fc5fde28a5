"""The words on the figures of posteriors: the settings that matter, and parameters' symbols."""

from collections.abc import Sequence

import pandas as pd

from ...plan.config import COUNTS, TUNABLE
from ...tables.cells import keys_of, label, number, swept
from ...tables.given import Coin, prior_name, shown
from ...tables.study import Tables
from .. import wording
from .sketched import Setting, Sketched
from .style import folded, short

_SHAPE_A_CHAIN = (TUNABLE, "start")
_MOST_LISTED_COINS = 3


def symbol(setting: Setting, parameter: str) -> str:
    return short(wording.symbol(setting.row, parameter))


def described(setting: Setting, parameter: str) -> str:
    """Its symbol, and for a coin its name and counts."""
    index, name = wording.coin_index(setting.row, parameter), symbol(setting, parameter)
    if index is None or index >= len(setting.coins):
        return name
    coin = setting.coins[index]
    return f"{name}: {short(coin.name, 18)}, {coin.counts}"


def _counts(coins: list[Coin]) -> str:
    if len(coins) > _MOST_LISTED_COINS:
        return f"{len(coins):,} groups"
    return " and ".join(coin.counts for coin in coins)


def data_of(setting: Setting) -> str:
    row, facts = setting.row, setting.facts
    if setting.coins:
        group = "" if pd.isna(row["group"]) else f"{short(row['group'], 18)}, "
        return group + _counts(setting.coins)
    if row["dim"] == 1 and not pd.isna(facts["z"]):
        return f"{number(facts['z'])} of {number(facts['n'])} (simulated)"
    return label(row, COUNTS)


def _phrases(study: Tables, setting: Setting) -> list[str]:
    """The same kinds of phrase for every setting of a study, some of them empty."""
    row, prior = setting.row, prior_name(setting.job)
    said = ("problem", "prior", "group", "dim", *COUNTS, "problem.z", "problem.n", "problem.dim")
    others = [key for key in swept(study.summary) if key not in (*said, TUNABLE)]
    others = [key for key in others if not key.startswith(("prior.", "methods."))]
    return [
        row["problem"],
        data_of(setting),
        f"{row['dim']:,} parameters" * bool(row["dim"] > 1 and len(setting.coins) != row["dim"]),
        prior and f"prior {prior}",
        *(label(row, [key]) for key in others),
        f"budget {number(row['budget'])}",
    ]


def heading(study: Tables, found: Sequence[Setting]) -> str:
    """What all of these settings share."""
    phrases = zip(*(_phrases(study, setting) for setting in found))
    return ", ".join(own[0] for own in phrases if own[0] and len(set(own)) == 1)


def column_titles(study: Tables, columns: Sequence[tuple[Setting, Sketched]]) -> list[str]:
    """What tells each of one method's estimates from the others."""
    rows = pd.DataFrame([own.row for _, own in columns])
    tuned = [key for key in keys_of(rows) if key == TUNABLE or key.startswith("methods.")]
    phrases = [
        [*_phrases(study, setting), *(_own_setting(own, key) for key in tuned)]
        for setting, own in columns
    ]
    differs = [len(set(same_kind)) > 1 for same_kind in zip(*phrases)]
    titles = [
        ", ".join(text for text, kept in zip(own, differs) if kept and text) for own in phrases
    ]
    return [folded(title, 40) for title in titles]


def _own_setting(own: Sketched, key: str) -> str:
    if key == TUNABLE and f"methods.{own.method}.{TUNABLE}" in own.row:
        return ""
    return f"{key.removeprefix(f'methods.{own.method}.')} = {number(own.row[key])}"


def method_name(*estimates: Sketched) -> str:
    """With the size of a chain's jumps and its start, where all of these estimates share them."""
    specs = [own.job["config"]["methods"][own.method] for own in estimates]
    shared = [key for key in _SHAPE_A_CHAIN if len({str(spec.get(key)) for spec in specs}) == 1]
    given = ", ".join(f"{key} = {short(shown(specs[0][key]))}" for key in shared if key in specs[0])
    return short(estimates[0].method) + f" ({given})" * bool(given)
