"""Count as noise what the sites cannot resolve.

A field whose range is below the sites' spacing has the likelihood of white noise, so chance would
decide which of the two a fit reports. Such a fit is therefore kept only if it is far more likely
than pure noise, and also more likely than the best fit in which neighbouring sites are well
correlated. Otherwise that one takes its place.
"""

import math
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.optimize import brentq
from scipy.spatial import KDTree

from theorykit.core.arguments import Floats
from theorykit.fields.matern import matern_correlation
from theorykit.fields.sites import distinct_rows
from theorykit.gp.inference import scoring
from theorykit.gp.inference.likelihood import Likelihood
from theorykit.gp.inference.model import Shape
from theorykit.gp.inference.tuning import Atom, Prior, tune

RESOLVED = 0.5  # the least correlation between most sites and their nearest neighbours
# Margins of log-likelihood, to which each length scale adds 1.
_OVER_NOISE = 6.0
_OVER_RESOLVED = 1.0
_SAMPLE = 1024  # sites whose nearest neighbours are found


@lru_cache(16)
def _reach(nu: float) -> float:
    """Return the τ·distance at which the correlation falls to `RESOLVED`."""

    def excess(log_z: float) -> float:
        return float(matern_correlation(nu, np.exp([log_z]))[0]) - RESOLVED

    return float(np.exp(brentq(excess, -600, 10)))


def _spacing(points: Floats) -> float:
    """Return the distance within which 3/4 of the distinct points have another; 0 for one point."""
    points = points[distinct_rows(points)[0]]
    if len(points) == 1:
        return 0.0
    asked = points[:: len(points) // _SAMPLE + 1]
    distances = KDTree(points, balanced_tree=False).query(asked, k=2)[0]
    return float(np.quantile(distances[:, 1], 0.75))


class Resolution:
    """What a likelihood on these sites can tell from noise."""

    def __init__(self, sites: Floats) -> None:
        self._sites = sites

    @cached_property
    def _sample_spacing(self) -> float:
        return _spacing(self._sites[:: len(self._sites) // _SAMPLE + 1])

    @cached_property
    def _spacing(self) -> float:
        return _spacing(self._sites)

    def _resolves(self, shape: Shape) -> bool:
        if len(shape.tau) > 1 and not shape.shares:
            return _spacing(self._sites * shape.tau) <= _reach(shape.nu)
        longest = _reach(shape.nu) / max(shape.tau)
        # Fewer sites lie further apart, so a sample settles most cases.
        return 0 < self._sample_spacing <= longest or self._spacing <= longest

    def _restricted(self, prior: Prior, shape: Shape) -> Prior | None:
        """Return the prior with only resolved ranges, unless ``shape`` is beyond doubt."""
        if not prior.splits_variance or prior.resolved_tau or self._resolves(shape):
            return None
        stretch = 1.0 if prior.fields else prior.extents[0] / np.array(prior.extents)
        spacing = _spacing(self._sites * stretch)
        return replace(prior, nu=shape.nu, resolved_tau=_reach(shape.nu) / spacing)

    def climb(
        self, likelihood: Likelihood, prior: Prior, start: Shape, tol: float
    ) -> tuple[Prior, Atom, bool]:
        """Do as `scoring.climb` does, and return also the prior that the fit keeps to."""
        atom, converged = scoring.climb(likelihood, prior, start, tol)
        restricted = self._restricted(prior, atom.shape)
        if restricted is not None:
            start = scoring.approach(likelihood, restricted, restricted.starts())
            rival, settled = scoring.climb(likelihood, restricted, start, tol)
            if not _is_evident(atom, rival, likelihood.mean_squares[0]):
                return restricted, rival, settled
        return prior, atom, converged

    def tune(
        self, likelihood: Likelihood, priors: list[Prior], tol: float
    ) -> tuple[list[Prior], list[list[Atom]]]:
        """Do as `tuning.tune` does, and return also the priors that the fits keep to."""
        kept = list(priors)
        atoms = tune(likelihood, dict(enumerate(priors)), tol)
        doubts = {j: self._restricted(priors[j], atoms[j][0].shape) for j in atoms}
        restricted = {j: prior for j, prior in doubts.items() if prior is not None}
        for j, rivals in tune(likelihood, restricted, tol).items():
            if not _is_evident(atoms[j][0], rivals[0], likelihood.mean_squares[j]):
                kept[j], atoms[j] = restricted[j], rivals
        return kept, list(atoms.values())


def _is_evident(atom: Atom, rival: Atom, mean_square: float) -> bool:
    """Say whether an unresolved fit beats both its rival and noise of this mean square."""
    score = atom.fit.log_likelihood(atom.variance) - len(atom.shape.tau)
    noise = -atom.fit.n * (math.log(math.tau * mean_square) + 1) / 2
    resolved = rival.fit.log_likelihood(rival.variance)
    return score > max(noise + _OVER_NOISE, resolved + _OVER_RESOLVED)
