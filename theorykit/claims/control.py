"""The negative control: a false claim, to show that a check can fail."""

from collections.abc import Iterator

from theorykit.claims.annotation import annotated
from theorykit.claims.options import Options
from theorykit.evidence.check import Check
from theorykit.fields.matern import Matern
from theorykit.functions.classes import Holder
from theorykit.gp.norming import NormingGP
from theorykit.studies.rate import check_rate


def checks(options: Options) -> Iterator[Check]:
    """Claim the minimax rate for a fixed prior that is much smoother than the truth."""
    gp = NormingGP(Matern(nu=2.5, length_scale=0.3), tune=False)
    title = "Negative control: a fixed, over-smooth prior"
    check = check_rate(Holder(0.5, dim=1), gp, title=title, rng=options.seed)
    yield annotated(check, source="The claim is false by design, and should be contradicted.")
