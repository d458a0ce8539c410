"""One response's fitted network: as training holds it, and as users see it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from theorykit.networks.data import Data, Units
from theorykit.networks.layers import Layers, forward, pruned, with_least_squares_output
from theorykit.networks.plans import Plan
from theorykit.networks.stream import Stream


@dataclass(frozen=True)
class Published:
    """A network in the data's own units, with its unused hidden units removed."""

    layers: Layers
    F: float
    plan: Plan
    hidden_change: float
    gap_lower_bound: float

    @property
    def depth(self) -> int:
        """The number of hidden layers."""
        return len(self.layers) - 1

    @property
    def width(self) -> int:
        """The number of units in the widest hidden layer."""
        return int(max(layer.shape[1] for layer in self.layers[:-1]))

    @property
    def nonzeros(self) -> int:
        """The number of nonzero weights and biases."""
        return sum(int(np.count_nonzero(layer)) for layer in self.layers)

    def diagnostics(self) -> dict[str, Any]:
        """Return the estimator's ``diagnostics_``."""
        return {
            "model": self.plan.name,
            "depth": self.depth,
            "width": self.width,
            "nonzeros": self.nonzeros,
            "l1": self.plan.l1,
            "hidden_change": self.hidden_change,
            "gap_lower_bound": self.gap_lower_bound,
            "note": None if self.width else "no hidden unit survived, so the fit is a constant",
        }


@dataclass
class Training:
    """A network in standard units, with all that is needed to train it further."""

    units: Units
    plan: Plan
    layers: Layers
    hidden_change: float
    F: float
    stream: Stream | None = None

    def published(self, data: Data | None = None) -> Published:
        """Return the network as users see it. Without the ``data``, its gap is unknown."""
        layers = pruned(self.layers)
        gap = math.nan if data is None else self._gap_lower_bound(layers, data)
        return Published(
            layers=self.units.absorbed(layers),
            F=self.F,
            plan=self.plan,
            hidden_change=self.hidden_change,
            gap_lower_bound=gap,
        )

    def _gap_lower_bound(self, layers: Layers, data: Data) -> float:
        """Return the training loss that a least-squares last layer would save."""
        low, high = self.units.limits(self.F)

        def loss(network: Layers) -> float:
            return data.loss(np.clip(forward(network, data.X), low, high)) / len(data)

        saved = loss(layers) - loss(with_least_squares_output(layers, data))
        return max(saved, 0.0) * self.units.spread**2
