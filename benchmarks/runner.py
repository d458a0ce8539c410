"""The study runner: its overhead, what a second worker gives, and the cost of resuming."""

import tempfile

import joblib
import numpy as np
from harness import in_process, run, timed
from sklearn.ensemble import RandomForestRegressor

import theorykit as tk


def study(name, workers, dask):
    estimator, sizes, replicates = {
        "forest": (RandomForestRegressor(), [256, 512, 1024, 2048], 16),
        "network": (tk.SparseReLU(), [256, 512, 1024, 2048], 20),
    }[name]

    def check(**where):
        return tk.check_rate(tk.Holder(1, 3), estimator, sizes, replicates, **where).measured

    if not dask:
        return timed(lambda: check(n_jobs=workers))
    from distributed import Client

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=workers, threads_per_worker=1, **local) as client:
        return timed(lambda: check(executor=client))


def overhead():
    """Return milliseconds a replicate for an estimator that does nothing."""

    def check(**where):
        nothing = lambda X, y: y  # noqa: E731
        return tk.check_rate(np.ravel, nothing, [16, 32, 64, 128], 500, predicted=0, **where)

    with tempfile.TemporaryDirectory() as store:
        cases = {"plain": {}, "storing": {"store": store}, "resuming": {"store": store}}
        return {name: timed(lambda w=where: check(**w))[0] / 2 for name, where in cases.items()}


def trivial(way):
    """Return the seconds that 10⁵ trivial replicates take, once all is imported and started."""

    def draw(n, rng):
        return rng.random() / n

    def seeded(n, replicate):
        return draw(n, np.random.default_rng([0, n, replicate]))

    def loop():
        tasks = (joblib.delayed(seeded)(n, r) for n in range(1, 11) for r in range(10**4))
        return joblib.Parallel(2)(tasks)

    def simulate(store=None):
        return tk.simulate(draw, {"n": range(1, 11)}, 10**4, store=store)

    with tempfile.TemporaryDirectory() as folder:
        ways = {
            "joblib": loop,
            "simulate": simulate,
            "storing": lambda: simulate(tempfile.mkdtemp(dir=folder)),
            "resuming": lambda: simulate(folder),
        }
        ways[way]()
        return timed(ways[way], repeats=5)[0]


def simulating():
    for way in ("joblib", "simulate", "storing", "resuming"):
        print(f"10⁵ trivial replicates, {way}: {in_process(trivial, way):.2f} s", flush=True)


def resumption(name, store):
    """Return the seconds that a long study takes, with whatever the store holds."""
    estimator, sizes, replicates = {
        "forest": (RandomForestRegressor(), [256, 512, 1024, 2048], 48),
        "large forest": (RandomForestRegressor(), [4096, 8192, 16384, 32768], 2),
        "network": (tk.SparseReLU(), [256, 512, 1024, 2048], 70),
    }[name]
    truths = tk.Holder(1, 3)
    seconds, _ = timed(lambda: tk.check_rate(truths, estimator, sizes, replicates, store=store))
    return seconds


def resuming():
    for name in ("forest", "large forest", "network"):
        with tempfile.TemporaryDirectory() as store:
            first, again = (in_process(resumption, name, store) for _ in range(2))
        print(f"{name}: {first:.0f} s, resumed in {again:.1f} s ({again / first:.1%})", flush=True)


def main():
    simulating()
    print("Overhead in ms a replicate:", in_process(overhead), flush=True)
    for name in ("forest", "network"):
        for dask in (False, True):
            (one, slope), (two, same) = (in_process(study, name, k, dask) for k in (1, 2))
            assert slope == same
            print(f"{name}, Dask {dask}: {one:.1f} s, {one / two:.2f}× on two", flush=True)
    resuming()


if __name__ == "__main__":
    run(globals())
