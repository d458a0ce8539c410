import json
import math
from fractions import Fraction as F
from pathlib import Path

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

import theorykit as tk
from theorykit import Rate, bounds
from theorykit.claims.li import problems

VALUES = json.loads(Path(__file__).with_name("values").joinpath("bounds.json").read_text())
NAMES = {
    "tr": "trace",
    "tr2": "trace_sq",
    "Delta": "gap",
    "L": "depth",
    "tau": "sparsity",
    "d": "dim",
    "N": "width",
}


def taken(case, keys):
    return {NAMES.get(key, key): case[key] for key in keys.split()}


def close(value):
    return pytest.approx(value, rel=1e-9, abs=0)


def test_covering_number():
    for case in VALUES["log_covering"]:
        given = taken(case, "L tau d delta")
        assert bounds.log_covering(**given) == close(case["value"])
        assert float(mpmath.log(bounds.covering_number(**given))) == close(case["value"])


@pytest.mark.parametrize("case", VALUES["lemma1"])
def test_lemma1(case):
    given = taken(case, "n tr tr2 lambda_max sigma F log_N delta eps approx Delta")
    forms = {
        "printed": "printed",
        "eigenvalue": "corrected_lambda_max",
        "trace": "corrected_trace_only",
    }
    for form, key in forms.items():
        assert bounds.lemma1(**given, form=form).value == close(case[key])
    assert bounds.lemma1(**given).value <= 1.001 * min(
        case["corrected_lambda_max"], case["corrected_trace_only"]
    )


@pytest.mark.parametrize("case", VALUES["lemma1_witnesses"])
def test_witnesses(case):
    n = case["n"]
    gamma = case["Gamma"]
    if "|" in gamma:
        ours = problems.long_memory(n, -float(gamma.split("^")[1]))
    elif "I" in gamma:
        ours = problems.common_shock(n, n**-0.5, 1)
    else:
        ours = problems.common_shock(n, float(gamma.split("*")[0]))
    level = {2000: 0.48, 10000: 0.34}.get(n, 0)
    assert problems.constants_risk(ours.pop("spread"), level) == close(case["exact_risk"])
    assert ours == pytest.approx(taken(case, "n tr tr2 lambda_max"), rel=1e-6)
    given = taken(case, "n tr tr2 lambda_max sigma delta") | {
        "log_N": math.log(case["covering_number"])
    }
    forms = {
        "printed": "printed_bound",
        "eigenvalue": "corrected_bound",
        "trace": "corrected_trace_bound",
    }
    for form, key in forms.items():
        assert bounds.lemma1(**given, form=form).value == close(case[key])
    assert bounds.lemma1(**given, form="printed").unmet


def test_theorems_as_printed():
    for case in VALUES["zeta"]:
        bound = bounds.theorem1(**taken(case, "n tr tr2 sigma L tau delta eps"), form="printed")
        assert (bound.details["zeta"], bound.explicit) == (close(case["value"]), False)
    for case in VALUES["varsigma"]:
        cls = tk.CompositionalClass(list(map(float, case["beta"])), case["r_tilde"])
        bound = bounds.theorem2(cls, **taken(case, "n tr2 L N Delta"), form="printed")
        assert list(bound.terms.values()) == close(case["terms"])
        assert bound.dominant == list(bound.terms)[np.argmax(case["terms"])]


@pytest.mark.parametrize("case", VALUES["lemma2_as_printed"])
def test_lemma2_as_printed(case):
    domains = list(zip(case["a"], case["b"], strict=True))
    cls = tk.CompositionalClass(
        case["beta"], case["r_tilde"], widths=case["r"], domains=domains, constants=case["C"]
    )
    bound = bounds.lemma2(cls, N=case["N"], m=case["m"], form="printed")
    expected = [case[key] for key in ("L", "width", "tau", "N_min")] + case["C_tilde_as_printed"]
    assert (bound.value, list(bound.details.values())) == (close(case["bound"]), close(expected))
    assert bounds.lemma2(cls, N=2, m=5).unmet


def test_valid_lemma2_composes_the_layers_errors():
    def layer(H, beta):
        return (2 * H + 1) * (2 + beta**2) * 6 * 1000 / 2**40 + H * 3**beta * 1000**-beta

    bound = bounds.lemma2(tk.CompositionalClass([2, 0.5], [1, 1]), N=1000, m=40, norms=[3, 5])
    assert bound.value == close(5 * layer(3, 2) ** 0.5 + layer(5, 0.5))


def test_one_formula_serves_symbols_arrays_and_huge_numbers():
    given = {"trace": 100, "trace_sq": 900, "lambda_max": 20, "sigma": 1, "log_N": 5, "delta": 0.01}
    for form in ("best", "eigenvalue", "trace", "printed"):
        values = [bounds.lemma1(n=n, **given, form=form).value for n in (100, 400)]
        array = bounds.lemma1(n=[100, 400], **given, form=form)
        assert array.value.tolist() == close(values)
        assert array.dominant.tolist() == ["stochastic"] * 2
        x = sympy.Symbol("x")
        symbolic = bounds.lemma1(n=2 * x, **given, form=form).value
        assert float(symbolic.subs(x, 50)) == close(values[0])
        assert float(bounds.lemma1(n=mpmath.mpf(100), **given, form=form)) == close(values[0])
    assert {"t", "excess", "n"} <= set(map(str, bounds.lemma1().value.free_symbols))
    n = 10**400
    huge = bounds.lemma1(
        n=n, trace=n, trace_sq=3 * n, lambda_max=3, sigma=1, log_N=1, delta=F(1, n * n)
    )
    assert float(huge.value * n) == close(4 * 4 * 4)
    assert "dominant" in repr(huge)


@given(st.integers(0, 999), st.floats(0, 8), st.sampled_from([1, 5, 60]))
def test_best_t_is_valid_and_best(seed, log_N, leading):
    eigenvalues = np.random.default_rng(seed).pareto(0.7, 60)
    bound = bounds.lemma1(
        tk.spectrum(np.diag(eigenvalues), leading=leading), sigma=1, log_N=log_N, delta=1e-12
    )
    t = bound.details["t"]
    K = 3 * log_N + 1
    assert np.maximum(eigenvalues - t, 0).sum() <= bound.details["excess"] * (1 + 1e-9) + 1e-9

    def stochastic(t):
        return 4 * (np.maximum(eigenvalues - t, 0).sum() ** 0.5 + ((t + 1) * K) ** 0.5) ** 2 / 60

    if leading == 60:
        searched = minimize_scalar(stochastic, bounds=(0, eigenvalues.max())).x
        least = min(map(stochastic, [0, *eigenvalues, searched]))
        assert bound.value == pytest.approx(least, rel=1e-6)


@pytest.mark.parametrize(
    "bad", [{"n": 0}, {"sigma": -1}, {"delta": math.nan}, {"n": "x"}, {"form": "old"}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises((ValueError, TypeError), match=next(iter(bad))):
        bounds.lemma1(**bad)


rates = st.builds(Rate, *[st.fractions(-2, 2, max_denominator=4)] * 2)


@given(rates, rates)
def test_rate_algebra_against_huge_n(a, b):
    def log(rate):  # at n = exp(10⁴)
        return rate.exponent * 10**4 + float(rate.log_power) * math.log(10**4)

    assert log(a * b**2 / 3) == pytest.approx(log(a) + 2 * log(b), abs=1e-9)
    assert log(a + b) == max(log(a), log(b))
    assert (a < b, a <= b) == (log(a) < log(b), log(a) <= log(b))


def test_balance():
    N = Rate.unknown("N")
    n = Rate(1)
    log = Rate(0, log_power=1)
    assert tk.balance(N**-4, N * log**3 / n, 1 / n) == (Rate(-0.8, 2.4), {"N": Rate(0.2, -0.6)})
    assert tk.balance(1 / N, N / n, subject_to=[N / n**0.25]).rate == Rate(-0.25)
    with pytest.raises(ValueError, match="as small as one likes"):
        tk.balance(N / n)


@pytest.mark.parametrize("case", VALUES["dependent_rates"])
def test_rates_under_dependence(case):
    case = {key: F(value) for key, value in case.items()}
    cls = tk.Holder(case["beta_star"], int(case["r_star"]))
    rates = bounds.risk_rates(cls, Rate(case["kappa"]), Rate(case["lambda_exponent"]))
    for form, key in {
        "printed": "printed",
        "trace": "trace_only",
        "eigenvalue": "lambda_max",
    }.items():
        assert rates[form].rate.exponent == -case[f"{key}_risk"]
        assert rates[form].values["N"].exponent == case[f"{key}_N"]


@pytest.mark.parametrize("case", VALUES["tau_n"])
def test_concentration_equation(case):
    solved = bounds.concentration_rates(case["alpha"], case["beta"], case["d"])
    assert [solved[name](case["n"]) for name in ("tau", "eps")] == close([case["tau"], case["eps"]])


@pytest.mark.parametrize(
    ("kernel", "domain", "dim", "verdict", "kappa", "mu", "best"),
    [
        (tk.Matern(0.5, 0.5), "fixed", 2, "contradicted", 2, 1, 0),
        (tk.Matern(1.5, 1), "expanding", 2, "supported", 1, 0, -0.8),
        (tk.Cauchy(0.6), "expanding", 1, "supported", 1, 0.4, -12 / 23),
        (tk.Cauchy(0.6), "expanding", 2, "supported", 1.4, 0.7, -12 / 43),
        (tk.FractionalGaussianNoise(0.975), "expanding", 1, "contradicted", 1.9, 0.95, -4 / 81),
        (lambda r: np.exp(-r), "expanding", 1, "supported", 1, 0, -0.8),
    ],
)
def test_dependence(kernel, domain, dim, verdict, kappa, mu, best):
    check = tk.check_dependence(tk.Holder(2), kernel, domain, dim)
    assert (check.verdict, check.findings["best_exponent"]) == (verdict, pytest.approx(best))
    assert (check.measured, check.findings["lambda_max_exponent"]) == pytest.approx(
        (kappa, mu), abs=0.08
    )
    assert tk.Check.from_json(check.to_json()) == check


def test_a_range_beyond_the_grids_is_inconclusive():
    assert tk.check_dependence(tk.Holder(2), tk.Matern(1.5, 1e4)).verdict == "inconclusive"


@pytest.mark.parametrize(("length", "domain"), [(1e6, "expanding"), (1e-8, "fixed")])
def test_a_users_kernel_is_not_judged_before_its_range_shows(length, domain):
    check = tk.check_dependence(tk.Holder(2), lambda r: np.exp(-r / length), domain, dim=1)
    assert check.verdict == "inconclusive"


def test_recommendation():
    cls = tk.Holder(2)
    kernel = tk.Matern(0.5, 1)
    small, large = (bounds.recommend(cls, n, kernel) for n in (10**20, 10**40))
    assert math.log10(large.order.width / small.order.width) / 20 == pytest.approx(0.2, abs=0.015)
    slope = math.log10(large.explicit.bound / small.explicit.bound) / 20
    assert slope == pytest.approx(-0.8, abs=0.05)
    n = round(small.explicit.nontrivial_from)
    assert bounds.recommend(cls, n // 2, kernel).explicit.bound >= 4
    assert bounds.recommend(cls, n, kernel).explicit.bound < 4
    crowded = bounds.recommend(cls, 1000, kernel, domain="fixed", noise=1)
    assert crowded.explicit.nontrivial_from == math.inf


def test_check_bound_verdicts():
    def mean_square(n, rng):
        return rng.standard_normal((500, n)).mean(axis=1) ** 2

    verdicts = [
        tk.check_bound(mean_square, lambda n, c=c: c / n, {"n": [1, 5, 9]}) for c in (1.5, 1, 0.7)
    ]
    assert [check.verdict for check in verdicts] == ["supported", "inconclusive", "contradicted"]
    assert tk.Check.from_json(verdicts[0].to_json()) == verdicts[0]
    # The two sides are equal, but for round-off.
    assert tk.check_bound(lambda x: 0.1 + x, lambda x: 0.3, [{"x": 0.2}])
    negative = tk.check_bound(lambda x: math.log(x), lambda x: x - 1, search={"x": (0.01, 3.0)})
    assert "<svg" in negative.require().svg()


def test_many_tight_cases_are_not_contradicted_by_chance():
    def draw(rng):
        return 1 + rng.standard_normal(50)

    cases = [{}] * 100
    checks = [tk.check_bound(draw, lambda: 1, cases, replicates=50, rng=seed) for seed in range(60)]
    assert sum(check.verdict == "contradicted" for check in checks) <= 4


def test_the_search_finds_the_worst_case():
    check = tk.check_bound(
        lambda x, y: x * y * math.exp(2 - x - y),
        lambda: 0.99,
        search={"x": (1e-3, 1e3), "y": (0, 5)},
    )
    assert (check.verdict, check.measured) == ("contradicted", pytest.approx(1 / 0.99, rel=1e-4))


def test_check_bound_minds_constants_and_hypotheses():
    given = {"n": 100, "trace": 0, "trace_sq": 0, "sigma": 1, "delta": 0.1, "form": "printed"}
    with pytest.raises(ValueError, match="hidden constant"):
        tk.check_bound(lambda: 1, lambda: bounds.theorem1(**given, depth=1, sparsity=2), [{}])
    check = tk.check_bound(
        lambda: 1, lambda eps: bounds.lemma1(**given, log_N=1, eps=eps), {"eps": [1, 2]}
    )
    assert len(check.table) == 1
    assert "ε ≤ 1" in check.notes[0]


@pytest.mark.parametrize(
    ("design", "covariates", "domain"),
    [
        ("grid", None, "fixed"),
        ("grid", "independent", "expanding"),
        ("random", None, "expanding"),
        ("random", "sites", "fixed"),
    ],
)
def test_a_field_in_a_rate_check_has_the_right_covariance(design, covariates, domain):
    kernel = tk.Matern(0.5, length_scale=0.5, variance=2.0)
    sizes = [50, 100]
    check = tk.check_rate(
        lambda X: 0 * X,
        lambda X, y: np.full(len(y), y.mean()),
        sizes=sizes,
        replicates=600,
        design=design,
        noise=0.5,
        field=kernel,
        domain=domain,
        covariates=covariates,
        scale=1 if domain == "fixed" else 0.1,
        predicted=-1,
        n_jobs=1,
    )
    for n, row in zip(sizes, check.table.itertuples(), strict=True):
        s = np.linspace(0, 1 if domain == "fixed" else 0.1 * (n - 1), n)
        assert abs(row.risk - kernel(np.abs(s - s[:, None])).mean() - 0.25 / n) < 4 * row.se


@pytest.mark.slow
def test_with_a_field_the_valid_bound_is_tested_as_a_bound():
    cls = tk.Holder(1)
    options = {"field": tk.Matern(0.5, 5), "sizes": 2 ** np.arange(8, 13) + 1}
    independent = tk.check_rate(cls, tk.NormingGP(), covariates="independent", **options).require()
    assert (independent.predicted, independent.settings["bound"]) == (-2 / 3, True)
    assert eval(independent.reproduce).measured == independent.measured
    # A smoother that assumes white noise takes a field at its own covariate for signal.
    assert tk.check_rate(cls, tk.NormingGP(), replicates=2, **options).verdict == "contradicted"
