"""Adding a row of class weights in one vector instruction. Numba does not vectorise so short a loop."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from landloom.core.arrays import Array

LANES = 8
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
