"""Li's Tables 1 to 4 and Figure 1: against their noise floors, and against a new run."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtri

from theorykit.claims.designs import li_designs, li_estimators
from theorykit.claims.printed import METHODS, TABLES
from theorykit.core.threads import serial_blas, thread_map
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace, role
from theorykit.networks.sparse_relu import SparseReLU
from theorykit.studies.comparison import SpatialDesign, compare

_ROUNDING = 0.005
_AGREE = 1.25  # the factor within which a cell reproduces


def _lenient_floor(design: SpatialDesign) -> float:
    """Give the paper every doubt: either kind of grid, and test sites known in advance."""
    points, k = design.grid.points, design.grid.shape[0]
    centred = points * (k - 1) / k + design.grid.side / (2 * k)
    return min(design.floors_on(sites, known=True)[1] for sites in (points, centred))


@cache
def printed(design: int, domain: str) -> pd.DataFrame:
    """Return one printed table, with each cell's floor and its standard errors above that."""
    values = np.array(TABLES[design, domain].split(), float).reshape(-1, 4)
    settings = li_designs(design, domain)
    with serial_blas():
        lowest = list(thread_map(_lenient_floor, settings))
    keys = [(len(s.grid), s.labels["ρ"], method) for s in settings for method in METHODS]
    table = pd.DataFrame(keys, columns=["n", "ρ", "method"])
    table[["MSEE", "MSEE_sd", "MSPE", "MSPE_sd"]] = values
    table["floor"] = np.repeat(lowest, len(METHODS))
    return table.assign(z=(table["MSPE"] + _ROUNDING - table["floor"]) / (table["MSPE_sd"] / 10))


def floors(seed: int) -> Iterator[Check]:
    """Set each printed MSPE against the least that a function of the covariates can have."""
    cells = pd.concat([printed(*key).assign(table=k) for k, key in enumerate(TABLES, 1)])
    low = (cells := cells.sort_values("z"))["z"] < -3
    ends, worst = [cells["floor"].min(), cells["floor"].max()], cells.iloc[0]
    traces = (
        Trace("points", "measured", "printed", cells["floor"][~low], cells["MSPE"][~low]),
        Trace("points", "predicted", "impossible", cells["floor"][low], cells["MSPE"][low]),
        Trace("dashes", "muted", "floor", ends, ends),
    )
    yield Check(
        title="Li's Tables 1 to 4, against their noise floors",
        claim="No printed MSPE lies more than three standard errors below the least that any "
        "estimator could have, even knowing the true mean.",
        verdict=Verdict.CONTRADICTED if low.any() else Verdict.SUPPORTED,
        basis=Basis.COMPUTATION,
        reason=f"{low.sum()} of {len(cells)} cells do. The worst is {worst['method']} in Table "
        f"{worst['table']}: {worst['MSPE']:.2f} against a floor of {worst['floor']:.2f}.",
        quantity="cells below",
        predicted=0,
        measured=low.sum(),
        interval=(low.sum(), low.sum()),
        table=cells[["table", "n", "ρ", "method", "MSPE", "MSPE_sd", "floor", "z"]].head(14),
        setup={
            "Floor": "2 − E k(s)′(Γ + I)⁻¹k(s) in Design 1; in Design 2, where the covariates say "
            "nothing of the site, with k averaged over the test sites first",
            "Assumed": "uniform test sites in the training field; the better of two grids; "
            "figures rounded up. Independent test fields would raise every floor to 2",
            "Table": "the 14 lowest cells; z counts standard errors",
        },
        panels=(Panel("noise floor", "printed MSPE", traces, "linear", "linear"),),
    )


def study(seed: int, full: bool) -> Iterator[Check]:
    """Run the four tables: all cells with 100 replicates, or those of n = 100 with 8."""
    replicates = 100 if full else 8
    for number, key in enumerate(TABLES, 1):
        settings = li_designs(*key)[: None if full else 3]
        ours = compare(settings, li_estimators(), replicates, rng=4 * seed + number)
        yield _table(number, *key, ours, replicates)
    yield _bands(seed, 100 if full else 20)


def _table(number: int, design: int, domain: str, ours: pd.DataFrame, replicates: int) -> Check:
    paper, errors = printed(design, domain).head(len(ours)), ["MSEE", "MSPE"]
    mine, theirs = ours[errors].to_numpy(), paper[errors].to_numpy()
    # On the log scale, since Design 2's errors are heavy-tailed and a mean of them is skewed.
    own_se, their_sd = ours[["MSEE_se", "MSPE_se"]], paper[["MSEE_sd", "MSPE_sd"]]
    se = np.hypot(own_se.to_numpy() / mine, their_sd.to_numpy() / 10 / theirs)
    gap, margin = abs(np.log(mine / theirs)), ndtri(1 - 0.025 / mine.size) * se + _ROUNDING / theirs
    apart = (gap - margin > np.log(_AGREE)).any(axis=1)
    close = (gap + margin <= np.log(_AGREE)).all()
    verdict = (
        Verdict.CONTRADICTED
        if apart.any()
        else Verdict.SUPPORTED
        if close
        else Verdict.INCONCLUSIVE
    )
    wins = [int((e[:, 0].reshape(-1, 4).argmin(axis=1) == 3).sum()) for e in (mine, theirs)]
    below = ours["MSPE"] < ours["floor"] - 3 * ours["MSPE_se"]
    marks = {"differs": apart, "printed below floor": paper["z"] < -3, "ours below floor": below}
    table = ours[["n", "ρ", "method"]].assign(
        MSEE=ours["MSEE"], MSEE_se=ours["MSEE_se"], printed_MSEE=paper["MSEE"], MSPE=ours["MSPE"],
        MSPE_se=ours["MSPE_se"], printed_MSPE=paper["MSPE"], floor=ours["floor"],
        mark=[", ".join(k for k, where in marks.items() if where[i]) for i in range(len(ours))],
    )  # fmt: skip

    def against(error: str) -> Panel:
        parts = enumerate(table.groupby("method", sort=False))
        ends = paper[error].agg(["min", "max"])
        points = (
            Trace("points", role(k), str(m), p[f"printed_{error}"], p[error]) for k, (m, p) in parts
        )
        return Panel(
            f"printed {error}", error, (*points, Trace("dashes", "muted", "equal", ends, ends))
        )

    return Check(
        title=f"Li's Table {number}: Design {design}, {domain} domain",
        claim="The four methods, each tuned from the data, give the printed MSEE and MSPE to "
        "within a factor of 1.25. The paper does not state its own tuning.",
        verdict=verdict,
        basis=Basis.SIMULATION,
        reason=f"{apart.sum()} of {len(ours)} cells differ by more, beyond Monte Carlo error"
        + ", but that error is too wide to confirm the rest" * (verdict == Verdict.INCONCLUSIVE)
        + f". The network has the least MSEE in {wins[0]} of {len(ours) // 4} settings, against "
        f"{wins[1]} as printed. Cells over three standard errors below their floor: "
        f"{(paper['z'] < -3).sum()} printed, {below.sum()} of ours.",
        quantity="cells apart",
        predicted=0,
        measured=apart.sum(),
        interval=(apart.sum(), apart.sum()),
        table=table,
        setup={
            "Data": f"{replicates} replicates; n/10 uniform test sites in the training field",
            "Methods": "GAM with an estimated link; GP-SVC with ν = 1.5 and an intercept; "
            "Nadaraya–Watson by leave-one-out; SparseReLU",
            **(
                {"Mean": "the fourth term is read as b₄/(sign(x₄)·(10 + x₅))"}
                if design == 2
                else {}
            ),
        },
        findings={
            "printed_below_floor": (paper["z"] < -3).sum() * 1.0,
            "ours_below_floor": below.sum() * 1.0,
        },
        samples=ours,
        panels=tuple(map(against, errors)),
    )


def _bands(seed: int, replicates: int) -> Check:
    """Draw Figure 1, with percentiles at the right ranks."""
    panels, rows = [], []
    for domain in ("fixed", "expanding"):
        design = li_designs(1, domain)[1]
        s = np.linspace(0, design.grid.side, 101)

        def fit(r: int, design: SpatialDesign = design, s: np.ndarray = s) -> np.ndarray:
            data = design.draw(np.random.default_rng([seed, r]), s[:, None])
            return np.array([data.predictions(SparseReLU(), r), data.truth[data.n :]])

        with serial_blas():
            fits, (truth, *_) = np.swapaxes(list(thread_map(fit, range(replicates))), 0, 1)
        low, high = np.percentile(fits, [2.5, 97.5], axis=0, method="hazen")
        rows.append((domain, np.mean((low <= truth) & (truth <= high)), np.mean(high - low)))
        traces = (
            *(Trace("line", "faint", "", s, curve) for curve in fits[:30]),
            Trace("line", "measured", "true mean", s, truth),
            Trace("dashes", "predicted", "95% of the estimates", s, low),
            Trace("dashes", "predicted", "", s, high),
        )
        panels.append(Panel("site", "mean", traces, "linear", "linear", f"{domain} domain"))
    table = pd.DataFrame(rows, columns=["domain", "share_inside", "mean_width"])
    least, widths = table["share_inside"].min(), table["mean_width"]
    return Check(
        title="Li's Figure 1: the network's simulation bands",
        claim="In Design 1, with n = 100 and ρ = 0.5, the pointwise 95% band of the network's "
        "estimates holds the true mean at 95% of the sites or more.",
        verdict=Verdict.SUPPORTED if least >= 0.95 else Verdict.CONTRADICTED,
        basis=Basis.SIMULATION,
        reason=f"It does so at {least:.0%} of them or more. The band is {widths[0]:.1f} wide on "
        f"the fixed domain, and {widths[1]:.1f} on the expanding one.",
        quantity="share",
        predicted=0.95,
        measured=least,
        interval=(least, least),
        table=table,
        setup={"Data": f"{replicates} replicates, of which {min(replicates, 30)} are drawn"},
        panels=tuple(panels),
    )
