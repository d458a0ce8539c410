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

from theorykit.formulas.nodes import Node, below
from theorykit.functions.analysis.roughness import Rough
from theorykit.functions.structure import Smoothness

_EFFORT = 100_000  # parts examined, after which the search only follows its best lead


def frontier(roots: list[Node], parts: Mapping[Node, Rough]) -> list[Node]:
    """List the variables and rough parts of which ``roots`` are smooth functions."""
    return [node for node in below(roots, parts) if node in parts or node.op == "variable"]


def schedule(parts: Mapping[Node, Rough]) -> tuple[Smoothness, list[list[Node]]]:
    """Return min βᵢ*/tᵢ, and the rough layers that attain it, outermost first."""
    order = sorted(parts, key=lambda node: -node.rank)
    users: dict[Node, list[Node]] = {node: [] for node in order}
    for node in order:
        for source in frontier(list(parts[node].inputs), parts):
            users.get(source, []).append(node)
    beta = {node: float(part.beta) for node, part in parts.items()}
    width = {node: len(part.inputs) for node, part in parts.items()}

    def best_case(left: list[Node]) -> float:
        """Bound the ratio of what is left, were each part slowed by its own users alone."""
        passes: dict[Node, float] = {}
        ratio = math.inf
        for node in left:
            outer = min((passes[user] for user in users[node] if user in passes), default=1)
            passes[node], ratio = (
                outer * min(beta[node], 1),
                min(ratio, outer * beta[node] / width[node]),
            )
        return ratio

    def choices(left: list[Node]) -> Iterator[list[Node]]:
        waiting = set(left)
        ready = [node for node in left if waiting.isdisjoint(users[node])]
        if free := [node for node in ready if beta[node] >= 1]:  # these slow nothing
            yield [node for node in free if width[node] == width[free[0]]]
            return
        betas, widths = (sorted({key[node] for node in ready}) for key in (beta, width))
        for least, most in itertools.product(betas[:1] + betas[1:][-7:], widths):
            if layer := [node for node in ready if beta[node] >= least and width[node] <= most]:
                yield layer

    ticket, effort = itertools.count(), 0
    passed: Smoothness = Fraction(1)
    ratio: Smoothness = math.inf
    left, layers, queue = order, list[list[Node]](), []  # type: ignore[var-annotated]
    while left:
        if effort > _EFFORT:
            queue.clear()
        for layer in choices(left):
            least, most = min(parts[n].beta for n in layer), max(width[n] for n in layer)
            taken = set(layer)
            rest, slowed = [node for node in left if node not in taken], passed * min(least, 1)
            so_far = min(ratio, passed * least / most)
            bound = float(f"{float(min(so_far, slowed * best_case(rest))):.12g}")  # ties go deeper
            state = rest, [*layers, layer], slowed, so_far
            heapq.heappush(queue, (-bound, len(rest), next(ticket), state))
            effort += len(left)
        left, layers, passed, ratio = heapq.heappop(queue)[-1]
    return ratio, layers
