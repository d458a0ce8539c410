"""A user's kernel takes one short file, works wherever a general one does, and is not trusted."""

import inspect

import numpy as np
import pytest
from extensions import new_kernel
from extensions.new_kernel import PoweredExponential
from oracles import implied_covariance
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsRegressor

import theorykit as tk
from theorykit.fields.domains import Field
from theorykit.fields.kernels import recipe
from theorykit.fields.simulation import sampler
from theorykit.fields.sites import points_of

KERNEL = PoweredExponential(1.3, length_scale=0.2)
SCATTERED = np.random.default_rng(0).random((230, 2))


class Custom(tk.Kernel):
    """Any function."""

    def __init__(self, function, **attributes):
        self._function = function
        vars(self).update(attributes)

    def covariance(self, r):
        return self._function(r)


def long_memory(r):
    return (1 + r) ** -0.1


def dense(sites):
    X = points_of(sites)
    return np.exp(-((cdist(X, X) / 0.2) ** 1.3))


def test_it_takes_one_method_in_under_40_lines():
    source = inspect.getsource(new_kernel)
    assert len(source.splitlines()) < 40
    assert source.count("def ") == 1


@pytest.mark.parametrize("sites", [tk.Grid(100), tk.Grid((9, 10)), SCATTERED])
def test_simulated_covariances_against_dense(sites):
    np.testing.assert_allclose(implied_covariance(sampler(KERNEL, sites)), dense(sites), atol=1e-11)
    assert tk.sample_field(KERNEL, sites, size=2).shape == (2, len(sites))


@pytest.mark.parametrize("sites", [tk.Grid(400), tk.Grid((20, 17)), SCATTERED])
def test_spectrum_against_dense(sites):
    found = tk.spectrum(KERNEL, sites, leading=3)
    K = dense(sites)
    assert (found.trace, found.trace_sq) == pytest.approx((np.trace(K), (K**2).sum()), rel=1e-11)
    np.testing.assert_allclose(found.eigenvalues, np.linalg.eigvalsh(K)[:-4:-1], rtol=1e-9)


def test_sums_with_built_in_kernels():
    grid = tk.Grid(70)
    matern = tk.Matern(2.5, length_scale=1)
    expected = dense(grid) + matern(cdist(grid.points, grid.points))
    for total in (KERNEL + matern, matern + KERNEL):
        np.testing.assert_allclose(implied_covariance(sampler(total, grid)), expected, atol=1e-11)
        assert eval(recipe(total)) == total


def test_a_rate_check_draws_it_as_it_would_the_same_built_in_kernel():
    own, built_in = (
        tk.check_rate(tk.Holder(1), KNeighborsRegressor(), [65, 129, 257, 513], 3, field=kernel)
        for kernel in (PoweredExponential(1), tk.Matern(0.5))
    )
    assert own.measured == pytest.approx(built_in.measured, rel=1e-9)
    assert own.predicted == built_in.predicted
    assert "field=PoweredExponential(power=1, length_scale=1.0)" in own.reproduce


def test_short_and_long_memory_are_told_apart():
    short, long = (
        tk.check_dependence(tk.Holder(1), kernel, dim=1, largest=4096)
        for kernel in (KERNEL, Custom(long_memory))
    )
    assert (short.verdict, long.verdict) == ("supported", "contradicted")


@pytest.mark.parametrize(
    ("function", "like"),
    [
        (long_memory, tk.Cauchy(0.1)),
        (KERNEL, tk.Matern()),
        (lambda r: np.maximum(1 - r / 5000, 0), tk.Matern()),
        (lambda r: np.exp(-r / 3) + 0.02 * long_memory(r), tk.Cauchy(0.1)),
        (lambda r: np.cosh(r) * np.exp(-2 * r), None),  # NaN far away
        (lambda r: np.exp(-r) + 1e-17, None),
    ],
)
def test_its_decay_is_read_from_its_values_far_away(function, like):
    def growth(kernel):
        return Field.of(kernel, "expanding", dim=1, scale=1).growth

    own = Custom(function, decay=0.3)  # a parameter that happens to have that name
    expected = None if like is None else growth(like)
    assert growth(own) == expected
    assert growth(own + tk.Matern()) == expected


@pytest.mark.parametrize("tail", [lambda r: 0.01, lambda r: 0.02 * long_memory(r)])
def test_a_small_slow_tail_is_not_overlooked(tail):
    check = tk.check_dependence(
        tk.Holder(1), lambda r: np.exp(-r / 3) + tail(r), dim=1, largest=999
    )
    assert check.verdict == "inconclusive"


def test_the_guaranteed_rate_is_that_of_the_same_built_in_kernel():
    own, built_in = (
        tk.check_dependence(tk.Holder(1), kernel, largest=1024).findings["best_exponent"]
        for kernel in (lambda r: np.exp(-r / 3), tk.Matern(0.5, 3))
    )
    assert own == built_in == pytest.approx(-2 / 3)


def test_white_noise_is_not_taken_for_a_correlated_field_on_a_fixed_domain():
    white = Custom(lambda r: np.where(r == 0, 1.0, 0.0))
    check = tk.check_dependence(tk.Holder(1), white, "fixed", dim=1, largest=1024)
    assert check.verdict == "supported"


@pytest.mark.parametrize("call", [tk.sample_field, tk.spectrum])
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda r: np.where(r < 0.3, 1.0, 0.0), "not a covariance"),
        (lambda r: np.where(r > 0, 0.5, np.nan), "NaN"),
        (lambda r: 1.0, "shape"),
    ],
)
def test_what_is_no_covariance_is_refused(call, function, message):
    with pytest.raises(tk.InputError, match=message):
        call(Custom(function) + tk.Matern(variance=1e-3), SCATTERED)


def test_a_plain_class_is_named_by_its_public_attributes():
    assert recipe(Custom(long_memory, decay=0.1)) == "Custom(decay=0.1)"


def test_a_built_in_kernel_cannot_be_given_another_formula():
    with pytest.raises(TypeError, match=r"subclass tk\.Kernel"):

        class Tapered(tk.Matern):
            def covariance(self, r):
                return super().covariance(r) * np.exp(-r)
