"""The compiled kernels give the same answers on a processor without wide vectors.

Each test runs this file as a script with ``NUMBA_CPU_NAME=generic``, and compares what that
computes with what this process does.
"""

import importlib
import os
import pickle
import platform
import re
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.registry import cpu_target
from numba.extending import is_jitted

import theorykit as tk
from theorykit.core.compiled import matmul, simd
from theorykit.core.compiled.jit import at, jit
from theorykit.core.memory import aligned_zeros

ON_X86 = platform.machine().lower() in ("x86_64", "amd64")
SIDE = 48  # of the matrices: an odd number of the widest vectors of singles


def on_generic_cpu(function, folder):
    """Return the result of one of this file's functions, from a process with generic kernels."""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    environment.pop("NUMBA_CPU_FEATURES", None)  # it would bring the wide vectors back
    file = folder / "result.pickle"
    subprocess.run([sys.executable, __file__, function.__name__, file], env=environment, check=True)
    (_, name, features), result = pickle.loads(file.read_bytes())
    assert (name, features) == ("generic", "")
    return result


@jit
def multiply_add(a, b, c):
    return a * b + c


def is_fused():
    """Tell whether a kernel that goes through the disk cache rounds a·b + c only once."""
    return multiply_add(1 + 2.0**-30, 1 - 2.0**-30, -1.0) != 0


@numba.njit  # with no cache, so that its assembly can be read
def lane_operations(table, u, singles, out):
    x = simd.vectors(at(u, 0))[0]
    value, slope = simd.lookup(at(table, 0), x)
    mixed = simd.minimum(simd.sqrt(x), simd.widened(at(singles, 0))) * x + simd.filled(2.0) / x
    for k in range(simd.LANES):
        out[0, k] = simd.lane(value, k)
        out[1, k] = simd.lane(slope, k)
        out[2, k] = simd.lane(mixed - 1.0, k)


@numba.njit
def matrix_operations(A, B, rows, mode, C, turned):
    """Update C in place with AB, transpose A, and return the dot product of A's and B's entries."""
    a, b = at(A, 0), at(B, 0)
    n = len(A)
    c = (at(C, 0), n)
    matmul.multiply(rows, n, n, C=c, S=c, A=(a, n, 1), B=(b, n), mode=mode)
    matmul.transpose(at(turned, 0), a, n, n)
    return matmul.dot(a, b, n * n)


def lane_errors(rng):
    """Return the errors of the eight-lane operations, against NumPy."""
    # Every piece of the table holds the same polynomial, in the place t within the piece.
    polynomial = np.polynomial.Polynomial(rng.random(simd.LANES))
    low, high = simd.OCTAVES
    table = np.tile(polynomial.coef, (high - low) * simd.PIECES + 1)
    u = aligned_zeros(simd.LANES)
    u[:] = rng.uniform(0.1, 9, simd.LANES)
    singles = rng.uniform(0, 3, simd.LANES).astype(np.float32)
    found = np.empty((3, simd.LANES))
    lane_operations(table, u, singles, found)

    mantissa = 2 * np.frexp(u)[0]
    t = 2 * (simd.PIECES * mantissa % 1) - 1
    slope = polynomial.deriv()(t) * 2 * simd.PIECES * mantissa
    expected = np.array([polynomial(t), slope, np.minimum(u**0.5, singles) * u + 2 / u - 1])
    return np.abs(found - expected).max(axis=1) / np.abs(expected).max(axis=1)


def matrix_errors(rng, dtype):
    """Return the errors of the matrix operations, against NumPy, in units of round-off."""
    A, B, S = rng.uniform(-1, 1, (3, SIDE, SIDE)).astype(dtype)
    expected = {
        matmul.PLUS: S + A @ B,
        matmul.MINUS: S - A @ B,
        matmul.RELU: np.maximum(S + A @ B, 0),
        matmul.MASKED: np.where(S > 0, A @ B, 0),
    }
    errors = []
    for mode, product in expected.items():
        for rows in (1, SIDE):
            C = S.copy()
            turned = np.empty_like(A)
            dot = matrix_operations(A, B, rows, mode, C, turned)
            errors.append(np.abs(C - product)[:rows].max() / SIDE)
            errors.append(np.abs(turned - A.T).max())
            errors.append(abs(dot - np.vdot(A, B)) / SIDE**2)
    return np.array(errors) / np.finfo(dtype).eps


def primitives():
    rng = np.random.default_rng(0)
    errors = [
        *lane_errors(rng) / np.finfo(float).eps,
        *matrix_errors(rng, np.float32),
        *matrix_errors(rng, np.float64),
    ]
    kernels = (lane_operations, matrix_operations)
    assembly = "".join(code for kernel in kernels for code in kernel.inspect_asm().values())
    return errors, assembly, is_fused()


def test_vector_primitives(tmp_path):
    is_fused()  # puts this processor's code in the cache, which the other process shares
    errors, assembly, fused = on_generic_cpu(primitives, tmp_path)
    assert np.max(errors) < 8
    assert not re.search(r"\bfmaf?\b", assembly)  # libm's, which is slow
    if ON_X86:
        assert "xmm" in assembly
        assert not re.search(r"%[yz]mm|vfm", assembly)
        assert not fused


def public_results():
    """Return results by name, each with the relative error that rounding explains."""
    rng = np.random.default_rng(0)
    X = rng.random((300, 3))
    y = np.sin(4 * X[:, 0]) + X[:, 1] + 0.2 * rng.standard_normal(300)
    new = rng.random((10, 3))
    grid = tk.Grid((6, 10, 5)).points
    kernel = tk.Matern(1.3, length_scale=0.4)
    fixed = {"kernel": kernel, "noise_variance": 0.05, "tune": False}
    training = {"l1": 1e-4, "epochs": 4, "random_state": 0}
    many = rng.random((3000, 2))  # enough for LocalPolynomial's lattice
    on_lattice = tk.LocalPolynomial().fit(many, np.sin(4 * many[:, 0]) + np.resize(y, 3000))

    def moments(model, sites=X):
        return model.fit(sites, y).predict(new, return_std=True)

    def means(model):
        return model.fit(X, y).predict(new)

    law = tk.kriging_weights(kernel, 1e-3 * X[:8], 1e-3 * new[0])
    deep = tk.DeepVecchiaGP("h(g(x1, x2, x3), g(x1))", n_sweeps=20, random_state=0)
    return {
        "ExactGP": (moments(tk.ExactGP(**fixed)), 1e-11),
        "NNGP": (moments(tk.NNGP(latent=False, **fixed)), 1e-11),
        "latent NNGP": (moments(tk.NNGP(latent=True, **fixed)), 1e-10),
        "draws": (tk.NNGP(latent=True, **fixed).fit(X, y).sample_posterior(new), 1e-10),
        "NormingGP": (moments(tk.NormingGP(**fixed)), 1e-10),
        "NormingGP on a grid": (moments(tk.NormingGP(**fixed), grid), 1e-10),
        "NadarayaWatson": (means(tk.NadarayaWatson()), 1e-11),
        "LocalPolynomial": (means(tk.LocalPolynomial()), 1e-8),
        "LocalPolynomial on a lattice": (on_lattice.predict(many), 1e-8),
        "kriging_weights": ([*law.weights, law.variance], 1e-11),
        "Fourier member": (tk.Holder(1, 3).sample(0)(new), 1e-11),
        "spline member": (tk.Holder(1, 3).sample(0, family="spline")(new), 1e-11),
        # Searches, iterations and chains amplify the last bit.
        "tuned NNGP": (moments(tk.NNGP(latent=True, estimate_nu=True, per_axis=True)), 1e-5),
        "IterativeGP": (means(tk.IterativeGP(**fixed)), 1e-6),
        "DeepVecchiaGP": (moments(deep), 1e-6),
        "WarpedGP": (moments(tk.WarpedGP(n_neighbors=8, n_sweeps=20, random_state=0)), 1e-6),
        # Networks have single precision. A second layer starts with its kinks on data points, where
        # rounding decides the gradient: changing X in its last bit moves this fit by up to 2·10⁻³.
        "shallow SparseReLU": (means(tk.SparseReLU([24], **training)), 1e-4),
        "deep SparseReLU": (means(tk.SparseReLU([24, 24], **training)), 1e-2),
    }


def uncompiled_kernels():
    """List the package's kernels that nothing in this process has needed."""
    package = Path(tk.__file__).parent
    unused = []
    for file in package.rglob("*.py"):
        if "@jit" in file.read_text(encoding="utf-8"):
            parts = file.relative_to(package.parent).with_suffix("").parts
            members = vars(importlib.import_module(".".join(parts)))
            unused += [name for name, k in members.items() if is_jitted(k) and not k.signatures]
    return unused


def all_kernels():
    return public_results(), uncompiled_kernels()


@pytest.mark.slow
def test_every_kernel(tmp_path, monkeypatch):
    ours = public_results()
    # A cached kernel would hide the use of those that it calls.
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    generic, unused = on_generic_cpu(all_kernels, tmp_path)
    assert unused == []
    for name, (expected, tolerance) in ours.items():
        found, _ = generic[name]
        error = np.abs(np.subtract(found, expected)).max() / np.abs(expected).max()
        print(f"{name}: {error:.1e}")
        assert error <= tolerance, name


if __name__ == "__main__":
    _, function_name, result_file = sys.argv
    outcome = globals()[function_name]()
    target = cpu_target.target_context.codegen().magic_tuple()
    Path(result_file).write_bytes(pickle.dumps((target, outcome)))
