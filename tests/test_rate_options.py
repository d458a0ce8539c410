"""The loss, the noise and the design of `check_rate`, `compare` and study files."""

import math

import numpy as np
import pytest
import scipy
from scipy import special, stats
from sklearn.dummy import DummyRegressor

import theorykit as tk
from theorykit.studies.study_file import read_study

SIZES = [16, 32, 64, 128]
LIPSCHITZ = tk.Holder(1).sample(0)
ADDITIVE = tk.CompositionalClass.additive(1, 2).sample(0)


def zero(X):
    return np.zeros(len(X))


def identity(X):
    return X[:, 0]


def nothing(X, y):
    return zero


def mean_of(X, y):
    return np.full(len(y), y.mean())


def median_of(X, y):
    return np.full(len(y), np.median(y))


def coin_flips(truth, X, rng):
    return rng.binomial(1, truth)


def heteroscedastic(truth, X, rng):
    return truth + X[:, 0] * rng.standard_normal(len(X))


def squares(n, rng):
    return rng.random(n) ** 2


def quartic(estimate, truth):
    return np.mean((estimate - truth) ** 4)


def run(f=LIPSCHITZ, estimator=mean_of, replicates=2, sizes=SIZES, **options):
    return tk.check_rate(f, estimator, sizes, replicates, n_jobs=1, **options)


def assert_risk(check, expected):
    table = check.table
    assert np.abs((table["risk"] - expected(table["n"])) / table["se"]).max() < 4


@pytest.mark.parametrize(
    ("loss", "expected"), [("absolute", 1 / 2), ("sup", 1), (quartic, 1 / 5), ("squared", 1 / 3)]
)
def test_losses_have_their_closed_forms(loss, expected):
    table = run(identity, nothing, sizes=[2000], loss=loss, predicted=0).table
    assert table["risk"].item() == pytest.approx(expected, rel=2e-3)
    assert ("squared_bias" in table) == (loss == "squared")


@pytest.mark.slow
def test_noises_have_their_variances():
    options = {"estimator": mean_of, "replicates": 100, "predicted": -1}
    assert_risk(run(zero, noise=stats.laplace(scale=2), **options), lambda n: 8 / n)
    assert_risk(run(lambda X: zero(X) + 0.2, noise=coin_flips, **options), lambda n: 0.16 / n)


@pytest.mark.parametrize("risk", ["design", "new"])
@pytest.mark.parametrize(("design", "mean"), [(stats.beta(2, 6), 1 / 4), (squares, 1 / 3)])
def test_points_follow_the_designs_law(design, mean, risk):
    check = run(
        identity, nothing, 1, [3000], design=design, risk=risk, loss="absolute", predicted=0
    )
    assert check.table["risk"].item() == pytest.approx(mean, abs=0.02)


@pytest.mark.parametrize(
    ("options", "rate", "bound"),
    [
        ({"loss": "absolute"}, (-1 / 3, 0), False),
        ({"loss": "sup"}, (-1 / 3, 1 / 3), False),
        ({"loss": "sup", "noise": stats.t(5), "design": stats.uniform}, (-1 / 3, 1 / 3), False),
        ({"loss": "sup", "design": stats.beta(0.5, 0.5)}, (-1 / 3, 1 / 3), False),
        ({"loss": "sup", "predicted": -0.5}, (-1 / 2, 0), False),
        ({"loss": "absolute", "f": ADDITIVE}, (-1 / 3, 0), True),
        ({"noise": stats.t(3), "design": stats.beta(2, 2)}, (-2 / 3, 0), False),
        ({"noise": stats.uniform(-1, 2)}, (-2 / 3, 0), True),
        ({"noise": heteroscedastic}, (-2 / 3, 0), True),
        ({"design": squares}, (-2 / 3, 0), True),
        ({"design": stats.bernoulli(0.5)}, (-2 / 3, 0), True),
    ],
)
def test_the_prediction_follows_the_problem(options, rate, bound):
    check = run(sizes=[1024], replicates=1, **options)
    assert (check.predicted, check.settings["log_power"]) == rate
    assert check.settings["bound"] == bound == ("only a guarantee" in check.claim)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": quartic}, "loss of your own, so give predicted"),
        ({"loss": "sup", "f": ADDITIVE}, "not for a composition"),
        ({"loss": "sup", "design": stats.beta(2, 2)}, "bounded below"),
        ({"loss": "sup", "design": stats.beta(1.1, 1)}, "bounded below"),
        ({"loss": "sup", "design": stats.uniform(0, 0.5)}, "bounded below"),
        ({"loss": "sup", "design": squares}, "bounded below"),
        ({"loss": "sup", "noise": stats.t(3)}, "more than 3 moments"),
        ({"loss": "sup", "noise": heteroscedastic}, "tails"),
        ({"loss": "sup", "field": tk.Matern(0.5)}, "not under a field"),
        ({"noise": stats.t(2)}, "infinite variance"),
        ({"noise": stats.t(5), "field": tk.Matern(0.5)}, "Gaussian sd"),
        ({"loss": "supremum"}, "unknown loss"),
        ({"loss": 2}, "loss must be"),
        ({"loss": "sup", "posterior": True}, "needs loss='squared'"),
        ({"loss": lambda a, b: np.mean(a - b)}, "must not be negative"),
        ({"loss": lambda a, b: abs(a - b)}, "one number"),
        ({"loss": lambda errors: 0}, r"must take \(estimate, truth\)"),
        ({"noise": stats.expon()}, "subtract 1.0 from its loc"),
        ({"noise": stats.cauchy()}, "no mean"),
        ({"noise": stats.t}, r"scipy.stats.t\(df\)"),
        ({"noise": stats.t(-1)}, "out of range"),
        ({"noise": stats.norm(0, [1, 2])}, "arrays"),
        ({"noise": stats.multivariate_normal([0, 0])}, "of one variable"),
        ({"noise": lambda f, X, rng: rng.normal(size=len(f))}, "whose mean is the truth"),
        ({"noise": lambda f, X, rng: rng.binomial(1, special.expit(f))}, "whose mean is"),
        ({"noise": lambda f, X, rng: rng.normal(f + 0.2 * (X[:, 0] - 0.5))}, "averages .* where"),
        ({"noise": lambda f, X, rng: np.random.default_rng(0).normal(f)}, "drawn from rng"),
        ({"noise": lambda f, X, rng: f + X}, "must have shape"),
        ({"design": stats.norm(0.5, 0.1)}, r"outside the domain \[0, 1\]"),
        ({"design": lambda n, rng: 2 * rng.random(n)}, "outside the domain"),
        ({"design": lambda n, rng: rng.random((n, 2))}, "must have shape"),
        ({"design": lambda n, rng: rng.random(5)}, "must return n points"),
        ({"design": lambda n, rng: np.linspace(0, 1, n), "risk": "new"}, "same points"),
        ({"design": np.zeros((16, 1))}, "design must be"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(tk.InputError, match=message):
        run(sizes=[1024], **options)


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="needs SciPy 1.15")
def test_scipys_random_variables():
    check = run(noise=stats.Normal(sigma=2), design=stats.Uniform(a=0, b=1), loss="sup")
    assert (check.settings["noise"], check.settings["bound"]) == ("noise", False)
    assert "of sd 2" in check.setup["Data"]


def test_dependent_noise_is_not_taken_for_an_offset():
    check = run(zero, noise=lambda f, X, rng: f + rng.exponential() - 1, sizes=[1024], predicted=0)
    assert not check.table["failed"].any()


def test_a_function_that_ignores_rng_still_repeats():
    options = {"design": lambda n, rng: stats.beta(2, 2).rvs(n)}
    assert run(**options).samples.equals(run(**options).samples)


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "sup", "noise": stats.t(df=5, scale=0.3), "design": stats.truncnorm(0, 1)},
        pytest.param(
            {"loss": quartic, "noise": heteroscedastic, "design": squares, "predicted": -1},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_reproduce_repeats_the_check(options):
    check = run(estimator=tk.LocalPolynomial(), **options)
    again = eval(f"{check.reproduce[:-1]} n_jobs=1)", globals() | {"scipy": scipy})
    assert again.samples.equals(check.samples)
    assert again.claim == check.claim
    assert tk.Check.from_json(check.to_json()).settings == check.settings


def test_a_store_tells_the_options_apart(tmp_path):
    variants = [
        {},
        {"loss": "sup"},
        {"loss": quartic},
        {"noise": stats.t(5)},
        {"noise": stats.t(6)},
        {"design": stats.beta(2, 2)},
        {"design": stats.beta(2, 3)},
    ]
    for options in [*variants, *variants]:
        check = run(sizes=[16], predicted=-1, store=tmp_path, **options)
        assert not any("run again" in note for note in check.notes)


@pytest.mark.parametrize("loss", ["absolute", "sup", quartic])
def test_round_off_is_no_evidence(loss):
    def rounded(X, y):
        return y * (1 + 1e-15)

    check = run(estimator=rounded, noise=0, loss=loss, predicted=-0.5)
    assert check.verdict == "inconclusive"
    assert "round-off" in " ".join([check.reason, *check.notes])


def test_the_admitted_smoothness_and_the_factor_of_two_suit_a_norm():
    def off_by(exponent):
        return lambda X, y: y + len(y) ** exponent

    options = {"noise": 0, "loss": "absolute", "tolerance": 1 / 12}
    assert "every β* from 0.5 to 2.5" in run(estimator=off_by(-1 / 3), **options).setup["Test"]
    mixed_up = run(estimator=off_by(-1 / 3), predicted=-2 / 3, **options)
    assert "set against a rate for squared risk" in mixed_up.reason
    for exponent in (-1 / 6, -2 / 3):
        check = run(estimator=off_by(exponent), **options)
        assert check.verdict == "contradicted"
        assert "the prediction" not in check.reason


def test_an_infinite_risk_is_never_supported():
    options = {"noise": stats.t(2), "predicted": -1, "tolerance": 0.7, "replicates": 40}
    options["sizes"] = [16, 64, 256, 1024]
    linear = run(zero, mean_of, **options)
    assert linear.verdict == "inconclusive"
    assert "seems infinite" in linear.reason
    assert run(zero, median_of, **options).verdict == "supported"
    assert "seems infinite" not in run(zero, mean_of, loss="absolute", **options).reason


@pytest.mark.slow
def test_compare_takes_the_options():
    design = tk.SpatialDesign(lambda u, rng: (u, u[:, 0]), tk.Grid(100, side=1000))
    methods = {"zero": DummyRegressor(strategy="constant", constant=0)}
    options = {"loss": "absolute", "noise": stats.laplace(scale=2), "design": stats.beta(2, 6)}
    row = tk.compare(design, methods, 60, n_jobs=1, **options).iloc[0]
    assert abs(row["loss"] - 1 / 4) < 4 * row["loss_se"] < 0.05
    assert abs(row["MSPE"] - (1 / 12 + 1 + 8)) < 4 * row["MSPE_se"] < 5
    assert math.isnan(row["floor"])
    fixed = tk.compare(
        design, methods, 20, loss="absolute", design=lambda n, rng: np.arange(n) / n / 9, n_jobs=1
    )
    assert fixed["loss"].item() == pytest.approx(1 / 2, abs=0.08)
    with pytest.raises(tk.InputError, match="whose mean is the truth"):
        tk.compare(design, methods, noise=lambda f, X, rng: rng.normal(size=len(f)))
    with pytest.raises(tk.InputError, match="must not be negative"):
        tk.compare(design, methods, loss=lambda a, b: np.mean(a - b))


def study(tmp_path, options):
    path = tmp_path / "study.toml"
    path.write_text(f'{options}\n[truth]\nbeta = 1\n[estimator]\nname = "local-polynomial"\n')
    return read_study(path)[1]


def test_a_study_file_takes_the_options(tmp_path):
    text = """
        loss = "absolute"
        noise = [0.5, { distribution = "t", df = 5, scale = "1/2" }]
        design = { distribution = "beta", a = 2, b = 2 }
    """
    _, options = study(tmp_path, text)
    check = tk.check_rate(**options, sizes=[32], replicates=1)
    assert check.title.endswith("noise t(df=5.0, scale=0.5)")
    same = {"loss": "absolute", "noise": stats.t(5, scale=0.5), "design": stats.beta(2, 2)}
    assert check.samples.equals(run(tk.Holder(1), tk.LocalPolynomial(), 1, [32], **same).samples)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('noise = { distribution = "t" }', "needs df"),
        ("noise = { df = 5 }", "needs a distribution"),
        ('noise = { distribution = "t", dof = 5 }', "did you mean 'df'"),
        ('noise = { distribution = "test" }', "unknown distribution"),
        ('noise = { distribution = "expon" }', "whose mean is 1"),
        ('design = { distribution = "beta", a = 2, b = "two" }', "b must be a number"),
        ('loss = "lambda a, b: 0"', "unknown loss"),
    ],
)
def test_a_study_files_mistakes(tmp_path, text, message):
    with pytest.raises(tk.InputError, match=message):
        study(tmp_path, text)
