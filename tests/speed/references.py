"""Hide the truth of the suite's problems, and compare what is worked out with the exact answers.

    python tests/speed/references.py [--seeds N] [CASE ...]

For each case it prints every error of the worked-out truth as a share of the floor that this truth
claims, and how the verdicts and silent failures of a race change when it replaces the exact one.
It exits with an error if a share is over 1, or if a verdict is reversed.
"""

import argparse
import sys
import time
from collections import Counter
from itertools import product

import gridwalk.conf.schema  # noqa: F401
import hydra
import numpy as np
import pandas as pd
from gridwalk.experiments.plan.fingerprint import digest
from gridwalk.experiments.problems import checked_truth
from gridwalk.experiments.problems.reference.completion import from_fields
from gridwalk.experiments.problems.reference.working_out import worked_out
from gridwalk.experiments.run.cases import stream
from gridwalk.experiments.run.scoring import score
from gridwalk.experiments.store.columns import FLOORS, QUANTITIES
from gridwalk.experiments.tables.summary import silent_failures
from gridwalk.experiments.tables.verdicts import judge
from gridwalk.methods import Estimate

METHODS = "grid", "metropolis", "adaptive_metropolis", "nuts", "importance", "smc"
BUDGET, REPLICATES = 4_000, 7
MOST_RACED_DIMENSIONS = 10  # above it, so small a budget leaves nothing to compare


def compose(*overrides):
    with hydra.initialize_config_module("gridwalk.conf", version_base="1.3"):
        return hydra.compose("config", list(overrides), return_hydra_config=True)


def shares_of_the_floor(found, exact, dim):
    """The exact answer is scored as if it were an estimate."""
    perfect = Estimate(exact.mean, exact.sd, exact.hdi_low, exact.hdi_high, exact.log_evidence)
    worked = Estimate(found.mean, found.sd, found.hdi_low, found.hdi_high, found.log_evidence)
    errors = pd.DataFrame(score([worked], [exact], dim))
    floors = pd.DataFrame(score([perfect], [found], dim))
    return {
        q: errors[f"{q}_error"][0] / (floors[FLOORS[q]][0] + errors[FLOORS[q]][0])
        for q in QUANTITIES
    }


def race(target, methods, name):
    places = list(product(methods, range(REPLICATES)))
    estimates = [
        methods[method].estimate(target.metered(BUDGET), BUDGET, stream(digest(name, method), i))
        for method, i in places
    ]
    return pd.DataFrame(places, columns=["method", "replicate"]), estimates


def changes(places, estimates, found, exact, dim):
    def judged(truth):
        runs = places.assign(**score(estimates, [truth] * len(estimates), dim))
        runs = runs.assign(cell=0, budget=BUDGET, data_id=0)
        verdicts = judge(runs).query("method < rival").set_index(["quantity", "method", "rival"])
        return verdicts["winner"], silent_failures(runs)

    (true, silent), (seen, flagged) = judged(exact), judged(found)
    true, undecided = true[seen.index], ["tie", "undecided"]
    had, has = ~true.isin(undecided), ~seen.isin(undecided)
    return Counter(
        verdicts=len(seen),
        winner_lost=(had & ~has).sum(),
        winner_gained=(~had & has).sum(),
        reversed=(had & has & (true != seen)).sum(),
        silent=int(silent.sum()),
        silent_missed=(silent & ~flagged).sum(),
        falsely_silent=(flagged & ~silent).sum(),
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("cases", nargs="*")
    options = parser.parse_args()
    suite = compose("+experiment=suite").hydra.sweeper.params["+experiment/case"].split(",")
    total, worst = Counter(), 0.0
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for case, seed in product(options.cases or suite, seeds):
        config = compose(f"+experiment/case={case}", f"methods=[{','.join(METHODS)}]")
        problem = hydra.utils.instantiate(config.problem, _convert_="all")
        data = problem.simulate(stream(digest(case), seed))
        target, start = problem.target(data), time.process_time()
        exact = checked_truth(problem.truth(data), target.dim)

        def own_stream(user, case=case, seed=seed):
            return stream(digest(case, "reference", user), seed)

        found = from_fields(worked_out(target, problem.reference_budget, own_stream)["truth"])
        print(f"{case:20}{time.process_time() - start:5.1f} s  {found.kind}: {found.source}")
        total[found.kind] += 1
        if found.kind != "none":
            shares = shares_of_the_floor(found, exact, target.dim)
            worst = np.nanmax([worst, *shares.values()])
            floors = f"floors {found.accuracy:.1g} sds, {found.evidence_accuracy:.1g} nats"
            print(f"{'':29}{floors};", *(f"{q} {share:.2f}" for q, share in shares.items()))
        if found.kind != "none" and target.dim <= MOST_RACED_DIMENSIONS:
            methods = hydra.utils.instantiate(config.methods, _convert_="all")
            total.update(changes(*race(target, methods, (case, seed)), found, exact, target.dim))
    print(*(f"{name} {count}" for name, count in total.items()), f"worst {worst:.2f}", sep=", ")
    sys.exit(bool(worst > 1 or total["reversed"]))


if __name__ == "__main__":
    main()
