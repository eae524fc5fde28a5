# pyright: reportMissingImports=false
"""A NumPyro model as a problem."""

import hashlib
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro import handlers

from ....methods.functions import Batched, Fused
from ....methods.interface import Array
from . import numpyro_priors
from .layout import Layout
from .numpyro_priors import is_made_of, varies
from .posing import ModelProblem, Reading, most_points, refuse_discrete
from .quantiles import Argument, Law

# Now, so that the arrays which a model's module makes on import are in double precision too.
numpyro.enable_x64()
# Handing each call to another thread would triple the cost of a small model's gradient.
jax.config.update("jax_cpu_enable_async_dispatch", False)

# JAX compiles for one number of points at a time, so all calls are cut or padded to these.
_SIZES = (1, 4, 8, 64, 256, 1024, 4096)  # `nuts` has four or eight chains
_FEW_SIZES = (8, 128, 2048)  # for what never touches the data, and so is cheap to pad
_NUMBERS_WORTH_A_CALL = 8000  # padding that takes about as long as one more call

Site = dict[str, Any]


class NumPyro(ModelProblem):
    """`model` is a NumPyro model that takes no argument, or the text `module.function`."""

    def _read(self, model: Any) -> Reading:
        if not callable(model):
            raise ValueError(f"model must be a function, not {type(model).__name__}")
        return _Reading(model)


class _Reading(Reading):
    def __init__(self, model: Callable[[], Any]) -> None:
        self._model = model
        self._traced_arguments = jax.jit(self._arguments)  # so that all of them share one trace
        jax.vmap(self._survey)(jnp.zeros(1))
        program = jax.jit(self._parts).trace(np.zeros(self.layout.dim))
        content = hashlib.sha256(program.lower().as_text().encode())
        for constant in program.jaxpr.consts:
            content.update(np.asarray(constant).tobytes())
        self.content = content.digest()

    def _survey(self, zero: Any) -> None:
        """Run the model once. `zero` is batched, and so is all that depends on a parameter."""

        def placeholder(site: Site) -> Any:
            if site["type"] != "sample" or site["is_observed"]:
                return None
            zeros = jnp.zeros(site["fn"].shape(site["kwargs"]["sample_shape"])) + zero
            return zeros.astype(int) if site["fn"].support.is_discrete else zeros

        model = handlers.substitute(handlers.seed(self._model, 0), substitute_fn=placeholder)
        sites = list(handlers.trace(model).get_trace().values())
        for site in sites:
            _refuse_other_unknowns(site)
        free = [site for site in sites if site["type"] == "sample" and not site["is_observed"]]
        given = [site for site in sites if site["type"] == "sample" and site["is_observed"]]
        refuse_discrete([site["name"] for site in free if numpyro_priors.is_discrete(site["fn"])])
        self.layout = Layout([numpyro_priors.parameter(site) for site in free])
        self.unsound_priors = [why for site in free if (why := numpyro_priors.doubt(site))]
        self.loose_terms = [why for site in given if (why := _doubt(site))]
        data = [site for site in given if not _doubt(site)]
        self.observed = [np.asarray(site["value"], dtype=float) for site in data]
        if any(is_made_of(site["fn"], dist.MaskedDistribution) for site in data):
            self.observed = None
        self._laws = [self._law(site) for site in free]

    def _law(self, site: Site) -> Law | None:
        """Its arguments are not yet compiled."""
        law = numpyro_priors.law(site["fn"])
        if law is None or site.get("_control_flow_done"):  # a step of `scan` may follow the last
            return None
        quantile, *given = law
        arguments = [
            partial(self._argument, site["name"], i) if varies(each) else np.asarray(each, float)
            for i, each in enumerate(given)
        ]
        return Law(quantile, arguments)

    def _argument(self, name: str, place: int, theta: Any) -> Any:
        return self._traced_arguments(theta)[name][place]

    def _arguments(self, theta: Any) -> dict[str, list[Any]]:
        sites = self._sites(theta)
        laws = {
            own.name: numpyro_priors.law(sites[own.name]["fn"]) for own in self.layout.parameters
        }
        return {name: list(law[1:]) for name, law in laws.items() if law}

    def _sites(self, theta: Any) -> dict[str, Site]:
        model = handlers.substitute(self._model, self.layout.values(theta, jnp))
        sites = handlers.trace(model).get_trace()
        return {name: site for name, site in sites.items() if site["type"] == "sample"}

    def _parts(self, theta: Any) -> Any:
        inside, harmless = self.layout.confined(theta, jnp)
        prior = likelihood = 0.0
        with numpyro.validation_enabled():  # or data outside a support would have a density
            for site in self._sites(harmless).values():
                value, weight = jnp.asarray(site["value"]), site["scale"]
                term = jnp.sum(site["fn"].log_prob(value) * (1 if weight is None else weight))
                if site["is_observed"]:
                    likelihood += term
                else:
                    prior += term
                    inside &= jnp.all(site["fn"].support(value))
        return jnp.stack(self.layout.guarded(inside, prior, likelihood, jnp))

    def density(self) -> Fused:
        parts = jax.jit(self._parts)  # so that the model is traced once for all sizes

        def with_slopes(theta: Any) -> Any:
            total, slopes = jax.value_and_grad(lambda theta: parts(theta).sum())(theta)
            return jnp.concatenate([total[None], jnp.where(jnp.isfinite(total), slopes, 0)])

        prior = _Sized(lambda theta: parts(theta)[0], _FEW_SIZES, self.layout.dim, self.layout.dim)
        others = (_Sized(own, _SIZES, self.layout.dim, self.width) for own in (parts, with_slopes))
        return Fused(prior, *others)

    def laws(self) -> list[Law] | None:
        def compiled(argument: Argument) -> Argument:
            dim = self.layout.dim
            return _Sized(argument, _FEW_SIZES, dim, dim) if callable(argument) else argument

        laws = [law for law in self._laws if law]
        if len(laws) < len(self._laws):
            return None
        return [Law(quantile, list(map(compiled, arguments))) for quantile, arguments in laws]

    def prior_draws(self, count: int) -> Array:
        def draw(key: Any) -> list[Any]:
            sites = handlers.trace(handlers.seed(self._model, key)).get_trace()
            return [sites[parameter.name]["value"] for parameter in self.layout.parameters]

        keys = jax.random.split(jax.random.key(0), count)
        return self.layout.flattened(jax.jit(jax.vmap(draw))(keys))


def _refuse_other_unknowns(site: Site) -> None:
    if site["type"] == "param":
        raise ValueError(f"model has the numpyro.param {site['name']}: give it a prior")
    if site["type"] == "plate" and site["args"][1] not in (None, site["args"][0]):
        raise ValueError(f"model subsamples its plate {site['name']}, which cannot be raced")


def _doubt(site: Site) -> str:
    """Why an observed site may not be the probability of some data."""
    if is_made_of(site["fn"], dist.Unit) or varies(site["value"]):
        return f"the factor {site['name']} may be part of the prior"
    return "" if site["scale"] is None else f"the likelihood of {site['name']} is scaled"


class _Sized:
    """A function of one point, for any number of points, that never compiles again."""

    def __init__(self, function: Batched, sizes: Sequence[int], dim: int, width: int) -> None:
        self._sizes = [size for size in sizes if size <= max(most_points(width), sizes[0])]
        self._most_padding = _NUMBERS_WORTH_A_CALL // width
        self.function = jax.jit(jax.vmap(function))
        for size in self._sizes:
            self.function(np.zeros((size, dim)))

    def __call__(self, points: Array) -> Array:
        if len(points) in self._sizes:
            return np.asarray(self.function(points)).copy()  # JAX's own memory is read-only
        results, done = [], 0
        while done < len(points) or not results:
            size = self._size_for(len(points) - done)
            block = points[done : done + size]
            if len(block) < size:
                block = np.concatenate([block, np.zeros((size - len(block), points.shape[1]))])
            results.append(np.asarray(self.function(block)))
            done += size
        return np.concatenate(results)[: len(points)]

    def _size_for(self, count: int) -> int:
        above = bisect_left(self._sizes, count)
        if above < len(self._sizes) and self._sizes[above] - count <= self._most_padding:
            return self._sizes[above]
        return self._sizes[max(above - 1, 0)]
