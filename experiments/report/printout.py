"""The screenful that ends a run."""

import textwrap
from collections.abc import Iterable

import pandas as pd

from ..plan.config import COUNTS
from ..tables.cells import swept
from ..tables.formats import printable, render
from ..tables.layout import WIDTH
from ..tables.study import Tables
from . import groups, setting, tallies, trust, winners
from .conclusion import conclusion
from .factors import bayes_factors
from .race import Race
from .tallies import Tally
from .views import compact, left_out
from .wording import lines_of, some

HEIGHT = 36
_MOST_ROWS = 12
_MOST_FACTORS = 3
_LEAST_DOUBTS = 4  # lines: why a method failed is worth more than a screen's last rows
_HEADINGS = {
    "mean_error_median": "mean error (sds)",
    "log_evidence_error_median": "p(D) error (nats)",
}
_HIDDEN = ["unreliable", "failed", "skipped", "silent_failures", "coverage", "ess", "seconds"]


def _wrapped(sentences: Iterable[str]) -> list[str]:
    texts = map(printable, sentences)
    return [line for text in texts for line in lines_of(text, WIDTH, subsequent_indent="  ")]


def _summary(study: Tables) -> pd.DataFrame:
    summary = study.summary
    hidden = _HIDDEN + list(COUNTS) * ("group" in swept(summary))
    hidden += [name for name in ("budget", "truth") if summary[name].nunique() == 1]
    table = compact(study, "summary", summary).drop(columns=hidden, errors="ignore")
    return table.drop(columns=left_out(study, "summary", table)).rename(columns=_HEADINGS)


def _table(race: Race, room: int) -> list[str]:
    """The fullest table that fits."""
    study = race.study
    candidates = [Tally("", _summary(study))] if len(study.summary) <= _MOST_ROWS else []
    if study.summary["truth"].eq("none").all():
        candidates.insert(0, tallies.estimates(race))
    candidates.append(tallies.wins(race, [winners.main_contest(race)]))
    for caption, table in (own for own in candidates if len(own.table)):
        lines = [*_wrapped([caption]), *render(table, "text").splitlines(), ""]
        if len(lines) <= room:
            return lines
    return []


def _doubts(study: Tables, room: int) -> list[str]:
    silent = _wrapped(trust.silent_failures(study))
    for brief in (False, True):
        if len(lines := _wrapped(trust.doubts(study, brief)) + silent) <= room:
            return lines
    brief_lines = [textwrap.shorten(line, WIDTH) for line in trust.doubts(study, brief=True)]
    return [*_wrapped(brief_lines)[: room - 1], "The column `note` of the runs has every reason."]


def printout(study: Tables) -> list[str]:
    race = Race(study)
    lines = [*_wrapped(conclusion(race)), ""]
    facts = [*setting.warnings(study), *setting.setting(study), *setting.true_answers(study)]
    if study.summary["truth"].ne("exact").any():
        facts += setting.truths(study)
    facts += [*winners.repeated(race), *winners.best_proposals(race)]
    differences = groups.sentences(study)
    facts += differences[:1] + ["More are in differences.csv."] * (len(differences) > 1)
    facts += some([*bayes_factors(study)], "bayes_factors", _MOST_FACTORS)
    lines += [*_wrapped(facts), ""]
    lines += _table(race, HEIGHT - len(lines) - _LEAST_DOUBTS)
    if not study.summary["ok"].any():
        lines.append(
            "No estimate is ok: try a larger budget, or another method, such as nuts or smc."
        )
    lines += _doubts(study, max(HEIGHT - len(lines), _LEAST_DOUBTS))
    return lines if lines[-1] else lines[:-1]
