"""Time and peak memory of default fits, and of the commands, cold (compiling) and warm."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
import numpy as np

import theorykit as tk


def fit(name, shape):
    rng = np.random.default_rng(0)
    X = rng.random((shape[0], 5)) if name == "SparseReLU" else tk.Grid(shape).points
    cls = tk.CompositionalClass.additive(1, 5) if name == "SparseReLU" else tk.Holder(1, len(shape))
    signal = cls.sample(rng=7)(X)
    y, model = signal + 0.5 * rng.standard_normal(len(X)), getattr(tk, name)()
    seconds, fitted = harness.timed(lambda: model.fit(X, y).predict(X))
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return seconds, gigabytes, np.mean((fitted - signal) ** 2)


def command(line, folder, cache):
    words = ["env", f"NUMBA_CACHE_DIR={cache}", sys.executable, "-m", "theorykit", *line.split()]
    return harness.timed(
        lambda: subprocess.run(words, cwd=folder, check=True, capture_output=True)
    )[0]


def main():
    for name, shape in [
        ("NormingGP", [1025]), ("NormingGP", [2**20 + 1]), ("NormingGP", [257] * 2),
        ("NormingGP", [1025] * 2), ("NormingGP", [33] * 3), ("ExactGP", [2049]),
        ("SparseReLU", [1000]), ("SparseReLU", [100_000]),
    ]:  # fmt: skip
        seconds, gigabytes, risk = harness.in_process(fit, name, shape)
        print(f"{name:11}{shape!s:15}{seconds:7.2f} s {gigabytes:5.2f} GB  risk {risk:.2g}")
    with tempfile.TemporaryDirectory() as folder:
        rows = "".join(f"{2**k},{2 ** (-0.8 * k)}\n" for k in range(7, 15))
        Path(folder, "errors.csv").write_text("n,error\n" + rows)
        Path(folder, "study.toml").write_text('[truth]\nbeta = 1\n[estimator]\nname = "norming-gp"')
        for line in ("--help", "slope errors.csv --predicted -0.8", "check study.toml", "verify"):
            cache = tempfile.mkdtemp(dir=folder)
            cold, warm = (command(line, folder, cache) for _ in range(2))
            print(f"theorykit {line:35} cold {cold:5.1f} s, warm {warm:5.1f} s")


if __name__ == "__main__":
    harness.run(globals())
