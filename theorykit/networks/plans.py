"""The candidate networks among which `SparseReLU` chooses, and how each is trained.

Adam alone learns fine detail too slowly to reach a minimax rate. So every candidate starts with
its kinks spread through the data and its last layer fitted by ridge regression; Adam then trains
all the layers together, under the ℓ₁ penalty. Data here are standardised.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.networks.data import Data
from theorykit.networks.layers import Layers, features, forward, gradients, with_ridge_output
from theorykit.networks.trainer import Trainer, cosine

MAX_AUTOMATIC_WIDTH = 2048
_FEW_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Plan:
    """An architecture and its training.

    Attributes
    ----------
    name
        For the diagnostics.
    hidden
        Widths of the hidden layers.
    directions
        Columns that the first layer's units face in turn; with ``mix``, random combinations of
        them.
    dense
        Whether first-layer weights that start at zero may leave it.
    link
        If positive, the network's output feeds a second shallow network of this width.
    """

    name: str
    hidden: tuple[int, ...]
    directions: Floats
    l1: float
    epochs: int
    learning_rate: float
    batch_size: int = 64
    mix: bool = False
    dense: bool = False
    link: int = 0

    def fit(self, data: Data, seed: int) -> tuple[Layers, float]:
        """Return the trained layers, and the relative change that Adam made to the hidden ones."""
        rng = np.random.default_rng(seed)
        directions = self.directions
        if self.mix:
            directions = directions @ rng.standard_normal((directions.shape[1], self.hidden[0]))
        layers = with_ridge_output(_initial(data.X, self.hidden, directions, rng), data)
        # A contrast costs a pass for each member, so fewer of them make a batch.
        batch = self.batch_size if data.family == 1 else max(self.batch_size // 3, 1)
        schedule = cosine(self.epochs * math.ceil(len(data) / self.batch_size))
        for _ in range(2 if self.link else 1):
            if self.link:  # a second round respreads the link's kinks over the improved index
                layers = _with_link(layers[:2], self.link, data, rng)
            start, trainer = layers, self.trainer(layers)
            layers = trainer.run(data, batch, schedule, int(rng.integers(2**62)))
        if data.contrasts:  # they hardly see the level, which must not drift into the clipping
            layers[-1][-1] += np.mean(data.y - forward(layers, data.X))
        before, after = (np.concatenate([a.ravel() for a in net[:-1]]) for net in (start, layers))
        return layers, float(np.linalg.norm(after - before) / np.linalg.norm(before))

    def trainer(self, layers: Layers) -> Trainer:
        """Set Adam up at these layers."""
        weights = [np.arange(len(layer))[:, None] < len(layer) - 1 for layer in layers]
        rates: list[float | Floats] = [self.learning_rate] * len(layers)
        if len(self.hidden) > 1:
            rates[0] = 0.3 * self.learning_rate  # a slow first layer keeps its kinks in the data
        if not self.dense:
            rates[0] = rates[0] * ((layers[0] != 0) | ~weights[0])
        return Trainer(layers, rates, [self.l1 * mask for mask in weights])


def _initial(
    X: Floats, hidden: tuple[int, ...], directions: Floats, rng: np.random.Generator
) -> Layers:
    """Spread the first layer's kinks over the data's quantiles, and pass the others through it."""
    width, count = hidden[0], directions.shape[1]
    directions = directions / np.linalg.norm(directions, axis=0)
    sample = X[rng.permutation(len(X))[: max(2**18 // count, 256)]]
    projections, facing = np.sort(directions.T @ sample.T), np.arange(width) % count
    level = (np.arange(width) + rng.random(width)) / width
    rank = level * (len(sample) - 1)
    below, above = (projections[facing, side(rank).astype(int)] for side in (np.floor, np.ceil))
    knots = below + (above - below) * (rank % 1)
    # Units face outwards, so each is active on at most half of the data.
    layers = [np.vstack([directions[:, facing], -knots]) * np.where(level < 0.5, -1, 1)]
    H = features(layers, sample[:512])
    for width in hidden[1:]:
        weights = rng.standard_normal((H.shape[1], width))
        weights /= np.maximum((H @ weights).std(axis=0), 1e-3)
        knots = (H[rng.integers(len(H), size=width)] * weights.T).sum(axis=1)
        layers.append(np.vstack([weights, -knots]))
        H = features(layers[-1:], H)
    return [*layers, np.zeros((hidden[-1] + 1, 1))]


def _with_link(inner: Layers, width: int, data: Data, rng: np.random.Generator) -> Layers:
    """Lift a shallow network's output clear of the ReLU's kink, and fit a network to that."""
    index = forward(inner, data.X)[:, None]
    lift = 2 - index.min()
    inner[1][-1] += lift
    outer = _initial(index + lift, (width,), np.eye(1), rng)
    outer = with_ridge_output(outer, replace(data, X=index + lift))
    return [*inner, *outer]


def _epochs(n: int, usual: int, least_steps: int) -> int:
    return max(usual, math.ceil(least_steps / math.ceil(n / 64)))


def dense_plan(n: int, dim: int, hidden: tuple[int, ...] = (48, 32, 32)) -> Plan:
    """Return a fully connected network."""
    if len(hidden) == 1:
        return replace(_shallow("dense", n, 1, np.eye(dim), mix=dim > 1), hidden=hidden, dense=True)
    return Plan("dense", hidden, np.eye(dim), 0.03 / math.sqrt(n), _epochs(n, 128, 2000), 0.01,
                mix=dim > hidden[0], dense=True)  # fmt: skip


def _width(n: int, factor: float) -> int:
    return min(16 * math.ceil(factor * math.sqrt(n) / 16), MAX_AUTOMATIC_WIDTH)


def _shallow(name: str, n: int, factor: float, directions: Floats, mix: bool = False) -> Plan:
    hidden, l1 = (_width(n, factor),), 1e-3 / math.sqrt(n)
    return Plan(name, hidden, directions, l1, _epochs(n, 32, 1000), 1e-3, mix=mix)


def shallow_plans(n: int, pilot: Layers, X: Floats) -> list[Plan]:
    """Return wide networks of one hidden layer, facing the ways in which the pilot varies."""
    G, axes = gradients(pilot, X), np.eye(X.shape[1])
    power = (G**2).mean(axis=0) + 1e-12
    ranked, relevant = np.argsort(-power), power >= 0.005 * power.max()
    plans = [_shallow("additive", n, 3 * math.sqrt(relevant.sum()), axes[:, relevant])]
    if len(axes) == 1:
        return [replace(plans[0], name="shallow")]
    strengths, bases = np.linalg.svd(G, full_matrices=False)[1:]
    (count, gap), rank = _widest_gap(power[ranked]), _widest_gap(strengths**2 + 1e-12)[0]
    counts = {count}
    if gap < 8 and n < _FEW_ROWS:  # a pilot on few rows ranks the axes, but blurs where they end
        counts.update(k for k in (2, 3) if k < relevant.sum())
    for k in sorted(counts - {1}):
        plans.append(_shallow("subset", n, 8, axes[:, ranked[:k]], mix=True))
    if gap < 8:
        plans.append(_shallow("shallow", n, 8, axes[:, relevant], mix=True))
    if gap < 8 or rank < count:
        plans.append(_shallow("projection", n, 3 if rank == 1 else 8, bases[:rank].T, mix=rank > 1))
    return plans


def _widest_gap(values: Floats) -> tuple[int, float]:
    """Return how many of the falling ``values`` precede their largest ratio, and that ratio."""
    ratios = np.append(values[:-1] / values[1:], 1)
    return int(ratios.argmax()) + 1, float(ratios.max())


def linked(plan: Plan, n: int) -> Plan:
    """Put a link function on top of a shallow plan."""
    return replace(plan, name=f"{plan.name}+link", link=_width(n, 2))
