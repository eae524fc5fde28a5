"""log, exp and normal deviates without branches or calls, so that loops over them use SIMD."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial

from ..interface import Array
from .jit import Float, Vector, compiled, inlined

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # k · high is exact
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_ONE_BITS = 1023 << 52


def _economised(taylor: list[float], low: float, high: float, terms: int) -> tuple[float, ...]:
    """Fewer terms for the same accuracy on [low, high], highest power first."""
    coefficients = np.array(taylor)
    for degree in range(len(taylor) - 1, terms - 1, -1):
        chebyshev = Chebyshev.basis(degree, [low, high]).convert(kind=Polynomial).coef
        coefficients = (coefficients - coefficients[-1] / chebyshev[-1] * chebyshev)[:-1]
    return tuple(coefficients[::-1].tolist())


_ATANH = _economised([2 / k for k in range(3, 25, 2)], 0, 0.0295, terms=7)
_EXP = _economised([1 / math.factorial(k) for k in range(1, 16)], -0.347, 0.347, terms=11)
_SIN = _economised([(-1) ** k / math.factorial(2 * k + 1) for k in range(12)], 0, 2.47, terms=8)
_COS = _economised([(-1) ** k / math.factorial(2 * k) for k in range(12)], 0, 2.47, terms=9)


def _fused_multiply_add(_context: Any, x: Any, y: Any, z: Any) -> Any:
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda _, builder, __, arguments: builder.fma(*arguments)


# Fusing by hand rounds alike in SIMD lanes and in a loop's scalar remainder.
_fma: Any = intrinsic(_fused_multiply_add)


@inlined
def _polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    """Horner's rule on the odd and the even powers: two short chains overlap in the processor."""
    first, second = coefficients[0], coefficients[1]
    for i in range(2, len(coefficients)):
        first, second = second, _fma(first, x * x, coefficients[i])
    return _fma(first, x, second)


@inlined
def log(x: float) -> float:
    """For finite x ≥ 0; below 2e-308 it stays near −709.

    With x = m · 2^k and m near 1, log x = k log 2 + 2 atanh((m − 1)/(m + 1)).
    """
    bits: Any = np.float64(x).view(np.int64)
    bits += _ONE_BITS - _SQRT_HALF_BITS
    exponent = np.int64((np.uint64(bits) >> np.uint64(52)) | np.uint64(_ROUNDER_BITS))
    k: Any = exponent.view(np.float64) - (_ROUNDER + 1023)
    f: Any = np.int64((bits & (2**52 - 1)) + _SQRT_HALF_BITS).view(np.float64) - 1.0
    s = f / (2.0 + f)
    return _fma(k, math.log(2), _fma(s, _fma(s * s, _polynomial(s * s, _ATANH), -f), f))


@inlined
def log_powers(theta: float, heads: float, tails: float) -> float:
    """log(θ^heads · (1 − θ)^tails): the Bernoulli likelihood and the shape of a Beta density."""
    rest = 1.0 - theta
    rounding = (1.0 - rest) - theta  # a billion tails would magnify it
    return heads * log(theta) + tails * (log(rest) + rounding)


@inlined
def exp(x: float) -> float:
    """Results below 1e-307 are flushed to zero, since subnormal arithmetic is slow."""
    shifted = _fma(x, 1 / math.log(2), _ROUNDER)
    k = shifted - _ROUNDER
    rest = _fma(k, -_LN2_LOW, _fma(k, -_LN2_HIGH, x))
    exp_rest = _fma(rest, _polynomial(rest, _EXP), 1.0)
    bits: Any = np.float64(shifted).view(np.int64)
    value = 2.0 * exp_rest * np.int64((bits + 1022) << 52).view(np.float64)
    return 0.0 if x < -707.0 else (np.inf if x > 709.79 else value)


@inlined
def softplus(x: float) -> float:
    """log(1 + e^x)."""
    return (x if x > 0 else 0.0) + log(1.0 + exp(-abs(x)))


@compiled(Vector, Vector, Float, allocates=False)
def box_muller(first: Array, second: Array, sd: float) -> None:
    """Turn pairs of uniforms on [0, 1) into independent normals, in place."""
    for i in range(len(first)):
        radius = sd * math.sqrt(-2.0 * log(1.0 - first[i]))
        half_angle = math.pi * (second[i] - 0.5)
        sin = half_angle * _polynomial(half_angle * half_angle, _SIN)
        cos = _polynomial(half_angle * half_angle, _COS)
        first[i] = radius * (cos - sin) * (cos + sin)
        second[i] = radius * 2.0 * sin * cos


@compiled(Vector, allocates=False)
def take_logs(values: Array) -> None:
    for i in range(len(values)):
        values[i] = log(values[i])


def fill_normal(rng: np.random.Generator, out: Array, sd: float = 1.0) -> None:
    """NumPy's uniforms through Box-Muller cost less than half of `rng.standard_normal`."""
    flat, half = out.reshape(-1), out.size // 2
    rng.random(out=flat)
    box_muller(flat[:half], flat[half : 2 * half], sd)
    if out.size % 2:
        flat[-1] = rng.normal(scale=sd)
