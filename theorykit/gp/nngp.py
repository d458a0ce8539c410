"""The nearest-neighbour Gaussian process."""

from dataclasses import dataclass
from typing import Any

from sklearn.utils import check_random_state

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.estimator import RandomState
from theorykit.core.labels import Columns
from theorykit.fields.matern import Matern
from theorykit.gp.base import GaussianProcess
from theorykit.gp.docstrings import with_shared_sections
from theorykit.gp.inference.ascent import Ascent
from theorykit.gp.inference.estimate import Estimate, Report
from theorykit.gp.inference.model import Model, Shape
from theorykit.gp.inference.solver import GradientSolver, Solver
from theorykit.gp.inference.tuning import Fixed
from theorykit.gp.vecchia.graph import ORDERS, NeighbourGraph
from theorykit.gp.vecchia.latent import LatentModel
from theorykit.gp.vecchia.response import ResponseModel

MAX_NEIGHBOURS = 1000

# The limits by which ``latent=None`` chooses.
_SHORTFALL = 1.05  # the least `ResponseModel.shortfall` that makes the latent form worth its cost
_AFFORDABLE = 3e11  # the most multiplications in one of its factorisations
_TUNABLE = 5e10  # the most multiplications at which the parameters are tuned again
_AFFORDABLE_EDGES = 5e6  # the most edges in two or more dimensions, where counting those is costly


@with_shared_sections
class NNGP(GaussianProcess):
    """Regression with a Vecchia prior that conditions each site on its nearest predecessors.

    Parameters
    ----------
    $parameters
    $gradient_parameters
    n_neighbors
        Parents of each site.
    order
        Of the sites: ``"maximin"``, ``"random"`` or ``"given"``.
    latent
        False approximates the responses, with the nugget inside. That is quick, but a prediction
        averages only its own neighbours, so on dense noisy data its error stops falling. True
        approximates the noise-free process, and predictions then draw on all the data. None
        picks the latent form if it would cut the posterior variance by 5% and is affordable.
    n_predict
        Parents of each new site; by default ``n_neighbors``.
    surround
        Whether new sites take their parents from three scales of the order. In a wide gap the
        nearest sites all lie on one side, and these predict better.
    random_state
        Seed of a random order.

    Attributes
    ----------
    $attributes
    latent_
        Whether the latent form was used.
    dag_
        The graph of sites and parents.

    Examples
    --------
    >>> import numpy as np
    >>> X, noise = np.split(np.random.default_rng(0).random((2000, 3)), [2], axis=1)
    >>> gp = NNGP().fit(X, np.sin(3 * X.sum(axis=1)) + noise[:, 0] - 0.5)
    >>> gp.latent_, gp.predict([[0.25, 0.25]]).round(1)
    (True, array([1.]))
    """

    def __init__(
        self,
        kernel: Matern | None = None,
        noise_variance: float | None = None,
        mean: str = "constant",
        tune: bool | str = True,
        n_neighbors: int = 30,
        order: str = "maximin",
        latent: bool | None = None,
        *,
        n_predict: int | None = None,
        surround: bool = False,
        estimate_nu: bool = False,
        per_axis: bool = False,
        site_columns: Columns | None = None,
        beta: float | None = None,
        tol: float | None = None,
        random_state: RandomState = 0,
    ) -> None:
        super().__init__(
            kernel=kernel,
            noise_variance=noise_variance,
            mean=mean,
            tune=tune,
            estimate_nu=estimate_nu,
            per_axis=per_axis,
            site_columns=site_columns,
            beta=beta,
            tol=tol,
        )
        self.n_neighbors = n_neighbors
        self.order = order
        self.latent = latent
        self.n_predict = n_predict
        self.surround = surround
        self.random_state = random_state

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return {1: (2**7, 2**14), 2: (2**11, 2**15)}.get(dim, (2**8, 2**12))

    @property
    def latent_(self) -> Any:
        """Whether the latent form was used."""
        return self._by_column([isinstance(p.model, LatentModel) for p in self._posteriors])

    @property
    def dag_(self) -> Any:
        """The fitted graph; for a 2-D y, that of its first column."""
        model = self._posteriors[0].model
        assert isinstance(model, ResponseModel | LatentModel)
        return model.graph

    def _solver(self) -> Solver:
        n_predict = self.n_neighbors if self.n_predict is None else self.n_predict
        return NeighbourSolver(
            n_neighbors=arguments.whole("n_neighbors", self.n_neighbors, most=MAX_NEIGHBOURS),
            order=arguments.one_of("order", self.order, ORDERS),
            surround=arguments.flag("surround", self.surround),
            n_predict=arguments.whole("n_predict", n_predict, most=MAX_NEIGHBOURS),
            latent=None if self.latent is None else arguments.flag("latent", self.latent),
            random_state=self.random_state,
        )


@dataclass(frozen=True, kw_only=True)
class NeighbourSolver(GradientSolver):
    """Tune on the response form of a nearest-neighbour graph, then perhaps go on to the latent."""

    n_neighbors: int
    order: str
    surround: bool
    n_predict: int
    latent: bool | None
    random_state: RandomState

    def model(self, sites: Floats, stretch: Floats | float) -> Model:
        """See `Solver.model`."""
        graph = NeighbourGraph(
            sites,
            self.n_neighbors,
            order=self.order,
            stretch=stretch,
            m_new=self.n_predict,
            seed=int(check_random_state(self.random_state).randint(2**31)),
            surround=self.surround,
        )
        return ResponseModel(graph)

    def finish(self, ascent: Ascent) -> Estimate:
        """See `GradientSolver.finish`."""
        response = ascent.model
        assert isinstance(response, ResponseModel)
        latent = self._latent_form(response, ascent.shape)
        if latent is None:
            return ascent.finish_on(response, retune=False)
        return ascent.finish_on(latent, retune=self._retunes(latent))

    def _latent_form(self, response: ResponseModel, shape: Shape) -> LatentModel | None:
        """Return the latent form if it was asked for, or if it is worth its cost."""
        graph = response.graph
        if self.latent is not None:
            return LatentModel(graph) if self.latent else None
        too_large = graph.parents.size > _AFFORDABLE_EDGES and graph.points.shape[1] > 1
        if too_large or response.shortfall(shape) < _SHORTFALL:
            return None
        latent = LatentModel(graph)
        return latent if latent.elimination.operations <= _AFFORDABLE else None

    def _retunes(self, latent: LatentModel) -> bool:
        return bool(self.latent or latent.elimination.operations <= _TUNABLE)

    def report(self, estimate: Estimate) -> Report:
        """See `Solver.report`. A note says what the default choice gave up to save time."""
        model = estimate.model
        note = None
        if isinstance(model, LatentModel):
            if not self._retunes(model) and not isinstance(estimate.tuning, Fixed):
                note = (
                    "the parameters were estimated with the nugget inside; latent=True refines them"
                )
            return Report({"form": "latent"}, note)
        assert isinstance(model, ResponseModel)
        if self.latent is None and model.shortfall(estimate.mode.shape) >= _SHORTFALL:
            note = (
                "the latent form would predict better but is too costly; it needs fewer n_neighbors"
            )
        return Report({"form": "response"}, note)
