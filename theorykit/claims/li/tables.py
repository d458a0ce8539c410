"""Our own run of Tables 1 to 4.

The paper gives neither its tuning nor its test sites. So a run that agrees supports its figures,
and one that differs decides nothing.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from theorykit.claims.li import figure1
from theorykit.claims.li.designs import li_designs, li_estimators
from theorykit.claims.li.floors import printed
from theorykit.claims.li.printed import METHODS, RANGES, REPLICATES, ROUNDING, TABLES
from theorykit.claims.options import Options
from theorykit.core.arguments import Floats
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace, role
from theorykit.studies.comparison import compare
from theorykit.studies.spatial_design import SpatialDesign

_AGREE = 1.25  # the factor within which a cell reproduces
_ERRORS = ["MSEE", "MSPE"]


def checks(options: Options) -> Iterator[Check]:
    """Run the four tables, and Figure 1. Short of full size, only the cells with n = 100."""
    replicates = REPLICATES if options.full else 8
    for number, (design, domain) in enumerate(TABLES, 1):
        settings = li_designs(design, domain)
        if not options.full:
            settings = settings[: len(RANGES)]
        ours = run_table(settings, replicates, seed=4 * options.seed + number)
        yield _table(number, design, domain, ours, replicates)
    yield figure1.bands(options.seed, replicates=REPLICATES if options.full else 20)


def run_table(settings: list[SpatialDesign], replicates: int, seed: int) -> pd.DataFrame:
    """Compare the four methods, beside the floor for a function of the covariates alone.

    That is GP-SVC's floor too, since it uses the sites only to fit.
    """
    table = compare(settings, li_estimators(), replicates, rng=seed)
    return table.assign(floor=np.repeat([design.floors[1] for design in settings], len(METHODS)))


def _table(number: int, design: int, domain: str, ours: pd.DataFrame, replicates: int) -> Check:
    """Judge our run of one table against the printed one."""
    paper = printed(design, domain).head(len(ours))
    gap, margin = _log_gaps(ours, paper)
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

    printed_below = paper["z"] < -3
    ours_below = ours["MSPE"] < ours["floor"] - 3 * ours["MSPE_se"]
    marks = {"differs": apart, "printed below floor": printed_below, "ours below floor": ours_below}
    table = ours[["n", "ρ", "method"]].assign(
        MSEE=ours["MSEE"],
        MSEE_se=ours["MSEE_se"],
        printed_MSEE=paper["MSEE"],
        MSPE=ours["MSPE"],
        MSPE_se=ours["MSPE_se"],
        printed_MSPE=paper["MSPE"],
        floor=ours["floor"],
        mark=[
            ", ".join(mark for mark, applies in marks.items() if applies[row])
            for row in range(len(ours))
        ],
    )
    setup = {
        "Data": f"{replicates} replicates; n/10 uniform test sites in the training field",
        "Methods": "GAM with an estimated link; GP-SVC with ν = 1.5 and an intercept, scored "
        "by its fixed effects alone; Nadaraya–Watson by leave-one-out; SparseReLU",
    }
    if design == 2:
        setup["Mean"] = "the fourth term is read as b₄/(sign(x₄)·(10 + x₅))"

    return Check(
        title=f"Li's Table {number}: Design {design}, {domain} domain",
        claim=f"Our versions of the four methods give the MSEE and MSPE in Table {number} of Li et "
        f"al. (2023), to within a factor of {_AGREE}. The factor, the tuning and the test sites "
        "are our choices.",
        verdict=Verdict.SUPPORTED if close else Verdict.INCONCLUSIVE,
        basis=Basis.SIMULATION,
        reason=f"{finding} The network has the least MSEE in {_network_wins(ours)} of "
        f"{len(ours) // len(METHODS)} settings, against {_network_wins(paper)} as printed. Cells "
        "over three standard errors below the floor for our test sites: "
        f"{printed_below.sum()} printed, {ours_below.sum()} of ours.",
        quantity="cells apart",
        predicted=0,
        measured=apart.sum(),
        interval=(apart.sum(), apart.sum()),
        table=table,
        setup=setup,
        findings={
            "printed_below_floor": float(printed_below.sum()),
            "ours_below_floor": float(ours_below.sum()),
        },
        samples=ours,
        panels=tuple(_against_printed(table, error) for error in _ERRORS),
    )


def _log_gaps(ours: pd.DataFrame, paper: pd.DataFrame) -> tuple[Floats, Floats]:
    """Return |log(ours/printed)| for each error, and its margin for chance and rounding.

    The scale is logarithmic, since Design 2's errors are heavy-tailed and a mean of them is skewed.
    """
    our_means = ours[_ERRORS].to_numpy()
    our_se = ours[["MSEE_se", "MSPE_se"]].to_numpy()
    printed_means = paper[_ERRORS].to_numpy()
    printed_se = paper[["MSEE_sd", "MSPE_sd"]].to_numpy() / np.sqrt(REPLICATES)
    se = np.hypot(our_se / our_means, printed_se / printed_means)
    margin = ndtri(1 - 0.025 / our_means.size) * se + ROUNDING / printed_means
    return abs(np.log(our_means / printed_means)), margin


def _network_wins(table: pd.DataFrame) -> int:
    """Count the settings in which the network has the least MSEE."""
    best = table["MSEE"].to_numpy().reshape(-1, len(METHODS)).argmin(axis=1)
    return int((best == METHODS.index("DNN")).sum())


def _against_printed(table: pd.DataFrame, error: str) -> Panel:
    points = [
        Trace("points", role(k), str(method), cells[f"printed_{error}"], cells[error])
        for k, (method, cells) in enumerate(table.groupby("method", sort=False))
    ]
    ends = table[f"printed_{error}"].agg(["min", "max"])
    diagonal = Trace("dashes", "muted", "equal", ends, ends)
    return Panel(f"printed {error}", error, (*points, diagonal))
