"""The small deviation bounds: the two terms of the Vecchia prior's concentration function."""

from collections.abc import Iterator

import numpy as np

from theorykit.claims.annotation import annotated
from theorykit.claims.options import Options
from theorykit.claims.parts import NO_CODE
from theorykit.evidence.check import Check
from theorykit.evidence.slope import check_slope
from theorykit.fields.matern import Matern
from theorykit.fields.sites import Grid
from theorykit.functions.classes import Holder
from theorykit.gp.vecchia import concentration
from theorykit.gp.vecchia.norming_dag import NormingDAG
from theorykit.studies.truths import Truths


def small_ball(options: Options) -> Iterator[Check]:
    """Measure the growth of −log P(‖Z‖∞ < ε), at radii that the grid still resolves."""
    rng = np.random.default_rng(options.seed)
    settings = [(1.5, Grid(1025)), (2.5, Grid(1025))]
    if options.full:
        settings.append((2.5, Grid((129, 129))))
    for alpha, grid in settings:
        dim = len(grid.shape)
        dag = NormingDAG(grid.points, alpha)
        kernel = Matern.from_tau(alpha, tau=4)
        # The ball binds on cells of side ε^(1/α)/τ: from a sixteenth of the side to four steps.
        inverse_radii = np.repeat(np.geomspace(4, (grid.shape[0] - 1) / 16, 7) ** alpha, 2).round()
        check = check_slope(
            inverse_radii,
            [concentration.small_ball(dag, kernel, 1 / k, rng) for k in inverse_radii],
            predicted=dim / alpha,
            title=f"Small balls of the Vecchia prior, α = {alpha}, d = {dim}",
            name="−log P",
            size_name="1/ε",
        )
        yield annotated(
            check,
            claim="On the layered norming DAG, −log P(‖Z‖∞ < ε) grows like ε^(−d/α). "
            "Szabó (2025) states the upper bound (slide “Vecchia GP: small deviation bounds”); "
            "that it is also sharp is our claim.",
            setup={
                "Process": f"τ = 4, on a grid of {len(dag.points)} sites",
                "Method": f"sequential Monte Carlo with 1000 particles; seed {options.seed}",
                "Test": check.setup["Test"],
            },
            reproduce=NO_CODE,
        )


def rkhs(options: Options) -> Iterator[Check]:
    """Solve for the least RKHS norm within ε of hard Hölder functions."""
    dag = NormingDAG(Grid(4097).points, nu=1.5)
    kernel = Matern.from_tau(1.5, tau=1)
    truths = Truths.of(Holder(1, dim=1), dim=None, seed=options.seed)
    inverse_radii = 2.0 ** np.arange(2, 6.1, 0.5)
    values = [f(dag.points) for f in truths.members]
    check = check_slope(
        np.tile(inverse_radii, len(values)),
        [concentration.decentring(dag, kernel, f, 1 / k) for f in values for k in inverse_radii],
        predicted=2,
        tolerance=0.2,
        bound=True,
        paths=np.repeat(range(len(values)), len(inverse_radii)),
        title="Approximation from the Vecchia RKHS, α = 1.5, β = 1, d = 1",
        name="squared norm",
        size_name="1/ε",
    )
    yield annotated(
        check,
        claim="The least squared RKHS norm within ε of a β-Hölder function grows no faster than "
        "ε^(−(2α − 2β + d)/β) = ε^(−2), at fixed τ the leading term of the lemma in "
        "Szabó (2025), slide “Vecchia GP: small deviation bounds”.",
        setup={
            "Truth": truths.name,
            "Method": "the quadratic programme, by an interior-point method on 4097 sites; τ = 1",
            "Test": check.setup["Test"],
        },
        reproduce=NO_CODE,
    )
