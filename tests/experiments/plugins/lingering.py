"""Estimators that are slow enough to be shared out, and that log the process of each call."""

import os
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import numpy as np
from faulty import die
from gridwalk.methods import Draws, Estimate

OWN_RNG = np.random.default_rng(0)


class Lingering:
    def __init__(self, habit="none"):
        self.habit = habit
        if habit == "thread":  # as JAX has, so that the worker cannot fork
            threading.Thread(target=threading.Event().wait, daemon=True).start()

    def estimate(self, target, budget, rng):
        log(os.getpid())
        time.sleep(0.1 if self.habit == "thread" else 0.015)
        is_odd = target.data[0, 0] == 0
        if is_odd and self.habit == "die":
            die()
        if is_odd and self.habit == "hang":
            log(subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)"]).pid)
            time.sleep(60)
        if self.habit == "vandal":
            warnings.simplefilter("error")
            os.chdir("elsewhere" if os.path.isdir("elsewhere") else ".")
        else:
            warnings.warn("harmless", DeprecationWarning, stacklevel=1)
        if self.habit == "read" and os.getppid() != int(os.environ["COMMAND_PID"]):
            Path("table.txt").read_text()
        points = (OWN_RNG if self.habit == "own_rng" else rng).random((1, 50, 1))
        level = target.log_density(points[0]).max()
        return Estimate(mean=points.mean(), log_evidence=level, draws=Draws(points))


class LingeringBatch(Lingering):
    def estimate_batch(self, targets, budget, rngs):
        return [self.estimate(target, budget, rng) for target, rng in zip(targets, rngs)]


def log(pid):
    with open("pids", "a") as file:
        file.write(f"{pid}\n")
