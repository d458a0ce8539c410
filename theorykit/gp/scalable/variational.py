"""Titsias's variational approximation, with inducing points or spectral features."""

import math
from dataclasses import dataclass

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.labels import Columns
from theorykit.fields.matern import Matern
from theorykit.gp.base import GaussianProcess
from theorykit.gp.docstrings import with_shared_sections
from theorykit.gp.inference.estimate import Estimate, Report
from theorykit.gp.inference.model import Model
from theorykit.gp.inference.solver import LatticeSolver, Solver
from theorykit.gp.scalable.low_rank import LowRankModel

MAX_FEATURES = 5000
_POINTS_A_FEATURE = {"points": 1, "spectral": 4}


@with_shared_sections
class VariationalGP(GaussianProcess):
    """The best posterior that sees the data through a few features of the process.

    Parameters
    ----------
    $parameters
    n_features
        By default 4√n. The rate needs about n^(d/(2β + d)).
    features
        ``"points"``: its values at the first sites in maximin order. ``"spectral"``: the leading
        eigenvectors of the covariance matrix, found through four times as many such points.

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 400)[:, None]
    >>> VariationalGP(n_features=20).fit(X, np.sin(6 * X[:, 0])).predict([[0.25]]).round(2)
    array([1.])
    """

    shares_work = True

    def __init__(
        self,
        kernel: Matern | None = None,
        noise_variance: float | None = None,
        mean: str = "constant",
        tune: bool | str = True,
        n_features: int | None = None,
        *,
        features: str = "points",
        site_columns: Columns | None = None,
        beta: float | None = None,
        tol: float | None = None,
    ) -> None:
        super().__init__(
            kernel=kernel,
            noise_variance=noise_variance,
            mean=mean,
            tune=tune,
            site_columns=site_columns,
            beta=beta,
            tol=tol,
        )
        self.n_features = n_features
        self.features = features

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return 2**7, 2**13

    def _solver(self) -> Solver:
        features = arguments.one_of("features", self.features, _POINTS_A_FEATURE)
        n_features = self.n_features
        if n_features is not None:
            n_features = arguments.whole("n_features", n_features, most=MAX_FEATURES)
        return VariationalSolver(n_features=n_features, oversampling=_POINTS_A_FEATURE[features])


@dataclass(frozen=True, kw_only=True)
class VariationalSolver(LatticeSolver):
    """Keep some features, found through ``oversampling`` times as many inducing points."""

    n_features: int | None
    oversampling: int

    def model(self, sites: Floats, stretch: Floats | float) -> Model:
        """See `Solver.model`."""
        rank = self.n_features or min(math.ceil(4 * math.sqrt(len(sites))), MAX_FEATURES)
        return LowRankModel(sites, stretch, rank=rank, n_points=rank * self.oversampling)

    def report(self, estimate: Estimate) -> Report:
        """See `Solver.report`."""
        assert isinstance(estimate.model, LowRankModel)
        return Report({"features": len(estimate.model.features(estimate.mode.shape).sizes)})
