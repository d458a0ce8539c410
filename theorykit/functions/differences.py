"""The size of a function's finite differences, one scale after another."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.functions.singularities import Tracker

POINTS = 8192
_LEADS = 16  # large differences that the next scale searches around
_TRIES = 48  # near each of them
_FEW_DIMENSIONS = 2  # up to which random tries are enough to follow a singularity
_SINGLE = float(np.finfo(np.float32).eps)


class Differences:
    """Differences of one order on a box, in coordinates that make the box a unit cube.

    Uniform points miss a cusp once the step is small. So each scale also searches around the
    largest differences of the scale before, and follows a singularity down. A stencil is a
    centre and a direction, and stencils are held in arrays of shape (2, count, d).

    Attributes
    ----------
    unfinished
        Whether a search was still finding much larger differences when it stopped.
    """

    def __init__(
        self, func: Callable[[Floats], Any], box: Floats, order: int, rng: np.random.Generator
    ) -> None:
        self.func = func
        self.box = box
        self.order = order
        self.rng = rng
        self._leads = self._uniform()[:, :1]
        self._tracker = Tracker(self._sizes, len(box), rng) if len(box) > _FEW_DIMENSIONS else None
        self.unfinished = False
        X = self._in_box(np.random.default_rng(0).random((POINTS, len(box))))
        values = self._values(X)
        self._precision = self._precision_of(X, values)
        self._largest = float(np.abs(values).max())
        self._spread = float(np.ptp(values))

    def _in_box(self, U: Floats) -> Floats:
        low, high = self.box.T
        return np.asarray(np.clip(low + (high - low) * U, low, high))

    def _values(self, X: Floats) -> Floats:
        with np.errstate(all="ignore"):
            raw = np.asarray(arguments.unmasked(self.func(X.copy())))
        if raw.shape in ((len(X),), (len(X), 1)) and not np.isfinite(raw).all():
            where = X[np.argmin(np.isfinite(raw).ravel())].tolist()
            raise InputError(f"func is not finite at {where}, so no Hölder class holds it")
        dtype = raw.dtype if raw.dtype.kind == "f" else float
        self._declared_precision = float(np.finfo(dtype).eps)
        return arguments.vector("func's values", raw, len(X))

    def _precision_of(self, X: Floats, values: Floats) -> float:
        """Return the relative round-off: that of float32, if it is used on the way in or out."""
        if len(np.unique(values)) > 100:  # a step function has few digits by right
            with np.errstate(over="ignore"):
                rounded_out = np.array_equal(values.astype(np.float32), values)
                single = np.clip(X.astype(np.float32).astype(float), *self.box.T)
            if rounded_out or np.mean(self._values(single) == values) > 0.99:
                return max(self._declared_precision, _SINGLE)
        return max(self._declared_precision, float(np.finfo(float).eps))

    def _uniform(self) -> Floats:
        """Return Latin hypercube centres, half facing along an axis and half at random."""
        dim = len(self.box)
        cells = self.rng.permuted(np.tile(np.arange(POINTS), (dim, 1)), axis=1).T
        directions = self.rng.standard_normal((POINTS, dim))
        directions[::2] = np.eye(dim)[np.arange(POINTS // 2) % dim]
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return np.array([(cells + self.rng.random(cells.shape)) / POINTS, directions])

    def _sizes(self, stencils: Floats, span: float, order: int) -> Floats:
        """Return each stencil's absolute difference, after moving it inside the box."""
        centres, directions = stencils
        reach = np.abs(directions) * span / 2
        np.clip(centres, reach, 1 - reach, out=centres)
        U = centres + np.linspace(-span / 2, span / 2, order + 1)[:, None, None] * directions
        values = self._values(self._in_box(U.reshape(-1, len(self.box))))
        self._largest = max(self._largest, float(np.abs(values).max()))
        return np.asarray(np.abs(np.diff(values.reshape(U.shape[:2]), order, axis=0)[0]))

    def _around_summits(self, tracker: Tracker, span: float) -> Floats:
        """Return stencils that slide across each summit that the tracker finds."""
        floor = 256 * self._precision * self._largest + 1e-300
        summits = tracker.follow(span, floor)
        self.unfinished |= tracker.still_rising
        shifts = np.linspace(-span / 2, span / 2, 4 * self.order + 1)
        stencils = summits.repeat(len(shifts), axis=1)
        stencils[0] += np.tile(shifts, summits.shape[1])[:, None] * stencils[1]
        return stencils

    def at(self, span: float) -> tuple[float, float]:
        """Return the largest and the root mean square difference. Call with halving spans."""
        stencils = self._uniform()
        reach = np.abs(stencils[1]) * span / 2
        inside = (np.abs(stencils[0] - 0.5) <= 0.5 - reach).all(axis=1)
        sizes = self._sizes(stencils, span, self.order)
        rms = math.hypot(*sizes[inside]) / math.sqrt(max(inside.sum(), 1))
        if self._tracker is not None:
            summits = self._around_summits(self._tracker, span)
            if summits.size:
                sizes = np.append(sizes, self._sizes(summits, span, self.order))
                stencils = np.concatenate([stencils, summits], axis=1)
        for spread in (span, span / 8):
            near = self._leads.repeat(_TRIES, axis=1)
            near[0] += spread * self.rng.uniform(-1, 1, near[0].shape)
            sizes = np.append(sizes, self._sizes(near, span, self.order))
            stencils = np.concatenate([stencils, near], axis=1)
            self._leads = stencils[:, _spaced_best(stencils[0], sizes, span)]
        return float(sizes.max()), rms

    @property
    def _last_digits(self) -> float:
        """The size of a difference that the rounding of the values alone may explain."""
        return float(30 * 2**self.order * self._precision * self._largest)

    @property
    def drowned(self) -> bool:
        """Whether the function varies, but by little more than its values' round-off."""
        return 0 < self._spread < 30 * self._last_digits

    def round_off(self) -> float:
        """Return the size below which a difference says nothing."""
        if self._precision >= _SINGLE:  # the points are rounded too, which moves the values
            step = 2.0**-10
            slope = np.quantile(self._sizes(self._uniform(), step, 1), 0.999) / step
            offset = np.max(np.abs(self.box).max(axis=1) / np.ptp(self.box, axis=1))
            moved = self._precision * offset
            return max(self._last_digits, float(2 * 2**self.order * slope * moved))
        # Look at a step too small to matter.
        noise = float(np.quantile(self._sizes(self._uniform(), 2.0**-44, self.order), 0.999))
        # Terms of size one may cancel to nothing.
        credible = max(1e6 * self._precision * self._largest, 1e-13)
        return max(self._last_digits, 30 * min(noise, credible))


def _spaced_best(centres: Floats, sizes: Floats, span: float) -> list[int]:
    """Pick the largest differences that lie apart, so that rival singularities all stay in view."""
    left = np.argsort(-sizes)[:2048]
    chosen: list[int] = []
    while len(left) and len(chosen) < _LEADS:
        chosen.append(left[0])
        left = left[np.abs(centres[left] - centres[left[0]]).max(axis=1) > span]
    return chosen
