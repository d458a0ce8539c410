"""Study files: a rate check described in TOML. They are data, and nothing in one is executed."""

import dataclasses
import os
import tomllib
from collections.abc import Collection
from importlib import import_module
from typing import Any

from theorykit.core import arguments
from theorykit.core.estimator import Estimator
from theorykit.core.files import read_text
from theorykit.fields.kernels import Cauchy, FractionalGaussianNoise, SquaredExponential
from theorykit.fields.matern import Matern
from theorykit.functions.classes import CompositionalClass
from theorykit.functions.formulas.analysis import analyze
from theorykit.studies.truths import MAX_TRUTHS, POOLED

MAX_BYTES = 100_000

ESTIMATORS = {
    "norming-gp": "theorykit.gp.norming.NormingGP",
    "nngp": "theorykit.gp.nngp.NNGP",
    "exact-gp": "theorykit.gp.exact.ExactGP",
    "deep-vecchia-gp": "theorykit.gp.deep.vecchia.DeepVecchiaGP",
    "warped-gp": "theorykit.gp.deep.warped.WarpedGP",
    "mixture-of-experts": "theorykit.gp.scalable.experts.MixtureOfExperts",
    "product-of-experts": "theorykit.gp.scalable.experts.ProductOfExperts",
    "iterative-gp": "theorykit.gp.scalable.iterative.IterativeGP",
    "variational-gp": "theorykit.gp.scalable.variational.VariationalGP",
    "sparse-relu": "theorykit.networks.sparse_relu.SparseReLU",
    "nadaraya-watson": "theorykit.spatial.nadaraya_watson.NadarayaWatson",
    "gam": "theorykit.spatial.gam.GAM",
    "linear": "sklearn.linear_model.LinearRegression",
    "ridge": "sklearn.linear_model.Ridge",
    "lasso": "sklearn.linear_model.Lasso",
    "kernel-ridge": "sklearn.kernel_ridge.KernelRidge",
    "svr": "sklearn.svm.SVR",
    "knn": "sklearn.neighbors.KNeighborsRegressor",
    "decision-tree": "sklearn.tree.DecisionTreeRegressor",
    "random-forest": "sklearn.ensemble.RandomForestRegressor",
    "extra-trees": "sklearn.ensemble.ExtraTreesRegressor",
    "gradient-boosting": "sklearn.ensemble.HistGradientBoostingRegressor",
    "mlp": "sklearn.neural_network.MLPRegressor",
}
KERNELS: dict[str, Any] = {
    "matern": Matern,
    "squared-exponential": SquaredExponential,
    "cauchy": Cauchy,
    "fractional-gaussian-noise": FractionalGaussianNoise,
}
_SITE_KEYS = ("domain", "scale", "covariates", "site_dim")
_OPTIONS = (
    "title", "noise", "sizes", "replicates", "design", "risk", "predicted", "tolerance", "bound",
    "posterior", "log_power", "confidence_level", "seed",
)  # fmt: skip
_CLASS_KEYS = ("beta", "active", "dim", "widths", "domains", "constants")


def read_study(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the arguments of `check_rate` that a study file describes."""
    text = read_text(path, MAX_BYTES)
    try:
        study = _table("the study", tomllib.loads(text), ("truth", "estimator", "field", *_OPTIONS))
        for name in ("truth", "estimator"):
            if name not in study:
                raise ValueError(f"the table [{name}] is missing")
        seed = arguments.whole("seed", study.pop("seed", 0), least=0)
        if "field" in study:
            study |= _field(study.pop("field"))
        estimator = _estimator(study.pop("estimator"))
        return {"f": _truth(study.pop("truth"), seed), "estimator": estimator, "rng": seed} | study
    except RecursionError:
        raise ValueError(f"{path}: values are nested too deeply") from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from None


def _table(name: str, value: Any, keys: Collection[str] | None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise TypeError(f"{name} must be a table of keys, got {value!r}")
    for key in value if keys else ():
        if keys and key not in keys and key in _OPTIONS:
            raise ValueError(f"{key} is under {name}; move it above the first table")
        arguments.one_of(f"key in {name}:", key, keys or ())
    return dict(value)


def _truth(value: Any, seed: int) -> Any:
    if "formula" in _table("[truth]", value, None):
        keys = ("formula", "domain", "dim", "unknown")
        return analyze(**_table("[truth] with a formula", value, keys), rng=seed)
    truth = _table("[truth]", value, (*_CLASS_KEYS, "family", "members", "formula"))
    if "beta" not in truth:
        raise ValueError(
            '[truth] needs a class or a formula, such as beta = [1] or formula = "x1^2"'
        )
    family, members = truth.pop("family", None), truth.pop("members", None)
    if not isinstance(truth["beta"], list):
        truth["beta"] = [truth["beta"]]
    if not isinstance(truth.setdefault("active", truth.get("dim", 1)), list):
        truth["active"] = [truth["active"]]
    cls = CompositionalClass(**truth)
    if family is None and members is None:
        return cls
    count = arguments.whole("members", POOLED if members is None else members, most=MAX_TRUTHS)
    return [
        cls.sample(POOLED * seed + j, "fourier" if family is None else family) for j in range(count)
    ]


def _field(value: Any) -> dict[str, Any]:
    kind = KERNELS[
        arguments.one_of("kernel", _table("[field]", value, None).get("kernel", "matern"), KERNELS)
    ]
    parameters = [parameter.name for parameter in dataclasses.fields(kind)]
    given = _table("[field]", value, ("kernel", *parameters, *_SITE_KEYS))
    kernel = kind(**{key: given[key] for key in parameters if key in given})
    return {"field": kernel} | {key: given[key] for key in _SITE_KEYS if key in given}


def _estimator(value: Any) -> Any:
    name = _table("[estimator]", value, None).get("name")
    if name is None:
        raise ValueError(f"[estimator] needs a name, one of {', '.join(ESTIMATORS)}")
    module, _, kind = ESTIMATORS[arguments.one_of("estimator", name, ESTIMATORS)].rpartition(".")
    estimator = getattr(import_module(module), kind)()
    parameters = _table("[estimator]", value, ("name", *estimator.get_params()))
    del parameters["name"]
    if isinstance(estimator, Estimator) and "kernel" in parameters:
        kernel = _table("kernel", parameters["kernel"], ("nu", "length_scale", "variance"))
        parameters["kernel"] = Matern(**kernel)
    return estimator.set_params(**parameters)
