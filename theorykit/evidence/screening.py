"""Find the sizes that say nothing of a rate, and the faults that leave no verdict safe."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.evidence.axis import Axis
from theorykit.evidence.curve import Curve, Runs, line
from theorykit.evidence.stall import find_stall
from theorykit.evidence.tails import FEWEST, Tail, tail_count

_FEWEST_EVENTS = 5  # nonzero replicates, where others are zero
_WILD = np.log(10)  # the least that a wild size is off by, and it is ten times the scatter too
_HEAVY = 0.65  # Hill's estimate, above which the mean may not exist


class Rows(NamedTuple):
    """One error for each run, at sizes that grow. The rest is as in `Curve.gather`.

    ``places`` has their places in the user's table, if they are only some of its rows.
    """

    n: Floats
    errors: Floats
    truths: Ints | None = None
    paths: Ints | None = None
    runs: Runs = Runs.SEPARATE
    places: Ints | None = None

    def named(self, which: NDArray[np.bool_]) -> str:
        """Name some of them, by their places in the user's table."""
        if self.places is not None:
            which = np.bincount(self.places, which) > 0
        return arguments.rows(which)


@dataclass
class Screening:
    """What a look at the rows found.

    Attributes
    ----------
    curve, used
        All the sizes, and which of them count.
    notes
        Why the others do not.
    fault
        Why no verdict is safe, if none is.
    heavy_tail
        Why the means cannot support a claim, if they cannot.
    stall
        How many of the used sizes come before a stall that may or may not be round-off.
    """

    curve: Curve
    used: NDArray[np.bool_]
    notes: list[str] = field(default_factory=list)
    fault: str | None = None
    heavy_tail: str | None = None
    stall: int | None = None


def screen(rows: Rows, axis: Axis, *, name: str, floor: float | None) -> Screening:
    """Set aside zeros, rare events, wild sizes and round-off. The errors are called ``name``."""
    return _Screener(rows, axis, name).run(floor)


class _Screener:
    """Applies the rules in turn, each to the sizes that the earlier ones left."""

    def __init__(self, rows: Rows, axis: Axis, name: str) -> None:
        self.rows = rows
        self.axis = axis
        self.name = name
        self.curve = Curve.gather(
            rows.n, rows.errors, rows.truths, paths=rows.paths, runs=rows.runs
        )
        self.size_of_row = np.searchsorted(self.curve.n, rows.n)
        self.found = Screening(self.curve, used=np.ones(len(self.curve.n), dtype=bool))

    @property
    def kept(self) -> Ints:
        return np.flatnonzero(self.found.used)

    def run(self, floor: float | None) -> Screening:
        self._set_aside_zeros()
        if floor is not None:
            below = np.flatnonzero(self.curve.mean <= floor)
            self._set_aside(below, f"on a round-off floor (at most {floor:.1g})")
        self._set_aside_wild_sizes()
        if self.found.fault:
            return self.found
        self._examine_end(look_for_floor=floor is None)
        self.found.heavy_tail = _heavy_tail(self.rows, self.found.used[self.size_of_row], self.name)
        return self.found

    def _set_aside(self, which: Ints, what: str) -> None:
        which = which[self.found.used[which]]
        if len(which):
            self.found.used[which] = False
            sizes = self.axis.listing(self.curve.n[which])
            self.found.notes.append(f"Set aside {sizes}, where the {self.name} is {what}.")

    def _set_aside_zeros(self) -> None:
        self._set_aside(np.flatnonzero(self.curve.mean == 0), "zero")
        events = np.bincount(self.size_of_row, self.rows.errors > 0, len(self.curve.n))
        rare = too_rare(events, self.curve.count)
        self._set_aside(np.flatnonzero(rare), f"zero in all but under {_FEWEST_EVENTS} runs")

    def _set_aside_wild_sizes(self) -> None:
        """Drop sizes far off the line of the others, unless they may be the real behaviour."""
        errors = self.rows.errors
        spikes = 0
        while wild := _wild_sizes(self.curve, self.kept):
            there = np.isin(self.size_of_row, wild.sizes)
            first, last_but_one = self.kept[[0, -2]]
            culprit = there & (errors == errors[there].max())
            fellows = errors[self.size_of_row == self.size_of_row[culprit][0]]
            if wild.high and fellows.min() * 100 < fellows.max():
                self.found.fault = (
                    f"One run, in {self.rows.named(culprit)}, has {self.name} "
                    f"{errors[culprit][0]:.3g} and outweighs the others of its size. If such runs "
                    "belong, they set the mean and many more replicates are needed; if not, drop "
                    "it."
                )
                return
            if wild.high and wild.sizes[0] != first:
                spikes += 1
            if spikes > 1 or (wild.high and wild.sizes[0] == last_but_one):
                self.found.fault = _spike(self.axis, self.name, self.curve.n[wild.sizes])
                return
            side = "above" if wild.high else "below"
            what = f"far {side} the line of its neighbours: {self.rows.named(there)}"
            self._set_aside(wild.sizes, what)

    def _examine_end(self, *, look_for_floor: bool) -> None:
        """Look at the last sizes, for a stall or for a spike."""
        curve, kept = self.curve, self.kept
        stall = find_stall(curve, kept) if look_for_floor else None
        if stall and stall.round_off:
            level = curve.mean[kept[stall.start :]].max()
            # Errors just above a floor have few good digits, so those go too if they can be spared.
            clear = np.count_nonzero(curve.mean[kept[: stall.start]] > 100 * level)
            start = max(clear, min(stall.start, 5))
            self._set_aside(kept[start:], f"on or near a round-off floor (at most {level:.1g})")
        elif stall:
            self.found.stall = stall.start
        elif len(kept) > 4 and _distances(curve, kept[-1:], kept[:-1])[0] > 1:
            self.found.fault = _spike(self.axis, self.name, curve.n[kept[-1:]])


def too_rare(events: Ints, runs: Ints) -> NDArray[np.bool_]:
    """Say where too few of the runs are nonzero for their mean to be known."""
    return (events < _FEWEST_EVENTS) & (runs - events >= _FEWEST_EVENTS)


def _spike(axis: Axis, name: str, sizes: Floats) -> str:
    return (
        f"At {axis.listing(sizes)} the {name} is far above the line of its neighbours. That may be "
        f"a slip, or an instability; {axis.further} sizes would tell."
    )


class _Wild(NamedTuple):
    sizes: Ints
    high: bool


def _distances(curve: Curve, suspects: Ints, others: Ints) -> Floats:
    """Return how far the suspects lie above the line of the nearest others; beyond ±1 is wild."""
    x = np.log(curve.n)
    y = np.log(curve.mean, where=curve.mean > 0, out=np.zeros(len(curve.n)))
    near = others[np.argsort(np.abs(others - suspects[-1]), kind="stable")[:6]]
    weights, scatter = line(x[near], y[near])
    offsets = x[suspects] - x[near].mean()
    excess = y[suspects] - y[near].mean() - (weights @ y[near]) * offsets
    variance = max(scatter, float(curve[near].log_variance().mean()))
    sd = np.sqrt(variance * (1 + 1 / len(near) + offsets**2 * (weights @ weights)))
    return np.asarray(excess / np.maximum(10 * sd, _WILD))


def _wild_sizes(curve: Curve, kept: Ints) -> _Wild | None:
    """Find the first few sizes, or one inner size, far off a line that the others keep to."""
    if len(kept) < 5:
        return None
    x, y = np.log(curve.n[kept]), np.log(curve.mean[kept])
    steps = np.diff(x)
    # How far each inner size lies from the line through its two neighbours.
    kinks = np.abs(np.diff(np.diff(y) / steps)) / (1 / steps[1:] + 1 / steps[:-1])
    if kinks.max() < _WILD / 10:
        return None
    leading = [np.arange(count) for count in range(1, min(len(kept) // 3, 3) + 1)]
    for places in (*leading, np.array([kinks.argmax() + 1])):
        distances = _distances(curve, kept[places], np.delete(kept, places))
        if distances.min() > 1 or distances.max() < -1:
            return _Wild(kept[places], high=bool(distances[0] > 0))
    return None


def _heavy_tail(rows: Rows, used: NDArray[np.bool_], name: str) -> str | None:
    """Say so if the replicates, pooled over the sizes, may have no mean."""
    keep = np.flatnonzero(used & (rows.errors > 0))
    sizes, size, counts = np.unique(rows.n[keep], return_inverse=True, return_counts=True)
    if len(sizes) < 3 or len(keep) < max(2 * len(sizes), 4 * FEWEST):
        return None
    logs = np.log(rows.errors[keep])
    x = np.log(sizes) - np.log(sizes).mean()
    typical = np.bincount(size, logs) / counts
    # A few replicates give their own level too roughly, so those take it from a parabola.
    typical = np.where(counts >= 30, typical, np.polyval(np.polyfit(x, typical, 2), x))
    relative = logs - typical[size]
    if rows.truths is not None:
        truths = rows.truths[keep]
        relative -= (np.bincount(truths, relative) / np.maximum(np.bincount(truths), 1))[truths]
    return heavy_tail(relative, name=name)


def heavy_tail(relative: Floats, *, name: str) -> str | None:
    """Say so if some values may have no mean, given the log of each over its typical level."""
    if len(relative) < 4 * FEWEST:
        return None
    ratios = np.exp(relative.clip(-700, 700))
    if Tail.of(ratios, tail_count(len(ratios))).index <= _HEAVY:
        return None
    return (
        f"A few runs have a {name} far above the rest, up to {ratios.max():.2g} times the typical "
        "one. So heavy a tail may have no mean; more replicates would tell."
    )
