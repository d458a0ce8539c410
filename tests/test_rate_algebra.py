"""No comparison of rates hangs on round-off."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import theorykit as tk
from theorykit import Rate


def assert_equal_in_every_way(a, b):
    assert a == b
    assert hash(a) == hash(b)
    assert a <= b <= a
    assert not a < b
    assert not a > b


@pytest.mark.parametrize(
    ("computed", "meant"),
    [
        (1 - 2 / 3, Fraction(1, 3)),
        (1.1 - 1, Fraction(1, 10)),
        (0.3 - 0.1 - 0.2, 0),
        (np.float32(0.1), Fraction(1, 10)),
        (np.float32(1 / 3), Fraction(1, 3)),
        (np.float64(0.123456789), Fraction(123456789, 10**9)),
    ],
)
def test_a_float_is_the_fraction_that_was_meant(computed, meant):
    assert Rate(computed).exponent == Rate(0, computed).log_power == meant


@settings(derandomize=True, max_examples=60)
@given(st.sampled_from([0.1, math.pi, math.sqrt(2) / 10]) | st.floats(0.01, 20), st.integers(1, 9))
def test_a_rate_is_the_same_however_it_is_computed(b, d):
    typed = Rate(-2 * b / (2 * b + d))
    N = Rate.unknown("N")
    assert_equal_in_every_way(typed, tk.Holder(b, d).rate)
    assert_equal_in_every_way(typed, tk.balance(N ** (-2 * b / d), N / Rate(1)).rate)
    assert typed < tk.Holder(b, d).rate * Rate(0, log_power=1)
    assert tk.Holder(b, d).rate < typed * Rate(0, log_power=1)
    assert typed < Rate(float(typed.exponent) + 1e-9)


def test_tiny_exact_exponents_keep_their_order():
    assert tk.CompositionalClass([0.5] * 60, [1] * 60).rate < Rate(0)
    assert Rate(Fraction(1, 10**30)) < Rate(Fraction(2, 10**30))


@pytest.mark.parametrize("b", [1.1, 1.7, math.pi, math.sqrt(2), math.e])
def test_ties_go_to_the_first_layer(b):
    for cls in (
        tk.CompositionalClass([b, 3 * b], [1, 3]),
        tk.CompositionalClass([3 * b, b], [3, 1]),
    ):
        assert cls.i_star == 0
        assert cls.table["binds"].all()
        assert cls.is_minimax


def test_round_off_adds_no_derivative():
    two = 0.1 * 3 / 0.15 + 4e-16
    assert two > 2
    assert tk.Holder(two) == tk.Holder(2)
    assert tk.NormingDAG(np.linspace(0, 1, 9), nu=two).degree == 1
    assert tk.holder_norm("x1^3", beta=two).summed == pytest.approx(10)
    assert tk.analyze("x1^(0.1*3/0.3)", (-1, 1)).beta_star == math.inf


def test_unknowns_cancel():
    N, root = Rate.unknown("N"), math.sqrt(2)
    assert N ** (root * 0.1 * 3) / (N**root) ** 0.3 == Rate(0)
