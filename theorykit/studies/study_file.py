"""Study files: a rate check described in TOML. They are data, and nothing in one is executed."""

import dataclasses
import itertools
import re
import tomllib
from collections.abc import Collection
from fractions import Fraction
from importlib import import_module
from pathlib import Path
from typing import Any

from theorykit.core import arguments
from theorykit.core.errors import InputError, InputTypeError
from theorykit.core.estimator import Estimator
from theorykit.core.files import File, read_text
from theorykit.fields.kernels import Cauchy, FractionalGaussianNoise, SquaredExponential
from theorykit.fields.matern import Matern
from theorykit.functions.analysis.analyze import analyze
from theorykit.functions.classes import CompositionalClass
from theorykit.studies.learners import Scaling
from theorykit.studies.truths import MAX_TRUTHS, POOLED, Truths

MAX_BYTES = 100_000
MAX_CHECKS = 200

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
    "posterior", "log_power", "confidence_level", "seed", "budget",
)  # fmt: skip
_CLASS_KEYS = ("beta", "active", "dim", "widths", "domains", "constants")


def read_study(path: File) -> tuple[str, list[dict[str, Any]]]:
    """Return a study's title, and the arguments of `check_rate` for each check of its sweep."""
    text = re.sub(r"\r\n?", "\n", read_text(path, MAX_BYTES))
    try:
        study = _table("the study", _parse(text), ("truth", "estimator", "field", *_OPTIONS))
        return _sweep(study, Path(path).stem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError("values are nested too deeply") from None
    except ValueError as error:
        place = re.search(r"line (\d+)", str(error))
        if place is None:
            raise InputError(str(error)) from None
        line = text.split("\n")[int(place[1]) - 1].strip()
        raise InputError(f"{error}: {line[:80]}") from None


def _sweep(study: dict[str, Any], name: str) -> tuple[str, list[dict[str, Any]]]:
    """Cross the truths, the estimators and the noise levels."""
    axes = [
        study.pop(key, default)
        for key, default in (("truth", []), ("estimator", []), ("noise", 0.5))
    ]
    truths, estimators, noises = (axis if isinstance(axis, list) else [axis] for axis in axes)
    for key, axis in (
        ("the table [truth]", truths),
        ("the table [estimator]", estimators),
        ("noise", noises),
    ):
        if not axis:
            raise InputError(f"{key} is missing")
    count = len(truths) * len(estimators) * len(noises)
    arguments.whole("the number of checks in the sweep", count, most=MAX_CHECKS)
    seed, title = arguments.whole("seed", study.pop("seed", 0), least=0), study.get("title", name)
    if "field" in study:
        study |= _field(study.pop("field"))
    if "predicted" in study:
        study["predicted"] = arguments.number("predicted", study["predicted"])
    built = [_truth(table, seed) for table in truths]
    models = [(_estimator(table), _label(table, estimators)) for table in estimators]
    noises = [arguments.positive("noise", noise, or_zero=True) for noise in noises]
    sweep = []
    for f, (estimator, label), noise in itertools.product(built, models, noises):
        sweep.append(study | {"f": f, "estimator": estimator, "noise": noise, "rng": seed})
        if count > 1:
            level = f", noise {noise:g}" if len(noises) > 1 else ""
            sweep[-1]["title"] = f"{label} on {Truths.of(f, None, seed).summary}{level}"
    return title, sweep


def _label(table: dict[str, Any], tables: list[dict[str, Any]]) -> str:
    """Name an estimator, with the parameters that set it apart from others of its kind."""
    kin = [other for other in tables if other.get("name") == table["name"]]
    own = [f"{k} = {v}" for k, v in table.items() if any(other.get(k) != v for other in kin)]
    if not own:
        return str(table["name"])
    return f"{table['name']} ({', '.join(own)})".replace("'", "")


def _table(name: str, value: Any, keys: Collection[str] | None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputTypeError(f"{name} must be a table of keys, got {value!r}")
    for key in value if keys else ():
        if keys and key not in keys and key in _OPTIONS:
            raise InputError(f"{key} is under {name}; move it above the first table")
        arguments.one_of(f"key in {name}:", key, keys or ())
    return dict(value)


def _truth(value: Any, seed: int) -> Any:
    if "formula" in _table("[truth]", value, None):
        keys = ("formula", "domain", "dim", "unknown")
        return analyze(**_table("[truth] with a formula", value, keys), rng=seed)
    truth = _table("[truth]", value, (*_CLASS_KEYS, "family", "members", "formula"))
    if "beta" not in truth:
        raise InputError(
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
    for parameter in dataclasses.fields(kind):
        if parameter.default is dataclasses.MISSING and parameter.name not in given:
            raise InputError(f"[field] needs {parameter.name} for the kernel {given['kernel']!r}")
    kernel = kind(**{key: given[key] for key in parameters if key in given})
    return {"field": kernel} | {key: given[key] for key in _SITE_KEYS if key in given}


def _estimator(value: Any) -> Any:
    name = _table("[estimator]", value, None).get("name")
    if name is None:
        raise InputError(f"[estimator] needs a name, one of {', '.join(ESTIMATORS)}")
    module, _, kind = ESTIMATORS[arguments.one_of("estimator", name, ESTIMATORS)].rpartition(".")
    estimator = getattr(import_module(module), kind)()
    parameters = _table("[estimator]", value, ("name", *estimator.get_params()))
    del parameters["name"]
    if isinstance(estimator, Estimator) and "kernel" in parameters:
        kernel = _table("kernel", parameters["kernel"], ("nu", "length_scale", "variance"))
        parameters["kernel"] = Matern(**kernel)
    if "random_state" in parameters:
        state = parameters["random_state"]
        parameters["random_state"] = arguments.whole("random_state", state, least=0, most=2**32 - 1)
    laws = {}
    for key in [key for key, given in parameters.items() if isinstance(given, dict)]:
        law = _table(key, parameters.pop(key), ("times", "power"))
        exponent = arguments.number("power", law.get("power"))
        if not -4 <= exponent <= 4:
            raise InputError(f"power must be from −4 to 4, got {law['power']}")
        power = Fraction(exponent).limit_denominator(10**6)
        laws[key] = arguments.positive("times", law.get("times", 1), most=1e100), power
    estimator.set_params(**parameters)
    if isinstance(estimator, Estimator):
        estimator.check_parameters()
    return Scaling(estimator, laws) if laws else estimator
