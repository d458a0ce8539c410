"""A ReLU network as a list of matrices, and what can be computed from it directly."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.networks.data import Data

#: One array a layer, of shape (inputs + 1, outputs). The last row holds the biases.
Layers: TypeAlias = list[Floats]

_BLOCK = 512  # rows at a time


def features(layers: Sequence[Floats], X: Floats) -> Floats:
    """Pass ``X`` through ``layers``, with a ReLU after each."""
    for layer in layers:
        X = X @ layer[:-1]
        X += layer[-1]
        np.maximum(X, 0, out=X)
    return X


def forward(layers: Layers, X: Floats) -> Floats:
    """Evaluate the network at the rows of ``X``."""
    *weights, bias = layers[-1][:, 0]
    blocks = (X[start : start + _BLOCK] for start in range(0, len(X), _BLOCK))
    return np.concatenate([features(layers[:-1], block) @ weights + bias for block in blocks])


def gradients(layers: Layers, X: Floats) -> Floats:
    """Return the gradient of the network at each row of ``X``."""
    values = [X]
    for layer in layers[:-1]:
        values.append(features([layer], values[-1]))
    G = layers[-1][:-1].T
    for layer, H in zip(layers[-2::-1], values[:0:-1], strict=True):
        G = (G * (H > 0)) @ layer[:-1].T
    return G


class _Equations(NamedTuple):
    """Least squares for the last layer, once the constant is projected out."""

    gram: Floats
    cross: Floats
    square: float
    means: Floats  # of the units, then of y

    def output(self, weights: Floats) -> Floats:
        """Return the last layer with these weights, and the best bias for them."""
        return np.append(weights, self.means[-1] - self.means[:-1] @ weights)[:, None]


def _normal_equations(layers: Layers, data: Data) -> _Equations:
    width = len(layers[-1]) - 1
    gram = np.zeros((width + 2, width + 2))
    for X, y, contrast in data.blocks(_BLOCK):
        A = contrast(np.column_stack([features(layers[:-1], X), y, np.ones(len(y))]))
        gram += A.T @ A
    means = gram[-1, :-1] / gram[-1, -1]
    gram = gram[:-1, :-1] - np.outer(gram[-1, :-1], means)
    return _Equations(gram=gram[:-1, :-1], cross=gram[-1, :-1], square=gram[-1, -1], means=means)


def with_ridge_output(layers: Layers, data: Data) -> Layers:
    """Replace the last layer by a ridge fit, tuned by generalised cross-validation.

    Degrees of freedom count 1.4 times, which guards against that criterion's rare wild fits.
    """
    equations = _normal_equations(layers, data)
    spectrum, basis = np.linalg.eigh(equations.gram)
    spectrum = np.maximum(spectrum, 0)
    cross = equations.cross @ basis
    penalties = max(spectrum[-1], 1e-6) * np.logspace(1, -14, 61)
    shrink = 1 / (spectrum + penalties[:, None])
    spare = len(data) - 1.4 * (1 + shrink @ spectrum)  # residual degrees of freedom
    residual = equations.square - (shrink * (2 - spectrum * shrink)) @ cross**2
    best = np.argmin(np.where(spare > 0.1, np.abs(residual) / np.maximum(spare, 0.1) ** 2, np.inf))
    weights = basis @ (cross * shrink[best])
    return [*layers[:-1], equations.output(weights)]


def with_least_squares_output(layers: Layers, data: Data) -> Layers:
    """Replace the last layer by one with all but the least possible training loss."""
    equations = _normal_equations(layers, data)
    gram, cross, _, means = equations
    gram.flat[:: len(gram) + 1] += 1e-12 * (np.trace(gram) + len(data) * means @ means) + 1e-12
    weights = np.asarray(np.linalg.solve(gram, cross), float)
    return [*layers[:-1], equations.output(weights)]


def pruned(layers: Layers) -> Layers:
    """Remove the hidden units that are constant or unused; the function is unchanged."""
    layers = [layer.copy() for layer in layers]
    for k in range(len(layers) - 1):
        constant = ~layers[k][:-1].any(axis=0)
        outgoing = layers[k + 1][:-1]
        layers[k + 1][-1] += np.maximum(layers[k][-1, constant], 0) @ outgoing[constant]
        outgoing[constant] = 0
    for k in reversed(range(len(layers) - 1)):
        used = layers[k + 1][:-1].any(axis=1)
        layers[k] = layers[k][:, used]
        layers[k + 1] = layers[k + 1][np.append(used, True)]
    return layers
