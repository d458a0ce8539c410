"""A stencil that shrinks by a factor r, and the exponent of r in what it gives."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theorykit.approx.lagrange import read_nodes
from theorykit.approx.norming import NormingConstant, norming_constant
from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.evidence import slope_report
from theorykit.evidence.axis import Axis
from theorykit.evidence.band import Band
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Trace
from theorykit.evidence.judgement import Assessment, assess
from theorykit.evidence.rate import exact
from theorykit.evidence.screening import Rows

MAX_NODES = 40
MAX_NU = 12
SHRINKING = Axis("r", shrinks=True)


class ShrinkingStencil:
    """Parents and a child, with the norming constant of the parents on the cube about them all."""

    def __init__(
        self, nodes: ArrayLike, x: ArrayLike, *, nu: float, degree: int | None = None
    ) -> None:
        self.nu: float = float(exact("nu", arguments.positive("nu", nu, most=MAX_NU)))
        self.degree = math.ceil(self.nu) - 1 if degree is None else degree
        self.nodes = read_nodes(nodes, self.degree)
        arguments.whole("the number of nodes", len(self.nodes), most=MAX_NODES)
        self.x = arguments.points("x", np.reshape(x, (1, -1)), self.nodes.shape[1])[0]
        self.points = np.vstack([self.nodes, self.x])
        if len(np.unique(self.points, axis=0)) < len(self.points):
            raise InputError("the nodes and x must all be distinct")
        centre = (self.points.min(axis=0) + self.points.max(axis=0)) / 2
        half_side = np.ptp(self.points, axis=0).max() / 2
        self.cube = centre[:, None] + half_side * np.array([-1, 1])
        self.constant: NormingConstant = norming_constant(
            self.nodes, self.degree, self.cube.tolist()
        )

    @property
    def is_minimal(self) -> bool:
        """Whether the degree is ⌈ν⌉ − 1, with just as many parents as it has polynomials."""
        size = len(self.constant.polynomial.series)
        return len(self.nodes) == size and self.degree == math.ceil(self.nu) - 1

    @property
    def is_norming(self) -> bool:
        """Whether no polynomial but zero vanishes on the parents."""
        return self.constant.point is not None

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that describe it again."""
        return {"nodes": self.nodes.tolist(), "x": self.x.tolist(), "nu": self.nu}

    def check(
        self,
        assessment: Assessment,
        *,
        title: str,
        claim: str,
        table: pd.DataFrame,
        settings: dict[str, Any],
        reproduce: str,
        beside: tuple[Trace, ...] = (),
    ) -> Check:
        """Write up an assessment of this stencil; ``beside`` are further curves to plot."""
        verdict, reason = assessment.judgement.verdict, assessment.judgement.reason
        notes = slope_report.notes(assessment)
        if not self.is_norming:
            verdict = Verdict.INCONCLUSIVE
            reason = (
                f"The parents are not norming for degree {self.degree}, so the claim does not "
                f"apply: {self.constant.polynomial} vanishes on them."
            )
        elif not self.is_minimal:
            note = "The law is for degree ⌈ν⌉ − 1, and just as many parents as it has polynomials."
            notes = (*notes, note)
        setup = {
            "Stencil": f"parents {self.nodes.tolist()} and child {self.x.tolist()}, shrunk by r",
            "Kernel": f"Matérn with ν = {self.nu:g} and inverse length 1",
            "Polynomials": f"of degree {self.degree}; norming constant {self.constant.value:.4g}",
        }
        return Check(
            title=title,
            claim=claim,
            verdict=verdict,
            basis=Basis.COMPUTATION,
            reason=reason,
            quantity="exponent",
            **assessment.measurement,
            table=table,
            notes=notes,
            setup=setup,
            settings=settings,
            findings={"norming_constant": self.constant.value},
            reproduce=reproduce,
            panels=slope_report.panels(assessment, beside=beside),
        )


def assess_in_r(
    r: Floats, values: Floats, band: Band, *, name: str, floor: float = 0
) -> tuple[Assessment, pd.DataFrame]:
    """Judge a band's claim about exact values as r → 0, and tabulate their local exponents."""
    assessment = assess(Rows(1 / r, values), band, name=name, floor=floor)
    local = slope_report.table(assessment)["local_slope"]
    table = pd.DataFrame({"r": r, name.replace(" ", "_"): values, "local_exponent": local})
    return assessment, table


def read_factors(factors: ArrayLike) -> Floats:
    """Return the values of r, largest first."""
    r = np.unique(arguments.finite("factors", factors))[::-1]
    if not 0 < len(r) <= 50 or r[0] >= 1 or r[-1] < 1e-30:
        raise InputError(
            f"factors must be up to 50 numbers from 1e-30 to below 1, got {factors!r:.80}"
        )
    return r
