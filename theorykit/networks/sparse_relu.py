"""The sparse ReLU estimator of Li et al. (2023, Section 3.1)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.estimator import Estimator
from theorykit.core.threads import serial_blas, thread_map
from theorykit.fields.sites import bounding_box
from theorykit.networks import plans
from theorykit.networks.layers import Layers, forward, pruned, with_least_squares_output
from theorykit.networks.plans import Plan

MAX_WIDTH = 4096
MAX_DEPTH = 64
_FEWEST_TO_VALIDATE = 10


class SparseReLU(Estimator):
    """A ReLU network trained by Adam under an ℓ₁ penalty, with its output bounded by F.

    Whatever is None is chosen from the data. Held-out error picks among a deep dense network, wide
    shallow ones that face the directions in which it varies, and those under a learned link; then
    it picks the penalty, and the winner is trained again on all the data. Every layer of every
    candidate is trained, from a start whose last layer is a ridge fit.

    Parameters
    ----------
    hidden
        Widths of the hidden layers. If given, the network is dense and has exactly these.
    l1
        λ in ½·mean squared error + λ·Σ|weights|, on standardised data.
    epochs, batch_size, learning_rate
        Of Adam. The rate is the peak of a cosine schedule.
    cv
        Number of cross-validation folds (Li uses 5). By default one fifth is held out, once.
    F
        Predictions are clipped to [−F, F]. By default F is the largest response in magnitude.
    random_state
        Seed of the folds, the start and the batches.

    Attributes
    ----------
    layers_
        One array a layer, of shape (inputs + 1, outputs), on the data's own scale. The last row
        holds the biases. Unused units have been removed.
    depth_, width_, nonzeros_
        Hidden layers, units in the widest, and nonzero weights and biases.
    gap_lower_bound_
        A lower bound on this fit's optimisation gap Δₙ, among networks of its size and sparsity:
        the training loss that a least-squares last layer would save. The gap itself is unknown.
    F_
        The bound on the output.

    Examples
    --------
    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> net = SparseReLU(random_state=0).fit(X, np.abs(X[:, 0] - 0.5))
    >>> net.predict([[0.2]]).round(2)
    array([0.3])
    """

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        l1: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        *,
        cv: int | None = None,
        F: float | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.hidden = hidden
        self.l1 = l1
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.cv = cv
        self.F = F
        self.random_state = random_state

    def default_range(self, dim: int) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return (2**7, 2**14) if dim == 1 else (2**9, 2**13)

    def default_replicates(self, dim: int) -> int:
        """Return the number of replicates that a default check can afford."""
        return 20 if dim == 1 else 8

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        if self.hidden is not None:
            widths = arguments.listed("hidden", self.hidden)
            arguments.whole("the number of layers in hidden", len(widths), most=MAX_DEPTH)
            for width in widths:
                arguments.whole("each width in hidden", width, most=MAX_WIDTH)
        if self.cv is not None:
            arguments.whole("cv", self.cv, least=2, most=100)
        if self.F is not None:
            arguments.positive("F", self.F)
        self._given()

    def _given(self) -> dict[str, Any]:
        checks: dict[str, Callable[[str, Any], float]] = {
            "l1": lambda name, value: arguments.positive(name, value, or_zero=True, most=1e6),
            "epochs": lambda name, value: arguments.whole(name, value, most=10**6),
            "batch_size": arguments.whole,
            "learning_rate": arguments.positive,
        }
        values = {name: getattr(self, name) for name in checks}
        return {name: checks[name](name, v) for name, v in values.items() if v is not None}

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose and train a network for ``y``, or for each column of ``y`` separately."""
        X, Y = self._training_data(X, y)
        if self.cv is not None and self.cv > len(X):
            raise ValueError(f"cv={self.cv} needs as many rows, got n_samples={len(X)}")
        seed = int(check_random_state(self.random_state).randint(2**31))
        self._n, self._box = len(X), bounding_box(X)
        self._bounds = [float(self.F or np.abs(y).max()) for y in Y]
        with serial_blas():
            fits = list(
                thread_map(lambda j: self._fit(X, Y[j], self._bounds[j], seed), range(len(Y)))
            )
        self._networks = [layers for layers, _ in fits]
        self.layers_, self.F_ = self._by_column(self._networks), self._by_column(self._bounds)
        self.diagnostics_ = self._by_column([facts for _, facts in fits])
        self.depth_, self.width_, self.nonzeros_, self.gap_lower_bound_ = (
            self._by_column([facts[name] for _, facts in fits])
            for name in ("depth", "width", "nonzeros", "gap_lower_bound")
        )
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Evaluate the network, clipped to [−F, F]."""
        X = self._new_points(X)
        with serial_blas():
            fits = zip(self._networks, self._bounds, strict=True)
            return np.transpose(
                self._by_column([np.clip(forward(net, X), -F, F) for net, F in fits])
            )

    def to_network(self) -> Any:
        """Return the same function as a `Network` of Li's class, whose parameters lie in [−1, 1].

        Its ``depth`` and ``nonzeros`` include what the rescaling and the clipping cost. Its unit
        cube is the box of the training covariates.
        """
        from theorykit.networks.conversion import in_li_class

        check_is_fitted(self, "diagnostics_")
        fits = zip(self._networks, self._bounds, strict=True)
        return self._by_column([in_li_class(layers, F, self._box) for layers, F in fits])

    def risk_bound(
        self, sigma: float, spectrum: Any = None, *, approx: float = 0, gap: float | None = None,
        form: str = "best",
    ) -> Any:  # fmt: skip
        """Evaluate Theorem 1 for the class that `to_network` lies in, at δ = 1/n.

        ``sigma`` is the white noise's sd, and ``spectrum`` the field's, if there is one. The
        class's approximation error ``approx`` and the optimisation ``gap`` Δₙ are unknown, so they
        are assumptions, listed among the hypotheses. ``gap`` defaults to ``gap_lower_bound_``.
        """
        from theorykit.bounds import theorem1  # SymPy is slow to import

        network, n = self.to_network(), self._n
        if not self._single:
            raise ValueError("risk_bound needs a network fitted to a 1-D y")
        if spectrum is not None and getattr(spectrum, "n", n) != n:
            raise ValueError(
                f"spectrum is for {spectrum.n} sites, but the network was fitted to {n}"
            )
        gap = self.gap_lower_bound_ if gap is None else gap
        white = {"n": n, "trace": 0, "trace_sq": 0, "lambda_max": 0} if spectrum is None else {}
        bound = theorem1(
            spectrum, **white, sigma=sigma, depth=network.depth, sparsity=network.nonzeros,
            dim=network.dim, delta=1 / n, F=self.F_, approx=approx, gap=gap, form=form,
        )  # fmt: skip
        assumed = [
            f"Δₙ ≤ {gap:.3g} (training shows only that it is at least {self.gap_lower_bound_:.3g})",
            f"the class holds a function within {approx**0.5:.3g} of the truth",
            f"L = {network.depth} and τ = {network.nonzeros} were not chosen from the data",
        ]
        return replace(bound, hypotheses={**bound.hypotheses, **dict.fromkeys(assumed)})

    def _fit(self, X: Floats, y: Floats, F: float, seed: int) -> tuple[Layers, dict[str, Any]]:
        centre, scale = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
        level, spread = y.mean(), y.std()
        U, z = (X - centre) / scale, (y - level) / (spread or 1)
        plan = self._choose(U, z, seed)
        layers, moved = plan.fit(U, z, seed)
        layers = pruned(layers)
        fitted, refitted = layers, with_least_squares_output(layers, U, z)
        loss, least = (
            np.mean((np.clip(level + spread * forward(net, U), -F, F) - y) ** 2)
            for net in (fitted, refitted)
        )
        layers[0][:-1] /= scale[:, None]
        layers[0][-1] -= centre @ layers[0][:-1]
        layers[-1] *= spread
        layers[-1][-1] += level
        width = max(layer.shape[1] for layer in layers[:-1])
        return layers, {
            "model": plan.name,
            "depth": len(layers) - 1,
            "width": width,
            "nonzeros": sum(int(np.count_nonzero(layer)) for layer in layers),
            "l1": plan.l1,
            "hidden_change": moved,
            "gap_lower_bound": max(float(loss - least), 0.0),
            "note": None if width else "no hidden unit survived, so the fit is a constant",
        }

    def _choose(self, X: Floats, y: Floats, seed: int) -> Plan:
        """Return the plan with the least held-out error."""
        (n, dim), given = X.shape, self._given()
        if self.hidden is None:
            first = replace(plans.dense_plan(n, dim), **given)
        else:
            first = replace(plans.dense_plan(n, dim, tuple(map(int, self.hidden))), **given)
        if n < _FEWEST_TO_VALIDATE or (self.hidden is not None and self.l1 is not None):
            return first
        fold = np.random.default_rng(seed).permutation(n) % int(self.cv or 5)
        held_out = [fold == k for k in range(int(self.cv or 1))]
        errors: dict[Plan, float] = {}

        def trial(task: tuple[Plan, np.ndarray]) -> tuple[Layers, float]:
            plan, out = task
            layers = plan.fit(X[~out], y[~out], seed)[0]
            return layers, float(((forward(layers, X[out]) - y[out]) ** 2).sum())

        def compare(candidates: list[Plan]) -> Layers:
            tasks = [(plan, out) for plan in candidates for out in held_out]
            results = list(thread_map(trial, tasks))
            for (plan, _), (_, error) in zip(tasks, results, strict=True):
                errors[plan] = errors.get(plan, 0.0) + error
            return results[0][0]

        pilot = compare([first])
        if self.hidden is None:
            sample = X[np.random.default_rng(seed).permutation(n)[:2048]]
            shallow = [replace(plan, **given) for plan in plans.shallow_plans(n, pilot, sample)]
            compare(shallow)
            if dim > 1:
                compare([plans.linked(min(shallow, key=errors.__getitem__), n)])
        if self.l1 is None:
            best = min(errors, key=errors.__getitem__)
            compare([replace(best, l1=best.l1 * k) for k in ((1 / 5, 3) if best.dense else (10,))])
        return min(errors, key=errors.__getitem__)
