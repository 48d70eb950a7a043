"""Growing arrays, and two machine instructions that Numba has no name for."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from priorly.base.arrays import Array

# How many entries ahead a loop asks for the memory that it will need.
AHEAD = 12


def grown(array: Array, least: int, used: int) -> Array:
    """The first `used` rows, then zeros, up to a power of two that is at least `least`."""
    larger = np.zeros((1 << (least - 1).bit_length(), *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [context.cast(builder, arguments[1], signature.args[1], types.intp)])


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array.flat[index]` into the cache. It is harmless out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # To read, to keep, as data.
        return context.get_dummy_value()

    return types.void(array, index), generate


@intrinsic  # type: ignore[untyped-decorator]
def eight_bytes(_: Any, array: Any, index: Any) -> Any:
    """The bytes from any index, as one unsigned number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, arguments), ir.IntType(64).as_pointer())
        return builder.load(address, align=1)

    return types.uint64(array, index), generate
