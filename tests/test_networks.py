import itertools

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

import theorykit as tk
from theorykit.networks.data import Data
from theorykit.networks.layers import features, forward, gradients, pruned
from theorykit.networks.trainer import Trainer, cosine


def network(widths, rng):
    return [rng.standard_normal((a + 1, b)) / a**0.5 for a, b in itertools.pairwise([*widths, 1])]


def plain_adam(layers, X, y, steps, rate, l1):
    layers = [layer.copy() for layer in layers]
    m = [np.zeros_like(layer) for layer in layers]
    v = [np.zeros_like(layer) for layer in layers]
    for t in range(1, steps + 1):
        inputs = [np.c_[features(layers[:k], X), np.ones(len(X))] for k in range(len(layers))]
        delta = (inputs[-1] @ layers[-1] - y[:, None]) / len(y)
        scale = rate * min(1, 30 * t / steps) * (1 + np.cos(np.pi * (t - 1) / steps)) / 2
        for k in reversed(range(len(layers))):
            g = inputs[k].T @ delta
            delta = delta @ layers[k][:-1].T * (inputs[k][:, :-1] > 0)
            m[k] = 0.9 * m[k] + 0.1 * g
            v[k] = 0.999 * v[k] + 0.001 * g**2
            step = scale / (np.sqrt(v[k] / (1 - 0.999**t)) + l1 + 1e-8)
            moved = layers[k] - step * m[k] / (1 - 0.9**t)
            layers[k] = np.sign(moved) * np.maximum(np.abs(moved) - step * l1, 0)
    return layers


@given(
    st.lists(st.integers(1, 40), min_size=2, max_size=4),
    st.integers(3, 30),
    st.sampled_from([1e-3, 0.05]),
)
def test_compiled_trainer_against_numpy(widths, n, l1):
    rng = np.random.default_rng(0)
    layers = network(widths, rng)
    X = rng.standard_normal((n, widths[0]))
    y = rng.random(n)
    trainer = Trainer(layers, rates=[0.01] * len(layers), l1=[l1] * len(layers))
    fast = trainer.run(Data(X, y), batch_size=n, schedule=cosine(6), seed=0)
    plain = plain_adam(layers, X, y, steps=6, rate=0.01, l1=l1)
    for got, expected in zip(fast, plain, strict=True):
        np.testing.assert_allclose(got, expected, atol=2e-5)


def test_minibatches_reach_every_row():
    X = np.eye(50)
    y = np.linspace(1, 2, 50)
    start = [np.r_[np.ones((50, 1)), [[0]]], np.array([[1.0], [0]])]
    rates = [np.r_[np.full((50, 1), 0.02), [[0]]], 0]
    trainer = Trainer(start, rates, l1=[0, 0])
    layers = trainer.run(Data(X, y), batch_size=7, schedule=cosine(3000), seed=1)
    np.testing.assert_allclose(forward(layers, X), y, atol=1e-3)


def test_pruning_and_gradients_keep_the_function():
    rng = np.random.default_rng(0)
    layers = [a * (rng.random(a.shape) < 0.3) for a in network([3, 20, 20], rng)]
    X = rng.standard_normal((30, 3))
    assert pruned(layers)[0].shape[1] < 20
    np.testing.assert_allclose(forward(pruned(layers), X), forward(layers, X), atol=1e-14)
    differences = [(forward(layers, X + 1e-7 * e) - forward(layers, X)) / 1e-7 for e in np.eye(3)]
    np.testing.assert_allclose(gradients(layers, X).T, differences, atol=1e-6)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.random((600, 4))
    signal = np.sin(6 * X[:, 0]) + np.abs(X[:, 1] - 0.5)
    return X * [1, 100, 1, 0] + 50, signal + 0.2 * rng.standard_normal(600), signal


@pytest.mark.parametrize("cv", [None, 5])
def test_fit_is_accurate_and_reports_the_network_that_it_uses(data, cv):
    X, y, signal = data
    net = tk.SparseReLU(cv=cv, random_state=0).fit(X, y)
    assert np.mean((net.predict(X) - signal) ** 2) < 0.2**2 / 5
    np.testing.assert_allclose(net.predict(X), np.clip(forward(net.layers_, X), -net.F_, net.F_))
    assert net.nonzeros_ == sum(map(np.count_nonzero, net.layers_))
    assert net.diagnostics_["hidden_change"] > 1e-3


def test_gap_is_what_a_least_squares_last_layer_saves(data):
    X, y, _ = data
    net = tk.SparseReLU([8, 8], l1=0.01, epochs=20, F=10, random_state=0).fit(X, y)
    H = np.c_[features(net.layers_[:-1], X), np.ones(len(y))]
    least = np.mean((H @ np.linalg.lstsq(H, y)[0] - y) ** 2)
    assert net.depth_ == 2
    assert net.gap_lower_bound_ == pytest.approx(
        np.mean((net.predict(X) - y) ** 2) - least, rel=1e-4
    )


def test_penalty_sparsifies_and_f_bounds(data):
    X, y, _ = data
    nets = [tk.SparseReLU([32, 32], l1, F=0.7, random_state=0).fit(X, y) for l1 in (0, 1e-3, 10)]
    assert nets[0].nonzeros_ > 3 * nets[1].nonzeros_ > 3 * nets[2].nonzeros_ == 3
    assert np.abs(nets[0].predict(np.r_[X, 10 * X])).max() == 0.7
    assert "constant" in nets[2].diagnostics_["note"]


def test_columns_are_independent_fits(data):
    X, y, signal = data
    both = tk.SparseReLU(random_state=1).fit(X, np.c_[signal, y]).predict(X)
    assert np.array_equal(both[:, 1], tk.SparseReLU(random_state=1).fit(X, y).predict(X))


def test_passes_scikit_learns_checks():
    check_estimator(tk.SparseReLU(epochs=5), on_skip=None)


def test_training_goes_on_from_a_read_only_memory_map(tmp_path):
    X = np.random.default_rng(0).random((120, 2))
    net = tk.SparseReLU(hidden=(8,), epochs=2).fit(X, X[:, 0]).partial_fit(X, X[:, 0])
    joblib.dump(net, tmp_path / "net")
    mapped = joblib.load(tmp_path / "net", mmap_mode="r")
    expected = net.partial_fit(X, X[:, 0]).predict(X)
    assert np.array_equal(mapped.partial_fit(X, X[:, 0]).predict(X), expected)
