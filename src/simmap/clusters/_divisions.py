"""The divisions into cells among which the gap test looks for hills.

They come from the fitting rows alone, so they affect the test's power and not its error rate.
"""

from collections.abc import Iterator

import numpy as np

from simmap.clusters._kmeans import random_swap
from simmap.clusters._sample import Floats, product

_K_MEANS_COUNTS = (2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 91, 128, 181)
_N_AXES, _AXIS_ITERATIONS = 8, 3
# A cut leaves at least this share of the rows on each side, or a lone outlier would win.
_SMALLEST_SIDE = 0.01


def cell_counts(n_rows: int, n_units: int) -> list[int]:
    """The number of cells in each division that a sample of this size can support."""
    # Finer divisions share the error rate among more links, so they need fuller cells.
    most = min(n_units / 10, 0.8 * n_rows**0.5, max(45, n_rows / 300))
    return [2, 2, *(count for count in _K_MEANS_COUNTS if count <= most)]


def divide(
    points: Floats, counts: list[int], rng: np.random.Generator, n_threads: int | None
) -> Iterator[Floats]:
    """The centroids for each of `cell_counts`: two straight cuts, and then k-means.

    K-means alone follows the variance. It overlooks a gap in one column among many that are
    scaled alike, or across a thin direction.
    """
    mean = points.mean(axis=0)
    columns = np.ascontiguousarray((points - mean).T)
    column, ends = _best_cut(columns)
    yield mean + ends * np.eye(1, len(mean), column)
    axes = _principal_axes(columns, rng)
    axis, ends = _best_cut(product(axes, columns))
    yield mean + ends * axes[axis]
    for count in counts[2:]:
        yield random_swap(points, count, n_swaps=0, rng=rng, n_threads=n_threads).centroids


def _best_cut(projections: Floats) -> tuple[int, Floats]:
    """Which centred projection a cut in two explains best, and its two means, as a column."""
    n_rows = projections.shape[1]
    fewest = max(2, int(_SMALLEST_SIDE * n_rows))
    n_below = np.arange(fewest, n_rows - fewest + 1)
    sums = np.sort(projections, axis=1).cumsum(axis=1)[:, fewest - 1 : n_rows - fewest]
    between = sums**2 / (n_below * (n_rows - n_below))
    total = (projections**2).sum(axis=1)
    best = int((between.max(axis=1) / np.where(total > 0, total, np.inf)).argmax())
    cut = between[best].argmax()
    return best, sums[best, cut] / np.array([[n_below[cut]], [n_below[cut] - n_rows]])


def _principal_axes(columns: Floats, rng: np.random.Generator) -> Floats:
    """The leading axes, as rows. Subspace iteration keeps the cost linear in the columns."""
    axes = rng.normal(size=(_N_AXES, len(columns)))
    for _ in range(_AXIS_ITERATIONS):
        axes = np.linalg.qr(product(columns, product(axes, columns).T)).Q.T
    scores = product(axes, columns)
    return product(np.linalg.eigh(product(scores, scores.T)).eigenvectors.T, axes)
