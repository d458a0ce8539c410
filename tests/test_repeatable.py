"""A replicate's number depends on nothing but its seed and the code as it is now."""

import importlib
import os
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import joblib
import numpy as np
import pytest
import sympy
from distributed import Client, LocalCluster
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor
from threadpoolctl import threadpool_info, threadpool_limits

import theorykit as tk
from theorykit.core.threads import serial_blas
from theorykit.running import workers
from theorykit.running.fingerprint import fingerprint

SIZES = [16, 32, 64, 128]


def rate(estimator, replicates=3, **options):
    return tk.check_rate(np.ravel, estimator, SIZES, replicates, predicted=0, **options)


def risks(estimator, **options):
    return rate(estimator, **options).samples["risk"].tolist()


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        yield executor


@pytest.fixture
def impatient(monkeypatch):
    """Start processes after the first replicate, and wait to hear whether they agree."""
    start = workers.Workers._try_processes

    def start_and_wait(self, *arguments):
        start(self, *arguments)
        if self._audition.there:
            self._audition.there.exception()

    monkeypatch.setattr(workers, "_PATIENCE", 0)
    monkeypatch.setattr(workers.Workers, "_try_processes", start_and_wait)


@pytest.mark.parametrize("source", ["environment", "file", "file, at the largest size"])
def test_a_store_notices_what_no_digest_sees(source, tmp_path, monkeypatch):
    setting = tmp_path / "shrinkage.txt"

    def estimator(X, y):
        if source == "environment":
            return y * float(os.environ["SHRINKAGE"])
        return y * float(setting.read_text()) if source == "file" or len(y) == 128 else y

    for value, stale in [("0.5", False), ("0.5", False), ("0.9", True), ("0.9", False)]:
        monkeypatch.setenv("SHRINKAGE", value)
        setting.write_text(value)
        check = rate(estimator, store=tmp_path / "store")
        assert check.samples.equals(rate(estimator).samples)
        assert any("run again" in note for note in check.notes) == stale


def test_parts_of_a_store_from_different_runs_are_each_proved(tmp_path, monkeypatch):
    def estimator(X, y):
        time.sleep(0.001 * (len(y) > 32))
        return y * float(os.environ["SHRINKAGE"])

    monkeypatch.setattr("theorykit.running.reuse._PROOF_SECONDS", 0)
    for value, sizes in [("0.9", SIZES[2:]), ("0.5", SIZES[:2])]:
        monkeypatch.setenv("SHRINKAGE", value)
        tk.check_rate(np.ravel, estimator, sizes, 3, predicted=0, store=tmp_path)
    assert risks(estimator, store=tmp_path) == risks(estimator)


class Level(BaseEstimator):
    """Predicts a level from the environment, unless the first response is above a limit."""

    def __init__(self, limit=np.inf):
        self.limit = limit

    def fit(self, X, y):
        if y[0] > self.limit:
            raise FloatingPointError("singular")
        return self

    def predict(self, X):
        return np.full(len(X), float(os.environ.get("LEVEL", 0)))


DESIGN = tk.SpatialDesign(lambda u, rng: (u, 0 * u), tk.Grid(20, side=10))


def test_a_comparison_proves_its_store_too(tmp_path, monkeypatch):
    for level in (1, 3):
        monkeypatch.setenv("LEVEL", str(level))
        table = tk.compare(DESIGN, {"mean": DummyRegressor(), "level": Level()}, 4, store=tmp_path)
        assert table["MSEE"][1] == level**2
    assert table.attrs["notes"][0].startswith("4 stored replicates were run again")


def test_a_comparison_counts_failures(monkeypatch):
    firsts = [DESIGN.draw(np.random.default_rng((0, 0, r))).y[0] for r in range(60)]
    methods = {"mean": DummyRegressor(), "frail": Level(limit=sorted(firsts)[-4])}
    table = tk.compare(DESIGN, methods, 60)
    assert table["failed"].tolist() == [0, 3]
    assert table.attrs["notes"] == [
        "3 of 60 replicates (of frail) failed: FloatingPointError: singular."
    ]
    assert table[:1].equals(tk.compare(DESIGN, {"mean": DummyRegressor()}, 60))
    monkeypatch.setenv("LEVEL", "inf")
    assert tk.compare(DESIGN, methods, 4)["MSPE"][1] == np.inf


def test_workers_run_the_module_as_it_is_now(tmp_path, monkeypatch, processes, impatient):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    file = tmp_path / "my_method.py"
    code = "SHRINKAGE = {}\ndef fit(X, y): return y * (SHRINKAGE if len(y) > 16 else 1)"
    file.write_text(code.format(0.5))
    module = importlib.import_module("my_method")
    try:
        before = risks(module.fit, executor=processes)
        file.write_text(code.format(0.75))
        assert risks(module.fit, executor=processes) == before  # edited, but not yet reloaded
        importlib.reload(module)
        now = risks(module.fit, n_jobs=1)
        assert risks(module.fit, executor=processes) == risks(module.fit, n_jobs=2) == now != before
        module.SHRINKAGE = 0.5
        assert risks(module.fit, executor=processes) == before
    finally:
        del sys.modules["my_method"]


def drawing(draw):
    return lambda X, y: X[:, 0] + draw()


@pytest.mark.parametrize(
    "estimator",
    [
        drawing(np.random.default_rng(1).standard_normal),
        drawing(np.random.RandomState(1).standard_normal),
        drawing(lambda source=random.Random(1): source.gauss()),  # noqa: B008
        drawing(lambda: np.random.standard_normal()),  # noqa: NPY002
        drawing(lambda: random.gauss()),
        drawing(stats.norm().rvs),
    ],
)
def test_an_estimators_own_draws_are_fresh_and_the_same_anywhere(estimator, processes):
    here = rate(estimator, replicates=25, n_jobs=1).samples["risk"]
    assert stats.kstest(here, stats.chi2(1).cdf).pvalue > 0.001
    assert here.nunique() == 100
    assert risks(estimator, replicates=25, executor=processes) == here.tolist()


def test_a_regressor_that_was_given_a_generator_gets_new_draws():
    forest = ExtraTreesRegressor(1, max_depth=1, random_state=np.random.RandomState(0))
    assert len(set(risks(forest, noise=0))) > 8


def test_code_that_remembers_stays_here_or_is_refused(processes, impatient):
    def counting():
        seeds = [0]

        def draw():
            seeds[0] += 1
            return np.random.default_rng(seeds[0]).standard_normal()

        return drawing(draw)

    assert risks(counting(), n_jobs=2) == risks(counting(), n_jobs=1)
    with pytest.raises(tk.InputError, match="remembers earlier fits"):
        rate(counting(), executor=processes)


def test_the_global_generator_on_threads_is_refused():
    def estimator(X, y):
        time.sleep(0.01)
        return y + np.random.standard_normal()  # noqa: NPY002

    with ThreadPoolExecutor(2) as pool, pytest.raises(tk.InputError, match="threads share"):
        rate(estimator, executor=pool)


def test_processes_take_over_and_leave_everything_as_it_was(impatient):
    class Spy(DummyRegressor):
        def fit(self, X, y):
            self.diagnostics_ = {"elsewhere": os.getpid() != home}
            return super().fit(X, y + own.normal() + np.random.normal() + random.random())  # noqa: NPY002

    def state():
        legacy = np.random.get_state()[1:3]  # noqa: NPY002
        return str([legacy, random.getstate(), own.bit_generator.state, threadpool_info()])

    home = os.getpid()
    own = np.random.default_rng(0)
    lock = threading.Lock()
    before = state()
    check = rate(Spy(), n_jobs=2)
    assert state() == before
    assert check.table["elsewhere"][1:].all()
    assert check.samples.equals(rate(Spy(), n_jobs=1).samples)
    assert joblib.Parallel(2)(joblib.delayed(abs)(-k) for k in range(3)) == [0, 1, 2]
    assert len(risks(lambda X, y: lock and y, n_jobs=2)) == 12  # it cannot be pickled


def test_blas_is_restored_by_whichever_thread_leaves_last():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    entered = threading.Event()
    leave = threading.Event()
    before = counts()

    def linger():
        with serial_blas():
            entered.set()
            leave.wait()

    with serial_blas():
        thread = threading.Thread(target=linger)
        thread.start()
        entered.wait()
    assert counts() == {1}
    leave.set()
    thread.join()
    assert counts() == before

    def limited():
        with threadpool_limits(1):
            return counts()

    with serial_blas():
        pass
    with ThreadPoolExecutor(1) as pool:  # this thread has given up its hold on the limits
        assert pool.submit(limited).result() == {1}


def test_the_next_process_gives_the_same_digests():
    code = (
        "import numpy as np, random; from scipy import stats\n"
        "from theorykit.running.fingerprint import fingerprint\n"
        "law, rng, words = stats.norm(0, 2), np.random.default_rng(), {'a', 'b', 'c'}\n"
        "print(fingerprint(lambda: law.rvs() + rng.random() + len(words), random.random))"
    )
    runs = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in "12"]
    first, second = (run.communicate()[0] for run in runs)
    assert first == second != b""
    assert fingerprint(stats.norm(0, 2)) != fingerprint(stats.norm(0, 3))


@pytest.mark.parametrize("modules", ["numpy", "math", ["scipy", "numpy"]])
def test_digests_see_inside_lambdify(modules):
    x = sympy.Symbol("x")
    digests = [fingerprint(sympy.lambdify(x, k * sympy.sin(x), modules)) for k in (2, 2, 3)]
    assert digests[0] == digests[1] != digests[2]


def test_digests_neither_run_nor_miss_inner_imports(tmp_path, monkeypatch):
    def guarded():
        try:
            import numpy.no_such_part  # noqa: F401
        except ImportError:
            import unfinished  # noqa: F401
        return later

    monkeypatch.syspath_prepend(tmp_path)
    digests = set()
    for line in ("raise RuntimeError('never import this')", "K = 2"):
        tmp_path.joinpath("unfinished.py").write_text(line)
        digests.add(fingerprint(guarded))
    later = 1
    assert len(digests) == 2


@pytest.mark.slow
def test_dask_keeps_data_out_of_its_graph_and_outlives_a_deadly_replicate():
    home = os.getpid()

    def deadly(X, y):
        if len(X) == 32 and os.getpid() != home:
            os._exit(1)
        return y

    local = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    options = {"host": "127.0.0.1", "scheduler_kwargs": {"allowed_failures": 0}, **local}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        scattered, scatter = [], c.scatter
        c.scatter = lambda data, **more: scattered.append(len(data)) or scatter(data, **more)
        check = tk.check_rate(np.ravel, deadly, [16, 32, 10**5], 1, predicted=0, executor=c)
    assert min(scattered) > 8 * 10**5
    assert check.table["failed"].tolist() == [0, 1, 0]
    assert "killed its workers" in check.reason
