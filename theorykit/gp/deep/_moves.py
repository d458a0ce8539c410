"""The compiled moves of the deep Vecchia sampler; see `theorykit.gp.deep.chain`.

``state`` has a row for each observation: the inputs, each sum, and then each function's value.
``wiring`` has a row for each function, inner ones first, with the columns below; a ``wire`` is one
such row. ``values`` holds all the functions' grids end to end.
"""

import math

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.compiled.jit import Pointer, at, inlined, jit
from theorykit.gp.deep.basis import Basis

DIM = 0  # the number of its arguments
SIDE = 1  # cells along each axis of its grid
START = 2  # where its grid starts in ``values``
OWN = 3  # the column of ``state`` that holds its value
SUM = 4  # the column that holds the sum of which it is a term
NEXT = 5  # the function that takes this sum as an argument, or −1 if the sum is the output
SLOT = 6  # which of that function's arguments the sum is
INPUTS = 7  # the first of three: the columns that hold its own arguments
WIDTH = INPUTS + 3


@inlined
def _locate(u: float, side: int) -> tuple[int, float]:
    """Return the cell of an argument, which is clipped to [−1, 1], and its place within that."""
    t = (min(max(u, -1.0), 1.0) + 1) * (0.5 * side)
    cell = min(int(t), side - 1)
    return cell, t - cell


@inlined
def _line(v: Pointer, a: float) -> float:
    """Interpolate between two neighbouring values."""
    return v[0] + a * (v[1] - v[0])  # type: ignore[no-any-return]


@inlined
def _plane(v: Pointer, stride: int, a: float, b: float) -> tuple[float, float, float]:
    """Interpolate in a square, and return the value and both slopes."""
    near, far = _line(v, b), _line(at(v, stride), b)
    across = (1 - a) * (v[1] - v[0]) + a * (v[stride + 1] - v[stride])
    return near + a * (far - near), far - near, across


@inlined
def _evaluate(wire: Pointer, values: Pointer, row: Pointer, slot: int) -> tuple[float, float]:
    """Return a function's value at one observation, and its slope in argument ``slot``."""
    side = wire[SIDE]
    v = at(values, wire[START])
    i, a = _locate(row[wire[INPUTS]], side)
    if wire[DIM] == 1:
        value = _line(at(v, i), a)
        slope = v[i + 1] - v[i]
    else:
        j, b = _locate(row[wire[INPUTS + 1]], side)
        stride = side + 1
        if wire[DIM] == 2:
            value, first, second = _plane(at(v, i * stride + j), stride, a, b)
            slope = second if slot else first
        else:
            k, c = _locate(row[wire[INPUTS + 2]], side)
            v = at(v, (i * stride + j) * stride + k)
            near = _plane(v, stride, b, c)
            far = _plane(at(v, stride * stride), stride, b, c)
            value = near[0] + a * (far[0] - near[0])
            slope = far[0] - near[0]
            if slot:
                slope = near[slot] + a * (far[slot] - near[slot])
    inside = abs(row[wire[INPUTS + slot]]) < 1  # beyond its grid the function is flat
    return value, slope * (0.5 * side) if inside else 0.0


@inlined
def _shift(
    wires: Pointer, values: Pointer, row: Pointer, c: int, change: float
) -> tuple[float, float]:
    """Add to function c at one observation; return the new output, and its slope in that."""
    wire = at(wires, c * WIDTH)
    gain = 1.0
    while True:
        row[wire[OWN]] += change
        row[wire[SUM]] += change
        if wire[NEXT] < 0:
            return row[wire[SUM]], gain
        slot = wire[SLOT]
        wire = at(wires, wire[NEXT] * WIDTH)
        value, slope = _evaluate(wire, values, row, slot)
        change = value - row[wire[OWN]]
        gain *= slope


@jit
def refresh(wiring: Ints, values: Floats, dim: int, state: Floats) -> None:
    """Recompute everything after the ``dim`` inputs."""
    for i in range(len(state)):
        row = at(state, i * state.shape[1])
        for k in range(dim, state.shape[1]):
            row[k] = 0.0
        for c in range(len(wiring)):
            wire = at(wiring, c * WIDTH)
            value = _evaluate(wire, at(values, 0), row, 0)[0]
            row[wire[OWN]] = value
            row[wire[SUM]] += value


@jit
def synthesise(
    order: Ints, parents: Ints, weights: Floats, roots: Floats, z: Floats, out: Floats
) -> None:
    """Turn innovations into values on the grid. The first four are those of a `Basis`."""
    for k in range(len(z)):
        total = roots[k] * z[k]
        for j in range(parents.shape[1]):
            if weights[k, j]:
                total += weights[k, j] * out[parents[k, j]]
        out[order[k]] = total


@jit
def _sort(wire: Pointer, state: Floats) -> tuple[Ints, Ints, Ints, Floats]:
    """Sort the observations by their cell in a function's grid.

    Returns where each cell's run starts; and in sorted order, each observation's row, its cell
    along the last axis, and its place within the cell on each of three axes.
    """
    n = len(state)
    dim = wire[DIM]
    side = wire[SIDE]
    runs = np.zeros(side**dim + 2, np.int64)
    cells = np.zeros(n, np.int64)
    for i in range(n):
        for h in range(dim):
            cells[i] = cells[i] * side + _locate(state[i, wire[INPUTS + h]], side)[0]
        runs[cells[i] + 2] += 1
    for k in range(2, len(runs)):
        runs[k] += runs[k - 1]
    rows = np.empty(n, np.int64)
    last = np.empty(n, np.int64)
    places = np.empty((3, n))
    for i in range(n):
        k = runs[cells[i] + 1]
        runs[cells[i] + 1] = k + 1
        rows[k] = i
        for h in range(dim):
            last[k], places[3 - dim + h, k] = _locate(state[i, wire[INPUTS + h]], side)
    return runs, rows, last, places


@jit
def sweep(
    wiring: Ints,
    values: Floats,
    c: int,
    basis: Basis,
    z: Floats,
    scale: float,
    state: Floats,
    y: Floats,
    precision: float,
    normals: Floats,
    thresholds: Floats,
) -> None:
    """Move function c along each local direction, by Metropolis–Hastings.

    A proposal is the conditional law with the outer layers made linear. It is exact in the last
    layer. The innovations ``z`` are updated, and the function's own grid in ``values`` is left
    stale. ``normals`` and ``thresholds`` hold a normal and an exponential draw for each direction.
    """
    wires = at(wiring, 0)
    grids = at(values, 0)
    n, width = state.shape
    side = basis.side
    runs, rows, last, places = _sort(at(wires, c * WIDTH), state)
    ordered = np.empty_like(state)  # sorted, so that a patch's rows are contiguous
    targets = np.empty(n)
    residuals = np.empty(n)
    gains = np.empty(n)  # the slopes of the output in function c
    under = np.empty(n, np.int64)  # the observations under the current patch,
    psi = np.empty(n)  # and its values there
    for k in range(n):
        for h in range(width):
            ordered[k, h] = state[rows[k], h]
    for k in range(n):
        output, gains[k] = _shift(wires, grids, at(ordered, k * width), c, 0.0)
        targets[k] = y[rows[k]]
        residuals[k] = targets[k] - output

    for d in range(len(basis.boxes)):
        box = at(basis.boxes, 6 * d)
        patch = at(basis.patches, basis.patch_starts[d])
        # Along this direction, the slope and the curvature of half the sum of squared residuals.
        pull = 0.0
        stiffness = 0.0
        count = 0
        for i in range(max(box[3] - 1, 1)):
            for j in range(max(box[4] - 1, 1)):
                cell = ((box[0] + i) * side + box[1] + j) * side + box[2]
                line = at(patch, (i * box[4] + j) * box[5] - box[2])
                for k in range(runs[cell], runs[cell + box[5] - 1]):
                    v = at(line, last[k])
                    if basis.dim == 1:
                        value = _line(v, places[2, k])
                    else:
                        value = _plane(v, box[5], places[1, k], places[2, k])[0]
                        if basis.dim == 3:
                            far = _plane(at(v, box[4] * box[5]), box[5], places[1, k], places[2, k])
                            value += places[0, k] * (far[0] - value)
                    psi[count] = value
                    under[count] = k
                    count += value != 0  # a branch here would often be mispredicted
                    pull += gains[k] * value * residuals[k]
                    stiffness += (gains[k] * value) ** 2
        # The same of minus the log prior.
        along = 0.0
        length = 0.0
        for a in range(basis.starts[d], basis.starts[d + 1]):
            along += basis.changes[a] * z[basis.touched[a]] / scale**2
            length += (basis.changes[a] / scale) ** 2
        curvature = precision * stiffness + length
        step = (precision * pull - along) / curvature + normals[d] / math.sqrt(curvature)

        if wiring[c, NEXT] < 0:
            for a in range(count):
                residuals[under[a]] -= step * psi[a]
        else:
            pull = 0.0
            stiffness = 0.0
            saved = 0.0
            for a in range(count):
                k = under[a]
                output, gains[k] = _shift(wires, grids, at(ordered, k * width), c, step * psi[a])
                saved += residuals[k] ** 2 - (targets[k] - output) ** 2
                residuals[k] = targets[k] - output
                pull += gains[k] * psi[a] * residuals[k]
                stiffness += (gains[k] * psi[a]) ** 2
            back = precision * stiffness + length  # the curvature of the reverse proposal
            miss = step + (precision * pull - along - step * length) / back
            hastings = math.log(back / curvature) - back * miss**2 + normals[d] ** 2
            twice_log_ratio = precision * saved - step * (2 * along + step * length) + hastings
            if twice_log_ratio < -2 * thresholds[d]:  # rejected: step back
                for a in range(count):
                    k = under[a]
                    row = at(ordered, k * width)
                    output, gains[k] = _shift(wires, grids, row, c, -step * psi[a])
                    residuals[k] = targets[k] - output
                continue
        for a in range(basis.starts[d], basis.starts[d + 1]):
            z[basis.touched[a]] += step * basis.changes[a]
    ordered[0, 0] = 0  # keeps it alive while pointers lead into it


@jit
def settle(wiring: Ints, values: Floats, c: int, state: Floats, y: Floats) -> float:
    """Bring ``state`` up to date with function c's grid; return the sum of squared residuals."""
    wires = at(wiring, 0)
    grids = at(values, 0)
    wire = at(wires, c * WIDTH)
    total = 0.0
    for i in range(len(y)):
        row = at(state, i * state.shape[1])
        change = _evaluate(wire, grids, row, 0)[0] - row[wire[OWN]]
        total += (y[i] - _shift(wires, grids, row, c, change)[0]) ** 2
    return total
