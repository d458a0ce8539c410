"""`simulate` runs any function, and each number depends only on the seed, case and replicate."""

import collections
import json
import math
import os
import pickle
import random
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from fractions import Fraction
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import Ridge

import theorykit as tk
from theorykit.running.runner import running
from theorykit.studies.experiment import Experiment

CASES = {"n": [10, 100, 1000], "d": [2, 5]}
CALLS = []


def uniform(rng, **case):
    return rng.random()


def test_the_table_has_a_row_a_replicate_and_the_law_of_a_closed_form():
    def chi_square(n, d, rng):
        return n * np.sum(rng.standard_normal((n, d)).mean(axis=0) ** 2)

    runs = tk.simulate(chi_square, CASES, 100)
    assert list(runs.columns) == ["n", "d", "replicate", "value"]
    assert runs["replicate"].tolist() == list(range(100)) * 6
    assert runs["n"].tolist() == [10] * 200 + [100] * 200 + [1000] * 200
    assert runs.attrs == {"variables": ["n", "d"], "notes": []}
    assert stats.kstest(stats.chi2.cdf(runs["value"], runs["d"]), "uniform").pvalue > 0.001


def test_a_deadline_cuts_the_cases_evenly_and_a_later_run_goes_on():
    def slow(n, d, rng):
        time.sleep(0.002)
        return rng.random()

    source = Experiment(slow, CASES, replicates=1, seed=0)
    with running(source, n_jobs=1) as runner:
        cut = runner.run(source.keys([1000] * 6), deadline=time.monotonic() + 0.1)
        counts = [len(rows) for rows in cut.by("case").values()]
        assert max(counts) - min(counts) <= 1
        assert max(counts) < 1000
        assert min(row.seconds for row in cut.rows) >= 0.002
        more = max(counts) + 1
        frame = source.frame(runner.run(source.keys(dict.fromkeys(range(6), more))))
    assert frame.equals(tk.simulate(uniform, CASES, more))


def test_an_experiment_that_always_fails_is_given_up():
    with pytest.raises(tk.InputError, match=r"every replicate.*'n': 10.*ZeroDivisionError"):
        tk.simulate(lambda n, d: n / 0, CASES, 10_000)


def values(experiment, cases=CASES, replicates=20, **options):
    return tk.simulate(experiment, cases, replicates, **options)["value"].tolist()


ENTRIES = st.integers(-5, 5) | st.sampled_from(["", "1", "a"]) | st.floats(0.1, 0.9) | st.none()
SOME_CASES = st.lists(st.tuples(ENTRIES, ENTRIES), min_size=1, max_size=5, unique=True)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(SOME_CASES, st.integers(0, 999))
def test_a_replicate_depends_only_on_the_seed_its_case_and_its_number(pairs, seed):
    together = values(uniform, [{"a": a, "b": b} for a, b in pairs], 3, rng=seed)
    assert len(set(together)) == len(together)
    for k, (a, b) in enumerate(pairs):
        assert values(uniform, [{"b": b, "a": a}], 2, rng=seed) == together[3 * k : 3 * k + 2]
    assert values(uniform, [{"a": a, "b": b}], 3, rng=seed + 1) != together[-3:]


def test_a_number_counts_by_its_value():
    def power(n, rng):
        return rng.random() * n**12

    assert values(power, {"n": np.array([100])}) == values(power, {"n": [100]})
    assert values(uniform, {"n": [100.0]}) == values(uniform, {"n": [100]})


def test_streams_are_uniform_and_unrelated():
    draws = np.reshape(values(uniform, {"k": range(40)}, 500), (40, 500))
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.001
    for first, second in [(draws[1:], draws[:-1]), (draws[:, 1:], draws[:, :-1])]:
        assert stats.pearsonr(first.ravel(), second.ravel()).pvalue > 0.001


def test_the_generator_spawns_and_pickles():
    def experiment(rng):
        first, second = rng.spawn(2)
        sobol = stats.qmc.Sobol(1, seed=rng).random(1)
        copied = pickle.loads(pickle.dumps(rng))
        assert copied.random() == rng.random()
        return {"first": first.random(), "second": second.random(), "sobol": sobol}

    runs = tk.simulate(experiment, [{}], 5)
    assert len(np.unique(runs[["first", "second", "sobol"]])) == 15
    assert runs.equals(tk.simulate(experiment, [{}], 5))


def objects():
    return [
        *(np.mean, np.median, np.sin, np.cos, math.sin, lambda x: x, lambda x: 2 * x, int, float),
        *(stats.norm(0, 1), stats.norm(0, 2), stats.t(3), Ridge(1), Ridge(2), Fraction(1, 3)),
        *(tk.Matern(0.5), tk.Matern(1.5), tk.Holder(1), tk.Holder(1).sample(0)),
        *(np.ones(2), np.zeros(2), (1, 2), (2, 1), {"a": 1}, {"a": 2}, {"a", "b"}),
        *(pd.DataFrame({"x": [1]}), pd.DataFrame({"x": [2]})),
    ]


def test_objects_count_by_what_they_hold(tmp_path):
    def use(thing, rng):
        if isinstance(thing, Ridge):
            thing.fit([[0], [1]], rng.random(2))
        if isinstance(thing, tk.CompositionalFunction):
            thing(rng.random((3, 1)))
        return rng.random()

    things = objects()
    runs = tk.simulate(use, {"thing": things}, 1, store=tmp_path)
    assert all(kept is thing for kept, thing in zip(runs["thing"], things, strict=True))
    assert runs["value"].nunique() == len(things)
    assert values(use, {"thing": things}, 1) == runs["value"].tolist()
    assert values(use, {"thing": objects()[::-1]}, 1)[::-1] == runs["value"].tolist()


@pytest.mark.parametrize("entry", [np.eye(2), pd.DataFrame(np.eye(2)), [[1, 2]], 2**70, None])
def test_any_entry_fits_in_the_table(entry):
    assert tk.simulate(uniform, {"entry": [entry]}, 2)["entry"][1] is entry


def test_cases_may_be_a_data_frame():
    frame = pd.DataFrame({"n": [1, 2], "h": [0.5, 0.25], "kind": ["a", "b"], "on": [True, False]})
    assert tk.simulate(uniform, frame, 1)[list(frame)].equals(frame)


def test_a_replicate_cannot_change_the_next_ones_array():
    def descend(start):
        start /= 2
        return start.sum()

    assert values(descend, {"start": [np.ones(4)]}, 3) == [2, 2, 2]


def drawing(draw):
    return lambda k: draw() if k else 0.5


@pytest.mark.parametrize(
    "experiment",
    [
        drawing(np.random.default_rng(1).random),
        drawing(lambda: np.random.random()),  # noqa: NPY002
        drawing(lambda: random.random()),
        drawing(stats.uniform().rvs),
    ],
)
def test_other_generators_are_seeded_for_each_replicate_and_left_alone(experiment):
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    mixed = values(experiment, {"k": [0, 1, 2]}, 100)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002
    assert stats.kstest(mixed[100:], "uniform").pvalue > 0.001
    assert len(set(mixed[100:])) == 200
    assert values(experiment, {"k": [2]}, 100) == mixed[200:]


def test_a_cases_own_generator_is_seeded_too():
    cases = [{"k": k, "source": np.random.default_rng(0)} for k in (1, 2)]
    both = values(lambda k, source: source.random(), cases)
    assert len(set(both)) == 40
    assert values(lambda k, source: source.random(), cases[1:]) == both[20:]
    assert cases[0]["source"].random() == np.random.default_rng(0).random()


def test_failures_and_warnings_are_counted_and_change_no_other_replicate():
    def frail(n, d, rng):
        u = rng.random()
        if u < 0.1:
            raise FloatingPointError(f"singular at {u}")
        if u > 0.9:
            warnings.warn("slow", stacklevel=1)
        return u

    sound = tk.simulate(uniform, CASES)["value"]
    runs = tk.simulate(frail, CASES)
    assert runs["value"].equals(sound.where(sound >= 0.1))
    assert runs["failure"].notna().equals(sound < 0.1)
    assert runs["failure"].dropna().str.startswith("FloatingPointError: singular").all()
    counts = {"failed" in note: int(note.split()[0]) for note in runs.attrs["notes"]}
    assert counts == {True: sum(sound < 0.1), False: sum(sound > 0.9)}
    assert json.loads(json.dumps(runs.attrs)) == pd.concat([runs, runs]).attrs


def test_giving_up_is_quick_but_not_for_one_bad_case():
    def experiment(n):
        CALLS.append(n)
        return 1 / (n // 100)

    CALLS.clear()
    with pytest.raises(tk.InputError, match="every replicate"):
        tk.simulate(experiment, {"n": [1, 2]}, 10**4)
    assert len(CALLS) < 200
    assert tk.simulate(experiment, {"n": range(101)}, 2)["value"].count() == 2


def test_mappings_may_vary_and_hold_what_is_not_finite(tmp_path):
    def experiment(n, method):
        extra = {"extra": np.float32(0.5)} if n == 2 else {}
        return {"method": method, "error": [math.nan, math.inf, True][n], **extra}

    cases = {"n": [0, 1, 2], "method": ["a"]}
    runs = tk.simulate(experiment, cases, 1, store=tmp_path)
    assert list(runs.columns) == ["n", "method", "replicate", "error", "extra"]
    np.testing.assert_equal(runs["error"].tolist(), [math.nan, math.inf, 1])
    np.testing.assert_equal(runs["extra"].tolist(), [math.nan, math.nan, 0.5])
    assert runs.attrs["notes"] == [
        "1 of 3 replicates (at n=0, method=a) gave NaN as 'error'.",
        "2 of 3 replicates (in 2 cases, first at n=0, method=a) gave no 'extra'.",
    ]
    resumed = tk.simulate(experiment, cases, 1, store=tmp_path)
    assert resumed.equals(runs)
    assert resumed.attrs == runs.attrs


def test_named_tuples_labels_and_uneven_cases():
    pair = collections.namedtuple("Pair", ["low", "high"])
    cases = [{"n": 1, "name": "first"}, {"n": 2, "top": 5}]
    runs = tk.simulate(lambda n, top=3: pair(n, top), cases, 1, labels=["name"])
    assert runs[["low", "high"]].to_numpy().tolist() == [[1, 3], [2, 5]]
    assert runs["top"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("experiment", "cases", "message"),
    [
        (3, {"n": [1]}, "must be a function"),
        (lambda size=1: 1, {"sise": [1]}, "did you mean 'size'"),
        (lambda n, d: 1, {"n": [1]}, "lacks 'd'"),
        (lambda n, /: 1, {"n": [1]}, "positional-only"),
        (lambda value: 1, {"value": [1]}, "cannot have an entry 'value'"),
        (uniform, {1: [1]}, "must be text"),
        (uniform, {"n": [1, 2, 1.0]}, "cases 0 and 2 .* are alike"),
        (uniform, {"n": 5}, "must be a list"),
        (uniform, {"n": range(10**4)}, "at most 5,000,000"),
        (lambda: None, [{}], "is None; return a number"),
        (lambda: "1.5", [{}], "is '1.5'; return a number"),
        (lambda: np.ones(3), [{}], "has 3 numbers"),
        (lambda: {"a": (1, 2)}, [{}], "'a' has 2 numbers"),
        (lambda: 1j, [{}], "complex"),
        (lambda: {}, [{}], "no values"),
        (lambda: {0: 1}, [{}], "keys must be text"),
        (lambda: {"replicate": 1}, [{}], "key 'replicate'"),
        (lambda n: {"n": n + 1}, {"n": [1]}, "key 'n'"),
    ],
)
def test_refusals(experiment, cases, message):
    with pytest.raises(tk.InputError, match=message):
        tk.simulate(experiment, cases, 2000)


def counting(n, d, rng):
    CALLS.append(n)
    return rng.random()


def test_a_store_is_resumed_and_extended_in_few_files(tmp_path):
    def calls(cases, replicates, **options):
        before = len(CALLS)
        runs = tk.simulate(counting, cases, replicates, store=tmp_path, n_jobs=1, **options)
        assert runs.equals(tk.simulate(uniform, cases, replicates, n_jobs=1, **options))
        return len(CALLS) - before

    proof = 6  # one replicate of each stored case
    assert [calls(CASES, 200), calls(CASES, 200)] == [1200, proof]
    assert calls(CASES, 201) == proof + 6
    assert calls({"d": [2, 5], "n": np.array([7, 1000, 100, 10])}, 100) == proof + 200
    assert len(list(tmp_path.glob("replicates/*/*"))) == 3
    assert calls(CASES, 5, rng=1) == 30


def test_a_store_notices_a_change_in_zeros_and_ones(tmp_path, monkeypatch):
    def event(rng):
        return rng.random() < float(os.environ["CHANCE"])

    for chance, stale in [("0.05", False), ("0.5", True), ("0.5", False)]:
        monkeypatch.setenv("CHANCE", chance)
        runs = tk.simulate(event, [{}], 200, store=tmp_path)
        assert runs.equals(tk.simulate(event, [{}], 200))
        assert any("run again" in note for note in runs.attrs["notes"]) == stale


def test_slow_replicates_after_quick_ones_are_saved_before_an_interrupt(tmp_path, monkeypatch):
    def experiment(k):
        CALLS.append(k)
        if os.environ.get("INTERRUPT") and k >= 100:
            time.sleep(0.11)
            if k == 103:
                raise KeyboardInterrupt
        return k + 0.5

    monkeypatch.setenv("INTERRUPT", "yes")
    with pytest.raises(KeyboardInterrupt):
        tk.simulate(experiment, {"k": range(110)}, 1, store=tmp_path, n_jobs=1)
    (file,) = tmp_path.glob("replicates/*/*")
    assert sum(len(json.loads(line)["replicates"]) for line in file.read_text().splitlines()) == 103


def test_threads_give_the_same_numbers():
    with ThreadPoolExecutor(2) as pool:
        assert values(uniform, CASES, 300, executor=pool) == values(uniform, CASES, 300)


@pytest.mark.slow
def test_processes_and_dask_give_the_same_numbers_and_share_slow_work():
    from distributed import Client

    def mixed(n, d, rng):
        return rng.random() + (n == 100 and stats.uniform.rvs())

    def where(k):
        time.sleep(0.2)
        return os.getpid()

    here = values(mixed, CASES, 500, n_jobs=1)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert values(mixed, CASES, 500, executor=pool) == here
        assert len(set(values(where, {"k": [1]}, 20, executor=pool))) == 2
    local = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", **local) as client:
        assert values(mixed, CASES, 500, executor=client) == here


SCRIPT = """
import time, theorykit as tk
def experiment(n, rng):
    time.sleep(0.001)
    return rng.random()
runs = tk.simulate(experiment, {"n": [1, 2]}, 1500, store="store", n_jobs=1)
print(runs["value"].tolist(), runs.attrs["notes"])
"""


@pytest.mark.slow
def test_kills_and_processes_that_share_a_store_change_nothing(tmp_path):
    def start():
        line = [sys.executable, "-W", "error::UserWarning", "-c", SCRIPT]
        return subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE, text=True)

    def size():
        return sum(file.stat().st_size for file in tmp_path.glob("store/replicates/*/*"))

    for _ in range(3):
        before = size()
        run = start()
        while size() < before + 10_000 and run.poll() is None:
            time.sleep(0.01)
        run.kill()
        run.communicate()
        assert run.returncode == -signal.SIGKILL
    expected = f"{values(uniform, {'n': [1, 2]}, 1500)} []\n"
    assert [run.communicate()[0] for run in [start(), start()]] == [expected] * 2
    assert start().communicate()[0] == expected
