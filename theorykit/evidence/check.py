"""The one result of every check."""

from __future__ import annotations

import html
import math
import platform
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING, Any

import pandas as pd

from theorykit.core.errors import InputError, InputTypeError
from theorykit.evidence.figure import Panel, as_svg
from theorykit.evidence.rate import signed

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_SHOWN_ROWS = 30


class Verdict(StrEnum):
    """What the evidence says of a claim."""

    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    INCONCLUSIVE = "inconclusive"

    @property
    def colour(self) -> str:
        """The colour that stands for it everywhere."""
        return {"s": "#1e7a46", "c": "#b3261e", "i": "#9a6a00"}[self[0]]


class Basis(StrEnum):
    """What a verdict rests on."""

    #: It holds in every case that the claim covers.
    PROOF = "proof"
    #: Values without sampling error, at the cases tried.
    COMPUTATION = "computation"
    #: Random draws or noisy data, so the verdict is wrong with a small, stated probability.
    SIMULATION = "simulation"


@cache
def _versions() -> dict[str, str]:
    packages = ("theorykit", "numpy", "scipy", "numba", "scikit-learn", "pandas")
    return {name: metadata.version(name) for name in packages} | {
        "python": platform.python_version()
    }


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Check:
    """A claim, the evidence, and the verdict. It is true only if the claim is supported.

    Attributes
    ----------
    title
        A few words that name the check.
    claim
        The statement on trial, with its source.
    verdict
        ``"supported"``, ``"contradicted"`` or ``"inconclusive"``.
    basis
        What the verdict rests on: ``"proof"``, ``"computation"`` or ``"simulation"``.
    reason
        Why; and if inconclusive, what would decide it.
    quantity, predicted, measured
        What was measured (say ``"slope"``), and its two values. NaN if there is none.
    interval, confidence_level
        The uncertainty of ``measured``.
    table
        The evidence.
    notes
        Every numerical repair, dropped point and failed replicate.
    setup
        The design of the check, in words.
    settings
        Its arguments and seed, as plain data.
    findings
        Further results, by name.
    samples
        The single replicates behind the table, if it simulated any.
    reproduce
        Code or a command that runs it again.
    panels
        Its plots, as data.
    versions
        The packages that made it.
    """

    title: str
    claim: str
    verdict: Verdict
    basis: Basis
    reason: str
    quantity: str
    predicted: float
    measured: float
    interval: tuple[float, float]
    confidence_level: float = 0.95
    table: pd.DataFrame
    notes: tuple[str, ...] = ()
    setup: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    findings: Mapping[str, float] = field(default_factory=dict)
    samples: pd.DataFrame | None = None
    reproduce: str = ""
    panels: tuple[Panel, ...] = ()
    versions: Mapping[str, str] = field(default_factory=lambda: dict(_versions()))

    def __post_init__(self) -> None:
        vars(self).update(
            predicted=float(self.predicted),
            measured=float(self.measured),
            interval=tuple(map(float, self.interval)),
        )

    def __bool__(self) -> bool:
        return self.verdict == Verdict.SUPPORTED

    def require(self) -> Check:
        """Raise `AssertionError`, with the reason and the table, unless the claim is supported."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self:
            raise AssertionError(str(self))
        return self

    def plot(self, ax: Axes | None = None, panel: int = 0) -> Axes:
        """Draw the evidence. For a slope, ``panel=1`` draws the local slopes."""
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(layout="constrained")[1]
        return self.panels[panel].draw(ax)

    def svg(self) -> str:
        """Draw all the panels side by side, as SVG."""
        return as_svg(self.panels)

    def to_json(self) -> str:
        """Write the whole check as strict, versioned JSON."""
        from theorykit.evidence.storage import dumps

        return dumps(self)

    @staticmethod
    def from_json(text: str) -> Check:
        """Read what `to_json` wrote, or one check of what ``--json`` printed."""
        from theorykit.evidence.storage import loads

        return loads(text)

    def figures(self) -> tuple[str, str, str]:
        """Format the predicted value, the measured one and its interval."""
        values = (self.predicted, self.measured, *self.interval)
        spec = ".3f" if self.quantity in ("slope", "smoothness", "exponent") else ".3g"
        predicted, measured, low, high = (
            signed(v, spec).replace("inf", "∞").replace("nan", "–") for v in values
        )
        exact = math.isnan(self.measured) or (
            self.interval[0] == self.interval[1] and spec == ".3g"
        )
        return predicted, measured, "–" if exact else f"{low} to {high}"

    def headline(self) -> str:
        """Give the measurement and the prediction in one line."""
        predicted, measured, interval = self.figures()
        doubt = f" ({100 * self.confidence_level:g}% interval {interval})" * (interval != "–")
        return f"{self.quantity} {measured}{doubt}, predicted {predicted}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Check) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        return f"<Check {self.verdict}: {self.headline()}>"

    def __str__(self) -> str:
        prose = [f"{self.verdict.upper()}: {self.title}", f"Claim: {self.claim}", self.reason]
        return "\n".join([
            *(textwrap.fill(text, 100) for text in prose),
            readable(self.table).to_string(index=False, max_rows=_SHOWN_ROWS),
            *(textwrap.fill(f"Note: {note}", 100) for note in self.notes),
        ])  # fmt: skip

    def _repr_html_(self) -> str:
        title, claim, reason = map(html.escape, (self.title, self.claim, self.reason))
        setup = "".join(f"<li>{html.escape(f'{k}: {v}')}</li>" for k, v in self.setup.items())
        notes = "".join(f"<li>{html.escape(note)}</li>" for note in self.notes)
        return (
            f'<p><b style="color:{self.verdict.colour}">{self.verdict.upper()}</b> <b>{title}</b>'
            f"</p><p>{claim}</p><p>{reason}</p>{self.svg() if self.panels else ''}"
            f"{readable(self.table).to_html(index=False, max_rows=_SHOWN_ROWS)}<ul>{notes}</ul>"
            f"<details><summary>Set-up</summary><ul>{setup}</ul></details>"
        )


def listed(checks: Check | Iterable[Check]) -> list[Check]:
    """Return one check or several as a list, which must not be empty."""
    checks = [checks] if isinstance(checks, Check) else list(checks)
    if not checks:
        raise InputError("checks is empty, so there is nothing to report")
    for check in checks:
        if not isinstance(check, Check):
            raise InputTypeError(f"checks must hold Check objects, got {check!r}")
    return checks


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """Format a table for people: three significant digits, and words for column names."""

    def cell(value: Any) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            return signed(value, ".0f" if 1e3 <= abs(value) < 1e7 else ".3g").replace("inf", "∞")
        return str(value)

    return table.astype(object).map(cell).rename(columns=lambda name: name.replace("_", " "))
