"""A user's method in plain Python: a Metropolis chain on (0, 1), one step at a time."""

import numpy as np
from gridwalk.methods import Estimate


class RandomWalk:
    def estimate(self, target, budget, rng):
        chain, level = [0.5], target.log_density([[0.5]])[0]
        for _ in range(budget - 1):
            proposal = (chain[-1] + rng.normal(0, 0.2)) % 1
            proposed = target.log_density([[proposal]])[0]
            accepted = np.log(rng.random()) < proposed - level
            chain.append(proposal if accepted else chain[-1])
            level = proposed if accepted else level
        return Estimate(mean=np.mean(chain), sd=np.std(chain))
