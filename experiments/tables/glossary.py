"""Each column's heading for a reader, and what a table's legend says of it."""

import re

QUANTITY_WORDS = {"mean": "mean", "sd": "sd", "hdi": "HDI", "log_evidence": "log p(D)"}
_PLAIN = {
    **QUANTITY_WORDS,
    "bayes_factor": "Bayes factor",
    "case": "problem",
    "dim": "dimension",
    "ess": "ESS",
    "se": "s.e.",
    "q90": "90% quantile",
    "rmse": "RMS",
}
_HEADINGS = {
    "win_low": "win rate, low",
    "win_high": "win rate, high",
    "ok_share": "share ok",
    "seconds": "CPU time (s)",
    "key": "along",
    "p_first_greater": "P(first > second)",
}
_ERROR = (
    "Errors are absolute: in true posterior sds, for the worst parameter, and in nats for log p(D)."
)
_MEANINGS = {  # the first pattern that matches a column's name
    "z": "z is the number of successes.",
    "n": "n is the number of trials or observations.",
    "budget": "The budget is the number of evaluations of the density that a method may spend.",
    "ok|unreliable|failed|skipped|status|ok_share": "An estimate is ok, unreliable (the method "
    "doubts it), failed, or skipped (the method does not apply).",
    "silent_failure.*": "A silent failure is an estimate that is ok, yet so far off as to mislead.",
    "coverage": "Coverage is the share of ok estimates whose log p(D) ± 1.96 s.e. holds the truth.",
    "ess": "ESS is the effective sample size.",
    "(true_)?hdi_(low|high)": "The HDI is the 95% highest-density interval.",
    "win_rate": "The win rate is the share of paired replicates in which the method is closer to "
    "the truth than its rival; a tie counts half.",
    "win_(low|high)": "Low and high bound its 95% Clopper-Pearson interval.",
    "error_ratio": "The error ratio is the method's median error over its rival's.",
    "both_wrong": "Both are wrong where both median errors are over one posterior sd or one nat.",
    "evaluations_for_.*": "Evaluations are those that a median error of 0.1 takes.",
    ".*_error_(median|q90).*": f"{_ERROR} Medians and quantiles are over replicates.",
    "(.*_)?error(_.*)?": _ERROR,
    ".*_spread": "The spread is over replicates, in posterior sds or nats.",
    ".*_disagreement": "The disagreement is with the other methods, in posterior sds or nats.",
    "(true_)?(mean|sd|log_evidence|(log_)?bayes_factor)": "An estimate stops at the first digit "
    "of its error.",
    "p_first_greater": "The mean and HDI are of the first rate minus the second, and the Bayes "
    "factor is for two rates against one.",
    "truth": "The truth is exact, from a long reference run, or none.",
    "seconds": "CPU time is that of one estimate.",
    "tuned": "In tuned rows the method has its best proposal sd.",
    "winner_below": "The winner below last wins at low, and the one above first wins at high.",
}
MARKS = {
    "?": "undecided",
    "=": "tie",
    "!": "both wrong",
    "*": "most estimates are not ok",
    "lost": "too many estimates failed",
}
_TERM = re.compile("|".join(rf"(?<![^_]){term}(?![^_])" for term in _PLAIN))


def heading(name: str) -> str:
    """Such as "median error of log p(D)". A swept key with a dot is as the user typed it."""
    if "." in name:
        return name
    error = rf"^({'|'.join(QUANTITY_WORDS)})_error(?:_(median|q90|rmse))?(_low|_high)?$"
    if match := re.match(error, name):
        quantity, statistic, end = match.groups()
        name = f"{statistic or ''}_error_of_{quantity}{f',{end}' if end else ''}".lstrip("_")
    return _HEADINGS.get(name) or _TERM.sub(lambda term: _PLAIN[term[0]], name).replace("_", " ")


def meanings(names: list[str]) -> list[str]:
    """A sentence for each kind of column among these."""
    found = [
        next((text for pattern, text in _MEANINGS.items() if re.fullmatch(pattern, name)), "")
        for name in names
    ]
    return [text for text in dict.fromkeys(found) if not any(text in t != text for t in found)]
