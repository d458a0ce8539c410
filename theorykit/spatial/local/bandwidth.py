"""Choose a local polynomial's bandwidth by leave-one-out error."""

import math
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.spatial.local.windows import MOST_VARIANCE, Direct, Rows

_LEFT_OUT = 2048  # rows that are scored, once each costs a fit of its own
_MOST_HALVINGS = 40
# A fit with so many degrees of freedom, in all and for each row, has seen what structure there is.
_AMPLE_FREEDOM = 200
_AMPLE_LEVERAGE = 0.03


class _Candidate(NamedTuple):
    """A bandwidth, each row's squared error when left out, and the rows' mean leverage."""

    bandwidth: float
    squares: Floats
    leverage: float


def choose_bandwidth(rows: Rows) -> float:
    """Halve the bandwidth from twice the rows' range, and then refine about the best."""
    search = _Search(rows)
    ample = max(_AMPLE_LEVERAGE, _AMPLE_FREEDOM / len(rows.y))
    finest = min(np.diff(np.unique(column)).min() for column in rows.points.T) / 4
    bandwidth = 2 * float(rows.extents.max())
    latest = above_best = search.best
    for _ in range(_MOST_HALVINGS):
        wider = latest
        latest = search.consider(bandwidth, wider)
        if latest is search.best:
            above_best = wider
        elif latest.leverage > ample:
            break
        bandwidth /= 2
        if latest.leverage > 0.9 or bandwidth < finest:
            break
    for factor in (2**0.5, 2**0.25):
        centre = search.best.bandwidth
        search.consider(centre * factor, above_best)
        if search.best.bandwidth == centre:
            search.consider(centre / factor, above_best)
    return search.best.bandwidth


class _Search:
    """The best candidate so far, which until one is considered is the mean of y."""

    def __init__(self, rows: Rows) -> None:
        n = len(rows.y)
        self._rows = rows
        self._scored: slice | Ints = slice(None)
        squares = ((rows.y - rows.y.mean()) * n / (n - 1)) ** 2
        self.best = _Candidate(math.inf, squares, leverage=1 / n)

    def consider(self, bandwidth: float, wider: _Candidate) -> _Candidate:
        """Score a bandwidth. A row that it cannot safely predict has its error under ``wider``."""
        rows = self._rows
        window = rows.window(bandwidth)
        if isinstance(window, Direct) and isinstance(self._scored, slice):
            self._scored = np.random.default_rng(0).permutation(len(rows.y))[:_LEFT_OUT]
        scored = self._scored

        found = window.at(rows.points[scored])
        others = 1 - found.leverages
        safe = found.variances <= MOST_VARIANCE * others
        errors = (rows.y[scored] - found.values) / np.where(safe, others, 1)
        squares = wider.squares.copy()
        squares[scored] = np.where(safe, errors**2, wider.squares[scored])
        candidate = _Candidate(bandwidth, squares, leverage=float(found.leverages.mean()))
        untried = self.best.bandwidth == math.inf
        if untried or squares[scored].sum() < self.best.squares[scored].sum():
            self.best = candidate
        return candidate
