"""A register-tiled matrix product for compiled kernels.

The network trainer and the Vecchia factorisation multiply millions of small matrices, for which a
BLAS call costs more than the arithmetic. Numba's vectoriser will not hold a tile of the result in
registers, so the tile is spelt out with LLVM's portable vector types.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from theorykit.core.jit import Pointer, at, jit

ROWS = 8  # eight sums in flight keep two multiply-add units busy
_BYTES = 64 if binding.get_host_cpu_features().get("avx512f") else 32


def _tile(_: Any, c: Any, ldc: Any, s: Any, lds: Any, a: Any, ai: Any, ak: Any,
          b: Any, ldb: Any, depth: Any, minus: Any) -> Any:  # fmt: skip
    """Compute ROWS rows and one vector of columns of `multiply`; return the vector's length."""
    bits = c.dtype.bitwidth
    lanes = 8 * _BYTES // bits

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        c, ldc, s, lds, a, ai, ak, b, ldb, depth, minus = args
        vector = ir.VectorType(context.get_value_type(signature.args[0].dtype), lanes)
        fma = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{lanes}f{bits}"
        )
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)

        def step(pointer: Any, count: Any, stride: Any) -> Any:
            count = stride.type(count) if isinstance(count, int) else count
            return builder.gep(pointer, [builder.mul(count, stride)])

        def row(*where: Any) -> Any:
            return builder.bitcast(step(*where), vector.as_pointer())

        def signed(value: Any) -> Any:
            return builder.select(minus, builder.fneg(value), value)

        sums = [
            cgutils.alloca_once_value(builder, signed(builder.load(row(s, i, lds), align=1)))
            for i in range(ROWS)
        ]
        with cgutils.for_range(builder, depth) as loop:
            right = builder.load(row(b, loop.index, ldb), align=1)
            for i, total in enumerate(sums):
                entry = builder.load(step(step(a, loop.index, ak), i, ai))
                left = builder.insert_element(vector(ir.Undefined), entry, ir.IntType(32)(0))
                left = builder.shuffle_vector(left, left, zeros)
                builder.store(builder.call(fma, [left, right, builder.load(total)]), total)
        for i, total in enumerate(sums):
            builder.store(signed(builder.load(total)), row(c, i, ldc), align=1)
        return depth.type(lanes)

    i = types.intp
    signature = i(c, i, s, i, a, i, i, b, i, i, types.boolean)
    return signature, emit


tile: Callable[..., int] = intrinsic(_tile)


@jit
def multiply(rows: int, columns: int, depth: int, c: Pointer, ldc: int, s: Pointer, lds: int,
             a: Pointer, ai: int, ak: int, b: Pointer, ldb: int, minus: bool) -> None:  # fmt: skip
    """Set C = S + AB, or S − AB.

    A[i, k] is ``a[i * ai + k * ak]``; the other matrices have contiguous rows ``ld*`` apart. S may
    be C itself, and a stride of zero repeats a row. Storage must be padded to a multiple of ROWS
    rows and of 64 bytes a row.
    """
    for i in range(0, rows, ROWS):
        j = 0
        while j < columns:
            j += tile(at(c, i * ldc + j), ldc, at(s, i * lds + j), lds, at(a, i * ai), ai, ak,
                      at(b, j), ldb, depth, minus)  # fmt: skip
