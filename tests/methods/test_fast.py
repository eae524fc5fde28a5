"""The fast arithmetic against NumPy and ArviZ, and its cache."""

import importlib.util
import os
import subprocess
import sys

import arviz
import numba
import numpy as np
import pytest
from gridwalk.methods.fast import draws, elementary, jit
from gridwalk.methods.fast.density import from_free, to_free
from gridwalk.methods.fast.jit import inlined
from gridwalk.methods.summaries.weighted import pareto_shape
from scipy import signal, stats


@numba.njit
def apply(function, values):
    return np.array([function(value) for value in values])


def ulps(found, exact):
    return (np.abs(found - exact) / np.spacing(np.abs(exact))).max()


def test_log():
    rng, limits = np.random.default_rng(0), np.finfo(float)
    edges = [limits.tiny, limits.max, 1, 1 - 2**-53, 1 + 2**-52, 0.5**0.5, 2**0.5, 2]
    x = np.concatenate([rng.random(10**5), np.exp(rng.uniform(-708, 709, 10**5)), edges])
    assert ulps(apply(elementary.log, x), np.log(x)) <= 2
    assert (apply(elementary.log, np.array([0, 5e-324])) < -708).all()


def test_exp():
    x = np.append(np.random.default_rng(0).uniform(-707, 709.7, 10**5), [0, -1e-300, 709.78])
    assert ulps(apply(elementary.exp, x), np.exp(x)) <= 2
    edges = apply(elementary.exp, np.array([-np.inf, -1e300, -708, 710, np.inf, np.nan]))
    np.testing.assert_equal(edges, [0, 0, 0, np.inf, np.inf, np.nan])


def test_a_billion_tails_do_not_magnify_rounding():
    found = numba.njit(lambda theta: elementary.log_powers(theta, 0.0, 1e9))(1.23e-9)
    assert found == pytest.approx(1e9 * np.log1p(-1.23e-9), 1e-14)


def test_normals():
    u, v = np.append(np.random.default_rng(0).random((2, 10**5)), [[0, 1 - 2**-53]] * 2, axis=1)
    exact = 2 * np.sqrt(-2 * np.log1p(-u)) * np.exp(2j * np.pi * (v - 0.5))
    elementary.box_muller(u, v, 2.0)
    assert np.abs(u + 1j * v - exact).max() < 1e-13
    out = np.empty(100_001)
    elementary.fill_normal(np.random.default_rng(1), out, 3.0)
    assert stats.kstest(out / 3, "norm").pvalue > 0.001 > stats.kstest(out / 3.1, "norm").pvalue


def arviz_ess(chain):
    return float(arviz.ess(chain[None], method="mean"))


def arviz_pareto_shape(log_weights):
    if arviz.__version__.startswith("0."):
        return arviz.psislw(log_weights)[1]
    from arviz_stats.base import array_stats

    return array_stats.psislw(-log_weights)[1]  # it takes log likelihoods, and negates them


@pytest.mark.parametrize("size", [4, 5, 9, 90, 1025, 50_000])
@pytest.mark.parametrize("correlation", [-0.9, 0, 0.8, 0.999, 1])
def test_ess_and_hdi_are_those_of_arviz(size, correlation):
    chain = signal.lfilter([1], [1, -correlation], np.random.default_rng(size).normal(size=size))
    for x in (chain, np.exp(chain / chain.std()), chain.round()):
        assert draws.effective_size(x) == pytest.approx(arviz_ess(x), rel=1e-6)
        assert draws.hdi(x) == tuple(arviz.hdi(x, 0.95))
        assert draws.moments(x) == pytest.approx((x.mean(), x.std(ddof=1)))
    # ArviZ loses digits on a chain this narrow, so the wide one stands in for it.
    narrow = draws.effective_size(0.75 + 1e-6 * chain)
    assert narrow == pytest.approx(arviz_ess(chain), rel=1e-6)


@pytest.mark.parametrize("moves", [1, 3, 40, 800])
def test_the_ess_of_a_sticky_chain_is_that_of_arviz(moves):
    rng = np.random.default_rng(moves)
    x = np.repeat(
        rng.normal(size=moves + 1), rng.multinomial(50_001, rng.dirichlet([1] * (moves + 1)))
    )
    assert draws.effective_size(x, moves) == pytest.approx(arviz_ess(x), rel=1e-6)


@pytest.mark.parametrize("shape", [0.2, 0.9])
def test_the_pareto_shape_is_that_of_arviz(shape):
    # ArviZ 0.23 rounds the tail's length, 3√n, up and ArviZ 1 rounds it down; here it is whole.
    weights = np.random.default_rng(0).pareto(1 / shape, 64**2)
    assert pareto_shape(weights) == pytest.approx(arviz_pareto_shape(np.log(weights)), abs=1e-6)


def test_the_unconstrained_scale_and_its_jacobian():
    bounds = np.array([(2, 5), (1, np.inf), (-np.inf, 3), (-np.inf, np.inf)], dtype=float)
    points = np.random.default_rng(0).normal(size=(1, 4, 50))
    theta, log_jacobian = from_free(points, bounds)
    slopes = (from_free(points + 1e-6, bounds)[0] - from_free(points - 1e-6, bounds)[0]) / 2e-6
    np.testing.assert_allclose(to_free(theta[0], bounds), points[0], atol=1e-12)
    np.testing.assert_allclose(log_jacobian, np.log(slopes).sum(axis=1), atol=1e-7)


def load(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.scaled


@pytest.fixture
def module(tmp_path):
    path = tmp_path / "cached.py"
    path.write_text(
        "from gridwalk.methods.fast import jit\n"
        "@jit.compiled(jit.Float)\n"
        "def scaled(x):\n"
        "    return jit.FACTOR * x\n"
    )
    return path


def test_an_edit_in_another_file_never_runs_stale_code(module, monkeypatch):
    monkeypatch.setattr(jit, "FACTOR", 2.0, raising=False)
    assert load(module)(1.0) == 2
    monkeypatch.setattr(jit, "FACTOR", 3.0)
    assert load(module)(1.0) == 2  # Numba alone does not notice
    monkeypatch.setattr(jit, "_SHARED_SOURCE", b"edited")
    assert load(module)(1.0) == 3


def test_code_compiles_where_nothing_can_be_written(module, monkeypatch):
    (module.parent / "__pycache__").touch()  # a file in the way stops root too
    monkeypatch.setenv("XDG_CACHE_HOME", str(module))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(jit, "FACTOR", 2.0, raising=False)
    scaled = load(module)
    assert scaled(1.0) == 2 and scaled.stats.cache_path is None


def test_two_kinds_of_processor_never_share_a_cache_file(module):
    """Both compile at once: the last index saved is the first's, and the last code the second's."""
    cache = module.parent / "cache"

    def run(factor, **processor):
        code = f"from gridwalk.methods.fast import jit; jit.FACTOR = {factor}\n"
        code += "import cached; print(cached.scaled(1.0))"
        environment = os.environ | processor | {"NUMBA_CACHE_DIR": str(cache)}
        command = [sys.executable, "-c", code]
        return float(subprocess.check_output(command, cwd=module.parent, env=environment))

    assert run(2, NUMBA_CPU_NAME="generic") == 2
    [index] = cache.rglob("*.nbi")
    saved = index.read_bytes()
    index.unlink()  # the second read the index before the first had saved it
    assert run(3) == 3
    index.write_bytes(saved)
    assert run(4, NUMBA_CPU_NAME="generic") == 2  # its own code, and from the cache


ROUNDINGS = """
import numba, numpy as np
numba.njit(fastmath={}, error_model="numpy")(lambda x: x**2)(1.0)
from gridwalk.methods.fast import cells, draws
rows = np.random.default_rng(0).random((100, 900))
rows /= rows.sum(axis=1, keepdims=True)
print([(draws.moments(row), draws.mean_and_variance(row)) for row in rows])
print(cells.describe(rows).tolist(), cells.roughness(rows).tolist())
"""


@pytest.mark.slow
def test_what_numba_compiled_earlier_changes_no_digit(tmp_path):
    strict, loose = (
        subprocess.check_output(
            [sys.executable, "-c", ROUNDINGS.format(fastmath)],
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / str(fastmath))},
        ).split()
        for fastmath in (False, True)
    )
    assert strict == loose


def test_an_inlined_function_may_not_return_an_array():
    """Its caller would free the array twice, and corrupt the heap."""
    halves = inlined(lambda values: (values[:1], values[1:]))
    with pytest.raises(TypeError, match="must not return an array"):
        numba.njit(lambda values: halves(values)[0][0])(np.ones(2))
