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

DENSE_WIDTHS = (48, 32, 32)
MAX_AUTOMATIC_WIDTH = 2048
_FEW_ROWS = 2000
_BATCH = 64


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
    l1, epochs, learning_rate, batch_size
        As for `SparseReLU`.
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
    batch_size: int = _BATCH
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
            start = layers
            layers = self.trainer(start).run(data, batch, schedule, seed=int(rng.integers(2**62)))
        if data.contrasts:  # they hardly see the level, which must not drift into the clipping
            layers[-1][-1] += np.mean(data.y - forward(layers, data.X))
        before, after = (np.concatenate([a.ravel() for a in net[:-1]]) for net in (start, layers))
        return layers, float(np.linalg.norm(after - before) / np.linalg.norm(before))

    def trainer(self, layers: Layers) -> Trainer:
        """Set Adam up at these layers."""
        is_weight = [np.arange(len(layer))[:, None] < len(layer) - 1 for layer in layers]
        rates: list[float | Floats] = [self.learning_rate] * len(layers)
        if len(self.hidden) > 1:
            rates[0] = 0.3 * self.learning_rate  # a slow first layer keeps its kinks in the data
        if not self.dense:
            rates[0] = np.where((layers[0] == 0) & is_weight[0], 0.0, rates[0])
        return Trainer(layers, rates, l1=[np.where(mask, self.l1, 0.0) for mask in is_weight])


def _initial(
    X: Floats, hidden: tuple[int, ...], directions: Floats, rng: np.random.Generator
) -> Layers:
    """Spread the first layer's kinks over the data's quantiles, and pass the others through it."""
    width = hidden[0]
    count = directions.shape[1]
    directions = directions / np.linalg.norm(directions, axis=0)
    sample = X[rng.permutation(len(X))[: max(2**18 // count, 256)]]
    projections = np.sort(directions.T @ sample.T)
    facing = np.arange(width) % count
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


def _epochs(n: int, *, usual: int, least_steps: int) -> int:
    return max(usual, math.ceil(least_steps / math.ceil(n / _BATCH)))


def dense_plan(n: int, dim: int, hidden: tuple[int, ...]) -> Plan:
    """Return a fully connected network."""
    if len(hidden) == 1:
        shallow = _shallow("dense", n, np.eye(dim), breadth=1, mix=dim > 1)
        return replace(shallow, hidden=hidden, dense=True)
    return Plan(
        name="dense",
        hidden=hidden,
        directions=np.eye(dim),
        l1=0.03 / math.sqrt(n),
        epochs=_epochs(n, usual=128, least_steps=2000),
        learning_rate=0.01,
        mix=dim > hidden[0],
        dense=True,
    )


def _width(n: int, breadth: float) -> int:
    """Return about breadth·√n units."""
    return min(16 * math.ceil(breadth * math.sqrt(n) / 16), MAX_AUTOMATIC_WIDTH)


def _shallow(name: str, n: int, directions: Floats, *, breadth: float, mix: bool = False) -> Plan:
    return Plan(
        name=name,
        hidden=(_width(n, breadth),),
        directions=directions,
        l1=1e-3 / math.sqrt(n),
        epochs=_epochs(n, usual=32, least_steps=1000),
        learning_rate=1e-3,
        mix=mix,
    )


def shallow_plans(n: int, pilot: Layers, X: Floats) -> list[Plan]:
    """Return wide networks of one hidden layer, facing the ways in which the pilot varies."""
    G = gradients(pilot, X)
    axes = np.eye(X.shape[1])
    power = (G**2).mean(axis=0) + 1e-12
    relevant = power >= 0.005 * power.max()
    plans = [_shallow("additive", n, axes[:, relevant], breadth=3 * math.sqrt(relevant.sum()))]
    if len(axes) == 1:
        return [replace(plans[0], name="shallow")]

    ranked = np.argsort(-power)
    count, gap = _widest_gap(power[ranked])
    blurred = gap < 8  # no few axes stand clear of the rest
    counts = {count}
    if blurred and n < _FEW_ROWS:  # a pilot on few rows ranks the axes, but blurs where they end
        counts.update(k for k in (2, 3) if k < relevant.sum())
    for k in sorted(counts - {1}):
        plans.append(_shallow("subset", n, axes[:, ranked[:k]], breadth=8, mix=True))
    if blurred:
        plans.append(_shallow("shallow", n, axes[:, relevant], breadth=8, mix=True))

    _, strengths, bases = np.linalg.svd(G, full_matrices=False)
    rank, _ = _widest_gap(strengths**2 + 1e-12)
    if blurred or rank < count:
        breadth = 3 if rank == 1 else 8
        plans.append(_shallow("projection", n, bases[:rank].T, breadth=breadth, mix=rank > 1))
    return plans


def _widest_gap(values: Floats) -> tuple[int, float]:
    """Return how many of the falling ``values`` precede their largest ratio, and that ratio."""
    ratios = np.append(values[:-1] / values[1:], 1)
    return int(ratios.argmax()) + 1, float(ratios.max())


def linked(plan: Plan, n: int) -> Plan:
    """Put a link function on top of a shallow plan."""
    return replace(plan, name=f"{plan.name}+link", link=_width(n, breadth=2))
