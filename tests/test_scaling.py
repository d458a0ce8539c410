"""check_scaling, on tables whose law is known."""

import itertools
import math
import time

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scaling_cases import known_rates
from scipy import stats

import theorykit as tk
from theorykit.cli.main import main

N, D = [100, 400, 1600, 6400], [4, 16, 64, 256]


def table(law, noise=0.2, replicates=30, seed=0, **levels):
    levels = levels or {"n": N, "d": D}
    rows = itertools.product(*levels.values(), range(replicates))
    frame = pd.DataFrame(rows, columns=[*levels, "replicate"])
    factors = np.random.default_rng(seed).lognormal(0, noise, len(frame))
    return frame.assign(value=law(*(frame[name] for name in levels)) * factors)


def largest_square(n, d, rng):
    return np.max(rng.standard_normal(d) ** 2) / n


RUNS = table(lambda n, d: 3 * np.log(d) / n)


def test_a_true_law_and_its_rivals():
    check = tk.check_scaling(RUNS, "log(d)/n", rivals=["1/n", "log(d + 1/10)/n"])
    assert (check.verdict, check.basis) == ("supported", "simulation")
    assert check.findings["constant"] == pytest.approx(3 * math.exp(0.2**2 / 2), rel=0.03)
    assert "The rival 1/n is ruled out, in d." in check.reason
    assert "cannot tell it from the rival log(d + 1/10)/n" in check.reason
    assert [panel.xlabel for panel in check.panels] == ["n", "d"]
    assert tk.Check.from_json(check.to_json()) == check
    assert eval(check.reproduce, {"tk": tk, "table": RUNS}) == check


def test_a_rival_that_fits_far_worse_is_ruled_out_and_a_true_one_is_not():
    def runs(law, seed):
        return table(law, noise=0.3, seed=seed, n=N, d=[32, 128, 512])

    def ruled_out(law, seed):
        return "ruled out" in tk.check_scaling(runs(law, seed), "log(d)/n", rivals=["1/n"]).reason

    assert sum(ruled_out(lambda n, d: np.log(d) / n, seed) for seed in range(6)) >= 3
    assert not any(ruled_out(lambda n, d: (1 - 1.5 / d**0.5) / n, seed) for seed in range(6))


def test_it_says_where_a_claim_fails_and_by_how_much():
    runs = table(lambda n, d: d**0.75 / n)
    check = tk.check_scaling(runs, "d/n")
    means = np.log(runs.groupby(["n", "d"], as_index=False)["value"].mean())
    peer = sm.OLS(means["value"], sm.add_constant(means[["n", "d"]])).fit()
    assert (check.verdict, check.quantity) == ("contradicted", "slope in d")
    assert check.measured == pytest.approx(peer.params["d"], abs=0.005)
    assert check.findings["excess_d"] == pytest.approx(-0.25, abs=0.02)
    assert "It agrees in n" in check.reason
    assert tk.check_scaling(runs, "d/n", bound=True)


def test_a_variable_that_the_formula_leaves_out_is_on_trial():
    check = tk.check_scaling(RUNS, "1/n")
    assert check.verdict == "contradicted"
    assert "(log d)^(1)" in check.reason
    assert tk.check_scaling(RUNS, "1/n", variables=[]).claim.endswith("as n → ∞.")


@pytest.mark.parametrize("power", [0, 1])
def test_logarithms_are_told_apart_where_the_data_can(power):
    def verdicts(runs):
        slopes = (tk.check_slope(runs["n"], runs["value"], -1, log_power=p) for p in (0, 1))
        laws = (tk.check_scaling(runs, formula) for formula in ("1/n", "log(n)/n"))
        return [[check.verdict for check in checks] for checks in (slopes, laws)]

    runs = table(lambda n: np.log(n) ** power / n, noise=0.05, n=4 ** np.arange(2, 11))
    expected = ["supported" if p == power else "contradicted" for p in (0, 1)]
    assert verdicts(runs) == [expected, expected]


def test_and_where_they_cannot_the_possible_powers_are_given():
    runs = table(lambda n: np.log(n) / n, noise=0.6, n=10**6 * 2 ** np.arange(4))
    check = tk.check_scaling(runs, "1/n")
    assert check.verdict == "inconclusive"
    assert check.findings["log_power_low_n"] < 0 < 1 < check.findings["log_power_high_n"]
    assert "Further powers of log n from" in check.reason
    assert "Further powers of log n from" in tk.check_slope(runs["n"], runs["value"], -1).reason


@pytest.mark.parametrize("name", ["trapezoid", "gradient descent", "Berry-Esseen"])
def test_exact_experiments(name):
    known = known_rates(0)[name]
    check = tk.check_scaling(known.experiment, known.true, cases=known.cases)
    assert (check.verdict, check.basis) == ("supported", "computation")
    assert check.table["replicates"].max() == 2
    assert tk.check_scaling(check.samples, known.false[0]).verdict == "contradicted"


def test_a_geometric_rate_ends_in_round_off_and_its_rival_underflows():
    k = np.arange(0, 3000, 20)
    runs = {"k": k, "value": np.maximum(0.9**k * (1 + 0.5**k), 1e-16)}
    check = tk.check_scaling(runs, "0.9^k", rivals=["0.7^k"])
    assert check.verdict == "supported"
    assert check.measured == pytest.approx(math.log(0.9))
    assert "round-off" in check.notes[0]
    assert "ruled out" in check.reason


@pytest.mark.parametrize(
    ("formula", "bound", "true"),
    [
        ("exp(-n/8)/sqrt(n)", False, False),
        ("exp(-0.135*n)/sqrt(n)", True, False),
        ("(2/3^(3/4))^n", False, False),
        ("(2/3^(3/4))^n/sqrt(n)", False, True),
        ("exp(-n/8)", True, True),
    ],
)
def test_a_geometric_rate_must_be_right_to_a_constant(formula, bound, true):
    """The chance of 3n/4 heads is of order exp(−n·KL)/√n, with exp(−KL) = 2/3^(3/4)."""
    n = 2 ** np.arange(3, 12)
    tails = {"n": n, "value": stats.binom.sf(3 * n // 4 - 1, n, 0.5)}
    verdict = tk.check_scaling(tails, formula, bound=bound).verdict
    assert verdict == ("supported" if true else "contradicted")


def test_a_root_of_a_logarithm_does_not_pass_for_the_logarithm():
    K = np.repeat(2 ** np.arange(5, 14), 500)
    largest = stats.norm.isf(-np.expm1(np.log(np.random.default_rng(0).random(len(K))) / K))
    assert not tk.check_scaling({"K": K, "value": largest}, "log(K)")


def test_a_small_lower_order_term_is_supported_however_precise_the_data():
    runs = table(lambda n, h: (1 - h) / (n * h), noise=0.02, n=N, h=0.1 / 2 ** np.arange(4))
    assert tk.check_scaling(runs, "1/(n*h)")


def test_a_bound_whose_direction_is_open_is_not_guessed():
    runs = table(lambda n, sigma: sigma / n, n=N, sigma=[0.1, 1, 10, 100])
    assert "say which with limit" in tk.check_scaling(runs, "sqrt(sigma)/n", bound=True).reason
    assert tk.check_scaling(runs, "sqrt(sigma)/n", bound=True, limit={"sigma": 0})
    assert tk.check_scaling(runs, "sigma/n", bound=True)


def test_the_means_of_a_groupby_are_a_table():
    means = RUNS.groupby(["n", "d"])["value"]
    assert tk.check_scaling(means.mean(), "log(d)/n")
    with pytest.raises(tk.InputError, match="several levels"):
        tk.check_scaling(RUNS.groupby(["n", "d"]).agg({"value": ["mean", "std"]}), "1/n")


def test_each_term_of_a_sum_has_its_own_constant():
    levels = {"n": [100, 1000, 10_000], "h": 0.5 ** np.arange(1, 8)}
    runs = table(lambda n, h: 7 * h**4 + 0.1 / (n * h), noise=0.1, replicates=10, **levels)
    assert tk.check_scaling(runs, "h^4 + 1/(n*h)")
    assert not tk.check_scaling(runs, "h^2 + 1/(n*h)")
    unseen = tk.check_scaling(RUNS, "log(d)/n + 1/d")
    assert unseen.verdict == "inconclusive"
    assert "The term 1/d does not show" in unseen.reason
    assert tk.check_scaling(RUNS, "log(d)/n + 1/d", bound=True)


def test_a_large_early_term_contradicts_nothing():
    runs = table(lambda n: 1 / n + 1e6 / n**4, n=2 ** np.arange(3, 12))
    assert tk.check_scaling(runs, "1/n").verdict != "contradicted"


def test_slopes_that_cancel_on_average_support_nothing():
    runs = table(lambda n, d: np.exp(0.2 * np.log(n / 800) * np.log(d / 32)) / n, noise=0.01)
    assert not tk.check_scaling(runs, "1/n")


@settings(max_examples=8)
@given(st.floats(-8, 8), st.integers(0, 99), st.sampled_from([0, 0.1, 0.3]))
def test_units_order_names_and_direction_change_nothing(exponent, seed, error):
    runs = table(lambda n, d: d ** (0.5 + error) / n, replicates=5, seed=seed)
    check = tk.check_scaling(runs, "sqrt(d)/n")
    turned = pd.DataFrame({"e": runs["d"], "h": 1 / runs["n"], "y": 10**exponent * runs["value"]})
    other = tk.check_scaling(turned.sample(frac=1, random_state=seed), "sqrt(e)*h", "y")
    assert other.verdict == check.verdict
    assert other.findings["excess_e"] == pytest.approx(check.findings["excess_d"], abs=1e-4)


@pytest.mark.parametrize(
    ("runs", "formula", "message"),
    [
        (RUNS, "log(D)/n", "names 'D', but the table has no such column; did you mean 'd'"),
        (RUNS.assign(d=RUNS["n"] / 25), "d/n", "n and d move together"),
        (RUNS.assign(value=-RUNS["value"]), "1/n", "value is negative in rows 0, 1"),
        (RUNS.assign(value=RUNS["value"].shift()), "1/n", "NaN or infinite in row 0"),
        (RUNS, "log(d/4)/n", "is 0 at n = 100, d = 4"),
        (RUNS, "lg(d)/n", "no such function; did you mean 'log'"),
        (RUNS.drop(columns="value"), "1/n", "no column 'value'"),
        (pd.concat([RUNS.assign(method=m) for m in "ab"]), "1/n", "'method' splits the rows"),
        (RUNS.query("n == 100 and d == 4"), "1/n", "no variable of 1/n changes"),
        (RUNS, "1", "names no column"),
        (RUNS, "__import__('os')", "cannot contain"),
        (largest_square, "1/n", "an experiment and cases go together"),
    ],
)
def test_bad_input_is_named(runs, formula, message):
    with pytest.raises(tk.InputError, match=message):
        tk.check_scaling(runs, formula)


def test_zeros_are_set_aside_and_too_few_values_decide_nothing():
    zeroed = RUNS.assign(value=RUNS["value"].mask((RUNS["n"] == 100) & (RUNS["d"] == 4), 0))
    assert "Set aside n = 100, d = 4" in tk.check_scaling(zeroed, "log(d)/n").notes[0]
    assert tk.check_scaling(RUNS.assign(value=0.0), "log(d)/n").verdict == "inconclusive"
    few = tk.check_scaling(RUNS.query("d < 64"), "log(d)/n")
    assert "In d there are too few usable values (2)" in few.reason


def test_a_slip_is_found_before_the_experiment_runs():
    with pytest.raises(tk.InputError, match="move together"):
        tk.check_scaling(lambda n, d: 1 / 0, "d/n", cases=[{"n": n, "d": n // 2} for n in N])


def test_an_experiment_that_raises_is_never_supported_and_loses_nothing(tmp_path):
    def flaky(n, d, rng):
        value = largest_square(n, d, rng)
        if rng.random() < 0.01:
            raise FloatingPointError("no convergence")
        return value

    options = {"cases": {"n": N, "d": D}, "store": tmp_path, "n_jobs": 1}
    check = tk.check_scaling(flaky, "log(d)/n", **options)
    assert check.verdict == "inconclusive"
    assert "The first said: FloatingPointError: no convergence" in check.reason
    assert 780 < check.samples["value"].count() == check.table["replicates"].sum() < 800
    assert tk.load(tmp_path) == [check]


def test_a_budget_goes_to_the_cases_that_tell_most():
    def noisy(n, d, rng):
        return rng.exponential() * np.log(d) / n

    check = tk.check_scaling(noisy, "log(d)/n", cases={"n": N, "d": D}, replicates=4, budget=60)
    counts = check.table.set_index(["n", "d"])["replicates"]
    assert check.verdict == "supported"
    assert check.confidence_level > 0.99
    assert counts[6400, 256] > counts[400, 16] > 4


def test_the_command_takes_a_formula_or_no_claim(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    slow = RUNS.assign(value=RUNS["value"] * RUNS["n"] ** 0.5, method="slow")
    both = pd.concat([RUNS.assign(method="fast"), slow])
    both.to_csv("runs.csv", sep=";", decimal=",", index=False)

    def checks(*words):
        assert main(["slope", "runs.csv", *words, "--export", "out.json"]) in (0, 1, 3)
        return tk.load("out.json")

    fast, slow = checks("--predicted", "log(d)/n", "--by", "method", "--rival", "d/n")
    assert (fast.verdict, slow.verdict) == ("supported", "contradicted")
    assert fast.title.startswith("method fast")
    assert fast.measured == pytest.approx(tk.check_scaling(RUNS, "log(d)/n").measured)
    assert checks("--predicted", "1/n")[0].quantity == "slope in d"
    estimates = [check.measured for check in checks("--by", "method,d")]
    assert estimates == pytest.approx([-1] * 4 + [-0.5] * 4, abs=0.1)
    assert main(["slope", "runs.csv", "--predicted", "s/n"]) == 2
    assert main(["slope", "runs.csv", "--bound"]) == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", known_rates(0))
def test_known_rates_on_held_out_seeds(name):
    verdicts = []
    for seed in range(1001, 1011):
        started = time.perf_counter()
        known = known_rates(seed)[name]
        runs = tk.simulate(known.experiment, known.cases, known.replicates, rng=seed)
        checks = (tk.check_scaling(runs, f, bound=known.bound) for f in (known.true, *known.false))
        verdicts.append([str(check.verdict) for check in checks])
        print(seed, verdicts[-1], f"{time.perf_counter() - started:.0f} s")
    true, *false = np.transpose(verdicts)
    assert (true == "supported").sum() >= 9
    assert all((claim == "contradicted").sum() >= 9 for claim in false)
    assert "contradicted" not in true
    assert "supported" not in np.ravel(false)
