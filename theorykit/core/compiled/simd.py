"""A number type for compiled kernels that holds eight doubles, one from each of eight problems.

Code written for one problem then solves eight at once, whatever its dependencies. `vectors` views
an aligned array as such numbers; they have arithmetic, also with floats.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from theorykit.core.compiled import instructions
from theorykit.core.compiled.instructions import INDEX, Builder, Value, multiply_add
from theorykit.core.compiled.jit import Pointer

LANES = 8
Vector: TypeAlias = Any

#: `lookup` has this many polynomials an octave,
PIECES = 16
#: for arguments between these powers of two.
OCTAVES = (-128, 20)

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_WORDS = ir.VectorType(ir.IntType(64), LANES)
_FRACTION_BITS = 52  # of a double
_EXPONENT_BIAS = 1023


class _VectorType(types.Type):  # type: ignore[misc]
    pass


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


register_model(_VectorType)(_VectorModel)
_VECTOR = _VectorType("eight_doubles")


def _as_vector(context: Any, builder: Builder, value: Value, kind: Any) -> Value:
    if kind == _VECTOR:
        return value
    return instructions.broadcast(builder, context.cast(builder, value, kind, types.float64), LANES)


def _binary(instruction: Callable[[Builder, Value, Value], Value]) -> Any:
    """Make a compiled function of two vectors, either of which may be a plain number."""

    def emit(context: Any, builder: Builder, signature: Any, args: Any) -> Value:
        a = _as_vector(context, builder, args[0], signature.args[0])
        b = _as_vector(context, builder, args[1], signature.args[1])
        return instruction(builder, a, b)

    return intrinsic(lambda _, a, b: (_VECTOR(a, b), emit))


def _define_operator(name: str, instruction: str) -> None:
    """Give vectors one of Python's operators, and its in-place form."""
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))

    def select(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if _VECTOR in (a, b) else None

    for variant in (name, f"i{name}"):
        overload(getattr(operator, variant))(select)


_define_operator("add", "fadd")
_define_operator("sub", "fsub")
_define_operator("mul", "fmul")
_define_operator("truediv", "fdiv")


# Each function below takes the types of its arguments, and returns a signature and an emitter.


def _vectors(_: Any, pointer: Any) -> Any:
    """View doubles that start on a cache line as vectors."""

    def emit(context: Any, builder: Builder, signature: Any, args: Any) -> Value:
        return builder.bitcast(args[0], _DOUBLES.as_pointer())

    return types.CPointer(_VECTOR)(pointer), emit


def _filled(_: Any, value: Any) -> Any:
    """Repeat a number in every lane."""

    def emit(context: Any, builder: Builder, signature: Any, args: Any) -> Value:
        return _as_vector(context, builder, args[0], value)

    return _VECTOR(value), emit


def _widened(_: Any, pointer: Any) -> Any:
    """Load eight single-precision numbers."""

    def emit(context: Any, builder: Builder, signature: Any, args: Any) -> Value:
        start = builder.bitcast(args[0], ir.VectorType(ir.FloatType(), LANES).as_pointer())
        return builder.fpext(builder.load(start, align=4), _DOUBLES)

    return _VECTOR(pointer), emit


def _sqrt(_: Any, value: Any) -> Any:
    """Take the square root in every lane."""

    def emit(context: Any, builder: Builder, signature: Any, args: Any) -> Value:
        return instructions.call(builder, "sqrt", args[0])

    return _VECTOR(value), emit


def _lane(_: Any, value: Any, k: Any) -> Any:
    """Return the number in lane k."""

    def emit(context: Any, builder: Builder, signature: Any, args: Any) -> Value:
        return builder.extract_element(args[0], args[1])

    return types.float64(value, types.intp), emit


def _words(value: int) -> Value:
    return _WORDS([value] * LANES)


def _reals(value: float) -> Value:
    return _DOUBLES([float(value)] * LANES)


def _mantissa(builder: Builder, bits: Value) -> Value:
    """Return the doubles in [1, 2) that have the same fraction bits."""
    fraction = builder.and_(bits, _words(2**_FRACTION_BITS - 1))
    one = _words(_EXPONENT_BIAS << _FRACTION_BITS)
    return builder.bitcast(builder.or_(fraction, one), _DOUBLES)


def _lookup(_: Any, table: Any, u: Any) -> Any:
    """Return f(u) and u·f′(u), from a table with a row of eight coefficients for each piece.

    The bits of u are its piece and its place t ∈ [−1, 1) there. Eight loads and a transpose are far
    quicker than gathering each coefficient.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table, u = args
        for test, power in zip("><", OCTAVES, strict=True):  # clip u to the table's range
            limit = _reals(2.0**power)
            u = builder.select(builder.fcmp_ordered(test, u, limit), u, limit)

        bits = builder.bitcast(u, _WORDS)
        piece_bits = PIECES.bit_length() - 1
        first = _words((_EXPONENT_BIAS + OCTAVES[0]) * PIECES)
        piece = builder.sub(builder.lshr(bits, _words(_FRACTION_BITS - piece_bits)), first)
        place = _mantissa(builder, builder.shl(bits, _words(piece_bits)))
        t = multiply_add(builder, place, _reals(2), _reals(-3))

        start = builder.bitcast(table, _DOUBLES.as_pointer())
        rows = [
            builder.load(builder.gep(start, [builder.extract_element(piece, INDEX(k))]), align=8)
            for k in range(LANES)
        ]
        *coefficients, value = instructions.transposed(builder, rows)
        slope = _reals(0)
        for coefficient in reversed(coefficients):  # Horner's rule
            slope = multiply_add(builder, slope, t, value)
            value = multiply_add(builder, value, t, coefficient)
        slope = builder.fmul(slope, builder.fmul(_mantissa(builder, bits), _reals(2 * PIECES)))
        return context.make_tuple(builder, signature.return_type, [value, slope])

    return types.UniTuple(_VECTOR, 2)(table, u), emit


vectors: Callable[[Pointer], Pointer] = intrinsic(_vectors)
filled: Callable[[float], Vector] = intrinsic(_filled)
widened: Callable[[Pointer], Vector] = intrinsic(_widened)
sqrt: Callable[[Vector], Vector] = intrinsic(_sqrt)
lane: Callable[[Vector, int], float] = intrinsic(_lane)
lookup: Callable[[Pointer, Vector], tuple[Vector, Vector]] = intrinsic(_lookup)
minimum: Callable[[Vector, Vector], Vector] = _binary(  # ignores NaN
    lambda builder, a, b: instructions.call(builder, "minnum", a, b)
)
