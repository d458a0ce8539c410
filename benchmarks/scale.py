"""Time and peak memory of default fits on large grids."""

import resource

import harness
import numpy as np

import theorykit as tk


def fit(name, shape):
    rng = np.random.default_rng(0)
    if name == "SparseReLU":
        X = rng.random((shape[0], 5))
        cls = tk.CompositionalClass.additive(1, 5)
    else:
        X = tk.Grid(shape).points
        cls = tk.Holder(1, len(shape))
    signal = cls.sample(rng=7)(X)
    y = signal + 0.5 * rng.standard_normal(len(X))
    model = getattr(tk, name)()
    seconds, fitted = harness.timed(lambda: model.fit(X, y).predict(X))
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return seconds, gigabytes, np.mean((fitted - signal) ** 2)


def main():
    for name, shape in [
        ("NormingGP", [1025]),
        ("NormingGP", [2**20 + 1]),
        ("NormingGP", [257] * 2),
        ("NormingGP", [1025] * 2),
        ("NormingGP", [33] * 3),
        ("ExactGP", [2049]),
        ("SparseReLU", [1000]),
        ("SparseReLU", [100_000]),
    ]:
        seconds, gigabytes, risk = harness.in_process(fit, name, shape)
        print(f"{name:11}{shape!s:15}{seconds:7.2f} s {gigabytes:5.2f} GB  risk {risk:.2g}")


if __name__ == "__main__":
    harness.run(globals())
