"""The deep GPs: the cost of a sweep, and time to dgpsi's accuracy.

dgpsi brings many packages of its own; DGPSI_PYTHON may name an interpreter that has it.
"""

import os
import sys

import numpy as np
from harness import in_process, run, timed


def bump(x1, x2):
    """Flat but for one corner."""
    return 10 * (8 * x1 - 2) * np.exp(-((8 * x1 - 2) ** 2) - (8 * x2 - 2) ** 2)


def cliff(x1, x2):
    """A step along a curve."""
    return np.tanh(30 * (x2 - 0.5 - 0.2 * np.sin(5 * x1))) + 0.5 * x1


TRUTHS = {"bump": bump, "cliff": cliff}


def race(who, name):
    X, new = np.split(np.random.default_rng(1001).random((3000, 2)), [1000])
    f = TRUTHS[name]
    truth = f(new[:, 0], new[:, 1])
    y = f(X[:, 0], X[:, 1]) + 0.1 * np.random.default_rng(1003).standard_normal(1000)

    def dgpsi(vecchia, rows=1000, iterations=100):
        from dgpsi import combine, dgp, emulator, kernel

        inner = [kernel(np.array([1.0])) for _ in range(2)]
        outer = kernel(
            np.array([1.0]), nugget=0.01, nugget_est=True, scale_est=True, connect=np.arange(2)
        )
        model = dgp(X[:rows], y[:rows, None], combine(inner, [outer]), vecchia=vecchia)
        model.train(iterations, disable=True)
        return emulator(model.estimate()).predict(new)[0][:, 0]

    def ours(rows=1000):
        import theorykit as tk

        return eval(who, {"tk": tk}).fit(X[:rows], y[:rows]).predict(new)

    if who.startswith("dgpsi"):
        dgpsi("Vecchia" in who, rows=60, iterations=4)  # compile
        seconds, mean = timed(lambda: dgpsi("Vecchia" in who))
    else:
        ours(rows=60)  # compile
        seconds, mean = timed(ours)
    return seconds, float(np.sqrt(np.mean((mean - truth) ** 2)))


def sweeps():
    from theorykit.gp.deep.chain import DeepPrior, Layout
    from theorykit.gp.deep.start import started
    from theorykit.gp.deep.structure import additive, linked

    rng = np.random.default_rng(0)
    graph = linked(additive(range(5)))
    costs = {}
    for n in (1000, 3000, 10_000, 30_000, 100_000):
        X = rng.uniform(-1, 1, (n, 5))
        y = np.sin(np.sin(3 * X).sum(axis=1)) + 0.5 * rng.standard_normal(n)
        layout = Layout(graph, dim=5, n=n, prior=DeepPrior(nu=1.5, tau=3.5))
        chain = started(layout, X, y, rng)
        seconds = timed(chain.step, 10)[0]
        costs[n] = f"{1e3 * seconds:.1f} ms, {1e9 * seconds / n / np.log2(n):.0f} ns per n log₂ n"
    return costs


def main():
    print("A sweep:", in_process(sweeps), flush=True)
    own = sys.executable
    other = os.environ.get("DGPSI_PYTHON", own)
    ours = ("tk.DeepVecchiaGP(random_state=0)", "tk.WarpedGP(random_state=0)", "tk.ExactGP()")
    for name in TRUTHS:
        for who in (*ours, "dgpsi, Vecchia"):
            sys.executable = own if who in ours else other
            print(name, who, in_process(race, who, name), flush=True)


run(globals())
