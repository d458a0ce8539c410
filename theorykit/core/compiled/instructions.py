"""Emit LLVM instructions on vectors. LLVM splits any that are wider than the processor's."""

from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba import config
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

#: An `llvmlite.ir.IRBuilder`, and a value in the code that it builds.
Builder: TypeAlias = Any
Value: TypeAlias = Any

INDEX = ir.IntType(32)


def vector_bytes() -> int:
    """Return the width of vector that suits the processor that Numba compiles for.

    That may not be this machine's processor. Numba's disk cache is keyed by the same features.
    """
    listed = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    features = listed.split(",")
    if "+avx512f" in features:
        return 64
    if binding.get_process_triple().startswith("x86") and "+avx" not in features:
        return 16
    return 32  # one of AVX's 16 registers, or two of ARM's 32


def shuffle(builder: Builder, a: Value, b: Value, picks: list[int]) -> Value:
    """Pick lanes from ``a`` followed by ``b``."""
    return builder.shuffle_vector(a, b, ir.VectorType(INDEX, len(picks))(picks))


def broadcast(builder: Builder, value: Value, lanes: int) -> Value:
    """Repeat a number in every lane."""
    zeros = ir.VectorType(value.type, lanes)(None)
    first = builder.insert_element(zeros, value, INDEX(0))
    return shuffle(builder, first, first, [0] * lanes)


def transposed(builder: Builder, rows: list[Value]) -> list[Value]:
    """Transpose a square of vectors, by repeated perfect shuffles."""
    lanes = len(rows)
    half = lanes // 2
    zips = [[start + j // 2 + j % 2 * lanes for j in range(lanes)] for start in (0, half)]
    for _ in range(half.bit_length()):
        rows = [shuffle(builder, rows[i], rows[i + half], z) for i in range(half) for z in zips]
    return rows


def call(builder: Builder, name: str, *operands: Value) -> Value:
    """Apply one of LLVM's functions, such as ``"sqrt"``, to floating vectors of one type."""
    vector = operands[0].type
    kind = ir.FunctionType(vector, [vector] * len(operands))
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), operands)


def multiply_add(builder: Builder, a: Value, b: Value, c: Value) -> Value:
    """Return a·b + c, fused if the processor can. LLVM's ``fma`` would call libm if it cannot."""
    return call(builder, "fmuladd", a, b, c)
