"""An analysed formula, which explains its own class."""

import html
import json
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from theorykit.core.arguments import Floats
from theorykit.evidence.rate import Rate, short
from theorykit.evidence.storage import plain
from theorykit.formulas.nodes import Node, fold, value
from theorykit.formulas.ranges import Ranges
from theorykit.formulas.writing import show
from theorykit.functions.analysis.diagram import Box, Column, as_file, draw
from theorykit.functions.classes import CompositionalFunction, Holder
from theorykit.functions.structure import Smoothness

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Piece:
    """A component of a layer: one node, as a function of some beneath it."""

    node: Node
    inputs: tuple[Node, ...]

    def __call__(self, *columns: Floats) -> Any:
        """Evaluate the node from its inputs' values."""
        return fold([self.node], value, dict(zip(self.inputs, columns, strict=True)))[self.node]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Formula(CompositionalFunction):
    """What `analyze` returns: a function, with a class that contains it.

    Call it on points of shape (n, d), or print it to see its layers. Each parameter is also an
    attribute.

    Parameters
    ----------
    layers, function_class
        The layers that were found, innermost first, and their class.
    box
        The range of each variable, of shape (d, 2).
    name, recipe
        What it is in words, and the call that makes it.
    hard
        False, since the class's rate is a guarantee for a formula and not a forecast.
    text
        The formula.
    variables
        The name of each column.
    unstructured
        The plain Hölder class that contains it, had its structure been ignored.
    notes
        What the analysis had to assume.
    root, ranges
        The formula as a graph, and what is known of its values; `holder_norm` works on these.

    Attributes
    ----------
    beta_star, r_star, rate
        The intrinsic smoothness and dimension of its class, and the squared risk guaranteed.
    table, summary
        The layers, and the rate in words.
    """

    text: str
    variables: tuple[str, ...]
    unstructured: Holder
    notes: tuple[str, ...]
    root: Node
    ranges: Ranges

    @property
    def beta_star(self) -> Smoothness:
        """The intrinsic smoothness of its class."""
        return self.function_class.beta_star

    @property
    def r_star(self) -> int:
        """The intrinsic dimension of its class."""
        return self.function_class.r_star

    @property
    def rate(self) -> Rate:
        """The squared risk that its class guarantees."""
        return self.function_class.rate

    def definitions(self) -> list[list[str]]:
        """Write out each layer's components. One that only hands a value on is just its name."""
        return [[box.text for box in boxes] for boxes in self._components()]

    def _components(self) -> list[list[Box]]:
        """Describe each layer's components, and name what the inner ones compute."""
        names = dict(zip(self.ranges.algebra.variables, self.variables, strict=True))
        letter = next(
            c for c in ("u", "w", "z", "_u") if not any(v.startswith(c) for v in self.variables)
        )
        layers = []
        for layer in self.layers:
            last = layer is self.layers[-1]
            boxes = []
            for piece, reads in zip(layer.components, layer.inputs or [], strict=True):
                assert isinstance(piece, Piece)
                text = show(piece.node, {node: names[node] for node in piece.inputs})
                hands_on = not last and piece.inputs == (piece.node,)
                if last:
                    text = f"f = {text}"
                elif not hands_on:
                    fresh = f"{letter}{len(names) - len(self.variables) + 1}"
                    text = f"{names.setdefault(piece.node, fresh)} = {text}"
                boxes.append(Box(text, reads, faint=hands_on))
            layers.append(boxes)
        return layers

    @property
    def table(self) -> pd.DataFrame:
        """One row a layer: the class's table, with what the layer computes."""
        computes = [
            "; ".join(box.text for box in boxes if not box.faint) for boxes in self._components()
        ]
        return self.function_class.table.assign(computes=computes)

    @property
    def summary(self) -> str:
        """The rate, and where it comes from, in words."""
        cls = self.function_class
        whole = self.unstructured
        if cls.beta_star == math.inf:
            return "It is infinitely smooth: a squared risk n^(−a) is guaranteed for every a < 1."
        binding = (
            f"Layer {cls.i_star} binds, with β* = {short(cls.beta_star)} and r* = {cls.r_star}, so "
            f"a squared risk of {cls.rate} is guaranteed."
        )
        unstructured = (
            f"Ignoring the structure, it is {short(whole.beta_star)}-smooth in d = {whole.dim}, "
            f"which gives {whole.rate}."
        )
        return " ".join(filter(None, [binding, cls.caveat, unstructured]))

    def _columns(self) -> list[Column]:
        cls = self.function_class
        binds = cls.table["binds"] & (cls.rate.exponent != -1)
        columns = [Column("covariates", [Box(name) for name in self.variables])]
        for i, boxes in enumerate(self._components()):
            name = f"layer {i} binds" if binds[i] else f"layer {i}"
            heading = f"{name}\nβ = {short(cls.beta[i])}, t = {cls.active[i]}"
            columns.append(Column(heading, boxes, binds=binds[i]))
        return columns

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the layers as a diagram, on ``ax`` or a new figure. Those that bind stand out."""
        return draw(self._columns(), ax)

    def diagram(self, format: str) -> bytes:
        """Return the diagram as the contents of a ``"pdf"``, ``"svg"`` or ``"png"`` file."""
        return as_file(self._columns(), format)

    def to_json(self) -> str:
        """Write the findings as JSON."""
        layers = self.table.astype(dict.fromkeys(["beta", "effective_beta", "exponent"], float))
        findings = {
            "formula": self.text,
            "variables": self.variables,
            "box": self.box.tolist(),
            "beta_star": float(self.beta_star),
            "r_star": self.r_star,
            "i_star": self.function_class.i_star,
            "exponent": float(self.rate.exponent),
            "rate": str(self.rate),
            "is_minimax": self.function_class.is_minimax,
            "unstructured_exponent": float(self.unstructured.rate.exponent),
            "layers": layers,
            "notes": self.notes,
        }
        return json.dumps(plain(findings))

    def _readable(self) -> pd.DataFrame:
        table = self.table
        columns = {
            "layer": table.index,
            "β": table["beta"].map(short),
            "active": table["active"],
            "β*": table["effective_beta"].map(short),
            "exponent": table["exponent"].map(short),
            "binds": table["binds"].map({True: "yes", False: ""}),
            "computes": [t if len(t) < 300 else f"{t[:298]} …" for t in table["computes"]],
        }
        return pd.DataFrame(columns)

    def __str__(self) -> str:
        table = self._readable()
        numbers = table.drop(columns="computes").to_string(index=False).splitlines()
        rows = map("  ".join, zip(numbers, ["computes", *table["computes"]], strict=True))
        notes = (f"Note: {note}" for note in self.notes)
        return "\n".join([self.name, "", *rows, "", self.summary, *notes])

    def __repr__(self) -> str:
        return f"<{self.name}, with rate {self.rate}>"

    def _repr_html_(self) -> str:
        svg = self.diagram("svg").decode()
        words = "".join(f"<p>{html.escape(t)}</p>" for t in (self.name, self.summary, *self.notes))
        return words + str(self._readable().to_html(index=False)) + svg[svg.index("<svg") :]
