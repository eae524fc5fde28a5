"""What a PyMC model computes, without the random ids and states that its pickle has.

Nothing here imports PyMC: whoever holds a model has imported it already.
"""
# pyright: reportMissingImports=false

import sys
from typing import Any

import numpy as np


def is_pymc_model(value: Any) -> bool:
    pymc = sys.modules.get("pymc")
    return pymc is not None and isinstance(value, pymc.Model)


def of_model(model: Any) -> list[Any]:
    """The graph of the log density has the data, the transforms and any custom logp."""
    kinds = (model.free_RVs, model.observed_RVs, model.potentials)
    names = [[variable.name for variable in kind] for kind in kinds]
    labels = {name: model.coords[name] for name in sorted(model.coords)}
    graphs = [*model.value_vars, *model.logp(sum=False)]
    return [type(model), names, labels, model.named_vars_to_dims, _steps(graphs)]


def _steps(outputs: list[Any]) -> list[Any]:
    """The graph as a program, in which each step refers to earlier ones by their number."""
    numbers: dict[Any, int] = {}
    steps, pending = [], outputs[::-1]
    while pending:  # a loop in a model makes a graph too deep for recursion
        variable = pending[-1]
        inputs = variable.owner.inputs if variable.owner else []
        if missing := [own for own in inputs if own not in numbers]:
            pending += missing
        elif pending.pop() not in numbers:
            numbers[variable] = len(steps)
            steps.append([str(variable.type), _source(variable), [numbers[own] for own in inputs]])
    return [steps, [numbers[output] for output in outputs]]


def _source(variable: Any) -> Any:
    from pytensor.compile import SharedVariable
    from pytensor.graph import Constant

    if variable.owner:
        return _operation(variable.owner.op), variable.index
    if isinstance(variable, SharedVariable):
        value = variable.get_value()
        return None if isinstance(value, np.random.Generator) else value
    return variable.data if isinstance(variable, Constant) else None


def _operation(op: Any) -> Any:
    from pytensor.graph.op import HasInnerGraph
    from pytensor.scan.op import Scan

    if isinstance(op, HasInnerGraph):
        inner = _steps([*op.inner_inputs, *op.inner_outputs])
        return type(op).__name__, inner, op.info if isinstance(op, Scan) else None
    # An op caches things as it runs. Its library's `__props__` are all that shapes its results.
    if type(op).__module__.partition(".")[0] in ("pytensor", "pymc") and "__props__" in dir(op):
        return type(op).__name__, [_operation(getattr(op, name)) for name in op.__props__]
    return op
