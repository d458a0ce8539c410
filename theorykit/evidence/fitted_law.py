"""The result of `estimate_rate`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from theorykit.core import arguments
from theorykit.core.errors import InputError
from theorykit.core.observers import observed

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from theorykit.core.arguments import Floats
    from theorykit.evidence.check import Check
    from theorykit.evidence.law import Interval
    from theorykit.evidence.law_report import Findings


@dataclass(frozen=True, eq=False, repr=False)
class FittedLaw:
    """The law floor + constant·n^exponent·(log n)^log_power. Call it to evaluate it at any sizes.

    For sizes h that shrink, the logarithm is log 1/h.

    Parameters
    ----------
    _findings
        What `estimate_rate` found; that function is the way to make one.

    Attributes
    ----------
    exponent, interval
        The signed exponent, and an interval that allows for an undetected floor or logarithm.
    interval_if_form_known
        The narrower one that holds if the terms that the law lacks are surely absent.
    floor, floor_interval, log_power, log_power_interval
        The other terms, which are 0 unless the data call for them; and what remains possible.
    constant
        The factor before the power.
    confidence_level
        Of each interval.
    table
        The mean error and the law's value at each size.
    notes
        Any reason to distrust the law, the sizes set aside, and the terms not ruled out.
    """

    _findings: Findings

    @property
    def exponent(self) -> float:
        """The signed exponent."""
        return self._findings.axis.sign * self._findings.estimate.law.exponent

    @property
    def interval(self) -> Interval:
        """The exponent's interval, which allows for an undetected floor or logarithm."""
        return self._findings.turned(self._findings.estimate.exponents)

    @property
    def interval_if_form_known(self) -> Interval:
        """The exponent's interval, if the terms that the law lacks are surely absent."""
        return self._findings.turned(self._findings.estimate.if_form_known)

    @property
    def constant(self) -> float:
        """The factor before the power."""
        return self._findings.estimate.law.constant

    @property
    def floor(self) -> float:
        """The error that no size removes; 0 unless the data call for one."""
        return self._findings.estimate.law.floor

    @property
    def floor_interval(self) -> Interval:
        """The floors that remain possible."""
        return self._findings.estimate.floors

    @property
    def log_power(self) -> float:
        """The power of the logarithm; 0 unless the data call for one."""
        return self._findings.estimate.law.log_power

    @property
    def log_power_interval(self) -> Interval:
        """The powers of the logarithm that remain possible."""
        return self._findings.estimate.log_powers

    @property
    def confidence_level(self) -> float:
        """That of each interval."""
        return self._findings.level

    @property
    def table(self) -> pd.DataFrame:
        """The mean error and the law's value at each size."""
        return self._findings.table()

    @property
    def notes(self) -> tuple[str, ...]:
        """Any reason to distrust the law, the sizes set aside, and the terms not ruled out."""
        doubt = self._findings.doubt()
        return (doubt, *self._findings.notes()) if doubt else self._findings.notes()

    def __call__(self, n: ArrayLike) -> Floats:
        """Return the law's errors at the sizes ``n``, in their shape."""
        axis = self._findings.axis
        sizes = arguments.finite("n", n)
        if (sizes <= 0).any():
            raise InputError(f"n must be positive, but is not in {arguments.rows(sizes <= 0)}")
        growing = axis.turned(sizes)
        if self.log_power and (growing <= 1).any():
            raise InputError(
                f"the law has a power of {axis.logarithm}, which is not positive in "
                f"{arguments.rows(growing <= 1)}; use {axis.further} sizes"
            )
        return self._findings.estimate.law(growing).reshape(np.shape(n))[()]

    @observed
    def check(self, title: str | None = None) -> Check:
        """Return the `Check`, with this ``title``, of whether the errors follow the law.

        It is supported, or else inconclusive. It measures the exponent and predicts nothing.
        """
        return self._findings.check(title)

    def plot(self, ax: Axes | None = None, panel: int = 0) -> Axes:
        """Draw the errors and the law on ``ax``; ``panel=1`` draws their ratio."""
        return self._findings.check(None).plot(ax, panel)

    def __repr__(self) -> str:
        findings = self._findings
        return f"<FittedLaw {findings.estimate.law.written(findings.axis)}: {findings.headline()}>"

    def __str__(self) -> str:
        return str(self._findings.check(None))

    def _repr_html_(self) -> str:
        return self._findings.check(None)._repr_html_()
