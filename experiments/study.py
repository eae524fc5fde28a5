"""A study in Python: its tables, figures and draws."""

import html
import os
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..methods.draws import Draws
from .checks import UserError
from .report import setting
from .report.conclusion import conclusion
from .report.race import Race
from .report.views import compact
from .store.draws import read_draws
from .store.folder import Store
from .tables.cells import label, swept
from .tables.formats import readable
from .tables.study import Tables, open_tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN_ROWS = 20


class Study(Tables):
    def __init__(self, store: Store) -> None:
        tables = open_tables(store)
        super().__init__(tables.manifest, tables.source)
        self._store, self.folder = store, store.folder

    @property
    def figures(self) -> list[str]:
        """The names of the figures that apply to this study."""
        from .report.figures import drawings  # matplotlib is slow to load

        return list(drawings(self))

    def figure(self, name: str) -> "Figure":
        """A new matplotlib Figure, by the stem of its file's name."""
        from .report.figures import draw

        return draw(self, name)

    def draws(self, method: str, replicate: int = 0, **keys: Any) -> Draws:
        """The kept draws of one estimate. `keys` pick the cell and budget, as in `n=14`."""
        rows = self.runs
        for key, value in {"method": method, **keys, "replicate": replicate}.items():
            if key not in rows:
                raise UserError(f"there is no key {key}; choose from {', '.join(self._keys)}")
            rows = rows[rows[key].isna() if value is None else rows[key].isin([value])]
            if rows.empty:
                raise UserError(f"this study has no such estimate with {key}={value!r}")
        rows = rows.drop_duplicates(["task", "group"])
        if len(rows) > 1:
            open_keys = [key for key in self._keys if rows[key].nunique(dropna=False) > 1]
            raise UserError(f"{len(rows):,} estimates match; choose {' and '.join(open_keys)}")
        row = rows.iloc[0]
        group = None if pd.isna(row["group"]) else row["group"]
        if (draws := read_draws(self._store, row["task"], (group, replicate))) is None:
            raise UserError(
                f"{method} has no draws ({label(row, [*self._keys, 'replicate'])}): it returned "
                "none, or they were not kept; `draws.replicates` says how many are"
            )
        return draws

    @property
    def _keys(self) -> list[str]:
        return [*swept(self.summary), "budget"]

    def _facts(self) -> list[str]:
        return [*setting.warnings(self), *setting.setting(self), f"Study in {self._store.name}"]

    def __repr__(self) -> str:
        return "\n".join([*conclusion(Race(self)), *self._facts()])

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{html.escape(fact)}</li>" for fact in self._facts())
        table = compact(self, "summary", self.summary)
        more = len(table) - _SHOWN_ROWS
        return (
            f"<p><b>{html.escape(' '.join(conclusion(Race(self))))}</b></p><ul>{items}</ul>"
            + readable(table.head(_SHOWN_ROWS)).to_html(index=False)
            + f"<p>{more:,} more rows are in <code>.summary</code>.</p>" * (more > 0)
        )


def load_study(folder: str | os.PathLike[str]) -> Study:
    """Open a study, whole or partial. This changes nothing in it, and runs no code from it."""
    return Study(Store(folder))
