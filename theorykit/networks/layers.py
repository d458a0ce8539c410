"""A ReLU network as a list of matrices, and what can be computed from it directly."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from theorykit.core.arguments import Floats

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


def _last_hidden(layers: Layers, X: Floats) -> Iterator[tuple[slice, Floats]]:
    for start in range(0, len(X), _BLOCK):
        rows = slice(start, start + _BLOCK)
        yield rows, features(layers[:-1], X[rows])


def forward(layers: Layers, X: Floats) -> Floats:
    """Evaluate the network at the rows of ``X``."""
    *weights, bias = layers[-1][:, 0]
    return np.concatenate([H @ weights + bias for _, H in _last_hidden(layers, X)])


def gradients(layers: Layers, X: Floats) -> Floats:
    """Return the gradient of the network at each row of ``X``."""
    values = [X]
    for layer in layers[:-1]:
        values.append(features([layer], values[-1]))
    G = layers[-1][:-1].T
    for layer, H in zip(layers[-2::-1], values[:0:-1], strict=True):
        G = (G * (H > 0)) @ layer[:-1].T
    return G


def normal_equations(layers: Layers, X: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """Return H′H and H′y for the centred last hidden layer H, and that layer's mean."""
    width = len(layers[-1]) - 1
    gram, cross, mean = np.zeros((width, width)), np.zeros(width), np.zeros(width)
    y = y - y.mean()
    for rows, H in _last_hidden(layers, X):
        gram += H.T @ H
        cross += y[rows] @ H
        mean += H.sum(axis=0) / len(y)
    return gram - len(y) * np.outer(mean, mean), cross, mean


def with_ridge_output(layers: Layers, X: Floats, y: Floats) -> Layers:
    """Replace the last layer by a ridge fit, tuned by generalised cross-validation.

    Degrees of freedom count 1.4 times, which guards against that criterion's rare wild fits.
    """
    gram, cross, mean = normal_equations(layers, X, y)
    spectrum, basis = np.linalg.eigh(gram)
    spectrum, cross, n = np.maximum(spectrum, 0), cross @ basis, len(y)
    shrink = 1 / (spectrum + max(spectrum[-1], 1e-6) * np.logspace(1, -14, 61)[:, None])
    spare = n - 1.4 * (1 + shrink @ spectrum)
    residual = n * y.var() - (shrink * (2 - spectrum * shrink)) @ cross**2
    best = np.argmin(np.where(spare > 0.1, np.abs(residual) / np.maximum(spare, 0.1) ** 2, np.inf))
    weights = basis @ (cross * shrink[best])
    return [*layers[:-1], np.append(weights, y.mean() - mean @ weights)[:, None]]


def with_least_squares_output(layers: Layers, X: Floats, y: Floats) -> Layers:
    """Replace the last layer by one with all but the least possible training loss."""
    gram, cross, mean = normal_equations(layers, X, y)
    gram.flat[:: len(gram) + 1] += 1e-12 * (np.trace(gram) + len(y) * mean @ mean) + 1e-12
    weights = np.linalg.solve(gram, cross)
    return [*layers[:-1], np.append(weights, y.mean() - mean @ weights)[:, None]]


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
        layers[k], layers[k + 1] = layers[k][:, used], layers[k + 1][np.append(used, True)]
    return layers
