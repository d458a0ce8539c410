"""Train a ReLU network with Adam and an ℓ₁ penalty."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.memory import aligned_zeros
from theorykit.networks._adam import Singles, descend
from theorykit.networks.data import Data
from theorykit.networks.layers import Layers


def cosine(steps: int) -> Floats:
    """Return a schedule of the learning rate: a short warm-up, then cosine decay."""
    k = np.arange(steps)
    return np.asarray((0.5 + 0.5 * np.cos(np.pi * k / steps)) * np.minimum(1, 30 * (k + 1) / steps))


class Trainer:
    """Minimises ½·mean squared contrast + Σ l1·|θ| from ``layers``, in single precision.

    ``rates`` (peak learning rates) and ``l1`` hold one number or array for each layer. All three
    are packed into flat arrays, in the layout that `theorykit.networks._adam` describes.
    """

    def __init__(self, layers: Layers, rates: Sequence[ArrayLike], l1: Sequence[ArrayLike]) -> None:
        self.widths = np.array([len(layers[0]) - 1, *(layer.shape[1] for layer in layers)])
        self.padded = -(-self.widths // 16) * 16
        self.padded[0] = -(-self.widths[0] // 8) * 8
        self.padded[-1] = 1
        self._ends = np.cumsum((self.padded[:-1] + 1) * self.padded[1:])
        self.theta = self._pack(layers)
        self.rates = self._pack(rates)
        self.l1 = self._pack(l1)
        self.moments = aligned_zeros(2 * len(self.theta), np.float32)
        self.taken = 0  # steps

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Own the arrays that training writes to: joblib loads them as read-only memory maps."""
        vars(self).update(state)
        for name in ("theta", "l1", "moments"):
            own = aligned_zeros(len(state[name]), np.float32)
            own[:] = state[name]
            setattr(self, name, own)

    def _slots(self, flat: Singles) -> list[tuple[Singles, tuple[list[int], slice]]]:
        """Return each layer's padded block of ``flat``, and the index of the layer within it."""
        w = self.widths
        return [
            (block.reshape(-1, self.padded[k + 1]), ([*range(w[k]), -1], slice(w[k + 1])))
            for k, block in enumerate(np.split(flat, self._ends)[:-1])
        ]

    def _pack(self, values: Sequence[ArrayLike]) -> Singles:
        flat = aligned_zeros(self._ends[-1] + 15, np.float32)
        for (block, where), value in zip(self._slots(flat), values, strict=True):
            block[where] = value
        return flat

    def run(self, data: Data, batch_size: int, schedule: Floats, seed: int) -> Layers:
        """Take a step for each multiplier of the rates in ``schedule``, and return the layers."""
        n = len(data)
        batch = min(batch_size, n)
        members, coefficients = data.contrasts or (np.arange(n)[:, None].copy(), np.ones((n, 1)))
        room = (2 * batch * data.family + 16) * (self.padded.sum() + 16)
        descend(
            theta=self.theta,
            rates=self.rates,
            l1=self.l1,
            widths=self.widths,
            padded=self.padded,
            X=np.ascontiguousarray(data.X, np.float32),
            y=np.ascontiguousarray(data.y, np.float32),
            members=members,
            coefficients=np.ascontiguousarray(coefficients, np.float32),
            batch=batch,
            schedule=schedule,
            taken=self.taken,
            seed=seed,
            moments=self.moments,
            work=aligned_zeros(2 * len(self.theta) + room, np.float32),
        )
        self.taken += len(schedule)
        if not np.isfinite(self.theta).all():
            raise InputError(f"training diverged; lower learning_rate from {self.rates.max():g}")
        return [block[where].astype(float) for block, where in self._slots(self.theta)]
