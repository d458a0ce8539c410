"""Fit a trend by generalised least squares, through a Vecchia factor of the noise."""

from typing import Any

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.gp.base import GaussianProcess
from theorykit.gp.inference.model import Shape
from theorykit.gp.vecchia.factor import Kriger, described
from theorykit.gp.vecchia.graph import NeighbourGraph, inverse
from theorykit.networks.data import Contrasts

_PARENTS = 10  # in a contrast; each costs a pass through the network
_ROUNDS = 8  # of backfitting


def decorrelate(sites: Floats, field: GaussianProcess) -> Contrasts:
    """Return each row's error of prediction from earlier ones, under a fitted field and noise."""
    n = len(sites)
    kernel = field.kernel_
    graph = NeighbourGraph(kernel.embed(sites) * kernel.taus, _PARENTS, merge=False)
    shape = Shape(kernel.nu, tau=(1.0,), g=field.noise_variance_ / kernel.variance)
    rows = described(graph.points, 1.0)
    laws = Kriger(rows, rows, graph.parents, shape).all()
    coefficients = np.column_stack([np.ones(n), -laws.weights[:, 0]]) / np.sqrt(laws.variances)
    coefficients /= np.sqrt((coefficients**2).sum() / n)  # so that penalties keep their meaning
    members = inverse(graph.site)[np.column_stack([np.arange(n), graph.parents.clip(0)])]
    return Contrasts(members[graph.tree.rows], coefficients[graph.tree.rows])


def backfit(trend: Any, contrasts: Contrasts, X: Floats, y: Floats, start: Floats) -> Floats:
    """Fit any regressor by damped Jacobi steps on the decorrelated loss; return its last target.

    ``start`` is a first guess at the trend's values.
    """
    members, coefficients = contrasts
    diagonal = np.bincount(members.ravel(), (coefficients**2).ravel())
    fitted = start
    field = np.zeros(len(y))
    for k in range(_ROUNDS):
        residuals = y - fitted
        residuals -= residuals.mean()
        pull = np.bincount(members.ravel(), (coefficients * contrasts(residuals)[:, None]).ravel())
        from_others = residuals - pull / diagonal
        damping = 1 if k == 0 else 0.5
        field += (from_others - field) * damping
        fitted = trend.fit(X, y - field).predict(X)
    return y - field
