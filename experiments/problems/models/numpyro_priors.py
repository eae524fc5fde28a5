# pyright: reportMissingImports=false
"""What a NumPyro site's distribution says of its bounds, mass and quantiles."""

from collections.abc import Callable, Iterator
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax.core import Tracer
from numpyro.distributions import constraints

from . import quantiles as q
from .layout import Parameter
from .posing import unraceable

# By class, without subclasses, whose laws may differ: a quantile function and its arguments.
_LAWS: dict[type, Callable[[Any], tuple[Any, ...] | None]] = {
    dist.Normal: lambda d: (q.NORMAL, d.loc, d.scale),
    dist.StudentT: lambda d: (q.STUDENT, d.loc, d.scale, d.df),
    dist.Cauchy: lambda d: (q.CAUCHY, d.loc, d.scale),
    dist.Logistic: lambda d: (q.LOGISTIC, d.loc, d.scale),
    dist.Laplace: lambda d: (q.LAPLACE, d.loc, d.scale),
    dist.Gumbel: lambda d: (q.GUMBEL, d.loc, d.scale),
    dist.HalfNormal: lambda d: (q.NORMAL.between, 0, np.inf, 0, d.scale),
    dist.HalfCauchy: lambda d: (q.CAUCHY.between, 0, np.inf, 0, d.scale),
    dist.Uniform: lambda d: (q.UNIFORM, d.low, d.high - d.low),
    dist.Beta: lambda d: (q.BETA, 0, 1, d.concentration1, d.concentration0),
    dist.BetaProportion: lambda d: (q.BETA, 0, 1, d.concentration1, d.concentration0),
    dist.Exponential: lambda d: (q.WEIBULL, 0, 1 / d.rate, 1),
    dist.Weibull: lambda d: (q.WEIBULL, 0, d.scale, d.concentration),
    dist.Gamma: lambda d: (q.GAMMA, 0, 1 / d.rate, d.concentration),
    dist.Chi2: lambda d: (q.GAMMA, 0, 2, d.concentration),
    dist.InverseGamma: lambda d: (q.INVERSE_GAMMA, 0, d.rate, d.concentration),
    dist.LogNormal: lambda d: (q.LOG_NORMAL, 0, jnp.exp(d.loc), d.scale),
    dist.Pareto: lambda d: (q.PARETO, 0, d.scale, d.alpha),
    dist.Dirichlet: lambda d: (q.dirichlet, d.concentration),
    dist.MultivariateNormal: lambda d: (q.multivariate_normal, d.loc, d.scale_tril),
    dist.ZeroSumNormal: lambda d: (q.zero_sum_normal, d.scale),
    dist.LeftTruncatedDistribution: lambda d: _truncated(d.base_dist, d.low, np.inf),
    dist.RightTruncatedDistribution: lambda d: _truncated(d.base_dist, -np.inf, d.high),
    dist.TwoSidedTruncatedDistribution: lambda d: _truncated(d.base_dist, d.low, d.high),
    dist.ExpandedDistribution: lambda d: law(d.base_dist),
    dist.Independent: lambda d: law(d.base_dist),
}


def law(distribution: Any) -> tuple[Any, ...] | None:
    known = _LAWS.get(type(distribution))
    return None if known is None else known(distribution)


def _truncated(base: Any, low: Any, high: Any) -> tuple[Any, ...] | None:
    family, *arguments = law(base) or [None]
    return (family.between, low, high, *arguments) if isinstance(family, q.Family) else None


def is_made_of(distribution: Any, kind: type) -> bool:
    return any(isinstance(part, kind) for part in _parts(distribution))


def _parts(held: Any) -> Iterator[Any]:
    """A distribution, and those that it is made of."""
    if isinstance(held, dist.Distribution):
        yield held
        held = list(vars(held).values())
    if isinstance(held, list | tuple):
        for each in held:
            yield from _parts(each)


def is_discrete(distribution: Any) -> bool:
    return distribution.support.is_discrete or is_made_of(distribution, dist.Delta)


def doubt(site: dict[str, Any]) -> str:
    """Why its density may not integrate to 1."""
    name, distribution = site["name"], site["fn"]
    if is_made_of(distribution, dist.ImproperUniform):
        return f"the prior of {name} is improper"
    if is_made_of(distribution, dist.MaskedDistribution) or site["scale"] is not None:
        return f"the prior of {name} is masked or scaled"
    if not all(type(part).__module__.startswith("numpyro.") for part in _parts(distribution)):
        return f"the prior of {name} is not known to integrate to 1"
    return ""


def varies(value: Any) -> bool:
    """Whether it depends on a parameter, in a trace in which the parameters alone are batched."""
    return isinstance(value, Tracer)


def parameter(site: dict[str, Any]) -> Parameter:
    name, shape, support = site["name"], jnp.shape(site["value"]), site["fn"].support
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    if support is constraints.simplex:
        return Parameter(name, shape, 0, 1, total=1)
    if isinstance(support, constraints.zero_sum) and support.event_dim == 1:
        return Parameter(name, shape, total=0)
    if support is constraints.real or support is constraints.ordered_vector:
        return Parameter(name, shape)
    if support is constraints.positive_ordered_vector:
        return Parameter(name, shape, low=0)
    has_low = isinstance(support, constraints.interval | constraints.greater_than)
    has_high = isinstance(support, constraints.interval | constraints.less_than)
    if not has_low and not has_high:
        raise unraceable(name, type(support).__name__.lstrip("_"))
    low = support.lower_bound if has_low and not varies(support.lower_bound) else -np.inf
    high = support.upper_bound if has_high and not varies(support.upper_bound) else np.inf
    return Parameter(name, shape, np.asarray(low), np.asarray(high))
