"""Choose a spatial model for real data by cross-validation, and check its intervals."""

import math
from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit
from sklearn.base import clone
from sklearn.model_selection import KFold

from theorykit.core import arguments, labels
from theorykit.core.arguments import Floats, Interval, Ints
from theorykit.core.observers import observed
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace
from theorykit.fields.matern import Matern
from theorykit.gp.nngp import NNGP
from theorykit.gp.norming import NormingGP
from theorykit.gp.vecchia import neighbours
from theorykit.spatial.folds import SpatialFolds, matching_block
from theorykit.spatial.regressor import SpatialRegressor
from theorykit.spatial.validation import Z95, HeldOut, choose

_BAND = (0.93, 0.97)  # the coverage that counts as 95%
_REGIONS = 32  # of the sites, between which the coverage may vary
_PLENTY = 20_000  # held-out rows, which are enough to choose on


class Model(StrEnum):
    """The kinds of model that `fit_spatial` fits."""

    NNGP = "nngp"
    NORMING = "norming"
    NETWORK = "network"


class Fitted(NamedTuple):
    """A model fitted to all the rows; the check of its intervals; and any new predictions."""

    model: Any
    check: Check
    predictions: pd.DataFrame | None


@observed
def fit_spatial(
    X: ArrayLike,
    y: ArrayLike,
    site_columns: labels.Columns | None = None,
    *,
    new: ArrayLike | None = None,
    model: str = "nngp",
    lonlat: bool = False,
    n_neighbors: int = 30,
    nu: float | None = None,
    mean: str | None = None,
    per_axis: bool | None = None,
    folds: int = 5,
    block: float | None = None,
    rng: arguments.Seed = 0,
) -> Fitted:
    """Choose, fit and cross-validate a model of y from sites and covariates.

    From ν = ½, a constant mean and one range, each richer option that is None is tried in turn, and
    kept if it improves the held-out continuous ranked probability score. The likelihood would
    judge prediction from close by only, which misleads when the new sites lie in gaps.

    Parameters
    ----------
    X, y, site_columns
        The data. The columns of X that are not sites are covariates. Names label the report.
    new
        Rows to predict, with the columns of X.
    model
        ``"nngp"`` or ``"norming"``, linear in the covariates; or ``"network"``, a
        `SpatialRegressor` with the chosen `NNGP` as its field.
    lonlat, n_neighbors, nu, mean, per_axis
        Of the field.
    folds, block
        Rows are held out in cubes of side ``block`` (kilometres with ``lonlat``); 0 means one at a
        time. By default, cubes that leave them as far from the rest as ``new`` is, or else 0.
    rng
        Seed of the folds and the network.

    Returns
    -------
    Fitted
        The named tuple of ``model``, ``check`` and ``predictions``.

    Examples
    --------
    >>> X, noise = np.split(np.random.default_rng(0).standard_normal((500, 3)), [2], axis=1)
    >>> fitted = fit_spatial(X, np.sin(X[:, 0]) + 0.1 * noise[:, 0], new=[[0.5, 0]])
    >>> round(fitted.check.findings["RMSE"], 1), list(fitted.predictions)
    (0.1, ['mean', 'sd', 'lower', 'upper'])
    """
    given_names = labels.column_names(X)
    target = str(getattr(y, "name", None) or "y")
    y = labels.in_row_order("y", y, "X", X)
    new = labels.with_columns("new", new, given_names)
    new_rows = new.index if isinstance(new, pd.DataFrame | pd.Series) else None
    X = arguments.points("X", X)
    seed = arguments.seed(rng)
    y = arguments.vector("y", arguments.finite("y", y), len(X))
    if new is not None:
        new = arguments.points("new", new, X.shape[1])
    folds = arguments.whole("folds", folds, least=2, most=100)
    arguments.whole(f"the number of rows, for {folds} folds,", len(X), least=max(2 * folds, 10))
    kind = arguments.member("model", model, Model)
    lonlat = arguments.flag("lonlat", lonlat)
    columns = labels.site_positions(site_columns, X.shape[1], given_names, lonlat=lonlat)
    sites = X[:, columns]
    kernel = Matern(0.5 if nu is None else nu, metric="lonlat" if lonlat else "euclidean")
    points = kernel.embed(sites)

    if block is None and new is not None:
        block = matching_block(points, kernel.embed(new[:, columns]), folds)
    if block:
        splitter = SpatialFolds(folds, block, random_state=seed)
    else:
        splitter = KFold(folds, shuffle=True, random_state=seed)
    splits = list(splitter.split(points))
    few = math.ceil(folds * min(_PLENTY / len(y), 1))

    plainest = _plainest(kind, n_neighbors).set_params(
        kernel=kernel, site_columns=columns, mean=mean or "constant", per_axis=bool(per_axis)
    )
    options: dict[str, dict[str, Any]] = {}
    if block and kind is not Model.NORMING:
        options["parents that surround"] = {"surround": True}
    if mean is None:
        options["a linear mean"] = {"mean": "linear"}
    if per_axis is None and not lonlat and len(columns) > 1:
        options["a range an axis"] = {"per_axis": True}
    if nu is None:
        options["estimated ν"] = {"estimate_nu": True, "kernel": replace(kernel, nu=1.5)}
    chosen, held_out, table = _select(
        kind, plainest, options, X, y, splits=splits, few=few, seed=seed
    )

    names = [str(name) for name in given_names or [f"x{h + 1}" for h in range(X.shape[1])]]
    axes = [names[h] for h in columns]
    covariates = [name for name in names if name not in axes]
    panels = list(_pictures(axes, sites, {target: y, "held-out error": y - held_out.mean}))
    predictions = None
    if new is not None:
        centre, sd = chosen.predict(new, return_std=True, include_noise=True)
        predictions = pd.DataFrame(
            {"mean": centre, "sd": sd, "lower": centre - Z95 * sd, "upper": centre + Z95 * sd},
            index=new_rows,
        )
        panels += _pictures(axes, new[:, columns], {"prediction": centre, "its sd": sd})

    share, interval = _coverage(held_out.covered, points)
    scores = held_out.scores()
    verdict, reason = _judge(share, interval, rmse=scores["RMSE"])
    held = f"in cubes of side {block:.3g}" if block else "at random"
    note = chosen.diagnostics_["note"]
    check = Check(
        title=f"A spatial model of {target}",
        claim="The model's 95% prediction intervals cover 93% to 97% of held-out rows.",
        verdict=verdict,
        basis=Basis.SIMULATION,
        reason=reason,
        quantity="coverage",
        predicted=0.95,
        measured=share,
        interval=interval,
        table=table,
        notes=(f"In the fit, {note}.",) if note else (),
        setup={
            "Data": f"{len(y):,} rows of {target}, at sites ({', '.join(axes)})",
            **_describe(chosen, covariates=covariates, axes=axes, lonlat=lonlat),
            "Folds": f"{folds}, {held}; the options were chosen on {few} of them; seed {seed}",
        },
        settings={"model": " ".join(repr(chosen).split()), "rng": seed},
        findings={name: scores[name] for name in ("RMSE", "CRPS")},
        panels=tuple(panels),
    )
    return Fitted(chosen, check, predictions)


def _plainest(kind: Model, n_neighbors: int) -> NormingGP | NNGP:
    """Return the field that options are tried on: roughly tuned, and in its cheaper form."""
    tol = 0.5  # far below the error of the folds
    if kind is Model.NORMING:
        return NormingGP(n_parents=n_neighbors, tol=tol)
    return NNGP(n_neighbors=n_neighbors, latent=False, tol=tol)


def _select(
    kind: Model,
    plainest: NormingGP | NNGP,
    options: dict[str, dict[str, Any]],
    X: Floats,
    y: Floats,
    *,
    splits: list[tuple[Ints, Ints]],
    few: int,
    seed: int,
) -> tuple[Any, HeldOut, pd.DataFrame]:
    """Choose among the options on the first ``few`` splits, and score the choice on all.

    Returns the choice fitted to all the rows, its held-out predictions, and each trial's scores.
    """
    rough, held_out, trials = choose(plainest, options, X, y, splits[:few])
    chosen = clone(rough).set_params(tol=None)
    if kind is not Model.NORMING:
        chosen.set_params(latent=None)
    if kind is Model.NETWORK:
        columns = chosen.site_columns
        field = chosen.set_params(site_columns=None)
        chosen = SpatialRegressor(site_columns=columns, field=field, random_state=seed)
    chosen.fit(X, y)

    if kind is Model.NETWORK:
        held_out = HeldOut.of(chosen, X, y, splits)
    elif kind is Model.NNGP and chosen.latent_:  # a form that the trials did not have
        held_out = HeldOut.of(rough.set_params(latent=None), X, y, splits)
    else:
        held_out = held_out.joined(HeldOut.of(rough, X, y, splits[few:]))
    final = {"model": "chosen, on all folds", **held_out.scores(), "kept": ""}
    return chosen, held_out, pd.DataFrame([*trials, final])


def _coverage(covered: NDArray[np.bool_], points: Floats) -> tuple[float, Interval]:
    """Return the share of rows covered, and its 95% interval.

    Nearby rows are missed together. So the error is that between regions, if that is larger than
    the binomial one.
    """
    n = len(covered)
    share = float(covered.mean())
    leaves = neighbours.leaves(neighbours.plant(points))
    region = leaves * _REGIONS // max(leaves.max() + 1, _REGIONS)
    between = np.linalg.norm(np.bincount(region, covered - share)) / n
    binomial = math.sqrt(max(share * (1 - share), 0.95 * 0.05) / n)
    width = float(stdtrit(_REGIONS - 1, 0.975) * max(binomial, float(between)))
    return share, (max(share - width, 0), min(share + width, 1))


def _judge(share: float, interval: Interval, *, rmse: float) -> tuple[Verdict, str]:
    """Return the verdict on the coverage, and its reason."""
    low, high = interval
    least, most = _BAND
    finding = f"They cover {share:.1%}, and the 95% interval of that ({low:.1%} to {high:.1%})"
    error = f"The held-out RMSE is {rmse:.5g}."
    if least <= low and high <= most:
        return Verdict.SUPPORTED, f"{finding} lies inside the band. {error}"
    if high < least or low > most:
        return Verdict.CONTRADICTED, f"{finding} is clear of the band. {error}"
    remedy = "More rows would decide it."
    return Verdict.INCONCLUSIVE, f"{finding} crosses an edge of the band. {error} {remedy}"


def _pictures(axes: list[str], sites: Floats, layers: dict[str, Floats]) -> Iterator[Panel]:
    """Yield a map of each layer; or for sites on a line, a plot of up to 1000 of its values."""
    for name, values in layers.items():
        if sites.shape[1] > 1:
            trace = Trace.map(name, sites, values)
            ylabel = axes[1]
        else:
            step = len(values) // 1000 + 1
            trace = Trace("points", "measured", "", sites[::step, 0], values[::step])
            ylabel = name
        yield Panel(axes[0], ylabel, (trace,), xscale="linear", yscale="linear")


def _describe(
    model: Any, *, covariates: list[str], axes: list[str], lonlat: bool
) -> dict[str, str]:
    """Return the lines of the set-up that name the fitted model and give its estimates."""
    has_network = isinstance(model, SpatialRegressor)
    field = model.field_ if has_network else model
    form = field.diagnostics_.get("form", "latent")
    summary = f"{type(field).__name__} in the {form} form, {field.dag_.parents.shape[1]} parents"
    if lonlat:
        summary += ", lengths in km"
    if has_network:
        summary += f"; a {model.diagnostics_['model']} network as the trend"

    regressors = ["x", "y", "z"] if lonlat else axes
    if not has_network:
        regressors = [*covariates, *regressors]
    slopes = {f"coef_{k}": f"slope in {name}" for k, name in enumerate(regressors, 1)}
    estimates = []
    for name, (value, se) in field.summary().iterrows():
        estimate = f"{slopes.get(name, name.replace('_', ' '))} {value:.4g}"
        if se:
            estimate += f" ± {se:.2g}"
        estimates.append(estimate)
    return {"Model": summary, "Estimates": "; ".join(estimates)}
