"""A NumPyro model as a problem."""

from typing import Any

import jax
import numpy as np
import numpyro
from numpyro import handlers

from ....methods.interface import Target
from ..interface import Problem
from .naming import located


class NumPyro(Problem):
    """`model` is a NumPyro model without arguments, or the text `module.function`."""

    def __init__(self, model: Any) -> None:
        numpyro.enable_x64()
        model = located(model)
        sites = handlers.trace(handlers.seed(model, 0)).get_trace().values()
        sites = [site for site in sites if site["type"] == "sample"]
        free = [site for site in sites if not site["is_observed"]]
        real = numpyro.distributions.constraints.real
        if any(np.ndim(site["value"]) or site["fn"].support is not real for site in free):
            raise ValueError("model must have scalar, unbounded parameters")
        names = [site["name"] for site in free]
        self.data = np.concatenate([site["value"] for site in sites if site["is_observed"]])

        def part(observed: bool) -> Any:
            def at(theta: Any) -> Any:
                trace = handlers.trace(handlers.substitute(model, dict(zip(names, theta))))
                return sum(
                    site["fn"].log_prob(site["value"]).sum()
                    for site in trace.get_trace().values()
                    if site["type"] == "sample" and site["is_observed"] == observed
                )

            return jax.jit(jax.vmap(at))

        bounds = [(-np.inf, np.inf)] * len(names)
        self._target = Target(bounds, part(False), part(True), names=names)

    def target(self, data: Any) -> Target:
        return self._target
