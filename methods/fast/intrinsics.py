"""Two things that compiled code needs, and that can be said only in LLVM's own terms."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import KERNEL_ARGUMENTS, Handle


def _call_kernel(_typing: Any, kernel: Any, theta: Any, data: Any, constants: Any, out: Any) -> Any:
    """Run the kernel with this `jit.handle`. What it raises reaches the Python caller."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        address, python_id = cgutils.unpack_tuple(builder, values[0])
        convention, signature = context.call_conv, (types.none, KERNEL_ARGUMENTS)
        with builder.if_else(cgutils.is_null(builder, address)) as (in_python, compiled):
            with compiled:
                pointer = convention.get_function_type(*signature).as_pointer()
                function = builder.inttoptr(address, pointer)
                status, _ = convention.call_function(builder, function, *signature, values[1:])
                with cgutils.if_unlikely(builder, status.is_error):
                    convention.return_status_propagate(builder, status)
            with in_python:
                python = context.get_python_api(builder)
                lock = python.gil_ensure()
                result = python.call_function_objargs(builder.inttoptr(python_id, python.pyobj), [])
                python.decref(result)
                python.gil_release(lock)
                with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
                    convention.return_exc(builder)

    return types.none(Handle, *KERNEL_ARGUMENTS), generate


def _one_lane(_typing: Any, arrays: Any) -> Any:
    """An array whose last axis has length 1, or a tuple of such. The compiler now knows it too."""

    def told(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if not isinstance(kind, types.Array):
            members = zip(kind, cgutils.unpack_tuple(builder, value))
            return context.make_tuple(builder, kind, [told(context, builder, *m) for m in members])
        array = context.make_array(kind)(context, builder, value)
        array.shape = builder.insert_value(array.shape, ir.IntType(64)(1), kind.ndim - 1)
        return array._getvalue()

    return arrays(arrays), lambda context, builder, _, values: told(
        context, builder, arrays, *values
    )


call_kernel: Any = intrinsic(_call_kernel)
one_lane: Any = intrinsic(_one_lane)
