"""`gridwalk report`: figures, findings.md and report.html, from the stored tables alone."""

import base64
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from ..checks import warn
from ..store.damage import Damaged, verified
from ..store.folder import RUNS, Store
from ..tables.formats import columns_of, markdown, render
from ..tables.study import Tables, open_tables
from . import setting
from .conclusion import conclusion
from .figures import Picture, draw_all
from .figures.style import page_of
from .filters import filtered
from .findings import Block, findings, lead_figures
from .finishing import finish
from .race import Race
from .tallies import Tally
from .views import compact
from .wording import listed

_MOST_ROWS = 1500
_TABLES = {
    "summary": "Summary",
    "parameters": "Parameters",
    "bayes_factors": "Bayes factors",
    "differences": "The difference between two groups",
    "frontier": "The best of each side",
    "scorecard": "Problem by method",
    "verdicts": "Verdicts at equal budget",
    "crossover": "Where the winner changes",
    "tuning": "Verdicts at the best proposal sd",
    "cost": "The cost of accuracy",
    "equal_time": "Verdicts at equal CPU time",
}


class _Page(NamedTuple):
    conclusion: list[str]
    notices: list[str]
    lead: list[Picture]  # the one that shows the conclusion, if it was drawn
    sections: dict[str, list[Block]]
    pictures: list[Picture]


def _html_table(study: Tables, name: str) -> dict[str, Any]:
    table = compact(study, name, study.table(name))
    if name in ("verdicts", "equal_time"):  # the other order says the same
        table = table[table["method"] < table["rival"]]
    columns = columns_of(table.head(_MOST_ROWS))
    return {
        "name": name,
        "title": _TABLES[name],
        "total": len(table),
        "columns": columns,
        "rows": list(zip(*(column.cells for column in columns))),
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
    study = filtered(open_tables(store), where) if where else open_tables(store)
    race, pictures, path = Race(study), draw_all(study, figures), report_path(figures, where)
    lead = list(islice(could_lead(race, pictures), 1))
    page = _Page(
        conclusion(race),
        [*_selection(figures, where), *setting.warnings(study)],
        lead,
        findings(race),
        [picture for picture in pictures if picture not in lead],
    )
    with store.lock():
        if store.manifest()["done"] != study.manifest["done"]:
            return study.notice  # another sweep has added to the study, and draws it anew
        files = {f"{p.name}.{end}": content for p in pictures for end, content in p.files.items()}
        _replace_figures(store, path.parent, files)
        store.write(str(path.with_name("findings.md")), _markdown(page))
        store.write(str(path), _html(page, study))
    return study.notice


def could_lead(race: Race, pictures: list[Picture]) -> Iterator[Picture]:
    """The fittest figure first, and of its pages those with the conclusion's budget."""
    fitting = [own for own in pictures if not own.budgets or race.budget in own.budgets]
    for name in lead_figures(race):
        yield from (own for own in fitting if page_of(own.name)[0] == name)


def _selection(figures: Sequence[str] | None, where: Sequence[str]) -> Iterator[str]:
    if where:
        yield f"This report covers only the part of the study where {listed(where)}."
    if figures:
        yield f"This report has only some of the figures: {listed(figures)}."


def _markdown(page: _Page) -> str:
    def shown(pictures: list[Picture]) -> list[str]:
        return [f"![{p.name}](figures/{p.name}.png)\n\n{markdown(p.caption)}" for p in pictures]

    parts = ["# Findings", " ".join(map(markdown, page.conclusion))]
    parts += [f"> {markdown(notice)}" for notice in page.notices] + shown(page.lead)
    for title, blocks in page.sections.items():
        parts.append(f"## {title}")
        for block in blocks:
            if isinstance(block, Tally):
                parts += [markdown(block.caption), render(block.table, "markdown").rstrip()]
            else:
                parts.append("\n".join(f"- {markdown(text)}" for text in block))
    parts += ["## More figures", *shown(page.pictures)] if page.pictures else []
    return "\n\n".join(parts) + "\n"


def _html(page: _Page, study: Tables) -> str:
    source = (Path(__file__).parent / "report.html.jinja").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True, trim_blocks=True).render(
        **page._asdict(),
        base64=lambda content: base64.b64encode(content).decode(),
        tables=[_html_table(study, name) for name in _TABLES if len(study.table(name))],
        manifest=study.manifest,
    )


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
