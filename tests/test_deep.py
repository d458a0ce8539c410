import inspect
import math

import arviz
import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator
from sklearn.utils.estimator_checks import check_estimator

import theorykit as tk
from theorykit.gp.deep import _moves, mixing, structure, warped
from theorykit.gp.deep.basis import basis
from theorykit.gp.deep.chain import Chain, DeepPrior, Layout
from theorykit.gp.vecchia.factor import simulate

LEVEL = 1e-4  # for each statistic


def least_p(experiment, count):
    """A valid sampler leaves the joint law of parameters and data alone.

    So draw both from the model, take a few steps, and compare statistics before and after.
    """
    before, after = np.swapaxes(
        [experiment(np.random.default_rng([7, k])) for k in range(count)], 0, 1
    )
    ranks = np.argsort(np.argsort(np.vstack([before, after]), axis=0), axis=0)
    changes = ranks[count:] - ranks[:count]
    spread = abs(ranks[count:] - count) - abs(ranks[:count] - count)
    z = [d.mean(axis=0) / d.std(axis=0) * count**0.5 for d in (changes, spread)]
    return math.erfc(np.abs(z).max() / 2**0.5)


def deep_experiment(graph, nu=1.5):
    prior = DeepPrior(nu, 2.0, 1.0, 0.3, noise_shape=5, noise_rate=0.2)
    layout = Layout(structure.parse(graph), 3, 12, prior)

    def experiment(rng):
        chain = Chain(layout, rng.uniform(-1, 1, (12, 3)), np.zeros(12), rng)
        chain.scales = layout.scales * abs(rng.standard_cauchy(len(chain.z)))
        chain.noise = 0.2 / rng.gamma(5)
        for c, z in enumerate(chain.z):
            z[:] = chain.scales[c] * rng.standard_normal(len(z))
            chain._settle(c)
        chain.y = chain.output + chain.noise**0.5 * rng.standard_normal(12)

        def statistics():
            sizes = [z @ z / s**2 for z, s in zip(chain.z, chain.scales, strict=True)]
            misfit = ((chain.y - chain.output) ** 2).sum() / chain.noise
            return [chain.noise, misfit, *chain.scales, *sizes, *chain.state[0, 3:]]

        before = statistics()
        for _ in range(3):
            chain.step()
        return before, statistics()

    return experiment


@pytest.mark.parametrize(
    ("graph", "nu"),
    [
        ("h(g(x1) + g(x2))", 1.5),
        ("h(g(x1, x2), x3, k(g(x1)))", 2.5),
        ("h(g(x1, x2, x3), x1)", math.inf),
    ],
)
def test_the_deep_sampler_keeps_the_joint_law(graph, nu):
    assert least_p(deep_experiment(graph, nu), 1000) > LEVEL


def test_that_catches_a_wrong_acceptance_ratio(monkeypatch):
    source, scope = inspect.getsource(_moves.sweep.py_func), dict(vars(_moves))
    assert source.count("+ hastings") == 1
    exec(source.replace("+ hastings", ""), scope)
    monkeypatch.setattr(_moves, "sweep", scope["sweep"])
    assert least_p(deep_experiment("h(g(x1) + g(x2))"), 1000) < LEVEL


def warped_experiment(rng):
    chain = warped.WarpedChain(rng.uniform(-1, 1, (10, 1)), np.zeros(10), 2.5, 3, rng)
    chain.logs, nothing = rng.normal(*chain.priors.T), np.empty((0, 1))
    chain.W = warped._WARP_SD * simulate(chain.inner(chain.logs[0]), chain.parents, nothing, rng)
    chain.y = (
        np.exp(chain.logs[-2] / 2) * simulate(*chain.outer(chain.W, chain.logs), nothing, rng)[:, 0]
    )

    def statistics():
        return [*chain.logs, chain.W[0, 0], np.var(chain.W), chain._likelihood(chain.W, chain.logs)]

    before = statistics()
    for _ in range(6):
        chain.step()
    return before, statistics()


def test_the_warped_sampler_keeps_the_joint_law(monkeypatch):
    assert least_p(warped_experiment, 400) > LEVEL
    propose = warped.WarpedChain._propose
    monkeypatch.setattr(warped.WarpedChain, "_propose", lambda *a: (propose(*a)[0], -10))
    assert least_p(warped_experiment, 400) < LEVEL


@given(st.integers(1, 3), st.sampled_from([0.5, 1.5, 2.5]), st.integers(0, 10**6))
def test_each_direction_is_its_patch_of_the_norming_process(dim, nu, pick):
    b = basis(dim, 5 - dim, nu, 2.0)
    d, z, values = pick % len(b.boxes), np.zeros(len(b.order)), np.empty(len(b.order))
    z[b.touched[b.starts[d] : b.starts[d + 1]]] = b.changes[b.starts[d] : b.starts[d + 1]]
    _moves.synthesise(b.order, b.parents, b.weights, b.roots, z, values)
    expected = np.zeros((1,) * (3 - dim) + (b.side + 1,) * dim)
    (first, size) = b.boxes[d].reshape(2, 3)
    patch = b.patches[b.patch_starts[d] : b.patch_starts[d + 1]].reshape(size)
    expected[tuple(map(slice, first, first + size))] = patch
    np.testing.assert_allclose(values, expected.ravel(), atol=1e-9)


def test_one_layer_against_the_dense_posterior():
    rng, prior = np.random.default_rng(0), DeepPrior(1.5, 2.0)
    X, y = rng.uniform(-1, 1, (30, 2)), rng.standard_normal(30)
    chain = Chain(layout := Layout(structure.parse("f(x1, x2)"), 2, 30, prior), X, y, rng)
    (b,), draws = layout.bases, []
    for _ in range(4000):
        noise = rng.standard_normal(len(b.boxes))
        _moves.sweep(
            layout.wiring, chain.values, 0, b, chain.z[0], 1.0, chain.state, y, 4.0, noise, noise
        )
        chain._settle(0)
        draws.append(chain.output.copy())
    ticks = np.linspace(-1, 1, b.side + 1)
    dag = tk.NormingDAG(tk.Grid([b.side + 1] * 2, 2).points, 1.5)
    A = RegularGridInterpolator(
        (ticks, ticks), np.eye(len(b.order)).reshape(b.side + 1, b.side + 1, -1)
    )(X)[:, b.order]
    K = A @ oracles.dag_covariance(tk.Matern.from_tau(1.5, 2), dag.points, dag.parents) @ A.T
    moments = oracles.posterior(K, np.arange(30), np.arange(30), y, 0.25, False)[1:]
    np.testing.assert_allclose([np.mean(draws, axis=0), np.std(draws, axis=0)], moments, atol=0.03)


@pytest.mark.parametrize(("rho", "shift"), [(0, 0), (0.9, 0), (0.5, 1)])
def test_diagnostics_against_arviz(rho, shift):
    draws = np.random.default_rng(0).standard_normal((4, 1000))
    for k in range(1, 1000):
        draws[:, k] += rho * draws[:, k - 1]
    draws[0] += shift
    assert mixing.r_hat(draws) == pytest.approx(float(arviz.rhat(draws)), rel=1e-9)
    assert mixing.effective_size(draws) == pytest.approx(float(arviz.ess(draws)), rel=0.03)


def two_of_ten(seed, n=1000):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 10))
    f = tk.CompositionalClass([1.5, math.inf, 2], [1, 2, 1], dim=2).sample(seed)
    return X, f(X[:, [2, 7]]) + 0.5 * rng.standard_normal(n)


@pytest.mark.parametrize("options", [{}, {"horseshoe": True}, {"horseshoe": True, "temper": 0.5}])
def test_two_active_inputs_of_ten(options):
    X, y = two_of_ten(0)
    gp = tk.DeepVecchiaGP(n_sweeps=300, random_state=0, **options).fit(X, y)
    assert gp.active_ == [2, 7]
    assert float(arviz.rhat(gp.posterior_["noise_variance"])) <= gp.diagnostics_["r_hat"] + 1e-9
    draws = gp.sample_posterior(X[:5], gp.posterior_["noise_variance"].size)
    (mean, sd) = gp.predict(X[:5], True)
    np.testing.assert_allclose([draws.mean(axis=0), draws.std(axis=0)], [mean, sd])


def test_a_pure_interaction_is_found():
    X, noise = np.split(np.random.default_rng(0).uniform(-1, 1, (800, 6)), [5], axis=1)
    gp = tk.DeepVecchiaGP(n_sweeps=90, random_state=0).fit(
        X, 3 * X[:, 1] * X[:, 3] + noise[:, 0] / 2
    )
    assert gp.active_ == [1, 3]
    assert np.mean((gp.predict(X) - 3 * X[:, 1] * X[:, 3]) ** 2) < 0.02


def test_chains_that_have_not_mixed_decide_nothing():
    gp = tk.DeepVecchiaGP("h(g(x1))", n_sweeps=20)
    check = tk.check_rate(tk.Holder(1), gp, [129, 257, 513, 1025], 1, predicted=-2, tolerance=0.1)
    assert check.verdict == "inconclusive"
    assert "not mixed" in check.reason
    assert "Otherwise it would be contradicted" in check.reason


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("g(x1) * g(x2)", "must add"),
        ("g(x1, x1, x1, x1)", "1 to 3"),
        ("g(x4)", "uses x4"),
        ("g(", "formula"),
        ("__import__('os').getcwd()", "cannot contain"),
        ("g(" * 300, "at most 200"),
    ],
)
def test_bad_graphs(graph, message):
    with pytest.raises(ValueError, match=message):
        tk.DeepVecchiaGP(graph).fit(np.eye(3), np.ones(3))


@pytest.mark.parametrize(
    "gp",
    [
        tk.DeepVecchiaGP(horseshoe=True, n_chains=1, n_sweeps=30),
        pytest.param(tk.WarpedGP(n_neighbors=20, n_chains=1, n_sweeps=20), marks=pytest.mark.slow),
    ],
)
def test_scikit_learns_checks(gp):
    check_estimator(gp, on_skip=None)


@pytest.mark.slow
@pytest.mark.parametrize("beta", [1, 1.5])
@pytest.mark.parametrize("seed", [1001, 1002, 1003])
def test_a_learned_graph_halves_a_plain_gps_risk(beta, seed):
    f = tk.CompositionalClass([beta, math.inf, 2], [1, 5, 1], dim=5).sample(seed)
    rng = np.random.default_rng(seed)
    y = f(X := rng.random((4096, 5))) + 0.5 * rng.standard_normal(4096)
    models = deep, *_ = (
        tk.DeepVecchiaGP(random_state=0),
        tk.ExactGP(),
        tk.NNGP(per_axis=True, estimate_nu=True),
    )
    risks = [np.mean((model.fit(X, y).predict(X) - f(X)) ** 2) for model in models]
    print("\n", np.round(risks, 4), deep.diagnostics_)
    assert risks[0] <= min(risks[1:]) / 2


@pytest.mark.slow
@pytest.mark.parametrize("horseshoe", [False, True])
def test_active_inputs_on_held_out_truths(horseshoe):
    gp = tk.DeepVecchiaGP(horseshoe=horseshoe, random_state=0)
    assert [gp.fit(*two_of_ten(seed)).active_ for seed in range(1001, 1011)] == [[2, 7]] * 10
