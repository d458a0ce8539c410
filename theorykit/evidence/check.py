"""The one result of every check."""

from __future__ import annotations

import html
import json
import math
import platform
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING, Any, TypedDict

import pandas as pd

from theorykit.core.errors import InputError, InputTypeError
from theorykit.evidence import storage
from theorykit.evidence.figure import Panel, as_svg
from theorykit.evidence.rate import signed

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_SHOWN_ROWS = 30
_EXPONENTS = ("slope", "smoothness", "exponent")  # quantities that are written to three decimals
_BLANK = "–"


class Verdict(StrEnum):
    """What the evidence says of a claim."""

    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    INCONCLUSIVE = "inconclusive"

    @property
    def colour(self) -> str:
        """The colour that stands for it everywhere."""
        return _COLOURS[self]


_COLOURS = {
    Verdict.SUPPORTED: "#1e7a46",
    Verdict.CONTRADICTED: "#b3261e",
    Verdict.INCONCLUSIVE: "#9a6a00",
}


class Basis(StrEnum):
    """What a verdict rests on."""

    #: It holds in every case that the claim covers.
    PROOF = "proof"
    #: Values without sampling error, at the cases tried.
    COMPUTATION = "computation"
    #: Random draws or noisy data, so the verdict is wrong with a small, stated probability.
    SIMULATION = "simulation"


class Measurement(TypedDict):
    """The fields of a `Check` that hold its numbers."""

    predicted: float
    measured: float
    interval: tuple[float, float]
    confidence_level: float


@cache
def _versions() -> dict[str, str]:
    packages = ("theorykit", "numpy", "scipy", "numba", "scikit-learn", "pandas")
    versions = {name: metadata.version(name) for name in packages}
    return {**versions, "python": platform.python_version()}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Check:
    """A claim, the evidence, and the verdict. It is true only if the claim is supported.

    Each parameter is also an attribute.

    Parameters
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
    withheld
        Whether a fault in the data, such as a failed replicate, is what leaves a rate inconclusive.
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
    withheld: bool = False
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
            verdict=Verdict(self.verdict),
            basis=Basis(self.basis),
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
        return json.dumps(storage.encode(vars(self)), allow_nan=False)

    @staticmethod
    def from_json(text: str) -> Check:
        """Read what `to_json` wrote, or one check of what ``--json`` printed."""
        return from_record(json.loads(text))

    def figures(self) -> tuple[str, str, str]:
        """Format the predicted value, the measured one and its interval."""
        interval = _BLANK
        if self._has_interval:
            interval = " to ".join(map(self._figure, self.interval))
        return self._figure(self.predicted), self._figure(self.measured), interval

    def _figure(self, value: float) -> str:
        spec = ".3f" if self._is_exponent else ".3g"
        return signed(value, spec).replace("inf", "∞").replace("nan", _BLANK)

    @property
    def _is_exponent(self) -> bool:
        return self.quantity.partition(" in ")[0] in _EXPONENTS

    @property
    def _has_interval(self) -> bool:
        low, high = self.interval
        return not math.isnan(self.measured) and (low != high or self._is_exponent)

    def headline(self) -> str:
        """Give the measurement and the prediction in one line."""
        predicted, measured, interval = self.figures()
        if self._has_interval:
            measured += f" ({100 * self.confidence_level:g}% interval {interval})"
        if math.isnan(self.predicted):
            return f"{self.quantity} {measured}"
        return f"{self.quantity} {measured}, predicted {predicted}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Check) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        return f"<Check {self.verdict}: {self.headline()}>"

    def __str__(self) -> str:
        prose = [f"{self.verdict.upper()}: {self.title}", f"Claim: {self.claim}", self.reason]
        lines = [textwrap.fill(text, 100) for text in prose]
        lines.append(readable(self.table).to_string(index=False, max_rows=_SHOWN_ROWS))
        lines += [textwrap.fill(f"Note: {note}", 100) for note in self.notes]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        title, claim, reason = map(html.escape, (self.title, self.claim, self.reason))
        figure = self.svg() if self.panels else ""
        table = readable(self.table).to_html(index=False, max_rows=_SHOWN_ROWS)
        setup = _html_list(f"{name}: {text}" for name, text in self.setup.items())
        return (
            f'<p><b style="color:{self.verdict.colour}">{self.verdict.upper()}</b> <b>{title}</b>'
            f"</p><p>{claim}</p><p>{reason}</p>{figure}{table}{_html_list(self.notes)}"
            f"<details><summary>Set-up</summary>{setup}</details>"
        )


def _html_list(texts: Iterable[str]) -> str:
    items = "".join(f"<li>{html.escape(text)}</li>" for text in texts)
    return f"<ul>{items}</ul>"


def dumps(checks: Iterable[Check]) -> str:
    """Write some checks as a JSON list."""
    return json.dumps([storage.encode(vars(check)) for check in checks], allow_nan=False)


def from_record(record: Any) -> Check:
    """Return the check that some parsed JSON describes."""
    try:
        return Check(**storage.decode(record))
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"this stored check is damaged: {error!r}") from None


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
            spec = ".0f" if 1e3 <= abs(value) < 1e7 else ".3g"
            return signed(value, spec).replace("inf", "∞")
        return str(value)

    return table.astype(object).map(cell).rename(columns=lambda name: name.replace("_", " "))
