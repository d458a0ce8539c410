"""The rate of a trained sparse ReLU network, under independent noise."""

from collections.abc import Iterator
from dataclasses import replace

from theorykit.claims.options import Options
from theorykit.claims.parts import measurement
from theorykit.evidence.check import Check
from theorykit.evidence.figure import Trace
from theorykit.functions.classes import CompositionalClass, Holder
from theorykit.networks.sparse_relu import SparseReLU
from theorykit.studies.rate import check_rate


def checks(options: Options) -> Iterator[Check]:
    """Measure a network's rate on a sum of rough functions, and that of its start alone."""
    cls = CompositionalClass.additive(1, dim=5)
    title = "Sparse ReLU network, additive, β = 1, d = 5"
    trained = check_rate(cls, SparseReLU(), title=title, rng=options.seed)
    untrained = SparseReLU(l1=0.0, epochs=1, learning_rate=1e-12)
    start = check_rate(cls, untrained, title=f"{title}, with Adam off", rng=options.seed)

    _, slope, interval = start.figures()
    ratio = start.table["risk"].iloc[-1] / trained.table["risk"].iloc[-1]
    curve = Trace("line", "other", "with Adam off", start.table["n"], start.table["risk"])
    risks, *other_panels = trained.panels
    yield Check(
        title=title,
        claim=f"{trained.claim} Without the structure the rate would be {Holder(1, dim=5).rate}. "
        "Li's Theorem 2 is an upper bound for networks of depth about log n, and allows a further "
        "factor (log n)^(3) and the optimisation gap Δₙ.",
        verdict=trained.verdict,
        basis=trained.basis,
        reason=f"{trained.reason} With Adam off, the ridge start alone has the slope {slope} "
        f"({interval}), and {ratio:.2f} times the risk at the largest n.",
        table=trained.table.assign(risk_with_Adam_off=start.table["risk"]),
        notes=trained.notes,
        setup=trained.setup,
        findings={**trained.findings, "slope_with_adam_off": start.measured},
        reproduce=trained.reproduce,
        panels=(replace(risks, traces=(*risks.traces, curve)), *other_panels),
        **measurement(trained),
    )
