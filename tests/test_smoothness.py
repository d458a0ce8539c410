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
