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
    """Return sites, responses and new sites."""
    rng = np.random.default_rng(n)
    X = rng.random((n, dim))
    y = np.sin(5 * X.sum(axis=1)) + 0.3 * rng.standard_normal(n)
    return X, y, rng.random((7, dim))


def untuned(GP, kernel=KERNEL, mean="zero", **options):
    return GP(kernel, noise_variance=0.1, mean=mean, tune=False, **options)


def moments(gp, X):
    return gp.predict(X, return_std=True)


@given(
    st.sampled_from(LIMITS),
    st.sampled_from(["zero", "constant", "linear"]),
    st.integers(8, 30),
    st.integers(2, 3),
)
def test_each_limit_is_the_exact_gp(limit, mean, n, dim):
    X, y, new = data(n, dim)
    X[:3] = X[3]
    GP, options = limit
    gp = untuned(GP, mean=mean, **options).fit(X, y)
    exact = untuned(tk.ExactGP, mean=mean).fit(X, y)
    np.testing.assert_allclose(moments(gp, new), moments(exact, new), atol=1e-8)
    assert gp.log_marginal_likelihood() == pytest.approx(exact.log_marginal_likelihood(), rel=1e-8)


@pytest.mark.parametrize("rescale", [False, True])
def test_product_against_its_experts(rescale):
    X, y, new = data()
    gp = untuned(tk.ProductOfExperts, n_experts=3, rescale=rescale).fit(X, y)
    inflation = 3 if rescale else 1
    expert = untuned(tk.ExactGP, tk.Matern(1.5, 0.3, variance=2 * inflation))
    parts = [cdist(each.sites, X).argmin(axis=1) for each in gp._posteriors[0].model.experts]
    means, sds = np.swapaxes([moments(expert.fit(X[rows], y[rows]), new) for rows in parts], 0, 1)
    expected = means.mean(axis=0), np.sqrt((sds**2).sum(axis=0)) / 3
    np.testing.assert_allclose(moments(gp, new), expected)


def test_mixture_against_its_experts():
    X, y, _ = data(dim=1)
    gp = untuned(tk.MixtureOfExperts, n_experts=2).fit(X, y)
    left = X[:, 0] < np.median(X)
    for side in (left, ~left):
        expert = untuned(tk.ExactGP).fit(X[side], y[side])
        np.testing.assert_allclose(moments(gp, X[side]), moments(expert, X[side]))


def test_inducing_points_against_titsias_formulas():
    X, y, new = data()
    gp = untuned(tk.VariationalGP, n_features=12).fit(X, y)
    U = gp._posteriors[0].model.points
    Kuu, Kuf, Kun = (KERNEL(cdist(U, A)) for A in (U, X, new))
    Q = Kuf.T @ np.linalg.solve(Kuu, Kuf)
    S = np.linalg.inv(Kuu + Kuf @ Kuf.T / 0.1)
    C = Q + 0.1 * np.eye(60)
    logdet = np.linalg.slogdet(2 * np.pi * C).logabsdet
    left_out = 60 * KERNEL.variance - Q.trace()
    bound = -(logdet + y @ np.linalg.solve(C, y) + left_out / 0.1) / 2
    mean = Kun.T @ S @ Kuf @ y / 0.1
    variance = KERNEL.variance - np.diag(Kun.T @ (np.linalg.inv(Kuu) - S) @ Kun)
    assert gp.log_marginal_likelihood() == pytest.approx(bound)
    np.testing.assert_allclose(moments(gp, new), [mean, variance**0.5])


@pytest.mark.parametrize(
    "gp",
    [
        untuned(tk.VariationalGP, n_features=15, features="spectral"),
        untuned(tk.IterativeGP, n_iter=15, method="lanczos"),
    ],
)
def test_spectral_methods_against_the_leading_eigenvectors(gp):
    X, y, new = data()
    sizes, axes = np.linalg.eigh(KERNEL(cdist(X, X)))
    mean = KERNEL(cdist(new, X)) @ axes[:, -15:] @ (y @ axes[:, -15:] / (sizes[-15:] + 0.1))
    np.testing.assert_allclose(gp.fit(X, y).predict(new), mean, atol=1e-4)


def test_conjugate_gradients_against_scipy_and_the_variance_shrinks_to_the_exact_one():
    X, y, new = data()
    fits = [moments(untuned(tk.IterativeGP, n_iter=k).fit(X, y), new) for k in (5, 20, 60)]
    weights = cg(KERNEL(cdist(X, X)) + 0.1 * np.eye(60), y, maxiter=5)[0]
    np.testing.assert_allclose(fits[0][0], KERNEL(cdist(new, X)) @ weights)
    assert (np.diff([sd for _, sd in fits], axis=0) < 0).all()


@pytest.mark.parametrize("rtol", [1e-4, 1e-8])  # with the matrix kept, and without
def test_many_sites_give_the_exact_mean(rtol):
    X, y, new = data(2101)
    gp = untuned(tk.IterativeGP, mean="constant", rtol=rtol).fit(X, y)
    exact = untuned(tk.ExactGP, mean="constant").fit(X, y)
    np.testing.assert_allclose(gp.predict(new), exact.predict(new), atol=10 * rtol)


@pytest.mark.parametrize(
    "GP", [tk.ProductOfExperts, tk.MixtureOfExperts, tk.VariationalGP, tk.IterativeGP]
)
def test_scikit_learns_checks(GP):
    check_estimator(GP(), on_skip=None)
