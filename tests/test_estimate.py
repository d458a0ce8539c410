import dataclasses
import math

import laws
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import theorykit as tk

N = 2.0 ** np.arange(6, 18)
SCALING = np.geomspace(1e5, 1e10, 15)


def noisy(mean, sd, seed=0):
    return laws.noisy(mean, sd, np.random.default_rng(seed))


def covers(interval, value):
    return interval[0] <= value <= interval[1]


@pytest.mark.parametrize("seed", range(5))
def test_a_scaling_law_is_recovered(seed):
    law = tk.estimate_rate(SCALING, noisy(1.8 + 400 * SCALING**-0.32, 0.003, seed))
    assert law.floor == pytest.approx(1.8, abs=0.03)
    assert law.exponent == pytest.approx(-0.32, abs=0.01)
    assert law(1e12) == pytest.approx(1.8 + 400 * 1e12**-0.32, rel=0.02)


def test_fit_and_profile_agree_with_scipy():
    errors = noisy(1.8 + 400 * SCALING**-0.32, 0.003)
    law = tk.estimate_rate(SCALING, errors)
    x = np.log(SCALING / SCALING[0])

    box = [0, 0, -1], [np.inf, np.inf, 2]

    def fit(exponent, *, log_powers):
        def residuals(p):
            logarithm = (np.log(SCALING) / np.log(SCALING[0])) ** (log_powers * p[2])
            return np.log((p[0] + p[1] * np.exp(exponent * x) * logarithm) / errors)

        return 2 * optimize.least_squares(residuals, [1.8, 10, 0], bounds=box, xtol=1e-13).cost

    def least(log_powers):
        return optimize.minimize_scalar(lambda a: fit(a, log_powers=log_powers), (-0.33, -0.31))

    chosen, richest = least(0), least(1)
    assert law.exponent == pytest.approx(chosen.x, abs=1e-5)
    rise = stats.t.ppf(0.975, 12) ** 2 * chosen.fun / 12
    for end in law.interval_if_form_known:
        assert fit(end, log_powers=0) - chosen.fun == pytest.approx(rise, rel=0.03)
    for end in law.interval:
        assert fit(end, log_powers=1) - richest.fun == pytest.approx(rise, rel=0.03)


def test_a_clean_power_has_no_extras_and_a_useful_interval():
    errors = noisy(3 * N**-0.8, 0.01)
    law = tk.estimate_rate(N, errors)
    line = stats.linregress(np.log(N), np.log(errors))
    assert (law.floor, law.log_power) == (0, 0)
    assert law.exponent == pytest.approx(line.slope)
    assert law.constant == pytest.approx(math.exp(line.intercept))
    assert covers(law.interval, -0.8)
    assert np.ptp(law.interval) < 0.1
    assert "not ruled out" in law.notes[0]


@pytest.mark.parametrize(
    ("errors", "exponent", "log_power", "floor"),
    [
        (np.log(N) ** 3 / N, -1, 3, 0),
        (N**-0.8 + 0.01, -0.8, 0, 0.01),
        (0.01 + np.log(N) / N, -1, 1, 0.01),
        (N**0.5, 0.5, 0, 0),
        (N**-0.5 * (1 + 3 / N**0.5), -0.5, 0, 0),
        (N**-0.5 * (1 - 3 / N**0.5 + 5 / N), -0.5, 0, 0),
        ((np.log(N) + 1) / N, -1, 1, 0),
        (1 + N**-0.5 + 1 / N, -0.5, 0, 1),
    ],
)
def test_noise_free_errors_give_their_leading_term(errors, exponent, log_power, floor):
    law = tk.estimate_rate(N, errors)
    found = law.exponent, law.log_power, law.floor
    assert found == pytest.approx((exponent, log_power, floor), abs=0.003)
    assert law.check().basis == "computation"


def test_a_lower_order_term_may_stand_in_for_a_logarithm():
    n = N[:8]
    found = [tk.estimate_rate(n, noisy(n**-0.5 + 3 / n, 0.003, seed)) for seed in range(10)]
    assert any(law.log_power for law in found)
    assert sum(covers(law.interval, -0.5) for law in found) >= 7


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.floats(-8, 8))
def test_units_and_direction_do_not_matter(seed, digits):
    errors = noisy(0.01 + N**-0.6, 0.02, seed)
    law = tk.estimate_rate(N, errors)
    turned = tk.estimate_rate(1 / N, 10**digits * errors)
    assert turned.exponent == pytest.approx(-law.exponent, abs=1e-4)
    assert turned.interval == pytest.approx(-np.flip(law.interval), abs=1e-3)
    assert turned(1 / N) == pytest.approx(10**digits * law(N), rel=1e-4)


def test_zeros_round_off_and_wild_rows_are_set_aside():
    n = 2.0 ** np.arange(1, 13)
    law = tk.estimate_rate(n, np.maximum(n**-8, 1e-16))
    assert (law.exponent, law.floor) == (pytest.approx(-8), 0)
    assert "round-off" in law.notes[0]
    for value, words in [(0, "zero"), (1e-12, "far below")]:
        law = tk.estimate_rate(n, np.where(n == 32, value, 1 / n))
        assert law.exponent == pytest.approx(-1)
        assert words in law.notes[0]
        assert law.table["used"].sum() == 11


def test_the_check_can_fail():
    n = np.repeat(N, 40)
    kinked = np.minimum(n**-0.3, 250 / n)
    cases = [
        (n, noisy(kinked, 0.05), "depart from the law"),
        (n, noisy((2 + np.sin(3 * np.log(n))) / n, 0.05), "depart from the law"),
        (n, np.random.default_rng(0).pareto(0.7, len(n)) / n, "heavy a tail|outweighs"),
        (N, np.maximum(N**-3, 1e-10), "abruptly"),
        (N, noisy(np.ones(12), 0.05), "fix the exponent"),
        (N[:4], noisy(1 / N[:4], 0.05), "So few errors"),
        (N / 512, noisy(N, 0.05), "both sides of 1"),
    ]
    for sizes, errors, words in cases:
        with pytest.raises(AssertionError, match="INCONCLUSIVE"):
            tk.estimate_rate(sizes, errors).check().require()
        doubt = tk.estimate_rate(sizes, errors).notes[0]
        assert any(phrase in doubt for phrase in words.split("|")), doubt


def running_means(seed, runs):
    """Return the squared errors of running means, which go as 1/n, with their runs."""
    n = np.geomspace(10, 10_000, 15).astype(int)
    draws = np.random.default_rng(seed).standard_normal((runs, n[-1], 5))
    errors = (draws.cumsum(axis=1)[:, n - 1] ** 2).mean(axis=2) / n**2
    return np.tile(n, runs), errors.ravel(), np.repeat(np.arange(runs), len(n))


def test_a_level_that_each_run_keeps_is_not_noise():
    run = np.repeat(np.arange(8), len(N))
    n = np.tile(N, 8)
    supported = 0
    for seed in range(6):
        errors = noisy(noisy(np.ones(8), 0.5, seed + 1)[run] / n, 0.01, seed)
        labelled = tk.estimate_rate(n, errors, paths=run)
        assert labelled.interval == pytest.approx((-1, -1), abs=0.05)
        assert np.ptp(labelled.interval) < np.ptp(tk.estimate_rate(n, errors).interval) / 5
        supported += bool(labelled.check())
    assert supported >= 5


@pytest.mark.parametrize(
    ("n", "errors", "options", "words"),
    [
        (N[:3], 1 / N[:3], {}, "at least 4 sizes"),
        ([100, 110, 120, 130], [4, 3, 2, 1], {}, "span a factor of 7"),
        ([2, 4, 8, 16], [1e-2, 2.5e-3, 6.25e-4, 0], {}, "Set aside n = 16"),
        (N, 0 * N, {}, "is zero"),
        (N, -N, {}, "negative"),
        (N, N * math.nan, {}, "errors"),
        (N, 1 / N, {"limit": 3}, "limit must be"),
        (N, 1 / N, {"name": "fitted"}, "name and size_name"),
        (N, 1 / N, {"paths": [1, 2]}, "paths must"),
    ],
)
def test_bad_input_is_named(n, errors, options, words):
    with pytest.raises(tk.InputError, match=words):
        tk.estimate_rate(n, errors, **options)


def test_the_result_prints_and_travels(tmp_path):
    law = tk.estimate_rate(N, noisy(0.001 + np.log(N) / N, 0.001), name="loss")
    check = law.check()
    assert check
    assert (check.measured, check.interval) == (law.exponent, law.interval)
    assert (check.findings["floor"], check.findings["log_power"]) == (law.floor, law.log_power)
    assert tk.Check.from_json(check.to_json()) == check
    for text in (str(law), repr(law), repr(check)):
        assert "nan" not in text.lower()
        assert "predicted" not in text
    assert law.plot().get_ylabel() == "loss"
    assert tk.report(check, tmp_path / "law.pdf").stat().st_size > 1000
    with pytest.raises(dataclasses.FrozenInstanceError):
        law.exponent = 0
    with pytest.raises(tk.InputError, match="log n"):
        law(0.5)


def test_the_interval_covers():
    assert laws.laws(range(12))["covered"].mean() >= 0.9


@pytest.mark.slow
def test_the_intervals_cover_every_kind_of_law():
    found = laws.summary(laws.laws(range(500)), "kind")
    print(found.to_string())
    assert found[["covered", "floor_covered", "log_covered", "supported"]].min(axis=None) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize(("runs", "labelled"), [(1, False), (1, True), (10, False), (10, True)])
def test_the_interval_covers_when_sizes_share_runs(runs, labelled):
    covered = []
    for seed in range(100):
        n, errors, paths = running_means(seed, runs)
        law = tk.estimate_rate(n, errors, paths=paths if labelled else None)
        covered.append(covers(law.interval, -1))
    print(runs, labelled, np.mean(covered))
    assert np.mean(covered) >= 0.9


def test_the_interval_allows_for_a_logarithm_with_a_constant_beside_it():
    n = 2 ** np.arange(3, 13)
    largest_spacing = np.cumsum(1 / np.arange(1, n[-1] + 1))[n - 1] / n
    low, high = tk.estimate_rate(n, largest_spacing).interval
    assert low < -1 < high
