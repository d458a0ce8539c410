import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.linalg import cg
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import check_estimator

import theorykit as tk

KERNEL = tk.Matern(1.5, 0.3, 2)
LIMITS = [
    (tk.ProductOfExperts, {"n_experts": 1}),
    (tk.MixtureOfExperts, {"n_experts": 1}),
    (tk.VariationalGP, {"n_features": 60}),
    (tk.VariationalGP, {"n_features": 60, "features": "spectral"}),
    (tk.IterativeGP, {"n_iter": 60}),
    (tk.IterativeGP, {"n_iter": 60, "method": "lanczos"}),
]


def data(n=60, dim=2):
    rng = np.random.default_rng(n)
    X = rng.random((n, dim))
    return X, np.sin(5 * X.sum(axis=1)) + 0.3 * rng.standard_normal(n), rng.random((7, dim))


@given(
    st.sampled_from(LIMITS),
    st.sampled_from(["zero", "constant", "linear"]),
    st.integers(8, 30),
    st.integers(2, 3),
)
def test_each_limit_is_the_exact_gp(limit, mean, n, dim):
    X, y, new = data(n, dim)
    X[:3] = X[3]
    gp, exact = (GP(KERNEL, 0.1, mean, False, **k).fit(X, y) for GP, k in (limit, (tk.ExactGP, {})))
    np.testing.assert_allclose(gp.predict(new, True), exact.predict(new, True), atol=1e-8)
    assert gp.log_marginal_likelihood() == pytest.approx(exact.log_marginal_likelihood(), rel=1e-8)


@pytest.mark.parametrize("rescale", [False, True])
def test_product_against_its_experts(rescale):
    (X, y, new), k = data(), 3 if rescale else 1
    gp = tk.ProductOfExperts(KERNEL, 0.1, "zero", False, 3, rescale=rescale).fit(X, y)
    expert = tk.ExactGP(tk.Matern(1.5, 0.3, 2 * k), 0.1, "zero", False)
    rows = [cdist(e.sites, X).argmin(axis=1) for e in gp._posteriors[0].model.experts]
    means, sds = np.swapaxes([expert.fit(X[r], y[r]).predict(new, True) for r in rows], 0, 1)
    expected = means.mean(axis=0), np.sqrt((sds**2).sum(axis=0)) / 3
    np.testing.assert_allclose(gp.predict(new, True), expected)


def test_mixture_against_its_experts():
    X, y, _ = data(dim=1)
    gp, left = tk.MixtureOfExperts(KERNEL, 0.1, "zero", False, 2).fit(X, y), X[:, 0] < np.median(X)
    for side in (left, ~left):
        expert = tk.ExactGP(KERNEL, 0.1, "zero", False).fit(X[side], y[side])
        np.testing.assert_allclose(gp.predict(X[side], True), expert.predict(X[side], True))


def test_inducing_points_against_titsias_formulas():
    X, y, new = data()
    gp = tk.VariationalGP(KERNEL, 0.1, "zero", False, 12).fit(X, y)
    U = gp._posteriors[0].model.points
    Kuu, Kuf, Kun = (KERNEL(cdist(U, A)) for A in (U, X, new))
    Q, S = Kuf.T @ np.linalg.solve(Kuu, Kuf), np.linalg.inv(Kuu + Kuf @ Kuf.T / 0.1)
    C = Q + 0.1 * np.eye(60)
    bound = (
        -(np.linalg.slogdet(2 * np.pi * C)[1] + y @ np.linalg.solve(C, y) + (120 - Q.trace()) / 0.1)
        / 2
    )
    variance = 2 - np.diag(Kun.T @ (np.linalg.inv(Kuu) - S) @ Kun)
    assert gp.log_marginal_likelihood() == pytest.approx(bound)
    np.testing.assert_allclose(gp.predict(new, True), [Kun.T @ S @ Kuf @ y / 0.1, variance**0.5])


@pytest.mark.parametrize(
    "gp",
    [tk.VariationalGP(KERNEL, 0.1, "zero", False, 15, features="spectral"),
     tk.IterativeGP(KERNEL, 0.1, "zero", False, 15, method="lanczos")],
)  # fmt: skip
def test_spectral_methods_against_the_leading_eigenvectors(gp):
    X, y, new = data()
    sizes, axes = np.linalg.eigh(KERNEL(cdist(X, X)))
    mean = KERNEL(cdist(new, X)) @ axes[:, -15:] @ (y @ axes[:, -15:] / (sizes[-15:] + 0.1))
    np.testing.assert_allclose(gp.fit(X, y).predict(new), mean, atol=1e-4)


def test_conjugate_gradients_against_scipy_and_the_variance_shrinks_to_the_exact_one():
    X, y, new = data()
    fits = [
        tk.IterativeGP(KERNEL, 0.1, "zero", False, k).fit(X, y).predict(new, True)
        for k in (5, 20, 60)
    ]
    weights = cg(KERNEL(cdist(X, X)) + 0.1 * np.eye(60), y, maxiter=5)[0]
    np.testing.assert_allclose(fits[0][0], KERNEL(cdist(new, X)) @ weights)
    assert (np.diff([sd for _, sd in fits], axis=0) < 0).all()


@pytest.mark.parametrize("rtol", [1e-4, 1e-8])  # with the matrix kept, and without
def test_many_sites_give_the_exact_mean(rtol):
    X, y, new = data(2101)
    gp = tk.IterativeGP(KERNEL, 0.1, tune=False, rtol=rtol)
    exact = tk.ExactGP(KERNEL, 0.1, tune=False)
    np.testing.assert_allclose(
        gp.fit(X, y).predict(new), exact.fit(X, y).predict(new), atol=10 * rtol
    )


@pytest.mark.parametrize(
    "GP", [tk.ProductOfExperts, tk.MixtureOfExperts, tk.VariationalGP, tk.IterativeGP]
)
def test_scikit_learns_checks(GP):
    check_estimator(GP(), on_skip=None)
