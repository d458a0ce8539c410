"""What a network's rate is evidence about follows from the networks that were fitted."""

import re

import numpy as np
import pytest

import theorykit as tk


def fitted(**options):
    X = np.random.default_rng(0).random((200, 1))
    return tk.SparseReLU(l1=0.0, random_state=0, **options).fit(X, np.sin(9 * X[:, 0]))


def test_a_shallow_network_is_no_evidence_about_deep_ones():
    net = fitted(hidden=[16])
    text = net.scope([net.diagnostics_])
    assert "no evidence about deep networks" in text
    assert f"{net.diagnostics_['hidden_change']:.1%}" in text


def test_a_deep_network_that_adam_left_alone_is_evidence_about_its_start():
    net = fitted(hidden=[16, 16], epochs=1, learning_rate=1e-12)
    text = net.scope([net.diagnostics_])
    assert "0.0%" in text
    assert "start alone" in text
    assert "one hidden layer" not in text


def test_a_deep_network_that_adam_trained_needs_no_caveat():
    net = fitted(hidden=[16, 16], learning_rate=0.1)
    assert net.scope([net.diagnostics_]) is None


@pytest.mark.parametrize(
    ("depths", "words"),
    [([1.0, 1.0, 3.0], "2 of 3 .* no evidence"), ([1.0, 3.0, 3.0], "1 of 3 .* only partly")],
)
def test_mixed_depths_are_counted_and_failed_fits_are_not(depths, words):
    diagnostics = [{"depth": depth, "hidden_change": 0.5} for depth in depths]
    assert re.search(words, tk.SparseReLU().scope([*diagnostics, {}]))
    assert tk.SparseReLU().scope([{}]) is None
