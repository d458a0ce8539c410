"""Functions built layer by layer, which carry their class with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Interval
from theorykit.core.errors import InputError, InputTypeError
from theorykit.functions.classes import (
    CompositionalClass,
    Smoothness,
    interval,
    smoothness,
)

Component: TypeAlias = Callable[..., ArrayLike]


class Layer:
    """One layer gᵢ of a composition.

    Parameters
    ----------
    components
        A vectorised function for each output. Each takes one array for each of its inputs.
    beta
        The smoothness that you vouch for; that of the roughest component.
    inputs
        For each component, the outputs of the layer before (or the covariates) that it reads,
        counting from 0. By default each reads them all.
    """

    def __init__(
        self,
        components: Component | Sequence[Component],
        beta: Smoothness,
        inputs: Sequence[Sequence[int]] | None = None,
    ) -> None:
        self.components: list[Component] = (
            [components] if callable(components) else arguments.listed("components", components)
        )
        if not self.components or not all(map(callable, self.components)):
            raise InputTypeError(f"components must be one or more functions, got {components!r}")
        self.beta = smoothness("beta", beta)
        self.inputs = None
        if inputs is not None:
            self.inputs = [
                [arguments.whole("inputs", j, least=0) for j in arguments.listed("inputs[i]", used)]
                for used in arguments.listed("inputs", inputs)
            ]
            if len(self.inputs) != len(self.components):
                raise InputError(
                    f"inputs needs one list for each of the {len(self.components)} components, "
                    f"got {inputs!r}"
                )

    def reads(self, width: int) -> list[list[int]]:
        """List each component's inputs, given how many the layer is offered."""
        return self.inputs or [list(range(width))] * len(self.components)

    def __call__(self, U: Floats) -> Floats:
        """Map inputs of shape (n, rᵢ) to outputs of shape (n, rᵢ₊₁)."""
        out = np.empty((len(U), len(self.components)), order="F")
        for j, used in enumerate(self.reads(U.shape[1])):
            out[:, j] = self.components[j](*U.T[used])
        return out


@dataclass(frozen=True, eq=False, repr=False)
class CompositionalFunction:
    """A function g_q ∘ … ∘ g₀. Call it on points of shape (n, d).

    Attributes
    ----------
    layers
        The layers, innermost first.
    function_class
        A class that contains it.
    box
        The range of each covariate, of shape (d, 2).
    name
        What it is, in words.
    recipe
        The call that makes it.
    hard
        Whether it is as hard to learn as its class allows. If not, the class's rate is a
        guarantee and not a forecast.
    """

    layers: tuple[Layer, ...]
    function_class: CompositionalClass
    box: Floats
    name: str
    recipe: str
    hard: bool = False

    def __call__(self, X: ArrayLike) -> Floats:
        """Evaluate the function."""
        U = arguments.points("X", X, self.function_class.dim)
        for layer in self.layers:
            U = layer(U)
        return U[:, 0]

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def _repr_html_(self) -> Any:
        return self.function_class._repr_html_()


def compose(*layers: Layer, dim: int, domain: Interval = (0, 1)) -> CompositionalFunction:
    """Compose your own layers, innermost first, into a function on ``domain``^``dim``.

    Examples
    --------
    >>> inner = Layer([np.sin, np.abs], beta=1, inputs=[[0], [1]])
    >>> f = compose(inner, Layer(np.add, beta=np.inf), dim=2, domain=(-1, 1))
    >>> f([[0.0, -0.5]]), f.function_class.rate
    (array([0.5]), Rate(-2/3))
    """
    if not layers or not all(isinstance(layer, Layer) for layer in layers):
        raise InputTypeError(f"compose takes one or more Layer objects, got {layers!r}")
    widths = [arguments.whole("dim", dim), *(len(layer.components) for layer in layers)]
    if widths[-1] != 1:
        raise InputError(f"the last layer must have one component, got {widths[-1]}")
    active = []
    for i, layer in enumerate(layers):
        reads = layer.reads(widths[i])
        if any(j >= widths[i] for used in reads for j in used):
            raise InputError(f"layer {i} reads inputs {reads}, but has only 0 to {widths[i] - 1}")
        active.append(max(1, *(len(set(used)) for used in reads)))
    domain = interval("domain", domain)
    beta = [layer.beta for layer in layers]
    cls = CompositionalClass(beta, active, widths=widths, domains=[domain])
    box = np.tile(domain, (widths[0], 1))
    return CompositionalFunction(layers, cls, box, f"a composition in the {cls}", "f")
