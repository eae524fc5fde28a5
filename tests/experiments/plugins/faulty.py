"""Estimators that misbehave on request."""

import contextlib
import os
import signal
import time

import numpy as np
from gridwalk.methods import Estimate
from gridwalk.methods.grid import Grid


class Faulty:
    def __init__(self, fault):
        self.fault = fault

    def estimate(self, target, budget, rng):
        z, n = target.data[0]
        if self.fault == "raise" and z % 2:
            raise RuntimeError("odd data")
        if self.fault == "no_number":
            return Estimate(mean=np.nan, sd=0.1)
        if self.fault == "shape":
            return Estimate(mean=[0.1, 0.2])
        if self.fault == "overspend":
            with contextlib.suppress(Exception):
                target.log_density(np.full((budget + 1, 1), 0.5))
            return Estimate(mean=0.5)
        if self.fault == "confident":
            return Estimate(mean=5.0, log_evidence=0.0, log_evidence_se=0.01)
        if self.fault == "die" and n == 20 and not os.path.exists("mended"):
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "hang":
            with open("calls", "a") as log:
                log.write(".")
            while n == 20 and os.path.exists("hold"):
                open("hanging", "w").close()
                time.sleep(0.02)
        return Grid().estimate(target, budget, rng)
