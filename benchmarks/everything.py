"""Time every public feature, through Python and the command line.

Cold is a new process with nothing compiled; new is the next process; warm is a second call. Large
inputs are timed warm. Give words to run only the features whose names hold one.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import timed

SETUP = """
import json, time
import numpy as np, theorykit as tk
def data(n, d=2):
    X, noise = np.split(np.random.default_rng(0).random((n, d + 1)), [d], axis=1)
    return X, np.sin(9 * X.sum(axis=1)) + noise[:, 0]
def fit(model, n, d=2, **options):
    X, y = data(n, d)
    model.fit(X, y).predict(X[:1000], **options)
    return model
def slope(n):
    sizes = np.resize(2.0 ** np.arange(4, 12), n)
    return tk.check_slope(sizes, 1 / sizes, predicted=-1)
def square(n, d, rng):
    return rng.standard_normal() ** 2 * np.log(d) / n
def runs(n):
    return tk.simulate(square, {"n": [100, 400, 1600, 6400], "d": [4, 16, 64, 256]}, n // 16)
def noisy(n, power=1):
    sizes = np.geomspace(10, 10**5, n)
    return sizes, sizes**-power * np.random.default_rng(0).lognormal(0, 0.05, n)
def seconds(code, n):
    start = time.perf_counter()
    eval(code, globals() | {"n": n})
    return time.perf_counter() - start
"""
SD = "return_std=True"
#: Code in n, and a small and a large n.
PYTHON = {
    "classes": ("tk.CompositionalClass.additive(1.5, 5).sample(0)(data(n, 5)[0])", 100, 10**6),
    "analyze": ("tk.analyze('+'.join(f'abs(x{k % 9 + 1} - {k}/99)' for k in range(n)))", 2, 90),
    "holder_norm": ("tk.holder_norm('+'.join(f'abs(x{k + 1} - .5)^1.5' for k in range(n)))", 1, 4),
    "check_smoothness": ("tk.check_smoothness(tk.Holder(0.7, n).sample(0), 0.7, n)", 1, 3),
    "check_slope": ("slope(n)", 8, 10**6),
    "check_slope, noisy": ("tk.check_slope(*noisy(n), -1)", 8, 10**4),
    "simulate": ("runs(n)", 800, 10**6),
    "check_scaling": ("tk.check_scaling(runs(n), 'log(d)/n')", 800, 10**6),
    "estimate_rate": ("tk.estimate_rate(*noisy(n))", 8, 10**4),
    "check_faster": (
        "tk.check_faster(*(tk.check_slope(*noisy(n, p), -p) for p in (1, 0.5)))",
        8,
        10**4,
    ),
    "check_rate": ("tk.check_rate(tk.Holder(1, n), tk.NormingGP())", 1, 2),
    "check_bound": (
        "tk.check_bound(lambda x: x, lambda x: 2 * x, search={'x': (1, 2)}, budget=n)",
        100,
        10**4,
    ),
    "check_dependence": ("tk.check_dependence(tk.Holder(2), tk.Matern(), dim=n)", 1, 2),
    "bounds": ("tk.bounds.recommend(tk.Holder(2), n=n, field=tk.Matern(0.5, 1))", 1000, 10**6),
    "spectrum": ("tk.spectrum(tk.Matern(1.5, 0.1), data(n)[0])", 300, 10**5),
    "sample_field": ("tk.sample_field(tk.Matern(1.5, 0.1), tk.Grid((n, n)))", 32, 2048),
    "norming_constant": ("tk.norming_constant(tk.corner_set(n, 2), n)", 2, 6),
    "kriging_weights": ("tk.kriging_weights(tk.Matern(2.5), 1e-4 * data(n)[0], [0, 0])", 6, 30),
    "check_flat_limit": ("tk.check_flat_limit(tk.corner_set(n, 2), [0.3, 0.2], nu=n + 0.3)", 1, 3),
    "check_approximation": (
        "tk.check_approximation('+'.join(f'abs(x{k + 1} - 1/3)' for k in range(n)), beta=1)",
        1,
        2,
    ),
    "relu_product": ("tk.relu_product(m=8)(data(n)[0])", 100, 10**6),
    "ExactGP": (f"fit(tk.ExactGP(), n, {SD})", 300, 4000),
    "NormingGP": (f"fit(tk.NormingGP(), n, {SD})", 1000, 10**5),
    "NNGP": (f"fit(tk.NNGP(), n, {SD})", 1000, 10**5),
    "NNGP, nugget inside": (f"fit(tk.NNGP(latent=False), n, {SD}).summary()", 1000, 10**6),
    "posterior draws": (
        "fit(tk.NNGP(latent=False), n).sample_posterior(data(n)[0] + 0.01, 20)",
        1000,
        10**5,
    ),
    "ProductOfExperts": (f"fit(tk.ProductOfExperts(), n, {SD})", 1000, 30_000),
    "MixtureOfExperts": (f"fit(tk.MixtureOfExperts(), n, {SD})", 1000, 30_000),
    "VariationalGP": (f"fit(tk.VariationalGP(), n, {SD})", 1000, 30_000),
    "IterativeGP": (f"fit(tk.IterativeGP(), n, {SD})", 1000, 20_000),
    "DeepVecchiaGP": (f"fit(tk.DeepVecchiaGP(random_state=0), n, {SD})", 300, 30_000),
    "WarpedGP": (f"fit(tk.WarpedGP(n_sweeps=100, random_state=0), n, {SD})", 100, 3000),
    "SparseReLU": ("fit(tk.SparseReLU(random_state=0), n, 5)", 1000, 20_000),
    "partial_fit": ("tk.SparseReLU(random_state=0).partial_fit(*data(n, 5))", 1000, 10**6),
    "NadarayaWatson": ("fit(tk.NadarayaWatson(), n)", 1000, 10**5),
    "LocalPolynomial": ("fit(tk.LocalPolynomial(), n)", 1000, 10**6),
    "GAM": ("fit(tk.GAM('estimated'), n, 5)", 1000, 10**5),
    "GPSVC": ("fit(tk.GPSVC(), n, 5)", 1000, 20_000),
    "SpatialRegressor": ("fit(tk.SpatialRegressor(random_state=0), n, 5)", 500, 5000),
    "fit_spatial": ("tk.fit_spatial(*data(n))", 500, 20_000),
    "compare": (
        "tk.compare(tk.SpatialDesign(lambda u, _: (u, u[:, 0]), tk.Grid(n)), {'a': tk.GAM()}, 20)",
        100,
        2000,
    ),
    "report": ("tk.report([slope(8)] * n, 'r.pdf')", 1, 50),
    "export": (
        "[tk.export([slope(8)] * n, f'e.{kind}') for kind in ('csv', 'tex', 'png')]",
        1,
        200,
    ),
}
#: A small and a large case of each command.
COMMANDS = {
    "--help": ("--help", "verify --list"),
    "analyze": ("analyze abs(x1-x2)", "analyze " + "+".join(f"abs(x{k}-.5)" for k in range(1, 50))),
    "slope": (
        "slope small.csv --predicted -1 --error-column y",
        "slope large.csv --predicted -1 --error-column y",
    ),
    "slope, a formula": (
        "slope small.csv --predicted 1/n --error-column y",
        "slope large.csv --predicted 1/n --error-column y",
    ),
    "slope, no claim": ("slope small.csv --error-column y", "slope large.csv --error-column y"),
    "check": ("check study.toml", "check study.toml --budget 5"),
    "fit": (
        "fit small.csv --target z --sites a,b",
        "fit large.csv --target z --sites a,b --predict large.csv",
    ),
    "verify": ("verify control", "verify norming-gp"),
    "report": ("report small.json", "report large.json"),
}


def python(code, small, large, **where):
    """Return the cold, new, warm and large times of some code in n."""

    def times(*sizes):
        program = f"{SETUP}\nprint(json.dumps([seconds({code!r}, n) for n in {sizes}]))"
        run = subprocess.run(
            [sys.executable, "-c", program], stdout=subprocess.PIPE, check=True, **where
        )
        return json.loads(run.stdout.splitlines()[-1])

    return [*times(small), *times(small, small, large)]


def command(small, large, **where):
    """Return the same of a command, which is never warm."""

    def seconds(words):
        with tempfile.TemporaryDirectory() as store:
            line = [sys.executable, "-m", "theorykit", *words.split()]
            if words.startswith(("check", "verify")):
                line += ["--store", store]
            took, run = timed(lambda: subprocess.run(line, capture_output=True, **where))
        assert run.returncode in (0, 1, 3), run.stderr
        return took

    return [seconds(small), seconds(small), None, seconds(large)]


def write_inputs(folder):
    import theorykit as tk

    for name, n, checks in (("small", 400, 1), ("large", 20_000, 50)):
        a, b, noise = np.random.default_rng(0).random((3, n))
        sizes = np.resize(2 ** np.arange(4, 12), n)
        columns = np.column_stack([sizes, noise / sizes, a, b, np.sin(9 * a) + noise])
        np.savetxt(
            folder / f"{name}.csv",
            columns,
            fmt="%.7g",
            delimiter=",",
            header="n,y,a,b,z",
            comments="",
        )
        tk.export([tk.check_slope(sizes, noise / sizes, -1)] * checks, folder / f"{name}.json")
    subprocess.run(
        [sys.executable, "-m", "theorykit", "new"], cwd=folder, capture_output=True, check=True
    )


def cell(seconds):
    if seconds is None:
        return ""
    return f"{seconds:.2g}" if seconds < 10 else f"{seconds:.0f}"


def main(words):
    print("| Feature | Cold | New | Warm | Large | Its size |\n|---|---|---|---|---|---|")
    cases = [(f"`{name}`", python, case) for name, case in PYTHON.items()]
    cases += [(f"`theorykit {name}`", command, case) for name, case in COMMANDS.items()]
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        for k, (name, measure, case) in enumerate(cases):
            if not words or any(word in name for word in words):
                env = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/compiled-{k}"}
                cells = map(cell, measure(*case, cwd=folder, env=env))
                size = f"{case[2]:,}" if measure is python else ""
                print(f"| {' | '.join([name, *cells, size])} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
