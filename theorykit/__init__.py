"""Find out whether a convergence rate, bound or condition really holds.

Names load on first use, so importing the package is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from theorykit import bounds as bounds
    from theorykit.approx.flat_limit import check_flat_limit as check_flat_limit
    from theorykit.approx.interpolation import check_interpolation as check_interpolation
    from theorykit.approx.kriging import kriging_weights as kriging_weights
    from theorykit.approx.lagrange import interpolation_weights as interpolation_weights
    from theorykit.approx.lagrange import is_unisolvent as is_unisolvent
    from theorykit.approx.norming import norming_constant as norming_constant
    from theorykit.approx.norming import parent_norming_constants as parent_norming_constants
    from theorykit.approx.polynomials import corner_set as corner_set
    from theorykit.approx.polynomials import vandermonde as vandermonde
    from theorykit.approx.relu.check import check_approximation as check_approximation
    from theorykit.approx.relu.composed import relu_approximation as relu_approximation
    from theorykit.approx.relu.gadgets import relu_hats as relu_hats
    from theorykit.approx.relu.gadgets import relu_monomials as relu_monomials
    from theorykit.approx.relu.gadgets import relu_product as relu_product
    from theorykit.approx.relu.network import Network as Network
    from theorykit.bounds.dependence import check_dependence as check_dependence
    from theorykit.claims.catalogue import verify as verify
    from theorykit.core.errors import InputError as InputError
    from theorykit.evidence.balance import balance as balance
    from theorykit.evidence.check import Basis as Basis
    from theorykit.evidence.check import Check as Check
    from theorykit.evidence.check import Verdict as Verdict
    from theorykit.evidence.rate import Rate as Rate
    from theorykit.evidence.slope import check_slope as check_slope
    from theorykit.fields.kernels import Cauchy as Cauchy
    from theorykit.fields.kernels import FractionalGaussianNoise as FractionalGaussianNoise
    from theorykit.fields.kernels import SquaredExponential as SquaredExponential
    from theorykit.fields.matern import Matern as Matern
    from theorykit.fields.simulation import sample_field as sample_field
    from theorykit.fields.sites import Grid as Grid
    from theorykit.fields.spectrum import Spectrum as Spectrum
    from theorykit.fields.spectrum import spectrum as spectrum
    from theorykit.functions.classes import CompositionalClass as CompositionalClass
    from theorykit.functions.classes import Holder as Holder
    from theorykit.functions.composition import CompositionalFunction as CompositionalFunction
    from theorykit.functions.composition import Layer as Layer
    from theorykit.functions.composition import compose as compose
    from theorykit.functions.formulas.analysis import analyze as analyze
    from theorykit.functions.formulas.formula import Formula as Formula
    from theorykit.functions.formulas.norms import holder_norm as holder_norm
    from theorykit.functions.smoothness import check_smoothness as check_smoothness
    from theorykit.gp.deep.vecchia import DeepVecchiaGP as DeepVecchiaGP
    from theorykit.gp.deep.warped import WarpedGP as WarpedGP
    from theorykit.gp.exact import ExactGP as ExactGP
    from theorykit.gp.nngp import NNGP as NNGP
    from theorykit.gp.norming import NormingGP as NormingGP
    from theorykit.gp.scalable.experts import MixtureOfExperts as MixtureOfExperts
    from theorykit.gp.scalable.experts import ProductOfExperts as ProductOfExperts
    from theorykit.gp.scalable.iterative import IterativeGP as IterativeGP
    from theorykit.gp.scalable.variational import VariationalGP as VariationalGP
    from theorykit.gp.vecchia.norming_dag import NormingDAG as NormingDAG
    from theorykit.networks.sparse_relu import SparseReLU as SparseReLU
    from theorykit.reporting.exports import export as export
    from theorykit.reporting.exports import overview as overview
    from theorykit.reporting.pdf import report as report
    from theorykit.running.store import load as load
    from theorykit.spatial.folds import SpatialFolds as SpatialFolds
    from theorykit.spatial.gam import GAM as GAM
    from theorykit.spatial.nadaraya_watson import NadarayaWatson as NadarayaWatson
    from theorykit.spatial.regressor import SpatialRegressor as SpatialRegressor
    from theorykit.spatial.svc import GPSVC as GPSVC
    from theorykit.studies.comparison import SpatialDesign as SpatialDesign
    from theorykit.studies.comparison import compare as compare
    from theorykit.studies.fitting import fit_spatial as fit_spatial
    from theorykit.studies.inequality import check_bound as check_bound
    from theorykit.studies.rate import check_rate as check_rate

_EXPORTS = {
    "approx.flat_limit": ["check_flat_limit"],
    "approx.interpolation": ["check_interpolation"],
    "approx.kriging": ["kriging_weights"],
    "approx.lagrange": ["interpolation_weights", "is_unisolvent"],
    "approx.norming": ["norming_constant", "parent_norming_constants"],
    "approx.polynomials": ["corner_set", "vandermonde"],
    "approx.relu.check": ["check_approximation"],
    "approx.relu.composed": ["relu_approximation"],
    "approx.relu.gadgets": ["relu_hats", "relu_monomials", "relu_product"],
    "approx.relu.network": ["Network"],
    "bounds.dependence": ["check_dependence"],
    "claims.catalogue": ["verify"],
    "core.errors": ["InputError"],
    "evidence.balance": ["balance"],
    "evidence.check": ["Basis", "Check", "Verdict"],
    "evidence.rate": ["Rate"],
    "evidence.slope": ["check_slope"],
    "fields.kernels": ["Cauchy", "FractionalGaussianNoise", "SquaredExponential"],
    "fields.matern": ["Matern"],
    "fields.simulation": ["sample_field"],
    "fields.sites": ["Grid"],
    "fields.spectrum": ["Spectrum", "spectrum"],
    "functions.classes": ["CompositionalClass", "Holder"],
    "functions.composition": ["CompositionalFunction", "Layer", "compose"],
    "functions.formulas.analysis": ["analyze"],
    "functions.formulas.formula": ["Formula"],
    "functions.formulas.norms": ["holder_norm"],
    "functions.smoothness": ["check_smoothness"],
    "gp.deep.vecchia": ["DeepVecchiaGP"],
    "gp.deep.warped": ["WarpedGP"],
    "gp.scalable.experts": ["MixtureOfExperts", "ProductOfExperts"],
    "gp.scalable.iterative": ["IterativeGP"],
    "gp.scalable.variational": ["VariationalGP"],
    "gp.exact": ["ExactGP"],
    "gp.nngp": ["NNGP"],
    "gp.norming": ["NormingGP"],
    "gp.vecchia.norming_dag": ["NormingDAG"],
    "networks.sparse_relu": ["SparseReLU"],
    "reporting.exports": ["export", "overview"],
    "reporting.pdf": ["report"],
    "spatial.folds": ["SpatialFolds"],
    "spatial.gam": ["GAM"],
    "spatial.nadaraya_watson": ["NadarayaWatson"],
    "spatial.regressor": ["SpatialRegressor"],
    "spatial.svc": ["GPSVC"],
    "studies.comparison": ["SpatialDesign", "compare"],
    "studies.fitting": ["fit_spatial"],
    "studies.inequality": ["check_bound"],
    "studies.rate": ["check_rate"],
    "running.store": ["load"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted([*_HOMES, "bounds"])


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("theorykit")
    if name == "bounds":
        return import_module("theorykit.bounds")
    if name not in _HOMES:
        raise AttributeError(f"module 'theorykit' has no attribute {name!r}")
    return getattr(import_module(f"theorykit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
