"""Study files: a rate check described in TOML. They are data, and nothing in one is executed."""

import dataclasses
import itertools
import pkgutil
import re
import tomllib
from collections.abc import Collection
from fractions import Fraction
from pathlib import Path
from typing import Any

from scipy import stats

from theorykit.core import arguments
from theorykit.core.errors import InputError, InputTypeError
from theorykit.core.estimator import Estimator
from theorykit.core.files import File, read_text
from theorykit.fields.kernels import Cauchy, FractionalGaussianNoise, SquaredExponential
from theorykit.fields.matern import Matern
from theorykit.functions.analysis.analyze import analyze
from theorykit.functions.classes import CompositionalClass
from theorykit.studies.losses import NamedLoss
from theorykit.studies.methods import Scaling
from theorykit.studies.noise_laws import AddedNoise, read_noise
from theorykit.studies.truths import MAX_TRUTHS, POOLED, Truths

MAX_BYTES = 100_000
MAX_CHECKS = 200

#: All that a study file can name. Each is imported only if it is used.
ESTIMATORS = {
    "norming-gp": "theorykit:NormingGP",
    "nngp": "theorykit:NNGP",
    "exact-gp": "theorykit:ExactGP",
    "deep-vecchia-gp": "theorykit:DeepVecchiaGP",
    "warped-gp": "theorykit:WarpedGP",
    "mixture-of-experts": "theorykit:MixtureOfExperts",
    "product-of-experts": "theorykit:ProductOfExperts",
    "iterative-gp": "theorykit:IterativeGP",
    "variational-gp": "theorykit:VariationalGP",
    "sparse-relu": "theorykit:SparseReLU",
    "nadaraya-watson": "theorykit:NadarayaWatson",
    "local-polynomial": "theorykit:LocalPolynomial",
    "gam": "theorykit:GAM",
    "linear": "sklearn.linear_model:LinearRegression",
    "ridge": "sklearn.linear_model:Ridge",
    "lasso": "sklearn.linear_model:Lasso",
    "kernel-ridge": "sklearn.kernel_ridge:KernelRidge",
    "svr": "sklearn.svm:SVR",
    "knn": "sklearn.neighbors:KNeighborsRegressor",
    "decision-tree": "sklearn.tree:DecisionTreeRegressor",
    "random-forest": "sklearn.ensemble:RandomForestRegressor",
    "extra-trees": "sklearn.ensemble:ExtraTreesRegressor",
    "gradient-boosting": "sklearn.ensemble:HistGradientBoostingRegressor",
    "mlp": "sklearn.neural_network:MLPRegressor",
}
KERNELS: dict[str, Any] = {
    "matern": Matern,
    "squared-exponential": SquaredExponential,
    "cauchy": Cauchy,
    "fractional-gaussian-noise": FractionalGaussianNoise,
}
#: The families of `scipy.stats` that a study file can name. All are quick to draw from.
DISTRIBUTIONS = (
    "norm",
    "t",
    "laplace",
    "logistic",
    "gennorm",
    "skewnorm",
    "uniform",
    "triang",
    "beta",
    "truncnorm",
    "truncexpon",
    "expon",
    "gamma",
    "lognorm",
    "pareto",
)
_SITE_KEYS = ("domain", "scale", "covariates", "site_dim")
_OPTIONS = (
    "title",
    "noise",
    "loss",
    "sizes",
    "replicates",
    "design",
    "risk",
    "predicted",
    "tolerance",
    "bound",
    "posterior",
    "log_power",
    "confidence_level",
    "seed",
    "budget",
)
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
    """Cross the truths, the estimators and the noises."""
    truths = _take_list(study, "truth", default=[], called="the table [truth]")
    estimators = _take_list(study, "estimator", default=[], called="the table [estimator]")
    noises = _take_list(study, "noise", default=0.5, called="noise")
    count = len(truths) * len(estimators) * len(noises)
    arguments.whole("the number of checks in the sweep", count, most=MAX_CHECKS)
    seed = arguments.whole("seed", study.pop("seed", 0), least=0)
    if "field" in study:
        study |= _field(study.pop("field"))
    if "loss" in study:
        arguments.member("loss", study["loss"], NamedLoss)
    if isinstance(study.get("design"), dict):
        study["design"] = _distribution("design", study["design"])
    if "predicted" in study:
        study["predicted"] = arguments.number("predicted", study["predicted"])
    built = [_truth(table, seed) for table in truths]
    models = [(_estimator(table), _label(table, estimators)) for table in estimators]
    noises = list(map(_noise, noises))
    sweep = []
    for f, (estimator, label), (noise, noise_label) in itertools.product(built, models, noises):
        options = study | {"f": f, "estimator": estimator, "noise": noise, "rng": seed}
        if count > 1:
            level = f", noise {noise_label}" if len(noises) > 1 else ""
            options["title"] = f"{label} on {Truths.of(f, None, seed).summary}{level}"
        sweep.append(options)
    return study.get("title", name), sweep


def _noise(value: Any) -> tuple[Any, str]:
    """Return the standard deviation or the distribution that a noise describes, and its label."""
    if isinstance(value, dict):
        value = _distribution("noise", value)
    noise = read_noise(value)
    return value, str(noise.given) if isinstance(noise, AddedNoise) else f"{value:g}"


def _distribution(role: str, table: dict[str, Any]) -> Any:
    """Return the SciPy distribution that a table describes."""
    if "distribution" not in table:
        raise InputError(f"{role} needs a distribution, one of {', '.join(DISTRIBUTIONS)}")
    name = arguments.one_of("distribution", table["distribution"], DISTRIBUTIONS)
    family = getattr(stats, name)
    shapes = family.shapes.split(", ") if family.shapes else []
    given = _table(role, table, ("distribution", *shapes, "loc", "scale"))
    del given["distribution"]
    for shape in shapes:
        if shape not in given:
            raise InputError(f"{role} needs {shape} for the distribution {name!r}")
    return family(**{key: float(arguments.number(key, value)) for key, value in given.items()})


def _take_list(study: dict[str, Any], key: str, *, default: Any, called: str) -> list[Any]:
    """Remove one axis of the sweep from the study, and return its values."""
    values = _as_list(study.pop(key, default))
    if not values:
        raise InputError(f"{called} is missing")
    return values


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _label(table: dict[str, Any], tables: list[dict[str, Any]]) -> str:
    """Name an estimator, with the parameters that set it apart from others of its kind."""
    kin = [other for other in tables if other.get("name") == table["name"]]
    own = [f"{k} = {v}" for k, v in table.items() if any(other.get(k) != v for other in kin)]
    if not own:
        return str(table["name"])
    return f"{table['name']} ({', '.join(own)})".replace("'", "")


def _table(name: str, value: Any, keys: Collection[str] | None = None) -> dict[str, Any]:
    """Return a copy of a TOML table. If ``keys`` are given, it may have no others."""
    if not isinstance(value, dict):
        raise InputTypeError(f"{name} must be a table of keys, got {value!r}")
    if keys is not None:
        for key in value:
            if key not in keys and key in _OPTIONS:
                raise InputError(f"{key} is under {name}; move it above the first table")
            arguments.one_of(f"key in {name}:", key, keys)
    return dict(value)


def _truth(value: Any, seed: int) -> Any:
    """Return the formula, the class or the members of a class that a [truth] describes."""
    if "formula" in _table("[truth]", value):
        keys = ("formula", "domain", "dim", "unknown")
        return analyze(**_table("[truth] with a formula", value, keys), rng=seed)
    truth = _table("[truth]", value, (*_CLASS_KEYS, "family", "members", "formula"))
    if "beta" not in truth:
        raise InputError(
            '[truth] needs a class or a formula, such as beta = [1] or formula = "x1^2"'
        )
    family = truth.pop("family", None)
    members = truth.pop("members", None)
    truth["beta"] = _as_list(truth["beta"])
    truth["active"] = _as_list(truth.get("active", truth.get("dim", 1)))
    cls = CompositionalClass(**truth)
    if family is None and members is None:
        return cls
    count = arguments.whole("members", POOLED if members is None else members, most=MAX_TRUTHS)
    if family is None:
        family = "fourier"
    return [cls.sample(POOLED * seed + j, family) for j in range(count)]


def _field(value: Any) -> dict[str, Any]:
    """Return the arguments of `check_rate` that a [field] describes."""
    name = _table("[field]", value).get("kernel", "matern")
    kind = KERNELS[arguments.one_of("kernel", name, KERNELS)]
    parameters = [parameter.name for parameter in dataclasses.fields(kind)]
    given = _table("[field]", value, ("kernel", *parameters, *_SITE_KEYS))
    for parameter in dataclasses.fields(kind):
        if parameter.default is dataclasses.MISSING and parameter.name not in given:
            raise InputError(f"[field] needs {parameter.name} for the kernel {given['kernel']!r}")
    kernel = kind(**{key: given[key] for key in parameters if key in given})
    return {"field": kernel} | {key: given[key] for key in _SITE_KEYS if key in given}


def _estimator(value: Any) -> Any:
    """Return what an [estimator] describes: an estimator, or a factory if it changes with n."""
    name = _table("[estimator]", value).get("name")
    if name is None:
        raise InputError(f"[estimator] needs a name, one of {', '.join(ESTIMATORS)}")
    kind = pkgutil.resolve_name(ESTIMATORS[arguments.one_of("estimator", name, ESTIMATORS)])
    estimator = kind()
    parameters = _table("[estimator]", value, ("name", *estimator.get_params()))
    del parameters["name"]
    if isinstance(estimator, Estimator) and "kernel" in parameters:
        kernel = _table("kernel", parameters["kernel"], ("nu", "length_scale", "variance"))
        parameters["kernel"] = Matern(**kernel)
    if "random_state" in parameters:
        state = parameters["random_state"]
        parameters["random_state"] = arguments.whole("random_state", state, least=0, most=2**32 - 1)
    growing = [key for key, given in parameters.items() if isinstance(given, dict)]
    laws = {key: _power_law(key, parameters.pop(key)) for key in growing}
    estimator.set_params(**parameters)
    if isinstance(estimator, Estimator):
        estimator.check_parameters()
    return Scaling(estimator, laws) if laws else estimator


def _power_law(name: str, value: Any) -> tuple[float, Fraction]:
    """Return the factor and the exponent of a parameter that is ``times``·n^``power``."""
    law = _table(name, value, ("times", "power"))
    power = arguments.number("power", law.get("power"))
    if not -4 <= power <= 4:
        raise InputError(f"power must be from −4 to 4, got {law['power']}")
    times = arguments.positive("times", law.get("times", 1), most=1e100)
    return times, Fraction(power).limit_denominator(10**6)
