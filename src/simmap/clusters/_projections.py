"""The directions, beside the columns, along which groups may lie apart.

Each is chosen by variances or other smooth moments, never by a valley, so that looking along it
adds little to the chance of finding one.
"""

import numpy as np

from simmap._core.arrays import Floats
from simmap.clusters._sample import product
from simmap.clusters._valleys import bulk

N_AXES, FEW_DIMENSIONS = 8, 3
_SPARE_AXES, _AXIS_ITERATIONS = 4, 4
# Smaller shares of the largest variance are rounding.
_NO_VARIANCE = 1e-12
# With fewer rows to a dimension, pursuit would fit the noise.
_ROWS_PER_DIMENSION = 40
_N_STARTS, _PURSUIT_STEPS = 64, 8
_LEAST_OWN_VARIANCE = 0.1


def tamed(points: Floats) -> Floats:
    """Centred points, with wild values pulled in."""
    low, high = bulk(points.T)
    inside = np.clip(points, low.T, high.T)
    return inside - inside.mean(axis=0)


def principal_axes(centred: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The leading axes as rows, and the variance along each.

    Subspace iteration keeps the cost linear in the columns.
    """
    count, columns = N_AXES + _SPARE_AXES, np.ascontiguousarray(centred.T)
    if len(columns) <= count:
        axes = np.eye(len(columns))
    else:
        axes = rng.normal(size=(count, len(columns)))
        for _ in range(_AXIS_ITERATIONS):
            axes = np.linalg.qr(product(product(axes, columns), centred).T).Q.T
    scores = product(axes, columns)
    variances, turn = np.linalg.eigh(product(scores, scores.T) / len(centred))
    real = np.flatnonzero(variances > _NO_VARIANCE * variances[-1])[::-1]
    return product(turn.T[real], axes), variances[real]


def directions(
    centred: Floats, axes: Floats, variances: Floats, rng: np.random.Generator
) -> Floats:
    """The leading axes, the two least like a bell, and the first with its columns reweighted."""
    if len(axes) < 2:
        return axes[:0]
    found = [*axes[:N_AXES], *_pursued(centred, axes, variances, rng)]
    if len(axes) > FEW_DIMENSIONS:
        # Standardising shrinks the very columns that hold a gap. This weighs each by its noise.
        total = (centred**2).mean(axis=0)
        own = np.maximum(total - variances[0] * axes[0] ** 2, _LEAST_OWN_VARIANCE * total)
        found.append(axes[0] / np.where(own > 0, own, np.inf))
    return np.array([each / (np.abs(each).max() or 1) for each in found])


def _pursued(centred: Floats, axes: Floats, variances: Floats, rng: np.random.Generator) -> Floats:
    """Among the leading axes, the flattest direction and the most skewed, by fixed-point steps.

    Two groups of like size make the first, and a small group apart makes the second.
    """
    count = max(FEW_DIMENSIONS, len(centred) // _ROWS_PER_DIMENSION)
    whitening = axes[:count] / np.sqrt(variances[:count, None])
    white = product(whitening, centred.T)
    starts = np.vstack([np.eye(len(white)), rng.normal(size=(_N_STARTS, len(white)))])
    starts /= np.linalg.norm(starts, axis=1, keepdims=True)
    places = product(starts, white)
    cubes = places * places * places
    flat = starts[(cubes * places).mean(axis=1).argmin()]
    skewed = starts[np.abs(cubes.mean(axis=1)).argmax()]
    for _ in range(_PURSUIT_STEPS):
        x, y = product(white.T, flat), product(white.T, skewed)
        flat, skewed = 3 * flat - product(white, x * x * x) / len(x), product(white, y * y)
        flat, skewed = (each / (np.linalg.norm(each) or 1) for each in (flat, skewed))
    return product(np.array([flat, skewed]), whitening)
