"""Theorem 1, the oracle inequality for networks: as printed, and as corrected."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from theorykit import bounds
from theorykit.claims.annotation import annotated
from theorykit.claims.li.problems import CONSTANTS, SPECTRUM, common_shock, constants_risk
from theorykit.claims.options import Options
from theorykit.claims.parts import NO_CODE
from theorykit.evidence.check import Check
from theorykit.evidence.slope import check_slope


def checks(options: Options) -> Iterator[Check]:
    """Check that the ratio of risk to bound stays bounded, as a hidden constant requires."""
    sizes = [10**k for k in range(8, 17)]
    cases = [common_shock(n, shared=n**-0.5, own=1) for n in sizes]
    risks = np.array([constants_risk(case["spread"]) for case in cases])
    spectra: dict[str, Any] = {
        name: np.array([case[name] for case in cases], float) for name in SPECTRUM
    }
    for form, title, source in [
        ("printed", "Theorem 1 as printed", "the bound in Theorem 1 of Li et al. (Section 3.2)"),
        ("best", "Theorem 1, corrected", "theorykit's corrected bound"),
    ]:
        bound = bounds.theorem1(
            **spectra, sigma=1, depth=1, sparsity=2, dim=1, delta=1 / spectra["n"], form=form
        )
        ratios = risks / bound.value
        yield annotated(
            check_slope(sizes, ratios, predicted=0.0, bound=True, title=title, name="ratio"),
            claim=f"The risk is at most a constant times {source}, so their ratio does not grow. "
            "With identical covariates a fixed network is a constant; Γ = I + 11′/√n. "
            f"{CONSTANTS}",
            reproduce=NO_CODE,
        )
