"""The sparse ReLU estimator of Li et al. (2023, Section 3.1)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.estimator import Estimator
from theorykit.core.threads import serial_blas, thread_map
from theorykit.fields.sites import bounding_box
from theorykit.networks import choice
from theorykit.networks.data import Contrasts, Data, Units
from theorykit.networks.layers import Layers, forward, pruned, with_least_squares_output
from theorykit.networks.plans import Plan
from theorykit.networks.stream import Stream

MAX_WIDTH = 4096
MAX_DEPTH = 64
_KEPT = 2048  # rows of a stream
_NEAR_START = 0.2  # a relative change in the hidden weights that leaves them much as they began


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
        Number of cross-validation folds (Li uses 5), a splitter such as `SpatialFolds`, or a list
        of (train, test) rows. By default one fifth is held out, once.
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
        cv: Any = None,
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

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return (2**7, 2**14) if dim == 1 else (2**9, 2**13)

    def default_replicates(self, dim: int) -> int:
        """Return the number of replicates that a default check can afford."""
        return 20 if dim == 1 else 8

    def scope(self, diagnostics: list[dict[str, Any]]) -> str | None:
        """Say what a rate measured on these fits is no evidence about, if anything.

        Parameters
        ----------
        diagnostics
            The ``diagnostics_`` of every fit in a rate check.

        Examples
        --------
        >>> print(SparseReLU().scope([{"depth": 3, "hidden_change": 0.9}]))
        None
        >>> SparseReLU().scope([{"depth": 1, "hidden_change": 0.9}]).split(", ")[-1]
        'so this is no evidence about deep networks.'
        """
        fits = [facts for facts in diagnostics if facts.get("hidden_change") is not None]
        if not fits:
            return None
        sentences = []
        shallow = sum(facts["depth"] == 1 for facts in fits)
        if shallow:
            worth = "no evidence" if 2 * shallow >= len(fits) else "only partly evidence"
            sentences.append(
                f"In {shallow} of {len(fits)} fits the network has one hidden layer, so this is "
                f"{worth} about deep networks."
            )
        change = np.median([facts["hidden_change"] for facts in fits])
        if change < _NEAR_START:
            sentences.append(
                f"Adam moved the hidden weights by a median of {change:.1%}, from a start whose "
                "last layer is a ridge fit, so the slope may be that of the start alone."
            )
        return " ".join(sentences) or None

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        if self.hidden is not None:
            widths = arguments.listed("hidden", self.hidden)
            arguments.whole("the number of layers in hidden", len(widths), most=MAX_DEPTH)
            for width in widths:
                arguments.whole("each width in hidden", width, most=MAX_WIDTH)
        if self.cv is not None and not (
            hasattr(self.cv, "get_n_splits") or isinstance(self.cv, list)
        ):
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

    def fit(self, X: ArrayLike, y: ArrayLike, contrasts: Contrasts | None = None) -> Self:
        """Choose and train a network for ``y``, or for each column of ``y`` separately.

        With ``contrasts``, which decorrelate the rows, the loss is generalised least squares.
        """
        self._buffer: tuple[Floats, Floats] | None = None
        return self._train(*self._training_data(X, y), contrasts)

    def refit(self, X: ArrayLike, y: ArrayLike, contrasts: Contrasts | None = None) -> Self:
        """Train the architecture and penalty that `fit` chose, afresh on other data."""
        check_is_fitted(self, "diagnostics_")
        chosen = [fit.plan for fit in self._fits]
        return self._train(*self._training_data(X, y, reset=False), contrasts, chosen)

    def _train(
        self, X: Floats, Y: Floats, contrasts: Contrasts | None, chosen: list[Plan] | None = None
    ) -> Self:
        self._seed = seed = int(check_random_state(self.random_state).randint(2**31))
        self._n, self._box = len(X), bounding_box(X)
        folds = [] if chosen else choice.folds(self.cv, X, self._names, seed)

        def train(j: int) -> tuple[_Fit, tuple[Layers, dict[str, Any]]]:
            data = (units := Units.of(X, Y[j])).apply(X, Y[j], contrasts)
            plan = (
                chosen[j]
                if chosen
                else choice.choose(data, self.hidden, self._given(), folds, seed)
            )
            fit = _Fit(units, plan, *plan.fit(data, seed), float(self.F or np.abs(Y[j]).max()))
            return fit, self._report(fit, data)

        with serial_blas():
            self._fits, reports = zip(*thread_map(train, range(len(Y))), strict=True)
        return self._publish(reports)

    def _publish(self, reports: Sequence[tuple[Layers, dict[str, Any]]]) -> Self:
        self._networks, self._bounds = [net for net, _ in reports], [fit.F for fit in self._fits]
        self.layers_, self.F_ = self._by_column(self._networks), self._by_column(self._bounds)
        self.diagnostics_ = self._by_column([facts for _, facts in reports])
        self.depth_, self.width_, self.nonzeros_, self.gap_lower_bound_ = (
            self._by_column([facts[name] for _, facts in reports])
            for name in ("depth", "width", "nonzeros", "gap_lower_bound")
        )
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from more rows, in memory that does not grow with their number.

        The first 2048 rows are kept, to set the scales and the start of a dense network (or `fit`
        has chosen one). Later rows get ``epochs`` passes, by default one, and are forgotten.
        """
        first = not hasattr(self, "diagnostics_")
        X, Y = self._training_data(X, y, reset=first)
        if not first and len(Y) != len(self._fits):
            raise InputError(f"y had {len(self._fits)} columns before, and now {len(Y)}")
        if first or self._buffer:
            if not first and self._buffer:
                X, Y = np.vstack([self._buffer[0], X]), np.hstack([self._buffer[1], Y])
            self._buffer = (X.copy(), Y) if len(X) < _KEPT else None
            if not first and self._buffer and len(X) < 1.25 * self._n:
                return self
            head = np.zeros(len(X), bool)
            head[np.linspace(0, len(X) - 1, min(len(X), 4 * _KEPT)).astype(int)] = True
            given = {k: v for k, v in self._given().items() if k != "epochs"}
            plan = choice.first_plan(int(head.sum()), X.shape[1], self.hidden, given)
            self._train(X[head], Y[:, head], None, [plan] * len(Y))
            if not len(X := X[~head]):
                return self
            Y = Y[:, ~head]
        for fit, y in zip(self._fits, Y, strict=True):
            fit.stream = fit.stream or Stream(fit.plan, fit.layers, self._n, self.l1 is None)
            fit.layers = fit.stream.feed(fit.units.apply(X, y), self.epochs or 1, self._seed)
            fit.F, fit.plan = float(self.F or max(fit.F, np.abs(y).max())), fit.stream.plan
        self._n, self._box = self._n + len(X), bounding_box(np.vstack([self._box.T, X]))
        return self._publish([self._report(fit) for fit in self._fits])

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
            raise InputError("risk_bound needs a network fitted to a 1-D y")
        if spectrum is not None and getattr(spectrum, "n", n) != n:
            raise InputError(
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

    def _report(self, fit: "_Fit", data: Data | None = None) -> tuple[Layers, dict[str, Any]]:
        layers = pruned(fit.layers)
        width, gap = max(layer.shape[1] for layer in layers[:-1]), math.nan
        if data is not None:
            loss, least = (
                data.loss(np.clip(forward(net, data.X), *fit.units.limits(fit.F))) / len(data)
                for net in (layers, with_least_squares_output(layers, data))
            )
            gap = max(loss - least, 0.0) * fit.units.spread**2
        layers = fit.units.absorbed(layers)
        return layers, {
            "model": fit.plan.name,
            "depth": len(layers) - 1,
            "width": width,
            "nonzeros": sum(int(np.count_nonzero(layer)) for layer in layers),
            "l1": fit.plan.l1,
            "hidden_change": fit.moved,
            "gap_lower_bound": gap,
            "note": None if width else "no hidden unit survived, so the fit is a constant",
        }


@dataclass
class _Fit:
    """One response's network, in standard units."""

    units: Units
    plan: Plan
    layers: Layers
    moved: float
    F: float
    stream: Stream | None = None
