import math
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import uniform_filter1d
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import theorykit as tk

SIZES = [65, 129, 257, 513]
ROUGH = tk.Holder(0.5).sample(0)


def mean_of(X, y):
    return np.full(len(y), y.mean())


def test_least_squares_has_its_textbook_risk():
    f = tk.CompositionalClass([math.inf], [3]).sample(0)
    check = tk.check_rate(f, LinearRegression(), 2 ** np.arange(5, 12), replicates=100)
    table = check.table
    assert np.abs((table["risk"] - 0.25 * 4 / table["n"]) / table["se"]).max() < 3.5


def test_the_verdict_admits_that_smooth_classes_look_alike():
    check = tk.check_rate(tk.Holder(3), tk.NormingGP(), tolerance=0.2)
    assert "admits every β* from 0.96 up, so it cannot tell" in check.require().reason


def test_bias_and_variance_have_their_closed_forms():
    table = tk.check_rate(
        lambda X: 0.2 * X[:, 0], mean_of, SIZES, 2000, predicted=0, n_jobs=1
    ).table
    n = table["n"]
    np.testing.assert_allclose(table["squared_bias"], 0.04 * (n + 1) / (12 * (n - 1)), rtol=3e-3)
    np.testing.assert_allclose(table["variance"], 0.25 / n, rtol=0.1)


def test_risk_at_new_points_is_not_risk_at_the_design():
    options = {"sizes": SIZES, "replicates": 3, "design": "random", "noise": 0}
    at_design = tk.check_rate(ROUGH, KNeighborsRegressor(1), **options)
    assert (at_design.verdict, at_design.table["risk"].max()) == ("inconclusive", 0)
    check = tk.check_rate(ROUGH, KNeighborsRegressor(1), risk="new", **options)
    assert check.measured == pytest.approx(-1, abs=0.15)  # the gap to a neighbour, to the power 2β


@pytest.mark.parametrize(
    ("estimator", "predicted"),
    [
        (LinearRegression(), None),
        (tk.NormingGP(tk.Matern(2.5, 0.3), tune=False), None),
        (tk.NormingGP(), tk.Holder(2).rate),
    ],
)
def test_false_claims_are_contradicted(estimator, predicted):
    assert tk.check_rate(ROUGH, estimator, predicted=predicted).verdict == "contradicted"


def test_a_zero_truth_does_not_confirm_a_rate_unless_the_tuning_knows_it():
    def zero(X):
        return np.zeros(len(X))

    assert not tk.check_rate(zero, tk.NormingGP(), predicted=-0.5, replicates=10)
    for tuned in (
        tk.NormingGP(tune="theory", beta=0.5),
        lambda n: KNeighborsRegressor(int(n**0.5)),
    ):
        check = tk.check_rate(zero, tuned, SIZES, predicted=-0.5)
        assert "whatever the truth" in check.reason
        assert (check.table["squared_bias"] < 0.2 * check.table["variance"]).all()


def test_every_form_of_estimator_gives_the_same_numbers():
    forms = [
        LinearRegression(),
        lambda n: LinearRegression(),
        lambda X, y: LinearRegression().fit(X, y),
        lambda X, y: LinearRegression().fit(X, y).predict,
        lambda X, y: LinearRegression().fit(X, y).predict(X)[:, None],
        lambda X, y, new: LinearRegression().fit(X, y).predict(new),
    ]
    assert len({tk.check_rate(ROUGH, form, SIZES, 2).measured for form in forms}) == 1


@pytest.mark.parametrize(
    ("estimator", "design"),
    [
        (tk.NormingGP(), "grid"),
        (tk.NormingGP(), "random"),
        (tk.SparseReLU(epochs=3), "random"),
        (make_pipeline(RandomForestRegressor(3)), "grid"),
    ],
)
def test_numbers_depend_only_on_seed_size_and_replicate(estimator, design):
    whole = tk.check_rate(ROUGH, estimator, SIZES, 4, design).samples
    part = tk.check_rate(ROUGH, estimator, SIZES[1:3], 2, design, n_jobs=1).samples
    assert len(whole.merge(part)) == len(part) == 4
    other = tk.check_rate(ROUGH, estimator, SIZES[1:3], 2, design, n_jobs=1, rng=1).samples
    assert whole.merge(other).empty


def test_failures_are_counted_shown_and_not_redrawn():
    calls = []

    def flaky(X, y):
        calls.append(y[0])
        if len(calls) == 3:
            raise RuntimeError("no luck")
        return mean_of(X, y) * (math.nan if len(calls) == 25 else 1)

    check = tk.check_rate(ROUGH, flaky, SIZES, 20, n_jobs=1)
    assert (len(calls), check.table["failed"].tolist()) == (80, [1, 1, 0, 0])
    assert "RuntimeError: no luck" in check.notes[0]
    assert "NaN" in check.notes[1]
    assert check.verdict == "contradicted"


def local_means(X, y):
    """Average over windows of the width that suits a Lipschitz truth."""
    return uniform_filter1d(y, max(round(0.15 * len(y) ** (2 / 3)), 1), mode="mirror")


def spoilt(how):
    """Return `local_means`, but for the 2% of data sets whose first noise is extreme."""

    def estimator(X, y):
        fitted = local_means(X, y)
        return how(fitted) if y[0] - 2 * y[1] + y[2] > 2.05 * 0.5 * 6**0.5 else fitted

    return estimator


@pytest.mark.parametrize(
    ("how", "words"),
    [
        (lambda fitted: fitted + math.inf, "risk there is infinite"),
        (lambda fitted: fitted * 1e200, "risk there is infinite"),
        (lambda fitted: fitted * math.nan, "the rest prove nothing"),
        (lambda fitted: np.linalg.cholesky(-np.eye(2)), "the rest prove nothing"),
        (lambda fitted: np.ma.masked_all(len(fitted)), "the rest prove nothing"),
        (lambda fitted: fitted + 1e6, ""),
    ],
)
def test_rare_breakdowns_are_never_supported(how, words):
    options = {"sizes": 2 ** np.arange(8, 14), "replicates": 60, "bound": True}
    truth = tk.Holder(1).sample(0)
    tk.check_rate(truth, local_means, **options).require()
    check = tk.check_rate(truth, spoilt(how), **options)
    assert not check
    assert words in check.reason
    assert tk.Check.from_json(check.to_json()) == check


@pytest.mark.parametrize("category", [UserWarning, RuntimeWarning])
def test_warnings_become_one_note(category):
    def noisy(X, y):
        warnings.warn(f"did not converge; the gap is {y[0]:.4g}", category, stacklevel=1)
        return mean_of(X, y)

    with warnings.catch_warnings(record=True, action="always") as escaped:
        check = tk.check_rate(ROUGH, noisy, SIZES, 5)
    assert not escaped
    (note,) = check.notes
    assert note.startswith("20 of 20 replicates")
    assert f"{category.__name__}: did not converge" in note


@pytest.mark.parametrize(("f", "truths"), [(tk.Holder(1), 4), ([ROUGH, ROUGH], 2)])
def test_the_table_counts_replicates_for_each_truth(f, truths):
    check = tk.check_rate(f, mean_of, SIZES, replicates=5)
    assert check.table[["replicates", "truths"]].to_numpy().tolist() == [[5, truths]] * 4
    assert len(check.samples) == 20 * truths


@pytest.mark.parametrize("limit", [0, 300])
def test_many_failures_prove_nothing(limit):
    check = tk.check_rate(ROUGH, lambda X, y: mean_of(X, y)[:limit], [10, 20, 40, 80, 400], 5)
    assert check.verdict == "inconclusive"
    assert "must have shape" in check.reason
    assert check.table["failed"].iloc[-1] == 5
    assert tk.Check.from_json(check.to_json()) == check


def test_the_result_shows_tuning_and_repeats_itself():
    check = tk.check_rate(tk.Holder(1, 2), tk.NormingGP(tk.Matern(1.5)), [100, 300, 1000, 2000], 2)
    assert check.table["n"].tolist() == [100, 289, 1024, 2025]
    assert "rounded" in check.notes[0]
    assert check.table["noise_sd"].iloc[-1] == pytest.approx(0.5, abs=0.05)
    assert check.samples["truth"].nunique() == 4
    pd.testing.assert_frame_equal(eval(check.reproduce).table, check.table)
    pd.testing.assert_frame_equal(tk.Check.from_json(check.to_json()).samples, check.samples)
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [2, 3]}, cv=2)
    assert tk.check_rate(ROUGH, search, SIZES, 1, "random").table["n_neighbors"].between(2, 3).all()


def test_the_rate_of_a_users_own_function_is_a_guarantee():
    f = tk.compose(tk.Layer(np.abs, beta=0.5), dim=1, domain=(-2, 2))
    check = tk.check_rate(f, tk.NormingGP())
    assert "at least as fast" in check.require().claim
    assert check.measured < -0.58


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"f": np.sin}, "give predicted"),
        ({"f": lambda X: X.repeat(2, 1), "predicted": -1}, "must have shape"),
        ({"f": 3}, "f must be a function"),
        ({"f": [ROUGH, tk.Holder(1).sample(0)]}, "share a rate"),
        ({"estimator": tk.NormingGP}, r"write NormingGP\(\)"),
        ({"estimator": "gp"}, "estimator must be"),
        ({"estimator": tk.SparseReLU(l1=-1)}, "l1 must be"),
        ({"design": "gird"}, "did you mean 'grid'"),
        ({"noise": -1}, "noise must be"),
        ({"sizes": [10**9]}, "at most"),
        ({"replicates": 0}, "at least 1"),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tk.check_rate(**{"f": ROUGH, "estimator": tk.NormingGP()} | arguments)
