"""Rewrite a fitted network, exactly, as a member of Li's class F(L, p, τ, F)."""

import math

import numpy as np

from theorykit.approx.relu.network import Network, layer
from theorykit.core.arguments import Floats
from theorykit.networks.layers import Layers


def in_li_class(layers: Layers, F: float, box: Floats) -> Network:
    """Return the network clipped to [−F, F], on the unit cube, with parameters in [−1, 1].

    ReLUs commute with positive factors, so each layer is scaled down by a power of two. Layers that
    each double a value, by adding two copies of it, then restore the scale.
    """
    affine: list[tuple[Floats, Floats]] = [(a[:-1].T, a[-1]) for a in layers]
    weights, biases = affine[0]
    affine[0] = weights * (box[:, 1] - box[:, 0]), biases + weights @ box[:, 0]
    # clip(u) = u₊ − (u − F)₊ − (−u)₊ + (−u − F)₊; the next layer gathers its two signs.
    signs = np.array([1.0, 1.0, -1.0, -1.0])
    weights, biases = affine.pop()
    affine.append((signs[:, None] * weights, signs * biases - [0, F, 0, F]))
    affine.append((np.kron(np.eye(2), [[1, -1], [1, -1]]).astype(float), np.zeros(4)))
    block = []
    scale = 1.0
    for weights, biases in affine:
        previous = scale
        largest = max(previous * np.abs(weights).max(initial=0), np.abs(biases).max(initial=0))
        if largest > 0:
            scale = 2.0 ** math.ceil(math.log2(largest))
        block.append(layer(weights * (previous / scale), biases / scale))
    # The output sums the two copies, which is one doubling already.
    doublings = max(round(math.log2(scale)) - 1, 0)
    block += [layer(np.kron(np.eye(2), np.ones((2, 2))))] * doublings
    return Network(block, layer(signs * scale / 2 ** (doublings + 1)).weights, box)
