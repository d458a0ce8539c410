"""Tables 1 to 4, against the least errors that the paper's own designs allow."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.optimize import lsq_linear
from scipy.spatial.distance import cdist
from scipy.special import ndtri, stdtrit
from scipy.stats import qmc

from theorykit.claims.li.designs import li_designs, square_terms
from theorykit.claims.li.printed import METHODS, REPLICATES, ROUNDING, TABLES
from theorykit.claims.options import Options
from theorykit.core.arguments import Floats
from theorykit.core.threads import serial_blas, thread_map
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace
from theorykit.studies.spatial_design import SpatialDesign


def floor_anywhere(design: SpatialDesign, sites: Floats) -> float:
    """Return the MSPE of kriging from ``sites``, knowing the mean, at the easiest test site."""
    spread = design.grid.side * qmc.Sobol(sites.shape[1], seed=0).random(1024)
    covariances = design.kernel(cdist(sites, np.vstack([sites, spread])))
    root = np.linalg.cholesky(covariances[:, : len(sites)] + design.noise**2 * np.eye(len(sites)))
    explained = (linalg.solve_triangular(root, covariances, lower=True) ** 2).sum(axis=0)
    return float(design.kernel(0) + design.noise**2 - explained.max())


def _floors(design: SpatialDesign) -> tuple[float, float]:
    """Return the floors for uniform test sites and for any, each on the better of two grids."""
    points = design.grid.points
    count = design.grid.shape[0]
    cell_centres = points * (count - 1) / count + design.grid.side / (2 * count)
    grids = (points, cell_centres)
    uniform = min(design.floors_on(sites, known=True)[1] for sites in grids)
    anywhere = min(floor_anywhere(design, sites) for sites in grids)
    return uniform, anywhere


def _standard_errors_above(table: pd.DataFrame, error: str, floor: str) -> pd.Series:
    standard_error = table[f"{error}_sd"] / np.sqrt(REPLICATES)
    return (table[error] + ROUNDING - table[floor]) / standard_error


@cache
def printed(design: int, domain: str) -> pd.DataFrame:
    """Return one printed table, with each cell's floors and its standard errors above them."""
    settings = li_designs(design, domain)
    with serial_blas():
        lowest = list(thread_map(_floors, settings))
    keys = [
        (len(setting.grid), setting.labels["ρ"], method)
        for setting in settings
        for method in METHODS
    ]
    table = pd.DataFrame(keys, columns=["n", "ρ", "method"])
    values = np.array(TABLES[design, domain].split(), float)
    table[["MSEE", "MSEE_sd", "MSPE", "MSPE_sd"]] = values.reshape(-1, 4)
    table[["floor", "floor_anywhere"]] = np.repeat(lowest, len(METHODS), axis=0)
    return table.assign(
        z=_standard_errors_above(table, "MSPE", "floor"),
        z_anywhere=_standard_errors_above(table, "MSPE", "floor_anywhere"),
    )


def least_linear_error() -> float:
    """Return the least MSEE in Design 2 of a function that is linear in the covariates.

    It is the least over all coefficients in [1, 2], and both bracketings of the fourth term.
    """
    normal = ndtri(qmc.Sobol(6, seed=0).random(2**17))
    X = (normal[:, :5] + normal[:, 5:]) / np.sqrt(2)
    linear = np.column_stack([np.ones(len(X)), X])
    terms = square_terms(X).T
    errors = []
    for fourth in (terms[:, 3].copy(), np.sign(terms[:, 3])):
        terms[:, 3] = fourth
        residuals = terms - linear @ np.linalg.lstsq(linear, terms, rcond=None)[0]
        root = np.linalg.cholesky(residuals.T @ residuals / len(X)).T
        errors.append(2 * lsq_linear(root, np.zeros(5), bounds=(1, 2)).cost)
    return float(min(errors))


def _limit(cells: int) -> float:
    """Return the z below which any of so many possible cells falls with chance at most 5%."""
    return float(stdtrit(REPLICATES - 1, 0.05 / cells))


def floors(options: Options) -> Iterator[Check]:
    """Set the printed errors against the least that their methods could have."""
    cells = pd.concat(
        printed(design, domain).assign(table=number, design=design)
        for number, (design, domain) in enumerate(TABLES, 1)
    )
    yield _noise_floors(cells.sort_values("z"))
    yield _linear_floor(cells[(cells["design"] == 2) & (cells["method"] == "GP-SVC")])


def _noise_floors(cells: pd.DataFrame) -> Check:
    """Judge every printed MSPE against that of kriging with the true mean."""
    limit = _limit(len(cells))
    impossible = cells["z_anywhere"] < limit
    low = cells["z"] < -3
    worst = cells.iloc[cells["z_anywhere"].argmin()]
    ends = cells["floor"].agg(["min", "max"])
    groups = {
        "printed": ("measured", cells[~low]),
        "too low for uniform test sites": ("gold", cells[low & ~impossible]),
        "too low for any": ("predicted", cells[impossible]),
    }
    points = [
        Trace("points", colour, label, part["floor"], part["MSPE"])
        for label, (colour, part) in groups.items()
    ]
    traces = (*points, Trace("dashes", "muted", "floor", ends, ends))
    columns = ["table", "n", "ρ", "method", "MSPE", "MSPE_sd", "floor", "z", "floor_anywhere"]
    panel = Panel(
        "floor for uniform test sites", "printed MSPE", traces, xscale="linear", yscale="linear"
    )
    return Check(
        title="Li's Tables 1 to 4, against their noise floors",
        claim="Each MSPE printed in Tables 1 to 4 of Li et al. (2023) is possible under the "
        "designs of Section 4, for some choice of the test sites, which the paper leaves open.",
        verdict=Verdict.CONTRADICTED if impossible.any() else Verdict.SUPPORTED,
        basis=Basis.SIMULATION,
        reason=f"Cells too low for any predictor at any test sites, even knowing the true mean: "
        f"{impossible.sum()} of {len(cells)}. The lowest is {worst['method']} in Table "
        f"{worst['table']}, at n = {worst['n']} and ρ = {worst['ρ']:g}: {worst['MSPE']:.2f} "
        f"against a floor of {worst['floor_anywhere']:.2f}. If the test sites were uniform, "
        f"{low.sum()} cells would lie over three standard errors below their floor.",
        quantity="cells below",
        predicted=0,
        measured=impossible.sum(),
        interval=(impossible.sum(), impossible.sum()),
        table=cells[[*columns, "z_anywhere"]].head(14),
        setup={
            "Floor": "for uniform test sites, 2 − E k(s)′(Γ + I)⁻¹k(s) in Design 1; in Design 2, "
            "where the covariates say nothing of the site, with k averaged over the sites first",
            "Floor anywhere": "the least of 2 − k(s)′(Γ + I)⁻¹k(s) over all sites s",
            "In the paper's favour": "the better of two grids; figures rounded up; test sites in "
            "the training field, since an independent one would raise every floor to 2",
            "Test": f"z counts the printed standard errors. A cell is too low below {limit:.1f}, "
            f"which allows for there being {len(cells)}. The table has the 14 lowest",
        },
        findings={"below_uniform_floor": float(low.sum())},
        panels=(panel,),
    )


def _linear_floor(cells: pd.DataFrame) -> Check:
    """Judge GP-SVC's printed MSEEs in Design 2 against that of the best linear function."""
    floor = least_linear_error()
    table = cells[["table", "n", "ρ", "MSEE", "MSEE_sd"]].assign(floor=floor)
    table["z"] = _standard_errors_above(table, "MSEE", "floor")
    impossible = int((table["z"] < _limit(len(table))).sum())
    ends = table["n"].agg(["min", "max"])
    traces = (
        Trace("points", "measured", "printed", table["n"], table["MSEE"]),
        Trace("dashes", "predicted", "floor", ends, [floor, floor]),
    )
    return Check(
        title="Li's Tables 3 and 4: GP-SVC, against the best linear function",
        claim="Each MSEE that Tables 3 and 4 of Li et al. (2023) print for GP-SVC is possible for "
        "the mean in their equation (7), with standard normal covariates of correlation ½.",
        verdict=Verdict.CONTRADICTED if impossible else Verdict.SUPPORTED,
        basis=Basis.SIMULATION,
        reason="At each site GP-SVC is linear in the covariates, with or without its random "
        f"effects, so its MSEE is at least {floor:.1f}. The printed ones are at most "
        f"{table['MSEE'].max():.2f}, and {impossible} of {len(table)} are too low. This does not "
        "say whether the tables or the description of the design is at fault.",
        quantity="cells below",
        predicted=0,
        measured=impossible,
        interval=(impossible, impossible),
        table=table,
        setup={
            "Floor": "the residual variance of the mean's linear projection, by quasi-Monte Carlo",
            "In the paper's favour": "an intercept; the best coefficients in [1, 2]; the better "
            "bracketing of the fourth term",
        },
        panels=(Panel("n", "MSEE", traces),),
    )
