import json
import math
from pathlib import Path

import mpmath as mp
import numpy as np
import oracles
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import theorykit as tk
from theorykit.approx.polynomials import multi_indices

VALUES = json.loads(Path(__file__).with_name("values").joinpath("approximation.json").read_text())


@st.composite
def node_sets(draw):
    dim = draw(st.integers(1, 2))
    degree = draw(st.integers(1, 3))
    extra = draw(st.sampled_from([0, 0, 1, 6]))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    return rng.random((math.comb(degree + dim, dim) + extra, dim)), degree, rng


@pytest.mark.parametrize("case", VALUES["norming"], ids=lambda case: case["name"])
def test_reference_constants(case):
    found = tk.norming_constant(case["nodes"], case["degree"], rtol=1e-10)
    assert found.value == pytest.approx(case["constant"] or math.inf, rel=1e-8)
    assert found.lower <= found.upper <= found.lower * (1 + 1e-9)


@given(node_sets())
def test_the_bounds_are_attained_and_never_beaten(case):
    nodes, degree, rng = case
    found = tk.norming_constant(nodes, degree)
    V = tk.vandermonde(nodes, degree)
    assert found.upper <= found.lower * (1 + 1e-6)
    at_nodes = np.abs(V @ found.polynomial.coefficients).max()
    assert at_nodes == pytest.approx(1, abs=1e-9 * found.upper)
    assert found.polynomial([found.point])[0] == pytest.approx(found.lower)
    X = rng.uniform(-0.1, 1.1, (500, nodes.shape[1])).clip(0, 1)
    rivals = np.linalg.lstsq(V, rng.choice([-1, 1], (len(V), 300)))[0]
    at = tk.vandermonde(X, degree)
    assert (np.abs(at @ rivals).max(axis=0) <= found.upper * np.abs(V @ rivals).max(axis=0)).all()
    programmes = [
        linprog(-v, np.vstack([V, -V]), np.ones(2 * len(V)), bounds=(None, None)) for v in at[:3]
    ]
    np.testing.assert_allclose(found.lebesgue(X[:3]), [-p.fun for p in programmes], rtol=1e-6)
    assert found.lebesgue(X).max() <= found.upper


@given(node_sets())
def test_affine_invariance_and_monotonicity(case):
    nodes, degree, rng = case
    found = tk.norming_constant(nodes, degree)
    dim = nodes.shape[1]
    stretch = rng.choice([-1e-3, 0.5, 40], dim)
    shift = rng.uniform(-3, 3, dim)
    box = np.sort(np.c_[shift, shift + stretch]).tolist()
    moved = tk.norming_constant(nodes * stretch + shift, degree, box)
    assert moved.value == pytest.approx(found.value, rel=1e-6)
    assert tk.norming_constant(np.r_[nodes, rng.random((1, dim))], degree).lower <= found.upper


def test_a_hundred_equispaced_nodes():
    nodes = np.linspace(0, 1, 100)
    found = tk.norming_constant(nodes, 99)

    def lebesgue(x):
        return sum(abs(mp.fprod((x - b) / (mp.mpf(a) - b) for b in nodes if b != a)) for a in nodes)

    x = mp.mpf(found.point[0])
    assert found.value == pytest.approx(float(lebesgue(x)), rel=1e-10)
    beside = max(lebesgue(x + h) for h in (-1e-5, 1e-5))
    assert 1e26 < beside < found.upper < found.lower * (1 + 1e-6)


t = np.linspace(0.1, 6, 9)


@pytest.mark.parametrize(
    ("nodes", "degree"),
    [
        (np.c_[t, t * math.sqrt(2)][:3] / 9, 1),
        (0.5 + np.c_[np.cos(t), np.sin(t)] / 3, 2),
        (0.5 + np.c_[np.cos(t), np.sin(t)][:6] / 3, 2),
        ([[0.2], [0.2], [0.7]], 2),
        ([[0.5, 0.5]], 1),
    ],
)
def test_sets_that_are_not_norming(nodes, degree):
    found = tk.norming_constant(nodes, degree)
    assert found.value == found.upper == math.inf
    assert not tk.is_unisolvent(nodes, degree)
    assert np.abs(found.polynomial(nodes)).max() < 1e-12
    assert np.abs(found.polynomial.series).max() > 0.1


def test_a_nearly_flat_or_tiny_set_is_still_norming():
    assert tk.norming_constant([[0, 0], [1, 0], [0, 1e-12]], 1).value == pytest.approx(2e12 + 1)
    assert tk.norming_constant(1e-9 * np.arange(3), 2).value == pytest.approx(2e18, rel=1e-6)


@pytest.mark.parametrize(
    ("nodes", "degree", "value"),
    [
        *((tk.corner_set(k, 2), k, c) for k, c in [(1, 3), (2, 17), (3, 111)]),
        ([0, 0.5, 1], 2, "5/4"),
        (np.linspace(0, 1, 4), 3, "7/27 + 14*sqrt(7)/27"),
        (np.linspace(0, 1, 4), 2, "5/4"),
        (tk.Grid((2, 2)).points, 1, 1),
    ],
)
def test_exact_constants(nodes, degree, value):
    assert tk.norming_constant(nodes, degree).exact == sympy.sympify(value)


def test_no_exact_constant_is_invented():
    assert tk.norming_constant([0, 1 / math.pi, 1], 2).exact is None


def test_plots_and_limits():
    on_a_line = tk.norming_constant([0, 0.5, 1], 2).plot()
    assert on_a_line.lines[0].get_ydata().max() == pytest.approx(1.25)
    in_a_cube = tk.norming_constant(np.r_[tk.corner_set(2, 3), [[1, 1, 1]]], 2).plot()
    assert in_a_cube.get_xlabel() == "x1"
    with pytest.raises(ValueError, match="got 184756"):
        tk.norming_constant(np.zeros((1, 10)), 10)
    with pytest.raises(ValueError, match=r"5\^12 cells"):
        tk.norming_constant(tk.corner_set(2, 12), 2)


@given(node_sets())
def test_batched_estimates_against_single_constants(case):
    nodes, degree, rng = case
    m = len(nodes)
    points = np.r_[nodes, rng.random((1, nodes.shape[1]))]
    parents = np.full((m + 1, m + 1), -1)
    parents[m, :m] = range(m)
    *roots, estimate = tk.parent_norming_constants(points, parents, degree)
    centre = (points.min(0) + points.max(0)) / 2
    half = np.ptp(points, axis=0).max() / 2
    exact = tk.norming_constant(nodes, degree, np.c_[centre - half, centre + half].tolist())
    assert np.isinf(roots).all()
    slack = 1 if m == len(exact.polynomial.series) else m**0.5
    assert 0.92 * exact.lower <= estimate <= slack * exact.upper


@pytest.mark.parametrize("case", VALUES["parents"])
def test_grid_parents(case):
    dag = tk.NormingDAG(tk.Grid([9] * len(case["point"])).points, case["degree"] + 0.5)
    (row,) = dag.parents[(dag.points == case["point"]).all(axis=1)]
    assert sorted(dag.points[row[row >= 0]].tolist()) == sorted(case["parents"])


@pytest.mark.parametrize("case", VALUES["iterated"])
def test_iterated_interpolation_stays_bounded(case):
    gains = case["sup_norm_after_1_2_etc_levels"]
    dim = case["d"]
    dag = tk.NormingDAG(tk.Grid([2 ** (3 + len(gains)) + 1] * dim).points, case["degree"] + 0.5)
    offsets = [shape for batch in dag.grid.families.offsets for shape in batch]
    basis = np.eye(len(dag.points), 9**dim)
    weights = {}
    for i in range(9**dim, len(basis)):
        kind = dag.grid.families.shape[i]
        if kind not in weights:
            weights[kind] = tk.interpolation_weights(offsets[kind], np.zeros(dim), case["degree"])
        basis[i] = weights[kind] @ basis[dag.parents[i, : len(weights[kind])]]
    found = [np.abs(basis[dag.layers <= 4 + k]).sum(axis=1).max() for k in range(len(gains))]
    assert found == pytest.approx(gains, abs=6e-5)


@pytest.mark.parametrize(
    "case", VALUES["flat"], ids=lambda case: f"{case['alpha']}-{case.get('d') or case['case']}"
)
def test_reference_gaps_and_variances(case):
    factors = list(map(float, case["error"]))
    table = tk.check_flat_limit(
        case["nodes"], case["x"], case["alpha"], degree=case["degree"], factors=factors
    ).table
    np.testing.assert_allclose(table["gap"], list(case["error"].values()), rtol=1e-9)
    if "conditional_variance" in case:
        np.testing.assert_allclose(
            table["variance"], list(case["conditional_variance"].values()), rtol=1e-9
        )
        weights = tk.interpolation_weights(case["nodes"], case["x"], case["degree"])
        np.testing.assert_allclose(weights, case["polynomial_weights"], atol=1e-12)
    if "d" in case:
        r, key = 0.1, "kriging_weights_at_r_1e_1"
    else:
        r, key = 1e-8, "kriging_weights_at_r_1e_8"
    law = tk.kriging_weights(tk.Matern.from_tau(case["alpha"], r), case["nodes"], case["x"])
    np.testing.assert_allclose(law.weights, case[key], rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize(
    ("nu", "observed"),
    [(0.5, 1), (0.8, 1.6), (1, 1.95), (1.3, 0.6), (1.5, 1), (2, 1.94), (2.5, 1), (3.5, 1)],
)
def test_flat_limit_slopes(nu, observed, dim):
    nodes = multi_indices(math.ceil(nu) - 1, dim)
    x = [0.3, 0.6][:dim]
    laws = ("slides", "sharp", "variance")
    checks = [tk.check_flat_limit(nodes, x, nu, law).require() for law in laws]
    print(nu, dim, round(checks[0].measured - observed, 4))
    assert checks[0].measured == pytest.approx(observed, abs=0.06)
    assert checks[2].measured == pytest.approx(2 * nu, abs=0.06)


@pytest.mark.parametrize("dim", [1, 2])
def test_kriging_at_spacing_1e_8(dim):
    nodes = 1e-8 * multi_indices(3, dim)
    x = 1e-8 * np.array([0.3, 0.6][:dim])
    law = tk.kriging_weights(tk.Matern.from_tau(3.5, 1), nodes, x)
    weights, variance = oracles.kriging(nu=3.5, tau=1, nodes=nodes, x=x)
    print(np.abs(law.weights / weights - 1).max(), law.variance / variance - 1)
    np.testing.assert_allclose([*law.weights, law.variance], [*weights, variance], rtol=1e-10)


def test_false_and_void_flat_limit_claims():
    assert tk.check_flat_limit([0, 1], 0.5, 1.5, "sharp").verdict == "contradicted"  # by symmetry
    assert tk.check_flat_limit([0, 1, 2], 0.3, 1.5).verdict == "contradicted"  # too many parents
    collinear = tk.check_flat_limit([[0, 0], [0.1, 0.3], [0.2, 0.6]], [0.3, 0.1], 1.5)
    assert collinear.verdict == "inconclusive"
    assert "not norming" in collinear.reason
    assert tk.Check.from_json(collinear.to_json()) == collinear


def test_interpolation_errors():
    check = tk.check_interpolation(lambda X: X**2, [0, 1], 0.3, nu=1.5).require()
    table = check.table
    np.testing.assert_allclose(table["polynomial_error"], 0.21 * table["r"] ** 2, rtol=1e-6)
    assert (table["polynomial_error"] <= table["lebesgue_bound"]).all()
    assert "<svg" in check.svg()
