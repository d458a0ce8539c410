import numpy as np
import oracles
import pytest
from scipy import optimize, stats

import theorykit as tk
from theorykit.claims.szabo.graphs import wasserstein
from theorykit.gp.vecchia import concentration
from theorykit.gp.vecchia.graph import NeighbourGraph


def test_small_ball_against_the_markov_transfer_operator():
    kernel = tk.Matern(0.5, 1)
    epsilon = 0.15
    x, w = (epsilon * a for a in np.polynomial.legendre.leggauss(80))
    rho = kernel(1 / 256)
    step = stats.norm.pdf(x[:, None], loc=rho * x, scale=np.sqrt(1 - rho**2))
    start = stats.norm.pdf(x)
    exact = -np.log(w @ np.linalg.matrix_power(step * w, 256) @ start)
    dag = tk.NormingDAG(tk.Grid(257).points, nu=0.5, n_parents=2)
    rng = np.random.default_rng(0)
    assert exact > 50
    assert concentration.small_ball(dag, kernel, epsilon, rng) == pytest.approx(exact, rel=0.02)


def test_least_norm_against_bounded_least_squares():
    dag = tk.NormingDAG(tk.Grid(65).points, nu=1.5)
    kernel = tk.Matern(1.5, 0.5)
    f = tk.Holder(1).sample(0)(dag.points)
    covariance = oracles.dag_covariance(kernel, dag.points, dag.parents)
    root = np.linalg.inv(np.linalg.cholesky(covariance))
    exact = (
        2 * optimize.lsq_linear(root, np.zeros(65), bounds=(f - 0.1, f + 0.1), method="bvls").cost
    )
    assert concentration.decentring(dag, kernel, f, 0.1) == pytest.approx(exact, rel=1e-5)


def test_wasserstein():
    kernel = tk.Matern(1.5, 0.4, 2)
    X = np.random.default_rng(0).random((30, 2))
    assert wasserstein(NeighbourGraph(X, 30), kernel) == pytest.approx(0, abs=1e-9)
    rho = kernel(1.0) / 2  # the two ends of a grid are independent
    expected = 2 * (2 - np.sqrt(1 + rho) - np.sqrt(1 - rho))
    assert wasserstein(tk.NormingDAG([0, 1], 1.5), kernel) == pytest.approx(expected)


def test_the_posterior_risk_of_a_draw_from_the_prior_is_twice_its_spread():
    gp = tk.NormingGP(tk.Matern(1.5, 0.05), noise_variance=0.25, mean="zero", tune=False)
    X = tk.Grid(513).points
    truths = [lambda x, z=z: np.interp(x[:, 0], X[:, 0], z) for z in gp.sample_prior(X, 60)]
    check = tk.check_rate(truths, gp, sizes=[513], replicates=2, predicted=-0.75, posterior=True)
    row = check.table.iloc[0]
    assert row["risk"] == pytest.approx(2 * row["spread"], rel=0.04)
    assert row["coverage"] == pytest.approx(0.95, abs=0.015)
