import numpy as np
import oracles
import pytest
from scipy import optimize

import theorykit as tk
from theorykit.claims.vecchia import wasserstein
from theorykit.gp.vecchia import concentration
from theorykit.gp.vecchia.graph import NeighbourGraph


def test_small_ball_against_the_markov_transfer_operator():
    kernel, epsilon = tk.Matern(0.5, 1), 0.15
    x, w = (epsilon * a for a in np.polynomial.legendre.leggauss(80))
    rho = kernel(1 / 256)
    step = np.exp(-((x[:, None] - rho * x) ** 2) / (2 - 2 * rho**2)) / np.sqrt(
        2 * np.pi * (1 - rho**2)
    )
    start = np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)
    exact = -np.log(w @ np.linalg.matrix_power(step * w, 256) @ start)
    dag, rng = tk.NormingDAG(tk.Grid(257).points, 0.5, 2), np.random.default_rng(0)
    assert exact > 50
    assert concentration.small_ball(dag, kernel, epsilon, rng) == pytest.approx(exact, rel=0.02)


def test_least_norm_against_bounded_least_squares():
    dag, kernel = tk.NormingDAG(tk.Grid(65).points, 1.5), tk.Matern(1.5, 0.5)
    f = tk.Holder(1).sample(0)(dag.points)
    root = np.linalg.inv(
        np.linalg.cholesky(oracles.dag_covariance(kernel, dag.points, dag.parents))
    )
    exact = 2 * optimize.lsq_linear(root, np.zeros(65), (f - 0.1, f + 0.1), "bvls").cost
    assert concentration.decentring(dag, kernel, f, 0.1) == pytest.approx(exact, rel=1e-5)


def test_wasserstein():
    kernel, X = tk.Matern(1.5, 0.4, 2), np.random.default_rng(0).random((30, 2))
    assert wasserstein(NeighbourGraph(X, 30), kernel) == pytest.approx(0, abs=1e-9)
    rho = kernel(1.0) / 2  # the two ends of a grid are independent
    expected = 2 * (2 - np.sqrt(1 + rho) - np.sqrt(1 - rho))
    assert wasserstein(tk.NormingDAG([0, 1], 1.5), kernel) == pytest.approx(expected)


def test_the_posterior_risk_of_a_draw_from_the_prior_is_twice_its_spread():
    gp, X = tk.NormingGP(tk.Matern(1.5, 0.05), 0.25, "zero", tune=False), tk.Grid(513).points
    truths = [lambda x, z=z: np.interp(x[:, 0], X[:, 0], z) for z in gp.sample_prior(X, 60)]
    row = tk.check_rate(truths, gp, [513], 2, predicted=-0.75, posterior=True).table.iloc[0]
    assert row["risk"] == pytest.approx(2 * row["spread"], rel=0.04)
    assert row["coverage"] == pytest.approx(0.95, abs=0.015)
