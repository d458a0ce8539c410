"""A number type for compiled kernels that holds eight doubles, one from each of eight problems.

Code written for one problem then solves eight at once, whatever its dependencies. `vectors` views
an aligned array as such numbers; they have arithmetic, also with floats.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from theorykit.core.compiled.jit import Pointer

LANES = 8
Vector: TypeAlias = Any

#: `lookup` has this many polynomials an octave, for arguments between these powers of two.
PIECES, OCTAVES = 16, (-128, 20)

_DOUBLES, _WORDS = (ir.VectorType(t, LANES) for t in (ir.DoubleType(), ir.IntType(64)))
_INDEX = ir.IntType(32)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


register_model(_VectorType)(_VectorModel)
_VECTOR = _VectorType("eight_doubles")


def _shuffle(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INDEX, LANES)(picks))


def _call(builder: Any, name: str, *args: Any) -> Any:
    kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(args))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, args)


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _VECTOR:
        return value
    value = context.cast(builder, value, kind, types.float64)
    one = builder.insert_element(_DOUBLES(None), value, _INDEX(0))
    return _shuffle(builder, one, one, [0] * LANES)


def _binary(instruction: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (_widen(context, builder, *pair) for pair in zip(args, signature.args, strict=True))
        if instruction == "minnum":
            return _call(builder, instruction, a, b)
        return getattr(builder, instruction)(a, b, flags=["contract"])

    return intrinsic(lambda _, a, b: (_VECTOR(a, b), emit))


def _define(name: str, instruction: str) -> None:
    apply = _binary(instruction)

    def select(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if _VECTOR in (a, b) else None

    for variant in (name, f"i{name}"):
        overload(getattr(operator, variant))(select)


for _pair in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(*_pair)


def _vectors(_: Any, pointer: Any) -> Any:
    """View doubles that start on a cache line as vectors."""
    kind = types.CPointer(_VECTOR)
    return kind(pointer), lambda c, b, s, args: b.bitcast(args[0], _DOUBLES.as_pointer())


def _filled(_: Any, value: Any) -> Any:
    """Repeat a number in every lane."""
    return _VECTOR(value), lambda c, b, s, args: _widen(c, b, args[0], value)


def _widened(_: Any, pointer: Any) -> Any:
    """Load eight single-precision numbers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = builder.bitcast(args[0], ir.VectorType(ir.FloatType(), LANES).as_pointer())
        return builder.fpext(builder.load(start, align=4), _DOUBLES)

    return _VECTOR(pointer), emit


def _sqrt(_: Any, value: Any) -> Any:
    return _VECTOR(value), lambda c, b, s, args: _call(b, "sqrt", *args)


def _lane(_: Any, value: Any, k: Any) -> Any:
    return types.float64(value, types.intp), lambda c, b, s, args: b.extract_element(*args)


def _lookup(_: Any, table: Any, u: Any) -> Any:
    """Return f(u) and u·f′(u), from a table with a row of eight coefficients for each piece.

    The bits of u are its piece and its place t ∈ [−1, 1) there. Eight loads and a transpose are far
    quicker than gathering each coefficient.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def words(value: int) -> Any:
            return _WORDS([value] * LANES)

        def reals(value: float) -> Any:
            return _DOUBLES([float(value)] * LANES)

        def mantissa(bits: Any) -> Any:
            bits = builder.or_(builder.and_(bits, words(2**52 - 1)), words(1023 << 52))
            return builder.bitcast(bits, _DOUBLES)

        u, extra = args[1], PIECES.bit_length() - 1
        for test, power in zip("><", OCTAVES, strict=True):
            limit = reals(2.0**power)
            u = builder.select(builder.fcmp_ordered(test, u, limit), u, limit)
        bits = builder.bitcast(u, _WORDS)
        first = words((1023 + OCTAVES[0]) * PIECES)
        piece = builder.sub(builder.lshr(bits, words(52 - extra)), first)
        t = _call(
            builder, "fmuladd", mantissa(builder.shl(bits, words(extra))), reals(2), reals(-3)
        )
        start = builder.bitcast(args[0], _DOUBLES.as_pointer())
        rows = [
            builder.load(builder.gep(start, [builder.extract_element(piece, _INDEX(k))]), align=8)
            for k in range(LANES)
        ]
        zips = [[k + j // 2 + j % 2 * LANES for j in range(LANES)] for k in (0, 4)]
        for _ in range(3):
            rows = [_shuffle(builder, rows[i], rows[i + 4], z) for i in range(4) for z in zips]
        value, slope = rows[-1], reals(0)
        for row in rows[-2::-1]:
            slope = _call(builder, "fmuladd", slope, t, value)
            value = _call(builder, "fmuladd", value, t, row)
        slope = builder.fmul(slope, builder.fmul(mantissa(bits), reals(2 * PIECES)))
        return context.make_tuple(builder, signature.return_type, [value, slope])

    return types.UniTuple(_VECTOR, 2)(table, u), emit


vectors: Callable[[Pointer], Pointer] = intrinsic(_vectors)
filled: Callable[[float], Vector] = intrinsic(_filled)
widened: Callable[[Pointer], Vector] = intrinsic(_widened)
sqrt: Callable[[Vector], Vector] = intrinsic(_sqrt)
lane: Callable[[Vector, int], float] = intrinsic(_lane)
lookup: Callable[[Pointer, Vector], tuple[Vector, Vector]] = intrinsic(_lookup)
minimum: Callable[[Vector, Vector], Vector] = _binary("minnum")  # ignores NaN
