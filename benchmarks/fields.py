"""Spectra beside dense NumPy and SciPy, and exact fields beside GSTools' approximate ones."""

import resource

import harness
import numpy as np
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import cdist

import theorykit as tk


def our_spectrum(shape, side, length):
    spectrum = tk.spectrum  # imports it before the clock starts
    grid = tk.Grid(shape, side)
    seconds, s = harness.timed(lambda: spectrum(tk.Matern(0.5, length), grid), 3)
    return seconds, s.trace_sq, s.lambda_max


def dense_spectrum(shape, side, length):
    def compute():
        K = cdist(X, X)
        np.exp(np.multiply(K, -1 / length, out=K), out=K)
        return np.vdot(K, K), eigsh(K, 1, which="LA", v0=np.ones(len(K)), tol=1e-9)[0][0]

    X = tk.Grid(shape, side).points
    seconds, values = harness.timed(compute)
    return seconds, *values


def scattered(layout, dim, nu, length):
    rng = np.random.default_rng(0)
    X = rng.random((10**6, dim))
    if layout == "clustered":
        X = X[rng.integers(100, size=len(X))] + 0.02 * rng.standard_normal(X.shape)
    seconds, s = harness.timed(lambda: tk.spectrum(tk.Matern(nu, length), X))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, repr(s)


def shuffled_grid(length):
    """Treat a grid's sites as scattered, where the exact answer is known."""
    kernel = tk.Matern(0.5, length)
    grid = tk.Grid((1000, 1000))
    s = tk.spectrum(kernel, grid.points)
    exact = tk.spectrum(kernel, grid)
    return s.trace_sq / exact.trace_sq - 1, s.lambda_max / exact.lambda_max - 1, repr(s)


def our_field(nu, length):
    sample = tk.sample_field  # imports it before the clock starts
    grid = tk.Grid((512, 512))
    return harness.timed(lambda: sample(tk.Matern(nu, length), grid), 3)[0]


def gstools_field(nu, length):
    import gstools

    scale = tk.Matern(nu, length).scale_in("gstools")
    x = np.linspace(0, 1, 512)
    model = gstools.Matern(dim=2, nu=nu, len_scale=scale)
    gstools.config.NUM_THREADS = 2
    return harness.timed(lambda: gstools.SRF(model, seed=0).structured([x, x]), 2)[0]


def main():
    run = harness.in_process
    for case in [([100, 100], 1, 0.5), ([100, 100], 100, 1)]:
        ours, *our_values = run(our_spectrum, *case)
        theirs, *their_values = run(dense_spectrum, *case)
        gap = np.abs(np.divide(our_values, their_values) - 1).max()
        print(f"{case}: {ours:.4f} s, dense {theirs:.2f} s: {theirs / ours:.0f}×; apart {gap:.0e}")
    for case in [([10**6], 10**6, 10), ([1000, 1000], 1000, 3), ([100] * 3, 1, 0.5)]:
        print(f"{case}: {run(our_spectrum, *case)[0]:.2f} s")
    for case in [(0.5, 0.05), (1.5, 0.1), (0.8, 0.1), (2.5, 1)]:
        ours = run(our_field, *case)
        theirs = run(gstools_field, *case)
        print(f"field {case}: {ours:.3f} s, GSTools {theirs:.2f} s: {theirs / ours:.0f}×")
    for case in [
        ("uniform", 2, 0.5, 0.003),
        ("uniform", 2, 0.8, 0.3),
        ("clustered", 2, 1.5, 0.01),
        ("uniform", 3, 0.5, 0.02),
    ]:
        seconds, gigabytes, result = run(scattered, *case)
        print(f"{case}: {seconds:.1f} s, {gigabytes:.2f} GB, {result}")
    trace_error, top_error, result = run(shuffled_grid, 0.003)
    print(f"grid as scattered sites, errors {trace_error:.1e} and {top_error:.1e}: {result}")


if __name__ == "__main__":
    harness.run(globals())
