"""Our own run of Li's Tables 1 to 4 and Figure 1.

The paper gives neither its tuning nor its test sites. So a run that agrees supports its figures,
and one that differs decides nothing.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import binomtest

from theorykit.claims.designs import li_designs, li_estimators
from theorykit.claims.floors import printed
from theorykit.claims.printed import METHODS, REPLICATES, ROUNDING, TABLES
from theorykit.core.threads import serial_blas, thread_map
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace, role
from theorykit.networks.sparse_relu import SparseReLU
from theorykit.studies.comparison import SpatialDesign, compare

_AGREE = 1.25  # the factor within which a cell reproduces


def run_table(settings: list[SpatialDesign], replicates: int, seed: int) -> pd.DataFrame:
    """Compare the four methods, beside the floor for a function of the covariates alone.

    That is GP-SVC's floor too, since it uses the sites only to fit.
    """
    table = compare(settings, li_estimators(), replicates, rng=seed)
    return table.assign(floor=np.repeat([design.floors[1] for design in settings], len(METHODS)))


def study(seed: int, full: bool) -> Iterator[Check]:
    """Run the four tables: all cells with 100 replicates, or those of n = 100 with 8."""
    replicates = REPLICATES if full else 8
    for number, key in enumerate(TABLES, 1):
        settings = li_designs(*key)[: None if full else 3]
        ours = run_table(settings, replicates, 4 * seed + number)
        yield _table(number, *key, ours, replicates)
    yield _bands(seed, REPLICATES if full else 20)


def _table(number: int, design: int, domain: str, ours: pd.DataFrame, replicates: int) -> Check:
    paper, errors = printed(design, domain).head(len(ours)), ["MSEE", "MSPE"]
    mine, theirs = ours[errors].to_numpy(), paper[errors].to_numpy()
    # On the log scale, since Design 2's errors are heavy-tailed and a mean of them is skewed.
    own_se, their_sd = ours[["MSEE_se", "MSPE_se"]], paper[["MSEE_sd", "MSPE_sd"]]
    their_se = their_sd.to_numpy() / np.sqrt(REPLICATES)
    se = np.hypot(own_se.to_numpy() / mine, their_se / theirs)
    gap = abs(np.log(mine / theirs))
    margin = ndtri(1 - 0.025 / mine.size) * se + ROUNDING / theirs
    apart = (gap - margin > np.log(_AGREE)).any(axis=1)
    close = (gap + margin <= np.log(_AGREE)).all()
    if close:
        finding = f"All {len(ours)} cells agree."
    elif apart.any():
        finding = (
            f"We could not reproduce {apart.sum()} of {len(ours)} cells, beyond Monte Carlo error. "
            "That shows no error in the paper; its code would decide it."
        )
    else:
        finding = (
            f"None of {len(ours)} cells differs beyond Monte Carlo error, but that error is too "
            "wide to confirm them all."
        )
    wins = [int((e[:, 0].reshape(-1, 4).argmin(axis=1) == 3).sum()) for e in (mine, theirs)]
    below = ours["MSPE"] < ours["floor"] - 3 * ours["MSPE_se"]
    marks = {"differs": apart, "printed below floor": paper["z"] < -3, "ours below floor": below}
    table = ours[["n", "ρ", "method"]].assign(
        MSEE=ours["MSEE"],
        MSEE_se=ours["MSEE_se"],
        printed_MSEE=paper["MSEE"],
        MSPE=ours["MSPE"],
        MSPE_se=ours["MSPE_se"],
        printed_MSPE=paper["MSPE"],
        floor=ours["floor"],
        mark=[", ".join(k for k, where in marks.items() if where[i]) for i in range(len(ours))],
    )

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
        claim=f"Our versions of the four methods give the MSEE and MSPE in Table {number} of Li et "
        f"al. (2023), to within a factor of {_AGREE}. The factor, the tuning and the test sites "
        "are our choices.",
        verdict=Verdict.SUPPORTED if close else Verdict.INCONCLUSIVE,
        basis=Basis.SIMULATION,
        reason=f"{finding} The network has the least MSEE in {wins[0]} of {len(ours) // 4} "
        f"settings, against {wins[1]} as printed. Cells over three standard errors below the "
        f"floor for our test sites: {(paper['z'] < -3).sum()} printed, {below.sum()} of ours.",
        quantity="cells apart",
        predicted=0,
        measured=apart.sum(),
        interval=(apart.sum(), apart.sum()),
        table=table,
        setup={
            "Data": f"{replicates} replicates; n/10 uniform test sites in the training field",
            "Methods": "GAM with an estimated link; GP-SVC with ν = 1.5 and an intercept, scored "
            "by its fixed effects alone; Nadaraya–Watson by leave-one-out; SparseReLU",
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
    """Draw Figure 1, and ask whether the true mean lies inside its band."""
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
        fewest = np.minimum((fits < truth).sum(axis=0), (fits > truth).sum(axis=0)).min()
        rows.append((domain, int(fewest), np.mean(high - low)))
        traces = (
            *(Trace("line", "faint", "", s, curve) for curve in fits[:30]),
            Trace("line", "measured", "true mean", s, truth),
            Trace("dashes", "predicted", "95% of the estimates", s, low),
            Trace("dashes", "predicted", "", s, high),
        )
        panels.append(Panel("site", "mean", traces, "linear", "linear", f"{domain} domain"))
    table = pd.DataFrame(rows, columns=["domain", "fewest_on_one_side", "mean_width"])
    fewest, widths = int(table["fewest_on_one_side"].min()), table["mean_width"]
    # Every site must pass, so no allowance for their number is needed.
    share = binomtest(fewest, replicates).proportion_ci()
    inside = share.low > 0.025
    finding = "That is enough" if inside else "More replicates would show whether that is enough"
    return Check(
        title="Li's Figure 1: the network's simulation bands",
        claim="In Design 1, with n = 100 and ρ = 0.5, the true mean lies inside the pointwise 95% "
        "band of our network's estimates: at every site, over 2.5% of them fall on each side of "
        "it. Figure 1 of Li et al. (2023) draws such a band; the paper states no coverage.",
        verdict=Verdict.SUPPORTED if inside else Verdict.INCONCLUSIVE,
        basis=Basis.SIMULATION,
        reason=f"At the worst site, {fewest} of {replicates} estimates fall on the rarer side. "
        f"{finding}. The band is {widths[0]:.1f} wide on the fixed domain, and {widths[1]:.1f} on "
        "the expanding one.",
        quantity="share",
        predicted=0.025,
        measured=fewest / replicates,
        interval=(share.low, share.high),
        table=table,
        setup={"Data": f"{replicates} replicates, of which {min(replicates, 30)} are drawn"},
        panels=tuple(panels),
    )
