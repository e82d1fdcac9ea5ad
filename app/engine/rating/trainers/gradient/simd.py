"""Arithmetic on pairs of rows, a cache line at a time.

A plain Numba loop over a short row spends longer on checking for overlap and for a remainder
than on the sums. Rows that are padded to whole cache lines need neither, so these functions
are written in LLVM's portable vectors. They can be called from kernels only.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from app.records import Floats

LANES = 16  # float32 values in a cache line
_LINE_BYTES = 4 * LANES
_FUSED = ("contract",)


def aligned(vectors: Floats) -> Floats:
    """A copy of (rows, width) whose rows start on a cache line and are padded with zeros."""
    rows, width = vectors.shape
    padded = -(-width // LANES) * LANES
    memory = np.zeros(rows * padded + LANES, np.float32)
    offset = -memory.ctypes.data % _LINE_BYTES // 4
    copy = memory[offset : offset + rows * padded].reshape(rows, padded)
    copy[:, :width] = vectors
    return copy


def as_rows(vectors: Floats) -> Any:
    """An `aligned` array as (rows,) records, which the functions below take.

    The width is then a part of the type, so their loops unroll; each width compiles once.
    """
    return vectors.view([("lanes", np.float32, vectors.shape[1])]).ravel()


def _dot(_: Any, left: Any, left_row: Any, right: Any, right_row: Any) -> Any:
    """`left[left_row] · right[right_row]`"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lines, left_line = _row(context, builder, signature, arguments, 0)
        _, right_line = _row(context, builder, signature, arguments, 2)
        total = cgutils.alloca_once_value(builder, _line_type()(None))
        with cgutils.for_range(builder, lines) as loop:
            x, y = (builder.load(line(loop.index)) for line in (left_line, right_line))
            product = builder.fmul(x, y, flags=_FUSED)
            builder.store(builder.fadd(builder.load(total), product, flags=_FUSED), total)
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _line_type()])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        add_up = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(add_up, [ir.FloatType()(0), builder.load(total)], fastmath=["reassoc"])

    return types.float32(left, left_row, right, right_row), emit


def _move_pair(
    _: Any, left: Any, left_row: Any, right: Any, right_row: Any, a: Any, b: Any, c: Any, d: Any
) -> Any:
    """`x, y = a × x + b × y, c × y + d × x`, for `left[left_row]` and `right[right_row]`"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lines, left_line = _row(context, builder, signature, arguments, 0)
        _, right_line = _row(context, builder, signature, arguments, 2)
        a, b, c, d = (_repeated(builder, value) for value in arguments[4:])
        with cgutils.for_range(builder, lines) as loop:
            to_x, to_y = left_line(loop.index), right_line(loop.index)
            x, y = builder.load(to_x), builder.load(to_y)
            for keep, own, step, other, to in (a, x, b, y, to_x), (c, y, d, x, to_y):
                kept = builder.fmul(keep, own, flags=_FUSED)
                moved = builder.fmul(step, other, flags=_FUSED)
                builder.store(builder.fadd(moved, kept, flags=_FUSED), to)
        return context.get_dummy_value()

    return types.void(left, left_row, right, right_row, *[types.float32] * 4), emit


def _prefetch(_: Any, vectors: Any, row: Any) -> Any:
    """Ask for `vectors[row]` to be brought into the cache, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lines, line = _row(context, builder, signature, arguments, 0)
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [_line_type().as_pointer(), number, number, number])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_write, keep_close, is_data = number(1), number(3), number(1)
        with cgutils.for_range(builder, lines) as loop:
            builder.call(fetch, [line(loop.index), to_write, keep_close, is_data])
        return context.get_dummy_value()

    return types.void(vectors, row), emit


dot = intrinsic(_dot)
prefetch = intrinsic(_prefetch)
move_pair = intrinsic(_move_pair)


def _line_type() -> Any:
    return ir.VectorType(ir.FloatType(), LANES)


def _row(context: Any, builder: Any, signature: Any, arguments: Any, at: int) -> tuple[Any, Any]:
    """For the array and row at `arguments[at:]`: its count of lines, and the address of each."""
    array = context.make_array(signature.args[at])(context, builder, arguments[at])
    row = context.cast(builder, arguments[at + 1], signature.args[at + 1], types.intp)
    lines = row.type(signature.args[at].dtype.size // _LINE_BYTES)
    data = builder.bitcast(array.data, _line_type().as_pointer())
    first = builder.gep(data, [builder.mul(row, lines)])
    return lines, lambda line: builder.gep(first, [line])


def _repeated(builder: Any, value: Any) -> Any:
    line = builder.insert_element(_line_type()(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(line, line, ir.VectorType(ir.IntType(32), LANES)(None))
