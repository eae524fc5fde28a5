"""`gridwalk report`: figures, findings.md and report.html, from the stored tables alone."""

import base64
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from ..checks import warn
from ..store.damage import Damaged, verified
from ..store.folder import RUNS, Store
from ..tables.formats import markdown, readable
from ..tables.study import Tables, open_tables
from . import views
from .figures import draw_all
from .findings import findings
from .finishing import finish

_MOST_ROWS = 1500
_TABLES = {
    "summary": "Summary",
    "parameters": "Parameters",
    "bayes_factors": "Bayes factors",
    "frontier": "The best of each side",
    "scorecard": "Problem by method",
    "verdicts": "Verdicts at equal budget",
    "crossover": "Where the winner changes",
    "tuning": "Verdicts at the best proposal sd",
    "cost": "The cost of accuracy",
    "equal_time": "Verdicts at equal CPU time",
}


def _html_table(study: Tables, name: str) -> dict[str, Any]:
    table = views.compact(study, name, study.table(name))
    if name in ("verdicts", "equal_time"):  # the other order says the same
        table = table[table["method"] < table["rival"]]
    shown = table.head(_MOST_ROWS)
    numeric = [pd.api.types.is_numeric_dtype(shown[column]) for column in shown]
    return {
        "name": name,
        "title": _TABLES[name],
        "total": len(table),
        "columns": list(zip(shown.columns, numeric)),
        "rows": readable(shown).to_numpy().tolist(),
    }


def report_path(figures: Sequence[str] | None = None, where: Sequence[str] = ()) -> Path:
    """Within the study's folder. A selection is kept apart, so that the whole report stays."""
    return Path("selection" if figures or where else "", "report.html")


def write_report(
    store: Store, figures: Sequence[str] | None = None, where: Sequence[str] = ()
) -> str:
    """Returns the notice of a partial study, or nothing."""
    finish(store)
    _name_damaged_rows(store)
    study = open_tables(store)
    study = views.filtered(study, list(where)) if where else study
    sections, pictures = findings(study), draw_all(study, figures) if figures else draw_all(study)
    path = report_path(figures, where)
    with store.lock():
        if store.manifest()["done"] != study.manifest["done"]:
            return study.notice  # another sweep has added to the study, and draws it anew
        files = {f"{p.name}.{end}": content for p in pictures for end, content in p.files.items()}
        _replace_figures(store, path.parent, files)
        page = ["# Findings"]
        for title, sentences in sections.items():
            page += [f"## {title}", "\n".join(f"- {markdown(text)}" for text in sentences)]
        page += ["## Figures"]
        page += [f"![{p.name}](figures/{p.name}.png)\n\n{markdown(p.caption)}" for p in pictures]
        store.write(str(path.with_name("findings.md")), "\n\n".join(page) + "\n")
        source = (Path(__file__).parent / "report.html.jinja").read_text(encoding="utf-8")
        html = jinja2.Template(source, autoescape=True, trim_blocks=True).render(
            sections=sections,
            notice=study.notice,
            pictures=[(p, base64.b64encode(p.files["png"]).decode()) for p in pictures],
            tables=[_html_table(study, name) for name in _TABLES if len(study.table(name))],
            manifest=study.manifest,
        )
        store.write(str(path), html)
    return study.notice


def _name_damaged_rows(store: Store) -> None:
    """A report needs no rows, and a published study has none."""
    try:
        if (store.folder / RUNS).is_file():
            verified(store, RUNS)
    except Damaged as damage:
        warn(str(damage))


def _replace_figures(store: Store, folder: Path, files: dict[str, bytes]) -> None:
    """Figures that an earlier report drew and this one does not are removed; other files stay."""
    record = store.work / folder / "figures.json"
    earlier = json.loads(record.read_text()) if record.exists() else []
    for name, content in files.items():
        store.write(str(folder / "figures" / name), content)
    for name in set(earlier) - set(files):
        (store.folder / folder / "figures" / Path(name).name).unlink(missing_ok=True)
    store.write(str(record), json.dumps(list(files)))
