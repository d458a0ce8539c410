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
from theorykit.gp.inference import lattice, scoring
from theorykit.gp.inference.likelihood import Atom, Likelihood
from theorykit.gp.inference.model import Shape
from theorykit.gp.inference.space import Optimum, SearchSpace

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
    distances, _ = KDTree(points, balanced_tree=False).query(asked, k=2)
    return float(np.quantile(distances[:, 1], 0.75))


class Resolution:
    """Searches that keep to what a likelihood on these sites can tell from noise."""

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

    def _restricted(self, optimum: Optimum) -> SearchSpace | None:
        """Return the space with only resolved ranges, unless this optimum is beyond doubt."""
        space = optimum.space
        shape = optimum.mode.shape
        if not space.splits_variance or space.resolved_tau or self._resolves(shape):
            return None
        stretch = 1.0 if space.fields else space.domain.aspect
        spacing = _spacing(self._sites * stretch)
        return replace(space, nu=shape.nu, resolved_tau=_reach(shape.nu) / spacing)

    def climb(
        self, likelihood: Likelihood, space: SearchSpace, start: Shape, tol: float
    ) -> Optimum:
        """Return the optimum of `scoring.climb`, or else its resolved rival."""
        optimum = scoring.climb(likelihood, space, start, tol)
        restricted = self._restricted(optimum)
        if restricted is None:
            return optimum
        rival = scoring.climb(likelihood, restricted, scoring.approach(likelihood, restricted), tol)
        evident = _is_evident(optimum.mode, rival.mode, likelihood.mean_squares[0])
        return optimum if evident else rival

    def search(
        self, likelihood: Likelihood, spaces: list[SearchSpace], tol: float | None
    ) -> list[Optimum]:
        """Return each response's optimum from `lattice.search`, or else its resolved rival."""
        optima = lattice.search(likelihood, dict(enumerate(spaces)), tol)
        doubts = {j: self._restricted(optimum) for j, optimum in optima.items()}
        restricted = {j: space for j, space in doubts.items() if space is not None}
        for j, rival in lattice.search(likelihood, restricted, tol).items():
            if not _is_evident(optima[j].mode, rival.mode, likelihood.mean_squares[j]):
                optima[j] = rival
        return list(optima.values())


def _is_evident(atom: Atom, rival: Atom, mean_square: float) -> bool:
    """Say whether an unresolved fit beats both its rival and noise of this mean square."""
    score = atom.fit.log_likelihood(atom.variance) - len(atom.shape.tau)
    noise = -atom.fit.n * (math.log(math.tau * mean_square) + 1) / 2
    resolved = rival.fit.log_likelihood(rival.variance)
    return score > max(noise + _OVER_NOISE, resolved + _OVER_RESOLVED)
