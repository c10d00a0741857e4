"""Two vector operations that Numba does not find by itself. They are plain LLVM, so they run on any CPU."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from landloom.core.arrays import Array

LANES = 8
RUN = 256
_LINE = 64


def class_rows(count: int, classes: int) -> Array:
    """Zeros of shape (count, class / 8, 8), starting on a cache line."""
    size = count * -(-classes // LANES) * LANES
    room = np.zeros(size + _LINE // 4, np.float32)
    skip = -room.ctypes.data % _LINE // 4
    return room[skip : skip + size].reshape(count, -(-classes // LANES), LANES)


@intrinsic
def _add_lanes(_context: Any, target: Any, to: Any, source: Any, rows: Any) -> Any:
    if not all(array.dtype == types.float32 and array.layout == "C" for array in (target, source)):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)

        def address(position: int, index: Any) -> Any:
            data = context.make_array(signature.args[position])(context, builder, arguments[position]).data
            return builder.gep(builder.bitcast(data, vector.as_pointer()), [index], source_etype=vector)

        total = builder.load(address(0, arguments[1]), align=4, typ=vector)
        for n in range(len(rows)):
            addend = builder.load(address(2, builder.extract_value(arguments[3], n)), align=4, typ=vector)
            total = builder.fadd(total, addend)
        builder.store(total, address(0, arguments[1]), align=4)

    return types.void(target, types.int64, source, types.UniTuple(types.int64, len(rows))), generate


add_lanes: Any = _add_lanes
"""In compiled code, `add_lanes(target, i, source, (j, k))` adds lanes j and k of source to lane i."""


@intrinsic
def _run_distance(_context: Any, first: Any, start: Any, second: Any, other_start: Any) -> Any:
    if not all(array.dtype == types.uint8 and array.layout == "C" for array in (first, second)):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow, wide = ir.VectorType(ir.IntType(8), RUN), ir.VectorType(ir.IntType(32), RUN)

        def run(position: int) -> Any:
            data = context.make_array(signature.args[position])(context, builder, arguments[position]).data
            address = builder.bitcast(builder.gep(data, [arguments[position + 1]]), narrow.as_pointer())
            return builder.zext(builder.load(address, align=1, typ=narrow), wide)

        def call(name: str, result: Any, *values: Any) -> Any:
            kind = ir.FunctionType(result, [value.type for value in values])
            return builder.call(
                cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{RUN}i32"), values
            )

        sizes = call("abs", wide, builder.sub(run(0), run(2)), cgutils.true_bit)
        return call("vector.reduce.add", ir.IntType(32), sizes)

    return types.int32(first, types.int64, second, types.int64), generate


run_distance: Any = _run_distance
"""In compiled code, the summed absolute differences of `RUN` bytes from a flat index in two arrays."""
