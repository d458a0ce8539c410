"""Find the sizes that say nothing of a rate, and the faults that leave no verdict safe."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.evidence.axis import Axis
from theorykit.evidence.ladder import Ladder, Runs, line
from theorykit.evidence.tails import FEWEST, Tail, tail_count

_FEWEST_EVENTS = 5  # nonzero replicates, where others are zero
_WILD = np.log(10)  # the least that a wild size is off by, and it is ten times the scatter too
_HEAVY = 0.65  # Hill's estimate, above which the mean may not exist
_DEEP, _STEEP = 1e10, 1e3  # falls of the error before it stalls
_MACHINE = 1e-19, 1e3 * 2.0**-52  # where round-off in a number near one lies


class Rows(NamedTuple):
    """One error for each run, at sizes that grow. The rest is as in `Ladder.gather`."""

    n: Floats
    errors: Floats
    truths: Ints | None = None
    paths: Ints | None = None
    runs: Runs = "separate"


@dataclass
class Screening:
    """What a look at the rows found.

    Attributes
    ----------
    ladder, used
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

    ladder: Ladder
    used: NDArray[np.bool_]
    notes: list[str] = field(default_factory=list)
    fault: str | None = None
    heavy_tail: str | None = None
    stall: int | None = None


def screen(rows: Rows, axis: Axis, name: str, floor: float | None) -> Screening:
    """Set aside zeros, rare events, wild sizes and round-off. The errors are called ``name``."""
    ladder = Ladder.gather(rows.n, rows.errors, rows.truths, paths=rows.paths, runs=rows.runs)
    found = Screening(ladder, np.ones(len(ladder.n), dtype=bool))
    size = np.searchsorted(ladder.n, rows.n)

    def set_aside(which: Ints, what: str) -> None:
        which = which[found.used[which]]
        if len(which):
            found.used[which] = False
            sizes = axis.listing(ladder.n[which])
            found.notes.append(f"Set aside {sizes}, where the {name} is {what}.")

    set_aside(np.flatnonzero(ladder.mean == 0), "zero")
    events = np.bincount(size, rows.errors > 0, len(ladder.n))
    rare = (events < _FEWEST_EVENTS) & (ladder.count - events >= _FEWEST_EVENTS)
    set_aside(np.flatnonzero(rare), f"zero in all but under {_FEWEST_EVENTS} runs")
    if floor is not None:
        below = np.flatnonzero(ladder.mean <= floor)
        set_aside(below, f"on a round-off floor (at most {floor:.1g})")

    spikes = 0
    while (wild := _wild_sizes(ladder, np.flatnonzero(found.used))) is not None:
        there = np.isin(size, wild.sizes)
        first, last = np.flatnonzero(found.used)[[0, -2]]
        culprit = there & (rows.errors == rows.errors[there].max())
        fellows = rows.errors[size == size[culprit][0]]
        if wild.high and fellows.min() * 100 < fellows.max():
            found.fault = (
                f"One run, in {arguments.rows(culprit)}, has {name} {rows.errors[culprit][0]:.3g} "
                "and outweighs the others of its size. If such runs belong, they set the mean and "
                "many more replicates are needed; if not, drop it."
            )
            return found
        spikes += wild.high and wild.sizes[0] != first
        if spikes > 1 or (wild.high and wild.sizes[0] == last):
            found.fault = _spike(axis, name, ladder.n[wild.sizes])
            return found
        side = "above" if wild.high else "below"
        set_aside(wild.sizes, f"far {side} the line of its neighbours: {arguments.rows(there)}")

    kept = np.flatnonzero(found.used)
    stall = _stall(ladder[kept]) if floor is None else None
    if floor is None and stall is None and _falls_to_zero(ladder, kept):
        stall = _Stall(len(kept) - 1, round_off=True)
    if stall and stall.round_off:
        level = ladder.mean[kept[stall.start :]].max()
        # Errors just above a floor have few good digits, so those go too if they can be spared.
        clear = np.count_nonzero(ladder.mean[kept[: stall.start]] > 100 * level)
        start = max(clear, min(stall.start, 5))
        set_aside(kept[start:], f"on or near a round-off floor (at most {level:.1g})")
    elif stall:
        found.stall = stall.start
    elif len(kept) > 4 and _distances(ladder, kept[-1:], kept[:-1])[0] > 1:
        found.fault = _spike(axis, name, ladder.n[kept[-1:]])
    found.heavy_tail = _heavy_tail(rows, found.used[size], name)
    return found


def _spike(axis: Axis, name: str, sizes: Floats) -> str:
    return (
        f"At {axis.listing(sizes)} the {name} is far above the line of its neighbours. That may be "
        f"a slip, or an instability; {axis.further} sizes would tell."
    )


class _Wild(NamedTuple):
    sizes: Ints
    high: bool


def _distances(ladder: Ladder, suspects: Ints, others: Ints) -> Floats:
    """Return how far the suspects lie above the line of the nearest others; beyond ±1 is wild."""
    x, y = np.log(ladder.n), np.log(ladder.mean, where=ladder.mean > 0, out=np.zeros(len(ladder.n)))
    near = others[np.argsort(np.abs(others - suspects[-1]), kind="stable")[:6]]
    weights, scatter = line(x[near], y[near])
    offsets = x[suspects] - x[near].mean()
    excess = y[suspects] - y[near].mean() - (weights @ y[near]) * offsets
    variance = max(scatter, float(ladder[near].log_variance().mean()))
    sd = np.sqrt(variance * (1 + 1 / len(near) + offsets**2 * (weights @ weights)))
    return np.asarray(excess / np.maximum(10 * sd, _WILD))


def _wild_sizes(ladder: Ladder, kept: Ints) -> _Wild | None:
    """Find the first few sizes, or one inner size, far off a line that the others keep to."""
    if len(kept) < 5:
        return None
    x, y = np.log(ladder.n[kept]), np.log(ladder.mean[kept])
    kinks = np.abs(np.diff(np.diff(y) / np.diff(x))) / (1 / np.diff(x)[1:] + 1 / np.diff(x)[:-1])
    if kinks.max() < _WILD / 10:
        return None
    leading = [np.arange(count) for count in range(1, min(len(kept) // 3, 3) + 1)]
    for places in (*leading, np.array([kinks.argmax() + 1])):
        distances = _distances(ladder, kept[places], np.delete(kept, places))
        if distances.min() > 1 or distances.max() < -1:
            return _Wild(kept[places], high=bool(distances[0] > 0))
    return None


class _Stall(NamedTuple):
    start: int
    round_off: bool


def _falls_to_zero(ladder: Ladder, kept: Ints) -> bool:
    """Say whether a fall of ten digits ends in exact zeros, so that its last step is round-off."""
    if len(kept) < 2 or ladder.mean[-1] > 0:
        return False
    return bool(np.sort(ladder.mean[kept])[-2] > _DEEP * ladder.mean[kept[-1]])


def _stall(ladder: Ladder) -> _Stall | None:
    """Find where a steep fall stops, if that is or may be round-off.

    It is, in any units, after a fall of ten digits. After a shorter one a smooth levelling off is a
    real constant term; an abrupt or erratic one is round-off near 10⁻¹⁶, and in doubt elsewhere.
    """
    e, x = ladder.mean, np.log(ladder.n)
    if len(e) < 2:
        return None
    local = np.diff(np.log(e)) / np.diff(x)
    later_most, later_least = (f.accumulate(e[::-1])[::-1] for f in (np.maximum, np.minimum))
    near_machine = (_MACHINE[0] <= later_most) & (later_most <= _MACHINE[1])
    erratic = (local >= 0).any() and (local <= 0).any() and not ladder.noisy
    if near_machine[0] and erratic and e[-1] > 0.8 * np.median(e) and e.max() < 1e4 * e.min():
        return _Stall(0, round_off=True)
    top = np.sort(e)[-2]  # not the largest, lest one row decide
    rises_later = np.append(np.maximum.accumulate(local[::-1])[::-1] > 0, False)
    candidates = np.flatnonzero((top > _STEEP * e) & ((later_least > e / 100) | rises_later))
    for k in candidates[candidates > 1]:
        usual, after = float(np.median(local[: k - 1])), local[k - 1 :]
        if usual >= 0 or after[0] < 0.75 * usual:
            continue
        smooth = len(after) >= 3 and after[0] < after[1] < after[2] < 0 and after.max() < 1e-9
        level = np.median(e[k:]) > e[k] / 100
        steady = np.abs(local[: k - 1][-3:] / usual - 1).max() < 0.25 and not ladder.noisy
        if level and (top > _DEEP * later_most[k] or (near_machine[k] and steady and not smooth)):
            return _Stall(int(k), round_off=True)
        if smooth:
            return None
        if len(after) > 1 and np.log(e[-1] / e[k - 1]) / (x[-1] - x[k - 1]) > 0.4 * usual:
            return _Stall(int(k), round_off=False)
    return None


def _heavy_tail(rows: Rows, used: NDArray[np.bool_], name: str) -> str | None:
    """Say so if the replicates, pooled over the sizes, may have no mean."""
    keep = np.flatnonzero(used & (rows.errors > 0))
    sizes, size, counts = np.unique(rows.n[keep], return_inverse=True, return_counts=True)
    if len(sizes) < 3 or len(keep) < max(2 * len(sizes), 4 * FEWEST):
        return None
    logs, x = np.log(rows.errors[keep]), np.log(sizes) - np.log(sizes).mean()
    typical = np.bincount(size, logs) / counts
    # A few replicates give their own level too roughly, so those take it from a parabola.
    typical = np.where(counts >= 30, typical, np.polyval(np.polyfit(x, typical, 2), x))
    relative = logs - typical[size]
    if rows.truths is not None:
        truths = rows.truths[keep]
        relative -= (np.bincount(truths, relative) / np.maximum(np.bincount(truths), 1))[truths]
    ratios = np.exp(relative.clip(-700, 700))
    if Tail.of(ratios, tail_count(len(ratios))).index <= _HEAVY:
        return None
    return (
        f"A few runs have a {name} far above the rest, up to {ratios.max():.2g} times the typical "
        "one. So heavy a tail may have no mean; more replicates would tell."
    )
