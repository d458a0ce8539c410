"""Least squares for the logarithm of floor + constant·n^exponent·(log n)^log_power.

Many fits run at once, each a row of parameters within a box of its own. A parameter is held fixed
by closing its side of the box, so one routine fits every form of the law and every profile.
"""

import math
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats

#: The places of the parameters in a row. The level is the power's logarithm at the first size.
LEVEL, EXPONENT, LOG_POWER, FLOOR = range(4)

_MOST_STEPS = 60
_RUNGS = 10  # of the ladder on which an interval's end is sought, and of a finer one about it
_FARTHEST = {EXPONENT: 20.0, LOG_POWER: 50.0, FLOOR: 100.0}  # past these an interval is endless


class Box(NamedTuple):
    """The least and the greatest value of each parameter."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, *, floor: bool, log_powers: tuple[float, float]) -> "Box":
        """Allow a floor or not, and this range of powers of the logarithm."""
        low = [-math.inf, -math.inf, log_powers[0], 0]
        high = [math.inf, math.inf, log_powers[1], math.inf if floor else 0]
        return cls(np.array(low), np.array(high))


class Fit(NamedTuple):
    """Some parameters, and their weighted sum of squared residuals."""

    parameters: Floats
    squares: float


class Surface:
    """The sum of squares of some mean errors, as a function of the law's parameters.

    Floors are in units of the least error, and sizes are measured from the first, so that neither's
    units matter. ``variances`` are those of the log errors, up to a factor.
    """

    def __init__(self, n: Floats, errors: Floats, variances: Floats) -> None:
        x = np.log(n)
        self.unit = float(errors.min())
        self.y = np.log(errors) - math.log(self.unit)
        self.weights = variances**-0.5
        self.has_logarithm = bool(x[0] > 0)
        log_logs = np.log(x) if self.has_logarithm else np.zeros(len(x))
        self.origin = np.array([x[0], log_logs[0]])
        self.design = np.stack([np.ones(len(x)), x - x[0], log_logs - log_logs[0]])

    def log_constant(self, parameters: Floats) -> float:
        """Return the logarithm of the law's constant, in the user's units."""
        shift = self.origin @ parameters[[EXPONENT, LOG_POWER]]
        return float(parameters[LEVEL] - shift + math.log(self.unit))

    def linearised(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return each row's weighted residuals, and the law's weighted derivatives."""
        power = np.exp((parameters[..., :FLOOR] @ self.design).clip(-100, 700))
        law = power + parameters[..., FLOOR:]
        by_floor = (self.weights / law)[..., None, :]
        by_others = by_floor * power[..., None, :] * self.design
        residuals = self.weights * (self.y - np.log(law))
        return residuals, np.concatenate([by_others, by_floor], axis=-2)

    def best(self, boxes: list[Box]) -> list[Fit]:
        """Return the best fit within each box, from starts with several floors."""
        starts = np.array([self._start(floor) for floor in (0, 0.5, 0.95)])
        low, high = np.repeat(np.array(boxes), len(starts), axis=0).transpose(1, 0, 2)
        rows, squares = self._minimise(np.tile(starts, (len(boxes), 1)), Box(low, high))
        winners = squares.reshape(len(boxes), -1).argmin(axis=1)
        winners += len(starts) * np.arange(len(boxes))
        return [Fit(rows[k], float(squares[k])) for k in winners]

    def _start(self, floor: float) -> Floats:
        """Fit a line to what lies above a floor."""
        share = 1 - floor * np.exp(-self.y)
        weights = self.weights * share
        design = self.design[:LOG_POWER] * weights
        line = np.linalg.lstsq(design.T, weights * (self.y + np.log(share)))[0]
        return np.append(line, [0, floor])

    def with_lower_order(self, gap: float, *, most_squares: float) -> list[float]:
        """Return the least and greatest exponent that fit, if any does, beside a smaller term.

        That term is smaller by n^``gap``, and takes the place of the floor and the logarithm.
        """
        x = self.design[EXPONENT]
        design = np.column_stack([x, np.ones(len(x)), np.exp(-gap * x)]) * self.weights[:, None]
        solver = np.linalg.pinv(design)
        y = self.weights * self.y
        spare = most_squares - np.sum((y - design @ (solver @ y)) ** 2)
        if spare < 0:
            return []
        exponent = float(solver[0] @ y)
        doubt = math.sqrt(spare * (solver[0] @ solver[0]))
        return [exponent - doubt, exponent + doubt]

    def _minimise(self, starts: Floats, box: Box, *, enough: float = 0) -> tuple[Floats, Floats]:
        """Take Levenberg-Marquardt steps, until each row gains less than ``enough`` by one."""
        rows = starts.clip(*box)
        residuals, derivatives = self.linearised(rows)
        squares = (residuals**2).sum(axis=1)
        damping = np.full(len(rows), 1e-7)
        live = np.arange(len(rows))
        for _ in range(_MOST_STEPS):
            within = Box(box.low[live], box.high[live])
            trial, promise = _step(
                rows[live], residuals[live], derivatives[live], within, damping[live]
            )
            new_residuals, new_derivatives = self.linearised(trial)
            new_squares = (new_residuals**2).sum(axis=1)
            better = new_squares < squares[live]
            moved = live[better]
            rows[moved] = trial[better]
            squares[moved] = new_squares[better]
            residuals[moved] = new_residuals[better]
            derivatives[moved] = new_derivatives[better]
            damping[live] *= np.where(better, 0.1, 30)
            live = live[promise > enough + 1e-7 * squares[live] + 1e-28]
            if not len(live):
                break
        return rows, squares

    def ranges(self, fit: Fit, boxes: dict[int, Box], *, rise: float) -> dict[int, Floats]:
        """Return how far some parameters can go before the squares exceed the fit's by ``rise``.

        ``boxes`` has, for each of those parameters, the room in which the others then adapt.
        """
        places = np.repeat(list(boxes), 2)
        sides = np.tile([-1, 1], len(boxes))
        room = np.repeat(np.array(list(boxes.values())), 2, axis=0)
        centres = fit.parameters[places]
        searches = np.arange(len(places))

        def profile(distances: Floats, starts: Floats) -> tuple[Floats, Floats]:
            """Return the fits at these distances, and their rise as a root: 1 at the end sought."""
            held = np.repeat(room[:, None], distances.shape[1], axis=1)
            values = centres[:, None] + sides[:, None] * distances
            values[places == FLOOR] = values[places == FLOOR].clip(min=0)
            held[searches, :, :, places] = values[:, :, None]
            low, high = held.reshape(-1, 2, 4).transpose(1, 0, 2)
            rows, squares = self._minimise(starts.reshape(-1, 4), Box(low, high), enough=rise / 500)
            roots = np.sqrt((squares - fit.squares).clip(min=0) / rise)
            return rows.reshape(starts.shape), roots.reshape(distances.shape)

        farthest = np.array([_FARTHEST[place] for place in places])
        steepness = np.linalg.norm(self.linearised(fit.parameters)[1][places], axis=1)
        nearest = np.minimum(math.sqrt(rise) / (steepness + 1e-150), farthest / 1e3)
        ladder = np.geomspace(nearest, farthest, _RUNGS, axis=1)
        ladder = np.column_stack([np.zeros(len(places)), ladder])
        rows, roots = profile(ladder, np.tile(fit.parameters, (*ladder.shape, 1)))
        endless = roots[:, -1] <= 1
        rung = _last_inside(roots)
        inner, outer = ladder[searches, rung], ladder[searches, rung + 1]
        ladder = np.linspace(inner, outer, _RUNGS, axis=1)
        _, roots = profile(ladder, np.repeat(rows[searches, rung][:, None], _RUNGS, axis=1))
        pairs = zip(ladder, roots, _last_inside(roots), strict=True)
        distances = [np.interp(1, root[k : k + 2], rungs[k : k + 2]) for rungs, root, k in pairs]
        ends = centres + sides * np.where(endless, math.inf, distances)
        return dict(zip(boxes, ends.reshape(-1, 2), strict=True))


def _last_inside(roots: Floats) -> np.ndarray:
    """Return each search's last rung that is inside the interval, and has another after it."""
    rungs = np.arange(roots.shape[1] - 1)
    return np.asarray(np.where(roots[:, :-1] <= 1, rungs, 0).max(axis=1))


def _step(
    rows: Floats, residuals: Floats, derivatives: Floats, box: Box, damping: Floats
) -> tuple[Floats, Floats]:
    """Return each row after a damped Gauss-Newton step, and the gain that it promises."""
    pull = (derivatives @ residuals[..., None])[..., 0]
    curvature = derivatives @ derivatives.transpose(0, 2, 1)
    scale = np.sqrt(np.einsum("rii->ri", curvature)) + 1e-100
    ridge = np.eye(4) * (damping[:, None, None] + 1e-13)

    def solve(free: np.ndarray, pull: Floats) -> Floats:
        inverse = free / scale
        matrix = curvature * inverse[:, :, None] * inverse[:, None, :] + ridge
        return np.asarray(np.linalg.solve(matrix, (pull * inverse)[..., None])[..., 0] * inverse)

    free = ((rows > box.low) | (pull > 0)) & ((rows < box.high) | (pull < 0))
    step = solve(free, pull)
    promise = (step * pull).sum(axis=1)
    inside = (rows + step).clip(*box)
    stopped = inside != rows + step
    if not stopped.any():
        return inside, promise
    # Parameters that meet a wall stay there, and the others make up for it.
    forced = np.where(stopped, inside - rows, 0)
    step = forced + solve(free & ~stopped, pull - (curvature @ forced[..., None])[..., 0])
    return np.where(stopped, inside, rows + step).clip(*box), promise
