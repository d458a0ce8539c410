import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator
from statsmodels.nonparametric.kernel_regression import KernelReg

import theorykit as tk


def wave(X):
    return np.sin(6 * X.sum(axis=1))


def data(n, dim, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, dim))
    return X, wave(X) + 0.5 * rng.standard_normal(n)


def dense_weights(X, at, bandwidth, degree, most_variance=2):
    """Return the weight of each response in the fit at each point, widened where that is unsafe."""
    monomials = PolynomialFeatures(degree).fit(X)
    rows = []
    for point in at:
        for doublings in range(10):
            offsets = (X - point) / (bandwidth * 2**doublings)
            roots = np.exp(-(offsets**2).sum(axis=1) / 4)
            inverse = np.linalg.pinv(roots[:, None] * monomials.transform(offsets))[0]
            if inverse @ inverse <= most_variance:
                break
        rows.append(inverse * roots)
    return np.array(rows)


@pytest.mark.parametrize(("dim", "degree"), [(1, 0), (1, 3), (2, 2), (4, 1)])
def test_few_rows_match_a_dense_twin(dim, degree):
    X, y = data(300, dim)
    bandwidth = 0.1 * np.arange(1, dim + 1)
    fitted = tk.LocalPolynomial(degree, bandwidth).fit(X, y).predict(X[:20])
    np.testing.assert_allclose(fitted, dense_weights(X, X[:20], bandwidth, degree) @ y, atol=1e-6)


@pytest.mark.parametrize(
    ("dim", "degree"),
    [
        (1, 1),
        (2, 1),
        *(pytest.param(*case, marks=pytest.mark.slow) for case in [(1, 0), (1, 3), (2, 2), (3, 1)]),
    ],
)
def test_the_lattice_is_within_a_few_percent_of_a_standard_error(dim, degree):
    X, y = data(2000, dim)
    at = np.vstack([X[:30], np.zeros(dim), np.ones(dim)])
    weights = dense_weights(X, at, 0.04 * dim, degree)
    fitted = tk.LocalPolynomial(degree, 0.04 * dim).fit(X, y).predict(at)
    gaps = (fitted - weights @ y) / (0.5 * np.linalg.norm(weights, axis=1))
    assert 0 < np.sqrt(np.mean(gaps**2)) < 0.1


@pytest.mark.parametrize(("n", "dim", "tolerance"), [(300, 2, 1e-7), (2000, 1, 5e-3)])
def test_it_matches_statsmodels(n, dim, tolerance):
    X, y = data(n, dim)
    peer = KernelReg(y, X, "c" * dim, "ll", bw=[0.04 * dim] * dim, rng=0).fit(X[:40])[0]
    fitted = tk.LocalPolynomial(bandwidth=0.04 * dim).fit(X, y).predict(X[:40])
    np.testing.assert_allclose(fitted, peer, atol=tolerance)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sampled_from([5, 60, 700]), st.integers(1, 2), st.floats(-3, 6), st.integers(0, 999))
def test_planes_are_reproduced_everywhere(n, dim, log_bandwidth, seed):
    rng = np.random.default_rng(seed)
    X, at, slopes = rng.beta(2, 2, (n, dim)), rng.uniform(-3, 4, (20, dim)), rng.normal(size=dim)
    at = np.vstack([at, X[:5]])
    model = tk.LocalPolynomial(bandwidth=10**log_bandwidth).fit(X, 3 + X @ slopes)
    np.testing.assert_allclose(model.predict(at), 3 + at @ slopes, atol=1e-5)


@pytest.mark.parametrize("n", [150, 600])
def test_the_bandwidth_has_nearly_the_least_leave_one_out_error(n):
    X, y = data(n, 1)
    offsets = X.T - X

    def error(bandwidth):
        weights = np.exp(-((offsets / bandwidth) ** 2) / 2) - np.eye(n)
        first, second = ((weights * offsets**k).sum(axis=1, keepdims=True) for k in (1, 2))
        weights *= second - first * offsets
        return np.mean((weights @ y / weights.sum(axis=1) - y) ** 2)

    (chosen,) = tk.LocalPolynomial().fit(X, y).bandwidth_
    assert error(chosen) < 1.001 * min(map(error, np.geomspace(0.015, 0.3, 20)))


def test_the_bandwidth_finds_a_ripple_that_wide_windows_cannot_see():
    X, _ = data(4000, 1)
    ripple = np.sin(400 * X[:, 0])
    y = ripple + 0.3 * np.random.default_rng(1).standard_normal(len(X))
    assert np.mean((tk.LocalPolynomial().fit(X, y).predict(X) - ripple) ** 2) < 0.02


@pytest.mark.parametrize("n", [100, 1000])
def test_gaps_and_thin_tails_have_bounded_variance(n):
    rng = np.random.default_rng(0)
    X = rng.beta(4, 4, (n, 1))
    X = X[abs(X[:, 0] - 0.5) > 0.05]
    at = np.linspace(0, 1, 101)[:, None]
    noise = rng.standard_normal((len(X), 25))
    fitted = tk.LocalPolynomial(bandwidth=0.01).fit(X, noise).predict(at)
    assert np.mean(fitted**2, axis=1).max() < 3
    unguarded = dense_weights(X, at[:10], 0.01, 1, most_variance=np.inf)
    assert (unguarded**2).sum(axis=1).max() > 10


@pytest.mark.parametrize("n", [200, 1000])
def test_constant_repeated_and_discrete_covariates(n):
    X, y = data(n, 1)
    alone = tk.LocalPolynomial().fit(X, y).predict(X)
    padded = np.column_stack([X, np.ones(n)])
    np.testing.assert_allclose(tk.LocalPolynomial().fit(padded, y).predict(padded), alone)
    for other in (np.column_stack([X, X]), np.column_stack([X, np.arange(n) % 2])):
        assert np.mean((tk.LocalPolynomial().fit(other, y).predict(other) - wave(X)) ** 2) < 0.04
    assert tk.LocalPolynomial().fit(np.ones((n, 1)), y).predict([[5]]) == pytest.approx(y.mean())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"degree": 1.5}, "degree must be a whole number"),
        ({"degree": 5}, "126 coefficients"),
        ({"bandwidth": 0}, "bandwidth must be positive"),
        ({"bandwidth": [1, 2]}, "1 or 4 entries"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(tk.InputError, match=message):
        tk.LocalPolynomial(**options).fit(*data(20, 4))


def test_scikit_learns_checks():
    check_estimator(tk.LocalPolynomial(), on_skip=None)
