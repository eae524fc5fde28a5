"""What findings.md and report.html say after the conclusion, worked out from the tables."""

from . import groups, setting, tallies, trust, winners
from .costs import equal_time
from .factors import bayes_factors
from .race import Race
from .tallies import Tally
from .wording import some

Block = list[str] | Tally


def findings(race: Race) -> dict[str, list[Block]]:
    """Lists of sentences and small tables, by heading."""
    study = race.study
    duels = [winners.of_duel(race, name) for name in race.duels]
    details = [*winners.win_rates(race), *winners.elsewhere(race), *winners.repeated(race)]
    details += [*winners.best_proposals(race), *equal_time(study)]
    sections: dict[str, list[Block]] = {
        "The setting": [
            [*setting.setting(study), *setting.truths(study), *setting.true_answers(study)]
        ],
        "The estimates": [tallies.estimates(race)],
        "The two groups": [groups.sentences(study)],
        "Bayes factors": [some([*bayes_factors(study)], "bayes_factors")],
        "Who wins where": [
            tallies.wins(race, duels or [winners.of_methods(race)]),
            details,
            tallies.by_setting(race),
        ],
        "Trust and cost": [tallies.methods(study), [*trust.silent_failures(study)]],
    }
    return {title: kept for title, own in sections.items() if (kept := [*filter(_has_text, own)])}


def _has_text(block: Block) -> bool:
    return len(block.table if isinstance(block, Tally) else block) > 0


def lead_figures(race: Race) -> list[str]:
    """The figures that could show the conclusion, the fittest first."""
    study, main = race.study, winners.main_contest(race)
    names = ["frontier"] if main.duel else []
    if len(race.methods) > 2:
        names.append(f"scorecard_{race.budget}")
    elif len(set(main.outcomes.values())) > 1 and study.summary["cell"].nunique() > 1:
        names += ["win_map_mean", "win_map_log_evidence"]
    else:  # a map of one colour shows less than what such a study was run for
        names += ["difference", *["priors"] * (len(study.bayes_factors) > 0)]
    if race.standings:
        names += ["error_by_n", "error_by_cell", "error_by_budget_mean", "errors"]
    return [*names, "estimates", "posteriors", "groups"]
