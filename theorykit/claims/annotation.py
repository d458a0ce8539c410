"""Say more about a finished check, without touching its verdict or its numbers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from theorykit.evidence.check import Check


def annotated(
    check: Check,
    *,
    title: str | None = None,
    claim: str | None = None,
    source: str | None = None,
    setup: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
    reproduce: str | None = None,
    reword: Callable[[str], str] = str,
) -> Check:
    """Return the same evidence and verdict, in the words of whoever asked for the check.

    Parameters
    ----------
    check
        The finished check.
    title, claim, setup, reproduce
        Each replaces the check's own, if it is given.
    source
        Where the claim is printed, or whose it is. It follows the claim.
    notes
        Notes to put before the check's own.
    reword
        Translates the check's reason and notes, say from rows of an array to lines of a file.

    Examples
    --------
    >>> import theorykit as tk
    >>> check = tk.check_slope([1, 2, 4, 8], [8, 4, 2, 1], predicted=-1)
    >>> annotated(check, claim="Euler's method has order 1.", source="See Theorem 3.").claim
    "Euler's method has order 1. See Theorem 3."
    """
    if claim is None:
        claim = check.claim
    if source is not None:
        claim = f"{claim} {source}"
    return replace(
        check,
        title=check.title if title is None else title,
        claim=claim,
        reason=reword(check.reason),
        setup=check.setup if setup is None else setup,
        notes=(*notes, *map(reword, check.notes)),
        reproduce=check.reproduce if reproduce is None else reproduce,
    )
