import math
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BSpline

import theorykit as tk
from theorykit.functions._sums import _sign
from theorykit.functions.series import FourierSeries, SplineSeries

inf = math.inf
FAMILIES = ["fourier", "spline"]


@pytest.mark.parametrize(
    ("beta", "active", "beta_star", "r_star", "i_star", "exponent"),
    [  # worked by hand from Li's definitions
        ([2], [5], 2, 5, 0, F(-4, 9)),
        ([1, inf, 1], [1, 5, 1], 1, 1, 0, F(-2, 3)),
        ([2, inf, 0.5], [1, 5, 1], F(1, 2), 1, 2, F(-1, 2)),
        ([3, 0.5, 0.5], [3, 1, 1], F(3, 4), 3, 0, F(-1, 3)),
        ([1.5, 0.8, 0.25], [4, 2, 1], F(3, 10), 4, 0, F(-3, 23)),
        ([2, 0.5], [2, 1], 1, 2, 0, F(-1, 2)),
        ([inf, 0.5], [3, 1], F(1, 2), 1, 1, F(-1, 2)),
        ([inf, inf], [2, 2], inf, 2, 0, -1),
        ([1 / 3], [1], F(1, 3), 1, 0, F(-2, 5)),
    ],
)
def test_intrinsic_parameters_are_exact(beta, active, beta_star, r_star, i_star, exponent):
    cls = tk.CompositionalClass(beta, active)
    assert (cls.beta_star, cls.r_star, cls.i_star) == (beta_star, r_star, i_star)
    assert cls.rate.exponent == exponent
    assert cls.table["binds"].idxmax() == i_star


@given(
    st.lists(
        st.tuples(st.fractions(F(1, 8), 4, max_denominator=8), st.integers(1, 6)),
        min_size=1,
        max_size=5,
    )
)
def test_rate_is_the_slowest_layers_and_a_smooth_layer_is_free(layers):
    beta, active = map(list, zip(*layers, strict=True))
    cls = tk.CompositionalClass(beta, active)
    assert cls.rate.exponent == cls.table["exponent"].max()
    assert tk.CompositionalClass([*beta, inf], [*active, 3]).rate == cls.rate
    assert tk.CompositionalClass([*beta, 0.5], [*active, 1]).rate.exponent >= cls.rate.exponent


def test_constructors_and_repr():
    gam = tk.CompositionalClass.additive(2, dim=5, link=0.5)
    assert gam.widths == (5, 5, 1, 1)
    assert gam.table["binds"].tolist() == [False, False, True]
    assert tk.CompositionalClass.single_index(1.5, dim=10).rate == tk.Rate(-0.75)
    assert tk.Holder(1, 2) == tk.CompositionalClass([1], [2])
    for cls in (gam, tk.Holder(1 / 3, 2), tk.Holder(1, domain=(-1, 2), constant=3)):
        assert eval("tk." + repr(cls)) == cls


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"beta": [0], "active": [1]}, r"beta\[0\] must be positive"),
        ({"beta": [math.nan], "active": [1]}, "finite"),
        ({"beta": 1, "active": [1]}, "beta must be a list"),
        ({"beta": [1, 1], "active": [1]}, "active has 1 entries, but needs 2"),
        ({"beta": [1], "active": [3], "dim": 2}, "dim offers only 2"),
        ({"beta": [1], "active": [1.5]}, "whole number"),
        ({"beta": [1], "active": [1], "widths": [1, 2]}, "end with 1"),
        ({"beta": [1], "active": [1], "domains": [(1, 0)]}, "low < high"),
    ],
)
def test_bad_classes_are_refused_by_name(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tk.CompositionalClass(**arguments)


def test_compiled_series_match_numpy_and_scipy():
    rng = np.random.default_rng(0)
    X = rng.random((300, 2))
    series = FourierSeries(beta=1.0, dim=2, cycles=2, rng=rng)
    direct = np.cos(2 * np.pi * (X @ series.frequencies.T + series.phases)) @ series.amplitudes
    np.testing.assert_allclose(series(X), direct, atol=1e-12)

    spline = SplineSeries(beta=2.5, dim=1, cycles=2, rng=rng)
    x = rng.random(5)
    B = BSpline.basis_element(np.arange(5), extrapolate=False)
    direct = np.zeros(5)
    for j, scale in enumerate(spline.scales):
        for i, position in enumerate(x * scale + spline.shifts[j, 0]):
            for k in range(int(position) - 3, int(position) + 1):
                sign = _sign(np.uint64((k + 2**40) * int(spline.keys[j, 0]) % 2**64))
                direct[i] += spline.amplitudes[j] * sign * B(position - k)
    np.testing.assert_allclose(spline(x[:, None]), direct, atol=1e-12)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "cls",
    [
        tk.Holder(0.5),
        tk.Holder(1.5, 2, domain=(-3, 5)),
        tk.CompositionalClass.additive(1, 4, link=0.5),
        tk.CompositionalClass([inf], [3]),
    ],
)
def test_members_have_a_spread_near_one_and_stay_in_their_domains(cls, family):
    f = cls.sample(rng=3, family=family)
    U = X = np.random.default_rng(0).uniform(*cls.domains[0], (8000, cls.dim))
    assert 0.75 < f(X).std() < 1.3
    assert 0.45 < abs(f(X).mean()) < 1.05
    assert f.function_class.rate == cls.rate
    for layer, (low, high) in zip(f.layers, f.function_class.domains[1:], strict=True):
        U = layer(U)
        assert low <= U.min() <= U.max() <= high
    assert np.array_equal(eval(f.recipe)(X[:9]), f(X[:9]))
    assert not np.allclose(cls.sample(rng=4, family=family)(X[:9]), f(X[:9]))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("beta", [0.3, 1, 1.6])
def test_the_reported_constant_bounds_the_differences(beta, family):
    f = tk.Holder(beta).sample(1, family)
    x = np.random.default_rng(0).uniform(0, 0.5, 1000)
    ratios = []
    for h in 2.0 ** -np.arange(2, 20):
        change = f(x + h) - f(x) if beta <= 1 else f(x + 2 * h) - 2 * f(x + h) + f(x)
        ratios.append(np.abs(change).max() / h**beta)
    assert max(ratios) <= f.function_class.constants[0] <= 50 * max(ratios)


def test_members_have_their_classes_structure():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 50, 5))
    additive = tk.CompositionalClass.additive(1, 5).sample(0)
    swap = [True, False, True, False, True]
    mixed = additive(np.where(swap, a, b)) + additive(np.where(swap, b, a))
    np.testing.assert_allclose(mixed, additive(a) + additive(b), atol=1e-12)
    for f, count in [(additive, 5), (tk.CompositionalClass([1], [2], dim=5).sample(0), 2)]:
        assert sum(np.any(f(np.where(np.arange(5) == j, b, a)) != f(a)) for j in range(5)) == count


def test_own_layers_compose():
    inner = tk.Layer([np.multiply, np.sqrt], beta=0.5, inputs=[[0, 1], [2]])
    f = tk.compose(inner, tk.Layer(np.maximum, beta=1), dim=3)
    X = np.random.default_rng(0).random((20, 3))
    assert np.array_equal(f(X), np.maximum(X[:, 0] * X[:, 1], np.sqrt(X[:, 2])))
    assert (f.function_class.active, f.function_class.rate.exponent) == ((2, 2), F(-1, 3))
    with pytest.raises(ValueError, match="has only 0 to 1"):
        tk.compose(inner, tk.Layer(np.add, beta=1), dim=2)
    with pytest.raises(ValueError, match=r"shape \(n, 3\)"):
        f(X[:, :2])
