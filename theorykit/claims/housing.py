"""Li's California housing example: Figures 2 to 4 and Table 5."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.model_selection import KFold

from theorykit.claims.designs import li_estimators
from theorykit.claims.printed import HOUSING
from theorykit.core.arguments import Floats, Ints
from theorykit.core.files import File
from theorykit.core.tables import Table
from theorykit.core.threads import serial_blas, thread_map
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace
from theorykit.evidence.rate import signed
from theorykit.spatial.regressor import SpatialRegressor
from theorykit.studies.comparison import Sample

SITES, TARGET = ["longitude", "latitude"], "median_house_value"
COVARIATES = [
    "housing_median_age",
    "total_rooms",
    "total_bedrooms",
    "population",
    "households",
    "median_income",
]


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


def _maps(sites: Floats, layers: dict[str, Any]) -> tuple[Panel, ...]:
    return tuple(
        Panel(SITES[0], SITES[1], (Trace.map(name, sites, np.asarray(values)),), "linear", "linear")
        for name, values in layers.items()
    )


def table5(seed: int, data: File) -> Iterator[Check]:
    """Cross-validate the four methods, and a network with a field."""
    frame, X = read(data)
    sites, y = frame[SITES].to_numpy(), frame[TARGET].to_numpy()
    yield from _covariates(frame, sites, X)
    splits, fitted = folds(len(y), seed), {}
    for name, estimator in {**li_estimators(), "DNN + field": SpatialRegressor()}.items():
        fitted[name] = np.empty(len(y))

        def fit(split: tuple[Ints, Ints], estimator: Any = estimator) -> Floats:
            rows = np.concatenate(split)
            return Sample(len(split[0]), sites[rows], X[rows], y[rows], y[rows]).predictions(
                estimator, seed
            )

        with serial_blas():
            for (_, test), values in zip(splits, thread_map(fit, splits), strict=True):
                fitted[name][test] = values
    errors = pd.DataFrame(
        {k: [np.mean((v - y)[test] ** 2) for _, test in splits] for k, v in fitted.items()}
    )
    mspe, rival = errors.mean(), errors.iloc[:, :3].mean().idxmin()
    ratio = mspe["DNN"] / mspe[rival]
    width = stdtrit(9, 0.975) * (errors["DNN"] - ratio * errors[rival]).sem() / mspe[rival]
    verdict = Verdict.SUPPORTED if ratio < 1 else Verdict.CONTRADICTED
    yield Check(
        title="Li's Table 5 and Figure 4: California housing",
        claim="The network predicts house values better than GAM, GP-SVC and Nadaraya–Watson.",
        verdict=verdict if abs(ratio - 1) > width else Verdict.INCONCLUSIVE,
        basis=Basis.SIMULATION,
        reason=f"Its MSPE is {ratio:.2f} times that of {rival}, the best of them. Its RMSE is "
        f"${mspe['DNN'] ** 0.5:,.0f}, and ${mspe['DNN + field'] ** 0.5:,.0f} with a field. The "
        "printed MSPE of 3.41·10⁴ has no unit: in dollars squared it would be an RMSE of $185, "
        f"and in thousands {3.41e10 / y.var():.1f} times the variance of the values.",
        quantity="MSPE ratio",
        predicted=HOUSING[3] / min(HOUSING[:3]),
        measured=ratio,
        interval=(ratio - width, ratio + width),
        table=pd.DataFrame(
            {
                "method": list(fitted),
                "RMSE_($)": mspe**0.5,
                "se_($)": errors.sem() / (2 * mspe**0.5),
                "MSPE_(10⁹_$²)": mspe / 1e9,
                "printed_(10⁴_?)": [*HOUSING, np.nan],
            }
        ).reset_index(drop=True),
        setup={
            "Data": f"{len(y):,} complete rows; 1990 US census (Pace and Barry 1997)",
            "Folds": f"ten, at random; each method is tuned on its training rows; seed {seed}",
            "Sites": "seen only by GP-SVC and the field, as plane coordinates",
        },
        samples=errors,
        panels=_maps(
            sites,
            {
                "value ($1000)": y / 1e3,
                **{
                    f"{k}, held out ($1000)": fitted[k] / 1e3
                    for k in ("DNN", "GP-SVC", "DNN + field")
                },
            },
        ),
    )


def _covariates(frame: pd.DataFrame, sites: Floats, X: Floats) -> Iterator[Check]:
    """Check the paper's two remarks on the covariates, under its figures of them."""
    names, skew = [name.replace("_", " ") for name in COVARIATES], frame[COVARIATES].skew()
    counts = [np.histogram(frame[name], 40) for name in COVARIATES]
    holds = (skew.iloc[1:] > 1).all() and abs(skew.iloc[0]) < 1
    yield (
        first := Check(
            title="Li's Figure 2: the housing covariates",
            claim="All six covariates but the age are skewed to the right, with skewness above 1.",
            verdict=Verdict.SUPPORTED if holds else Verdict.CONTRADICTED,
            basis=Basis.COMPUTATION,
            reason=f"The age has skewness {skew.iloc[0]:.2f}, and the others "
            f"{skew.iloc[1:].min():.1f} or more.",
            quantity="least skewness",
            predicted=1,
            measured=skew.iloc[1:].min(),
            interval=(skew.iloc[1:].min(),) * 2,
            table=pd.DataFrame(
                {
                    "covariate": names,
                    "skewness": skew.to_numpy(),
                    "as_prepared": pd.DataFrame(X).skew(),
                }
            ),
            panels=tuple(
                Panel(
                    name,
                    "block groups",
                    (Trace("bars", "measured", "", edges, count),),
                    "linear",
                    "linear",
                )
                for name, (count, edges) in zip(names, counts, strict=True)
            ),
        )
    )
    links = np.corrcoef(X.T, frame[TARGET])[-1, :-1]
    weakest = min((1, 3, 4, 5), key=lambda k: links[k])
    yield replace(
        first,
        title="Li's Figure 3: maps of the housing covariates",
        claim="High values go with high income, population, rooms and households: each has a "
        "positive correlation with the value.",
        verdict=Verdict.SUPPORTED if links[weakest] > 0 else Verdict.CONTRADICTED,
        reason=f"The least, over these block groups, is {signed(links[weakest], '.3f')}, for "
        f"{names[weakest]}. The maps show the covariates as prepared, from 0 to 1.",
        quantity="least correlation",
        predicted=0,
        measured=links[weakest],
        interval=(links[weakest],) * 2,
        table=pd.DataFrame({"covariate": names, "correlation": links}),
        panels=_maps(sites, dict(zip(names, X.T, strict=True))),
    )
