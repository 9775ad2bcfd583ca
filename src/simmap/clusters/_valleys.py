"""Does the density fall on the way from one centroid to another?

Two equal probes are compared: one on the first centroid, and one on the pass, further along the
link to the second. Fitting rows place the probes, and the held-out rows are counted in them.
"""

from functools import cached_property
from math import exp, lgamma, log

import numpy as np
from numpy.typing import NDArray

from simmap.clusters._sample import Floats, Positions, Split, product, squares
from simmap.clusters._solutions import nearest_centroids

Flags = NDArray[np.bool_]

# A descent's counts must be at most VALLEY, pass to centroid, and significantly below RIDGE.
# The margins keep the slight unevenness of a curved ridge from counting, however many rows
# there are.
VALLEY, RIDGE = 0.55, 0.8

# Places are in sixteenths of a link's length, from its first centroid. A probe is a half-width
# and the place of its pass; among equals, the widest and most central comes first.
_LENGTH, _WIDEST = 16, 5
_PROBES = np.array(
    [
        (half_width, place)
        for half_width in range(_WIDEST, 1, -1)
        for place in (8, 9, 7, 10, 6, 11, 5, 12, 4)
        if 2 * half_width <= place < _LENGTH - half_width
    ]
)
_HALF_WIDTHS, _PLACES = _PROBES.T[:, :, None]
_BIN_CENTRES = np.arange(-_WIDEST, _LENGTH) + 0.5
_AT_CENTROID = np.abs(_BIN_CENTRES) < _HALF_WIDTHS
_AT_PASS = np.abs(_BIN_CENTRES - _PLACES) < _HALF_WIDTHS

# The tube's squared radius, in mean squared distances from its axis. It holds 89% of a
# Gaussian in two dimensions, and more in more.
_TUBE = 2.5
_NARROWEST = _LENGTH / 4
# A third cell is walled off if that costs the first at most this share of its rows.
_WALLED_OFF = 0.1
# A cell whose rim is this full, against its core, fills the pass itself: walls would not help.
_FULL_RIM = 0.4
# One or two strays on a border are no ridge.
_MIN_BORDER_ROWS = 3
# Lenient, since the descent is already significant and the fullest of many discs is on trial.
_DETOUR_LEVEL = 0.2
# Enough rows to choose a direction or a probe by.
_GUIDE_ROWS = 2000
_POWER_ITERATIONS = 8


class Cells:
    """A split sample, divided among centroids that were fitted to its first rows."""

    def __init__(self, split: Split, centroids: Floats) -> None:
        self.split, self.centroids = split, centroids
        self.distances = split.squared_distances(centroids)
        self.labels, _ = nearest_centroids(split.points, centroids)
        self.fitting_labels = self.labels[: split.n_fitting]


class Link:
    """The way from one centroid towards another, with every row's place relative to it."""

    def __init__(self, cells: Cells, start: int, end: int) -> None:
        self.cells, self.start, self.end = cells, start, end
        axis = cells.centroids[end] - cells.centroids[start]
        self.heading = _unit(axis)
        # The floor only keeps two coinciding centroids finite; no valley can lie between them.
        self.step = max(_norm(axis) / _LENGTH, 1e-30)
        to_start, to_end = cells.distances[start], cells.distances[end]
        self.along = self._unblurred = (to_start - to_end) / (
            2 * _LENGTH * self.step**2
        ) + _LENGTH / 2
        self.across_squared = to_start / self.step**2 - self.along**2
        self._own_rows = np.flatnonzero(cells.fitting_labels == start)
        own = self.across_squared[self._own_rows]
        self.radius_squared = max(_TUBE * own.sum() / max(len(own), 1), _NARROWEST**2)
        # Rounded columns that move together leave holes between grid cells that meet at their
        # corners. A blur as long as one grid cell, measured along the link, fills them.
        if grid_cell := (np.abs(self.heading) * cells.split.steps).sum():
            self.along = self.along + grid_cell / self.step * cells.split.dither
        self.in_reach = (self.along > -_WIDEST) & (self.along < _LENGTH - 1)

    def straight_p_value(self) -> float:
        """The evidence for a descent, from two slabs of a tube around the link."""
        rows = self._rows_within(self.across_squared)
        bins = (self.along[rows] + _WIDEST).astype(np.intp)
        n_fitting = np.searchsorted(rows, self.cells.split.n_fitting)
        histogram = np.bincount(bins[:n_fitting], minlength=len(_BIN_CENTRES))
        probe = _most_promising(_AT_CENTROID @ histogram, _AT_PASS @ histogram)
        rows, bins = rows[n_fitting:], bins[n_fitting:]
        return self._compare(rows, _AT_CENTROID[probe][bins], _AT_PASS[probe][bins])

    def has_detour(self) -> bool:
        """Whether a bent ridge might cross the valley. It might unless the counts say no.

        A tube cuts the corner of a curve, and its slabs hold more of a ridge that runs across
        them than of one that runs through. So look in the planes where a ridge may lie, with
        round probes, which favour no heading. This can only withdraw a descent, so every row
        may take part.
        """
        labels, points = self.cells.labels, self.cells.split.points
        midway = np.abs(self.along - _LENGTH / 2) < _LENGTH / 4
        border = np.flatnonzero(midway & ((labels == self.start) | (labels == self.end)))
        if len(border) < _MIN_BORDER_ROWS:
            return False
        core = np.flatnonzero((labels == self.start) & (np.abs(self.along) < _LENGTH / 4))
        origin = self.cells.centroids[self.start]
        offsets = (points[rows[:_GUIDE_ROWS]] - origin for rows in (border, core))
        for bend in self._bends(*offsets):
            heights = (product(points, bend) - origin @ bend) / self.step
            if self._disc_p_value(heights, heights[border]) > _DETOUR_LEVEL:
                return True
        return False

    def _rows_within(self, squared_offsets: Floats) -> Positions:
        """The rows in reach whose offsets are within the tube's radius, inside its walls."""
        rows = np.flatnonzero(self.in_reach & (squared_offsets < self.radius_squared))
        for wall in self._walls:
            rows = rows[self._inside(wall, rows)]
        return rows

    @cached_property
    def _walls(self) -> list[int]:
        """The cells beside the link that the tube keeps out, chosen by the fitting rows.

        In many dimensions a tube that holds one cluster also holds the others, and they fill
        the pass. A wall runs the whole length of the link, so both probes keep one shape.
        """
        along = self.along[self._own_rows]
        n_core, n_rim = (np.count_nonzero(np.abs(along - at) < 2) for at in (0, _LENGTH / 2 - 2))
        if n_rim >= _FULL_RIM * n_core:
            return []
        offsets = self._crosswise(self.cells.centroids - self.cells.centroids[self.start])
        beside = np.flatnonzero(squares(offsets) > (_NARROWEST * self.step) ** 2).tolist()
        fewest = (1 - _WALLED_OFF) * len(self._own_rows)
        return [wall for wall in beside if self._inside(wall, self._own_rows).sum() >= fewest]

    def _inside(self, wall: int, rows: Positions) -> Flags:
        """Whether, seen along the link, a row is nearer to the link than to the wall's centroid."""
        centroids, distances = self.cells.centroids, self.cells.distances
        place = ((centroids[wall] - centroids[self.start]) * self.heading).sum()
        farther_along = place**2 - 2 * place * self.step * self._unblurred[rows]
        return distances[wall][rows] - distances[self.start][rows] >= farther_along

    def _bends(self, border: Floats, core: Floats) -> list[Floats]:
        """The directions, across the link, in which a ridge may run.

        On an arc the border lies to one side of the centroid's own rows; on a ring it lies to
        both sides; and in a hairpin it is those rows that stretch across. Many columns of noise
        blur all three estimates, so the likeliest column is tried as it stands.
        """
        border, core = self._crosswise(border), self._crosswise(core)
        shift = _unit(border.mean(axis=0) - core.sum(axis=0) / max(len(core), 1))
        if len(shift) <= 2:
            return [shift]
        column = np.eye(1, len(shift), int(np.abs(shift).argmax()))
        longest = (_longest_direction(offsets, shift) for offsets in (border, core))
        return [shift, _unit(self._crosswise(column)[0]), *longest]

    def _crosswise(self, offsets: Floats) -> Floats:
        return offsets - np.outer(product(offsets, self.heading), self.heading)

    def _disc_p_value(self, heights: Floats, border_heights: Floats) -> float:
        """Compare a disc on the centroid with the fullest one at any height of the border."""
        rows = self._rows_within(self.across_squared - heights**2)
        guides = rows[np.abs(heights[rows]) < _WIDEST][:_GUIDE_ROWS]
        x, y = self.along[guides], heights[guides]
        counts = (_in_disc(x - place, y, _HALF_WIDTHS).sum(axis=1) for place in (0, _PLACES))
        radius, place = _PROBES[_most_promising(*counts)]

        x, y = self.along[rows], heights[rows]
        stops = np.unique(np.round(2 * border_heights / radius)) * radius / 2
        crossing = np.abs(x - place) < radius
        x_pass, y_pass = x[crossing] - place, y[crossing]
        fullest = max(stops, key=lambda stop: _in_disc(x_pass, y_pass - stop, radius).sum())
        return self._compare(rows, _in_disc(x, y, radius), _in_disc(x - place, y - fullest, radius))

    def _compare(self, rows: Positions, at_centroid: Flags, at_pass: Flags) -> float:
        n_centroid, n_pass = int(np.count_nonzero(at_centroid)), int(np.count_nonzero(at_pass))
        if n_pass >= VALLEY * n_centroid:
            return 1.0
        design_effect = self.cells.split.design_effect(rows, RIDGE * at_centroid - at_pass)
        return valley_p_value(n_centroid / design_effect, n_pass / design_effect)


def valley_p_value(n_centroid: float, n_pass: float) -> float:
    """A close upper bound on the chance of so few rows at a pass that is RIDGE times as dense.

    Given their total the counts are binomial, and a geometric series bounds the tail.

    >>> round(valley_p_value(20, 5), 3)
    0.01
    """
    if n_pass >= RIDGE * n_centroid:
        return 1.0
    total = n_centroid + n_pass
    log_ways = lgamma(total + 1) - lgamma(n_centroid + 1) - lgamma(n_pass + 1)
    last_term = exp(log_ways + n_pass * log(RIDGE) - total * log(1 + RIDGE))
    return min(1.0, last_term / (1 - n_pass / (RIDGE * (n_centroid + 1))))


def _most_promising(n_centroid: Positions, n_pass: Positions) -> int:
    """The probe whose counts are furthest, in standard errors, from being too shallow."""
    return int(((VALLEY * n_centroid - n_pass) / np.sqrt(n_centroid + n_pass + 1)).argmax())


def _in_disc(x: Floats, y: Floats, radius: Positions) -> Flags:
    return x**2 + y**2 < radius**2


def _longest_direction(offsets: Floats, direction: Floats) -> Floats:
    for _ in range(_POWER_ITERATIONS):
        direction = _unit(product(offsets.T, product(offsets, direction)))
    return direction


def _unit(vector: Floats) -> Floats:
    return vector / (_norm(vector) or 1)


def _norm(vector: Floats) -> float:
    return float((vector * vector).sum()) ** 0.5
