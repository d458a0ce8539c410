"""The leading eigenvalues of a symmetric operator, by preconditioned block iteration (LOBPCG).

SciPy's version gives up when the residuals are linearly dependent, as those of a Toeplitz matrix
at its sines always are.
"""

from collections.abc import Callable

import numpy as np

from theorykit.core.arguments import Floats

_TOLERANCE = 1e-9


def leading_eigenvalues(
    multiply: Callable[[Floats], Floats], start: Floats, preconditioner: Floats, wanted: int
) -> tuple[Floats, float]:
    """Return the ``wanted`` largest eigenvalues, and their largest residual over the first.

    Vectors are rows, and ``preconditioner`` is a diagonal.
    """
    basis = _orthonormal(start)
    image = multiply(basis)
    count = len(basis)
    for _ in range(300):
        values, rotation = np.linalg.eigh(basis @ image.T)
        values = values[::-1][:count]
        rotation = rotation.T[::-1][:count]
        step = rotation[:, count:] @ basis[count:]
        basis = rotation @ basis
        image = rotation @ image
        residuals = image - values[:, None] * basis
        sizes = np.sqrt(np.einsum("ij,ij->i", residuals, residuals)) / abs(values[0])
        if sizes[:wanted].max() <= _TOLERANCE:
            break
        active = sizes > _TOLERANCE
        fresh = np.vstack([residuals[active] * preconditioner, step[active]])
        for _ in range(2):
            fresh = _orthonormal(fresh - fresh @ basis.T @ basis)
        basis = np.vstack([basis, fresh])
        image = np.vstack([image, multiply(fresh)])
    return values[:wanted], float(sizes[:wanted].max())


def _orthonormal(rows: Floats) -> Floats:
    """Return an orthonormal basis of the rows, without the directions that are round-off."""
    gram = rows @ rows.T
    norms = np.sqrt(np.maximum(np.diagonal(gram), 1e-300))
    sizes, directions = np.linalg.eigh(gram / norms / norms[:, None])
    kept = sizes > 1e-12
    return np.asarray((directions[:, kept] / np.sqrt(sizes[kept]) / norms[:, None]).T @ rows)
