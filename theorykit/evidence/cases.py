"""Values gathered by case, where a case sets several variables; and which cases say nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from theorykit.core.arguments import Floats, Ints
from theorykit.evidence.axis import Axis
from theorykit.evidence.curve import Curve
from theorykit.evidence.judgement import MIN_SIZES
from theorykit.evidence.screening import Rows, heavy_tail, screen, too_rare


@dataclass(frozen=True)
class Cases:
    """The distinct cases of a table, in increasing order of their variables.

    Attributes
    ----------
    points
        Each variable's value in each case.
    values, case_of_row
        The table's values, and the case that each belongs to.
    """

    points: Mapping[str, Floats]
    values: Floats
    case_of_row: Ints

    @classmethod
    def gather(cls, columns: Mapping[str, Floats], values: Floats) -> "Cases":
        """Group the rows that agree in all these columns."""
        codes = [np.unique(column, return_inverse=True)[1] for column in columns.values()]
        first, case_of_row = _distinct_rows(codes, len(values))
        return cls({name: column[first] for name, column in columns.items()}, values, case_of_row)

    def __len__(self) -> int:
        return len(self.curve.n)

    @cached_property
    def curve(self) -> Curve:
        """The mean and standard error of each case, whose number stands for its size."""
        return Curve.gather(self.case_of_row.astype(float), self.values)

    def lines(self, name: str) -> list[Ints]:
        """Return the runs of cases in which only this variable changes."""
        others = [values for other, values in self.points.items() if other != name]
        codes = [np.unique(values, return_inverse=True)[1] for values in others]
        _, line_of_case = _distinct_rows(codes, len(self))
        order = np.argsort(line_of_case, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(line_of_case[order])) + 1)

    def describe(self, case: int, *, without: str | None = None) -> str:
        """Write a case as "n = 100, d = 4"."""
        named = (f"{name} = {v[case]:.10g}" for name, v in self.points.items() if name != without)
        return ", ".join(named)


def _distinct_rows(codes: list[Ints], count: int) -> tuple[Ints, Ints]:
    """Return the first row with each combination of codes, and each row's combination."""
    combined = np.zeros(count, dtype=int)
    for code in codes:
        combined = np.unique(combined * (code.max() + 1) + code, return_inverse=True)[1]
    _, first, inverse = np.unique(combined, return_index=True, return_inverse=True)
    return first, inverse


@dataclass
class Sifting:
    """Which cases count, why the others do not, and what leaves a verdict unsafe.

    Attributes
    ----------
    fault
        Why no verdict is safe, if none is.
    reservation
        Why the claim cannot be supported, if it cannot.
    """

    used: NDArray[np.bool_]
    notes: list[str] = field(default_factory=list)
    fault: str | None = None
    reservation: str | None = None


def sift(cases: Cases, *, along: Axis, x: Floats, log_formula: Floats, name: str) -> Sifting:
    """Set aside zeros, rare events, wild cases and round-off.

    The last two are looked for ``along`` one variable, whose log size in each case is ``x``.
    """
    curve = cases.curve
    events = np.bincount(cases.case_of_row, cases.values > 0, len(cases))
    empty = (curve.mean == 0) | too_rare(events, curve.count)
    found = Sifting(used=~empty)
    if empty.any():
        where = _some(cases, np.flatnonzero(empty))
        found.notes.append(f"Set aside {where}, where the {name} is zero, or nearly always so.")

    for line, rows in _lines_with_rows(cases, along.name, x):
        sizes = np.exp(x[line] - x[line].mean())
        axis = _Labelled(along.name, along.shrinks, sizes, cases.points[along.name][line])
        falls = (np.diff(log_formula[line]) < 0).all()  # or else a stall may be what is claimed
        screening = screen(
            Rows(np.repeat(sizes, curve.count[line]), cases.values[rows], places=rows),
            axis,
            name=name,
            floor=None if falls else 0,
        )
        place = cases.describe(int(line[0]), without=along.name)
        prefix = f"At {place}: " if place else ""
        if (found.used[line] & ~screening.used).any():
            found.notes += [prefix + note for note in screening.notes]
        found.used[line] &= screening.used
        if screening.stall:
            stalled = line[screening.used][screening.stall :]
            found.used[stalled] = False
            found.reservation = (
                f"{prefix}The {name} falls steeply, and stops at {cases.describe(stalled[0])}. If "
                "that is round-off or a solver's tolerance, drop the cases from there on."
            )
        if screening.fault and not found.fault:
            found.fault = prefix + screening.fault
    found.reservation = found.reservation or _heavy_tail(cases, found.used, name)
    return found


def _lines_with_rows(cases: Cases, name: str, x: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Yield each line that is long enough to screen, in order of size, with its rows."""
    order = np.argsort(cases.case_of_row, kind="stable")
    rows_of_case = np.split(order, np.cumsum(cases.curve.count)[:-1])
    for line in cases.lines(name):
        if len(line) >= MIN_SIZES and len(np.unique(x[line])) == len(line):
            ordered = line[np.argsort(x[line])]
            yield ordered, np.concatenate([rows_of_case[case] for case in ordered])


def _heavy_tail(cases: Cases, used: NDArray[np.bool_], name: str) -> str | None:
    """Say so if the replicates, each against its own case's level, may have no mean."""
    keep = used[cases.case_of_row] & (cases.values > 0)
    case = cases.case_of_row[keep]
    counts = np.bincount(case, minlength=len(cases))
    logs = np.log(cases.values[keep])
    centred = logs - (np.bincount(case, logs, len(cases)) / np.maximum(counts, 1))[case]
    enough = counts[case] >= 4
    return heavy_tail(centred[enough], name=name)


def _some(cases: Cases, which: Ints) -> str:
    shown = "; ".join(cases.describe(case) for case in which[:3])
    return shown if len(which) <= 3 else f"{shown}; and {len(which) - 3} more cases"


@dataclass(frozen=True)
class _Labelled(Axis):
    """Sizes that stand for a variable's values, which need not be powers of them."""

    sizes: Floats = field(default_factory=lambda: np.zeros(0))
    labels: Floats = field(default_factory=lambda: np.zeros(0))

    def turned(self, sizes: Floats) -> Floats:
        return self.labels[np.searchsorted(self.sizes, sizes)]
