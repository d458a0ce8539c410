"""Our own run of Figure 1: the band in which a network's estimates lie."""

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from theorykit.claims.li.designs import li_designs
from theorykit.core.arguments import Floats
from theorykit.core.threads import serial_blas, thread_map
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace
from theorykit.networks.sparse_relu import SparseReLU
from theorykit.studies.spatial_design import SpatialDesign

_DRAWN = 30  # of the estimates


def bands(seed: int, replicates: int) -> Check:
    """Draw Figure 1, and ask whether the true mean lies inside its band."""
    panels = []
    rows = []
    for domain in ("fixed", "expanding"):
        design = li_designs(1, domain)[1]  # n = 100 and ρ = 0.5
        sites = np.linspace(0, design.grid.side, 101)
        estimates, truth = _estimates(design, sites, seed=seed, replicates=replicates)
        low, high = np.percentile(estimates, [2.5, 97.5], axis=0, method="hazen")
        rarer_side = np.minimum((estimates < truth).sum(axis=0), (estimates > truth).sum(axis=0))
        rows.append((domain, int(rarer_side.min()), np.mean(high - low)))
        traces = (
            *(Trace("line", "faint", "", sites, curve) for curve in estimates[:_DRAWN]),
            Trace("line", "measured", "true mean", sites, truth),
            Trace("dashes", "predicted", "95% of the estimates", sites, low),
            Trace("dashes", "predicted", "", sites, high),
        )
        title = f"{domain} domain"
        panels.append(Panel("site", "mean", traces, xscale="linear", yscale="linear", title=title))

    table = pd.DataFrame(rows, columns=["domain", "fewest_on_one_side", "mean_width"])
    fewest = int(table["fewest_on_one_side"].min())
    fixed_width, expanding_width = table["mean_width"]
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
        f"{finding}. The band is {fixed_width:.1f} wide on the fixed domain, and "
        f"{expanding_width:.1f} on the expanding one.",
        quantity="share",
        predicted=0.025,
        measured=fewest / replicates,
        interval=(share.low, share.high),
        table=table,
        setup={"Data": f"{replicates} replicates, of which {min(replicates, _DRAWN)} are drawn"},
        panels=tuple(panels),
    )


def _estimates(
    design: SpatialDesign, sites: Floats, *, seed: int, replicates: int
) -> tuple[Floats, Floats]:
    """Return the network's estimates at ``sites``, a row for each replicate, and the true mean."""

    def fit(replicate: int) -> tuple[Floats, Floats]:
        data = design.draw(np.random.default_rng([seed, replicate]), sites[:, None])
        return data.predictions(SparseReLU(), replicate), data.truth[data.n :]

    with serial_blas():
        estimates, truths = zip(*thread_map(fit, range(replicates)), strict=True)
    return np.array(estimates), truths[0]
