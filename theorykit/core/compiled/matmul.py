"""Small dense matrix operations for compiled kernels.

The network trainer and the Vecchia factorisation multiply millions of small matrices, for which a
BLAS call costs more than the arithmetic. Numba's vectoriser will not hold a tile of the result in
registers, so the tiles are spelt out with LLVM's portable vector types. Storage must be padded to
a multiple of `ROWS` rows, and of 64 bytes a row.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from theorykit.core.compiled.jit import Pointer, at, jit

ROWS = 8  # eight sums in flight keep two multiply-add units busy
_WIDE = bool(binding.get_host_cpu_features().get("avx512f"))  # 32 registers of 64 bytes
_BYTES = 64 if _WIDE else 32

# What `multiply` computes.
PLUS, MINUS, RELU, MASKED = range(4)


class _Vectors:
    """Emit instructions on whole registers of one floating type."""

    def __init__(self, context: Any, builder: Any, pointer: Any) -> None:
        self.builder, bits = builder, pointer.dtype.bitwidth
        self.lanes = 8 * _BYTES // bits
        self.type = ir.VectorType(context.get_value_type(pointer.dtype), self.lanes)
        self.zero = self.type(None)
        self._fma = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(self.type, [self.type] * 3),
            f"llvm.fmuladd.v{self.lanes}f{bits}",
        )

    def step(self, pointer: Any, count: Any, stride: Any) -> Any:
        count = stride.type(count) if isinstance(count, int) else count
        return self.builder.gep(pointer, [self.builder.mul(count, stride)])

    def _nth(self, pointer: Any, j: int) -> Any:
        start = self.builder.bitcast(pointer, self.type.as_pointer())
        return self.builder.gep(start, [ir.IntType(32)(j)])

    def load(self, pointer: Any, j: int = 0) -> Any:
        return self.builder.load(self._nth(pointer, j), align=1)

    def store(self, value: Any, pointer: Any, j: int = 0) -> None:
        self.builder.store(value, self._nth(pointer, j), align=1)

    def shuffle(self, a: Any, b: Any, picks: list[int]) -> Any:
        return self.builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(picks))(picks))

    def broadcast(self, pointer: Any) -> Any:
        one = self.builder.insert_element(self.zero, self.builder.load(pointer), ir.IntType(32)(0))
        return self.shuffle(one, one, [0] * self.lanes)

    def accumulate(self, total: Any, a: Any, b: Any) -> None:
        self.builder.store(self.builder.call(self._fma, [a, b, self.builder.load(total)]), total)

    def where_positive(self, test: Any, value: Any) -> Any:
        positive = self.builder.fcmp_ordered(">", test, self.zero)
        return self.builder.select(positive, value, self.zero)


def _tile(rows: int, vectors: int) -> Callable[..., int]:
    """Build the kernel of `multiply` for one size of tile. It returns the columns that it did."""

    def typed(_: Any, c: Any, ldc: Any, s: Any, lds: Any, a: Any, ai: Any, ak: Any,
              b: Any, ldb: Any, depth: Any, mode: Any) -> Any:  # fmt: skip
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            c, ldc, s, lds, a, ai, ak, b, ldb, depth, mode = args
            v = _Vectors(context, builder, signature.args[0])
            cells = [(i, j) for i in range(rows) for j in range(vectors)]
            sums = {cell: cgutils.alloca_once_value(builder, v.zero) for cell in cells}
            with cgutils.for_range(builder, depth) as loop:
                right = [v.load(v.step(b, loop.index, ldb), j) for j in range(vectors)]
                left = [v.broadcast(v.step(v.step(a, loop.index, ak), i, ai)) for i in range(rows)]
                for (i, j), total in sums.items():
                    v.accumulate(total, left[i], right[j])
            finishes: dict[int, Callable[[Any, Any], Any]] = {
                PLUS: builder.fadd,
                MINUS: builder.fsub,
                RELU: lambda S, AB: v.where_positive(*[builder.fadd(S, AB)] * 2),
                MASKED: v.where_positive,
            }
            for kind, finish in finishes.items():
                with builder.if_then(builder.icmp_signed("==", mode, mode.type(kind))):
                    for (i, j), total in sums.items():
                        result = finish(v.load(v.step(s, i, lds), j), builder.load(total))
                        v.store(result, v.step(c, i, ldc), j)
            return depth.type(v.lanes * vectors)

        i = types.intp
        return i(c, i, s, i, a, i, i, b, i, i, i), emit

    return intrinsic(typed)  # type: ignore[no-any-return]


_narrow, _wide, _flat = _tile(ROWS, 1), _tile(ROWS, 2 if _WIDE else 1), _tile(1, 2)


def _lanes(_: Any, pointer: Any) -> Any:
    count = 8 * _BYTES // pointer.dtype.bitwidth
    return types.intp(pointer), lambda context, *_: context.get_constant(types.intp, count)


def _dot(_: Any, a: Any, b: Any, count: Any) -> Any:
    """Return Σ a[i]·b[i]."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        v, (a, b, count) = _Vectors(context, builder, signature.args[0]), args
        total, zero = cgutils.alloca_once_value(builder, v.zero), count.type(0)
        with cgutils.for_range_slice(builder, zero, count, count.type(v.lanes)) as (i, _):
            v.accumulate(total, v.load(builder.gep(a, [i])), v.load(builder.gep(b, [i])))
        rest, half = builder.load(total), v.lanes
        while half := half // 2:
            parts = (v.shuffle(rest, rest, [*range(k, k + half)]) for k in (0, half))
            rest = builder.fadd(*parts)
        return builder.extract_element(rest, zero)

    return a.dtype(a, b, types.intp), emit


def _turn(_: Any, out: Any, ldo: Any, a: Any, lda: Any) -> Any:
    """Transpose one square of registers, by repeated perfect shuffles."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        v, (out, ldo, a, lda) = _Vectors(context, builder, signature.args[0]), args
        rows, half = [v.load(v.step(a, i, lda)) for i in range(v.lanes)], v.lanes // 2
        zips = [[k + j // 2 + j % 2 * v.lanes for j in range(v.lanes)] for k in (0, half)]
        for _ in range(half.bit_length()):
            rows = [v.shuffle(rows[i], rows[i + half], z) for i in range(half) for z in zips]
        for i, row in enumerate(rows):
            v.store(row, v.step(out, i, ldo))

    return types.void(out, types.intp, a, types.intp), emit


lanes: Callable[[Pointer], int] = intrinsic(_lanes)
dot: Callable[[Pointer, Pointer, int], float] = intrinsic(_dot)
_turn_square: Callable[..., None] = intrinsic(_turn)


@jit
def transpose(out: Pointer, a: Pointer, rows: int, columns: int) -> None:
    """Transpose a contiguous matrix, both of whose sides are padded to 64 bytes."""
    for i in range(0, rows, lanes(a)):
        for j in range(0, columns, lanes(a)):
            _turn_square(at(out, j * rows + i), rows, at(a, i * columns + j), columns)


@jit
def multiply(rows: int, columns: int, depth: int, c: Pointer, ldc: int, s: Pointer, lds: int,
             a: Pointer, ai: int, ak: int, b: Pointer, ldb: int, mode: int) -> None:  # fmt: skip
    """Set C to S + AB (PLUS), S − AB (MINUS), max(S + AB, 0) (RELU) or AB where S > 0 (MASKED).

    A[i, k] is ``a[i * ai + k * ak]``; the other matrices have contiguous rows ``ld*`` apart. S may
    be C itself, and a stride of zero repeats a row.
    """
    j = 0
    while j < columns:
        B, two, done = at(b, j), columns - j > lanes(c), columns
        for i in range(0, rows, ROWS):
            C, S, A = at(c, i * ldc + j), at(s, i * lds + j), at(a, i * ai)
            if two and rows == 1:
                done = _flat(C, ldc, S, lds, A, ai, ak, B, ldb, depth, mode)
            elif two:
                done = _wide(C, ldc, S, lds, A, ai, ak, B, ldb, depth, mode)
            else:
                done = _narrow(C, ldc, S, lds, A, ai, ak, B, ldb, depth, mode)
        j += done
