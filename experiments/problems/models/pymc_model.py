# pyright: reportMissingImports=false
"""A PyMC model as a problem."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.basic import conditional_logp
from pymc.logprob.utils import local_check_parameter_to_ninf_switch, replace_rvs_by_values
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile import SharedVariable
from pytensor.graph import Constant, clone_replace, graph_replace, rewrite_graph, vectorize_graph
from pytensor.graph.rewriting.basic import in2out
from pytensor.graph.traversal import ancestors, toposort

from ....methods.functions import Batched, Fused
from ....methods.interface import Array
from ..interface import REFERENCE_BUDGET
from . import pymc_priors
from .layout import Layout
from .posing import ModelProblem, Reading, most_points, refuse_discrete
from .quantiles import Argument, Law

_UNCOMPILED = "FAST_COMPILE"  # PyTensor's mode that calls NumPy for each operation


class PyMC(ModelProblem):
    """`model` is a PyMC model, a function that returns one, or the text `module.function`."""

    def __init__(self, model: Any, reference_budget: int = REFERENCE_BUDGET) -> None:
        # Each variable remembers where it was made, and rewriting can double those lists at every
        # step: a model of 24 variables took 20 GB. So `_at` drops them, and no new ones are made.
        with pytensor.config.change_flags(traceback__limit=0):
            super().__init__(model, reference_budget)

    def _read(self, model: Any) -> Reading:
        if callable(model) and not isinstance(model, pm.Model):
            model = model()
        if not isinstance(model, pm.Model):
            raise ValueError(f"model must be or return a PyMC model, not {type(model).__name__}")
        return _Reading(model)


class _Reading(Reading):
    def __init__(self, model: Any) -> None:
        self._model, free, variables = model, model.free_RVs, model.basic_RVs
        refuse_discrete([rv.name for rv in free if pymc_priors.is_discrete(rv, variables)])
        self._values = {rv: rv.type(name=rv.name) for rv in free}
        self._values |= {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
        self.observed = [self._constant(rv) for rv in model.observed_RVs]
        self.loose_terms = [
            f"the Potential {term.name} may be part of the prior" for term in model.potentials
        ]
        self.loose_terms += filter(
            None, (pymc_priors.doubt_of_data(rv, variables) for rv in model.observed_RVs)
        )
        self.unsound_priors = [why for rv in free if (why := pymc_priors.doubt(rv, variables))]

        shapes, parameters, walls = model.eval_rv_shapes(), [], []
        for rv in free:
            shape, transform = tuple(map(int, shapes[rv.name])), model.rvs_to_transforms[rv]
            parameter, restricted = pymc_priors.parameter(rv, shape, transform, self._constant)
            parameters.append(parameter)
            if restricted:
                self.unsound_priors.append(f"the prior of {rv.name} is restricted by its transform")
                unreachable = pt.isnan(transform.forward(rv, *rv.owner.inputs)).any()
                walls.append(pt.switch(unreachable, -np.inf, 0))
        self.layout = Layout(parameters)
        self._theta = pt.tensor("theta", shape=(self.layout.dim,), dtype="float64")

        terms = conditional_logp(self._values)
        prior = [terms[self._values[rv]] for rv in free] + self._of_values(walls)
        likelihood = [terms[self._values[rv]] for rv in model.observed_RVs]
        likelihood += self._of_values(model.potentials)
        self._inside, harmless = self.layout.confined(self._theta, pt)
        self._parts = self._at(harmless, [_total(prior), _total(likelihood)])
        self.content = _content(self._parts)

    def _of_values(self, graphs: list[Any]) -> list[Any]:
        """With values in place of random variables."""
        return list(replace_rvs_by_values(graphs, rvs_to_values=self._values)) if graphs else []

    def _at(self, theta: Any, graphs: list[Any]) -> list[Any]:
        """With the parameters taken from one point, and `pm.Data` fixed as it is now."""
        arrays = self.layout.values(theta, pt)
        given = {self._values[rv]: arrays[rv.name].astype(rv.dtype) for rv in self._model.free_RVs}
        graphs = graph_replace(graphs, given | _fixed_data(graphs), strict=False)
        copies = clone_replace(graphs)  # rewriting works in place, and must spare the user's model
        for variable in ancestors(copies):
            variable.tag.trace = []
        return copies

    def _constant(self, expression: Any) -> Any:
        """Its value, or None if it depends on a parameter."""
        (graph,) = self._of_values([pt.as_tensor(expression)])
        if {self._values[rv] for rv in self._model.free_RVs}.intersection(ancestors([graph])):
            return None
        graph = graph_replace(graph, _fixed_data([graph]), strict=False)
        return np.array(graph.eval(mode=_UNCOMPILED), dtype=float)

    def density(self) -> Fused:
        # A failed check must give -inf at its own point, and not raise for the whole batch.
        unchecked = in2out(local_check_parameter_to_ninf_switch)
        parts = rewrite_pregrad(rewrite_graph(self._parts, include=(), custom_rewrite=unchecked))
        prior, likelihood = self.layout.guarded(self._inside, parts[0], parts[1], pt)
        total = prior + likelihood
        slopes = pt.grad(parts[0] + parts[1], self._theta, disconnected_inputs="ignore")
        with_slopes = pt.concatenate([total[None], pt.switch(pt.isinf(total), 0, slopes)])
        return Fused(*map(self._batched, (prior, pt.stack([prior, likelihood]), with_slopes)))

    def laws(self) -> list[Law] | None:
        laws = [law for rv in self._model.free_RVs if (law := pymc_priors.law(rv))]
        if len(laws) < len(self._model.free_RVs):
            return None
        return [Law(quantile, list(map(self._argument, given))) for quantile, *given in laws]

    def _argument(self, expression: Any) -> Argument:
        if (value := self._constant(expression)) is not None:
            return value
        (graph,) = self._at(self._theta, self._of_values([expression]))
        return self._batched(graph, _UNCOMPILED)

    def prior_draws(self, count: int) -> Array:
        draws = pm.draw(self._model.free_RVs, count, random_seed=0, mode=_UNCOMPILED)
        return self.layout.flattened(draws)

    def _batched(self, graph: Any, mode: str | None = None) -> Batched:
        points = pt.tensor("points", shape=(None, self.layout.dim), dtype="float64")
        graph = rewrite_graph(graph, include=("ShapeOpt", "canonicalize"))  # to constant shapes
        rows = _vectorized(graph, {self._theta: points})
        if rows.ndim == graph.ndim:  # it depended on a parameter's shape alone
            rows = pt.broadcast_to(rows, (points.shape[0], *rows.shape))
        function = pytensor.function([points], rows, mode=mode, trust_input=True)
        with np.errstate(all="ignore"):
            function(np.zeros((2, self.layout.dim)))  # Numba compiles at the first call
        return _InBlocks(function, most_points(self.width))


class _InBlocks(NamedTuple):
    function: Batched
    block: int

    def __call__(self, points: Array) -> Array:
        if len(points) <= self.block:
            return self.function(np.ascontiguousarray(points))
        starts = range(0, len(points), self.block)
        return np.concatenate([self(points[start : start + self.block]) for start in starts])


def _vectorized(graph: Any, batched: dict[Any, Any]) -> Any:
    """`vectorize_graph` alone forgets lengths, as after a split, and then refuses to broadcast."""
    for node in toposort([graph]):
        if inputs := {each: batched[each] for each in node.inputs if each in batched}:
            for old, new in zip(node.outputs, vectorize_graph(node.outputs, inputs)):
                if isinstance(new, pt.TensorVariable) and new.ndim > old.ndim:
                    new = pt.specify_shape(new, (None, *old.type.shape))
                batched[old] = new
    return batched.get(graph, graph)


def _total(terms: list[Any]) -> Any:
    return pt.add(np.float64(0), *(term.sum() for term in terms))


def _fixed_data(graphs: list[Any]) -> dict[Any, Any]:
    shared = [each for each in ancestors(graphs) if isinstance(each, SharedVariable)]
    if any(isinstance(each.get_value(), np.random.Generator) for each in shared):
        raise ValueError("model has a random density, as from a Minibatch, which cannot be raced")
    return {each: each.type.constant_type(each.type, each.get_value()) for each in shared}


def _content(graphs: list[Any]) -> Hashable:
    places = {variable: place for place, variable in enumerate(ancestors(graphs))}

    def described(variable: Any) -> Hashable:
        if node := variable.owner:
            return node.op, variable.index, *(places[each] for each in node.inputs)
        return variable.signature() if isinstance(variable, Constant) else variable.type

    return tuple(map(described, places))
