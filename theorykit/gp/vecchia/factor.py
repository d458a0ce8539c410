"""The Vecchia factor: each site's kriging weights and variance, and their derivatives."""

from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.compiled.simd import LANES
from theorykit.core.memory import aligned_zeros
from theorykit.core.threads import thread_map
from theorykit.gp.covariance import matern_table, nu_table
from theorykit.gp.inference.model import Shape
from theorykit.gp.vecchia import _lanes

ROUND_OFF = 1e-13  # the least nugget that keeps a family's covariance positive definite
CHUNK = 2048  # families for one thread at a time


class Conditionals(NamedTuple):
    """The laws of some children given their parents, for unit variance s²."""

    weights: Floats  # of shape (children, 1 + derivatives, parents)
    variances: Floats  # of shape (children, 1 + derivatives)
    information: Floats  # Fisher's, summed over the children
    repaired: int  # families whose nugget was raised to the floor


def described(points: Floats, nugget: Floats | float, parts: int = 0) -> Floats:
    """Return a row a site: its coordinates, its loading on each field, and its share of the nugget.

    With ``parts``, that many last columns of ``points`` are the loadings already.
    """
    loadings = np.ones((len(points), 0 if parts else 1))
    return np.ascontiguousarray(np.column_stack([points, loadings, np.full(len(points), nugget)]))


class Kriger:
    """Conditions ``targets`` on their ``parents`` among ``sources``; both are `described`.

    Parameters
    ----------
    shape
        The covariance.
    slots
        How many derivatives to take, in the order of `Shape.logs`.
    floor
        A family with a conditional variance below this gets it as an extra nugget.
    """

    def __init__(
        self,
        sources: Floats,
        targets: Floats,
        parents: Ints,
        shape: Shape,
        slots: int = 0,
        floor: float = ROUND_OFF,
    ) -> None:
        self.sources = sources
        self.targets = targets
        self.parents = parents
        self.shape = shape
        self.slots = slots
        self.floor = floor
        tau = np.array(shape.tau)
        amplitudes = np.sqrt(shape.shares or [1.0])
        dim = sources.shape[1] - len(amplitudes) - 1
        if shape.shares:  # several fields, each with its own inverse range
            stretch = np.ones(dim)
            self._scales = tau**2
        else:  # one field, with one inverse range or one for each axis
            stretch = np.full(dim, tau)
            self._scales = np.ones(1)
        self._units = np.concatenate([stretch, amplitudes, [shape.g]])
        self._table = matern_table(shape.nu)
        varies_nu = slots > len(tau) + len(shape.shares) + 1
        self._nu_table = nu_table(shape.nu) if varies_nu else self._table

    def __call__(self, rows: Ints) -> Conditionals:
        """Condition these rows of the targets."""
        m = self.parents.shape[1]
        depth = self.slots + 1
        weights = np.empty((len(rows), depth, m))
        variances = np.empty((len(rows), depth))
        information = np.zeros((self.slots, self.slots))
        repaired = _lanes.krige(
            sources=self.sources,
            targets=self.targets,
            parents=self.parents,
            units=self._units,
            scales=self._scales,
            table=self._table,
            nu_table=self._nu_table,
            ranges=len(self.shape.tau),
            floor=self.floor,
            rows=rows,
            weights=weights,
            variances=variances,
            information=information,
            work=aligned_zeros(LANES * (m + 4) * (m + 2 + len(self._units) + depth)),
        )
        if not (variances[:, 0] > 0).all():
            raise np.linalg.LinAlgError(
                f"the covariance of some sites is singular in double precision with "
                f"nu={self.shape.nu:g}; raise noise_variance, or use a smaller nu or fewer parents"
            )
        return Conditionals(weights, variances, information, repaired)

    def all(self) -> Conditionals:
        """Condition every target."""
        n = len(self.parents)
        chunks = [np.arange(k, min(k + CHUNK, n)) for k in range(0, max(n, 1), CHUNK)]
        weights, variances, information, repaired = zip(*thread_map(self, chunks), strict=True)
        return Conditionals(
            weights=np.concatenate(weights),
            variances=np.concatenate(variances),
            information=np.sum(information, axis=0),
            repaired=sum(repaired),
        )


def simulate(laws: Conditionals, parents: Ints, known: Floats, rng: np.random.Generator) -> Floats:
    """Draw the children in turn, after the ``known`` rows; return them all, a column a draw."""
    fresh = rng.standard_normal((len(parents), known.shape[1])) * np.sqrt(laws.variances[:, :1])
    Z = np.concatenate([known, fresh])
    _lanes.descend(np.ascontiguousarray(laws.weights[:, 0]), parents, Z)
    return Z
