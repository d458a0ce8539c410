"""Share the rough parts out among layers, so that the class's rate is as fast as can be found.

A layer is as rough as its roughest component and as wide as its widest, and one with β < 1 slows
every layer inside it. So parallel cusps should share a layer, and the other parts should go as far
out as they can. The search fills layers from the outside in, best bound first.
"""

import heapq
import itertools
import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from theorykit.formulas.nodes import Node, below
from theorykit.functions.analysis.roughness import Rough
from theorykit.functions.structure import Smoothness

_EFFORT = 100_000  # parts examined, after which the search only follows its best lead


class Schedule(NamedTuple):
    """The outer layers of a class, or all of them.

    Attributes
    ----------
    layers
        The rough parts in each layer, outermost first.
    ratio
        The least βᵢ*/tᵢ of these layers, which sets the rate.
    passed
        Their ∏ min(β, 1): the share of its smoothness that a layer inside them keeps.
    left
        The parts that have no layer yet, outermost first.
    """

    layers: list[list[Node]]
    ratio: Smoothness
    passed: Smoothness
    left: list[Node]


def frontier(roots: list[Node], parts: Mapping[Node, Rough]) -> list[Node]:
    """List the variables and rough parts of which ``roots`` are smooth functions."""
    return [node for node in below(roots, stop=parts) if node in parts or node.is_variable]


def schedule(parts: Mapping[Node, Rough]) -> Schedule:
    """Give every rough part a layer."""
    search = _Search(parts)
    current = Schedule(layers=[], ratio=math.inf, passed=Fraction(1), left=search.order)
    queue: list[tuple[float, int, int, Schedule]] = []
    tickets = itertools.count()
    effort = 0
    while current.left:
        if effort > _EFFORT:
            queue.clear()
        for layer in search.next_layers(current.left):
            longer = search.extended(current, layer)
            # Among equal bounds, the schedule that is nearest to complete goes first.
            heapq.heappush(queue, (-search.bound(longer), len(longer.left), next(tickets), longer))
            effort += len(current.left)
        current = heapq.heappop(queue)[-1]
    return current


class _Search:
    """The rough parts, with the parts that read each: a part's layer lies inside its users'."""

    def __init__(self, parts: Mapping[Node, Rough]) -> None:
        self.parts = parts
        self.order = sorted(parts, key=lambda node: -node.rank)
        self.beta = {node: float(part.beta) for node, part in parts.items()}
        self.width = {node: len(part.inputs) for node, part in parts.items()}
        self.users: dict[Node, list[Node]] = {node: [] for node in self.order}
        for node in self.order:
            for source in frontier(list(parts[node].inputs), parts):
                if source in parts:
                    self.users[source].append(node)

    def next_layers(self, left: list[Node]) -> Iterator[list[Node]]:
        """Yield the layers that are worth trying next."""
        beta = self.beta
        width = self.width
        waiting = set(left)
        ready = [node for node in left if waiting.isdisjoint(self.users[node])]
        free = [node for node in ready if beta[node] >= 1]  # these slow nothing
        if free:
            yield [node for node in free if width[node] == width[free[0]]]
            return
        roughest, *others = sorted({beta[node] for node in ready})
        widths = sorted({width[node] for node in ready})
        for least, most in itertools.product([roughest, *others[-7:]], widths):
            layer = [node for node in ready if beta[node] >= least and width[node] <= most]
            if layer:
                yield layer

    def extended(self, outer: Schedule, layer: list[Node]) -> Schedule:
        """Put one more layer inside a schedule."""
        beta = min(self.parts[node].beta for node in layer)
        width = max(self.width[node] for node in layer)
        taken = set(layer)
        return Schedule(
            layers=[*outer.layers, layer],
            ratio=min(outer.ratio, outer.passed * beta / width),
            passed=outer.passed * min(beta, 1),
            left=[node for node in outer.left if node not in taken],
        )

    def bound(self, outer: Schedule) -> float:
        """Bound the ratio of any completion, as if each part were slowed by its own users alone."""
        passes: dict[Node, float] = {}
        ratio = math.inf
        for node in outer.left:
            kept = min((passes[user] for user in self.users[node] if user in passes), default=1)
            passes[node] = kept * min(self.beta[node], 1)
            ratio = min(ratio, kept * self.beta[node] / self.width[node])
        bound = float(min(outer.ratio, outer.passed * ratio))
        return float(f"{bound:.12g}")  # so that round-off breaks no tie
