"""An analysed formula, which explains its own class."""

import html
import io
import json
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from theorykit.core.arguments import Floats
from theorykit.evidence.rate import Rate, short
from theorykit.evidence.storage import plain
from theorykit.formulas.nodes import Node, fold, show, value
from theorykit.formulas.ranges import Ranges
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

    Attributes
    ----------
    text
        The formula.
    variables
        The name of each column.
    unstructured
        The plain Hölder class that contains it, had its structure been ignored.
    notes
        What the analysis had to assume.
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
        names = dict(zip(self.ranges.algebra.variables, self.variables, strict=True))
        letter = next(
            c for c in ("u", "w", "z", "_u") if not any(v.startswith(c) for v in self.variables)
        )
        layers = []
        for layer in self.layers:
            texts = []
            for piece in layer.components:
                assert isinstance(piece, Piece)
                text = show(piece.node, {node: names[node] for node in piece.inputs})
                if layer is self.layers[-1]:
                    text = f"f = {text}"
                elif piece.inputs != (piece.node,):
                    fresh = f"{letter}{len(names) - len(self.variables) + 1}"
                    text = f"{names.setdefault(piece.node, fresh)} = {text}"
                texts.append(text)
            layers.append(texts)
        return layers

    @property
    def table(self) -> pd.DataFrame:
        """One row a layer: the class's table, with what the layer computes."""
        computed = [[text for text in texts if " = " in text] for texts in self.definitions()]
        return self.function_class.table.assign(computes=["; ".join(texts) for texts in computed])

    @property
    def summary(self) -> str:
        """The rate, and where it comes from, in words."""
        cls, whole = self.function_class, self.unstructured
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

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the layers as a diagram, with those that bind in colour."""
        from theorykit.functions.analysis.diagram import draw, figure_size

        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(figsize=figure_size(self), layout="constrained")[1]
        return draw(self, ax)

    def diagram(self, format: str) -> bytes:
        """Return the diagram as the contents of a ``"pdf"``, ``"svg"`` or ``"png"`` file."""
        from theorykit.functions.analysis.diagram import figure

        figure(self).savefig(file := io.BytesIO(), format=format, dpi=150)
        return file.getvalue()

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
        return pd.DataFrame({
            "layer": table.index, "β": table["beta"].map(short), "active": table["active"],
            "β*": table["effective_beta"].map(short), "exponent": table["exponent"].map(short),
            "binds": table["binds"].map({True: "yes", False: ""}),
            "computes": [t if len(t) < 300 else f"{t[:298]} …" for t in table["computes"]],
        })  # fmt: skip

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
