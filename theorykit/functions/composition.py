"""Compose a user's own layers into a function that knows its class."""

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Interval
from theorykit.core.errors import InputError, InputTypeError
from theorykit.functions.classes import CompositionalClass, CompositionalFunction
from theorykit.functions.layer import Layer


def compose(*layers: Layer, dim: int, domain: Interval = (0, 1)) -> CompositionalFunction:
    """Compose your own layers into a function.

    Parameters
    ----------
    *layers
        The layers, innermost first. The last has one component.
    dim
        Number of covariates.
    domain
        The interval in which each covariate lies.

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
    domain = arguments.interval("domain", domain)
    beta = [layer.beta for layer in layers]
    cls = CompositionalClass(beta, active, widths=widths, domains=[domain])
    box = np.tile(domain, (widths[0], 1))
    return CompositionalFunction(layers, cls, box, name=f"a composition in the {cls}", recipe="f")
