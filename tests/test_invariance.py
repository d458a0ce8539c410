"""A verdict does not depend on how the problem is written down, or where it is run."""

import math
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import ExtraTreeRegressor

import theorykit as tk

UNITS = st.floats(-12, 12).map(lambda power: 10**power)
SHAPES = {
    "power": lambda n, rng: 1.0,
    "lower order": lambda n, rng: 1 + 3 / np.sqrt(n),
    "logarithm": lambda n, rng: np.log(n),
    "plateau": lambda n, rng: 1 + 1e-3 * n**2,
    "noise": lambda n, rng: rng.lognormal(0, 0.05, len(n)),
    "wandering": lambda n, rng: np.exp(0.02 * rng.standard_normal(len(n)).cumsum()),
    "heavy tail": lambda n, rng: 1 + rng.pareto(0.8, len(n)),
    "wild row": lambda n, rng: 1e20 ** (np.arange(len(n)) == rng.integers(len(n))),
    "round-off": lambda n, rng: np.maximum(n**-6, 1e-20 * n**2),
}


@st.composite
def slopes(draw):
    """Draw sizes, errors near n⁻², a label for each run, and the options of a claim."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    runs = draw(st.sampled_from([1, 1, 6]))
    sizes = 2.0 ** np.arange(2, draw(st.integers(6, 13)))
    n = np.tile(sizes, runs)
    shape = SHAPES[draw(st.sampled_from(list(SHAPES)))]
    paths = np.arange(runs).repeat(len(sizes)) if draw(st.booleans()) else None
    claim = {
        "predicted": draw(st.sampled_from([-2, -1.95, -1.5, -8])),
        "bound": draw(st.booleans()),
    }
    return n, n**-2 * shape(n, rng), paths, claim


def same(first, second, sign=1):
    assert (first.verdict, first.basis) == (second.verdict, second.basis)
    assert first.measured == pytest.approx(sign * second.measured, abs=1e-5, nan_ok=True)


@settings(max_examples=150)
@given(slopes(), UNITS, UNITS, st.randoms(use_true_random=True))
def test_a_slope_ignores_units_order_and_names(problem, size_unit, error_unit, random):
    n, errors, paths, claim = problem
    order = random.sample(range(len(n)), len(n))
    renamed = None if paths is None else [f"run {9 - label}" for label in paths[order]]
    other = tk.check_slope(
        size_unit * n[order],
        error_unit * errors[order],
        limit=math.inf,
        paths=renamed,
        name="loss",
        size_name="steps",
        **claim,
    )
    same(tk.check_slope(n, errors, paths=paths, **claim), other)


@settings(max_examples=100)
@given(slopes(), st.sampled_from([0, 1]))
def test_a_slope_is_the_same_against_h_and_its_inverse(problem, log_power):
    n, errors, paths, claim = problem
    options = {"bound": claim["bound"], "paths": paths, "log_power": log_power}
    growing = tk.check_slope(n, errors, claim["predicted"], **options)
    same(growing, tk.check_slope(1 / n, errors, -claim["predicted"], **options), sign=-1)


@given(st.sampled_from([0.9, 0.999, 1, 1.2]), UNITS, UNITS, st.permutations(range(1, 6)))
def test_an_exact_bound_ignores_units_order_and_names(constant, x_unit, unit, order):
    def value(k, x):
        return x**k * math.exp(k - x) / k**k  # at most 1, which it is at x = k

    first = tk.check_bound(value, lambda: constant, {"k": range(1, 6)}, search={"x": (0.1, 9)})
    second = tk.check_bound(
        lambda t, m: unit * value(m, t / x_unit),
        lambda: unit * constant,
        {"m": order},
        search={"t": (0.1 * x_unit, 9 * x_unit)},
    )
    assert first.verdict == second.verdict == ("supported" if constant >= 1 else "contradicted")


@settings(max_examples=20)
@given(st.floats(0.8, 1.25), UNITS, st.permutations([1, 2, 3, 4]), st.sampled_from([0, 1, 2]))
def test_a_simulated_bound_ignores_units_order_and_names(constant, unit, order, law):
    def draw(k, rng):
        laws = rng.exponential(k, 50), 200 * k * (rng.random(50) < 0.005), k * rng.pareto(2, 50)
        return laws[law]

    first = tk.check_bound(draw, lambda k: constant * k, {"k": [1, 2, 3, 4]}, replicates=1000)
    second = tk.check_bound(
        lambda m, rng: unit * draw(m, rng),
        lambda m: unit * constant * m,
        {"m": order},
        replicates=1000,
    )
    same(first, second)


@settings(max_examples=6)
@given(UNITS, st.floats(0.1, 10), st.sampled_from([0.5, 1]))
def test_smoothness_ignores_units(unit, length, beta):
    def cusp(X):
        return unit * np.abs(X[:, 0] / length - 0.3) ** 0.7

    check = tk.check_smoothness(cusp, beta, domain=(0, length))
    assert check.verdict == ("supported" if beta < 0.7 else "contradicted")


@given(st.permutations(["E", "lambda", "x", "β", "pi"]))
def test_a_formulas_rate_ignores_its_names(names):
    a, b, c = names[:3]
    f = tk.analyze(f"sqrt(abs({a} - {b})) + sin({c})", dict.fromkeys([a, b, c], (0, 1)))
    assert (f.rate, f([[0.5, 0.25, 0]])[0]) == (tk.Rate(-0.5), pytest.approx(0.5))


@settings(max_examples=6)
@given(st.integers(0, 99), st.permutations([33, 65, 129, 257]), UNITS, st.booleans())
def test_a_rate_ignores_units_order_the_executor_and_the_store(seed, sizes, unit, ours):
    estimator = tk.NormingGP() if ours else ExtraTreeRegressor(max_leaf_nodes=8)
    f = tk.Holder(1).sample(seed)
    options = {"replicates": 3, "rng": seed, "predicted": -2 / 3}
    plain = tk.check_rate(f, estimator, sorted(sizes), n_jobs=1, **options)
    with tempfile.TemporaryDirectory() as store, ThreadPoolExecutor(2) as executor:
        tk.check_rate(f, estimator, sizes[:2], store=store, **options)
        assert (
            tk.check_rate(f, estimator, sizes, store=store, executor=executor, **options) == plain
        )
    if ours:  # scikit-learn's trees have thresholds of their own
        same(
            plain, tk.check_rate(lambda X: unit * f(X), estimator, sizes, noise=unit / 2, **options)
        )
