"""Cross-validation folds that hold out whole blocks of space."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from theorykit.core import arguments, labels
from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError
from theorykit.fields.sites import distinct_rows
from theorykit.gp.vecchia import neighbours


class SpatialFolds(BaseCrossValidator):  # type: ignore[misc]
    """Cut space into cubes, and deal them at random into folds.

    Under dependence a row's neighbours give its noise away, so ordinary folds reward overfitting.

    Parameters
    ----------
    n_splits
        The number of folds.
    block
        The side of a cube, in the sites' units. By default about eight cubes make a fold. With 0,
        only repeats of one site stay together.
    site_columns
        The columns of X that are sites, by position or name; by default all.
    sites
        The sites, if X does not hold them.
    random_state
        Seed of the deal.

    Examples
    --------
    >>> X = np.arange(8.0)[:, None]
    >>> [test.tolist() for _, test in SpatialFolds(2, block=4).split(X)]
    [[0, 1, 2, 3], [4, 5, 6, 7]]
    """

    def __init__(
        self,
        n_splits: int = 5,
        block: float | None = None,
        *,
        site_columns: labels.Columns | None = None,
        sites: Any = None,
        random_state: int = 0,
    ) -> None:
        self.n_splits = arguments.whole("n_splits", n_splits, least=2, most=1000)
        self.block = None if block is None else arguments.positive("block", block, or_zero=True)
        self.site_columns = site_columns
        self.sites = sites
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits

    def _iter_test_indices(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[Ints]:
        table = X if self.sites is None else labels.in_row_order("sites", self.sites, "X", X)
        points = arguments.points("sites", table)
        names = labels.column_names(table)
        sites = points[:, labels.site_positions(self.site_columns, points.shape[1], names)]
        if len(sites) != len(X):
            raise InputError(f"sites has {len(sites)} rows, but X has {len(X)}")
        block = _default_block(sites, self.n_splits) if self.block is None else self.block
        cube = _cubes(sites, block)
        count = cube.max() + 1
        if count < self.n_splits:
            raise InputError(
                f"the sites fill {count} blocks of side {block:g}, too few for "
                f"{self.n_splits} folds"
            )
        fold_of_cube = np.random.default_rng(self.random_state).permutation(count) % self.n_splits
        fold = fold_of_cube[cube]
        return (np.flatnonzero(fold == k) for k in range(self.n_splits))


def _cubes(sites: Floats, side: float) -> Ints:
    """Number the occupied cubes, and return that of each site. With side 0, each site is a cube."""
    cells = (sites - sites.min(axis=0)) // side if side else sites
    _, cube = distinct_rows(cells)
    return cube


def _default_block(sites: Floats, n_splits: int) -> float:
    """Return a side that gives about eight cubes for each fold, or 0 if the sites are too few."""
    wanted = 8 * n_splits
    if _cubes(sites, 0).max() <= wanted:
        return 0.0
    side = 1.001 * float(np.ptp(sites, axis=0).max())
    while _cubes(sites, side).max() < wanted:
        side /= 1.2
    return side


def matching_block(sites: Floats, new: Floats, n_splits: int) -> float:
    """Return the side at which held-out sites lie as far from the rest as ``new`` ones do."""

    def distance(known: Floats, wanted: Floats) -> float:
        """Return the mean distance from a sample of ``wanted`` to the nearest ``known``."""
        wanted = wanted[:: len(wanted) // 2000 + 1]
        closest = neighbours.nearest(neighbours.plant(known), wanted, 1)[:, 0]
        return float(np.linalg.norm(known[closest] - wanted, axis=1).mean())

    target = distance(sites, new)
    side = min(float(np.ptp(sites, axis=0).max()) / 4, 16 * target)
    while side > target / 2:  # a block is several times as wide as the distance out of it
        if _cubes(sites, side).max() >= 4 * n_splits:
            train, test = next(SpatialFolds(n_splits, side).split(sites))
            if distance(sites[train], sites[test]) <= 1.2 * target:
                return side
        side /= 1.4
    return 0.0
