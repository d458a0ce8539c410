"""The California housing example: Figures 2 to 4 and Table 5."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

from theorykit.claims.li.designs import li_estimators
from theorykit.claims.li.printed import HOUSING, METHODS
from theorykit.claims.options import Options
from theorykit.core.arguments import Floats, Ints
from theorykit.core.files import File
from theorykit.core.tables import Table
from theorykit.core.threads import serial_blas, thread_map
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace
from theorykit.evidence.rate import signed
from theorykit.spatial.regressor import SpatialRegressor
from theorykit.spatial.svc import GPSVC
from theorykit.studies.spatial_design import Sample

_AREA_SIDES = (0.1, 0.25, 0.5, 1.0)  # in degrees
_EXTRAS = ("least squares", "GP-SVC + fields", "DNN + field")  # beside the paper's four methods
SITES = ["longitude", "latitude"]
TARGET = "median_house_value"
COVARIATES = [
    "housing_median_age",
    "total_rooms",
    "total_bedrooms",
    "population",
    "households",
    "median_income",
]
_LABELS = [name.replace("_", " ") for name in COVARIATES]


def checks(options: Options) -> Iterator[Check]:
    """Check what the paper says of its histograms, its maps and its cross-validation."""
    assert options.data is not None
    frame, X = read(options.data)
    yield skewness(frame)
    yield areas(frame, X)
    yield _table5(frame, X, options.seed)


def read(path: File) -> tuple[pd.DataFrame, Floats]:
    """Return the complete rows, and their covariates as Li prepares them: logs, then min–max."""
    table = Table(Path(path), [*SITES, *COVARIATES, TARGET])
    frame = table.frame().dropna()
    for name in COVARIATES[1:]:
        if (frame[name] <= 0).any():
            raise table.refuse(name, frame[name].idxmin(), "but must be positive to take its log")
    X = np.column_stack([frame[COVARIATES[0]], np.log(frame[COVARIATES[1:]])])
    return frame, (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1e-300)


def folds(n: int, seed: int) -> list[tuple[Ints, Ints]]:
    """Return the ten folds."""
    return list(KFold(10, shuffle=True, random_state=seed).split(np.arange(n)))


def _maps(sites: Floats, layers: dict[str, Floats]) -> tuple[Panel, ...]:
    longitude, latitude = SITES
    maps = [Trace.map(name, sites, values) for name, values in layers.items()]
    return tuple(
        Panel(longitude, latitude, (trace,), xscale="linear", yscale="linear") for trace in maps
    )


def _held_out(data: Sample, seed: int) -> dict[str, Floats]:
    """Predict one fold's test rows by each method. One fit gives both readings of GP-SVC."""
    others = {name: model for name, model in li_estimators().items() if name != "GP-SVC"}
    others["least squares"] = LinearRegression()  # about the best that fixed effects can do
    others["DNN + field"] = SpatialRegressor()
    fitted = {name: data.predictions(model, seed) for name, model in others.items()}
    rows = np.column_stack([data.sites, data.X])
    svc = GPSVC().fit(rows[: data.n], data.y[: data.n])
    fitted["GP-SVC"] = svc.predict_trend(rows[data.n :])
    fitted["GP-SVC + fields"] = svc.predict(rows[data.n :])
    return fitted


def _cross_validate(
    sites: Floats, X: Floats, y: Floats, seed: int
) -> tuple[dict[str, Floats], pd.DataFrame]:
    """Return each method's held-out predictions, and its mean squared error in each fold."""

    def fit(split: tuple[Ints, Ints]) -> dict[str, Floats]:
        train, test = split
        rows = np.concatenate([train, test])
        data = Sample(n=len(train), sites=sites[rows], X=X[rows], truth=y[rows], y=y[rows])
        return _held_out(data, seed)

    splits = folds(len(y), seed)
    fitted = {name: np.empty(len(y)) for name in (*METHODS, *_EXTRAS)}
    with serial_blas():
        for (_, test), predictions in zip(splits, thread_map(fit, splits), strict=True):
            for name, values in predictions.items():
                fitted[name][test] = values
    errors = {
        name: [np.mean((values - y)[test] ** 2) for _, test in splits]
        for name, values in fitted.items()
    }
    return fitted, pd.DataFrame(errors)


def _table5(frame: pd.DataFrame, X: Floats, seed: int) -> Check:
    """Cross-validate the four methods, least squares, and two that predict from the sites."""
    sites = frame[SITES].to_numpy()
    y = frame[TARGET].to_numpy()
    fitted, errors = _cross_validate(sites, X, y, seed)
    mspe = errors.mean()
    rival = mspe[["GAM", "GP-SVC", "N-W", "least squares"]].idxmin()
    ratio = mspe["DNN"] / mspe[rival]
    width = stdtrit(9, 0.975) * (errors["DNN"] - ratio * errors[rival]).sem() / mspe[rival]
    rmse = mspe**0.5
    better = ratio + width < 1
    reason = f"Its MSPE is {ratio:.2f} times that of {rival}, the best of them."
    if not better:
        reason += " So we could not reproduce its lead; the paper's own tuning would decide it."
    notes = []
    if mspe["GP-SVC"] > 2 * mspe["least squares"]:
        notes.append(
            "GP-SVC's fixed effects predict far worse than least squares, as they can when fields "
            "of long range take their place. So least squares counts as a rival too."
        )
    table = pd.DataFrame(
        {
            "method": list(fitted),
            "RMSE_($)": rmse,
            "se_($)": errors.sem() / (2 * rmse),
            "MSPE_(10⁹_$²)": mspe / 1e9,
            "printed_(10⁴_?)": pd.Series(HOUSING),
        },
        index=list(fitted),
    )
    layers = {"value ($1000)": y / 1e3}
    for name in ("DNN", "GP-SVC + fields", "DNN + field"):
        layers[f"{name}, held out ($1000)"] = fitted[name] / 1e3
    return Check(
        title="Li's Table 5 and Figure 4: California housing",
        claim="Li et al. (2023), Section 5: the network “yields a much more accurate prediction” "
        "than GAM, GP-SVC and Nadaraya–Watson. On trial is that it is more accurate, with our "
        "tuning. Table 5 states no unit, so only its ratios are compared.",
        verdict=Verdict.SUPPORTED if better else Verdict.INCONCLUSIVE,
        basis=Basis.SIMULATION,
        reason=f"{reason} Its RMSE is ${rmse['DNN']:,.0f}. All four estimate a function of the "
        f"covariates; with kriged fields added, GP-SVC has ${rmse['GP-SVC + fields']:,.0f} and "
        f"the network ${rmse['DNN + field']:,.0f}.",
        quantity="MSPE ratio",
        predicted=HOUSING["DNN"] / min(HOUSING["GAM"], HOUSING["GP-SVC"], HOUSING["N-W"]),
        measured=ratio,
        interval=(ratio - width, ratio + width),
        table=table.reset_index(drop=True),
        setup={
            "Data": f"{len(y):,} complete rows; 1990 US census (Pace and Barry 1997)",
            "Folds": f"ten, at random; each method is tuned on its training rows; seed {seed}",
            "Sites": "plane coordinates. GP-SVC is fitted with them, and scored by its fixed "
            "effects alone; only the last two rows predict from them",
        },
        notes=tuple(notes),
        samples=errors,
        panels=_maps(sites, layers),
    )


def skewness(frame: pd.DataFrame) -> Check:
    """Check the paper's remark on its histograms."""
    skew = frame[COVARIATES].skew()
    least = skew.iloc[1:].min()
    panels = []
    for name, column in zip(_LABELS, COVARIATES, strict=True):
        counts, edges = np.histogram(frame[column], 40)
        bars = Trace("bars", "measured", "", edges, counts)
        panels.append(Panel(name, "block groups", (bars,), xscale="linear", yscale="linear"))
    return Check(
        title="Li's Figure 2: the housing covariates",
        claim="Li et al. (2023), Section 5: “the covariates are all right skewed except for the "
        "median age of a house”. On trial is that those five have positive skewness.",
        verdict=Verdict.SUPPORTED if least > 0 else Verdict.CONTRADICTED,
        basis=Basis.COMPUTATION,
        reason=f"The least of the five is {signed(least, '.2f')}; the age has "
        f"{signed(skew.iloc[0], '.2f')}.",
        quantity="least skewness",
        predicted=0,
        measured=least,
        interval=(least, least),
        table=pd.DataFrame({"covariate": _LABELS, "skewness": skew.to_numpy()}),
        panels=tuple(panels),
    )


def areas(frame: pd.DataFrame, X: Floats) -> Check:
    """Check the paper's description of its maps, which speaks of areas and not of block groups."""
    rows = []
    for side in _AREA_SIDES:
        squares = frame.groupby([frame[name] // side for name in SITES])
        features = squares[["population", "total_rooms", "households"]].sum()
        features["median_income"] = squares["median_income"].mean()
        correlations = features.rank().corrwith(squares[TARGET].mean().rank())
        rows.append({"side_(degrees)": side, "areas": len(features), **correlations})
    table = pd.DataFrame(rows)
    least = table.iloc[:, 2:].to_numpy().min()
    reason = f"The least rank correlation, over four sizes of square, is {signed(least, '.2f')}."
    if not least > 0:
        reason += " The paper does not define its areas, so another reading may hold."
    return Check(
        title="Li's Figure 3: maps of the housing covariates",
        claim="Li et al. (2023), Section 5, associate “areas of high home values” with high "
        "income, dense population, large homes and large households. We read that as: over squares "
        "of the map, the mean value rises with the mean income, and with the numbers of people, "
        "rooms and households.",
        verdict=Verdict.SUPPORTED if least > 0 else Verdict.INCONCLUSIVE,
        basis=Basis.COMPUTATION,
        reason=f"{reason} The maps show the covariates as prepared, from 0 to 1.",
        quantity="least correlation",
        predicted=0,
        measured=least,
        interval=(least, least),
        table=table,
        panels=_maps(frame[SITES].to_numpy(), dict(zip(_LABELS, X.T, strict=True))),
    )
