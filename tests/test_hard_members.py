"""Members share no structure that their class lacks, and say when they are not hard."""

import json
import math

import numpy as np
import pytest
from scipy import fft

import theorykit as tk

FAMILIES = pytest.mark.parametrize("family", ["fourier", "spline"])
SIZES = 2 ** np.arange(7, 15)


def fourier_power(values):
    power = np.abs(fft.fft(values, norm="ortho")) ** 2
    return power[np.argsort(np.abs(fft.fftfreq(len(values))), kind="stable")]


def cosine_power(values):
    return fft.dct(values, norm="ortho") ** 2


def sine_power(values):
    return fft.dst(values, norm="ortho") ** 2


def best_slope(members, power_of):
    """The slope of the exact risk of the best truncated series, with noise of sd 0.5."""
    risks = np.zeros(len(SIZES))
    for f in members:
        for k, n in enumerate(SIZES):
            power = power_of(f((np.arange(n) + 0.5) / n))
            risks[k] += np.min(power.sum() - np.cumsum(power) + 0.25 * np.arange(1, n + 1)) / n
    return np.polyfit(np.log(SIZES), np.log(risks), 1)[0]


@FAMILIES
def test_series_with_the_wrong_ends_have_the_rates_that_theory_gives_them(family):
    smooth = [tk.Holder(2).sample(seed, family) for seed in range(3)]
    assert best_slope(smooth, fourier_power) == pytest.approx(-1 / 2, abs=0.05)
    assert best_slope(smooth, sine_power) == pytest.approx(-1 / 2, abs=0.05)
    assert best_slope(smooth, cosine_power) == pytest.approx(-3 / 4, abs=0.025)
    lipschitz = [tk.Holder(1).sample(seed, family) for seed in range(3)]
    assert best_slope(lipschitz, fourier_power) > -0.58
    assert best_slope(lipschitz, cosine_power) == pytest.approx(-2 / 3, abs=0.04)


@pytest.mark.parametrize("first", [0, 1])
def test_a_fourier_series_is_contradicted_with_or_without_its_constant(first):
    def series(X, y):
        coefficients = fft.rfft(y)
        coefficients[:first] = coefficients[round(3 * len(y) ** 0.2) :] = 0
        return fft.irfft(coefficients, len(y))

    check = tk.check_rate(tk.Holder(2), series, sizes=SIZES[:6], replicates=3, n_jobs=1)
    assert check.verdict == "contradicted"


@FAMILIES
@pytest.mark.parametrize("dim", [1, 2])
def test_members_have_no_period_symmetry_or_common_spread(family, dim):
    X = np.random.default_rng(0).random((500, dim))
    low, high = X.copy(), X.copy()
    low[:, 0] = 0
    high[:, 0] = 1
    members = [tk.Holder(2, dim).sample(seed, family) for seed in range(4)]
    for f in members:
        assert np.abs(f(high) - f(low)).mean() > 0.4
        assert np.std(f(X) - f(1 - X)) > 0.3
        assert np.std(f(X) + f(1 - X)) > 0.3
    assert np.ptp([f(X).std() for f in members]) > 0.1


@FAMILIES
def test_inner_components_have_uneven_ends_too(family):
    f = tk.CompositionalClass.additive(2, dim=3, link=2).sample(0, family)
    for g in f.layers[0].components:
        first, second, last_but_one, last = g(np.array([0, 0.01, 0.99, 1]))
        assert abs(last - first) > 0.5
        assert abs((last - last_but_one) - (second - first)) > 0.2


@pytest.mark.parametrize(
    "cls",
    [
        tk.CompositionalClass([math.inf, 1], [2, 2]),
        tk.CompositionalClass([math.inf, 1], [2, 3], dim=3),
        tk.CompositionalClass([math.inf, math.inf, 1], [1, 1, 2], widths=[2, 4, 2, 1]),
    ],
    ids=repr,
)
def test_the_binding_layers_inputs_do_not_collapse(cls):
    for seed in range(4):
        U = np.random.default_rng(0).random((500, cls.dim))
        for layer in cls.sample(seed, "spline").layers[:-1]:
            U = layer(U)
        assert np.linalg.eigvalsh(np.corrcoef(U.T))[0] > 0.2


@pytest.mark.parametrize(
    ("cls", "minimax"),
    [
        (tk.CompositionalClass([2, 2], [1, 3], dim=1), False),
        (tk.CompositionalClass([2, 2], [1, 3], dim=3), True),
        (tk.CompositionalClass([math.inf, 3, 1], [4, 1, 2], widths=[4, 1, 2, 1]), False),
        (tk.CompositionalClass([1, 6], [1, 3], dim=1), True),  # the wide layer does not bind
        (tk.CompositionalClass([1, 3], [1, 3], dim=1), True),  # it binds, but so does the first
        (tk.CompositionalClass([math.inf, math.inf], [1, 3], dim=1), True),
    ],
    ids=repr,
)
def test_an_upper_rate_says_so(cls, minimax):
    assert cls.is_minimax is minimax
    assert cls.sample(0, "spline").hard is minimax
    assert ("only an upper rate" in cls._repr_html_()) is not minimax


@pytest.mark.parametrize(
    ("text", "minimax"), [("g(x1, x2)", True), ("g(x1, x2, x1*x2) + h(x1)", False)]
)
def test_a_formula_says_whether_the_rate_of_its_class_is_minimax(text, minimax):
    f = tk.analyze(text, unknown={"g": 2} if minimax else {"g": 2, "h": 1})
    assert json.loads(f.to_json())["is_minimax"] is minimax
    assert ("only an upper rate" in str(f)) is not minimax


def test_an_upper_rate_is_checked_as_a_bound():
    cls = tk.CompositionalClass([2, 2], [1, 3], dim=1)
    check = tk.check_rate(cls.sample(0), tk.NormingGP(), sizes=SIZES[:6] + 1, replicates=4)
    assert check.settings["bound"]
    assert check.verdict == "supported"
