"""The verdict, and the groups that valleys separate.

The whole sample must show a valley at the SIGNIFICANCE level. Each side is then searched again,
until none has a valley left.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import ceil, exp

import numpy as np

from simmap._core.arrays import Flags, Positions
from simmap._kernels.runtime import thread_count
from simmap.clusters._hills import Standard
from simmap.clusters._kmeans import sweep
from simmap.clusters._projections import FEW_DIMENSIONS
from simmap.clusters._sample import Sample, product, squares
from simmap.clusters._solutions import f_ratios, nearest_centroids
from simmap.clusters._splits import (
    FOR_COUNTING,
    FOR_VERDICT,
    Split,
    along_a_line,
    among_hills,
    around_cells,
)
from simmap.clusters._survey import FEWEST_UNITS, Survey

SIGNIFICANCE = 0.02
# The level for a further valley inside a group of half the rows. Smaller groups share it.
FURTHER = 0.05
MIN_UNITS = 30
# A valley takes a value of its own between two peaks, and the grid is blurred by one step.
MIN_LEVELS = 4
# Two labellings are of the same groups if this share of the rows agrees.
_AGREEMENT = 0.85
# K-means chose these borders without looking for low places, so a slight fall is evidence.
_FOR_GIVEN_BORDERS = Standard(depth=1.6, per_chance=0.0, ridge=1.0, strand_ridge=1.0)
_ROUND_ROWS = 20_000
# The two halves of one bell, or of an even spread, lie under 2 such standard deviations apart.
_FAR = 3


@dataclass(frozen=True)
class GapTest:
    """The outcome of the test for two separate peaks in the density."""

    n_units: int
    """How many independent distinct rows, subjects or stretches of time the test used."""
    too_coarse: bool
    """Whether every column has too few distinct values to show a valley."""
    p_value: float | None = None
    """If a gap was found: its p-value, corrected for everything that was tried."""

    @property
    def found(self) -> bool | None:
        """None if the data could not have shown a gap."""
        if self.p_value is not None:
            return True
        return None if self.n_units < MIN_UNITS or self.too_coarse else False


def find_groups(
    sample: Sample, *, rng: np.random.Generator, n_threads: int | None
) -> tuple[GapTest, Positions]:
    """The verdict, and the group of each row of the table. The largest group is 0."""
    n_units, most_levels = sample.n_units, int(sample.n_levels.max())
    no_gap = GapTest(n_units, most_levels < MIN_LEVELS), np.zeros(len(sample.table), np.intp)
    if n_units < MIN_UNITS or most_levels <= 2:
        return no_gap
    survey = Survey(sample, rng, n_threads)
    line, cells = along_a_line(survey, SIGNIFICANCE), around_cells(survey, SIGNIFICANCE)
    splits = [each for each in (line, cells, among_hills(survey, FOR_VERDICT)) if each]
    if not splits:
        return no_gap
    division = _Division(sample, rng, n_threads)
    division.divide(_best(survey, line, cells, among_hills(survey, FOR_COUNTING)) or splits[0])
    division.rejoin()
    labels = _rounded(survey, np.unique(division.labels, return_inverse=True)[1])
    if not labels.any():
        return no_gap
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    p_value = exp(min(each.log_p for each in splits))
    return GapTest(n_units, most_levels < MIN_LEVELS, p_value), by_size.argsort()[labels]


def _best(
    survey: Survey, line: Split | None, cells: Split | None, hills: Split | None
) -> Split | None:
    """The split that draws the truest borders."""
    if hills and survey.n_columns <= FEW_DIMENSIONS:
        # Hills follow any shape, but a straight cut between the same two groups is less ragged.
        if line and hills.n_groups == 2 and line.log_p < hills.log_p:
            points = survey.landmarks.points
            same = np.mean(line.assign(points) == hills.assign(points))
            return line if max(same, 1 - same) > _AGREEMENT else hills
        return hills
    return cells if cells and (cells.n_groups > 2 or not line) else line or hills


class _Division:
    """The table's rows in groups, which are split until none has a valley."""

    def __init__(self, sample: Sample, rng: np.random.Generator, n_threads: int | None) -> None:
        self._sample, self._rng, self._n_threads = sample, rng, n_threads
        self.labels = np.zeros(len(sample.table), np.intp)
        self._made_by: dict[int, Split] = {}

    def divide(self, first: Split) -> None:
        splits: dict[int, Split | None] = {0: first}
        with ThreadPoolExecutor(thread_count(self._n_threads)) as pool:
            while new := [name for pair in splits.items() for name in self._apply(*pair)]:
                # A generator for each group keeps the result the same on any number of threads.
                found = pool.map(self._further_split, new, self._rng.spawn(len(new)))
                splits = dict(zip(new, found, strict=True))

    def _apply(self, group: int, split: Split | None) -> list[int]:
        """Relabel the group's rows, and return the groups that they are now in."""
        if split is None:
            return []
        rows = np.flatnonzero(self.labels == group)
        parts = np.unique(split.assign(self._sample.table[rows]), return_inverse=True)[1]
        names = np.r_[group, self.labels.max() + 1 + np.arange(parts.max())]
        self.labels[rows] = names[parts]
        self._made_by |= dict.fromkeys(names.tolist(), split)
        return names.tolist() if parts.any() else []

    def _further_split(self, group: int, rng: np.random.Generator) -> Split | None:
        rows = self.labels == group
        level = FURTHER * min(1, 2 * rows.mean())
        return self._split_of(rows, level, rng, hills=not self._made_by[group].of_hills)

    def rejoin(self) -> None:
        """Join nearest neighbours with no valley between them: a cut may slice a third group."""
        labels, table = self.labels, self._sample.table
        means = np.array([table[labels == each].mean(axis=0) for each in self._made_by])
        names, pairs = list(self._made_by), set()
        for a, mean in zip(names, means, strict=True):
            apart = np.where(np.equal(names, a), np.inf, squares(means - mean))
            split = self._made_by[b := names[apart.argmin()]]
            if split is not self._made_by[a] or not split.all_borders_tested:
                pairs.add((apart.min(), min(a, b), max(a, b)))
        for _, a, b in sorted(pairs):
            both = (labels == a) | (labels == b)
            if a in labels and b in labels and not both.all() and not self._apart(a, b):
                labels[both] = a

    def _apart(self, a: int, b: int) -> bool:
        """Whether a valley parts these groups. Far ones need no search."""
        first, second = (self._sample.table[self.labels == each] for each in (a, b))
        if min(len(first), len(second)) >= FEWEST_UNITS:
            # Half of the rows give the direction, or in many columns any two groups would part.
            direction = second[::2].mean(axis=0) - first[::2].mean(axis=0)
            low, high = (product(each[1::2], direction) for each in (first, second))
            if high.mean() - low.mean() > _FAR * (low.std() + high.std()):
                return True
        both = (self.labels == a) | (self.labels == b)
        return self._split_of(both, FURTHER, self._rng) is not None

    def _split_of(
        self, rows: Flags, level: float, rng: np.random.Generator, *, hills: bool = True
    ) -> Split | None:
        part = self._sample.take(rows[self._sample.rows])
        if part.n_units < FEWEST_UNITS:
            return None
        survey = Survey(part, rng, n_threads=1)
        found = among_hills(survey, FOR_COUNTING) if hills else None
        return _best(survey, along_a_line(survey, level), around_cells(survey, level), found)


def _rounded(survey: Survey, labels: Positions) -> Positions:
    """K-means' labels instead, if the F-ratio picks nearly these groups and all are hills.

    Round groups then get straight borders, and a valley too shallow to stand alone is kept.
    """
    n_groups, points = labels.max() + 1, survey.sample.points[:_ROUND_ROWS]
    most = ceil(n_groups * 4 / 3)
    if n_groups == 1 or survey.landscape is None or len(points) < 5 * (most + 3):
        return labels
    solutions = sweep(points, most + 3, rng=survey.rng, n_threads=survey.n_threads)
    count = 2 + int(f_ratios(solutions.sse, len(points))[1:].argmin())
    if not _AGREEMENT * n_groups <= count <= most:
        return labels
    cells = nearest_centroids(survey.sample.table, solutions.centroids[count - 1])[0].astype(
        np.intp
    )
    shared = np.bincount(cells * n_groups + labels, minlength=count * n_groups).reshape(count, -1)
    hills = survey.landscape.hills(_FOR_GIVEN_BORDERS, cells[survey.landmarks.rows])[0]
    alike = shared.max(axis=1).sum() >= _AGREEMENT * len(labels)
    return cells if alike and hills.max() + 1 == count else labels
