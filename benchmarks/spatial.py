"""The spatial estimators beside their peers. Real data come from the folder THEORYKIT_DATA."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from harness import in_process, run, timed

DATA = Path(os.environ.get("THEORYKIT_DATA", "data"))


def rmse(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def varying(n=10_000):
    """Return sites and two covariates, a response, and the mean of 1000 further rows."""
    rng = np.random.default_rng(0)
    S = rng.random((n + 1000, 2))
    x = rng.standard_normal((n + 1000, 2))
    mean = np.sin(7 * S[:, 0]) + x[:, 0] * np.cos(9 * S[:, 1]) + x[:, 1] * np.sin(11 * S.prod(1))
    return np.column_stack([S, x]), mean[:n] + 0.5 * rng.standard_normal(n), mean[n:]


def smoother(who):
    """Predict at every row with a given bandwidth; statsmodels would take hours to tune one."""
    from statsmodels.nonparametric.kernel_regression import KernelReg

    import theorykit as tk

    X, y, _ = varying()
    X = X[: len(y)]
    if who == "ours":
        return timed(lambda: tk.NadarayaWatson(0.2).fit(X, y).predict(X).std(), 2)
    if who == "tuned":
        return timed(lambda: tk.NadarayaWatson().fit(X, y).predict(X).std(), 2)
    return timed(lambda: KernelReg(y, X, "cccc", "lc", bw=[0.2] * 4, rng=0).fit(X)[0].std())


def svc(who):
    X, y, truth = varying()
    n = len(y)

    def ours():
        import theorykit as tk

        return rmse(tk.GPSVC().fit(X[:n], y).predict(X[n:]) - truth)

    def peer():
        import gpboost

        H = np.column_stack([np.ones(len(X)), X[:, 2:]])
        model = gpboost.GPModel(
            gp_coords=X[:n, :2],
            gp_rand_coef_data=X[:n, 2:],
            cov_function="matern",
            cov_fct_shape=1.5,
            gp_approx="vecchia",
            num_neighbors=30,
            num_parallel_threads=2,
        )
        model.fit(y, H[:n])
        model.set_prediction_data(num_neighbors_pred=30)
        result = model.predict(
            gp_coords_pred=X[n:, :2], gp_rand_coef_data_pred=X[n:, 2:], X_pred=H[n:]
        )
        return rmse(result["mu"] - truth)

    return timed(ours, 2) if who == "ours" else timed(peer)


def gpboost_fit(sites, H, y, new_sites, new_H, m):
    import gpboost

    model = gpboost.GPModel(
        gp_coords=sites,
        cov_function="exponential",
        gp_approx="vecchia",
        num_neighbors=m,
        num_parallel_threads=2,
    )
    result = model.fit(y, H).predict(gp_coords_pred=new_sites, X_pred=new_H, predict_var=True)
    return result["mu"], np.sqrt(result["var"])


def heaton(who, m):
    import theorykit as tk

    rows = pd.read_csv(DATA / "heaton_modis_lst.csv")
    train, test = (part.to_numpy() for _, part in rows.groupby("test"))
    X, y = train[:, :2], train[:, 2]
    new, truth = test[:, :2], test[:, 2]

    def predict():
        if who == "ours":
            return tk.fit_spatial(X, y, new=new, n_neighbors=m).predictions.to_numpy().T[:2]
        return gpboost_fit(X, np.ones((len(X), 1)), y, new, np.ones((len(new), 1)), m)

    seconds, (mean, sd) = timed(predict)
    return seconds, rmse(mean - truth), np.mean(abs(mean - truth) < 1.96 * sd)


def housing(who):
    from sklearn.ensemble import HistGradientBoostingRegressor

    import theorykit as tk
    from theorykit.claims.li.housing import SITES, TARGET, folds, read

    frame, X = read(DATA / "california_housing.csv")
    S = frame[SITES].to_numpy()
    y = frame[TARGET].to_numpy() / 1e5
    Z = np.column_stack([S, X])
    H = np.column_stack([np.ones(len(y)), X])
    moments = np.zeros((2, len(y)))

    def predict(train, test):
        if who == "GPBoost":
            return gpboost_fit(S[train], H[train], y[train], S[test], H[test], m=30)
        if who == "SpatialRegressor":
            model = tk.SpatialRegressor(random_state=0).fit(Z[train], y[train])
            return model.predict(Z[test], return_std=True, include_noise=True)
        kind = tk.SparseReLU if who == "SparseReLU" else HistGradientBoostingRegressor
        inputs = Z if "coordinates" in who else X
        model = kind(random_state=0).fit(inputs[train], y[train])
        return model.predict(inputs[test]), np.full(len(test), np.nan)

    def all_folds():
        for train, test in folds(len(y), seed=0):
            moments[:, test] = predict(train, test)

    seconds, _ = timed(all_folds)
    mean, sd = moments
    return seconds, 1e5 * rmse(mean - y), np.mean(abs(mean - y) < 1.96 * sd)


def main():
    for who in ("ours", "tuned", "statsmodels"):
        print("Nadaraya–Watson,", who, in_process(smoother, who), flush=True)
    for who in ("ours", "GPBoost"):
        print("GP-SVC,", who, in_process(svc, who), flush=True)
    for m in (10, 30):
        for who in ("ours", "GPBoost"):
            print(f"Heaton, m = {m},", who, in_process(heaton, who, m), flush=True)
    for who in (
        "SparseReLU",
        "boosting",
        "SpatialRegressor",
        "GPBoost",
        "boosting with coordinates",
    ):
        print("Housing,", who, in_process(housing, who), flush=True)


run(globals())
