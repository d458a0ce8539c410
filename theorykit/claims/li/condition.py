"""The condition on tr Γ² that Section 3.2 gives for consistency."""

from collections.abc import Iterator

from theorykit.bounds.dependence import check_dependence
from theorykit.claims.annotation import annotated
from theorykit.claims.options import Options
from theorykit.evidence.check import Check
from theorykit.fields.kernels import Cauchy
from theorykit.fields.matern import Matern
from theorykit.functions.classes import Holder

_SOURCE = (
    "Section 3.2 offers it as one way to get consistency. The paper does not say that this "
    "field meets it, so a failure is no error of the paper's."
)


def checks(options: Options) -> Iterator[Check]:
    """Check the condition on the sites of the paper's two designs, and under long memory."""
    cls = Holder(2)
    kernel = Matern(0.5, length_scale=0.5)
    for dim, spacing in [(1, 0.1), (2, 1.0)]:
        for domain, scale in [("fixed", 1.0), ("expanding", spacing)]:
            title = f"The condition on tr Γ²: Li's Design {dim}, {domain} domain"
            check = check_dependence(cls, kernel, domain=domain, dim=dim, scale=scale, title=title)
            yield annotated(check, source=_SOURCE)

    title = "The condition on tr Γ²: long memory"
    yield annotated(check_dependence(cls, Cauchy(theta=0.6), dim=1, title=title), source=_SOURCE)
