"""The size of a function's finite differences, one scale after another."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError

POINTS = 8192
_LEADS, _TRIES = 16, 48


class Differences:
    """Differences of one order on a box, in coordinates that make the box a unit cube.

    Uniform points miss a cusp once the step is small. So each scale also searches around the
    largest differences of the scale before, and follows a singularity down.
    """

    def __init__(
        self, func: Callable[[Floats], Any], box: Floats, order: int, rng: np.random.Generator
    ) -> None:
        self.func, self.box, self.order, self.rng = func, box, order, rng
        self._leads = self._uniform()[:, :1]  # centres and directions
        self._rounding = 0.0

    def _uniform(self) -> Floats:
        """Return Latin hypercube centres, half facing along an axis and half at random."""
        dim = len(self.box)
        cells = self.rng.permuted(np.tile(np.arange(POINTS), (dim, 1)), axis=1).T
        directions = self.rng.standard_normal((POINTS, dim))
        directions[::2] = np.eye(dim)[np.arange(POINTS // 2) % dim]
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return np.array([(cells + self.rng.random(cells.shape)) / POINTS, directions])

    def _sizes(self, stencils: Floats, span: float) -> Floats:
        """Return each stencil's absolute difference, after moving it inside the box."""
        centres, directions = stencils
        reach = np.abs(directions) * span / 2
        np.clip(centres, reach, 1 - reach, out=centres)
        U = centres + np.linspace(-span / 2, span / 2, self.order + 1)[:, None, None] * directions
        low, high = self.box.T
        X = np.clip(low + (high - low) * U.reshape(-1, len(low)), low, high)
        with np.errstate(all="ignore"):
            raw = np.asarray(self.func(X.copy()))
        if raw.shape in ((len(X),), (len(X), 1)) and not np.isfinite(raw).all():
            where = X[np.argmin(np.isfinite(raw).ravel())].tolist()
            raise InputError(f"func is not finite at {where}, so no Hölder class holds it")
        values = arguments.vector("func's values", raw, len(X))
        eps = np.finfo(raw.dtype if raw.dtype.kind == "f" else float).eps
        self._rounding = max(self._rounding, float(eps) * np.abs(values).max())
        return np.asarray(np.abs(np.diff(values.reshape(U.shape[:2]), self.order, axis=0)[0]))

    def at(self, span: float) -> tuple[float, float]:
        """Return the largest and the root mean square difference. Call with halving spans."""
        stencils = self._uniform()
        reach = np.abs(stencils[1]) * span / 2
        inside = (np.abs(stencils[0] - 0.5) <= 0.5 - reach).all(axis=1)
        sizes = self._sizes(stencils, span)
        rms = math.hypot(*sizes[inside]) / math.sqrt(max(inside.sum(), 1))
        for spread in (span, span / 8):
            near = self._leads.repeat(_TRIES, axis=1)
            near[0] += spread * self.rng.uniform(-1, 1, near[0].shape)
            sizes = np.append(sizes, self._sizes(near, span))
            stencils = np.concatenate([stencils, near], axis=1)
            self._leads = stencils[:, _spaced_best(stencils[0], sizes, span)]
        return float(sizes.max()), rms

    def round_off(self) -> float:
        """Return the size below which a difference says nothing.

        A function can lose more digits than its last, so this looks at a step too small to matter.
        """
        noise = float(np.quantile(self._sizes(self._uniform(), 2.0**-44), 0.999))
        credible = max(1e6 * self._rounding, 1e-13)  # terms of size one may cancel to nothing
        return 30 * max(2**self.order * self._rounding, min(noise, credible))


def _spaced_best(centres: Floats, sizes: Floats, span: float) -> list[int]:
    """Pick the largest differences that lie apart, so that rival singularities all stay in view."""
    left, chosen = np.argsort(-sizes)[:2048], list[int]()
    while len(left) and len(chosen) < _LEADS:
        chosen.append(left[0])
        left = left[np.abs(centres[left] - centres[left[0]]).max(axis=1) > span]
    return chosen
