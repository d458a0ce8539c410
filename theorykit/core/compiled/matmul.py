"""Small dense matrix operations for compiled kernels.

The network trainer and the Vecchia factorisation multiply millions of small matrices, for which a
BLAS call costs more than the arithmetic. Numba's vectoriser will not hold a tile of the result in
registers, so the tiles are spelt out with LLVM's portable vector types. Storage must be padded to
a multiple of `ROWS` rows, and of 64 bytes a row.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from theorykit.core.compiled import instructions
from theorykit.core.compiled.instructions import INDEX, Builder, Value
from theorykit.core.compiled.jit import Pointer, at, jit

ROWS = 8  # eight sums in flight keep two multiply-add units busy
_BYTES = instructions.vector_bytes()

# What `multiply` computes.
PLUS, MINUS, RELU, MASKED = range(4)

#: A matrix with contiguous rows: its first entry, and the stride from row to row.
Rows: TypeAlias = tuple[Pointer, int]
#: Any matrix: its first entry, and the strides from row to row and from column to column.
Strided: TypeAlias = tuple[Pointer, int, int]


def _lane_count(pointer_type: Any) -> int:
    return int(8 * _BYTES // pointer_type.dtype.bitwidth)


class _Registers:
    """Emit instructions on whole registers of the floating type that a pointer points at."""

    def __init__(self, context: Any, builder: Builder, pointer_type: Any) -> None:
        self.builder = builder
        self.lanes = _lane_count(pointer_type)
        self.type = ir.VectorType(context.get_value_type(pointer_type.dtype), self.lanes)
        self.zero = self.type(None)

    def step(self, pointer: Value, count: Value | int, stride: Value) -> Value:
        """Point ``count`` strides further on."""
        count = stride.type(count) if isinstance(count, int) else count
        return self.builder.gep(pointer, [self.builder.mul(count, stride)])

    def _nth(self, pointer: Value, j: int) -> Value:
        start = self.builder.bitcast(pointer, self.type.as_pointer())
        return self.builder.gep(start, [INDEX(j)])

    def load(self, pointer: Value, j: int = 0) -> Value:
        return self.builder.load(self._nth(pointer, j), align=1)

    def store(self, value: Value, pointer: Value, j: int = 0) -> None:
        self.builder.store(value, self._nth(pointer, j), align=1)

    def broadcast(self, pointer: Value) -> Value:
        return instructions.broadcast(self.builder, self.builder.load(pointer), self.lanes)

    def new_sum(self) -> Value:
        return cgutils.alloca_once_value(self.builder, self.zero)

    def accumulate(self, total: Value, a: Value, b: Value) -> None:
        updated = instructions.multiply_add(self.builder, a, b, self.builder.load(total))
        self.builder.store(updated, total)

    def where_positive(self, test: Value, value: Value) -> Value:
        positive = self.builder.fcmp_ordered(">", test, self.zero)
        return self.builder.select(positive, value, self.zero)

    def relu_of_sum(self, a: Value, b: Value) -> Value:
        total = self.builder.fadd(a, b)
        return self.where_positive(total, total)


def _tile(rows: int, vectors: int) -> Callable[..., int]:
    """Build the kernel of `multiply` for one size of tile. It returns the columns that it did."""

    def emit(context: Any, builder: Builder, signature: Any, args: Any) -> Value:
        *matrices, depth, mode = args
        (c, ldc), (s, lds), (a, ai, ak), (b, ldb) = (
            cgutils.unpack_tuple(builder, matrix) for matrix in matrices
        )
        v = _Registers(context, builder, signature.args[0][0])
        sums = {(i, j): v.new_sum() for i in range(rows) for j in range(vectors)}
        with cgutils.for_range(builder, depth) as loop:
            right = [v.load(v.step(b, loop.index, ldb), j) for j in range(vectors)]
            left = [v.broadcast(v.step(v.step(a, loop.index, ak), i, ai)) for i in range(rows)]
            for (i, j), total in sums.items():
                v.accumulate(total, left[i], right[j])
        finishes = {
            PLUS: builder.fadd,
            MINUS: builder.fsub,
            RELU: v.relu_of_sum,
            MASKED: v.where_positive,
        }
        for kind, finish in finishes.items():
            with builder.if_then(builder.icmp_signed("==", mode, mode.type(kind))):
                for (i, j), total in sums.items():
                    result = finish(v.load(v.step(s, i, lds), j), builder.load(total))
                    v.store(result, v.step(c, i, ldc), j)
        return depth.type(v.lanes * vectors)

    def typed(_: Any, C: Any, S: Any, A: Any, B: Any, depth: Any, mode: Any) -> Any:
        return types.intp(C, S, A, B, types.intp, types.intp), emit

    return intrinsic(typed)  # type: ignore[no-any-return]


_narrow = _tile(rows=ROWS, vectors=1)
_wide = _tile(rows=ROWS, vectors=2 if _BYTES == 64 else 1)  # only AVX-512 has the registers
_flat = _tile(rows=1, vectors=2)


def _lanes(_: Any, pointer: Any) -> Any:
    """Return how many of the numbers pointed at fill a register."""
    count = _lane_count(pointer)
    return types.intp(pointer), lambda context, *_: context.get_constant(types.intp, count)


def _dot(_: Any, a: Any, b: Any, count: Any) -> Any:
    """Return Σ a[i]·b[i]."""

    def emit(context: Any, builder: Builder, signature: Any, args: Any) -> Value:
        a, b, count = args
        v = _Registers(context, builder, signature.args[0])
        total = v.new_sum()
        zero = count.type(0)
        with cgutils.for_range_slice(builder, zero, count, count.type(v.lanes)) as (i, _):
            v.accumulate(total, v.load(builder.gep(a, [i])), v.load(builder.gep(b, [i])))
        rest = builder.load(total)
        half = v.lanes
        while half > 1:  # add the upper half of the lanes to the lower
            half //= 2
            lower = instructions.shuffle(builder, rest, rest, list(range(half)))
            upper = instructions.shuffle(builder, rest, rest, list(range(half, 2 * half)))
            rest = builder.fadd(lower, upper)
        return builder.extract_element(rest, zero)

    return a.dtype(a, b, types.intp), emit


def _turn(_: Any, out: Any, ldo: Any, a: Any, lda: Any) -> Any:
    """Transpose one square of registers."""

    def emit(context: Any, builder: Builder, signature: Any, args: Any) -> None:
        out, ldo, a, lda = args
        v = _Registers(context, builder, signature.args[0])
        rows = [v.load(v.step(a, i, lda)) for i in range(v.lanes)]
        for i, column in enumerate(instructions.transposed(builder, rows)):
            v.store(column, v.step(out, i, ldo))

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
def multiply(
    rows: int, columns: int, depth: int, C: Rows, S: Rows, A: Strided, B: Rows, mode: int
) -> None:
    """Set C to S + AB (PLUS), S − AB (MINUS), max(S + AB, 0) (RELU) or AB where S > 0 (MASKED).

    A is ``rows`` by ``depth``, and B is ``depth`` by ``columns``. S may be C itself, and a stride
    of zero repeats a row.
    """
    c, ldc = C
    s, lds = S
    a, ai, ak = A
    b, ldb = B
    j = 0
    while j < columns:
        right = (at(b, j), ldb)
        two_vectors = columns - j > lanes(c)
        done = columns
        for i in range(0, rows, ROWS):
            result = (at(c, i * ldc + j), ldc)
            start = (at(s, i * lds + j), lds)
            left = (at(a, i * ai), ai, ak)
            if two_vectors and rows == 1:
                done = _flat(result, start, left, right, depth, mode)
            elif two_vectors:
                done = _wide(result, start, left, right, depth, mode)
            else:
                done = _narrow(result, start, left, right, depth, mode)
        j += done
