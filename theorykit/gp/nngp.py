"""The nearest-neighbour Gaussian process."""

from typing import Any

from sklearn.utils import check_random_state

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.labels import Columns
from theorykit.fields.matern import Matern
from theorykit.gp.base import GaussianProcess
from theorykit.gp.inference.model import Model, Shape
from theorykit.gp.vecchia.graph import ORDERS, NeighbourGraph
from theorykit.gp.vecchia.latent import LatentModel
from theorykit.gp.vecchia.response import ResponseModel

MAX_NEIGHBOURS = 1000
_SHORTFALL = 1.05  # of the posterior variance, which makes the latent form worth its cost
_AFFORDABLE = 3e11  # multiplications in one factorisation
_TUNABLE = 5e10  # and the most for which the parameters are searched for again
_AFFORDABLE_EDGES = 5e6  # beyond which, off the line, that count is not even taken


class NNGP(GaussianProcess):
    """Regression with a Vecchia prior that conditions each site on its nearest predecessors.

    Takes the parameters of `GaussianProcess`, and these.

    Parameters
    ----------
    n_neighbors
        Parents of each site.
    order
        ``"maximin"``, ``"random"`` or ``"given"``.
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
    latent_
        The form that was used.

    Examples
    --------
    >>> import numpy as np
    >>> X, noise = np.split(np.random.default_rng(0).random((2000, 3)), [2], axis=1)
    >>> gp = NNGP().fit(X, np.sin(3 * X.sum(axis=1)) + noise[:, 0] - 0.5)
    >>> gp.latent_, gp.predict([[0.25, 0.25]]).round(1)
    (True, array([1.]))
    """

    def __init__(
        self, kernel: Matern | None = None, noise_variance: float | None = None,
        mean: str = "constant", tune: bool | str = True, n_neighbors: int = 30,
        order: str = "maximin", latent: bool | None = None, *, n_predict: int | None = None,
        surround: bool = False,
        estimate_nu: bool = False, per_axis: bool = False,
        site_columns: Columns | None = None, beta: float | None = None,
        tol: float | None = None, random_state: Any = 0,
    ) -> None:  # fmt: skip
        super().__init__(
            kernel, noise_variance, mean, tune, estimate_nu=estimate_nu, per_axis=per_axis,
            site_columns=site_columns, beta=beta, tol=tol,
        )  # fmt: skip
        self.n_neighbors = n_neighbors
        self.order = order
        self.latent = latent
        self.n_predict = n_predict
        self.surround = surround
        self.random_state = random_state

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return {1: (2**7, 2**14), 2: (2**11, 2**15)}.get(dim, (2**8, 2**12))

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        super().check_parameters()
        arguments.whole("n_neighbors", self.n_neighbors, most=MAX_NEIGHBOURS)
        arguments.one_of("order", self.order, ORDERS)
        arguments.flag("surround", self.surround)
        if self.n_predict is not None:
            arguments.whole("n_predict", self.n_predict, most=MAX_NEIGHBOURS)
        if self.latent is not None:
            arguments.flag("latent", self.latent)

    @property
    def latent_(self) -> Any:
        """Whether the latent form was used."""
        return self._by_column([isinstance(p.model, LatentModel) for p in self._posteriors])

    @property
    def dag_(self) -> Any:
        """The fitted graph; for a 2-D y, that of its first column."""
        return vars(self._posteriors[0].model)["graph"]

    def _build_model(self, sites: Floats, stretch: Floats | float) -> Model:
        seed = int(check_random_state(self.random_state).randint(2**31))
        m, m_new = int(self.n_neighbors), int(self.n_predict or self.n_neighbors)
        return ResponseModel(
            NeighbourGraph(
                sites, m, self.order, stretch, m_new=m_new, seed=seed, surround=self.surround
            )
        )

    def _final_model(self, model: Model, shape: Shape) -> Model:
        assert isinstance(model, ResponseModel)
        if self.latent is not None:
            return LatentModel(model.graph) if self.latent else model
        large = model.graph.parents.size > _AFFORDABLE_EDGES and model.graph.points.shape[1] > 1
        if large or model.shortfall(shape) < _SHORTFALL:
            return model
        latent = LatentModel(model.graph)
        latent.tunable = latent.elimination.operations <= _TUNABLE
        return latent if latent.elimination.operations <= _AFFORDABLE else model

    def _facts(self, model: Model, shape: Shape) -> dict[str, Any]:
        if not isinstance(model, ResponseModel):
            kept = "the parameters were estimated with the nugget inside; latent=True refines them"
            return {"form": "latent", "note": None if model.tunable or not self.tune else kept}
        short = self.latent is None and model.shortfall(shape) >= _SHORTFALL
        note = "the latent form would predict better but is too costly; it needs fewer n_neighbors"
        return {"form": "response", "note": note if short else None}
