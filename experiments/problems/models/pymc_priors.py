# pyright: reportMissingImports=false
"""What a PyMC variable's distribution and transform say of its bounds, mass and quantiles."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms
from pymc.logprob.abstract import MeasurableOp, _logprob
from pymc.logprob.transforms import ChainedTransform, IntervalTransform
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import ancestors

from . import quantiles as q
from .layout import Parameter
from .posing import unraceable

Constant = Callable[[Any], Any]  # an expression's value, or None if it depends on a parameter

# By the name of PyTensor's operation: a quantile function and its arguments.
_LAWS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "normal": lambda mu, sigma: (q.NORMAL, mu, sigma),
    "t": lambda nu, mu, sigma: (q.STUDENT, mu, sigma, nu),
    "cauchy": lambda loc, scale: (q.CAUCHY, loc, scale),
    "logistic": lambda mu, scale: (q.LOGISTIC, mu, scale),
    "laplace": lambda mu, scale: (q.LAPLACE, mu, scale),
    "gumbel": lambda mu, scale: (q.GUMBEL, mu, scale),
    "halfnormal": lambda loc, sigma: (q.NORMAL.between, loc, np.inf, loc, sigma),
    "halfstudentt": lambda nu, sigma: (q.STUDENT.between, 0, np.inf, 0, sigma, nu),
    "halfcauchy": lambda scale: (q.CAUCHY.between, 0, np.inf, 0, scale),
    "truncated_normal": lambda mu, sigma, low, high: (q.NORMAL.between, low, high, mu, sigma),
    "uniform": lambda low, high: (q.UNIFORM, low, high - low),
    "beta": lambda a, b: (q.BETA, 0, 1, a, b),
    "exponential": lambda scale: (q.WEIBULL, 0, scale, 1),
    "weibull": lambda shape, scale: (q.WEIBULL, 0, scale, shape),
    "gamma": lambda shape, scale: (q.GAMMA, 0, scale, shape),
    "invgamma": lambda shape, scale: (q.INVERSE_GAMMA, 0, scale, shape),
    "lognormal": lambda mu, sigma: (q.LOG_NORMAL, 0, pt.exp(mu), sigma),
    "pareto": lambda shape, scale: (q.PARETO, 0, scale, shape),
    "dirichlet": lambda weights: (q.dirichlet, weights),
    "multivariate_normal": lambda mu, cov: (q.multivariate_normal, mu, pt.linalg.cholesky(cov)),
    "ZeroSumNormal": lambda sigma, _: (q.zero_sum_normal, sigma),
}
_RANGES = {
    "NoneType": (-np.inf, np.inf),
    "Ordered": (-np.inf, np.inf),
    "LogTransform": (0, np.inf),
    "LogExpM1": (0, np.inf),
    "LogOddsTransform": (0, 1),
    "CircularTransform": (-np.pi, np.pi),
}
_IMPROPER = {"FlatRV", "HalfFlatRV", "ICARRV"}
_WITHOUT_CONSTANT = {"CARRV", "MinibatchRandomVariable"}  # the second is scaled by its `total_size`
_OF_UNKNOWN_MASS = {"_LKJCholeskyCovRV", "PartialObservedRV", *_WITHOUT_CONSTANT}
_WITH_ATOMS = {"CensoredRV", "_HurdleRV", "DiracDeltaRV"}


def law(rv: Any) -> tuple[Any, ...] | None:
    op = rv.owner.op
    if isinstance(op, pm.distributions.truncated.TruncatedRV):
        *inputs, low, high = rv.owner.inputs
        family, *arguments = law(op.base_rv_op.make_node(*inputs).default_output()) or [None]
        return (family.between, low, high, *arguments) if isinstance(family, q.Family) else None
    if (known := _LAWS.get(op.name)) is None:
        return None
    return known(*(argument.astype("float64") for argument in op.dist_params(rv.owner)))


def _operations(rv: Any, variables: list[Any]) -> list[Any]:
    """Its distribution and those that it is made of, without those of the other `variables`."""
    others = [other for other in variables if other is not rv]
    nodes = [each.owner for each in ancestors([rv], others) if each.owner and each not in others]
    return [node.op for node in nodes if isinstance(node.op, MeasurableOp)]


def _kinds(rv: Any, variables: list[Any]) -> set[str]:
    return {type(op).__name__ for op in _operations(rv, variables)}


def is_discrete(rv: Any, variables: list[Any]) -> bool:
    return not rv.dtype.startswith("float") or bool(_kinds(rv, variables) & _WITH_ATOMS)


def doubt(rv: Any, variables: list[Any]) -> str:
    """Why its density may not integrate to 1 over its own support."""
    kinds = _kinds(rv, variables)
    if kinds & _IMPROPER:
        return f"the prior of {rv.name} is improper"
    if kinds & _OF_UNKNOWN_MASS or any(map(_is_custom, _operations(rv, variables))):
        return f"the prior of {rv.name} is not known to integrate to 1"
    return ""


def doubt_of_data(rv: Any, variables: list[Any]) -> str:
    """Why its density may not be the probability of its observed values."""
    if _kinds(rv, variables) & (_IMPROPER | _WITHOUT_CONSTANT):
        return f"the likelihood of {rv.name} is scaled, or lacks its constant"
    return ""


def _is_custom(op: Any) -> bool:
    """Whether its density is the user's own. PyMC derives a sound one from `dist=` alone."""
    if isinstance(op, pm.distributions.custom.CustomDistRV):
        return True
    if isinstance(op, pm.distributions.custom.CustomSymbolicDistRV):
        return type(op) in _logprob.registry
    return not type(op).__module__.startswith(("pymc.", "pytensor."))


def parameter(
    rv: Any, shape: tuple[int, ...], transform: Any, constant: Constant
) -> tuple[Parameter, bool]:
    """The parameter, and whether its transform keeps it from a part of its distribution."""
    usual = transforms._default_transform(rv.owner.op, rv)
    own = _ranging(rv, shape, usual, constant)
    chain = transform.transform_list if isinstance(transform, ChainedTransform) else [transform]
    if transform is None or (len(chain) == 1 and _same(transform, usual, rv)):
        return own, False
    given, *later = (_ranging(rv, shape, each, constant) for each in chain)
    if any(each.total != own.total for each in (given, *later)):
        raise unraceable(rv.name, type(chain[-1]).__name__)
    low, high = np.maximum(own.low, given.low), np.minimum(own.high, given.high)
    narrowed = Parameter(rv.name, shape, low, high, own.total)
    # An interval's ends may move with other parameters, where no box shows them.
    reshapes = later or isinstance(transform, transforms.Ordered | IntervalTransform)
    return narrowed, bool(reshapes) or not np.array_equal(narrowed.bounds, own.bounds)


def _same(transform: Any, usual: Any, rv: Any) -> bool:
    if isinstance(transform, IntervalTransform) and isinstance(usual, IntervalTransform):
        ends = (each.args_fn(*rv.owner.inputs) for each in (transform, usual))
        return all(
            given is own
            or (given is not None and own is not None and equal_computations([given], [own]))
            for given, own in zip(*ends)
        )
    return type(transform) is type(usual)


def _ranging(rv: Any, shape: tuple[int, ...], transform: Any, constant: Constant) -> Parameter:
    """The parameter, if it could take every value that the transform gives."""
    kind = type(transform).__name__
    if kind in _RANGES:
        return Parameter(rv.name, shape, *_RANGES[kind])
    if kind == "SimplexTransform":
        return Parameter(rv.name, shape, 0, 1, total=1)
    if kind == "ZeroSumTransform" and len(transform.zerosum_axes) == 1:
        return Parameter(rv.name, shape, total=0)
    if kind == "CholeskyCovPacked":
        rows, columns = np.tril_indices(int(np.sqrt(2 * shape[-1])))
        return Parameter(rv.name, shape, low=np.where(rows == columns, 0, -np.inf))
    if kind in ("Interval", "IntervalTransform"):
        ends = transform.args_fn(*rv.owner.inputs)
        low, high = (None if end is None else constant(end) for end in ends)
        low, high = -np.inf if low is None else low, np.inf if high is None else high
        return Parameter(rv.name, shape, low, high)
    raise unraceable(rv.name, kind)
