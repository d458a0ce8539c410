import json
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import implied_covariance
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import kernels

import theorykit as tk
from theorykit.fields import dense, scattered, simulation

VALUES = json.loads(Path(__file__).with_name("values").joinpath("bounds.json").read_text())
lengths = st.sampled_from([0.003, 0.01, 0.1, 0.5, 2.0, 30.0])
KERNELS = st.one_of(
    st.builds(tk.Matern, st.sampled_from([0.3, 0.5, 1, 2.5, 20]), lengths, st.just(1.7)),
    st.builds(tk.SquaredExponential, lengths),
    st.builds(
        tk.Cauchy, st.sampled_from([0.2, 3]), lengths, shape=st.sampled_from([0.5, 1, 1.7, 2])
    ),
    st.builds(lambda a, b: tk.Matern(1.5, a) + tk.SquaredExponential(b, 0.1), lengths, lengths),
)


def matrix(kernel, X):
    return kernel(cdist(X, X))


def test_conventions():
    peers = {  # covariance at distance 0.4 with ν = 1.5: Szabó's density, GPDAG and GSTools 1.7
        ("slides-density", 3): 0.9771042630808005,
        ("gpdag", 3): 0.6626272662068445,
        ("gpgp", 1 / 3): 0.6626272662068445,
        ("gstools", 0.7): 0.8442456921088989,
        ("scikit-learn", 0.7): kernels.Matern(0.7, nu=1.5)([[0]], [[0.4]]).item(),
    }
    for (source, scale), expected in peers.items():
        kernel = tk.Matern.from_convention(source, 1.5, scale)
        assert (kernel(0.4), kernel.scale_in(source)) == pytest.approx((expected, scale), rel=1e-12)


@pytest.mark.parametrize("hurst", [0.2, 0.7, 0.95])
def test_fractional_gaussian_noise_against_mpmath(hurst):
    lags = [0, 1, 2.5, 7.9, 8, 1000, 1e12]
    with mp.workdps(60):
        p = 2 * mp.mpf(hurst)
        exact = [((h + 1) ** p + abs(h - 1) ** p) / 2 - h**p for h in map(mp.mpf, lags)]
    np.testing.assert_allclose(
        tk.FractionalGaussianNoise(hurst)(lags), np.array(exact, float), rtol=1e-11
    )


@pytest.mark.parametrize(
    ("kernel", "shape"),
    [
        (tk.Matern(2.5, 1), [50]),
        (tk.Matern(2.5, 1), [70]),
        (tk.Matern(0.8, 0.05), [9, 1, 12]),
        (tk.Matern(10, 3) + tk.Matern(0.5, 0.1), [70]),
        (tk.SquaredExponential(0.7), [9, 8]),
        (tk.Matern(0.5, 0.02), [5, 4, 4]),
        (tk.Cauchy(0.3, 2, shape=2), [70]),
        (tk.FractionalGaussianNoise(0.9, 1 / 99), [100]),
    ],
    ids=repr,
)
def test_fields_have_exactly_their_covariance(kernel, shape):
    grid = tk.Grid(shape)
    implied = implied_covariance(simulation.sampler(kernel, grid))
    np.testing.assert_allclose(implied, matrix(kernel, grid.points), atol=1e-11)


@given(KERNELS, st.sampled_from([(3000,), (150, 90), (20, 20, 20)]))
def test_large_grids_embed_at_any_range(kernel, shape):
    draw = simulation._embedded(kernel, tk.Grid(shape))
    field = draw(np.random.default_rng(0)).reshape(shape)
    expected = 2 * (kernel(0) - kernel(1 / (shape[0] - 1)))
    assert 0 < np.mean(np.diff(field, axis=0) ** 2) < 12 * expected + 1e-11


def test_draws_have_the_right_moments_in_two_dimensions():
    kernel = tk.Matern(1.5, 2.0, 3.0)
    grid = tk.Grid((12, 9))
    fields = tk.sample_field(kernel, grid, size=1000)
    K = matrix(kernel, grid.points)
    white = np.linalg.solve(np.linalg.cholesky(K), fields.T)
    assert np.abs(white @ white.T / 1000 - np.eye(108)).max() < 5.5 * (2 / 1000) ** 0.5
    assert white.var() == pytest.approx(1, abs=0.02)
    assert np.array_equal(tk.sample_field(kernel, grid, 2), fields[:2])


def test_scattered_sites_own_functions_and_matrices():
    X = np.random.default_rng(0).random((40, 2))
    X[:10] = X[0] + 1e-9 * X[:10]
    K = matrix(tk.Matern(10, 1), X)
    for kernel, sites in [(tk.Matern(10, 1), X), (lambda r: tk.Matern(10, 1)(r), X), (K, None)]:
        implied = implied_covariance(simulation.sampler(kernel, sites))
        np.testing.assert_allclose(implied, K, atol=1e-12)
        assert tk.spectrum(kernel, sites).lambda_max == pytest.approx(np.linalg.eigvalsh(K)[-1])
    peer = tk.spectrum(kernels.RBF(0.3), X)
    assert peer.trace_sq == pytest.approx(tk.spectrum(tk.SquaredExponential(0.3), X).trace_sq)


@pytest.mark.parametrize("function", [tk.sample_field, tk.spectrum])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((lambda r: 1.0 * (r < 0.3), tk.Grid(100)), "not a covariance"),
        (([[1, 2], [0, 1]],), "symmetric"),
        ((tk.Matern(),), "needs sites"),
        ((tk.FractionalGaussianNoise(0.7), tk.Grid((5, 5))), "on a line"),
        ((tk.Matern(), tk.Grid((10**5, 10**5))), "limited|at most"),
        ((tk.Matern(), [[0], [np.nan]]), "row 1"),
    ],
)
def test_bad_covariances_are_refused(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


@pytest.mark.parametrize("case", VALUES["covariance"])
def test_spectra_against_reference_values(case):
    grid = tk.Grid([case["points_per_axis"]] * case["dim"], case["D"])
    for sites in (grid, grid.points):
        s = tk.spectrum(tk.Matern(case["nu"], case["rho"]), sites)
        expected = case["tr"], case["tr2"], case["lambda_max"]
        assert (s.trace, s.trace_sq, s.lambda_max) == pytest.approx(expected, rel=1e-9)


def test_a_million_sites_against_closed_forms():
    n = 10**6
    q = np.exp(-0.1)
    s = tk.spectrum(tk.Matern(0.5, 10), tk.Grid(n, n - 1))
    assert s.trace_sq == pytest.approx(
        n * (1 + q**2) / (1 - q**2) - 2 * q**2 / (1 - q**2) ** 2, rel=1e-11
    )
    assert s.lambda_max == pytest.approx(
        (1 - q**2) / (1 - 2 * q * np.cos(np.pi / (n + 20)) + q**2), rel=1e-11
    )


@given(KERNELS, st.sampled_from([(700,), (31, 24), (9, 1, 9, 9)]), st.sampled_from([1, 10]))
def test_grid_spectra_against_dense(kernel, shape, leading):
    grid = tk.Grid(shape)
    s = tk.spectrum(kernel, grid, leading)
    K = matrix(kernel, grid.points)
    top = np.linalg.eigvalsh(K)[::-1][:leading]
    assert s.trace_sq == pytest.approx((K**2).sum(), rel=1e-11)
    np.testing.assert_allclose(s.eigenvalues, top, rtol=0, atol=1e-9 * top[0])


@pytest.mark.parametrize(
    "kernel", [tk.FractionalGaussianNoise(0.2), lambda r: np.exp(-r / 9) * np.cos(r)]
)
def test_negative_covariances_against_dense(kernel):
    grid = tk.Grid(600, 599)
    assert tk.spectrum(kernel, grid).lambda_max == pytest.approx(
        np.linalg.eigvalsh(matrix(kernel, grid.points))[-1], rel=1e-9
    )


@pytest.mark.parametrize("layout", ["uniform", "clustered", "repeated"])
@pytest.mark.parametrize(("dim", "length"), [(1, 0.001), (2, 0.005), (2, 0.05), (2, 1), (3, 0.1)])
def test_many_scattered_sites_are_within_their_stated_error(dim, length, layout):
    rng = np.random.default_rng(0)
    X = rng.random((2500, dim))
    if layout != "uniform":
        spread = 0.03 * rng.random((2500, 1))
        X = X[rng.integers(20 if layout == "clustered" else 900, size=2500)]
        if layout == "clustered":
            X += spread * rng.standard_normal(X.shape)
    kernel = tk.Matern(0.5, length)
    distinct, counts = np.unique(X, axis=0, return_counts=True)
    trace_sq, top, errors = scattered.estimate(kernel, distinct, counts, leading=3)
    exact = tk.spectrum(dense.covariance_matrix(kernel, X), leading=3)
    assert abs(trace_sq / exact.trace_sq - 1) <= errors["trace_sq"] < 0.01
    assert abs(top[0] / exact.lambda_max - 1) <= errors["lambda_max"] < 0.01
    np.testing.assert_allclose(tk.spectrum(kernel, X, 3).eigenvalues, exact.eigenvalues, rtol=1e-9)
    np.testing.assert_allclose(top, exact.eigenvalues, rtol=0.01)


def test_large_inputs_are_tested_for_being_a_covariance():
    def box(r):
        return 1.0 * (r < 2.5)

    scattered = 100 * np.random.default_rng(0).random((20_000, 2))
    lags = np.abs(np.subtract.outer(np.arange(1500), np.arange(1500)))
    for arguments in [(box, tk.Grid((300, 300), side=299)), (box, scattered), (box(lags),)]:
        with pytest.raises(tk.InputError, match="not a covariance"):
            tk.spectrum(*arguments)
    with pytest.raises(tk.InputError, match="not a covariance"):
        tk.check_dependence(tk.Holder(2), lambda r: box(r / 400), dim=1)
