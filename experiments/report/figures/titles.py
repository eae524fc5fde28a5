"""The words on the figures of posteriors: the settings that matter, and parameters' symbols."""

import re
import textwrap
from collections.abc import Sequence

import pandas as pd

from ...plan.config import COUNTS, TUNABLE
from ...tables.cells import keys_of, label, number, swept
from ...tables.given import Coin, prior_name, shown
from ...tables.study import Tables
from .sketched import Setting, Sketched
from .style import Figure, short

_GREEK = {"theta": "θ", "omega": "ω", "alpha": "α", "beta": "β", "mu": "μ", "tau": "τ"}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SHAPE_A_CHAIN = (TUNABLE, "start")
_MOST_LISTED_COINS = 3
_GLUE = "\N{NO-BREAK SPACE}"


def symbol(setting: Setting, parameter: str) -> str:
    """θ₂ for theta[1], since coins count from one. Other models' elements keep their index."""
    if not parameter:
        return "θ" if setting.row["dim"] == 1 else "the first parameter"
    if (index := _coin_index(setting, parameter)) is not None:
        return "θ" + str(index + 1).translate(_SUBSCRIPTS)
    name, bracket, rest = parameter.partition("[")
    return short(_GREEK.get(name, name) + bracket + rest)


def _coin_index(setting: Setting, parameter: str) -> int | None:
    match = re.fullmatch(r"theta\[(\d+)\]", parameter)
    return int(match[1]) if match and "z" in setting.job["config"]["problem"] else None


def described(setting: Setting, parameter: str) -> str:
    """Its symbol, and for a coin its name and counts."""
    index, name = _coin_index(setting, parameter), symbol(setting, parameter)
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


def folded(text: str, width: int) -> str:
    """On at most three lines, which never end within a setting or a short pair of brackets."""
    joined = re.sub(r"\(.{,24}?\)| = ", lambda part: part[0].replace(" ", _GLUE), text)
    lines = textwrap.wrap(joined, width, max_lines=3, placeholder="…")
    return "\n".join(lines).replace(_GLUE, " ")


def set_heading(figure: Figure, text: str) -> None:
    figure.suptitle(folded(text, int(11 * figure.get_figwidth())))
