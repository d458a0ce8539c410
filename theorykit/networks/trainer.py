"""Train a ReLU network with Adam and an ℓ₁ penalty."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from theorykit.core.arguments import Floats
from theorykit.core.memory import aligned_zeros
from theorykit.networks._adam import Singles, descend
from theorykit.networks.layers import Layers


def train(
    layers: Layers,
    X: Floats,
    y: Floats,
    *,
    steps: int,
    batch_size: int,
    rates: Sequence[ArrayLike],
    l1: Sequence[ArrayLike],
    seed: int,
) -> Layers:
    """Minimise ½·mean squared error + Σ l1·|θ| from ``layers``, in single precision.

    ``rates`` (peak learning rates) and ``l1`` hold one number or array for each layer.
    """
    widths = np.array([X.shape[1], *(layer.shape[1] for layer in layers)])
    padded = -(-widths // 16) * 16
    padded[[0, -1]] = -(-widths[0] // 8) * 8, 1
    ends = np.cumsum((padded[:-1] + 1) * padded[1:])

    def slots(flat: Singles) -> list[tuple[Singles, tuple[list[int], slice]]]:
        return [
            (block.reshape(-1, padded[k + 1]), ([*range(widths[k]), -1], slice(widths[k + 1])))
            for k, block in enumerate(np.split(flat, ends)[:-1])
        ]

    def pack(values: Sequence[ArrayLike]) -> Singles:
        flat = aligned_zeros(ends[-1] + 15, np.float32)
        for (block, where), value in zip(slots(flat), values, strict=True):
            block[where] = value
        return flat

    theta, batch = pack(layers), min(batch_size, len(X))
    work = aligned_zeros(4 * len(theta) + (2 * batch + 16) * (padded.sum() + 16), np.float32)
    X32, y32 = (np.ascontiguousarray(a, dtype=np.float32) for a in (X, y))
    descend(theta, pack(rates), pack(l1), widths, padded, X32, y32, batch, steps, seed, work)
    return [block[where].astype(float) for block, where in slots(theta)]
