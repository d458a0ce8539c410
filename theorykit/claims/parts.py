"""The parts from which the claims of both papers build their checks."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from theorykit.claims.annotation import annotated
from theorykit.evidence.check import Check, Measurement
from theorykit.studies.inequality import check_bound

#: In place of a check's own code, where that needs functions or data that only the claim has.
#: The catalogue's command is then the one way to repeat the check.
NO_CODE = ""


class Measured(Measurement):
    """The fields of a `Check` that say what was measured, and with which settings."""

    quantity: str
    settings: Mapping[str, Any]
    samples: pd.DataFrame | None


def measurement(check: Check, samples: pd.DataFrame | None = None) -> Measured:
    """Return what a check measured, for a claim that draws its own conclusion from that.

    ``samples`` are the replicates behind it, if the claim and not the check simulated them.
    """
    return Measured(
        quantity=check.quantity,
        predicted=check.predicted,
        measured=check.measured,
        interval=check.interval,
        confidence_level=check.confidence_level,
        settings=check.settings,
        samples=check.samples if samples is None else samples,
    )


def check_inequality(
    value: Callable[..., Any], bound: Callable[..., Any], cases: Any = None, **options: Any
) -> Check:
    """Run `check_bound` on two sides that a reader could not import, so without its code."""
    return annotated(check_bound(value, bound, cases, **options), reproduce=NO_CODE)
