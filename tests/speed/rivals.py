"""NumPy-only problems, short runs, and the time to a given accuracy."""

import os
import tempfile
from concurrent.futures import ProcessPoolExecutor

import emcee
import numpy as np
from gridwalk.experiments import load_study
from plugin import normal_mean
from scipy import optimize, special, stats
from timing import GRIDWALK, HERE, best_of, command, fresh_run, per_replicate, row

CORES = len(os.sched_getaffinity(0))


def emcee_seconds(walkers, budget=10_000, replicates=10):
    """Per evaluation. More walkers are cheaper for each, until too few steps are left to mix."""
    data = np.random.default_rng(0).normal(size=14)

    def run():
        sampler = emcee.EnsembleSampler(
            walkers,
            1,
            lambda theta: normal_mean.log_prior(theta) + normal_mean.log_likelihood(theta, data),
            vectorize=True,
        )
        sampler.run_mcmc(np.random.default_rng(1).normal(size=(walkers, 1)), budget // walkers - 1)

    return best_of(replicates, run) / budget


def numpy_only():
    with ProcessPoolExecutor(CORES) as pool:
        peer = min(pool.map(emcee_seconds, [100] * CORES)) / CORES
    overrides = "-cd", HERE / "plugin", "problem=normal_mean", "methods=[metropolis]", "budget=1e4"
    ours = per_replicate(200, 2200, *overrides, "proposal_sd=0.6") / 10_000
    work = "a NumPy-only problem, 200 replicates at a time, per evaluation"
    row(work, f"{ours * 1e9:.0f} ns", f"{peer * 1e9:.0f} ns", f"{peer / ours:.1f}", 5)


def plain_replicate(seed, n=14, budget=100):
    """The three textbook methods and their errors, as a script would have them."""
    rng = np.random.default_rng(seed)
    z = rng.binomial(n, rng.random())
    a, b = z + 1, n - z + 1

    def width(p):
        return np.diff(stats.beta.ppf([p, p + 0.95], a, b))[0]

    p = optimize.minimize_scalar(width, bounds=(0, 0.05), method="bounded").x
    hdi = stats.beta.ppf([p, p + 0.95], a, b)
    exact = np.array(
        [*np.sqrt([(a / (a + b)) ** 2, stats.beta.var(a, b)]), *hdi, special.betaln(a, b)]
    )

    def log_density(theta):
        return z * np.log(theta) + (n - z) * np.log1p(-theta)

    theta = (np.arange(budget) + 0.5) / budget
    mass = np.exp(log_density(theta))
    weights, order = mass / mass.sum(), np.argsort(-mass)
    inside = theta[order[: np.searchsorted(weights[order].cumsum(), 0.95) + 1]]
    mean = weights @ theta
    sd = np.sqrt(weights @ (theta - mean) ** 2)
    grid = [mean, sd, inside.min(), inside.max(), np.log(mass.mean())]

    path = [(0.5, log_density(0.5))]
    for jump, threshold in zip(rng.normal(0, 0.1, budget - 1), np.log(rng.random(budget - 1))):
        here, level = path[-1]
        there = log_density(here + jump) if 0 < here + jump < 1 else -np.inf
        path.append((here + jump, there) if threshold < there - level else path[-1])
    draws, levels = np.array(path[budget // 10 :]).T
    m, s, ordered, span = draws.mean(), draws.std(), np.sort(draws), int(0.95 * len(draws))
    k, low = m * (1 - m) / s**2 - 1, np.argmin(ordered[span:] - ordered[:-span])
    ratios = stats.beta.logpdf(draws, m * k, (1 - m) * k) - levels
    chain = [m, s, ordered[low], ordered[low + span], -np.log(np.exp(ratios).mean())]
    return np.abs(np.array([grid, chain]) - exact) / [*[exact[1]] * 4, 1]


def short_runs():
    with ProcessPoolExecutor(CORES) as pool:
        peer = (
            best_of(2, lambda: list(pool.map(plain_replicate, range(2000), chunksize=100))) / 2000
        )
    ours = per_replicate(200, 40_200, "budget=100")
    work = "short runs (budget 100), three methods, per replicate"
    row(work, f"{ours * 1e6:.0f} µs", f"{peer * 1e6:.0f} µs", f"{peer / ours:.1f}", 5)


def time_to(error, methods, budgets, replicates, problem):
    """(Seconds, reached) per method: those of the first budget with a small enough RMS error."""
    found = {}
    for budget in budgets:
        left = [method for method in methods if not found.get(method, (0, False))[1]]
        if not left:
            break
        overrides = [f"methods=[{','.join(left)}]", f"budget={budget}", f"replicates={replicates}"]
        overrides += ["methods.emcee.evidence=bridge"] * ("emcee" in left)
        with tempfile.TemporaryDirectory() as folder:
            command(GRIDWALK, "run", *problem, *overrides, "report=false", f"out={folder}")
            for run in load_study(folder).summary.itertuples():
                reached = run.log_evidence_error_rmse <= error and not run.log_evidence_error_lost
                found[run.method] = run.seconds, reached
    return found


def accuracy():
    problems = {
        "one coin": (0.001, []),
        "the bioassay": (0.001, ["problem=bioassay"]),
        "eight coins": (0.01, ["problem=coins", "problem.dim=8"]),
    }
    budgets = [100, 300, 1000, 2000, 3000, 5000, 10_000, 30_000, 100_000]
    for name, (error, problem) in problems.items():
        ours = time_to(error, ["grid", "adaptive_grid", "importance"], budgets[:7], 40, problem)
        seconds, best = min((time, method) for method, (time, done) in ours.items() if done)
        peers = time_to(error, ["emcee"], budgets[6:], 8, problem)
        peers |= time_to(error, ["dynesty"], [10_000], 3, problem)
        for peer, (time, done) in peers.items():
            bound, work = "" if done else "over ", f"time to {error} nats on {name}"
            ours_text, peer_text = (
                f"{seconds * 1e3:.2g} ms ({best})",
                f"{time * 1e3:.0f} ms ({peer})",
            )
            row(work, ours_text, bound + peer_text, f"{bound}{time / seconds:,.0f}", 20)


if __name__ == "__main__":
    fresh_run()  # compile first
    numpy_only()
    short_runs()
    accuracy()
