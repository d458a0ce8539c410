"""What the sites cannot resolve is noise, and what they can resolve is not."""

import numpy as np
import pytest

import theorykit as tk

GPS = [tk.ExactGP(), tk.NormingGP(), tk.NNGP()]
SCATTERED = np.random.default_rng(5).random((300, 3))


def risks(estimator, X, count, truth=0.0):
    """Return the mean squared error of each of ``count`` fits, under noise of variance 0.25."""
    noise = 0.5 * np.random.default_rng(0).standard_normal((len(X), count))
    truth = np.reshape(truth, (-1, 1))
    return ((estimator.fit(X, truth + noise).predict(X) - truth) ** 2).mean(axis=0)


@pytest.mark.slow
@pytest.mark.parametrize("gp", GPS, ids=repr)
def test_pure_noise_on_a_grid(gp):
    assert risks(gp, tk.Grid((33, 33)).points, count=20).max() < 0.005


@pytest.mark.parametrize("gp", GPS, ids=repr)
@pytest.mark.parametrize(
    "X",
    [tk.Grid(129).points, tk.Grid((17, 17)).points, tk.Grid((5, 5, 5)).points, SCATTERED],
    ids=["line", "square", "cube", "scattered"],
)
def test_pure_noise_is_not_called_signal(gp, X):
    # Calling it signal costs its variance, 0.25; a fitted parameter costs 0.25/n.
    assert risks(gp, X, count=5).mean() < 10 * 0.25 / len(X)


@pytest.mark.parametrize(
    "gp",
    [
        tk.ExactGP(per_axis=True),
        tk.NNGP(per_axis=True, n_neighbors=10),
        tk.NNGP(estimate_nu=True, n_neighbors=10),
        tk.ProductOfExperts(n_experts=3),
        tk.MixtureOfExperts(n_experts=3),
        tk.VariationalGP(n_features=169),
        tk.IterativeGP(),
        tk.GPSVC(n_neighbors=10),
    ],
    ids=repr,
)
def test_nor_by_any_other_gp(gp):
    X = tk.Grid((13, 13)).points
    if getattr(gp, "per_axis", False):
        X = X * [1, 50]
    assert risks(gp, X, count=4).mean() < 10 * 0.25 / len(X)


def test_nor_by_varying_coefficients():
    covariate = np.random.default_rng(1).standard_normal(169)
    X = np.column_stack([tk.Grid((13, 13)).points, covariate])
    gp = tk.GPSVC(n_neighbors=10)
    assert risks(gp, X, count=4, truth=covariate).mean() < 15 * 0.25 / len(X)


def test_a_faint_signal_costs_little_more_than_ignoring_it():
    X = tk.Grid((33, 33)).points
    truth = 0.05 * np.sin(40 * X[:, 0]) * np.sin(40 * X[:, 1])
    assert risks(tk.NormingGP(), X, count=10, truth=truth).max() < 0.005


@pytest.mark.parametrize("gp", GPS, ids=repr)
@pytest.mark.parametrize("jitter", [0, 1e-3])
def test_repeated_or_clustered_sites_reveal_a_short_range(gp, jitter):
    rng = np.random.default_rng(0)
    lone, paired = np.split(rng.random((120, 2)), [60])
    X = np.vstack([lone, paired, paired + jitter * rng.standard_normal(paired.shape)])
    truth = tk.sample_field(tk.Matern(2.5, 0.01), X, rng=0)[0]
    gp.fit(X, truth + 0.1 * rng.standard_normal(len(X)))
    assert np.mean((gp.predict(X) - truth) ** 2) < 0.03


def test_a_grid_reveals_a_range_below_its_spacing_given_enough_sites():
    X = tk.Grid(3000).points
    truth = tk.sample_field(tk.Matern(2.5, 0.75 / 3000), X, rng=0)[0]
    fitted = tk.NNGP(n_neighbors=5).fit(X, truth).kernel_
    assert fitted.length_scale * 3000 == pytest.approx(0.75, abs=0.1)
