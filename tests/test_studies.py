import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pypdf import PdfReader
from sklearn.base import BaseEstimator
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_info

import theorykit as tk
from theorykit.cli.main import main
from theorykit.evidence.band import Band
from theorykit.evidence.curve import Curve
from theorykit.evidence.judgement import equivalence_test
from theorykit.evidence.sequential import at_look
from theorykit.running.budget import Look, until_decided
from theorykit.running.fingerprint import fingerprint

pytest_plugins = ["pytester"]
F = tk.Holder(1).sample(0)
SIZES = [65, 129, 257, 513]
FITS = []
STUDY = """sizes = [256, 512, 1024, 2048]
replicates = {}
design = "random"
[truth]
beta = 1
[estimator]
name = "{}"
"""


def stored(store):
    """Count the distinct replicates in a store's whole lines."""
    files = store.glob("replicates/*/*.jsonl")
    lines = [(file.parent, line) for file in files for line in file.read_text().split("\n")[:-1]]
    return len({(at, name) for at, line in lines for name in json.loads(line)["replicates"]})


def counting(X, y):
    FITS.append(len(X))
    return np.full(len(X), y.mean())


@pytest.mark.parametrize(
    "estimator", [tk.NormingGP(), tk.NNGP(n_neighbors=5), KNeighborsRegressor()]
)
def test_four_then_six_more_are_ten_at_once(tmp_path, estimator):
    tk.check_rate(F, estimator, SIZES[:3], 4, store=tmp_path, n_jobs=1)
    resumed = tk.check_rate(F, estimator, SIZES, 10, store=tmp_path, n_jobs=2)
    assert resumed == tk.check_rate(F, estimator, SIZES, 10) == tk.load(tmp_path)[-1]
    assert stored(tmp_path) == 40


def test_only_what_is_new_is_run(tmp_path):
    def fits(f=F, sizes=SIZES, replicates=2, **options):
        before = len(FITS)
        tk.check_rate(f, counting, sizes, replicates, predicted=0, store=tmp_path, **options)
        return len(FITS) - before

    proof = len(SIZES)  # one stored replicate of each size is run again
    assert [fits(), fits(), fits(replicates=3)] == [8, proof, proof + 4]
    assert fits(sizes=[*SIZES, 1025]) == proof + 2
    assert fits(tolerance=0.5, title="The verdict's settings change no data") == proof
    changes = [
        {"noise": 0.4},
        {"rng": 1},
        {"design": "random"},
        {"field": tk.Matern()},
        {"field": tk.Matern(2.5)},
    ]
    assert [fits(**change) for change in changes] == [8] * 5
    truths = [
        tk.Holder(1).sample(1),
        lambda X: 1.0 * (X[:, 0] == 0),
        lambda X: 1.0 * (X[:, 0] == 1),
    ]
    assert [fits(f) for f in truths] == [8] * 3


@pytest.mark.parametrize(
    "source",
    [
        "K = {}\ndef e(X, y): return y * K",
        "def helper(): return {}\ndef e(X, y): return y * helper()",
        "def e(X, y, k={}): return y * k",
        "e = (lambda k: lambda X, y: y * k)(np.array([{}]))",
        "import functools\n@functools.cache\ndef k(): return {}\n"
        "def e(X, y): return [k() for _ in y]",
        "import types\nm = types.ModuleType('mine'); m.k = {}\ndef e(X, y): return y * m.k",
        "class B(BaseEstimator):\n def predict(self, X): return self.k\n"
        " k = property(lambda s: {})\n"
        "class E(B):\n def fit(self, X, y, sample_weight=None): return super().get_params()\n"
        "e = E()",
        "e = make_pipeline(FunctionTransformer(lambda X: X * {}), KNeighborsRegressor())",
        "import dataclasses\n@dataclasses.dataclass\nclass E:\n k: int = {}\ne = E()",
        "e = tk.NNGP(tk.Matern({}))",
    ],
)
def test_fingerprints_follow_the_code(source):
    def digest(k, above=""):
        names = [np, tk, BaseEstimator, make_pipeline, FunctionTransformer, KNeighborsRegressor]
        scope = {"__name__": "__main__", "np": np, "tk": tk} | {x.__name__: x for x in names}
        exec(above + source.format(k), scope)
        return fingerprint(scope["e"])

    assert digest(2) == digest(2, above="\n# moved down\n") != digest(3)


def test_what_cannot_be_fingerprinted_is_refused(tmp_path):
    lock = threading.Lock()
    with pytest.raises(ValueError, match="could not tell whether"):
        tk.check_rate(F, lambda X, y: lock and y, SIZES, 2, store=tmp_path)


def test_a_full_disk_and_damaged_files_change_nothing(tmp_path):
    def run():
        return tk.check_rate(F, lambda X, y: y, SIZES, 3, store=tmp_path)

    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.warns(UserWarning, match="could not be saved"):  # noqa: PT031
        resource.setrlimit(resource.RLIMIT_FSIZE, (8500, limits[1]))  # within the seventh replicate
        try:
            first = run()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "could not be saved" in first.notes[-1]
    assert stored(tmp_path) == 6
    (file,) = tmp_path.glob("replicates/*/*")
    assert file.read_bytes().endswith(b"}\n")
    file.write_bytes(file.read_bytes()[50:-50])
    with pytest.warns(UserWarning, match="damaged replicate"):
        assert run().table.equals(first.table)


def command(folder, *words):
    line = [sys.executable, "-m", "theorykit", "check", "s.toml", "--json", *words]
    return subprocess.Popen(line, cwd=folder, stdout=subprocess.PIPE, start_new_session=True)


@pytest.mark.slow
def test_two_processes_share_a_store(tmp_path):
    tmp_path.joinpath("s.toml").write_text(STUDY.format(10, "knn"))
    first, second = (run.communicate()[0] for run in [command(tmp_path), command(tmp_path)])
    assert first == second
    assert stored(tmp_path / "s-store") == 160


@pytest.mark.slow
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_twenty_kills(tmp_path, jobs):
    tmp_path.joinpath("s.toml").write_text(STUDY.format(25, "sparse-relu") + "hidden = [32]\n")
    calm = command(tmp_path, "--store", "calm").communicate()[0]
    rng = np.random.default_rng(0)
    saved = [0]
    for _ in range(20):
        run = command(tmp_path, "--jobs", jobs)
        while stored(tmp_path / "s-store") == saved[-1]:
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.15))
        os.killpg(run.pid, signal.SIGKILL)
        assert run.communicate()[0] == b""
        saved.append(stored(tmp_path / "s-store"))
    print("saved after each kill", saved)
    assert command(tmp_path, "--jobs", jobs).communicate()[0] == calm


@pytest.mark.parametrize(
    "pool", [ThreadPoolExecutor, lambda k: ProcessPoolExecutor(k, get_context("spawn"))]
)
def test_executors_give_the_same_numbers_on_one_thread_each(pool):
    def threads(X, y):
        return y * max(library["num_threads"] for library in threadpool_info())

    before = threadpool_info()
    with pool(2) as executor:
        for estimator in (tk.NormingGP(), threads):
            check = tk.check_rate(F, estimator, SIZES, 2, executor=executor)
            assert check == tk.check_rate(F, estimator, SIZES, 2, n_jobs=1)
    assert check.samples.equals(tk.check_rate(F, lambda X, y: y, SIZES, 2).samples)
    assert threadpool_info() == before


@pytest.mark.slow
def test_dask_with_a_worker_killed(tmp_path, monkeypatch, capsys):
    driver, mark = os.getpid(), tmp_path / "killed"

    def dies_once(X, y):
        if len(X) == 257 and os.getpid() != driver and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return KNeighborsRegressor().fit(X, y)

    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        check = tk.check_rate(F, dies_once, SIZES, 5, executor=client)
        assert mark.exists()
        assert check == tk.check_rate(F, dies_once, SIZES, 5, n_jobs=1)
        monkeypatch.chdir(tmp_path)
        Path("s.toml").write_text(STUDY.format(2, "knn"))
        main(["check", "s.toml", "--json", "--scheduler", cluster.scheduler_address])
    remote = capsys.readouterr().out
    main(["check", "s.toml", "--json", "--store", "other"])
    assert remote == capsys.readouterr().out


def stopped_verdict(slope, seed):
    """Run the stopping rule on simulated risks, with a clock that charges n a replicate."""
    rng = np.random.default_rng(seed)
    band = Band.about(-0.8)
    draws = {}
    curves = []

    def measure(counts):
        for n, count in counts.items():
            old = draws.get(n, [])
            draws[n] = np.append(old, n**slope * rng.chisquare(10, count - len(old)))
        sizes = np.repeat(list(draws), list(map(len, draws.values())))
        curve = Curve.gather(sizes, np.concatenate(list(draws.values())))
        curves.append(curve)
        return Look(curve, seconds=curve.n * 1.0, left=1e7 - sizes.sum())

    counts = dict.fromkeys(2 ** np.arange(7, 12), 8)
    looks = until_decided(band, counts, measure=measure, size_after=lambda n: 2 * n)
    return equivalence_test(curves[-1].slope(at_look(band, looks).level), band)


@pytest.mark.parametrize("count", [80, pytest.param(2000, marks=pytest.mark.slow)])
def test_budgeted_stopping_keeps_its_error_rates(count):
    outside, inside, centre = (
        pd.Series([stopped_verdict(slope, seed) for seed in range(count)])
        for slope in (-0.719, -0.721, -0.8)
    )
    wrong = (outside == "supported").mean(), (inside == "contradicted").mean()
    print("wrong verdicts", wrong, "decided at the centre", (centre == "supported").mean())
    assert max(wrong) <= 0.05
    assert (centre == "supported").mean() > 0.9


def test_a_budget_decides_what_a_few_sizes_could_not():
    options = {"sizes": [129, 257, 513], "replicates": 2}
    assert tk.check_rate(F, tk.NormingGP(), **options).verdict == "inconclusive"
    check = tk.check_rate(F, tk.NormingGP(), **options, budget=60, predicted=-1)
    assert check.verdict == "contradicted"
    assert check.table["n"].max() > 513
    assert check.confidence_level > 0.99


def test_a_budget_stops_growing_where_the_estimator_does():
    def limited(X, y):
        assert len(X) < 600, "too many"
        return np.full(len(X), y.mean())

    check = tk.check_rate(F, limited, SIZES[:2], predicted=0, budget=20)
    assert (check.verdict, check.table["n"].max()) == ("supported", 513)
    check = tk.check_rate(F, limited, SIZES[2:], predicted=0, budget=0.3)
    assert "could not grow to n = 1025: AssertionError: too many" in check.notes[-1]


def test_a_budget_runs_out_and_the_cost_is_estimated():
    check = tk.check_rate(F, tk.NormingGP(), tolerance=1e-3, predicted=-0.66, budget=0.01)
    assert check.verdict == "inconclusive"
    check = tk.check_rate(F, tk.NormingGP(), SIZES, 2)
    assert f"cost about {np.ceil(check.findings['cost_factor']):.0f} times" in check.reason


def test_a_sweep_from_the_starter_file_with_exports(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert (main(["new"]), main(["new"])) == (0, 2)
    text = Path("study.toml").read_text()
    capsys.readouterr()
    for old, new in [
        ("# [[est", "[[est"),
        ("# name", "name"),
        ("# n_nei", "n_nei"),
        ("# rep", "rep"),
        ("= 10", "= 2"),
        ("# sizes", "sizes"),
        ("= 0.5  ", "= [0.25, 0.5]"),
        ("My study", "=1+1 & 50%"),
    ]:
        text = text.replace(old, new)
    Path("study.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    exports = [word for kind in ("csv", "tex", "png", "pdf") for word in ("--export", f"s.{kind}")]
    main(["check", "study.toml", "--json", *exports])
    checks = json.loads(capsys.readouterr().out)
    assert [c["title"] for c in checks][::3] == [
        f"{e} on β = 1, d = 1, noise {s}" for e, s in (("norming-gp", 0.25), ("knn", 0.5))
    ]
    assert "n_neighbors=math.ceil(0.2 * n ** (2/3))" in checks[3]["reproduce"]
    assert pd.read_csv("s.csv").groupby("check").size().tolist() == [6] * 4
    assert r"knn on $\beta$ = 1" in Path("s.tex").read_text()
    assert Path("s.png").read_bytes()[1:4] == b"PNG"
    monkeypatch.setattr(tk, "check_rate", None, raising=False)
    assert main(["report", "study-store", "--json", "--out", "again.pdf"]) == 0
    assert json.loads(capsys.readouterr().out) == checks
    assert len(PdfReader("again.pdf").pages) == 5


def test_exported_text_stays_text(tmp_path):
    checks = [tk.check_slope([1, 2, 4, 8], [8, 4, 2, 1], -1, title=r"=A1 \input{x} 5%")] * 2
    assert pd.read_csv(tk.export(checks, tmp_path / "a.csv"))["check"][0].startswith("'=A1")
    assert (
        r"=A1 \textbackslash{}input\{x\} 5\%" in tk.export(checks, tmp_path / "a.tex").read_text()
    )


@pytest.mark.parametrize("workers", ["0", pytest.param("1", marks=pytest.mark.slow)])
def test_the_pytest_plugin(pytester, workers):
    pytester.makepyfile("""
        import theorykit as tk
        def test_passes(): assert tk.check_slope([1, 2, 4, 8], [8, 4, 2, 1], -1, title="First")
        def test_fails(): tk.check_flat_limit([0], 0.3, nu=0.8); tk.verify("control")[0].require()
    """)
    pytester.runpytest_subprocess("--theory-report", "out.pdf", "-n", workers).assert_outcomes(
        passed=1, failed=1
    )
    pages = [page.extract_text() for page in PdfReader(pytester.path / "out.pdf").pages]
    assert len(pages) == 4
    assert "First" in pages[1]
    assert "::test_fails" in pages[3]


def test_the_plugin_loads_nothing_when_unused(pytester):
    pytester.makepyfile(
        "import sys\ndef test(): assert not {'theorykit.core', 'pandas'} & set(sys.modules)"
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
