"""Turn rows into a sample that a test can trust: independent units, and no grid."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from simmap._core.arrays import Flags, Floats, Positions

# More rows than these add time and next to no power.
_ENOUGH_ROWS, _MOST_ROWS, _MOST_VALUES = 2000, 200_000, 3_000_000
# For a first-order process, frames this many half-lives apart correlate at 0.03.
HALF_LIVES_PER_BLOCK = 5
N_ERAS = 8
# Equal rows are copies if they are this much more common than equal cells can explain.
COPY_EXCESS = 10
# Values that differ by less than this share of their column's range are equal.
ROUNDING = 1e-11
# Fewer heaps of equal values are no sign of a grid.
_FEWEST_HEAPS = 5
_AT_LIMIT, _LIMIT_PILE, _MOSTLY = 0.05, 0.05, 0.8
# A pile of equal values that holds a smaller share of the rows cannot make a peak.
_SMALLEST_PILE, _ROWS_FOR_PILES = 0.008, 2000


@dataclass(frozen=True, eq=False)
class Sample:
    """Centred points in random order, without ties."""

    points: Floats
    rows: Positions
    """For each point, its row in the table."""
    units: Positions
    """For each point, which independent unit it is from: a row, a subject or a block of frames."""
    dither: Floats
    """For each point, a uniform number from -1/2 to 1/2."""
    table: Floats
    """All the rows, on the points' scale but with their ties."""
    stride: int
    """For frames, the block length of the slowest column; 0 for other rows."""
    steps: Floats
    """The typical grid step of each column; 0 for a continuous one."""
    n_levels: Positions
    """The number of distinct values in each column; without piles, the number of rows."""

    @classmethod
    def from_rows(
        cls, values: Floats, *, ordered: bool, subjects: Positions | None, rng: np.random.Generator
    ) -> Self:
        rows = rng.permutation(len(values))
        rows = rows[: np.clip(_MOST_VALUES // values.shape[1], _ENOUGH_ROWS, _MOST_ROWS)]
        rows = rows[_without_copies(values[rows])]
        units, stride = rows, 0
        if subjects is not None:
            units = subjects[rows]
        elif ordered:
            units = rows // block_length(values)
            stride = max(block_length(column[:, None]) for column in values.T)
        present, units = np.unique(units, return_inverse=True)
        # With random numbers, units can be dealt into parts by their remainder.
        units = rng.permutation(len(present))[units]

        # A median, since one wild value would take the mean far from all the other rows.
        table = values - np.median(values[rows[:1001]], axis=0)
        table /= max(table.max(), -table.min()) or 1
        points, steps = table[rows], np.zeros(table.shape[1])
        shrinkage, n_levels = np.ones(len(steps)), np.full(len(steps), len(rows))
        for column in np.flatnonzero(_has_piles(points[:_ROWS_FOR_PILES])):
            spread = points[:, column].copy()
            steps[column], shrinkage[column], n_levels[column] = _spread_ties(spread, rng)
            points[:, column] = spread
        table *= shrinkage
        dither = rng.random(len(rows)) - 0.5
        return cls(points, rows, units, dither, table, stride, steps, n_levels)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def n_units(self) -> int:
        return len(np.unique(self.units))

    def take(self, which: Flags | Positions | slice) -> Self:
        kept = {name: vars(self)[name][which] for name in ("points", "rows", "units", "dither")}
        return replace(self, **kept)

    def independent(self) -> Self:
        """One random point of each unit. Frames are as far apart as the slowest column needs."""
        units = self.rows // self.stride if self.stride else self.units
        return self.take(np.sort(np.unique(units, return_index=True)[1]))

    def along(self, directions: Floats) -> Floats:
        """The points' places along each of these directions, as rows.

        Rounded columns that move together leave holes between grid cells that meet at their
        corners. A blur as long as one cell fills them.
        """
        blur = np.outer(product(np.abs(directions), self.steps), self.dither)
        return product(directions, self.points.T) + blur

    def design_effect(self, votes: Floats) -> float:
        """How many points one independent vote takes, as a unit's points vote together."""
        if self.n_units == len(self):
            return 1.0
        plain, centred = (
            (np.bincount(self.units, each) ** 2).sum() / (each**2).sum()
            for each in (votes, votes - votes.mean())
        )
        # The first takes agreement between all the units for dependence. The second does not,
        # but it is an estimate from few units, and so is doubled.
        return max(1.0, float(min(plain, 2 * centred)))

    def steadiness(self, votes: Floats) -> float:
        """The votes' sum in standard errors between eras, which is low for a slow drift."""
        if not self.stride:
            return np.inf
        by_era = np.bincount(self.rows * N_ERAS // len(self.table), votes, N_ERAS)
        return float(by_era.sum() / (N_ERAS * by_era.var(ddof=1) + 1e-12) ** 0.5)

    def evenly(self, share: float) -> Positions:
        """This share of the points, taking one from every unit before a second from any."""
        if share == 1:
            return np.arange(len(self))
        by_unit = self.units.argsort(kind="stable")
        turn = np.arange(len(self)) - np.searchsorted(self.units[by_unit], self.units[by_unit])
        return by_unit[turn.argsort(kind="stable")][: max(self.n_units, int(share * len(self)))]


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
    chance, fewest_levels = 1.0, n_rows
    for column in values.T:
        _, cells, cell_counts = np.unique(column, return_inverse=True, return_counts=True)
        _, first, codes, counts = np.unique(
            codes * n_rows + cells, return_index=True, return_inverse=True, return_counts=True
        )
        if len(first) == n_rows:
            return np.arange(n_rows)
        chance *= _tied_share(cell_counts)
        fewest_levels = min(fewest_levels, len(cell_counts))
    # Where any one column tells all the distinct rows apart, there is no grid to explain them.
    if values.shape[1] > 1 and fewest_levels == len(first):
        return np.sort(first)
    return np.sort(first) if _tied_share(counts) > COPY_EXCESS * chance else np.arange(n_rows)


def _tied_share(counts: Positions) -> float:
    """The share of pairs that are equal, given how often each value occurs."""
    total = counts.sum()
    return float((counts * (counts - 1)).sum() / (total * (total - 1)))


def _rises(ordered: Floats, lag: int = 1) -> Flags:
    """Where sorted columns step up. 0.7 - 0.4 and 0.3 are one value, but for their last digits."""
    tail = len(ordered) // 100
    return ordered[lag:] - ordered[:-lag] > ROUNDING * (ordered[-1 - tail] - ordered[tail])


def _has_piles(points: Floats) -> Flags:
    lag = max(1, int(_SMALLEST_PILE * len(points)))
    return np.logical_not(_rises(np.sort(points, axis=0), lag).all(axis=0))


def _spread_ties(column: Floats, rng: np.random.Generator) -> tuple[float, float, int]:
    """Undo rounding in place: scatter tied values halfway to the next value on either side.

    Returns the median width that a row was scattered over, the factor by which the column then
    shrank, and the number of distinct values.
    """
    ordered = np.sort(column)
    is_new = np.r_[True, _rises(ordered)]
    levels = ordered[is_new]
    if len(levels) in (1, len(column)):
        return 0.0, 1.0, len(levels)
    level = np.empty(len(column), np.intp)
    level[np.argsort(column)] = is_new.cumsum() - 1
    counts = np.bincount(level)
    halves = np.pad(np.diff(levels) / 2, 1, mode="edge")
    below, above = halves[:-1] * (counts > 1), halves[1:] * (counts > 1)
    below[0] = max(below[0], _floor_reach(ordered, counts[0]))
    above[-1] = max(above[-1], _floor_reach(-ordered[::-1], counts[-1]))
    reach, excess = _heaps(levels, counts)
    wide = reach[level] * (rng.random(len(column)) < excess[level])
    below, above = below[level], above[level]
    # A heap at the edge of empty space spreads inwards only.
    below, above = (
        np.where(wide > 0, wide * (each <= 1.05 * wide), each) for each in (below, above)
    )
    column += rng.random(len(column)) * (below + above) - below
    # A rare flag is scattered far wider than it varies, and would drown the other columns.
    shrinkage = ordered.std() / (column.std() or 1)
    column *= shrinkage
    return float(np.median(below + above) * shrinkage), shrinkage, _n_values(levels, counts)


def _n_values(levels: Floats, counts: Positions) -> int:
    """How many values a column has. One that is mostly pinned at its two limits is a sign."""
    shares, places = counts / counts.sum(), (levels - levels[0]) / np.ptp(levels)
    at_limits = shares[np.minimum(places, 1 - places) < _AT_LIMIT].sum()
    pinned = min(shares[0], shares[-1]) >= _LIMIT_PILE and at_limits > _MOSTLY
    return 2 if pinned else len(levels)


def _heaps(levels: Floats, counts: Positions) -> tuple[Floats, Floats]:
    """Where some rows were rounded further than others, as to fives, they heap up.

    Returns for each level half the way to the next heap, and the share of its rows in excess.
    """
    padded = np.pad(counts, 1, mode="edge")
    steps = np.pad(np.diff(levels), 1, mode="edge")
    beside = (padded[:-2] * steps[1:] + padded[2:] * steps[:-1]) / (steps[1:] + steps[:-1])
    heaps = np.flatnonzero(counts - beside > 2 * np.sqrt(1.5 * beside))
    reach = np.zeros(len(levels))
    if len(heaps) >= _FEWEST_HEAPS:
        spacing = np.pad(np.diff(levels[heaps]), 1, mode="edge")
        reach[heaps] = np.minimum(spacing[:-1], spacing[1:]) / 2
        reach[[0, -1]] = 0
    return reach, 1 - beside / counts


def _floor_reach(ordered: Floats, n_piled: int) -> float:
    """How far a pile on the floor of a scale must spread to be as dense as the rows above it."""
    n_next = max(10, n_piled // 4)
    if n_piled < 2 or n_piled + n_next >= len(ordered):
        return 0.0
    first, span = ordered[[n_piled, n_piled + n_next]] - ordered[0]
    # With empty space above it, the pile is a group or a step of a grid.
    return 0.0 if first > span / 2 else float(span * n_piled / n_next)
