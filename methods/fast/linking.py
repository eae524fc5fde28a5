"""Have Numba turn each function into machine code once, and into no more of it than is needed.

Left alone, it optimises and emits a function for itself, and again inside each caller, and each
caller's caller. This file reaches into Numba's compiler to stop that.
"""

import copy
from typing import Any

import llvmlite.binding
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _LeanLibrary(JITCodeLibrary):
    """No loop is unrolled. Where loops are short or bound by arithmetic, that only adds code."""

    simd = True

    def _optimize_final_module(self) -> None:
        tuning = llvmlite.binding.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization = tuning.loop_interleaving = self.simd
        tuning.loop_unrolling = tuning.slp_vectorization = False
        builder = llvmlite.binding.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _ScalarLibrary(_LeanLibrary):
    simd = False


class _UnfinishedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """That is done in its caller."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class Simd(Compiler):
    """Numba's pipeline, with the library that turns its output into machine code replaced."""

    library: type[JITCodeLibrary] = _LeanLibrary

    def define_pipelines(self) -> Any:
        state: Any = self.state
        state.library = self.library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.flags.no_compile = self.library is _UnfinishedLibrary
        return super().define_pipelines()


class Scalar(Simd):
    library = _ScalarLibrary


class _Unfinished(Simd):
    library = _UnfinishedLibrary


class Inlined(CPUDispatcher):
    """A function with no machine code of its own. Python runs it as Python."""

    def __init__(self, function: Any, **options: Any) -> None:
        options |= {"nopython": True, "forceinline": True, "no_cpython_wrapper": True}
        super().__init__(function, {}, options, _Unfinished)

    def add_overload(self, cres: Any) -> None:
        refuse_returned_arrays(cres)
        key = object()  # Numba files a function under its entry point, and this has none
        self.targetctx.insert_user_function(key, cres.fndesc, [cres.library])
        self.overloads[tuple(cres.signature.args)] = cres._replace(entry_point=key)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.py_func(*arguments, **keywords)


def refuse_returned_arrays(result: Any) -> None:
    """For code that counts no references: its caller would free such an array once too often."""

    def has_array(kind: Any) -> bool:
        members: Any = kind if isinstance(kind, types.BaseTuple) else ()
        return isinstance(kind, types.Array) or any(map(has_array, members))

    if has_array(result.signature.return_type):
        raise TypeError(f"{result.fndesc.qualname} must not return an array")


def address_of(dispatcher: Any) -> int:
    [result] = dispatcher.overloads.values()
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


def call_by_name(dispatcher: Any) -> None:
    """Compiled callers will call this function's code, and hold no copy of it.

    Its name is the same in every process, as its address is not, so they can still be cached.
    """
    [result] = dispatcher.overloads.values()
    declared = copy.copy(result.fndesc)
    declared.mangled_name = f"{dispatcher.__module__}.{dispatcher.__name__}"
    llvmlite.binding.add_symbol(declared.mangled_name, address_of(dispatcher))
    dispatcher.targetctx.remove_user_function(result.entry_point)
    dispatcher.targetctx.insert_user_function(result.entry_point, declared)
