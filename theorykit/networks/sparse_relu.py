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
from theorykit.core.errors import InputError
from theorykit.core.estimator import Estimator
from theorykit.core.threads import serial_blas, thread_map
from theorykit.fields.sites import bounding_box
from theorykit.fields.spectrum import Spectrum
from theorykit.networks import choice
from theorykit.networks.data import Contrasts, Units
from theorykit.networks.fitted import Published, Training
from theorykit.networks.layers import forward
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
    diagnostics_
        A dict of the ``model`` chosen, its ``depth``, ``width``, ``nonzeros``, ``l1`` and
        ``gap_lower_bound``; ``hidden_change``, the relative change that Adam made to the hidden
        weights; and a ``note`` if the fit is a constant. For a 2-D y this and the attributes above
        are lists, with one entry a column.
    n_features_in_, feature_names_in_
        The number of columns of X, and their names if they had any.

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
        self._given()
        splits = hasattr(self.cv, "get_n_splits") or isinstance(self.cv, list)
        if self.cv is not None and not splits:
            arguments.whole("cv", self.cv, least=2, most=100)
        if self.F is not None:
            arguments.positive("F", self.F)

    def _given(self) -> choice.Given:
        """Check and return the parameters that fix part of the plan."""

        def checked(name: str, check: Callable[..., Any], **limits: Any) -> Any:
            value = getattr(self, name)
            return None if value is None else check(name, value, **limits)

        return choice.Given(
            hidden=checked("hidden", _widths),
            l1=checked("l1", arguments.positive, or_zero=True, most=1e6),
            epochs=checked("epochs", arguments.whole, most=10**6),
            batch_size=checked("batch_size", arguments.whole),
            learning_rate=checked("learning_rate", arguments.positive),
        )

    def fit(self, X: ArrayLike, y: ArrayLike, contrasts: Contrasts | None = None) -> Self:
        """Choose and train a network for ``y``, or for each column of ``y`` separately.

        With ``contrasts``, which decorrelate the rows, the loss is generalised least squares.
        """
        self._buffer: tuple[Floats, Floats] | None = None  # the first rows of a stream
        X, Y = self._training_data(X, y)
        return self._train(X, Y, contrasts=contrasts)

    def refit(self, X: ArrayLike, y: ArrayLike, contrasts: Contrasts | None = None) -> Self:
        """Train the architecture and penalty that `fit` chose, afresh on other data."""
        check_is_fitted(self, "diagnostics_")
        X, Y = self._training_data(X, y, reset=False)
        return self._train(X, Y, contrasts=contrasts, plans=[fit.plan for fit in self._fits])

    def _train(
        self,
        X: Floats,
        Y: Floats,
        *,
        contrasts: Contrasts | None = None,
        plans: list[Plan] | None = None,
    ) -> Self:
        """Train a network for each row of Y, choosing its plan unless ``plans`` has it."""
        self._seed = int(check_random_state(self.random_state).randint(2**31))
        self._n = len(X)
        self._box = bounding_box(X)
        folds = [] if plans else choice.folds(self.cv, X, self._names, self._seed)

        def train(j: int) -> tuple[Training, Published]:
            units = Units.of(X, Y[j])
            data = units.apply(X, Y[j], contrasts)
            plan = plans[j] if plans else choice.choose(data, self._given(), folds, self._seed)
            layers, hidden_change = plan.fit(data, self._seed)
            F = float(self.F or np.abs(Y[j]).max())
            fit = Training(units, plan, layers, hidden_change=hidden_change, F=F)
            return fit, fit.published(data)

        with serial_blas():
            self._fits, networks = zip(*thread_map(train, range(len(Y))), strict=True)
        return self._publish(networks)

    def _publish(self, networks: Sequence[Published]) -> Self:
        """Set the fitted attributes."""
        self._networks = networks
        self.layers_ = self._by_column([net.layers for net in networks])
        self.F_ = self._by_column([net.F for net in networks])
        self.depth_ = self._by_column([net.depth for net in networks])
        self.width_ = self._by_column([net.width for net in networks])
        self.nonzeros_ = self._by_column([net.nonzeros for net in networks])
        self.gap_lower_bound_ = self._by_column([net.gap_lower_bound for net in networks])
        self.diagnostics_ = self._by_column([net.diagnostics() for net in networks])
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from more rows, in memory that does not grow with their number.

        The first 2048 rows are kept, to set the scales and the start of a dense network (or `fit`
        has chosen one). Later rows get ``epochs`` passes, by default one, and are forgotten.
        """
        first = not hasattr(self, "diagnostics_")
        X, Y = self._training_data(X, y, reset=first)
        if first:
            return self._start_stream(X, Y)
        if len(Y) != len(self._fits):
            raise InputError(f"y had {len(self._fits)} columns before, and now {len(Y)}")
        if self._buffer is None:
            return self._feed(X, Y)
        kept_X, kept_Y = self._buffer
        X = np.vstack([kept_X, X])
        Y = np.hstack([kept_Y, Y])
        if len(X) < min(_KEPT, 1.25 * self._n):  # too few new rows to be worth a fresh start
            self._buffer = X, Y
            return self
        return self._start_stream(X, Y)

    def _start_stream(self, X: Floats, Y: Floats) -> Self:
        """Train a dense network afresh, on a spread of the rows, and feed it any others."""
        self._buffer = (X.copy(), Y) if len(X) < _KEPT else None
        head = np.zeros(len(X), bool)
        head[np.linspace(0, len(X) - 1, min(len(X), 4 * _KEPT)).astype(int)] = True
        given = replace(self._given(), epochs=None)  # those are for the later rows
        plan = given.dense_plan(int(head.sum()), X.shape[1])
        self._train(X[head], Y[:, head], plans=[plan] * len(Y))
        if head.all():
            return self
        return self._feed(X[~head], Y[:, ~head])

    def _feed(self, X: Floats, Y: Floats) -> Self:
        """Go on training, on rows that are then forgotten."""
        for fit, y in zip(self._fits, Y, strict=True):
            if fit.stream is None:
                fit.stream = Stream(fit.plan, fit.layers, seen=self._n, relax=self.l1 is None)
            data = fit.units.apply(X, y)
            fit.layers = fit.stream.feed(data, epochs=self.epochs or 1, seed=self._seed)
            fit.plan = fit.stream.plan
            fit.F = float(self.F or max(fit.F, np.abs(y).max()))
        self._n += len(X)
        self._box = bounding_box(np.vstack([self._box.T, X]))
        return self._publish([fit.published() for fit in self._fits])

    def predict(self, X: ArrayLike) -> Floats:
        """Evaluate the network, clipped to [−F, F]."""
        X = self._new_points(X)
        with serial_blas():
            columns = [np.clip(forward(net.layers, X), -net.F, net.F) for net in self._networks]
        return np.transpose(self._by_column(columns))

    def to_network(self) -> Any:
        """Return the same function as a `Network` of Li's class, whose parameters lie in [−1, 1].

        Its ``depth`` and ``nonzeros`` include what the rescaling and the clipping cost. Its unit
        cube is the box of the training covariates.
        """
        from theorykit.networks.conversion import in_li_class

        check_is_fitted(self, "diagnostics_")
        return self._by_column(
            [in_li_class(net.layers, net.F, self._box) for net in self._networks]
        )

    def risk_bound(
        self,
        sigma: float,
        spectrum: Spectrum | None = None,
        *,
        approx: float = 0,
        gap: float | None = None,
        form: str = "best",
    ) -> Any:
        """Evaluate Theorem 1 for the class that `to_network` lies in, at δ = 1/n.

        Parameters
        ----------
        sigma
            The sd of the white noise.
        spectrum
            That of the field, if there is one.
        approx, gap
            The class's approximation error, and the optimisation gap Δₙ. Both are unknown, so they
            are assumptions, listed among the hypotheses. ``gap`` defaults to ``gap_lower_bound_``.
        form
            As for `theorykit.bounds.theorem1`.
        """
        from theorykit.bounds import theorem1  # SymPy is slow to import

        network = self.to_network()
        n = self._n
        if not self._single:
            raise InputError("risk_bound needs a network fitted to a 1-D y")
        if spectrum is not None and getattr(spectrum, "n", n) != n:
            raise InputError(
                f"spectrum is for {spectrum.n} sites, but the network was fitted to {n}"
            )
        gap = self.gap_lower_bound_ if gap is None else gap
        if spectrum is None:
            spectrum = Spectrum(n, trace=0, trace_sq=0, eigenvalues=np.zeros(1))
        bound = theorem1(
            spectrum,
            sigma=sigma,
            depth=network.depth,
            sparsity=network.nonzeros,
            dim=network.dim,
            delta=1 / n,
            F=self.F_,
            approx=approx,
            gap=gap,
            form=form,
        )
        assumed = [
            f"Δₙ ≤ {gap:.3g} (training shows only that it is at least {self.gap_lower_bound_:.3g})",
            f"the class holds a function within {approx**0.5:.3g} of the truth",
            f"L = {network.depth} and τ = {network.nonzeros} were not chosen from the data",
        ]
        return replace(bound, hypotheses={**bound.hypotheses, **dict.fromkeys(assumed)})


def _widths(name: str, hidden: Any) -> tuple[int, ...]:
    """Check the widths of the hidden layers."""
    widths = arguments.listed(name, hidden)
    arguments.whole(f"the number of layers in {name}", len(widths), most=MAX_DEPTH)
    return tuple(arguments.whole(f"each width in {name}", k, most=MAX_WIDTH) for k in widths)
