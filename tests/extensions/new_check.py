"""A new kind of check: whether some confidence intervals cover as often as they claim."""

import numpy as np
import pandas as pd

from theorykit.core.arguments import Floats
from theorykit.core.observers import observed
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.mean import Mean


@observed
def check_coverage(low: Floats, high: Floats, *, truth: float, nominal: float = 0.95) -> Check:
    """Check that independent intervals cover ``truth`` at least a ``nominal`` share of the time."""
    covered = (low <= truth) & (truth <= high)
    share = Mean.of(np.asarray(covered, dtype=float), error_rate=0.025)
    verdict = Verdict.INCONCLUSIVE
    if share.low >= nominal:
        verdict = Verdict.SUPPORTED
    elif share.high < nominal:
        verdict = Verdict.CONTRADICTED
    return Check(
        title="Coverage",
        claim=f"The intervals cover {truth:g} at least {nominal:.0%} of the time.",
        verdict=verdict,
        basis=Basis.SIMULATION,
        reason=f"{covered.sum()} of {len(covered)} do.",
        quantity="coverage",
        predicted=nominal,
        measured=share.value,
        interval=(share.low, share.high),
        table=pd.DataFrame({"intervals": [len(covered)], "covering": [covered.sum()]}),
    )
