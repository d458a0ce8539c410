"""Close in on singular points, which random points do not come near in many dimensions.

From afar a cusp still shows as a high derivative that grows towards it. So a difference of high
order is maximised by a quasi-Newton method, and each summit is followed as the step shrinks.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from theorykit.core.arguments import Floats

_ORDER = 6
_STARTS = 4  # at each of the first scales
_STARTING_SCALES = 3
_KEPT = 2  # tracks that are followed further
_EVALUATIONS = 60  # of the gradient, in one climb
_CLIMBS = 4  # at one scale
_NUDGE = 1e-4  # the step of a gradient, as a share of the span


class _Track(NamedTuple):
    """A stencil at a summit, with the size of its difference."""

    centre: Floats
    direction: Floats
    size: float = math.inf
    still_rising: bool = False


class Tracker:
    """Follows summits in the unit cube.

    ``differences`` takes stencils (centres and directions), a span and an order, and returns the
    size of each difference.
    """

    def __init__(
        self,
        differences: Callable[[Floats, float, int], Floats],
        dim: int,
        rng: np.random.Generator,
    ) -> None:
        self._differences = differences
        self._dim = dim
        self._rng = rng
        self._tracks: list[_Track] = []
        self._scales = 0

    @property
    def still_rising(self) -> bool:
        """Whether the last scale's search gave up on its way to some summit."""
        return any(track.still_rising for track in self._tracks)

    def follow(self, span: float, floor: float) -> Floats:
        """Return the summits at this span, as stencils. Sizes below ``floor`` are round-off."""
        if self._scales < _STARTING_SCALES:
            # Along a diagonal, smooth terms in a few variables each have the least effect.
            for _ in range(_STARTS if self._dim <= 100 else 1):
                diagonal = self._rng.choice([-1, 1], self._dim) / math.sqrt(self._dim)
                self._tracks.append(_Track(self._rng.random(self._dim), diagonal))
        self._scales += 1
        rough = []
        for before in self._tracks:
            track = self._climbed(before, span, floor)
            # A summit that falls like span^order is a smooth one.
            falls_slowly = before.size == math.inf or track.size > before.size / 2 ** (_ORDER - 1)
            if track.size > floor and falls_slowly:
                rough.append(track)
        if self._scales > _STARTING_SCALES:
            rough = self._highest_apart(rough, span)
        self._tracks = rough
        stencils = [(track.centre, track.direction) for track in rough]
        return np.reshape(stencils, (-1, 2, self._dim)).transpose(1, 0, 2)

    def _highest_apart(self, tracks: list[_Track], span: float) -> list[_Track]:
        kept: list[_Track] = []
        for track in sorted(tracks, key=lambda track: -track.size):
            if all(np.linalg.norm(track.centre - other.centre) > span for other in kept):
                kept.append(track)
        return kept[:_KEPT]

    def _sizes(self, centres: Floats, direction: Floats, span: float) -> Floats:
        stencils = np.array([centres, np.broadcast_to(direction, centres.shape)])
        return self._differences(stencils, span, _ORDER)

    def _climbed(self, track: _Track, span: float, floor: float) -> _Track:
        """Move a track to the nearest summit at this span."""
        # The last summit may have had the singularity under any of its stencil's points.
        shifts = np.linspace(-span, span, 2 * _ORDER + 1)[:, None] * track.direction
        reach = np.abs(track.direction) * span / 2
        starts = np.clip(track.centre + shifts, reach, 1 - reach)
        sizes = self._sizes(starts, track.direction, span)
        centre = starts[sizes.argmax()]
        size = float(sizes.max())

        def descent(scaled: Floats) -> tuple[float, Floats]:
            """Return −log of the difference, and its gradient, in units of the span."""
            here = scaled * span
            nudges = np.where(here < 0.5, _NUDGE, -_NUDGE)
            centres = np.vstack([here, here + span * np.diag(nudges)])
            logs = -np.log(self._sizes(centres, track.direction, span) + floor)
            return float(logs[0]), (logs[1:] - logs[0]) / nudges

        bounds = Bounds(reach / span, (1 - reach) / span)
        options = {"maxfun": _EVALUATIONS, "ftol": 1e-4, "maxls": 10, "maxcor": 30}
        for _ in range(_CLIMBS):
            if size <= floor:
                break
            found = minimize(descent, centre / span, jac=True, bounds=bounds, options=options)
            summit = found.x * span
            reached = float(self._sizes(summit[None], track.direction, span)[0])
            before = size
            if reached > size:
                centre = summit
                size = reached
            if size < 1.5 * before:
                break
        else:
            return _Track(centre, track.direction, size, still_rising=True)
        return _Track(centre, track.direction, size)
