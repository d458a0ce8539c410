"""Go on training a network as rows arrive."""

import math
from dataclasses import replace

import numpy as np

from theorykit.networks.data import Data
from theorykit.networks.layers import Layers
from theorykit.networks.plans import Plan


class Stream:
    """Adam's state, and an average of its recent weights.

    The end of a stream is not known, so no schedule can wind down to it. Instead the learning rate
    falls like n^(−1/2), and the average cancels the noise left. With ``relax`` the penalty falls
    likewise. ``seen`` counts the rows that have been trained on.
    """

    def __init__(self, plan: Plan, layers: Layers, *, seen: int, relax: bool) -> None:
        self.plan = plan
        self.trainer = plan.trainer(layers)
        self.average = layers
        self.seen = seen
        self.relax = relax

    def feed(self, data: Data, epochs: int, seed: int) -> Layers:
        """Train on more rows, and return the averaged layers."""
        order = np.random.default_rng([seed, self.seen]).permutation(len(data))
        for rows in np.array_split(order, math.ceil(len(order) / 1024)):
            before = self.seen
            self.seen += len(rows)
            batch = min(self.plan.batch_size, len(rows))
            steps = self.trainer.taken + 1 + np.arange(epochs * math.ceil(len(rows) / batch))
            rate = min(1, math.sqrt(8192 / self.seen)) * batch / self.plan.batch_size / 2
            schedule = rate * np.minimum(1, steps / 50)
            layers = self.trainer.run(data.subset(rows), batch, schedule, seed + self.seen)
            kept = (before / self.seen) ** 16
            self.average = [
                np.where((new == 0) & (abs(old) < 1e-4), 0, new + kept * (old - new))
                for old, new in zip(self.average, layers, strict=True)
            ]
            if self.relax:
                factor = math.sqrt(before / self.seen)
                self.trainer.l1 *= factor
                self.plan = replace(self.plan, l1=self.plan.l1 * factor)
        return self.average
