import json
from functools import cache
from pathlib import Path

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse
from scipy.sparse.linalg import splu
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.utils.estimator_checks import check_estimator

import theorykit as tk
from theorykit.gp.vecchia.families import join

GPDAG = json.loads(Path(__file__).with_name("values").joinpath("gpdag.json").read_text())["cases"]
EACH = pytest.mark.parametrize("GP", [tk.NormingGP, tk.ExactGP, tk.NNGP])


def data(shape, columns=None, seed=0):
    """Return a grid and noisy values of a rough function: one response, or several columns."""
    X = tk.Grid(shape).points
    noise = np.random.default_rng(seed).standard_normal((columns or 1, len(X)))
    Y = 3 + tk.Holder(1, X.shape[1]).sample(seed)(X) + 0.5 * noise
    return X, Y.T if columns else Y[0]


@pytest.mark.parametrize("case", GPDAG, ids=lambda case: f"d{case['d']}-nu{case['nu']}")
def test_dag_against_gpdag(case):
    dag = tk.NormingDAG([node[0] for node in case["nodes"]][::-1], case["nu"])
    weights, variances = dag.conditionals(tk.Matern.from_tau(case["nu"], case["tau"]))
    for i, (point, parents, w, v) in enumerate(case["nodes"]):
        assert dag.points[i].tolist() == point
        assert dag.points[dag.parents[i][dag.parents[i] >= 0]].tolist() == parents
        np.testing.assert_allclose(weights[i, : len(w)], w, rtol=1e-10)
        assert variances[i] == pytest.approx(v, rel=1e-10)


@given(
    st.sampled_from([(3,), (17,), (30,), (9, 9), (12, 5), (2, 9), (1, 7), (5, 5, 5), (4, 6, 3)]),
    st.sampled_from([0.5, 1, 1.5, 2.5, 3.2]),
    st.sampled_from([0.05, 0.3, 2]),
    st.booleans(),
    st.booleans(),
)
def test_norming_gp_against_its_dense_twin(shape, nu, length, constant, awkward):
    rng = np.random.default_rng(0)
    X = tk.Grid(shape).points
    if awkward:  # another box, repeats, a hole, shuffled rows
        hole = 4 if min(shape) > 1 and len(shape) > 1 else -1
        X = rng.permutation(np.vstack([X, X[:2]])[np.arange(len(X) + 2) != hole] * 2 - 5)
    y = rng.standard_normal(len(X)) + 2
    new = np.vstack([X[:3], X.min(0) + np.ptp(X, axis=0) * rng.uniform(-0.1, 1.1, (5, len(shape)))])
    kernel = tk.Matern(nu, length, 1.7)
    mean = "constant" if constant else "zero"
    gp = tk.NormingGP(kernel, noise_variance=0.1, mean=mean, tune=False).fit(X, y)

    dag = gp.dag_.grid
    families = join([dag.families, dag.attach(new[3:])])
    weights, variances = (a[families.shape] for a in families.conditionals(kernel.tau))
    K = 1.7 * oracles.vecchia_covariance(families.parents, weights, variances)
    train = np.array([np.flatnonzero((dag.points == x).all(1))[0] for x in X])
    test = np.r_[train[:3], len(dag.points) + np.arange(5)]
    loglik, *moments = oracles.posterior(K, train, test, y, 0.1, constant)
    assert gp.log_marginal_likelihood() == pytest.approx(loglik, rel=1e-9)
    np.testing.assert_allclose(gp.predict(new, return_std=True), moments, atol=1e-7)


def test_new_sites_krige_from_their_corner_set():
    X, y = data((9, 9))
    kernel = tk.Matern(1.5, 0.3)
    x = [0.3, 0.66]
    gp = tk.NormingGP(kernel, noise_variance=0.1, mean="zero", tune=False).fit(X, y)
    parents = [[0.25, 0.625], [0.25, 0.75], [0.375, 0.625]]
    weights = oracles.kriging(1.5, kernel.tau, parents, x)[0]
    assert gp.predict([x])[0] == pytest.approx(weights @ gp.predict(parents))


def test_posterior_mean_on_65537_points_against_the_augmented_system():
    X, y = data(2**16 + 1)
    n = len(y)
    kernel = tk.Matern(2.5, 0.2)
    gp = tk.NormingGP(kernel, noise_variance=0.25, mean="zero", tune=False).fit(X, y)
    x = gp.dag_.points[:, 0]
    parents = gp.dag_.parents

    @cache
    def law(gaps):
        return oracles.kriging(2.5, kernel.tau, [[gap] for gap in gaps], [0], 60)

    # The prior's innovations are Bf, with variances D.
    B = sparse.eye_array(n, format="lil")
    D = np.ones(n)
    for i in range(2, n):
        own = parents[i][parents[i] >= 0]
        weights, D[i] = law(tuple(x[own] - x[i]))
        entries = sorted([*zip(own, -weights, strict=True), (i, 1.0)])
        B.rows[i] = [column for column, _ in entries]
        B.data[i] = [value for _, value in entries]
    A = sparse.block_array([[sparse.eye_array(n), B.T], [B, sparse.diags_array(-D / 0.25)]]).tocsc()
    b = np.r_[y[np.rint(x * 2**16).astype(int)], np.zeros(n)]
    lu = splu(A)
    solution = lu.solve(b)
    solution += lu.solve(b - A @ solution)
    error = np.abs(gp.predict(x[:, None]) - solution[:n]).max()
    print("largest error", error)
    assert error < 1e-9


@pytest.mark.parametrize("nu", [0.5, 0.8, 2.5])
def test_exact_gp_against_scikit_learn(nu):
    rng = np.random.default_rng(0)
    X = rng.random((60, 2))
    y = rng.standard_normal(60)
    new = rng.random((9, 2))
    X[:15] = X[0]
    peer = GaussianProcessRegressor(1.3 * kernels.Matern(0.2, nu=nu), alpha=0.1, optimizer=None)
    gp = tk.ExactGP(tk.Matern(nu, 0.2, 1.3), noise_variance=0.1, mean="zero", tune=False)
    gp.fit(X, y)
    mean, sd = peer.fit(X, y).predict(new, return_std=True)
    assert gp.log_marginal_likelihood() == pytest.approx(peer.log_marginal_likelihood(), rel=1e-9)
    np.testing.assert_allclose(gp.predict(new, return_std=True), [mean, sd], rtol=1e-8)
    _, noisy_sd = gp.predict(new, return_std=True, include_noise=True)
    np.testing.assert_allclose(noisy_sd**2, sd**2 + 0.1)


@EACH
@pytest.mark.parametrize("noise", [None, 0.3])
@pytest.mark.parametrize("shape", [257, (17, 17)])
def test_tuning_against_nelder_mead(GP, noise, shape):
    gp = GP(noise_variance=noise).fit(*data(shape))

    def loss(logs):
        length_scale, variance, free_noise = np.exp(logs)
        kernel = tk.Matern(2.5, length_scale, variance)
        return -gp.log_marginal_likelihood(kernel, noise or free_noise)

    start = np.log([gp.kernel_.length_scale, gp.kernel_.variance, gp.noise_variance_])
    assert -loss(start) == pytest.approx(gp.log_marginal_likelihood())
    assert loss(start) - optimize.minimize(loss, start, method="Nelder-Mead").fun < 0.3
    assert gp.noise_variance_ == (noise or pytest.approx(0.25, rel=0.5))


def test_hyperprior_against_quadrature():
    X, y = data(65)
    new = [[0.123], [0.5]]
    gp = tk.NormingGP(tk.Matern(1.5), noise_variance=0.25, tune="hyperprior").fit(X, y)
    taus = np.geomspace(1, 100, 150)
    fits = [
        tk.NormingGP(tk.Matern.from_tau(1.5, tau), noise_variance=0.25, tune=False).fit(X, y)
        for tau in taus
    ]
    logs = np.array([fit.log_marginal_likelihood() for fit in fits]) - (65 * taus**3) ** 0.25 / 2
    weights = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum()
    means, sds = np.transpose([fit.predict(new, return_std=True) for fit in fits], (1, 0, 2))
    mean = weights @ means
    sd = np.sqrt(weights @ (sds**2 + means**2) - mean**2)
    np.testing.assert_allclose(gp.predict(new, return_std=True), [mean, sd], atol=1e-3)


def test_hyperprior_draws_when_tau_reaches_its_limit():
    X = tk.Grid((9, 9)).points
    y = 100 + 0.3 * np.random.default_rng(0).standard_normal(81)
    gp = tk.ExactGP(tune="hyperprior").fit(X, y)
    mean, sd = gp.predict(X[:2], return_std=True)
    draws = gp.sample_posterior(X[:2], size=2000)
    np.testing.assert_allclose(draws.mean(axis=0), mean, atol=0.01)
    np.testing.assert_allclose(draws.std(axis=0), sd, rtol=0.1)


def test_theory_scale():
    gp = tk.NormingGP(tune="theory", beta=1.5).fit(*data(1025))
    assert gp.kernel_.tau == pytest.approx(1025**0.1)


@pytest.mark.parametrize("tune", [True, "hyperprior"])
def test_columns_are_independent_fits(tune):
    X, Y = data(513, columns=4)
    Y[:, 3] = 100 * np.sin(5 * X[:, 0]) + Y[:, 3]
    new = np.array([[0.1], [0.5]])
    together = tk.NormingGP(tune=tune).fit(X, Y).predict(new, return_std=True)
    alone = [tk.NormingGP(tune=tune).fit(X, y).predict(new, return_std=True) for y in Y.T]
    assert np.array_equal(together, np.transpose(alone, (1, 2, 0)))


@EACH
def test_fits_do_not_depend_on_units(GP):
    X, y = data(129)
    scaled = GP().fit(1e4 * X + 5e6, 1e-6 * y + 1).predict(1e4 * X + 5e6)
    np.testing.assert_allclose(1e6 * (scaled - 1), GP().fit(X, y).predict(X), atol=1e-5)


@EACH
@pytest.mark.parametrize(
    "X",
    [
        [[0, 0], [0, 0], [1, 1]],
        [[0.5]] * 15,
        1e-9 * np.arange(10)[:, None],
        [[1, i] for i in range(9)],
    ],
)
def test_awkward_sites_fit(GP, X):
    y = np.random.default_rng(0).standard_normal(len(X))
    for response in (y, np.full(len(y), 4.0)):
        mean, sd = GP().fit(X, response).predict(X, return_std=True)
        assert np.isfinite(sd).all()
        assert mean.mean() == pytest.approx(response.mean(), abs=0.5)


@EACH
def test_noise_free_data_are_interpolated_and_the_limit_is_noted(GP):
    X = tk.Grid(129).points
    gp = GP().fit(X, np.sin(7 * X[:, 0]))
    assert gp.predict([[0.3]])[0] == pytest.approx(np.sin(2.1), abs=1e-4)
    assert "limit" in gp.diagnostics_["note"]


def test_errors_name_the_cause():
    X, y = data(30)
    for gp, sites, response, message in [
        (tk.NNGP(order="maxmin"), X, y, "did you mean 'maximin'"),
        (tk.ExactGP(mean="linaer"), X, y, "did you mean 'linear'"),
        (tk.IterativeGP(method="lanzcos"), X, y, "did you mean 'lanczos'"),
        (tk.IterativeGP(tune="hyperprior"), X, y, "solves for one kernel"),
        (tk.VariationalGP(tk.Matern(1, (1,))), X, y, "VariationalGP learns one length scale"),
        (tk.NNGP(tk.Matern(1, (1, 2))), X, y, "2 length scales"),
        (tk.NNGP(site_columns=[0, 1]), X, y, "1 feature"),
        (tk.NNGP(tk.Matern(), tune=False, estimate_nu=True), X, y, "needs tune=True"),
        (tk.NormingGP(n_parents=2), X, y, "n_parents must be at least 3"),
        (tk.NormingGP(), X, np.where(np.arange(30) == 7, np.nan, y), "y is NaN.* row 7"),
        (tk.ExactGP(), np.where(X > 0.95, np.inf, X), y, "X is NaN.* rows 28, 29"),
        (tk.NormingGP(tune=False), X, y, "kernel is None"),
        (tk.NormingGP(tune="theory"), X, y, "give both"),
        (tk.NormingGP(tune="theory", beta=3), X, y, "beta ≤ nu"),
        (tk.NormingGP(tk.Matern(200)), X, y, "parents"),
        (tk.ExactGP(tk.Matern(10), noise_variance=1e-18, tune=False), X, y, "raise noise_variance"),
    ]:
        with pytest.raises(ValueError, match=message):
            gp.fit(sites, response)


@EACH
def test_scikit_learns_checks(GP):
    check_estimator(GP(), on_skip=None)
