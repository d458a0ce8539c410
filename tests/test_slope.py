import dataclasses
import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import simpson

import theorykit as tk

N = 2.0 ** np.arange(7, 14)


def test_scatter_interval_is_the_textbook_one():
    errors = N**-0.8 * np.exp([0.05, -0.04, 0.03, -0.06, 0.02, 0.04, -0.03])
    fit = stats.linregress(np.log(N), np.log(errors))
    check = tk.check_slope(N, errors, -0.8)
    assert check.measured == pytest.approx(fit.slope)
    assert check.interval == pytest.approx(stats.t.interval(0.95, 5, fit.slope, fit.stderr))
    assert check.table["local_slope"][1] == pytest.approx(math.log2(errors[1] / errors[0]))


def test_replicates_give_monte_carlo_errors():
    factors = np.array([0.5, 1.0, 1.5])
    check = tk.check_slope(N.repeat(3), np.outer(N**-0.8, factors).ravel(), -0.8)
    np.testing.assert_allclose(check.table["se"], N**-0.8 * stats.sem(factors))
    assert check.verdict == "inconclusive"
    assert "times the replicates" in check.reason


@pytest.mark.parametrize(
    ("slope", "bound", "verdict", "words"),
    [
        (-0.75, False, "supported", "inside the band"),
        (-0.7, False, "contradicted", "slower"),
        (-1.2, False, "contradicted", "faster"),
        (-1.2, True, "supported", "no slower"),
        (-0.7, True, "contradicted", "slower"),
        (-0.4, False, "contradicted", "factor of two"),
        (-1.6, False, "contradicted", "twice"),
    ],
)
def test_verdicts(slope, bound, verdict, words):
    check = tk.check_slope(N, N**slope, -0.8, tolerance=0.08, bound=bound)
    assert (check.verdict, bool(check)) == (verdict, verdict == "supported")
    assert words in check.reason


def test_default_tolerance_shrinks_with_a_small_prediction():
    wobble = np.exp([0.02, -0.02, 0.02, -0.02, 0.02, -0.02, 0.02])
    assert tk.check_slope(N, wobble * N**-0.16, -0.1).verdict == "contradicted"
    assert tk.check_slope(N, wobble * N**-0.05, 0).verdict == "supported"


def test_log_factors_are_divided_out():
    errors = N**-0.8 * np.log(N) ** 3
    assert tk.check_slope(N, errors, -0.8, 0.08).measured == pytest.approx(-0.36, abs=0.005)
    assert tk.check_slope(N, errors, -0.8, log_power=3).measured == pytest.approx(-0.8)
    assert tk.check_slope(N, errors, tk.Rate(-0.8, 3))


def test_zero_is_set_aside():
    check = tk.check_slope([2, 4, 8, 16], [1e-2, 2.5e-3, 6.25e-4, 0], -2)
    assert check.measured == pytest.approx(-2)
    assert "n = 16" in check.notes[0]


@pytest.mark.parametrize("top", [7, 12])
def test_round_off_floor_is_set_aside(top):
    n = 2.0 ** np.arange(1, top + 1)
    check = tk.check_slope(n, np.maximum(n**-8, 1e-16), -8)
    assert check.require().measured == pytest.approx(-8)
    assert "round-off" in check.notes[0]


@pytest.mark.parametrize("errors", [np.zeros(7), 1e-16 * np.array([1, 2, 1, 3, 1, 2, 2])])
def test_nothing_but_round_off_is_inconclusive(errors):
    check = tk.check_slope(N, errors, -0.8)
    assert check.verdict == "inconclusive"
    assert tk.Check.from_json(check.to_json()) == check
    assert "nothing to plot" in check.svg()


@pytest.mark.parametrize(
    ("n", "errors", "bound"),
    [
        (N, N**-0.8 + 0.01, False),
        (N, N**-2 + 1e-7, True),  # fast on average, and flat at the end
        (N, np.maximum(N**-4, 1e-14) * 1e6, True),
        (N, np.where(N < 1000, (N / 1024) ** -1.5, (N / 1024) ** -0.1), False),
    ],
)
def test_a_plateau_is_evidence(n, errors, bound):
    check = tk.check_slope(n, errors, -0.8, bound=bound)
    assert not check
    assert not check.notes
    assert check.table["local_slope"].iloc[-1] > -0.5


@pytest.mark.parametrize("n", [[100], [100, 10000], [10, 100, 1000], [100, 110, 120, 130]])
def test_too_few_sizes_say_what_is_needed(n):
    check = tk.check_slope(n, np.power(n, -0.8), -0.8)
    assert check.verdict == "inconclusive"
    assert "at least 4 sizes" in check.reason


@pytest.mark.parametrize("bad", [math.nan, math.inf, -1.0])
def test_bad_errors_are_refused_by_row(bad):
    with pytest.raises(ValueError, match="row 2"):
        tk.check_slope([1, 2, 4, 8], [1, 0.5, bad, 0.1], -1)


@given(st.floats(-3, -0.1), st.floats(-40, 40), st.randoms())
def test_slope_ignores_units_and_row_order(slope, log_scale, random):
    order = random.sample(range(7), 7)
    check = tk.check_slope(N[order], 10**log_scale * N[order] ** slope, slope)
    assert check.require().measured == pytest.approx(slope)


H = 0.5 ** np.arange(1, 8)


@pytest.mark.parametrize(("h", "limit"), [(H, None), (3600 * H, 0), (H[::-1] / 3, None)])
def test_steps_tend_to_zero(h, limit):
    low, high = (tk.check_slope(h, h**p, 2, bound=True, limit=limit) for p in (1, 3))
    assert (low.verdict, high.verdict) == ("contradicted", "supported")
    assert "at least as fast as h^(2) as h → 0" in high.claim
    assert high.table["h"].tolist() == pytest.approx(sorted(h, reverse=True))
    assert high.panels[0].traces[0].x == pytest.approx(high.table["h"].tolist())
    assert eval(low.reproduce, {"tk": tk, "n": h, "errors": h}) == low


def test_floors_bends_and_logarithms_follow_the_steps():
    h = 0.5 ** np.arange(1, 13)
    check = tk.check_slope(h, np.maximum(h**8, 1e-16), 8)
    assert check.require().table["used"].tolist() == sorted(check.table["used"], reverse=True)
    assert not tk.check_slope(h, h**3 + 1e-5, 2, bound=True)
    assert tk.check_slope(h, h**2 + 100 * h**4, 2)
    assert tk.check_slope(h, h**2 * np.log(1 / h), 2, log_power=1)


def test_sizes_on_both_sides_of_one_need_their_limit():
    check = tk.check_slope(8 * H, 8 * H, 2, bound=True)
    assert (check.verdict, "say which with limit" in check.reason) == ("inconclusive", True)
    with pytest.raises(tk.InputError, match="limit must be 0 or"):
        tk.check_slope(H, H, 1, limit=1)


def logged_runs(count, rng, n):
    """Return the squared running means of some runs in 10 dimensions, at steps n."""
    steps = rng.standard_normal((count, len(n), 10)) * np.sqrt(np.diff(n, prepend=0))[:, None]
    return (steps.cumsum(axis=1) ** 2).sum(axis=2).ravel() / np.tile(n, count) ** 2


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(("count", "every"), [(1, 20), (1, 200), (10, 100)])
def test_errors_that_depend_across_sizes_keep_the_error_rates(count, every, named):
    rng = np.random.default_rng(0)
    n = np.arange(100, 8001, every)
    paths = np.arange(count).repeat(len(n)) if named else None
    checks = [
        tk.check_slope(np.tile(n, count), logged_runs(count, rng, n), -1, paths=paths)
        for _ in range(200)
    ]
    coverage = np.mean([check.interval[0] <= -1 <= check.interval[1] for check in checks])
    print(count, every, named, coverage)
    assert coverage >= 0.95 - 2 * math.sqrt(0.95 * 0.05 / len(checks))
    assert sum(check.verdict == "contradicted" for check in checks) <= 0.05 * len(checks)


def test_named_paths_give_the_interval_of_the_runs_own_slopes():
    rng = np.random.default_rng(0)
    slopes = -1 + 0.01 * rng.standard_normal(12)
    errors = (N / 1024) ** slopes[:, None]
    check = tk.check_slope(
        np.tile(N, 12), errors.ravel(), -1, paths=np.repeat([*"abcdefghijkl"], 7)
    )
    expected = stats.t.interval(0.95, 11, slopes.mean(), stats.sem(slopes))
    assert check.require().interval == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("n", [N, N[:5] / 8, 10.0 ** np.arange(1, 7), np.arange(100, 8001, 20)])
@pytest.mark.parametrize(
    ("errors", "predicted", "bound", "verdict"),
    [
        (lambda n: n**-0.5 * (1 + 3 / np.sqrt(n)), -0.5, False, "supported"),
        (lambda n: n**-2.0 * (1 + 2 / n - 3 / n**2), -2, False, "supported"),
        (lambda n: n ** (-2 / 3), -0.67, False, "supported"),
        (lambda n: n**-0.43, -0.5, False, "contradicted"),
        (lambda n: n**-0.53, -0.5, False, "contradicted"),
        (lambda n: n**-0.47 * (1 + 3 / np.sqrt(n)), -0.5, True, "contradicted"),
        (lambda n: np.sqrt(np.log(n)), 0, True, "contradicted"),
        (lambda n: np.log(n) ** 0.3 / n, -1, False, "contradicted"),
        (lambda n: 1 / np.sqrt(np.log(n)), 0, True, "supported"),
    ],
)
def test_noise_free_errors_are_followed_to_their_limit(n, errors, predicted, bound, verdict):
    check = tk.check_slope(n, errors(n), predicted, bound=bound)
    assert (check.verdict, check.basis) == (verdict, "computation")


@pytest.mark.parametrize("digits", [3, 4, 5, 17])
@pytest.mark.parametrize(("power", "false"), [(0.9, -1.8), (0.5, -1.45)])
def test_rounding_a_table_gives_no_wrong_verdict(power, false, digits):
    n = 2 ** np.arange(3, 11)
    sums = [np.trapezoid(np.linspace(0, 1, k + 1) ** power, dx=1 / k) for k in n]
    errors = [float(f"{1 / (1 + power) - total:.{digits}g}") for total in sums]
    assert not tk.check_slope(n, errors, false)
    assert tk.check_slope(n, errors, -1 - power).verdict != "contradicted"


def test_harmonic_numbers_are_not_bounded():
    n = 2 ** np.arange(3, 11)
    harmonic = np.cumsum(1 / np.arange(1, 1025))[n - 1]
    assert tk.check_slope(n, harmonic, 0, bound=True).verdict == "contradicted"


def test_a_stated_tolerance_is_taken_at_its_word():
    assert tk.check_slope(N, N**-0.43, -0.5, tolerance=0.08)
    assert not tk.check_slope(N, np.log(np.log(N)), 0, bound=True)


@pytest.mark.parametrize(("sd", "verdict"), [(1e-4, "contradicted"), (3e-3, "inconclusive")])
def test_a_noisy_slope_that_has_settled_elsewhere_is_not_supported(sd, verdict):
    noise = np.exp(sd * np.random.default_rng(0).standard_normal(5 * len(N)))
    assert tk.check_slope(N.repeat(5), N.repeat(5) ** -0.43 * noise, -0.5).verdict == verdict


@pytest.mark.parametrize("offset", [-(H[-1] ** 2) / 4, H[-1] ** 2 / 4, -1e-9, 1e-9])
def test_an_inexact_reference_contradicts_no_order(offset):
    check = tk.check_slope(H, H**2 + offset, 2)
    assert check.verdict == ("supported" if abs(offset) < 1e-8 else "inconclusive")


@pytest.mark.parametrize("wild", [{0: 1e25}, {0: 1e25, 1: 1e9}, {3: 40.0}, {2: 1e-15}])
def test_a_wild_row_is_named_and_set_aside(wild):
    n = 2.0 ** np.arange(3, 10)
    errors = 5 / n**2
    errors[list(wild)] = list(wild.values())
    check = tk.check_slope(n, errors, -2)
    assert check.require().measured == pytest.approx(-2)
    assert np.flatnonzero(~check.table["used"]).tolist() == list(wild)
    assert f"{', '.join(map(str, wild))} (counting from 0)" in check.notes[0]


@pytest.mark.parametrize(("copies", "row"), [(1, 6), (1, 5), (5, 0), (5, 17)])
def test_a_wild_row_that_may_be_real_leaves_no_verdict(copies, row):
    errors = N.repeat(copies) ** -2
    errors[row] = 1e25
    for claim in (-2, -1, -3):
        assert tk.check_slope(N.repeat(copies), errors, claim, bound=True).verdict == "inconclusive"


def test_simpsons_rule_is_of_fourth_order_down_to_round_off():
    n = 2 ** np.arange(1, 19)
    errors = [abs(simpson(np.exp(np.linspace(0, 1, k + 1)), dx=1 / k) - math.expm1(1)) for k in n]
    for unit in (1, 1e9, 1e-9):
        assert "round-off" in tk.check_slope(n, np.multiply(errors, unit), -4).require().notes[-1]


def test_series_are_paired_by_their_labels():
    n = pd.Series(N, index=[*"abcdefg"])
    assert tk.check_slope(n, (1 / n)[::-1], -1)


def simulated_errors(kind, slope, rng):
    count = rng.integers(4, 9)
    replicates = {"single": 1, "skewed": 5}.get(kind, 20)
    n = 2.0 ** np.arange(7, 7 + count)
    freedom = {"skewed": np.full(count, 2.0), "single": np.full(count, 200.0)}.get(kind, n**0.4)
    noise = rng.chisquare(freedom[:, None], (count, replicates)) / freedom[:, None]
    wobble = np.exp(0.05 * rng.standard_normal(count) * (kind == "wobbly"))
    return n.repeat(replicates), ((n**slope * wobble)[:, None] * noise).ravel()


@pytest.mark.parametrize("kind", ["chi-squared", "wobbly", "skewed", "single"])
@pytest.mark.slow
def test_coverage_and_error_rates(kind):
    rng, counts = np.random.default_rng(0), np.zeros(3)
    for _ in range(1000):
        n, errors = simulated_errors(kind, -0.8, rng)
        low, high = tk.check_slope(n, errors, -0.8).interval
        outside, inside = (tk.check_slope(n, errors, p).verdict for p in (-0.881, -0.879))
        counts += low <= -0.8 <= high, outside == "supported", inside == "contradicted"
    print(kind, counts / 1000)
    assert counts[0] >= 930
    assert counts[1:].max() <= 50


def test_require_shows_reason_and_table():
    check = tk.check_slope(N, N**-0.3, -0.8)
    with pytest.raises(AssertionError, match=r"(?s)CONTRADICTED.*slower.*8192"):
        check.require()
    with pytest.raises(dataclasses.FrozenInstanceError):
        check.verdict = "supported"


@pytest.mark.parametrize("n", [N, N[:2], N.repeat(2) + 0.5])
def test_json_is_strict_and_lossless(n):
    check = tk.check_slope(n, n**-0.7 * (2 + np.sin(np.arange(len(n)))), -0.8, bound=True)
    data = json.loads(check.to_json(), parse_constant=pytest.fail)
    back = tk.Check.from_json(json.dumps(data))
    pd.testing.assert_frame_equal(back.table, check.table, check_exact=True)
    for name in vars(check).keys() - {"table"}:
        assert getattr(back, name) == getattr(check, name)
    with pytest.raises(ValueError, match="upgrade"):
        tk.Check.from_json(json.dumps(data | {"format": 99}))


def test_plot_and_html():
    check = tk.check_slope(N, N**-0.8, -0.8, title="<script>$a_b$")
    np.testing.assert_allclose(check.plot().lines[0].get_xydata(), np.c_[N, N**-0.8])
    assert "&lt;script&gt;" in check._repr_html_()
