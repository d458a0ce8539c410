import json
from functools import partial
from pathlib import Path

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import theorykit as tk
from theorykit.gp.covariance import correlations
from theorykit.gp.inference.model import Shape
from theorykit.gp.vecchia import neighbours

PEERS = json.loads(Path(__file__).with_name("values").joinpath("vecchia.json").read_text())
SITES = np.array(PEERS["rows"])[:, :2]
Y = np.array(PEERS["rows"])[:, 2]
FORMS = {
    "response": partial(tk.NNGP, latent=False),
    "latent": partial(tk.NNGP, latent=True),
    "norming": tk.NormingGP,
    "exact": tk.ExactGP,
}
EACH = pytest.mark.parametrize("GP", FORMS.values(), ids=FORMS)


def fixed(case, latent, order="given"):
    kernel = tk.Matern(case["nu"], PEERS["rho"], PEERS["variance"])
    gp = tk.NNGP(kernel, PEERS["nugget"], mean="zero", tune=False)
    return gp.set_params(n_neighbors=case["m"], order=order, latent=latent).fit(SITES, Y)


def layout(kind, n, dim, rng):
    X = rng.random((n, dim))
    if kind == "clustered":
        X = X[rng.integers(4, size=n) % n] + X * 10.0 ** rng.integers(-5, 0, (n, 1))
    return np.round(X * 4) if kind == "ties" else X


@pytest.mark.parametrize("order", ["given", "maximin"])
@pytest.mark.parametrize("form", ["vecchia", "latent"])
def test_likelihoods_against_gpboost(form, order):
    for case in PEERS[form]:
        value = fixed(case, latent=form == "latent", order=order).log_marginal_likelihood()
        assert value == pytest.approx(case["gpboost"], rel=1e-9)


def test_predictions_against_gpboost():
    for case in PEERS["prediction"]:
        mean, sd = fixed(case, latent=False).predict(PEERS["points"], return_std=True)
        np.testing.assert_allclose([mean, sd**2], [case["mean"], case["var"]], rtol=1e-10)


@pytest.mark.parametrize("mean", ["zero", "constant"])
def test_estimates_against_gpboost(mean):
    for case in PEERS[f"ml_{mean}_mean"]:
        gp = tk.NNGP(tk.Matern(case["nu"]), mean=mean, n_neighbors=case["m"], latent=False)
        kernel = gp.fit(SITES, Y).kernel_
        peer = case["gpboost"]
        np.testing.assert_allclose(
            [kernel.variance, kernel.length_scale, gp.noise_variance_, gp.mean_],
            [peer["variance"], peer["rho"], peer["nugget"], peer.get("mean", 0)],
            rtol=1e-4,
        )
        assert gp.log_marginal_likelihood() == pytest.approx(peer["loglik"], rel=1e-9)


@pytest.mark.parametrize("nu", [0.1, 0.5, 0.8, 1, 2.5, 20, 200])
def test_kernel_table_against_mpmath(nu):
    z = np.r_[0, np.geomspace(1e-12, 30 * max(nu, 1) ** 0.5, 60)]
    found = correlations(Shape(nu, (1.0,), 0), np.zeros((1, 1)), z[:, None])[0]
    np.testing.assert_allclose(found, [float(oracles.matern(nu, x)) for x in z], rtol=0, atol=1e-13)


@given(st.sampled_from(["uniform", "clustered", "ties"]), st.integers(1, 700), st.integers(1, 4))
def test_order_and_neighbours_against_brute_force(kind, n, dim):
    X = layout(kind, n, dim, np.random.default_rng(n))
    order, spacing = neighbours.maximin(X)
    assert sorted(order) == list(range(n))
    D = cdist(X[order], X[order])
    farthest = np.minimum.accumulate(D, axis=0).max(axis=1)
    np.testing.assert_allclose(spacing[1:], farthest[:-1], rtol=1e-12)
    D = cdist(X, X, "sqeuclidean") + np.triu(np.full((n, n), np.inf))
    best = np.argsort(D, axis=1, kind="stable")[:, : min(7, n - 1)]
    best[np.isinf(np.take_along_axis(D, best, 1))] = -1
    assert np.array_equal(neighbours.nearest_earlier(X, 7), best)


@given(
    st.booleans(), st.sampled_from(["maximin", "random", "given"]), st.integers(1, 3), st.booleans()
)
def test_all_earlier_parents_give_the_exact_gp(latent, order, dim, axes):
    rng = np.random.default_rng(dim)
    X = rng.random((40, dim + 1))
    y = rng.standard_normal(40)
    new = rng.random((6, dim + 1))
    X[:5, :dim] = X[5, :dim]
    new[0] = X[9]
    kernel = tk.Matern(0.8, tuple(rng.uniform(0.1, 1, dim)) if axes else 0.3, 2)
    shared = {"noise_variance": 0.2, "mean": "linear", "tune": False, "site_columns": range(dim)}
    exact = tk.ExactGP(kernel, **shared).fit(X, y)
    gp = tk.NNGP(kernel, n_neighbors=50, order=order, latent=latent, **shared).fit(X, y)
    assert gp.log_marginal_likelihood() == pytest.approx(exact.log_marginal_likelihood(), rel=1e-9)
    np.testing.assert_allclose(
        gp.predict(new, return_std=True), exact.predict(new, return_std=True), rtol=1e-7
    )


def test_trend_against_universal_kriging():
    rng = np.random.default_rng(0)
    X = rng.random((50, 4))
    y = rng.standard_normal(50)
    X[:9, :2] = X[9, :2]  # repeated sites
    X[:, 3] = 7  # a constant covariate
    kernel = tk.Matern(1.5, 0.3, 2)
    gp = tk.ExactGP(kernel, 0.2, mean="linear", tune=False, site_columns=[0, 1]).fit(X[:45], y[:45])
    K = kernel(cdist(X[:, :2], X[:, :2]))
    H = np.column_stack([np.ones(50), X[:, [2, 0, 1]]])
    system = np.block([[K[:45, :45] + 0.2 * np.eye(45), H[:45]], [H[:45].T, np.zeros((4, 4))]])
    right = np.vstack([K[:45, 45:], H[45:].T])
    weights = np.linalg.solve(system, right)
    expected = y[:45] @ weights[:45], np.sqrt(2 - (weights * right).sum(axis=0))
    np.testing.assert_allclose(gp.predict(X[45:], return_std=True), expected, rtol=1e-9)
    beta = np.linalg.solve(system, np.r_[y[:45], np.zeros(4)])[45:]
    np.testing.assert_allclose([gp.mean_, *gp.coef_], np.insert(beta, 2, 0), atol=1e-9)


@given(
    st.sampled_from(["uniform", "clustered"]), st.integers(1, 5), st.sampled_from([0.5, 1.5, 2.5])
)
def test_scattered_norming_gp_against_its_dense_twin(kind, dim, nu):
    rng = np.random.default_rng(dim)
    X = layout(kind, 150, dim, rng)
    y = rng.standard_normal(150)
    kernel = tk.Matern(nu, 0.3)
    X[:3] = X[3]
    gp = tk.NormingGP(kernel, 0.1, tune=False).fit(X, y)
    dag = gp.dag_
    new = rng.random((4, dim))
    assert (dag.layers[dag.parents] < dag.layers[:, None])[dag.parents >= 0].all()
    points = np.vstack([dag.points, new])
    parents = np.vstack([dag.parents, dag.attach(new)])
    K = oracles.dag_covariance(kernel, points, parents, nugget=1e-9 if kind == "clustered" else 0)
    new_rows = np.arange(len(K) - 4, len(K))
    loglik, *moments = oracles.posterior(K, dag.site, new_rows, y, noise=0.1, constant=True)
    tolerance = 1e-3 if kind == "clustered" else 1e-4
    assert gp.log_marginal_likelihood() == pytest.approx(loglik, rel=tolerance / 10)
    np.testing.assert_allclose(gp.predict(new, return_std=True), moments, atol=tolerance)


def test_scattered_parents_are_norming():
    dag = tk.NormingDAG(np.random.default_rng(0).random((500, 2)), 2.5)
    full = np.flatnonzero(dag.layers > 3)
    sums = [
        np.abs(tk.interpolation_weights(dag.points[dag.parents[i]], dag.points[i], 2)).sum()
        for i in full
    ]
    print("worst sum of interpolation weights", max(sums))
    assert len(full) > 300
    assert max(sums) < 5.7  # that of a scan with a threshold of 0.1
    kernel = tk.Matern(2.5, 0.2)
    weights, variances = dag.conditionals(kernel)
    w, v = oracles.kriging(2.5, kernel.tau, dag.points[dag.parents[-1]], dag.points[-1])
    np.testing.assert_allclose([*weights[-1], variances[-1]], [*w, v], rtol=1e-7)


@EACH
@pytest.mark.parametrize("axes", [False, True])
def test_gradients_against_differences(GP, axes):
    X = np.vstack([SITES[:150], SITES[:9]])
    gp = GP(tk.Matern(1.3, (0.3, 0.2) if axes else 0.3), 0.2, mean="linear", tune=False).fit(
        X, Y[:159]
    )
    likelihood = gp._posteriors[0].likelihood
    shape = gp._estimates[0].mode.shape

    def value(step):
        moved = shape.moved(step[1:])
        likelihood.evaluate([(moved, 0)])
        return likelihood.fits[moved, 0].log_likelihood(1.4 * np.exp(step[0]))

    gradient = likelihood.score(shape, 0, True, lambda *_: 1.4)[1]
    differences = [(value(h) - value(-h)) / 2e-4 for h in 1e-4 * np.eye(len(gradient))]
    np.testing.assert_allclose(gradient, differences, rtol=1e-5, atol=1e-5)


def test_information_against_the_dense_formulas():
    X, y = SITES[:60], Y[:60]
    fits = [tk.NNGP(tk.Matern(1.5), n_neighbors=60, latent=f).fit(X, y) for f in (False, True)]
    kernel = fits[0].kernel_
    theta = np.array([kernel.variance, kernel.length_scale, fits[0].noise_variance_])

    def K(t):
        return tk.Matern(1.5, t[1], t[0])(cdist(X, X)) + t[2] * np.eye(60)

    changes = [(K(theta + h) - K(theta - h)) / 2e-6 for h in 1e-6 * np.eye(3)]
    P = np.linalg.inv(K(theta))
    V = np.array([change @ P @ (y - fits[0].mean_) for change in changes])
    fisher = np.array([[np.trace(P @ a @ P @ b) for a in changes] for b in changes])
    for gp, information in zip(fits, (fisher / 2, V @ P @ V.T / 2), strict=True):
        expected = [*np.diag(np.linalg.inv(information)) ** 0.5, 0, P.sum() ** -0.5]
        np.testing.assert_allclose(gp.summary()["se"], expected, rtol=5e-3)


@pytest.mark.parametrize(
    "gp", [tk.NNGP(latent=False), tk.NNGP(latent=True), tk.NormingGP(n_parents=20)]
)
def test_smoothness_and_ranges_are_recovered(gp):
    rng = np.random.default_rng(0)
    truth = tk.Matern(0.8, length_scale=(0.05, 20), variance=2)
    X = rng.random((2000, 2)) * [1, 100]
    y = 5 + 3 * X[:, 0] + tk.sample_field(truth, X, rng=1)[0] + 0.2 * rng.standard_normal(2000)
    table = gp.set_params(estimate_nu=True, per_axis=True, mean="linear").fit(X, y).summary()
    assert (abs(table["estimate"] - [2, 0.05, 20, 0.04, 0.8, 5, 3, 0]) < 3.5 * table["se"]).all()
    assert table.loc["nu", "se"] < 0.15


@EACH
@pytest.mark.parametrize("X", [SITES[:81], tk.Grid((9, 9)).points], ids=["scattered", "grid"])
def test_draws_have_the_stated_moments(GP, X):
    gp = GP(tk.Matern(1.5, 0.3, 2), 0.3, tune=False).fit(X, Y[:81])
    new = np.vstack([X[:2], [[0.3, 0.31], [0.3, 0.31], [1.3, 0.5]]])
    draws = gp.sample_posterior(new, 8000)
    mean, sd = gp.predict(new, return_std=True)
    assert (abs(draws.mean(axis=0) - mean) < 0.05 * sd).all()
    np.testing.assert_allclose(draws.std(axis=0), sd, rtol=0.04)
    np.testing.assert_allclose(draws[:, 2], draws[:, 3], atol=1e-3)
    if GP is not tk.NormingGP:
        np.testing.assert_allclose(
            np.cov(gp.sample_prior(X, 20000).T), gp.kernel(cdist(X, X)), atol=0.1
        )


def test_joint_draws_against_the_exact_covariance():
    kernel = tk.Matern(1.5, 0.3)
    X = SITES[:80]
    new = [[1.2, 0.5], [1.25, 0.5], [0.5, 0.5]]
    K = kernel(cdist(X, X)) + 0.1 * np.eye(80)
    cross = kernel(cdist(new, X))
    expected = kernel(cdist(new, new)) - cross @ np.linalg.solve(K, cross.T)
    gp = tk.NNGP(kernel, 0.1, mean="zero", tune=False).fit(X, Y[:80])
    draws = gp.sample_posterior(new, 20000)
    np.testing.assert_allclose(np.cov(draws.T), expected, atol=0.025)


@pytest.mark.parametrize("latent", [False, True])
def test_surrounding_parents_come_nearer_the_exact_gp_in_a_gap(latent):
    kernel = tk.Matern(0.5, 0.3)
    X = np.random.default_rng(0).random((3000, 2))
    X = X[np.hypot(*(X - 0.5).T) > 0.2]
    Y = tk.sample_field(kernel, X, 4).T
    new = np.vstack([X[:1], 0.35 + 0.3 * tk.Grid((5, 5)).points])
    exact = tk.ExactGP(kernel, 1e-3, tune=False).fit(X, Y).predict(new)
    plain, wide = (
        tk.NNGP(kernel, 1e-3, tune=False, latent=latent, surround=s).fit(X, Y).predict(new) - exact
        for s in (False, True)
    )
    assert np.mean(wide**2) < np.mean(plain**2) / 2


def test_the_form_follows_the_data_unless_given(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.random((4000, 1))
    y = np.sin(6 * X[:, 0]) + 0.5 * rng.standard_normal(4000)
    auto = tk.NNGP().fit(X, y)
    given = tk.NNGP(latent=False).fit(X, y)
    assert (auto.latent_, auto.diagnostics_["form"], given.latent_) == (True, "latent", False)
    errors = [np.mean((gp.predict(X) - np.sin(6 * X[:, 0])) ** 2) for gp in (auto, given)]
    assert errors[0] < errors[1] / 4
    assert not tk.NNGP(tk.Matern(0.5)).fit(SITES, Y).latent_
    monkeypatch.setattr("theorykit.gp.nngp._TUNABLE", 0)
    costly = tk.NNGP().fit(X, y)
    assert (costly.latent_, costly.kernel_) == (True, given.kernel_)
    assert "estimated with the nugget inside" in costly.diagnostics_["note"]


@EACH
@pytest.mark.parametrize(
    ("X", "nu"), [(1e-9 * SITES[:10], 2.5), (SITES[:30], 10), (np.repeat(SITES[:2], 15, 0), 1.5)]
)
def test_nearly_singular_sites_against_mpmath(GP, X, nu):
    y = Y[: len(X)]
    kernel = tk.Matern(nu, 1)
    K = np.vectorize(lambda r: float(oracles.matern(nu, kernel.tau * r)))(cdist(X, X))
    gp = GP(kernel, 0.1, tune=False).fit(X, y)
    if GP is tk.NormingGP:  # which is a different process
        K = oracles.dag_covariance(kernel, gp.dag_.points, gp.dag_.parents, 1e-13)
        K = K[np.ix_(gp.dag_.site, gp.dag_.site)]
    rows = np.arange(len(X))
    loglik, *moments = oracles.posterior(K, rows, rows[:2], y, noise=0.1, constant=True)
    assert gp.log_marginal_likelihood() == pytest.approx(loglik, rel=1e-6)
    np.testing.assert_allclose(gp.predict(X[:2], return_std=True), moments, atol=1e-6)
    if GP is FORMS["latent"] and nu == 2.5:
        assert "nugget" in gp.diagnostics_["note"]


@EACH
def test_longitude_and_latitude(GP):
    rng = np.random.default_rng(0)
    kernel = tk.Matern(1.5, 3000, metric="lonlat")
    X = rng.uniform([-180, -80], [180, 80], (200, 2))
    gp = GP(kernel, 0.1, tune=False).fit(X, tk.sample_field(kernel, X)[0])
    np.testing.assert_allclose(*gp.predict([[180, 10], [-180, 10]]))
    assert cdist(*kernel.embed(np.array([[0, 90], [55, 30]]))[:, None]) == pytest.approx(6371.0088)
    with pytest.raises(ValueError, match="latitude -122"):
        gp.predict([[37, -122]])
