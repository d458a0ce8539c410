import tracemalloc

import numpy as np
import pandas as pd
import pygam
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from scipy.spatial.distance import cdist
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator
from statsmodels.nonparametric.kernel_regression import KernelReg

import theorykit as tk
from theorykit.claims.li import designs, floors, housing, tables
from theorykit.claims.options import Options
from theorykit.networks.data import Contrasts, Data
from theorykit.networks.trainer import Trainer, cosine
from theorykit.spatial.decorrelation import decorrelate


def smooth(n, dim, seed=0):
    """Return covariates, noisy responses, and the additive function behind them."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, dim))
    truth = np.sin(2 * np.pi * X[:, 0]) + 4 * ((X[:, 1:] - 0.5) ** 2).sum(axis=1)
    return X, truth + 0.3 * rng.standard_normal(n), truth


@given(st.integers(5, 60), st.integers(1, 3), st.floats(0.1, 2))
def test_nadaraya_watson_against_statsmodels(n, dim, h):
    X, y, _ = smooth(n, dim)
    new, _, _ = smooth(7, dim, seed=1)
    bandwidth = h * np.arange(1, dim + 1)
    peer = KernelReg(y, X, "c" * dim, "lc", bw=bandwidth, rng=0).fit(new)[0]
    ours = tk.NadarayaWatson(bandwidth).fit(X, y).predict(new)
    np.testing.assert_allclose(ours, peer, atol=1e-12)


def test_bandwidth_against_statsmodels():
    X, y, _ = smooth(150, 1)
    peer = KernelReg(y, X, "c", "lc", bw="cv_ls", rng=0).bw
    np.testing.assert_allclose(tk.NadarayaWatson().fit(X, y).bandwidth_, peer, rtol=0.1)


@pytest.mark.parametrize("penalty", [0.1, 30])
def test_gam_against_pygam(penalty):
    X, y, _ = smooth(300, 3)
    new = smooth(20, 3, seed=1)[0] * 1.2 - 0.1  # some lie beyond the data
    peer = pygam.LinearGAM(lam=penalty).fit(X, y).predict(new)
    np.testing.assert_allclose(tk.GAM(penalty=penalty).fit(X, y).predict(new), peer, atol=1e-5)


def test_gam_tunes_itself_and_finds_a_link():
    X, y, truth = smooth(1500, 3)
    assert np.mean((tk.GAM().fit(X, y).predict(X) - truth) ** 2) < 0.09 * 40 / 1500
    bent = np.exp(truth)
    errors = [
        np.mean((tk.GAM(link).fit(X, bent + y - truth).predict(X) - bent) ** 2)
        for link in ("identity", "estimated")
    ]
    assert errors[1] < min(errors[0] / 50, 0.01)


def test_an_estimated_link_does_not_extrapolate():
    X, y, _ = smooth(300, 2)
    far = tk.GAM("estimated").fit(X, np.exp(y)).predict([[0.25, 9], [0.25, -9]])
    assert far.max() < 2 * np.exp(y).max()


def test_svc_against_a_dense_gp():
    rng = np.random.default_rng(0)
    S = rng.random((125, 2))
    x = np.column_stack([np.ones(125), 3 * rng.standard_normal(125)])
    S[1] = S[0]
    fields = [tk.sample_field(tk.Matern(1.5, r), S, rng=k)[0] for k, r in enumerate((0.2, 0.5))]
    y = ((x * (np.transpose(fields) + 1)).sum(axis=1) + 0.3 * rng.standard_normal(125))[:120]
    X = np.column_stack([S, x[:, 1]])
    svc = tk.GPSVC(n_neighbors=120, tol=1e-8).fit(X[:120], y)

    def dense(theta):
        r0, v0, r1, v1, noise = np.exp(theta)
        D = cdist(S, S)
        K = tk.Matern(1.5, r0, v0)(D) + tk.Matern(1.5, r1, v1)(D) * np.outer(x[:, 1], x[:, 1])
        P = np.linalg.inv(K[:120, :120] + noise * np.eye(120))
        H = x[:120]
        beta = np.linalg.solve(H.T @ P @ H, H.T @ P @ y)
        r = y - H @ beta
        loglik = (np.linalg.slogdet(P / (2 * np.pi))[1] - r @ P @ r) / 2
        return loglik, x[120:] @ beta + K[120:, :120] @ P @ r, x[120:] @ beta

    theta = [p for k in svc.kernels_ for p in (k.length_scale, k.variance)] + [svc.noise_variance_]
    loglik, mean, fixed = dense(np.log(theta))
    assert svc.log_likelihood_ == pytest.approx(loglik, rel=1e-9)
    np.testing.assert_allclose(svc.predict(X[120:]), mean, rtol=1e-7)
    np.testing.assert_allclose(svc.predict_trend(X[120:]), fixed, rtol=1e-7)
    assert -optimize.minimize(lambda t: -dense(t)[0], np.log(theta)).fun < loglik + 1e-5


@pytest.mark.parametrize(
    "estimator",
    [
        tk.NadarayaWatson(),
        tk.GAM(),
        tk.GAM("estimated", n_splines=8),
        tk.GPSVC([0], n_neighbors=10, tol=1),
        tk.SpatialRegressor(LinearRegression(), [0], field=tk.NNGP(n_neighbors=5), n_folds=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_checks(estimator):
    check_estimator(estimator, on_skip=None)


def field_data(seed, kernel, side=30, noise=0.5):
    """Return sites and covariates, responses with dependent errors, and the trend."""
    grid = tk.Grid((side, side))
    X, _, truth = smooth(side**2, 3, seed)
    errors = tk.sample_field(kernel, grid, rng=seed)[0]
    errors += noise * np.random.default_rng([seed, 1]).standard_normal(side**2)
    return np.column_stack([grid.points, X]), truth + errors, truth


def test_contrasts_whiten_the_field():
    S, _, _ = smooth(200, 2)
    S[1] = S[0]
    kernel = tk.Matern(0.5, 0.2, 9)
    field = tk.NNGP(kernel, noise_variance=0.25, tune=False).fit(S, S[:, 0])
    members, coefficients = decorrelate(S, field)
    R = np.zeros((200, 200))
    np.add.at(R, (members[:, :1], members), coefficients)
    C = R @ (kernel(cdist(S, S)) + 0.25 * np.eye(200)) @ R.T
    np.testing.assert_allclose(C / C[0, 0], np.eye(200), atol=0.1)
    np.testing.assert_allclose(np.diag(C), C[0, 0])


def test_training_on_contrasts_reaches_generalised_least_squares():
    rng = np.random.default_rng(0)
    x = rng.random((50, 1))
    y = rng.standard_normal(50)
    contrasts = Contrasts(rng.integers(50, size=(40, 3)), rng.standard_normal((40, 3)))
    start = [np.array([[1.0], [0.0]]), np.zeros((2, 1))]  # the hidden unit is x, and is frozen
    fitted = Trainer(start, [0, 0.02], [0, 0]).run(Data(x, y, contrasts), 40, cosine(3000), 0)
    H = np.column_stack([contrasts(x[:, 0]), contrasts(np.ones(50))])
    np.testing.assert_allclose(fitted[1][:, 0], np.linalg.lstsq(H, contrasts(y))[0], atol=1e-3)


def test_a_backfitted_linear_trend_is_generalised_least_squares():
    kernel = tk.Matern(0.5, 0.2, 9)
    X, y, _ = field_data(0, kernel)
    field = tk.NNGP(kernel, noise_variance=0.25, tune=False)
    exact = tk.ExactGP(kernel, noise_variance=0.25, tune=False, site_columns=[0, 1]).fit(X, y)
    model = tk.SpatialRegressor(LinearRegression(), field=field, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.pilot_.coef_, exact.coef_, atol=0.03)
    assert abs(LinearRegression().fit(X[:, 2:], y).coef_ - exact.coef_).max() > 0.1


@pytest.mark.parametrize("trend", [None, HistGradientBoostingRegressor(max_iter=30)])
def test_trend_plus_field_has_calibrated_intervals(trend):
    X, y, truth = field_data(1, tk.Matern(0.5, 0.2, 9), side=40)
    test = np.random.default_rng(0).random(1600) < 0.4
    model = tk.SpatialRegressor(trend, random_state=0).fit(X[~test], y[~test])
    mean, sd = model.predict(X[test], return_std=True, include_noise=True)
    assert 0.92 < np.mean(abs(mean - y[test]) < 1.96 * sd) < 0.98
    assert np.mean((mean - y[test]) ** 2) < y.var() / 3
    level, sd = model.predict_trend(X[test], return_std=True)
    assert np.var(level - truth[test]) < truth.var() / 3
    assert np.mean(abs(level - truth[test]) < 1.96 * sd) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kernel", "noise", "most"),
    [(tk.Matern(0.5, 0.2, 9), 0.5, 0.5), *((tk.Matern(0.5, rho), 1, 1) for rho in (0.1, 0.5, 1))],
)
def test_the_decorrelated_loss_gains(kernel, noise, most):
    errors = []
    for seed in range(1001, 1031):
        X, y, _ = field_data(seed, kernel, noise=noise)
        new, _, truth = smooth(1000, 3)
        model = tk.SpatialRegressor(random_state=seed).fit(X, y)
        plain = tk.SparseReLU(random_state=seed).fit(X[:, 2:], y)
        fits = (
            plain.predict(new),
            model.pilot_.predict(new),
            model.predict_trend(np.c_[new[:, :2], new]),
        )
        errors.append(np.var(fits - truth, axis=1))
    plain, single, averaged = np.mean(errors, axis=0)
    print(f"\n{kernel}: MSEE {plain:.4f} plain, {single:.4f} GLS, {averaged:.4f} with folds")
    assert averaged < most * plain


def test_blocked_folds():
    X, y, _ = field_data(0, tk.Matern(0.5, 0.2))
    folds = tk.SpatialFolds(4, block=0.25, site_columns=[0, 1])
    assert sorted(np.concatenate([test for _, test in folds.split(X)])) == list(range(900))
    for train, test in folds.split(X):
        assert not {*map(tuple, X[train, :2] // 0.25)} & {*map(tuple, X[test, :2] // 0.25)}
    gp = tk.NNGP(tk.Matern(0.5), site_columns=[0, 1])
    assert len(cross_val_score(gp, X, y, cv=folds)) == 4
    assert tk.SparseReLU([8], cv=tk.SpatialFolds(2, sites=X[:, :2])).fit(X[:, 2:], y).width_
    with pytest.raises(ValueError, match="too few for 5 folds"):
        list(tk.SpatialFolds(5, block=0.7).split(X[:, :2]))


def test_a_million_rows_stream_in_constant_memory():
    net = tk.SparseReLU(random_state=0)
    new, _, truth = smooth(2000, 3)
    errors = []
    memory = []
    tracemalloc.start()
    for k in range(100):
        X, y, _ = smooth(10_000, 3, seed=k + 1)
        net.partial_fit(X, y)
        if k in (0, 9, 99):
            errors.append(np.mean((net.predict(new) - truth) ** 2))
            memory.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    print("errors", errors, "bytes", memory)
    assert memory[2] < memory[1] + 200_000
    assert errors[2] < errors[1] < errors[0] < 0.01


def test_streams_in_small_pieces_and_after_a_fit():
    X, y, truth = smooth(6000, 2)
    for net in (tk.SparseReLU(random_state=0), tk.SparseReLU(random_state=0).fit(X[:300], y[:300])):
        for rows in np.split(np.arange(6000), [1, 2, *range(20, 6000, 20)]):
            net.partial_fit(X[rows], y[rows])
        assert np.mean((net.predict(X) - truth) ** 2) < 0.005


@pytest.mark.slow
def test_floors():
    # By quadrature, to about 0.002: at n = 100 and ρ = 0.1, then at n = 900 and ρ = 1.
    assert designs.li_designs(1, "fixed")[0].floors == pytest.approx((1.223, 1.223), abs=0.003)
    assert designs.li_designs(2, "expanding")[8].floors == pytest.approx((1.626, 1.995), abs=0.003)
    check = next(floors.floors(Options(seed=0)))
    low = check.table[check.table["z"] < -3]
    # Only one of the ten is too low wherever the test sites lie, and the verdict rests on it.
    assert (check.verdict, check.measured) == ("contradicted", 1)
    assert low.groupby(["table", "method"]).size().to_dict() == {
        (2, "DNN"): 2,
        (3, "DNN"): 2,
        (4, "DNN"): 3,
        (4, "N-W"): 3,
    }


def test_the_floor_at_the_easiest_site_against_the_kalman_smoother():
    # An AR(1) of unit variance, seen through unit noise, has the smoothed variance √(1 − φ²)/2.
    design = designs.li_designs(1, "expanding")[8]
    phi = np.exp(-30 / 299)
    floor = floors.floor_anywhere(design, design.grid.points)
    assert floor == pytest.approx(1 + np.sqrt(1 - phi**2) / 2, rel=1e-6)


def test_the_least_linear_error_against_plain_simulation():
    covariance = (np.eye(5) + 1) / 2
    X = np.random.default_rng(0).multivariate_normal(np.zeros(5), covariance, 400_000)
    x1, x2, x3, x4, x5 = X.T
    mean = x1 * x2 + x2**2 * np.sin(x3) + np.exp(x4) * x5.clip(0) + np.tanh(x1)
    residuals = mean - LinearRegression().fit(X, mean).predict(X)
    assert floors.least_linear_error() == pytest.approx(np.mean(residuals**2), rel=0.15)


def test_lis_gp_svc_is_scored_by_its_fixed_effects():
    design = designs.li_designs(1, "expanding")[6]  # n = 300 and ρ = 0.1, where Li prints 0.13
    methods = {"fixed": designs.li_estimators()["GP-SVC"], "kriged": tk.GPSVC()}
    fixed, kriged = tk.compare(design, methods, replicates=6)["MSEE"]
    assert fixed < min(0.25, kriged / 2)


def test_in_lis_tables_every_method_has_the_floor_of_the_covariates(monkeypatch):
    monkeypatch.setattr(designs, "SparseReLU", LinearRegression)  # to save time
    design = designs.li_designs(2, "fixed")[1]
    kriging, covariates = design.floors
    assert covariates > kriging + 0.2
    assert tables.run_table([design], 2, seed=0)["floor"].tolist() == [covariates] * 4


@pytest.mark.parametrize(("factor", "verdict"), [(1.05, "supported"), (9, "inconclusive")])
def test_a_table_that_we_cannot_reproduce_is_not_contradicted(monkeypatch, factor, verdict):
    paper = floors.printed(1, "expanding").assign(MSEE_sd=0.01, MSPE_sd=0.01)
    monkeypatch.setattr(tables, "printed", lambda *_: paper)
    ours = paper.assign(MSEE=factor * paper["MSEE"], MSEE_se=0.001, MSPE_se=0.001)
    check = tables._table(2, 1, "expanding", ours, 100)
    assert (check.verdict, check.measured) == (verdict, 36 if factor > 1.25 else 0)


def test_the_housing_maps_are_read_by_area(public_data):
    frame, X = housing.read(public_data("california_housing.csv"))
    assert housing.skewness(frame)
    assert housing.areas(frame, X)
    mirrored = frame.assign(median_house_value=-frame["median_house_value"])
    assert not housing.areas(mirrored, X)
    assert not housing.skewness(frame.assign(population=-frame["population"]))


@pytest.mark.slow
def test_table_5_scores_gp_svc_by_its_fixed_effects(public_data, tmp_path):
    rows = pd.read_csv(public_data("california_housing.csv")).sample(600, random_state=0)
    rows.to_csv(tmp_path / "some.csv", index=False)
    check = tk.verify("housing", data=tmp_path / "some.csv")[-1]
    rmse = check.table.set_index("method")["RMSE_($)"]
    assert rmse["GP-SVC"] > 1.1 * rmse["GP-SVC + fields"]
    assert check.verdict != "contradicted"


def test_comparison_against_closed_forms():
    design = tk.SpatialDesign(lambda u, _: (0 * u, 0 * u), tk.Grid(100, 10), tk.Matern(0.5, 0.5))
    oracle = tk.NNGP(design.kernel, noise_variance=1, mean="zero", tune=False)
    methods = {"mean": LinearRegression(), "oracle": oracle}
    level, kriging = tk.compare(design, methods, replicates=300, n_jobs=1).itertuples()
    sites = design.grid.points
    variance = design.kernel(cdist(sites, sites)).mean() + 1 / 100
    assert abs(level.MSEE - variance) < 3 * level.MSEE_se
    assert abs(kriging.MSPE - kriging.floor) < 3 * kriging.MSPE_se
