"""The ratio of the errors behind two slope checks, at the sizes where it is fair to take it."""

from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd

from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, InputTypeError
from theorykit.evidence.axis import Axis
from theorykit.evidence.check import Check
from theorykit.evidence.curve import Cause, Curve, Runs, line
from theorykit.evidence.judgement import long_enough
from theorykit.evidence.screening import Rows, screen

_KEYS = ["n", "truth", "replicate"]
#: The settings of the estimator, of the claim, and of how many data sets are drawn.
_NOT_OF_THE_DATA = {
    "estimator",
    "predicted",
    "tolerance",
    "bound",
    "log_power",
    "confidence_level",
    "sizes",
    "replicates",
    "budget",
}
_SWAMPED = 0.7  # the relative standard error of a mean that one run has set


class Pairing(Enum):
    """How two curves are matched, in words."""

    PAIRED = "paired, on the data sets that both saw"
    SAME_SIZES = "independent, at the sizes that both have"
    INTERPOLATED = "independent, with the denser curve interpolated to the other's sizes"


@dataclass(frozen=True)
class Side:
    """The evidence of one slope check.

    Attributes
    ----------
    check, place
        The check, and whether it is the "first" or the "second".
    axis, name
        Its sizes as the user knows them, and what its errors are called.
    curve
        Its mean errors at the sizes that count, with no logarithm divided out.
    samples
        Its finished replicates at those sizes, if it has them; their last column is the error.
    doubt
        Why its means are not safe to compare, if they are not.
    """

    check: Check
    place: str
    axis: Axis
    name: str
    curve: Curve
    samples: pd.DataFrame | None
    doubt: str | None

    @classmethod
    def of(cls, check: Any, place: str) -> "Side":
        """Read a check, which must be of a slope."""
        if not isinstance(check, Check):
            raise InputTypeError(
                f"{place} must be a Check from check_rate or check_slope, got "
                f"{type(check).__name__}"
            )
        labels = [(panel.xlabel, panel.ylabel) for panel in check.panels[:1]]
        if check.quantity != "slope" or not labels or {*labels[0], "se"} - set(check.table):
            raise InputError(
                f"{place} must be the check of a slope, from check_rate or check_slope; "
                f"{check.title!r} is one of {check.quantity!r}"
            )
        size_name, name = labels[0]
        axis = Axis(size_name, shrinks=check.settings.get("limit") == 0)
        table = check.table[check.table[name] > 0]
        if "used" in table:
            table = table[table["used"].eq(True)]
        samples = None
        if check.samples is not None and list(check.samples) == [*_KEYS, name]:
            finished = np.isfinite(check.samples[name])
            samples = check.samples[finished & check.samples["n"].isin(table[size_name])]
            rows = _rows(samples, samples[name].to_numpy())
            curve = Curve.gather(rows.n, rows.errors, rows.truths)
        else:
            curve = _from_table(check, table, axis, name)
            rows = Rows(curve.n, curve.mean)
        doubt = _doubt(check, curve)
        if not doubt and len(rows.n):
            screening = screen(rows, axis, name=name, floor=0)
            doubt = screening.fault or screening.heavy_tail
        return cls(check, place, axis, name, curve, samples, doubt)

    @property
    def log_power(self) -> float:
        """The power of the logarithm that its claim divides out."""
        return float(self.check.settings.get("log_power", 0))

    def hidden_width(self, level: float) -> float:
        """Return the half-width that its slope owes to its choice of truths, or to shared runs."""
        if self.curve.runs == Runs.SHARED:
            return float(np.ptp(self.check.interval)) / 2
        weights, _ = line(*self.curve.logs)
        return self.curve.half_widths(weights, 0, 1, level).get(Cause.TRUTHS, 0)


def _rows(samples: pd.DataFrame, errors: Floats) -> Rows:
    return Rows(samples["n"].to_numpy(float), errors, truths=samples["truth"].to_numpy(int))


def _from_table(check: Check, table: pd.DataFrame, axis: Axis, name: str) -> Curve:
    count = table["replicates"].to_numpy(int)
    mean = table[name].to_numpy(float)
    return Curve(
        n=axis.turned(table[axis.name].to_numpy(float)),
        count=count,
        mean=mean,
        se=table["se"].to_numpy(float),
        freedom=count - 1,
        by_truth=mean[:, None],
        runs=Runs.SHARED if check.settings.get("shared_runs") else Runs.UNKNOWN,
    )


def _doubt(check: Check, curve: Curve) -> str | None:
    """Find what, in a check's own record, makes its means unsafe."""
    failed = int(check.table["failed"].sum()) if "failed" in check.table else 0
    if failed:
        return (
            f"Of its replicates {failed} failed, perhaps just those with the largest errors, so "
            "the rest prove nothing. Mend the cause, or give the estimator a fallback."
        )
    if check.withheld:
        return check.reason
    if ((curve.se > _SWAMPED * curve.mean) & (curve.count > 3)).any():
        return "At some size one run outweighs the others, so many more replicates are needed."
    return None


@dataclass(frozen=True)
class Ratio:
    """The first's mean error over the second's.

    Attributes
    ----------
    curve, pairing
        The ratio with its standard errors, and how the two were matched.
    first, second
        The two means.
    """

    curve: Curve
    pairing: Pairing
    first: Floats
    second: Floats

    @classmethod
    def of(cls, first: Side, second: Side) -> "Ratio | None":
        """Match two sides as closely as they allow; None if they share too few sizes."""
        paired = _paired(first, second)
        if paired and long_enough(paired.curve):
            return paired
        one, other = first.curve, second.curve
        if not (long_enough(one) and long_enough(other)):
            return None
        shared = np.isin(_rounded(one.n), _rounded(other.n))
        if long_enough(one[shared]):
            return _independent(one[shared], _at(other, one.n[shared]), Pairing.SAME_SIZES)
        least, most = max(one.n[0], other.n[0]), min(one.n[-1], other.n[-1])
        within = [curve[(least <= curve.n) & (curve.n <= most)] for curve in (one, other)]
        sparser = min(within, key=lambda curve: len(curve.n))
        if not long_enough(sparser):
            return None
        return _independent(_at(one, sparser.n), _at(other, sparser.n), Pairing.INTERPOLATED)


def _rounded(sizes: Floats) -> Floats:
    return np.asarray(np.log(sizes).round(10))


def _paired(first: Side, second: Side) -> Ratio | None:
    """Pair the replicates, if both sides drew the same data.

    The standard errors come from the pairs' own differences, so they hold even if they did not.
    """
    one, other = (
        {key: value for key, value in side.check.settings.items() if key not in _NOT_OF_THE_DATA}
        for side in (first, second)
    )
    if first.samples is None or second.samples is None or one != other:
        return None
    pairs = first.samples.merge(second.samples, on=_KEYS)
    rows = [_rows(pairs, errors) for errors in pairs.drop(columns=_KEYS).to_numpy().T]
    above, below = (Curve.gather(row.n, row.errors, row.truths) for row in rows)
    if not (len(pairs) and above.mean.all() and below.mean.all()):
        return None
    size = np.searchsorted(above.n, rows[0].n)
    # To first order, what each pair adds to the log of the ratio of means.
    influence = rows[0].errors / above.mean[size] - rows[1].errors / below.mean[size]
    relative = Curve.gather(rows[0].n, 1 + influence, rows[0].truths)
    with np.errstate(invalid="ignore", divide="ignore"):
        by_truth = np.where(below.by_truth > 0, above.by_truth / below.by_truth, 0)
    curve = replace(relative.divided_by(below.mean / above.mean), by_truth=by_truth)
    return Ratio(curve, Pairing.PAIRED, above.mean, below.mean)


def _at(curve: Curve, sizes: Floats) -> Curve:
    """Read a curve at some sizes within its range, along straight lines in the logarithms."""
    x, y = curve.logs
    mean = np.exp(np.interp(np.log(sizes), x, y))
    se = mean * np.sqrt(np.interp(np.log(sizes), x, curve.log_variance()))
    nearest = np.interp(np.log(sizes), x, np.arange(len(x))).round().astype(int)
    return replace(curve[nearest], n=sizes, mean=mean, se=se, by_truth=mean[:, None])


def _independent(one: Curve, other: Curve, pairing: Pairing) -> Ratio:
    variances = np.array([one.log_variance(), other.log_variance()])
    freedoms = np.array([one.freedom, other.freedom]).clip(min=1)
    total = variances.sum(axis=0)
    shares = variances / np.where(total > 0, total, 1)
    welch = 1 / (shares**2 / freedoms).sum(axis=0).clip(min=1e-9)
    mean = one.mean / other.mean
    runs = max(one.runs, other.runs, key=[Runs.SEPARATE, Runs.UNKNOWN, Runs.SHARED].index)
    curve = Curve(
        n=one.n,
        count=np.minimum(one.count, other.count),
        mean=mean,
        se=mean * np.sqrt(total),
        freedom=np.where(total > 0, welch.round(), 0).astype(int),
        by_truth=mean[:, None],
        runs=runs,
    )
    return Ratio(curve, pairing, one.mean, other.mean)
