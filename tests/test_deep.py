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
    outcomes = [experiment(np.random.default_rng([7, k])) for k in range(count)]
    before, after = np.swapaxes(outcomes, 0, 1)
    ranks = np.argsort(np.argsort(np.vstack([before, after]), axis=0), axis=0)
    changes = ranks[count:] - ranks[:count]
    spread = abs(ranks[count:] - count) - abs(ranks[:count] - count)
    z = [d.mean(axis=0) / d.std(axis=0) * count**0.5 for d in (changes, spread)]
    return math.erfc(np.abs(z).max() / 2**0.5)


def deep_experiment(graph, nu=1.5):
    prior = DeepPrior(nu, tau=2.0, scale=1.0, first_scale=0.3, noise_shape=5, noise_rate=0.2)
    layout = Layout(structure.parse(graph), dim=3, n=12, prior=prior)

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
    source = inspect.getsource(_moves.sweep.py_func)
    scope = dict(vars(_moves))
    assert source.count("+ hastings") == 1
    exec(source.replace("+ hastings", ""), scope)
    monkeypatch.setattr(_moves, "sweep", scope["sweep"])
    assert least_p(deep_experiment("h(g(x1) + g(x2))"), 1000) < LEVEL


def warped_experiment(rng):
    chain = warped.WarpedChain(rng.uniform(-1, 1, (10, 1)), np.zeros(10), nu=2.5, m=3, rng=rng)
    chain.logs = rng.normal(chain.priors[:, 0], chain.priors[:, 1])
    nothing = np.empty((0, 1))
    chain.W = warped._WARP_SD * simulate(chain.inner(chain.logs[0]), chain.parents, nothing, rng)
    parents = chain.outer_parents()
    unit = simulate(chain.outer(chain.logs, parents), parents, nothing, rng)[:, 0]
    chain.y = np.exp(chain.logs[-2] / 2) * unit

    def statistics():
        fit = chain.log_likelihood(chain.logs, chain.outer_parents())
        return [*chain.logs, chain.W[0, 0], np.var(chain.W), fit]

    before = statistics()
    for _ in range(6):
        chain.step()
    return before, statistics()


def test_the_warped_sampler_keeps_the_joint_law(monkeypatch):
    assert least_p(warped_experiment, 400) > LEVEL
    propose = warped.WarpedChain._propose

    def too_lenient(chain, k):
        logs, _ = propose(chain, k)
        return logs, -10

    monkeypatch.setattr(warped.WarpedChain, "_propose", too_lenient)
    assert least_p(warped_experiment, 400) < LEVEL


@given(st.integers(1, 3), st.sampled_from([0.5, 1.5, 2.5]), st.integers(0, 10**6))
def test_each_direction_is_its_patch_of_the_norming_process(dim, nu, pick):
    b = basis(dim, level=5 - dim, nu=nu, tau=2.0)
    d = pick % len(b.boxes)
    z = np.zeros(len(b.order))
    values = np.empty(len(b.order))
    z[b.touched[b.starts[d] : b.starts[d + 1]]] = b.changes[b.starts[d] : b.starts[d + 1]]
    _moves.synthesise(b.order, b.parents, b.weights, b.roots, z, values)
    expected = np.zeros((1,) * (3 - dim) + (b.side + 1,) * dim)
    first, size = b.boxes[d].reshape(2, 3)
    patch = b.patches[b.patch_starts[d] : b.patch_starts[d + 1]].reshape(size)
    expected[tuple(map(slice, first, first + size))] = patch
    np.testing.assert_allclose(values, expected.ravel(), atol=1e-9)


def test_one_layer_against_the_dense_posterior():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (30, 2))
    y = rng.standard_normal(30)
    layout = Layout(structure.parse("f(x1, x2)"), dim=2, n=30, prior=DeepPrior(nu=1.5, tau=2.0))
    chain = Chain(layout, X, y, rng)
    (b,) = layout.bases
    draws = []
    for _ in range(4000):
        noise = rng.standard_normal(len(b.boxes))
        _moves.sweep(
            wiring=layout.wiring,
            values=chain.values,
            c=0,
            basis=b,
            z=chain.z[0],
            scale=1.0,
            state=chain.state,
            y=y,
            precision=4.0,
            normals=noise,
            thresholds=noise,
        )
        chain._settle(0)
        draws.append(chain.output.copy())
    ticks = np.linspace(-1, 1, b.side + 1)
    dag = tk.NormingDAG(tk.Grid([b.side + 1] * 2, 2).points, 1.5)
    indicators = np.eye(len(b.order)).reshape(b.side + 1, b.side + 1, -1)
    A = RegularGridInterpolator((ticks, ticks), indicators)(X)[:, b.order]
    K = A @ oracles.dag_covariance(tk.Matern.from_tau(1.5, 2), dag.points, dag.parents) @ A.T
    rows = np.arange(30)
    _, *moments = oracles.posterior(K, rows, rows, y, noise=0.25, constant=False)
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


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"horseshoe": True},
        pytest.param({"horseshoe": True, "temper": 0.5}, marks=pytest.mark.slow),
    ],
)
def test_two_active_inputs_of_ten(options):
    X, y = two_of_ten(0)
    gp = tk.DeepVecchiaGP(n_sweeps=300, random_state=0, **options).fit(X, y)
    assert gp.active_ == [2, 7]
    assert float(arviz.rhat(gp.posterior_["noise_variance"])) <= gp.diagnostics_["r_hat"] + 1e-9
    draws = gp.sample_posterior(X[:5], gp.posterior_["noise_variance"].size)
    mean, sd = gp.predict(X[:5], return_std=True)
    np.testing.assert_allclose([draws.mean(axis=0), draws.std(axis=0)], [mean, sd])


@pytest.mark.slow
def test_a_pure_interaction_is_found():
    X, noise = np.split(np.random.default_rng(0).uniform(-1, 1, (800, 6)), [5], axis=1)
    truth = 3 * X[:, 1] * X[:, 3]
    gp = tk.DeepVecchiaGP(n_sweeps=90, random_state=0).fit(X, truth + noise[:, 0] / 2)
    assert gp.active_ == [1, 3]
    assert np.mean((gp.predict(X) - truth) ** 2) < 0.02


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
        tk.WarpedGP(n_neighbors=20, n_chains=1, n_sweeps=20),
    ],
)
@pytest.mark.slow
def test_scikit_learns_checks(gp):
    check_estimator(gp, on_skip=None)


@pytest.mark.slow
@pytest.mark.parametrize("beta", [1, 1.5])
@pytest.mark.parametrize("seed", [1001, 1002, 1003])
def test_a_learned_graph_halves_a_plain_gps_risk(beta, seed):
    f = tk.CompositionalClass([beta, math.inf, 2], [1, 5, 1], dim=5).sample(seed)
    rng = np.random.default_rng(seed)
    X = rng.random((4096, 5))
    y = f(X) + 0.5 * rng.standard_normal(4096)
    deep = tk.DeepVecchiaGP(random_state=0)
    models = [deep, tk.ExactGP(), tk.NNGP(per_axis=True, estimate_nu=True)]
    risks = [np.mean((model.fit(X, y).predict(X) - f(X)) ** 2) for model in models]
    print("\n", np.round(risks, 4), deep.diagnostics_)
    assert risks[0] <= min(risks[1:]) / 2


@pytest.mark.slow
@pytest.mark.parametrize("horseshoe", [False, True])
def test_active_inputs_on_held_out_truths(horseshoe):
    gp = tk.DeepVecchiaGP(horseshoe=horseshoe, random_state=0)
    assert [gp.fit(*two_of_ten(seed)).active_ for seed in range(1001, 1011)] == [[2, 7]] * 10
