"""Numba decorators with a disk cache that cannot go stale."""

import gc
import hashlib
from collections.abc import Callable
from functools import partial, update_wrapper
from pathlib import Path
from types import FunctionType
from typing import Any, Literal

import llvmlite.binding
import numba
import numpy as np
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from .linking import Inlined, Scalar, Simd, address_of, call_by_name, refuse_returned_arrays

Vector = types.Array(types.float64, 1, "C")
Matrix = types.Array(types.float64, 2, "C")
Cube = types.Array(types.float64, 3, "C")
Indices = types.Array(types.int64, 1, "C")
AnyVector = types.Array(types.float64, 1, "A", readonly=True)
AnyCube = types.Array(types.float64, 3, "A", readonly=True)
Float, Int, Bool = types.float64, types.int64, types.boolean

# kernel(theta[dim, lanes], data[values, lanes], constants, parts[2, lanes]) adds each lane's
# log prior to parts[0] and its log likelihood to parts[1].
KERNEL_ARGUMENTS = (Matrix, Matrix, Vector, Matrix)
Handle = types.UniTuple(Int, 2)  # see `handle`

# NumPy's errors spare a test for zero before each division. No function is called from C.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}

_Loops = Literal["scalar", "simd", "unrolled", "sums"]
_LOOPS: dict[_Loops, dict[str, Any]] = {
    "scalar": {"fastmath": False, "pipeline_class": Scalar},
    "simd": {"fastmath": False, "pipeline_class": Simd},
    "unrolled": {"fastmath": False},  # a kernel's short inner loops must go, for SIMD over lanes
    "sums": {"fastmath": {"reassoc", "contract", "nsz"}},
}

# Numba notices edits only in a function's own file, but functions inline code from this folder.
_SHARED_SOURCE = hashlib.sha256(
    b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
).digest()

# Numba numbers a function's cache files in an index that it saves without a lock. Two processes
# can take the same number, and then one loads the other's code. So whatever would make their code
# differ is part of the files' name: the system, the processor and its features, and Numba itself.
_CONTEXT: Any = cpu_target.target_context
_COMPILER = repr((_CONTEXT.codegen().magic_tuple(), numba.__version__)).encode()


def _named_after_source(function: Callable[..., Any]) -> Callable[..., Any]:
    """The cache files are named after __qualname__, so edited source finds none."""
    own_source = Path(function.__code__.co_filename).read_bytes()
    digest = hashlib.sha256(_COMPILER + _SHARED_SOURCE + own_source)
    function.__qualname__ += "_" + digest.hexdigest()[:10]
    return function


@global_compiler_lock
def _compile(function: Callable[..., Any], arguments: Any, loops: _Loops, **options: Any) -> Any:
    jit = partial(numba.njit, arguments, **_OPTIONS, **_LOOPS[loops], **options)
    # LLVM would run one vector at a time through a logarithm's long chain of dependent steps.
    vectors = 4 if loops in ("simd", "unrolled") else 0  # sums are best left to LLVM
    llvmlite.binding.set_option("gridwalk", f"-force-vector-interleave={vectors}")
    collecting = gc.isenabled()
    gc.disable()  # it would search the compiler's many objects again and again
    try:
        return jit(cache=True)(function)
    except (RuntimeError, OSError):  # nowhere to write the cache
        return jit()(function)
    finally:
        llvmlite.binding.set_option("gridwalk", "-force-vector-interleave=0")
        if collecting:
            gc.enable()


def compiled(
    *arguments: Any, sums: bool = False, simd: bool = True, allocates: bool = True
) -> Callable[[Callable[..., Any]], Any]:
    """Compile on import, so that no estimate is charged for it.

    `sums` lets SIMD reorder sums. The other two save compiling: `simd=False` is for loops that it
    cannot help, and `allocates=False` for a function that makes no arrays.
    """
    loops = "sums" if sums else "simd" if simd else "scalar"

    def decorate(function: Callable[..., Any]) -> Any:
        named = _named_after_source(function)
        dispatcher = _compile(named, arguments, loops, nogil=True, _nrt=allocates)
        if not allocates:
            refuse_returned_arrays(*dispatcher.overloads.values())
        call_by_name(dispatcher)
        return dispatcher

    return decorate


def inlined(function: Callable[..., Any]) -> Any:
    """A helper that becomes part of its compiled caller, and makes or returns no arrays.

    Keep it in this folder, or in its caller's file.
    """
    return Inlined(function, fastmath=False, _nrt=False, **_OPTIONS)


class LazyKernel:
    """A model's function, which is compiled when the first Target is made of it."""

    def __init__(self, function: Callable[..., None]) -> None:
        self._function = _named_after_source(function)
        self._code: dict[_Loops, tuple[int, Any]] = {}  # an address, and what keeps it valid
        update_wrapper(self, function)  # pyright: ignore[reportArgumentType]

    def address(self, lone: bool = False) -> int:
        """There is scalar code for a `lone` lane, which is done before a SIMD loop is set up."""
        loops = "scalar" if lone else "unrolled"
        if loops not in self._code:
            source = self._function  # a copy of it gets cache files of its own
            twin = FunctionType(source.__code__, source.__globals__, closure=source.__closure__)
            twin.__qualname__ = f"{source.__qualname__}_{loops}"
            code = _compile(twin, KERNEL_ARGUMENTS, loops, no_cpython_wrapper=True)
            self._code.setdefault(loops, (address_of(code), code))  # another thread may be first
        return self._code[loops][0]

    def __reduce__(self) -> str:
        """By name, since an address means nothing to another process."""
        return self._function.__name__


kernel = LazyKernel


def handle(function: LazyKernel | Callable[[], None], lone: bool = False) -> tuple[int, int]:
    """What `call_kernel` takes: a kernel's address, or the id of a Python function in its place.

    That function gets no arguments, and the caller must keep it alive.
    """
    return (function.address(lone), 0) if isinstance(function, LazyKernel) else (0, id(function))


def elementwise(function: Callable[[float, float], float]) -> Any:
    """For numbers or small arrays. Numba's own ufunc would compile its loop in every process."""
    of_numbers = compiled(Float, Float)(function)
    of_arrays = np.frompyfunc(of_numbers, 2, 1)
    return lambda a, b: np.asarray(of_arrays(a, b), dtype=float)[()]
