"""`simulate` runs any function, and each number depends only on the seed, case and replicate."""

import time

import numpy as np
import pytest
from scipy import stats

import theorykit as tk
from theorykit.running.runner import running
from theorykit.studies.experiment import Experiment

CASES = {"n": [10, 100, 1000], "d": [2, 5]}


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
