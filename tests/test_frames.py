"""Masked arrays and data frames mean what their masks and labels say."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LassoCV
from sklearn.model_selection import GridSearchCV, KFold, RepeatedKFold, ShuffleSplit
from sklearn.pipeline import Pipeline

import theorykit as tk
from theorykit.core import arguments
from theorykit.core.estimator import seeded

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.random((60, 3)), columns=["depth", "east", "north"])
Y = 5 * FRAME.depth + np.sin(3 * FRAME.east) + 0.01 * RNG.standard_normal(60)
ESTIMATORS = [tk.ExactGP(), tk.NNGP(), tk.GAM(), tk.NadarayaWatson(), tk.SparseReLU(), tk.GPSVC()]


def masked(values, row):
    filled = np.array(values)
    filled[row] = -9999
    return np.ma.masked_equal(filled, -9999)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_what_is_masked_or_na_is_never_fitted(estimator):
    nullable = FRAME.astype("Float64")
    nullable.iloc[7, 1] = pd.NA
    for X, y in [
        (FRAME, masked(Y, 7)),
        (masked(FRAME, 7), Y),
        (list(masked(FRAME, 7)), Y),
        (nullable, Y),
        (FRAME, nullable.east),
    ]:
        with pytest.raises(tk.InputError, match="in row 7"):
            estimator.fit(X, y)


def test_masks_reach_every_door():
    gp = tk.ExactGP().fit(FRAME.to_numpy(), Y)
    holed = masked(FRAME, 7)
    for call in [
        lambda: gp.predict(holed),
        lambda: gp.sample_posterior(holed),
        lambda: gp.sample_prior(holed),
        lambda: gp.score(FRAME.to_numpy(), masked(Y, 7)),
        lambda: tk.fit_spatial(FRAME, masked(Y, 7)),
        lambda: tk.fit_spatial(FRAME, Y, new=holed),
        lambda: tk.sample_field(tk.Matern(), holed),
        lambda: list(tk.SpatialFolds().split(holed)),
    ]:
        with pytest.raises(tk.InputError, match="in row 7"):
            call()
    unholed = tk.ExactGP().fit(np.ma.masked_array(FRAME), np.ma.masked_array(Y))
    assert unholed.predict([[0.5] * 3]) == gp.predict([[0.5] * 3])


@pytest.mark.parametrize(
    "values",
    [
        np.ma.masked_equal([2, -9999], -9999),
        [2, np.ma.masked],
        [2, None],
        [2, pd.NA],
        pd.array([2, None], dtype="Int64"),
        pd.Series([2, None], dtype="Float32"),
        np.array([2, "NaT"], dtype="timedelta64[s]"),
    ],
)
def test_every_kind_of_hole_is_nan(values):
    np.testing.assert_array_equal(arguments.floats("x", values), [2, np.nan])


@pytest.mark.parametrize("values", [[1, 2j], ["a"], [[1], [1, 2]], [{}]])
def test_what_is_not_real_numbers_is_bad_input(values):
    with pytest.raises(tk.InputError, match="x must be an array of numbers"):
        arguments.floats("x", values)
    with pytest.raises(tk.InputError):
        tk.GAM().fit(values, [1] * len(values))


@pytest.mark.parametrize("kind", [tk.ExactGP, tk.NNGP, tk.NormingGP, tk.GPSVC])
def test_columns_go_by_name(kind):
    plain = kind(site_columns=[1, 2]).fit(FRAME.to_numpy(), Y).predict(FRAME.to_numpy())
    named = kind(site_columns=["east", "north"]).fit(FRAME, Y)
    other_order = FRAME.assign(label="a")[["north", "label", "east", "depth"]]
    np.testing.assert_allclose(named.predict(other_order), plain)
    with pytest.raises(tk.InputError, match=r"lacks the columns \['depth'\]"):
        named.predict(FRAME.rename(columns={"depth": "height"}))
    with pytest.raises(tk.InputError, match="did you mean 'north'"):
        kind(site_columns=["east", "North"]).fit(FRAME, Y)
    with pytest.raises(tk.InputError, match="has no column names"):
        kind(site_columns=["east"]).fit(FRAME.to_numpy(), Y)


def test_names_in_folds_priors_and_numbered_columns():
    def folds(columns):
        return [test.tolist() for _, test in tk.SpatialFolds(site_columns=columns).split(FRAME)]

    assert folds(["east", "north"]) == folds([1, 2]) != folds([0, 1])
    named, plain = (tk.ExactGP(tk.Matern(), site_columns=[key]) for key in ("east", 1))
    np.testing.assert_allclose(named.sample_prior(FRAME), plain.sample_prior(FRAME.to_numpy()))
    numbered = pd.DataFrame(FRAME.to_numpy())
    gam = tk.GAM().fit(numbered, Y)
    np.testing.assert_allclose(gam.predict(numbered[[2, 0, 1]]), Y, atol=0.05)


def test_fit_spatial_predicts_new_rows_by_name():
    new = pd.DataFrame({"north": [0.1], "east": [0.5], "depth": [0.9]}, index=["well"])
    predictions = tk.fit_spatial(
        FRAME, Y, ["east", "north"], new=new, nu=1.5, mean="constant", per_axis=False, folds=2
    ).predictions
    assert predictions.loc["well", "mean"] == pytest.approx(4.5 + np.sin(1.5), abs=0.05)


@pytest.mark.parametrize("names", [("lat", "lon"), ("decimalLatitude", "LONG_DD"), ("lat", "x")])
def test_latitude_and_longitude_go_by_name(names):
    norway = np.column_stack([59 + 10 * FRAME.north, 5 + 20 * FRAME.east])
    gp = tk.ExactGP(tk.Matern(1.5, 300, metric="lonlat"), noise_variance=0.1, tune=False)
    right = gp.fit(norway[:, ::-1], Y).log_marginal_likelihood()
    assert gp.fit(norway, Y).log_marginal_likelihood() != pytest.approx(right)
    assert gp.fit(pd.DataFrame(norway, columns=names), Y).log_marginal_likelihood() == right
    with pytest.raises(tk.InputError, match="a longitude and a latitude"):
        gp.fit(pd.DataFrame(norway, columns=["lat", "lat2"]), Y)


def test_rows_go_by_label_or_the_clash_is_named():
    labels = [f"well {k}" for k in range(60)]
    X = FRAME.set_axis(labels)
    y = Y.set_axis(labels).sort_values()
    assert tk.GAM().fit(X, y).score(X, y) > 0.999
    for call in (tk.GAM().fit, tk.fit_spatial):
        with pytest.raises(tk.InputError, match=r"y\.loc\[X\.index\]"):
            call(FRAME, Y.sort_values())


@pytest.mark.parametrize(
    "cv", [KFold(3, shuffle=True), ShuffleSplit(2), RepeatedKFold(n_repeats=1)], ids=repr
)
def test_a_shuffled_splitter_is_seeded(cv):
    def errors(seed):
        pipeline = seeded(Pipeline([("lasso", LassoCV(cv=cv, max_iter=50, tol=0.1))]), seed)
        return pipeline.fit(FRAME, Y)["lasso"].mse_path_.tolist()

    assert errors(1) == errors(1) != errors(2)
    assert cv.random_state is None


def test_a_search_seeds_its_candidates():
    grid = [{"model": [RandomForestRegressor(3)]}]
    search = GridSearchCV(Pipeline([("model", LassoCV())]), grid, cv=2)
    first, second = (seeded(search, 1).fit(FRAME, Y).predict(FRAME) for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_a_network_seeds_its_splitter_and_shows_it_the_names():
    seen = []

    class Watched(tk.SpatialFolds):
        def split(self, X, y=None, groups=None):
            splits = list(super().split(X))
            seen.append(splits[0][1].tolist())
            return splits

    cv = Watched(2, site_columns=["east", "north"], random_state=None)
    for seed in (1, 1, 2):
        tk.SparseReLU([2], l1=0, epochs=1, cv=cv, random_state=seed).fit(FRAME, Y)
    assert seen[0] == seen[1] != seen[2]
