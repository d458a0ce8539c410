import numpy as np
import pytest

import theorykit as tk

BETAS = [0.3, 0.5, 0.7, 1, 1.3, 1.5, 2, 2.5]


def cusp(beta, dim):
    def f(X):
        u = X.mean(axis=1) - 0.4321
        return np.abs(u) ** beta * (np.sign(u) if beta == 2 else 1) + np.sin(2 * X[:, 0])

    return f


def assert_measured(f, beta, dim):
    true, false = (tk.check_smoothness(f, claim, dim) for claim in (beta, beta + 0.3))
    print(f"β = {beta}, d = {dim}: {true.measured - beta:+.3f} {false.measured - beta:+.3f}")
    assert true.require().measured == pytest.approx(beta, abs=0.05)
    assert false.verdict == "contradicted"
    return true


@pytest.mark.parametrize("dim", [1, 3])
@pytest.mark.parametrize("beta", BETAS)
def test_cusps(beta, dim):
    check = assert_measured(cusp(beta, dim), beta, dim)
    assert "isolated" in check.reason


@pytest.mark.parametrize("beta", [0.3, 1, 2.5])
@pytest.mark.slow
def test_hard_members(beta):
    check = assert_measured(tk.Holder(beta).sample(0), beta, 1)
    assert "throughout" in check.reason
    assert check.findings["l2_exponent"] == pytest.approx(beta, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["fourier", "spline"])
@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("beta", BETAS)
def test_held_out_hard_members(beta, dim, family):
    assert_measured(tk.Holder(beta, dim).sample(1001, family), beta, dim)


@pytest.mark.parametrize(
    ("f", "dim"),
    [
        (lambda X: np.sqrt(X[:, 0]), 1),
        (lambda X: np.linalg.norm(X - 0.37, axis=1) ** 0.5, 3),
        (lambda X: np.sin(20 * X[:, 0]) + 1e-4 * np.sqrt(np.abs(X[:, 0] - 0.61)), 1),
        (lambda X: 1e6 + np.sqrt(np.abs(X[:, 0] - 0.61)), 1),
        (lambda X: np.sqrt(np.abs(X[:, 0] - 0.61)).astype(np.float32), 1),
    ],
)
def test_cusps_that_are_hard_to_find(f, dim):
    assert tk.check_smoothness(f, 0.5, dim).measured == pytest.approx(0.5, abs=0.05)


@pytest.mark.slow
def test_a_composition_is_as_rough_as_the_product_of_its_layers():
    members = [tk.CompositionalClass([0.8, 0.5], [1, 1]).sample(seed) for seed in range(3)]
    measured = [tk.check_smoothness(f, 0.4).measured for f in members]
    assert np.mean(measured) == pytest.approx(0.4, abs=0.05)


def test_smoother_functions_meet_a_bound_but_not_an_equality():
    for f in (np.exp, lambda X: 3 * X, lambda X: 0 * X, lambda X: np.sin(1000 * X)):
        check = tk.check_smoothness(f, 1.5).require()
        assert tk.Check.from_json(check.to_json()) == check
        assert "<svg" in check.svg()
        assert tk.check_smoothness(f, 1.5, bound=False).verdict == "contradicted"


def test_jumps_and_poles():
    check = tk.check_smoothness(lambda X: X > 0.3, 0.3)
    assert (check.verdict, check.measured) == ("contradicted", pytest.approx(0, abs=0.01))
    with pytest.raises(ValueError, match=r"not finite at \[0.0\]"):
        tk.check_smoothness(np.log, 0.3)


def test_round_off_is_not_roughness_but_small_functions_can_be_rough():
    assert tk.check_smoothness(lambda X: (X + 0.3) - X - 0.3, 1).verdict == "supported"
    assert tk.check_smoothness(lambda X: 1e-20 * np.sqrt(X), 1).measured == pytest.approx(0.5)


def distance(X, centre, mixing=None):
    return np.linalg.norm(X - centre if mixing is None else (X - centre) @ mixing, axis=1)


def test_a_point_singularity_in_eight_dimensions():
    check = tk.check_smoothness(lambda X: distance(X, 0.3) ** 0.5, 2, 8)
    assert (check.verdict, check.measured) == ("contradicted", pytest.approx(0.5, abs=0.05))


@pytest.mark.slow
@pytest.mark.parametrize("dim", [3, 12, 50])
@pytest.mark.parametrize("kind", ["point", "corner", "subspace", "on a wave", "smooth"])
def test_singular_sets_of_high_codimension(kind, dim):
    rng = np.random.default_rng([dim, 1])
    centre = rng.random(dim)
    mixing = rng.standard_normal((dim, dim // 2 + 1))
    f, beta = {
        "point": (lambda X: distance(X, centre) ** 1.5, 1.5),
        "corner": (lambda X: distance(X, centre.round()) ** 0.5, 0.5),
        "subspace": (lambda X: distance(X, centre, mixing), 1),
        "on a wave": (lambda X: distance(X, centre) ** 0.5 + np.sin(3 * X).sum(axis=1), 0.5),
        "smooth": (lambda X: (distance(X, centre) ** 2 + 0.01) ** 0.25, None),
    }[kind]
    check = tk.check_smoothness(f, 2, dim)
    assert check.verdict == ("contradicted" if beta else "supported")
    assert beta is None or check.measured == pytest.approx(beta, abs=0.05)


def test_an_unfinished_search_supports_nothing(monkeypatch):
    monkeypatch.setattr("theorykit.functions.singularities._CLIMBS", 1)
    check = tk.check_smoothness(lambda X: np.exp(-5 * distance(X, 0.3) ** 2), 2, 8, scales=12)
    assert check.verdict == "inconclusive"
    assert "not ruled out" in check.reason


@pytest.mark.parametrize("beta", [1, 2, 3.5])
@pytest.mark.parametrize(
    ("f", "verdict"),
    [
        (lambda X: np.sin(np.float32(X)), "supported"),
        (lambda X: np.sin(200 * np.float32(X)), "supported"),
        (lambda X: 1.1 * np.float64(np.exp(3 * np.float32(X))), "supported"),
        (lambda X: np.float64(np.float32(np.exp(3 * X))), "supported"),
        (lambda X: np.float32(np.abs(X - 0.3) ** 0.7 + np.sin(3 * X)), "contradicted"),
        (lambda X: np.float32(1e5 + np.abs(X - 0.3) ** 0.7), "inconclusive"),
    ],
)
def test_single_precision(f, verdict, beta):
    assert tk.check_smoothness(f, beta).verdict == verdict


def test_a_period_hides_no_roughness():
    check = tk.check_smoothness(lambda X: np.abs(np.sin(8 * np.pi * X)), 2)
    assert (check.verdict, check.measured) == ("contradicted", pytest.approx(1, abs=0.05))
