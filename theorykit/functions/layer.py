"""One layer of a composition."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, InputTypeError
from theorykit.functions.structure import Smoothness, smoothness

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

    Examples
    --------
    >>> layer = Layer([np.multiply, np.sqrt], beta=0.5, inputs=[[0, 1], [2]])
    >>> layer(np.array([[2.0, 3.0, 16.0]]))
    array([[6., 4.]])
    """

    def __init__(
        self,
        components: Component | Sequence[Component],
        beta: Smoothness,
        inputs: Sequence[Sequence[int]] | None = None,
    ) -> None:
        if callable(components):
            self.components: list[Component] = [components]
        else:
            self.components = arguments.listed("components", components)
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
