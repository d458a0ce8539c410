import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import theorykit as tk
from theorykit.approx.relu.taylor import summed_norm

VALUES = json.loads(Path(__file__).with_name("values").joinpath("approximation.json").read_text())


def cloud(dim, count=20000):
    return np.random.default_rng(0).uniform(-0.05, 1.05, (count, dim)).clip(0, 1)


@pytest.mark.parametrize("case", VALUES["mult"])
def test_product(case):
    net = tk.relu_product(case["m"])
    X = tk.Grid((257, 257)).points
    assert net.depth == case["depth"]
    assert net.width == 6
    assert net.nonzeros == case["nonzeros_with_output_weight"]
    assert np.abs(net(X) - X.prod(axis=1)).max() == case["max_error"] == 4.0 ** (-case["m"] - 2)
    assert net([[0.3, 0.7]])[0] == pytest.approx(case["value_at_0p3_0p7"])


@given(st.integers(1, 12), st.integers(1, 9))
def test_products_of_many_factors(m, r):
    net = tk.relu_product(m, r)
    X = cloud(r, 2000)
    values = net(X)
    assert np.abs(values - X.prod(axis=1)).max() <= (r - 1) * 4.0 ** (-m - 2) + 1e-15
    assert 0 <= values.min() <= values.max() <= net.max_parameter == 1
    assert np.abs(values[X.min(axis=1) == 0]).max() < 1e-15
    assert net.width <= 6 * r


def test_gadgets_against_reference_sizes_and_errors():
    for case in VALUES["multr"]:
        net = tk.relu_product(case["m"], case["r"])
        X = cloud(case["r"])
        assert net.depth <= case["depth"]
        assert np.abs(net(X) - X.prod(axis=1)).max() <= case["sharp"]
    for case in VALUES["mon"]:
        degree = math.ceil(case["beta"]) - 1
        X = cloud(case["r"])
        net = tk.relu_monomials(case["m"], degree, case["r"])
        assert net.depth <= case["depth"]
        error = np.abs(net(X) - tk.vandermonde(X, degree)).max()
        assert error <= (degree - 1) * 4.0 ** (-case["m"] - 2)
    for case in VALUES["hat"]:
        net = tk.relu_hats(case["m"], case["M"], case["r"])
        X = cloud(case["r"])
        gaps = np.abs(X[:, None] - tk.Grid([case["M"] + 1] * case["r"]).points)
        hats = np.maximum(1 / case["M"] - gaps, 0).prod(axis=2)
        assert net.depth <= case["depth"]
        assert np.abs(net(X) - hats).max() <= (case["r"] - 1) * 4.0 ** (-case["m"] - 2)
        assert np.abs(net(X)[hats == 0]).max() < 1e-15


def taylor_error(beta, dim, cells):
    """The blend of the exact Taylor polynomials of sin(Σxⱼ), on a fine grid."""
    X = tk.Grid([20001] if dim == 1 else [600, 600]).points
    blend = 0
    corner = np.minimum(np.floor(X * cells), cells - 1)
    for offset in tk.Grid([2] * dim).points:
        a = (corner + offset) / cells
        step = (X - a).sum(axis=1)
        hat = (1 - cells * np.abs(X - a)).prod(axis=1)
        for k in range(beta):
            blend += hat * np.sin(a.sum(axis=1) + k * np.pi / 2) * step**k / math.factorial(k)
    return np.abs(blend - np.sin(X.sum(axis=1))).max()


@pytest.mark.parametrize("case", VALUES["full"])
def test_local_taylor_against_reference(case):
    check = tk.check_approximation(
        lambda X: np.sin(X.sum(axis=1)),
        sizes=[case["N"]],
        m=case["m"],
        beta=case["beta"],
        dim=case["r"],
        norms=[case["K"]],
    )
    (row,) = check.table.to_dict("records")
    assert row["error"] >= case["max_error"] * (1 - 1e-3)  # that is a maximum over a sample
    assert row["error"] == pytest.approx(taylor_error(case["beta"], case["r"], case["M"]), rel=2e-3)
    assert row["error_bound"] == pytest.approx(case["bound"])
    assert row["depth"] <= case["depth_allowed"] == row["depth_bound"]
    assert row["width"] <= case["width_allowed"] == row["width_bound"]
    assert row["nonzeros"] <= case["nonzeros_allowed"] == row["nonzeros_bound"] - 4
    assert row["max_parameter"] == 1


@pytest.mark.parametrize("beta", [1, 1.5, 2])
@pytest.mark.parametrize("r", [1, 2])
def test_slopes_on_cusps(beta, r):
    sizes = [(2**k + 1) ** r for k in range(3, 11 if r == 1 else 7)]
    text = " + ".join(f"abs(x{j + 1} - 1/3)^{beta}" for j in range(r))
    check = tk.check_approximation(text, sizes, beta=beta).require()
    print(beta, r, round(check.measured, 3))
    assert check.measured == pytest.approx(-beta / r, abs=0.1)


def test_smooth_functions_beat_the_slope_and_rough_ones_fail_it():
    assert tk.check_approximation("sin(3*x1)", beta=1).require().measured < -1.9
    false = tk.check_approximation("sqrt(abs(x1 - 1/3))", beta=1)
    assert (false.verdict, false.measured) == ("contradicted", pytest.approx(-0.5, abs=0.05))
    understated = tk.check_approximation("1e4*abs(x1 - 1/3)", beta=1, norms=[1])
    assert understated.verdict == "contradicted"
    assert "bound on error" in understated.reason
    assert tk.Check.from_json(understated.to_json()) == understated


@pytest.mark.parametrize(
    "f",
    [
        tk.analyze("sqrt(abs(x1 - 2*x2)) + 3", [(-1, 2), (0, 5)]),
        tk.analyze("exp(abs(x1 - 0.3) + relu(x2 - 0.6)^2)"),
        tk.CompositionalClass([1.5, 0.8], [1, 1]).sample(0),
    ],
    ids=repr,
)
def test_composed_networks(f):
    check = tk.check_approximation(f, [289, 1089])
    X = f.box[:, 0] + cloud(len(f.box), 200) * np.ptp(f.box, axis=1)
    error = np.abs(tk.relu_approximation(f, 1089)(X) - f(X)).max()
    assert error <= check.table["error"].iloc[-1] < 0.2 * f(X).std()
    for name in ("error", "depth", "width", "nonzeros"):
        assert (check.table[name] <= check.table[f"{name}_bound"]).all()


@pytest.mark.parametrize(
    ("text", "beta"), [("sin(3*x1 + x2)", 3), ("abs(x1 - 0.4)^1.5", 1.5), ("x1*x2", 0.5)]
)
def test_estimated_norms_against_exact_derivatives(text, beta):
    f = tk.analyze(text)
    assert summed_norm(f, beta, len(f.box)) == pytest.approx(
        tk.holder_norm(f, beta).summed, rel=0.03
    )


def test_huge_requests_are_refused_with_their_size():
    for request in (
        lambda: tk.relu_approximation("sin(x1)", 10**9, beta=2),
        lambda: tk.relu_hats(5, 100, 10),
        lambda: tk.relu_product(5, 10**9),
        lambda: tk.relu_approximation("1e12*x1", 9, beta=2),
    ):
        with pytest.raises(ValueError, match=r"needs about \S+ nonzeros"):
            request()


@pytest.mark.parametrize(
    ("scale", "options"), [(1, {}), (1e4, {"hidden": [9, 7], "F": 5e3}), (1e-3, {"l1": 10})]
)
def test_a_fitted_network_converts_exactly(scale, options):
    X = 50 + cloud(3, 300) * [1, 20, 0]
    model = tk.SparseReLU(**options, epochs=20, random_state=0).fit(X, scale * np.sin(5 * X[:, 0]))
    net = model.to_network()
    new = np.r_[X, 3 * X - 100]
    np.testing.assert_allclose(net(new), model.predict(new), rtol=0, atol=1e-10 * scale)
    assert net.max_parameter <= 1
    bound = model.risk_bound(sigma=1)
    assert bound.details["K"] == pytest.approx(
        3 * tk.bounds.log_covering(net.depth, net.nonzeros, 3, 1 / 300) + 1
    )
    assert bound.terms["optimisation"] == 2 * model.gap_lower_bound_
    assert any("Δₙ" in key and met is None for key, met in bound.hypotheses.items())


@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("norming-sets", ["supported"] * 2),
        ("flat-limit", ["supported"] * 6),
        pytest.param("lemma2", ["supported"] * 3 + ["inconclusive"], marks=pytest.mark.slow),
    ],
    ids=["norming-sets", "flat-limit", "lemma2"],
)
def test_the_catalogue(name, verdicts):
    assert [check.verdict for check in tk.verify(name)] == verdicts
