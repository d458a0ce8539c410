"""The two simulation designs of Li et al. (2023), Section 4."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theorykit.claims.li.printed import METHODS, RANGES
from theorykit.core.arguments import Floats
from theorykit.fields.matern import Matern
from theorykit.fields.sites import Grid
from theorykit.networks.sparse_relu import SparseReLU
from theorykit.spatial.gam import GAM
from theorykit.spatial.nadaraya_watson import NadarayaWatson
from theorykit.spatial.svc import GPSVC
from theorykit.studies.spatial_design import SpatialDesign


def _line(sites: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return the covariates and the mean of Design 1, in which both are functions of the site."""
    u = sites[:, 0]
    X = np.column_stack([u, np.sin(10 * u), u**2, np.exp(3 * u), 1 / (1 + u)])
    return X, X.sum(axis=1)


def square_terms(X: Floats) -> Floats:
    """Return the five terms of Design 2's mean, equation (7), a row for each."""
    x1, x2, x3, x4, x5 = X.T
    return np.array(
        [
            x1 * x2,
            x2**2 * np.sin(x3),
            np.exp(x4) * np.maximum(x5, 0),
            np.sign(x4) / (10 + x5),
            np.tanh(x1),
        ]
    )


def _square(sites: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Draw the covariates and the mean of Design 2, in which neither depends on the site."""
    X = rng.standard_normal((len(sites), 5)) + rng.standard_normal((len(sites), 1))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return X, rng.uniform(1, 2, 5) @ square_terms(X)


def li_designs(design: int, domain: str) -> list[SpatialDesign]:
    """Return the nine settings of one table: each n, and then each ρ."""
    settings = []
    for k in (1, 2, 3):
        side = 1 if domain == "fixed" else 10 * k
        for rho in RANGES:
            kernel = Matern(0.5, length_scale=rho)
            if design == 1:
                grid = Grid([100 * k], side)
                setting = SpatialDesign(_line, grid, kernel, tied=True, labels={"ρ": rho})
            else:
                grid = Grid([10 * k, 10 * k], side)
                setting = SpatialDesign(_square, grid, kernel, tied=False, labels={"ρ": rho})
            settings.append(setting)
    return settings


class FixedEffectsSVC(GPSVC):
    """GP-SVC as an estimator of f₀ (Section 4.1), which predicts by its fixed effects alone."""

    predicts_from_sites = False

    def predict(self, X: ArrayLike) -> Floats:  # type: ignore[override]
        """Return the fixed effects at ``X``."""
        return self.predict_trend(X)


def li_estimators() -> dict[str, Any]:
    """Return the paper's four methods, each tuned from the data."""
    methods = [GAM(link="estimated"), FixedEffectsSVC(), NadarayaWatson(), SparseReLU()]
    return dict(zip(METHODS, methods, strict=True))
