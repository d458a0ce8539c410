"""Choose a spatial model for real data by cross-validation, and check its intervals."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit
from sklearn.base import clone
from sklearn.model_selection import KFold

from theorykit.core import arguments, labels
from theorykit.core.arguments import Floats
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

MODELS = ("nngp", "norming", "network")
_BAND = 0.93, 0.97
_REGIONS = 32
_PLENTY = 20_000  # held-out rows, which are enough to choose on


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
    X, seed = arguments.points("X", X), arguments.seed(rng)
    y = arguments.vector("y", arguments.finite("y", y), len(X))
    new = None if new is None else arguments.points("new", new, X.shape[1])
    folds = arguments.whole("folds", folds, least=2, most=100)
    arguments.whole(f"the number of rows, for {folds} folds,", len(X), least=max(2 * folds, 10))
    arguments.one_of("model", model, MODELS)
    lonlat = arguments.flag("lonlat", lonlat)
    columns = labels.site_positions(site_columns, X.shape[1], given_names, lonlat=lonlat)
    sites = X[:, columns]
    kernel = Matern(0.5 if nu is None else nu, metric="lonlat" if lonlat else "euclidean")
    points = kernel.embed(sites)

    if block is None and new is not None:
        block = matching_block(points, kernel.embed(new[:, columns]), folds)
    rows_alone = KFold(folds, shuffle=True, random_state=seed)
    splitter = SpatialFolds(folds, block, random_state=seed) if block else rows_alone
    splits = list(splitter.split(points))
    few = math.ceil(folds * min(_PLENTY / len(y), 1))

    options: dict[str, dict[str, Any]] = {}
    if block and model != "norming":
        options["parents that surround"] = {"surround": True}
    if mean is None:
        options["a linear mean"] = {"mean": "linear"}
    if per_axis is None and not lonlat and len(columns) > 1:
        options["a range an axis"] = {"per_axis": True}
    if nu is None:
        options["estimated ν"] = {"estimate_nu": True, "kernel": replace(kernel, nu=1.5)}
    gp = NormingGP(n_parents=n_neighbors) if model == "norming" else NNGP(n_neighbors=n_neighbors)
    gp.set_params(kernel=kernel, site_columns=columns, mean=mean or "constant")
    gp.set_params(per_axis=bool(per_axis), tol=0.5)  # far below the error of the folds
    quick = {} if model == "norming" else {"latent": False}  # enough to choose options by
    gp, held_out, rows = choose(gp.set_params(**quick), options, X, y, splits[:few])
    chosen = clone(gp).set_params(tol=None, **dict.fromkeys(quick))
    if model == "network":
        field = chosen.set_params(site_columns=None)
        chosen = SpatialRegressor(site_columns=columns, field=field, random_state=seed)
    chosen.fit(X, y)
    if model == "network" or getattr(chosen, "latent_", False):
        other = chosen if model == "network" else gp.set_params(latent=None)
        held_out = HeldOut.of(other, X, y, splits)
    else:
        held_out = held_out.joined(HeldOut.of(gp, X, y, splits[few:]))
    table = pd.DataFrame(
        [*rows, {"model": "chosen, on all folds", **held_out.scores(), "kept": ""}]
    )

    names = [str(name) for name in given_names or [f"x{h + 1}" for h in range(X.shape[1])]]
    axes, predictions = [names[h] for h in columns], None
    panels = [*_pictures(axes, sites, {target: y, "held-out error": y - held_out.mean})]
    if new is not None:
        centre, sd = chosen.predict(new, return_std=True, include_noise=True)
        ends = {"lower": centre - Z95 * sd, "upper": centre + Z95 * sd}
        predictions = pd.DataFrame({"mean": centre, "sd": sd, **ends}, index=new_rows)
        panels += _pictures(axes, new[:, columns], {"prediction": centre, "its sd": sd})
    held = f"in cubes of side {block:.3g}" if block else "at random"
    setup = {
        "Data": f"{len(y):,} rows of {target}, at sites ({', '.join(axes)})",
        **_describe(chosen, [name for name in names if name not in axes], axes, lonlat),
        "Folds": f"{folds}, {held}; the options were chosen on {few} of them; seed {seed}",
    }
    check = _conclude(held_out.covered, points, table, target, setup, panels, chosen, seed)
    return Fitted(chosen, check, predictions)


def _pictures(axes: list[str], sites: Floats, layers: dict[str, Floats]) -> Iterator[Panel]:
    for name, values in layers.items():
        if sites.shape[1] > 1:
            yield Panel(axes[0], axes[1], (Trace.map(name, sites, values),), "linear", "linear")
        else:
            step = len(values) // 1000 + 1
            points = Trace("points", "measured", "", sites[::step, 0], values[::step])
            yield Panel(axes[0], name, (points,), "linear", "linear")


def _describe(model: Any, covariates: list[str], axes: list[str], lonlat: bool) -> dict[str, str]:
    network = isinstance(model, SpatialRegressor)
    field = model.field_ if network else model
    slopes = [*([] if network else covariates), *(["x", "y", "z"] if lonlat else axes)]
    words = {f"coef_{k + 1}": f"slope in {name}" for k, name in enumerate(slopes)}
    estimates = (
        f"{words.get(name) or name.replace('_', ' ')} {value:.4g}" + f" ± {se:.2g}" * bool(se)
        for name, (value, se) in field.summary().iterrows()
    )
    form = field.diagnostics_.get("form", "latent")
    trend = f"; a {model.diagnostics_['model']} network as the trend" if network else ""
    return {
        "Model": f"{type(field).__name__} in the {form} form, {field.dag_.parents.shape[1]} parents"
        + ", lengths in km" * lonlat + trend,
        "Estimates": "; ".join(estimates),
    }  # fmt: skip


def _conclude(
    covered: np.ndarray, points: Floats, table: pd.DataFrame, target: str, setup: dict[str, str],
    panels: list[Panel], model: Any, seed: int,
) -> Check:  # fmt: skip
    """Judge the coverage. Its error is the larger of the binomial one and that between regions."""
    share, n, final = float(covered.mean()), len(covered), table.iloc[-1]
    leaves = neighbours.leaves(neighbours.plant(points))
    region = leaves * _REGIONS // max(leaves.max() + 1, _REGIONS)
    between = np.linalg.norm(np.bincount(region, covered - share)) / n
    binomial = math.sqrt(max(share * (1 - share), 0.95 * 0.05) / n)
    width = float(stdtrit(_REGIONS - 1, 0.975) * max(binomial, float(between)))
    low, high = max(share - width, 0), min(share + width, 1)
    verdict, where = Verdict.INCONCLUSIVE, "crosses an edge of"
    if _BAND[0] <= low and high <= _BAND[1]:
        verdict, where = Verdict.SUPPORTED, "lies inside"
    elif high < _BAND[0] or low > _BAND[1]:
        verdict, where = Verdict.CONTRADICTED, "is clear of"
    return Check(
        title=f"A spatial model of {target}",
        claim="The model's 95% prediction intervals cover 93% to 97% of held-out rows.",
        verdict=verdict,
        basis=Basis.SIMULATION,
        reason=f"They cover {share:.1%}, and the 95% interval of that ({low:.1%} to {high:.1%}) "
        f"{where} the band. The held-out RMSE is {final['RMSE']:.5g}."
        + " More rows would decide it."
        * (verdict == Verdict.INCONCLUSIVE),
        quantity="coverage",
        predicted=0.95,
        measured=share,
        interval=(low, high),
        table=table,
        notes=tuple(f"In the fit, {note}." for note in [model.diagnostics_["note"]] if note),
        setup=setup,
        settings={"model": " ".join(repr(model).split()), "rng": seed},
        findings={name: float(final[name]) for name in ("RMSE", "CRPS")},
        panels=tuple(panels),
    )
