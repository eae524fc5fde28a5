"""A PyMC model as a problem."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.model.transform.conditioning import remove_value_transforms
from pytensor.graph import vectorize_graph

from ....methods.interface import Target
from ..interface import Problem
from .naming import located


class PyMC(Problem):
    """`model` is a PyMC model, a function that returns one, or the text `module.function`."""

    def __init__(self, model: Any) -> None:
        model = located(model)
        model = model if isinstance(model, pm.Model) else model()
        if any(rv.ndim or model.rvs_to_transforms[rv] for rv in model.free_RVs):
            raise ValueError("model must have scalar, unbounded parameters")
        self.data = np.concatenate([model.rvs_to_values[y].eval() for y in model.observed_RVs])
        model, theta = remove_value_transforms(model), pt.matrix()
        columns = {value: theta[:, i] for i, value in enumerate(model.value_vars)}
        parts = vectorize_graph([model.logp(model.free_RVs), model.datalogp], columns)
        functions = [pytensor.function([theta], part) for part in parts]
        names = [rv.name for rv in model.free_RVs]
        self._target = Target([(-np.inf, np.inf)] * len(names), *functions, names=names)

    def target(self, data: Any) -> Target:
        return self._target
