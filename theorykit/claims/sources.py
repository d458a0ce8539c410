"""Say in each check what its paper prints, or that the claim is not the paper's."""

from dataclasses import replace

from theorykit.evidence.check import Check


def sourced(check: Check, source: str) -> Check:
    """Return the check with ``source`` after its claim."""
    return replace(check, claim=f"{check.claim} {source}")
