import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

import theorykit as tk
from theorykit.approx import kriging
from theorykit.approx.polynomials import multi_indices


@pytest.mark.parametrize("nu", [0.05, 0.5, 0.8, 1, 2, 2.5, 3.7, 20, 50, 200])
def test_matern_against_mpmath(nu):
    r = [0, 1e-300, 1e-12, 1e-3, 0.1, 0.7, 3]
    kernel = tk.Matern(nu, length_scale=0.7, variance=2.0)
    expected = [2 * float(oracles.matern(nu, kernel.tau * x)) for x in r]
    np.testing.assert_allclose(kernel(r), expected, rtol=1e-12)
    assert kernel(np.inf) == 0


@pytest.mark.parametrize("spacing", [3, 0.3, 1e-3, 1e-8])
@pytest.mark.parametrize(
    ("nu", "dim"), [(0.5, 1), (1, 2), (1.3, 2), (1.999999, 1), (2.5, 2), (3, 1), (3.5, 1)]
)
def test_corner_sets_need_no_extra_precision(nu, dim, spacing, monkeypatch):
    monkeypatch.delattr(kriging, "solve_precisely")
    nodes = spacing * multi_indices(int(np.ceil(nu)) - 1, dim)
    x = spacing * np.array([0.3, 0.6][:dim])
    weights, variance = kriging.Stencils(nodes[None], x[None], nu).solve(1.0, 1e-10)
    expected = oracles.kriging(nu, 1.0, nodes, x, digits=90)
    np.testing.assert_allclose(weights[0], expected[0], rtol=1e-10)
    assert variance[0] == pytest.approx(expected[1], rel=1e-10, abs=0)


@given(
    nu=st.sampled_from([0.7, 1.5, 2.2, 4.5]),
    m=st.integers(1, 7),
    dim=st.integers(1, 3),
    log_width=st.floats(-8, 1),
    collinear=st.booleans(),
    seed=st.integers(0, 999),
)
def test_any_stencil_against_mpmath(nu, m, dim, log_width, collinear, seed):
    points = np.random.default_rng(seed).random((m + 1, dim)) * 10**log_width
    if collinear:
        points[:m] = points[:m, :1]
    law = tk.kriging_weights(tk.Matern.from_tau(nu, 1.0), points[:m], points[m])
    weights, variance = oracles.kriging(nu, 1.0, points[:m], points[m])
    assert np.abs(law.weights - weights).max() <= 1e-10 * np.abs(weights).sum()
    assert law.variance == pytest.approx(variance, rel=1e-10, abs=0)


def test_a_node_predicts_itself_and_repeats_are_refused():
    law = tk.kriging_weights(tk.Matern(), [0, 1, 2], 1)
    assert (law.weights.tolist(), law.variance) == ([0, 1, 0], 0)
    with pytest.raises(ValueError, match="distinct"):
        tk.kriging_weights(tk.Matern(), [0, 0], 1)
