"""`importance` against nautilus at its own defaults: the error of log p(D), and CPU time."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import time
from concurrent.futures import ProcessPoolExecutor

import nautilus
import numpy as np
from gridwalk.experiments.problems.coins import Coins
from gridwalk.experiments.problems.priors import Beta
from gridwalk.experiments.problems.suite.funnel import Funnel
from gridwalk.experiments.problems.suite.modes import Modes
from gridwalk.experiments.problems.suite.schools import Schools
from gridwalk.methods import Target
from gridwalk.methods.importance import Importance
from timing import row

PROBLEMS = {
    "the funnel": Funnel,
    "the eight schools": Schools,
    "two modes": Modes,
    "eight coins": lambda: Coins(Beta(), 14, dim=8),
}
OUR_RUNS = 9


def race(name):
    """nautilus runs once, and stops by its own rule. Ours gets its evaluations, and no gradient."""
    problem = PROBLEMS[name]()
    data = problem.simulate(np.random.default_rng(0))
    posed, truth = problem.target(data), problem.truth(data).log_evidence
    kernel, transform = posed.kernel._replace(gradient=None), posed.prior_transform
    target = Target(posed.bounds, kernel=kernel, data=posed.data, prior_transform=transform)

    start = time.process_time()
    peer = nautilus.Sampler(transform, target.log_likelihood, target.dim, vectorized=True, seed=0)
    peer.run(discard_exploration=True)
    peer_seconds, budget = time.process_time() - start, int(peer.n_like)

    start = time.process_time()
    rngs = map(np.random.default_rng, range(OUR_RUNS))
    ours = [Importance().estimate(target.metered(budget), budget, rng) for rng in rngs]
    seconds = (time.process_time() - start) / OUR_RUNS
    error = np.median([abs(estimate.log_evidence - truth) for estimate in ours])
    peer_error, typical = abs(peer.log_z - truth), 0.6745 / np.sqrt(peer.n_eff)

    work = f"{name}, {budget:,} evaluations"
    peer_text = f"{peer_error:.2g} nats; {typical:.2g} by its ESS"
    ratios = f"{peer_error / error:.0f}; {typical / error:.0f}"
    row(f"{work}: error", f"{error:.2g} nats", peer_text, ratios, 5)
    ratio = f"{peer_seconds / seconds:.0f}"
    row(f"{work}: CPU time", f"{seconds:.2g} s", f"{peer_seconds:.0f} s", ratio, 100)


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(race, PROBLEMS))
