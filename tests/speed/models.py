"""A PyMC or NumPyro model through a Target, against its compiled function, in CPU time.

The peer is the very function that the Target calls, compiled for exactly that many points. For
gradients, the function that the library's own sampler would call is timed too.
"""

import time
from functools import partial

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pymc as pm
from gridwalk.experiments.problems.models.numpyro_model import NumPyro
from gridwalk.experiments.problems.models.pymc_model import PyMC
from numpyro.infer.util import log_density
from timing import row

EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
ROUNDS, ROUND_SECONDS = 7, 0.02


def in_pymc():
    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), shape=8)
        pm.Normal("effects", theta, ERRORS, observed=EFFECTS)
    return model


def in_numpyro():
    mu, tau = numpyro.sample("mu", dist.Normal(0, 5)), numpyro.sample("tau", dist.HalfCauchy(5))
    theta = numpyro.sample("theta", dist.Normal(mu, tau).expand([8]))
    numpyro.sample("effects", dist.Normal(theta, ERRORS), obs=EFFECTS)


def pymc_gradient():
    function = in_pymc().logp_dlogp_function(ravel_inputs=True)._pytensor_function
    function.trust_input = True
    return lambda points: [function(point) for point in points]


def numpyro_gradient():
    def at(x):
        return log_density(in_numpyro, (), {}, {"mu": x[0], "tau": x[1], "theta": x[2:]})[0]

    function = jax.jit(jax.vmap(jax.value_and_grad(at)))
    return lambda points: [np.asarray(part) for part in function(points)]


def directly(batched):
    """Without the cutting into blocks, and the padding."""
    function = batched.function
    return lambda points: np.asarray(function(points))


def seconds(function, calls):
    start = time.process_time()
    for _ in range(calls):
        function()
    return (time.process_time() - start) / calls


def compare(work, ours, peer, name, points, target="≤ 1.5"):
    both = [partial(function, points) for function in (ours, peer)]
    for function in both:
        function()
    calls = int(ROUND_SECONDS / seconds(both[0], 10)) + 1
    rounds = [[seconds(function, calls) for function in both] for _ in range(ROUNDS)]
    mine, theirs = np.min(rounds, axis=0) / len(points) * 1e9
    row(work, f"{mine:,.0f} ns", f"{name}: {theirs:,.0f} ns", f"{mine / theirs:.2f}", target)


def measure(library, problem, own_gradient):
    target = problem.target(problem.data).metered(10**15)
    model, rng = target._model, np.random.default_rng(0)
    value, gradient = directly(model.density.log_likelihood), directly(model.density.gradient)
    subject, direct = f"{library}, eight schools", "its compiled function"
    for count in (1, 600, 1000, 10_000):
        points = target.prior_transform(rng.random((count, target.dim)))
        work = f"{subject}: a density, {count:,} at a time"
        compare(work, target.log_density, value, direct, points)
    for count in (1, 8):
        points = target.prior_transform(rng.random((count, target.dim)))
        work = f"{subject}: a gradient, {count} at a time"
        compare(f"{work}, as `nuts` asks", model.with_slopes, gradient, direct, points)
        compare(
            f"{work}, as a plug-in asks", target.log_density_and_gradient, gradient, direct, points
        )
        compare(
            f"{work}, as `nuts` asks",
            model.with_slopes,
            own_gradient,
            f"{library}'s own",
            points,
            "",
        )


if __name__ == "__main__":
    measure("PyMC", PyMC(in_pymc), pymc_gradient())
    measure("NumPyro", NumPyro(in_numpyro), numpyro_gradient())
