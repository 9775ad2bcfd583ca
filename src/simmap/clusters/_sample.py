"""Turn rows into a sample that a test can trust: independent units, and no grid."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]

N_PARTS = 3
# More rows than this add time and next to no power.
MAX_ROWS = 60_000
# For a first-order process, frames this many half-lives apart correlate at 0.03.
HALF_LIVES_PER_BLOCK = 5
N_ERAS = 8
# Equal rows are copies if they are this much more common than equal cells can explain.
COPY_EXCESS = 10
# Values that differ by less than this share of their column's range are equal.
ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class Sample:
    """Centred points in random order, without ties."""

    points: Floats
    units: Positions
    """For each point, which independent unit it is from: a row, a subject or a block of frames."""
    n_units: int
    eras: Positions | None
    """For frames, which of N_ERAS equal stretches of the whole recording each is from."""
    steps: Floats
    """The typical grid step of each column; 0 for a continuous one."""
    dither: Floats
    """For each point, a uniform number from -1/2 to 1/2."""
    most_levels: int
    """The largest number of distinct values in a column."""

    @classmethod
    def from_rows(
        cls, values: Floats, *, ordered: bool, subjects: Positions | None, rng: np.random.Generator
    ) -> "Sample":
        rows = rng.permutation(len(values))[:MAX_ROWS]
        rows = rows[_without_copies(values[rows])]
        units, eras = rows, None
        if subjects is not None:
            units = subjects[rows]
        elif ordered:
            units, eras = rows // block_length(values), rows * N_ERAS // len(values)
        present, units = np.unique(units, return_inverse=True)
        # With random numbers, units can be dealt into parts by their remainder.
        units = rng.permutation(len(present))[units]

        columns = np.ascontiguousarray(values[rows].T)
        # A median, since one wild value would take the mean far from all the other rows.
        columns -= np.median(columns[:, :1001], axis=1, keepdims=True)
        columns /= np.abs(columns).max() or 1
        steps, n_levels = np.transpose([_spread_ties(column, rng) for column in columns])
        dither = rng.random(len(rows)) - 0.5
        return cls(columns.T, units, len(present), eras, steps, dither, int(n_levels.max()))


class Split:
    """A sample with the units of one part moved to the front, to be fitted to."""

    def __init__(self, sample: Sample, part: int) -> None:
        held_out = sample.units % N_PARTS != part
        rows = np.argsort(held_out, kind="stable")
        self.n_fitting = len(rows) - int(held_out.sum())
        self.points, self.dither = sample.points[rows], sample.dither[rows]
        self.steps = sample.steps
        self._units = None if sample.n_units == len(rows) else sample.units[rows]
        self._eras = None if sample.eras is None else sample.eras[rows]
        self._extended = np.array([*self.points.T, np.ones(len(rows)), squares(self.points)])

    @property
    def fitting_points(self) -> Floats:
        return self.points[: self.n_fitting]

    def squared_distances(self, centroids: Floats) -> Floats:
        """Centroids x points."""
        extended = np.column_stack([-2 * centroids, squares(centroids), np.ones(len(centroids))])
        return product(extended, self._extended)

    def design_effect(self, rows: Positions, votes: Floats) -> float:
        """How many of these rows one independent vote takes, as a unit's rows vote together."""
        if self._units is None:
            return 1.0
        variance = (np.bincount(self._units[rows], votes) ** 2).sum()
        if self._eras is not None:
            # A drift that outlasts the blocks shows as disagreement between the eras.
            by_era = np.bincount(self._eras[rows], votes, N_ERAS)
            variance = max(variance, N_ERAS * by_era.var(ddof=1))
        return max(1.0, float(variance / (votes**2).sum()))


def product(left: Floats, right: Floats) -> Floats:
    """`left @ right` for a matrix on the left, without BLAS.

    Its threads would ignore `n_threads`, could change the rounding, and by spinning against
    OpenMP's would slow the whole test several times.
    """
    return np.einsum("ij,jk->ik" if right.ndim == 2 else "ij,j->i", left, right)


def squares(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)


def block_length(values: Floats) -> int:
    """How many consecutive rows count as one, from the lag at which their correlation halves."""
    centred = values - values.mean(axis=0)
    half_variance = squares(centred).sum() / 2
    lag = 1
    while np.einsum("ij,ij", centred[lag:], centred[:-lag]) > half_variance:
        lag += 1 + lag // 4
    return HALF_LIVES_PER_BLOCK * lag


def _without_copies(values: Floats) -> Positions:
    """One of each set of equal rows, or all rows if a coarse grid makes them equal by chance."""
    n_rows = len(values)
    codes = np.zeros(n_rows, dtype=np.intp)
    chance = 1.0
    for column in values.T:
        _, cells, cell_counts = np.unique(column, return_inverse=True, return_counts=True)
        _, first, codes, counts = np.unique(
            codes * n_rows + cells, return_index=True, return_inverse=True, return_counts=True
        )
        if len(first) == n_rows:
            return np.arange(n_rows)
        chance *= _tied_share(cell_counts)
    return np.sort(first) if _tied_share(counts) > COPY_EXCESS * chance else np.arange(n_rows)


def _tied_share(counts: Positions) -> float:
    """The share of pairs that are equal, given how often each value occurs."""
    total = counts.sum()
    return float((counts * (counts - 1)).sum() / (total * (total - 1)))


def _spread_ties(column: Floats, rng: np.random.Generator) -> tuple[float, int]:
    """Undo rounding in place: scatter tied values halfway to the next value on either side.

    Returns the median width that a row was scattered over, and the number of distinct values.
    """
    ordered = np.sort(column)
    # 0.7 - 0.4 and 0.3 are one value of a grid, though they differ in their last digits.
    tail = len(column) // 100
    is_new = np.r_[True, np.diff(ordered) > ROUNDING * (ordered[-1 - tail] - ordered[tail])]
    levels = ordered[is_new]
    if len(levels) in (1, len(column)):
        return 0.0, len(levels)
    level = np.empty(len(column), np.intp)
    level[np.argsort(column)] = is_new.cumsum() - 1
    counts = np.bincount(level)
    halves = np.pad(np.diff(levels) / 2, 1, mode="edge")
    below, above = (halves[:-1] * (counts > 1))[level], (halves[1:] * (counts > 1))[level]
    column += rng.random(len(column)) * (below + above) - below
    # A rare flag is scattered far wider than it varies, and would drown the other columns.
    shrinkage = ordered.std() / (column.std() or 1)
    column *= shrinkage
    return float(np.median(below + above) * shrinkage), len(levels)
