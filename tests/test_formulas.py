import itertools
import math
from fractions import Fraction as F

import numpy as np
import pytest
import sympy
from hypothesis import Phase, given, reject, settings
from hypothesis import strategies as st

import theorykit as tk
from theorykit.formulas.vocabulary import FUNCTIONS

DESIGN_2 = "x1*x2 + x2^2*sin(x3) + exp(x4)*max(x5, 0) + 1/(sign(x4)*(10 + x5)) + tanh(x1)"


def by_sympy(text, X):
    names = sympy.symbols(f"x1:{X.shape[1] + 1}", real=True)
    known = {"max": sympy.Max, "min": sympy.Min, "relu": lambda u: sympy.Max(u, 0)}
    expression = sympy.sympify(text, known | {s.name: s for s in names})
    return expression, names, sympy.lambdify(names, expression, "scipy")(*X.T) + 0 * X[:, 0]


@pytest.mark.parametrize(
    ("text", "exponent"),
    [
        ("sin(x1*x2) + exp(x3)", -1),
        ("sqrt(1 + x1)", -1),
        ("abs(x1 + 2)", -1),
        ("abs(x1*x2*x3 - 0.2)**1.5", F(-3, 4)),
        ("Max(x1, x2, x3)", F(-2, 3)),
        ("sqrt(abs(x1 - x2)) + sin(x3)", F(-1, 2)),
        ("sqrt(abs(x1 - 0.5)) + sqrt(abs(sin(3*x2) - 0.5))", F(-1, 2)),
        ("sqrt(abs(sqrt(abs(x1 - 0.5)) - 0.5))", F(-1, 2)),  # the cusps are apart
        ("sqrt(sin(sqrt(abs(x1 - 0.5))))", F(-1, 3)),  # and here they coincide
        ("(x1 + abs(x2 - 0.5)) - (abs(x2 - 0.5) - 1)", -1),
        ("3", -1),
        ("x2", -1),
        ("abs(x1) + abs(x1*x2 - 1) + max(x1, 2*x1) + relu(x2 - 1)", -1),
        ("abs(x1 - x2)^2", -1),
        ("sqrt(x1^2 - x1 + 0.26)", -1),
        ("sqrt(0.01 + min(x1, x2))", F(-2, 3)),
        ("sqrt(x1)", F(-1, 2)),
        ("x1^2.5", F(-5, 6)),
        ("(x1 - x2)*abs(x1 - x2)", F(-4, 5)),
        ("sign(x1 - 0.5)*abs(x1 - 0.5)^0.75", F(-3, 5)),
        ("max(x1 - x2, 0)^3", F(-6, 7)),
        ("sqrt((x1 - x2)^2)", F(-2, 3)),
        ("asin(x1) + asin(x2/2)", F(-1, 2)),
        ("sqrt(cos(pi*x1/2))", F(-1, 2)),
        ("tan(x1) + 2^x2 + (1 + x1)^x2 + 1/(x1 - 2) + floor(x1/2) + sign(x1 + 1)", -1),
        ("abs(abs(x1 - x2)^0.5 - x3)^0.9 + abs(abs(x4 - x5)^0.9 - x6)^0.5", F(-81, 181)),
    ],
)
def test_exponents_and_values(text, exponent):
    f = tk.analyze(text)
    X = np.random.default_rng(0).random((50, f.function_class.dim))
    expression, _, values = by_sympy(text, X)
    assert f.rate.exponent == exponent
    np.testing.assert_allclose(f(X), values, rtol=1e-12, atol=1e-12)
    np.testing.assert_allclose(tk.analyze(expression, dim=X.shape[1])(X), values, atol=1e-12)
    assert tk.check_smoothness(f, min(f.unstructured.beta_star, 3)).verdict == "supported"


@pytest.mark.parametrize(
    ("text", "domain", "message"),
    [
        ("x2 + sign(x1 - 0.5)", (0, 1), "sign(x1 - 0.5) is discontinuous at x1 = 0.5"),
        ("1/x1", (0, 1), "1/x1 is unbounded at x1 = 0"),
        ("log(x1)", (0, 1), "log(x1) is unbounded at x1 = 0"),
        (DESIGN_2, (-3, 3), "sign(x4) is discontinuous at x4 = 0"),
        ("sign(x1)", (0, 1), "discontinuous at x1 = 0"),
        ("tan(2*x1)", (0, 1), "tan(2*x1) is unbounded at x1 = 0.785398"),
        ("1/(x1 - 0.3)^2", (0, 1), "unbounded at x1 = 0.3"),
        ("1/((x1 - 0.3)^2 + (x2 - 0.7)^2)", (0, 1), "x1 = 0.3, x2 = 0.7"),
        ("1/sin(pi*x1)", (0.5, 1), "unbounded at x1 = 1"),
        ("floor(3*x1)", (0.1, 0.5), "discontinuous at x1 = 0.333333"),
        ("sqrt(x1 - 0.2)", (0, 1), "undefined at x1 = 0"),
        ("sqrt((x1 - 0.3)^2 - 1e-9)", (0, 1), "undefined at x1 = 0."),
        ("log(x1 - 5)", (0, 1), "must be positive"),
        ("x1/0", (0, 1), "unbounded at every point"),
        ("exp(exp(10*x1))", (0, 1), "too large"),
        ("sinn(x1)", (0, 1), "did you mean 'sin'"),
        ("x1 + y", (0, 1), "unknown name 'y'"),
        ("2x1", (0, 1), "write products with *"),
        ("|x1|", (0, 1), "write abs"),
        ("sin(x1, x2)", (0, 1), "takes one argument"),
        ("x1 + x3", [(0, 1), (0, 2)], "must fit the 3 variables"),
        ("", (0, 1), "cannot read"),
    ],
)
def test_refusals_name_the_term_and_the_place(text, domain, message):
    with pytest.raises(ValueError, match=r".") as refusal:
        tk.analyze(text, domain)
    assert message in str(refusal.value)


HOSTILE = [
    '__import__("os").getcwd()',
    "9**9**9",
    "x1.real",
    "(lambda: 1)()",
    "exec(x1)",
    "x1^(10^9)",
    "(" * 5000 + "x1" + ")" * 5000,
    "-" * 19000 + "x1",
    "x1" + "^x1" * 6000,
    "x1" + "+x1" * 6000,
    "1" * 9000,
    "x1+" * 10**6,
    "x999999999",
    "1e999",
    "1j",
    "x1 if x1 else x2",
    "x1\0",
    "sin(*x1)",
]


@pytest.mark.parametrize("text", HOSTILE, ids=lambda text: repr(text[:12]))
def test_hostile_text_is_refused(text):
    with pytest.raises(ValueError, match=r"^.{10,250}$"):
        tk.analyze(text)


def test_brackets_keep_their_round_off():
    assert not tk.analyze("sqrt(abs(x1 - 0.3) - (x1 - 0.3))")(np.linspace(0.3, 1, 99)).any()


def test_variables_and_domains():
    assert tk.analyze("t*abs(s)", (-1, 1)).variables == ("s", "t")
    f = tk.analyze("abs(t) + 2*s", {"t": (1, 2), "s": (-5, 5)})
    assert f([[1.5, -1]]) == -0.5
    assert f.rate == tk.Rate(-1)
    assert f.box.tolist() == [[1, 2], [-5, 5]]
    g = tk.analyze("abs(x2)", [(0, 1), (-1, 1), (0, 1)])
    assert (g.rate, g.unstructured.rate) == (tk.Rate(-2 / 3), tk.Rate(-2 / 5))
    assert all(eval(h.recipe).box.tolist() == h.box.tolist() for h in (f, g))


def test_ranges_of_long_sums_are_found_term_by_term():
    inside = " + ".join(f"x{j}^2 - x{j}" for j in range(1, 41))
    assert tk.analyze(f"1/(10.5 + {inside})").rate == tk.Rate(-1)
    with pytest.raises(ValueError, match="unbounded"):
        tk.analyze(f"1/(9.5 + {inside})")


@pytest.mark.parametrize(
    ("text", "unknown", "exponent"),
    [
        ("g(x1, x2) + x3", {"g": 2}, F(-2, 3)),
        ("g(x1, x2, x3) + sqrt(x4)", {"g": 3}, F(-1, 2)),  # g must not go inside the root's layer
        ("sqrt(abs(g(x1, x2)))", {"g": 1}, F(-1, 3)),
        ("h(g(x1) + g(x2) + g(x3))", {"g": 1.5, "h": 2}, F(-3, 4)),
        ("g(x1*x2, sin(x1*x2))", {"g": 2}, F(-4, 5)),  # a function of one index
        ("g(x1, x2, x1 + x2, x1*x2)", {"g": 2}, F(-2, 3)),
        ("sqrt(g(x1))", {"g": {"beta": 2, "range": (1, 3)}}, F(-4, 5)),
    ],
)
def test_unknown_functions(text, unknown, exponent):
    f = tk.analyze(text, unknown=unknown)
    assert f.rate.exponent == exponent
    assert tk.check_smoothness(f, f.unstructured.beta_star, scales=16).verdict != "contradicted"


def test_nothing_is_assumed_of_an_unknown_functions_values():
    with pytest.raises(ValueError, match="declare a range"):
        tk.analyze("1/(100 + g(x1))", unknown={"g": 1})
    assert "not proved nonnegative" in tk.analyze("sqrt(g(x1))", unknown={"g": 1}).notes[0]


def test_it_explains_itself():
    f = tk.analyze("sqrt(abs(x1 - x2)) + sin(x3)")
    assert f.table["computes"].tolist() == ["u1 = x1 − x2", "u2 = |u1|^(1/2)", "f = u2 + sin(x3)"]
    assert all(words in str(f) for words in ("Layer 1 binds", "n^(−1/2)", "n^(−1/4)"))
    assert "layer 1 binds\nβ = 1/2, t = 1" in [text.get_text() for text in f.plot().texts]
    assert "<svg" in f._repr_html_()


NUMPY = {
    "sin": np.sin,
    "tanh": np.tanh,
    "abs": np.abs,
    "relu": lambda u: np.maximum(u, 0),
    "max": np.maximum,
    "min": np.minimum,
    "sqrt": np.sqrt,
    "log": np.log,
}


def formulas():
    leaves = st.builds(
        "({} - {})".format, st.sampled_from(["x1", "x2", "x3"]), st.sampled_from([0, 0.3, 0.5, 2])
    )
    unary = [
        "sin(3*{})",
        "tanh({})",
        "abs({})",
        "relu({})",
        "({})**2",
        "sqrt(abs({}))",
        "relu({})**2.5",
        "abs({})**1.5",
        "abs({} - 0.2)**0.7",
        "log(5 + {})",
        "1/(3 + {})",
        "-2*{}",
    ]
    binary = ["({} + {})", "({} - {})", "({}*{})", "max({}, {})", "min({}, {})"]

    def grow(inner):
        one = st.builds(str.format, st.sampled_from(unary), inner)
        return one | st.builds(str.format, st.sampled_from(binary), one, inner)

    return st.recursive(leaves, grow, max_leaves=8)


def assert_not_rougher(func, beta, **box):
    assert tk.check_smoothness(func, min(beta, 3), **box).verdict != "contradicted"


def assert_components_are_smooth(layer, U):
    """Check each component of one variable, on the values that it meets."""
    for piece, (j,) in zip(layer.components, layer.inputs, strict=True):
        low, high = U[:, j].min(), U[:, j].max()
        if high - low > 1e-3:
            assert_not_rougher(lambda V, g=piece: g(V[:, 0]), layer.beta, domain=(low, high))


def assert_class_holds(text):
    try:
        f = tk.analyze(text, dim=3)
    except ValueError as error:
        assert "unbounded" in str(error) or "undefined" in str(error)  # noqa: PT017
        reject()
    cls = f.function_class
    U = X = np.random.default_rng(0).random((200, 3))
    for layer, beta, active in zip(f.layers, cls.beta, cls.active, strict=True):
        assert layer.beta == beta
        assert max(map(len, layer.inputs)) <= active
        if beta < math.inf and active == 1:
            assert_components_are_smooth(layer, U)
        U = layer(U)
    direct = eval(text, NUMPY | dict(zip(["x1", "x2", "x3"], X.T, strict=True)))
    np.testing.assert_allclose(U[:, 0], direct, rtol=1e-9, atol=1e-9)
    assert f.rate.exponent <= f.unstructured.rate.exponent

    # Searching along variables that the text lacks would cost time and show nothing.
    used = [j for j, name in enumerate(f.variables) if name in text]
    embedding = np.eye(3)[used]
    assert_not_rougher(lambda V: f(V @ embedding), f.unstructured.beta_star, dim=len(used))


@given(formulas())
def test_random_formulas_lie_in_their_classes(text):
    assert_class_holds(text)


@pytest.mark.slow
@settings(max_examples=1000, phases=[Phase.generate])
@given(formulas())
def test_many_random_formulas_lie_in_their_classes(text):
    assert_class_holds(text)


@settings(max_examples=25)
@given(
    st.lists(
        st.lists(st.sampled_from([0.4, 0.7, 0.9, 1.5]), min_size=1, max_size=2),
        min_size=2,
        max_size=2,
    )
)
def test_layers_are_the_best_of_all_arrangements(branches):
    names = itertools.count(1)
    terms = []
    for betas in branches:
        term = f"x{next(names)}"
        for beta in betas:
            term = f"abs({term} - x{next(names)})^{beta}"
        terms.append(term)
    flat = [beta for betas in branches for beta in betas]
    best = 0
    places = (itertools.combinations(range(len(flat)), len(betas)) for betas in branches)
    for arrangement in itertools.product(*places):
        levels = [level for branch in arrangement for level in branch]
        beta = [
            min(b for b, at in zip(flat, levels, strict=True) if at == k)
            for k in sorted(set(levels))
        ]
        best = min(best, tk.CompositionalClass(beta, [1] * len(beta)).rate.exponent)
    assert tk.analyze(" + ".join(terms)).rate.exponent == best


@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - {"floor", "ceil", "sign", "heaviside"}))
def test_every_function_and_its_derivatives_against_sympy(name):
    x = sympy.Symbol("x1", positive=True)
    own = {
        "sigmoid": lambda u: 1 / (1 + sympy.exp(-u)),
        "softplus": lambda u: sympy.log(1 + sympy.exp(u)),
        "log2": lambda u: sympy.log(u, 2),
        "log10": lambda u: sympy.log(u, 10),
        "log1p": lambda u: sympy.log(1 + u),
    } | dict.fromkeys(["abs", "relu", "max", "min"], lambda u: u)
    expression = (own.get(name) or getattr(sympy, name))(x)
    domain = (1.2, 1.8) if name == "acosh" else (0.2, 0.8)
    table = tk.holder_norm(tk.analyze(f"{name}(x1)", domain), 2).table
    grid = np.linspace(*domain, 2001)
    sups = [np.abs(sympy.lambdify(x, expression.diff(x, k), "scipy")(grid)).max() for k in range(3)]
    np.testing.assert_allclose([*table["sup"], table["seminorm"][1]], sups, rtol=1e-5, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "beta", "constant", "summed"),
    [
        ("sqrt(x1)", None, 1, 2),
        ("sqrt(abs(x1 - 0.3))", 0.5, 1, 1 + math.sqrt(0.7)),
        ("abs(x1 - 0.5)^1.5", 1.5, 1.5 * 2**0.5, 0.5**1.5 + 1.5 * 0.5**0.5 + 1.5 * 2**0.5),
        ("x1 - x2", 1, 2**0.5, 3),
        ("x1 + x2 + x3", 0.5, 3, 6),
        ("max(x1, x2)", 1, 1, 2),
        ("x1*x2", 2, 1, 5),
        ("sin(10*x1)", 3, 1000, 1111),
    ],
)
def test_holder_norms_against_closed_forms(text, beta, constant, summed):
    norm = tk.holder_norm(text, beta)
    assert (norm.constant, norm.summed) == pytest.approx((constant, summed), rel=1e-5)


def test_no_norm_is_given_beyond_the_proved_smoothness():
    with pytest.raises(ValueError, match="may be infinite"):
        tk.holder_norm("sqrt(x1)", 1)


def test_the_rate_of_a_formula_is_a_guarantee():
    check = tk.check_rate("sqrt(abs(x1 - 0.5))", tk.NormingGP(), n_jobs=1).require()
    assert (check.predicted, check.settings["bound"]) == (-0.5, True)
    assert "at least as fast" in check.claim
    assert check.interval[1] < -0.5
    constant = tk.check_rate("abs(x1 - 0.5)", lambda X, y: np.full(len(y), y.mean()), n_jobs=1)
    assert constant.verdict == "contradicted"
