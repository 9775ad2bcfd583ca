"""The test for a real gap in the density.

Centroids are fitted to a third of the sample. A *hill* is a set of their cells that cannot be
left without going significantly downhill, by the other rows' counts. A density with a single
peak cannot have two hills: some tree of k - 1 links leads from every centroid to its peak
without a descent, and a second hill needs one of those links to be mistaken for a descent. So
the error rate is shared out over the k - 1 links of every division into cells that is tried.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from simmap.clusters._divisions import cell_counts, divide
from simmap.clusters._hills import two_hills
from simmap.clusters._sample import N_PARTS, Sample, Split, squares
from simmap.clusters._valleys import Cells, Link

SIGNIFICANCE = 0.02
MIN_UNITS = 50
# A valley takes a value of its own between two peaks, and the grid is blurred by one step.
MIN_LEVELS = 4
# Below this many units the split is a large part of the luck, so each part gets a turn to fit.
_FEW_UNITS = 2000


@dataclass(frozen=True)
class GapTest:
    """The outcome of the test for two separate peaks in the density."""

    n_units: int
    """How many independent distinct rows, subjects or stretches of time the test had."""
    too_coarse: bool
    """Whether every column has too few distinct values to show a valley."""
    p_value: float | None = None
    """If a gap was found: an upper bound, corrected for everything that was tried."""
    n_cells: int | None = None
    """If a gap was found: how many cells the data was divided into when it showed."""

    @property
    def found(self) -> bool | None:
        """None if the data could not have shown a gap."""
        if self.p_value is not None:
            return True
        return None if self.n_units < MIN_UNITS or self.too_coarse else False


def find_gap(sample: Sample, *, rng: np.random.Generator, n_threads: int | None) -> GapTest:
    """Look for two hills among ever more cells, and stop at the first division that has them."""
    n_units, too_coarse = sample.n_units, sample.most_levels < MIN_LEVELS
    if n_units >= MIN_UNITS and sample.most_levels > 1:
        counts = cell_counts(len(sample.points), n_units)
        n_splits = N_PARTS if n_units < _FEW_UNITS else 1
        for part in range(n_splits):
            split = Split(sample, part)
            for centroids in divide(split.fitting_points, counts, rng, n_threads):
                n_tests = n_splits * len(counts) * (len(centroids) - 1)
                p_value = _two_hills_p_value(Cells(split, centroids), SIGNIFICANCE / n_tests)
                if p_value is not None:
                    return GapTest(n_units, too_coarse, p_value * n_tests, len(centroids))
    return GapTest(n_units, too_coarse)


def _two_hills_p_value(cells: Cells, level: float) -> float | None:
    """The weakest evidence among the descents that enclose two hills, if there are two."""
    neighbours = _neighbours(cells)
    sizes = np.bincount(cells.fitting_labels, minlength=len(neighbours)).tolist()

    @cache
    def p_value(start: int, end: int) -> float:
        return Link(cells, start, end).straight_p_value()

    def is_open(start: int, end: int) -> bool:
        return p_value(start, end) > level or Link(cells, start, end).has_detour()

    # Detours cost more and can only join hills, so the straight links go first.
    if not two_hills(neighbours, sizes, lambda start, end: p_value(start, end) > level):
        return None
    hills = two_hills(neighbours, sizes, is_open)
    exits = [(a, b) for hill in hills for a in hill for b in neighbours[a] if b not in hill]
    return max((p_value(start, end) for start, end in exits), default=None)


def _neighbours(cells: Cells) -> list[list[int]]:
    """For each cell, the cells that it touches, from the longest border to the shortest."""
    centroids, labels = cells.centroids, cells.fitting_labels
    count = len(centroids)
    others = cells.distances[:, : len(labels)].T.copy()
    others[np.arange(len(labels)), labels] = np.inf
    shared = np.bincount(labels * count + others.argmin(axis=1), minlength=count**2)
    shared = shared.reshape(count, count)
    shared = shared + shared.T
    # No row need lie between far groups. Links with no centroid nearer to both ends join them.
    apart = np.array([squares(centroids - centroid) for centroid in centroids])
    direct = apart <= [np.maximum(row, apart).min(axis=1) for row in apart]
    touches = (shared > 0) | direct
    np.fill_diagonal(touches, False)
    order = np.argsort(-shared, axis=1, kind="stable")
    return [row[touches[cell, row]].tolist() for cell, row in enumerate(order)]
