"""`estimate`: one estimate, in this process."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..methods.draws import LazyDraws
from ..methods.interface import Estimate, Estimator, Target
from . import checks
from .checks import UserError
from .plan.building import build
from .plan.compose import plain
from .plan.config import TUNABLE, Spec
from .plan.counts import checked_counts, listed_coins, refuse_other_dim, with_listed_coins
from .plan.keys import DEFAULTS, built_in_spec
from .plan.models import wrapper_of
from .plan.named import CODE_KEYS
from .problems.interface import Problem, as_problem
from .problems.models.functions import check_takes_rows
from .run.cases import own_copy


def estimate(
    method: str | Estimator,
    *,
    target: Target | None = None,
    problem: Any = None,
    prior: str | Callable[..., ArrayLike] | None = None,
    z: ArrayLike | None = None,
    n: ArrayLike | None = None,
    a: float | None = None,
    b: float | None = None,
    budget: float = 1000,
    gradient_cost: int = DEFAULTS["gradient_cost"],
    seed: int = 0,
    **settings: Any,
) -> Estimate:
    """Run a method on a `target`, or on a data set of a `problem`: by default z of n on one coin.

    Lists for `z` and `n` give several coins. `a` and `b` are the prior's. Other `settings` go to a
    named method, or with a dotted name, as in `**{"problem.dim": 3}`, to a named problem or prior.
    """
    budget = checks.whole("budget", budget, 1, checks.MAX_BUDGET)
    seed = checks.whole("seed", seed, 0, 2**63)
    posing = {"problem": problem, "prior": prior, "z": z, "n": n, "prior.a": a, "prior.b": b}
    posing = {key: value for key, value in posing.items() if value is not None}
    posing |= {
        key: settings.pop(key) for key in list(settings) if key.startswith(("problem.", "prior."))
    }
    if isinstance(method, str):
        settings = {key.removeprefix(f"methods.{method}."): own for key, own in settings.items()}
    no_evidence, is_given = "", target is not None
    if target is None:
        problem = _problem(posing)
        # A stream of its own, so that every method meets the same data under the same seed.
        target = problem.target(own_copy(problem.simulate(np.random.default_rng([seed, 1]))))
        no_evidence = problem.no_evidence
    elif posing:
        raise UserError(f"{next(iter(posing))} does not apply to a given target")
    if not isinstance(target, Target):
        raise UserError(f"target must be a Target, not {type(target).__name__}")
    if is_given:
        check_takes_rows(target)
    metered = target.metered(
        budget, checks.whole("gradient_cost", gradient_cost, 1, checks.MAX_BUDGET)
    )
    found = _estimator(method, settings).estimate(metered, budget, np.random.default_rng(seed))
    if no_evidence:
        note = "; ".join(filter(None, [found.note, f"no log p(D): {no_evidence}"]))
        found = replace(found, log_evidence=None, log_evidence_se=None, note=note)
    if found.draws is not None:  # a grid makes its draws only if they are read
        named = partial(replace, found.draws, names=target.names)
        draws = LazyDraws.made_by(named) if isinstance(found.draws, LazyDraws) else named()
        found = replace(found, draws=draws)
    return replace(found, names=target.names)


def _filled(spec: Spec, shared: dict[str, Any]) -> Spec:
    """A built-in config refers only to whole top-level keys, so this needs no OmegaConf."""
    references = {f"${{{key}}}": value for key, value in shared.items()}
    return {k: references.get(v, v) if isinstance(v, str) else v for k, v in spec.items()}


def _estimator(method: str | Estimator, settings: dict[str, Any]) -> Estimator:
    if isinstance(method, str):
        spec = _filled(built_in_spec("methods", method), {TUNABLE: DEFAULTS[TUNABLE]})
        return build(f"methods.{method}", spec | settings)
    if isinstance(method, type):
        return method(**settings)
    if settings:
        raise UserError(f"{', '.join(settings)}: set this on the estimator itself")
    return method


def _problem(given: dict[str, Any]) -> Problem:
    for group, key in CODE_KEYS.items():
        if choice := wrapper_of(group, given.get(group)):
            given = given | {group: choice, key: given[group]}
    name = given.pop("problem", "coin")
    if isinstance(name, str):
        return as_problem(_named(name, given))
    if isinstance(name, type):
        return as_problem(name(**{k.removeprefix("problem."): v for k, v in given.items()}))
    if given:
        raise UserError(f"{next(iter(given))}: set this on the problem itself")
    return as_problem(name)


def _named(name: str, given: dict[str, Any]) -> Any:
    spec = built_in_spec("problem", name)
    own: dict[str, Spec] = {"problem": {}, "prior": {}}
    for key, value in given.items():
        owner, _, setting = key.partition(".")
        if owner != "problem" and f"${{{owner}}}" not in spec.values():
            raise UserError(f"{owner} does not apply to problem={name}")
        if setting:
            own[owner][setting] = value
    if "z" in given and "n" not in given:
        raise UserError("z needs n, the number of trials")
    z, n = checked_counts(plain(given.get("z")), plain(given.get("n", DEFAULTS["n"])))
    if "dim" in own["problem"]:
        refuse_other_dim(own["problem"]["dim"], listed_coins(z, n))
    prior = built_in_spec("prior", given.get("prior", "beta")) | own["prior"]
    spec = _filled(spec, {"z": z, "n": n, "prior": prior}) | own["problem"]
    return build("problem", with_listed_coins(name, spec)[1])
