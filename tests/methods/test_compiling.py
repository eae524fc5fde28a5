"""When code is compiled, and how compiled loops reach a model."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from gridwalk.experiments.problems.bioassay import Bioassay
from gridwalk.experiments.problems.coins import Coins
from gridwalk.experiments.problems.priors import Beta
from gridwalk.methods import Target
from gridwalk.methods.adaptive_metropolis import AdaptiveMetropolis
from gridwalk.methods.fast.density import Kernel
from gridwalk.methods.fast.jit import kernel
from gridwalk.methods.grid import Grid
from gridwalk.methods.metropolis import Metropolis
from numba.core import errors, event

METHODS = [Grid(), Metropolis(), AdaptiveMetropolis()]


@kernel
def bell(theta, _data, _constants, parts):
    for lane in range(theta.shape[1]):
        parts[1, lane] -= theta[0, lane] * theta[0, lane] / 2


@kernel
def bell_slope(theta, _data, _constants, slopes):
    for lane in range(theta.shape[1]):
        slopes[0, lane] = -theta[0, lane]


@kernel
def nonsense(theta, _data, _constants, _parts):
    theta.no_such_method()


def test_a_kernel_is_compiled_only_for_a_target():
    with pytest.raises(errors.TypingError, match="no_such_method"):
        Target([(0, 1)], kernel=Kernel(nonsense, np.empty(0)))


def test_no_estimate_compiles_or_loads_code():
    with event.install_recorder("numba:compiler_lock") as before:
        compiled = Target([(-5, 5)], kernel=Kernel(bell, np.empty(0), bell_slope))
    in_numpy = Target([(-5, 5)], lambda t: 0 * t, lambda t: -t * t / 2)
    with event.install_recorder("numba:compiler_lock") as during:
        for target in (compiled, in_numpy):
            target.log_density_and_gradient([[1.0], [2.0]])
            for method in METHODS:
                for count in (1, 3):
                    rngs = np.random.default_rng(0).spawn(count)
                    method.estimate_batch([target] * count, 300, rngs)
    assert before.buffer and not during.buffer


def test_a_kernel_is_pickled_without_its_address():
    Target([(-5, 5)], kernel=Kernel(bell, np.empty(0)))
    assert pickle.loads(pickle.dumps(bell)) is bell


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_what_a_numpy_model_raises_ends_the_compiled_loop(method, error):
    calls = []

    def likelihood(theta):
        calls.append(1)
        raise error("from the model")

    with pytest.raises(error, match="from the model"):
        method.estimate(Target([(0, 1)], np.zeros_like, likelihood), 500, np.random.default_rng(0))
    assert len(calls) == 1


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize("problem", [Coins(Beta(2, 3), 14), Coins(Beta(), 9, dim=3), Bioassay()])
@pytest.mark.parametrize("budget", [200, 3000])  # one chain for adaptive_metropolis, and several
def test_a_lone_estimate_has_every_bit_that_it_has_in_a_batch(method, problem, budget):
    """One lane runs scalar code, and 21 run both kinds of SIMD loop and their remainder."""
    targets = [problem.target(problem.simulate(np.random.default_rng(i))) for i in range(21)]
    batch = method.estimate_batch(targets, budget, [np.random.default_rng(i) for i in range(21)])
    for i in (0, 17, 20):
        alone = method.estimate(targets[i], budget, np.random.default_rng(i))
        np.testing.assert_array_equal(alone.draws.values, batch[i].draws.values)
        np.testing.assert_equal(alone.log_evidence, batch[i].log_evidence)


@pytest.mark.slow
def test_a_cached_caller_runs_its_edited_callee(tmp_path):
    header = "from gridwalk.methods.fast.jit import Float, compiled\n"
    function = "@compiled(Float)\ndef {}(x):\n    return {}\n"
    caller = header + "from callee import inner\n" + function.format("outer", "inner(x) + 1")
    (tmp_path / "caller.py").write_text(caller)
    code = "from caller import outer; print(outer(1.0), len(outer.stats.cache_hits))"
    for factor, printed in ((2, ["3.0", "0"]), (30, ["31.0", "1"])):
        (tmp_path / "callee.py").write_text(header + function.format("inner", f"{factor} * x"))
        output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
        assert output.split() == printed
