"""check_bound where its assumptions fail."""

import itertools
import math
import random
from fractions import Fraction
from unittest.mock import Mock

import numpy as np
import pytest
from scipy import stats

import theorykit as tk


def verdicts(*arguments, seeds=3, **options):
    return {tk.check_bound(*arguments, rng=seed, **options).verdict for seed in range(seeds)}


@pytest.mark.parametrize(
    "tail",
    [
        lambda t, rng: float(rng.standard_normal() > t),
        lambda t, rng: rng.standard_normal(1000) > t,
        lambda t, rng: 100.0 * (rng.standard_normal(1000) > t),
        lambda t, rng: np.maximum(rng.standard_normal(1000) - t, 0),
    ],
)
def test_no_events_is_not_certainty(tail):
    check = tk.check_bound(tail, lambda t: 0.1 * math.exp(-(t**2)), {"t": [3.5, 4, 5]})
    assert check.verdict == "contradicted"
    assert check.basis == "simulation"


def test_rare_events_have_exact_limits_and_say_how_many_draws_they_need():
    def tail(t, rng):
        return rng.standard_normal(100) > t

    check = tk.check_bound(tail, lambda t: math.exp(-(t**2) / 2), {"t": [1, 2, 3, 4]})
    assert check.require().table["draws"].max() > 400
    check = tk.check_bound(tail, lambda: 0.6, {"t": [0]}, replicates=1000).require()
    events = round(1000 * check.table["value"][0])
    limits = stats.binomtest(events, 1000).proportion_ci()
    assert np.multiply(check.interval, 0.6) == pytest.approx(limits)
    check = tk.check_bound(lambda rng: rng.random(10**4) < 1e-15, lambda: 1e-12, [{}])
    assert check.verdict == "inconclusive"
    assert "about 1e+13 would decide it" in check.reason


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: abs(rng.standard_cauchy(200)),
        lambda rng: rng.standard_cauchy(200),
        lambda rng: 1e-3 / rng.standard_normal(200) ** 2,
    ],
)
def test_a_mean_that_does_not_exist_is_not_below_a_bound(draw, monkeypatch):
    monkeypatch.setattr("theorykit.running.draws._MORE_CALLS", 300)
    assert "supported" not in verdicts(draw, lambda: 100, [{}], seeds=10)


def test_heavy_tails_still_decide_what_they_can():
    check = tk.check_bound(lambda rng: abs(rng.standard_cauchy()), lambda: 100, [{}])
    assert (check.verdict, check.interval[1]) == ("inconclusive", math.inf)
    assert "too heavy for a t interval" in check.reason
    assert tk.Check.from_json(check.to_json()) == check
    assert verdicts(lambda rng: abs(rng.standard_cauchy()), lambda: 1, [{}]) == {"contradicted"}
    assert verdicts(lambda rng: rng.pareto(1.8), lambda: 3, [{}]) == {"supported"}  # mean 1.25
    assert verdicts(lambda rng: rng.normal() ** 4, lambda: 6, [{}]) == {"supported"}  # mean 3


@pytest.mark.parametrize(
    "draws",
    [
        lambda rng: rng.standard_normal() + 0.1 * rng.standard_normal(500),
        lambda rng: rng.standard_normal(500).cumsum() / 20,
    ],
)
def test_dependent_draws_count_as_one(draws):
    checks = [tk.check_bound(draws, lambda: 0, [{}], rng=seed) for seed in range(40)]
    assert sum(check.verdict != "inconclusive" for check in checks) <= 5
    assert "seemed dependent" in checks[0].notes[0]


@pytest.mark.parametrize(
    ("value", "bound", "ends"),
    [
        (lambda x: np.log(1 + x), lambda x: x, (1e-12, 1)),
        (lambda x: 1 - np.cos(x), lambda x: x * x / 2, (1e-9, 1)),
        (lambda x: x, lambda x: math.exp(x) - 1, (1e-20, 1)),
        (lambda x: math.sqrt(1 + x) - 1, lambda x: x / 2, (1e-14, 10)),
        (lambda x: np.log(np.float32(1 + x)), lambda x: x, (1e-6, 1)),
        (lambda x: -(x * x - 2 * x + 1), lambda: 0.0, (1 - 1e-7, 2)),
    ],
)
def test_round_off_contradicts_nothing(value, bound, ends):
    assert verdicts(value, bound, search={"x": ends}) == {"supported"}


@pytest.mark.parametrize(
    ("value", "bound", "ends"),
    [
        (lambda x: (1 - math.cos(x)) / x**2, lambda: 0.5, (1e-9, 1)),  # true
        (lambda x: (1 + 1 / x) ** x, lambda: math.e, range(1, 10**15)),  # true
        (lambda x: 1 - math.cos(x), lambda x: x * x / 4, (1e-12, 1e-9)),  # false
    ],
)
def test_round_off_that_swamps_the_sides_decides_nothing(value, bound, ends):
    assert verdicts(value, bound, search={"x": ends}) == {"inconclusive"}


@pytest.mark.parametrize(
    ("value", "bound", "ends"),
    [
        (lambda x: np.log(1 + x), lambda x: x - x * x, (1e-12, 1)),
        (lambda x: np.log1p(x), lambda x: x * (1 - 1e-7), (1e-12, 1)),
        (lambda x: 1 - np.cos(x), lambda x: 0.499 * x * x, (1e-9, 1)),
        (lambda x: x * x, lambda x: 1e20 * x**3, (1e-30, 1)),
        (lambda x: math.exp(-x), lambda x: 1e30 * math.exp(-2 * x), (1, 100)),
        (lambda x: float(math.ceil(x ** (2 / 3))), lambda x: x ** (2 / 3) + 0.5, (1e3, 1e12)),
        (lambda x: float(abs(x - 0.3) < 0.02), lambda: 0.5, (0, 1)),
    ],
)
def test_real_violations_are_not_put_down_to_round_off(value, bound, ends):
    assert verdicts(value, bound, search={"x": ends}) == {"contradicted"}


def descent(k):
    x = 0.0
    for _ in range(k):
        x -= 0.1 * (3 * x - 1)
    return abs(x - 1 / 3)  # 0.7ᵏ/3


def stirling(k):
    return math.lgamma(k + 1) - (k + 0.5) * math.log(k) + k - math.log(math.tau) / 2


def taylor(k):
    return abs(math.e - sum(1 / math.factorial(j) for j in range(k + 1)))


@pytest.mark.parametrize(
    ("value", "bound", "ks", "verdict"),
    [
        (descent, lambda k: 0.7**k, range(1, 200), "supported"),
        (descent, lambda k: 0.69**k, range(1, 200), "contradicted"),
        (taylor, lambda k: 3 / math.factorial(k + 1), range(1, 25), "supported"),
        (taylor, lambda k: 1 / math.factorial(k + 1), range(1, 25), "contradicted"),
        (stirling, lambda k: 1 / (12 * k), range(1, 5000), "inconclusive"),  # true, by Robbins
        (stirling, lambda k: 1 / (12 * k + 1), range(1, 5000), "contradicted"),
        (lambda k: 0.5**k, lambda k: 1e12 * 0.4**k, range(200), "contradicted"),
        (lambda k: 1e-20, lambda k: 0.5**k, range(200), "contradicted"),
    ],
)
def test_round_off_at_whole_numbers(value, bound, ks, verdict):
    assert verdicts(value, bound, search={"k": ks}, seeds=2) == {verdict}


def test_underflow_contradicts_nothing():
    normal = stats.norm
    xs = {"x": [0.1, 1.0, 10.0, 37.9, 38.4]}
    assert tk.check_bound(lambda x: normal.pdf(x) * x / (1 + x * x), lambda x: normal.sf(x), xs)
    mills = tk.check_bound(lambda x: x / (1 + x * x), lambda x: normal.sf(x) / normal.pdf(x), xs)
    assert mills.verdict == "inconclusive"


def test_steps_and_whole_numbers_are_exact():
    check = tk.check_bound(lambda x: np.floor(x), lambda x: x - 0.5, {"x": [2.0]})
    assert (check.verdict, check.basis) == ("contradicted", "computation")
    for big in (10**10, 10**30, Fraction(10**12, 7)):
        assert tk.check_bound(lambda n: n + 1, lambda n: n, {"n": [big]}).verdict == "contradicted"


@pytest.mark.parametrize(
    "where",
    [
        {"cases": {"k": range(400)}, "search": {"x": (0, 1)}},
        {"cases": {"k": range(5000)}, "search": {"x": (0, 1)}, "budget": 10},
        {"cases": {"x": [0.5]}, "search": {"k": range(400)}},
    ],
)
def test_every_listed_case_is_tried(where):
    check = tk.check_bound(lambda k, x: x + 2 * (k == 350), lambda: 1.5, **where)
    assert check.verdict == "contradicted"
    assert set(check.table["k"]) >= set(range(400))


def test_a_range_keeps_its_step():
    assert tk.check_bound(lambda k: k % 2, lambda: 0, search={"k": range(10**6, 0, -2)})


@pytest.mark.parametrize(
    "where",
    [{"cases": {"sigam": [5]}}, {"cases": [{}, {"sigam": 5}]}, {"search": {"sigam": (1, 9)}}],
)
def test_a_key_that_neither_side_takes_is_refused(where):
    with pytest.raises(tk.InputError, match="did you mean 'sigma'"):
        tk.check_bound(lambda sigma=1: sigma, lambda: 2, **where)


def test_labels_only_describe():
    check = tk.check_bound(lambda x: x, lambda: 2, [{"x": 1, "name": "one"}], labels=["name"])
    assert check.require().table["name"][0] == "one"


HELD = np.random.default_rng(0)


@pytest.mark.parametrize(
    "value",
    [
        lambda: np.random.standard_normal() ** 2,  # noqa: NPY002
        lambda: 2 * random.random(),
        lambda: HELD.exponential(),
        lambda: stats.poisson.rvs(1),
        lambda: 20 * (np.random.random() < 0.05),  # noqa: NPY002
    ],
)
def test_a_random_value_without_rng_is_averaged(value):
    assert verdicts(value, lambda: 0.2, [{}]) == {"contradicted"}  # each has mean 1
    check = tk.check_bound(value, lambda: 2.5, [{}])
    assert (check.verdict, check.basis) == ("supported", "simulation")
    assert check == tk.check_bound(value, lambda: 2.5, [{}])


def test_a_value_that_ignores_its_rng_gains_nothing_from_more_calls():
    draws = np.random.default_rng(0).standard_normal(10)
    check = tk.check_bound(lambda rng: draws, lambda: 5, [{}], replicates=1000)
    assert check.table["se"][0] == pytest.approx(stats.sem(draws))
    assert tk.check_bound(lambda rng: 0.3, lambda: 0.3, [{}]).require().basis == "computation"


@pytest.mark.parametrize(
    ("value", "bound", "cases", "message"),
    [
        (lambda: 1 + 5j, lambda: 2, [{}], "complex"),
        (lambda: 1, lambda: np.emath.sqrt(-4), [{}], "complex"),
        (lambda rng: np.exp(1j * rng.random(9)), lambda: 2, [{}], "complex"),
        (lambda rng: np.ma.masked_less(rng.random(9), 0.5), lambda: 2, [{}], "finite"),
        (lambda k: k, lambda: 2, {"k": range(10**10)}, "over 100,000"),
        (lambda k: k, lambda: 2, {"k": itertools.count()}, "over 100,000"),
        (lambda j, k: k, lambda: 2, {"j": range(10**4), "k": range(10**4)}, "at most 100,000"),
        (lambda: 1, lambda: random.random(), [{}], "must be exact"),
        (lambda: 1, lambda rng: rng.random(), [{}], "must be exact"),
        (lambda j, k: k, lambda: 2, {"k": [1]}, "lacks 'j'"),
    ],
)
def test_quick_refusals(value, bound, cases, message):
    with pytest.raises(tk.InputError, match=message):
        tk.check_bound(value, bound, cases)


def test_only_slow_draws_are_cut_short_by_the_clock_and_a_note_says_so(monkeypatch):
    def check(seconds_a_reading):
        clock = itertools.count(step=seconds_a_reading)
        monkeypatch.setattr("theorykit.running.draws.time", Mock(perf_counter=clock.__next__))
        return tk.check_bound(lambda rng: rng.random() < 1e-3, lambda: 5e-3, [{}])

    assert check(0) == check(3)  # an idle machine, and a busy one
    assert check(0).verdict == "supported"
    slow = check(100)
    assert slow.verdict == "inconclusive"
    assert "further draws would have taken too long" in slow.notes[0]
