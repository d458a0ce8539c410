"""Names and cases in formulas."""

import math

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Abs, Eq, Piecewise, exp, log, sin, sqrt

import theorykit as tk
from theorykit.formulas.lowering import Lowering
from theorykit.formulas.parse import parse
from theorykit.formulas.ranges import Ranges
from theorykit.gp.deep import structure

MICRO = "\N{MICRO SIGN}"
MU = "\N{GREEK SMALL LETTER MU}"
LIGATURE = "\N{LATIN SMALL LIGATURE FI}"
NAMES = ["E", "e", "pi", "π", "lambda", "in", "None", "True", "max", "σ²", "x₁", "θ̂", "e1", "j"]
NAMES += [MICRO, MU, LIGATURE, "fi"]
x, y, z = sympy.symbols("x y z")


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.sampled_from(NAMES), min_size=2, max_size=2, unique=True))
def test_a_declared_name_is_a_variable(names):
    a, b = names
    f = tk.analyze(f"1e1*{a}*sqrt({b})", dict.fromkeys(names, (0, 1)))
    assert (f.variables, f.rate) == ((a, b), tk.Rate(-1 / 2))
    assert f([[0.5, 0.25]]) == eval(f.recipe)([[0.5, 0.25]]) == 2.5


def test_undeclared_names():
    assert tk.analyze("lambda*x + if").variables == ("if", "lambda", "x")
    assert tk.analyze(f"{MICRO} - {MU}")([[1, 0]]) == 1
    assert tk.analyze("π1 - pi1").variables == ("pi1", "π1")
    assert tk.analyze("lambda(x1)", unknown={"lambda": 2}).rate == tk.Rate(-4 / 5)
    assert tk.analyze("x1²³ + x1⁻¹", (1, 2))([[2]]) == 2**23 + 0.5
    assert structure.parse("lambda(x1) + in(x2, x3)") == ((0,), (1, 2))
    for text in ("xⁿ", "½*x"):
        with pytest.raises(tk.InputError, match="write powers with"):
            tk.analyze(text)


@pytest.mark.parametrize("text", ["a + b + c + d + e", "d*e^2", "A*sqrt(E)"])
def test_an_e_among_its_neighbours_is_ambiguous(text):
    with pytest.raises(tk.InputError, match=r"ambiguous.*exp\(1\)"):
        tk.analyze(text)


def test_elsewhere_e_is_the_constant():
    for f in (
        tk.analyze("e*x1*x2*x3*x4"),
        tk.analyze("a*b*c*e^d"),
        tk.analyze("a*b*c*d*e", dict.fromkeys("abcd", (0, 1))),
    ):
        assert f(np.ones((1, 4))) == pytest.approx(math.e)


def test_a_sympy_symbol_called_e_survives_the_recipe():
    E = sympy.Symbol("E")
    for f in (tk.analyze(x * sqrt(E)), tk.analyze(x * sqrt(E), {E: (0, 1), x: (0, 1)})):
        assert f([[0.25, 1]]) == eval(f.recipe)([[0.25, 1]]) == 0.5


@pytest.mark.parametrize(
    ("expression", "beta"),
    [
        (Piecewise((0, x < 0), (x, True)), 1),
        (Piecewise((x, x < 0.3), (0.6 - x, True)), 1),
        (Piecewise((x**2, x < 1), (2 * x - 1, True)), 2),
        (Piecewise((x, x > 0), (exp(x) - 1, True)), 2),
        (Piecewise((x, x > 0), (sin(x), True)), 3),
        (Piecewise((sqrt(x), x > 0), (0, True)), 0.5),
        (Piecewise((log(x), x >= 1), (x - 1, True)), 2),
        (Piecewise((x**2 / 2, Abs(x) <= 1), (Abs(x) - 0.5, True)), 2),
        (Piecewise((sqrt(2 - x**2), x**2 < 2), (0, True)), 0.5),
        (sympy.bspline_basis(3, tuple(range(-2, 3)), 0, x), 3),
        (Piecewise((1, x > 5), (sin(x), True)), math.inf),
        (Piecewise((0, Eq(x, 0)), (x, True)), math.inf),
        (Piecewise((x, x < y), (y, True)), 1),
        (Piecewise(((x - y) ** 2 / 2, Abs(x - y) <= 1), (Abs(x - y) - 0.5, True)), 2),
        (Piecewise((x * y, x > 0), (sin(x), True)), 1),
        (Piecewise((sqrt(y - x**2), y > x**2), (0, True)), 0.5),
        (Piecewise(((1 - x**2 - y**2) ** 2, x**2 + y**2 < 1), (0, True)), 2),
        (Piecewise((x, (x >= y) & (x >= z)), (y, y >= z), (z, True)), 1),
        (Piecewise((Piecewise((y, y > 0), (0, True)) * x, x > 0), (0, True)), 1),
        (sqrt(1 + Piecewise((x**2, x < 1), (2 * x - 1, True))) + y, 2),
    ],
    ids=str,
)
def test_a_continuous_piecewise_is_analysed(expression, beta):
    f = tk.analyze(expression, (-2, 2))
    X = np.random.default_rng(1).uniform(-2, 2, (300, len(f.variables)))
    with np.errstate(invalid="ignore"):
        expected = sympy.lambdify(sympy.symbols(f.variables), expression)(*X.T)
    np.testing.assert_allclose(f(X), expected, atol=1e-7)
    np.testing.assert_allclose(eval(f.recipe)(X), expected, atol=1e-7)
    assert (f.beta_star, f.unstructured.beta_star) == (beta, beta)
    assert "f = " in str(f)


def test_the_norm_of_a_piecewise():
    huber = tk.analyze("Piecewise((x^2/2, abs(x) <= 1), (abs(x) - 1/2, True))", (-2, 2))
    assert tk.holder_norm(huber).summed == pytest.approx(1.5 + 1 + 1)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (Piecewise((0, x < 0.3), (1, True)), "discontinuous at x = 0.3:"),
        (Piecewise((x, x < 0.3), (x + 1e-6, True)), "discontinuous at x = 0.3:"),
        (Piecewise((1, Abs(x - 0.3) < 1e-8), (0, True)), "discontinuous at x = 0.3:"),
        (Piecewise((1, Eq(x, 0.5)), (x, True)), "discontinuous at x = 0.5:"),
        (Piecewise((1, x <= 0), (x, True)), "discontinuous at x = 0:"),
        (Piecewise((1, x >= 1), (0, True)), "discontinuous at x = 1:"),
        (Piecewise((y, x < 0.5), (y**2, True)), "discontinuous at x = 0.5, y = 0."),
        (Piecewise((1, x**2 + y**2 < 0.5), (0, True)), "discontinuous at x = 0."),
        (Piecewise((1, (x - 0.3) ** 2 + (y - 0.3) ** 2 < 1e-8), (0, True)), "discontinuous at"),
        (Piecewise((1, (x > 0.999) & (y < 0.001) & (z > 0.999)), (0, True)), "discontinuous at"),
        (Piecewise((x, x < 0.5)), "undefined at x = 0.5:"),
    ],
    ids=str,
)
def test_any_other_piecewise_is_refused_with_the_place(expression, message):
    with pytest.raises(tk.InputError, match=message):
        tk.analyze(expression)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1/x", "unbounded at x = 0: narrow the domain"),
        ("g(x)", "no such function; choose from abs"),
        ("Piecewise((x, x < 1), (1, True))", "write its cases with max"),
    ],
)
def test_outside_the_analysis_no_refusal_speaks_of_smoothness(text, message):
    lower = Lowering(Ranges(["x"], box=np.array([[0.0, 1.0]])))
    with pytest.raises(tk.InputError, match=message):
        lower(parse(text))
