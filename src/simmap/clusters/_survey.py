"""The views of a sample that the searches for valleys share."""

from functools import cached_property
from math import log

import numpy as np

from simmap._core.arrays import Floats, Positions
from simmap.clusters._bends import is_bend
from simmap.clusters._hills import Landscape
from simmap.clusters._kmeans import random_swap
from simmap.clusters._projections import FEW_DIMENSIONS, N_AXES, directions, principal_axes, tamed
from simmap.clusters._sample import Sample, product, squares
from simmap.clusters._valleys import Profiles

FEWEST_UNITS = 20
# A valley takes a value of its own between two peaks.
_FEWEST_LEVELS, _FINE_LEVELS = 3, 20
# More than this adds time and next to no power.
_MOST_ROWS, _MOST_VALUES, _LANDSCAPE_VALUES = 60_000, 2_000_000, 30_000
FITTING_ROWS = 2000
# Axes stand in for the columns only if they leave out too little to hide a ridge in.
_LEAST_KEPT, _AMPLY_KEPT = 0.9, 0.99
_PAIR_LEVEL = 0.02


class Survey:
    """A sample, seen along lines and as a landscape."""

    def __init__(self, sample: Sample, rng: np.random.Generator, n_threads: int | None) -> None:
        self.n_columns = sample.points.shape[1]
        most = min(_MOST_ROWS, max(FITTING_ROWS, _MOST_VALUES // self.n_columns))
        self.sample, self.rng, self.n_threads = sample.take(slice(most)), rng, n_threads
        self._tame = tamed(self.sample.points[: min(FITTING_ROWS, most // 2)])
        self.axes, self._variances = principal_axes(self._tame, rng)
        self._columns = np.flatnonzero(sample.n_levels >= _FEWEST_LEVELS)
        self._directions = directions(self._tame, self.axes, self._variances, rng)
        self.lines = np.vstack(
            [self.sample.points.T[self._columns], self.sample.along(self._directions)]
        )
        """The points' places along each column, and then along each further direction."""

    @cached_property
    def fine_lines(self) -> Floats:
        """The lines that can show a ridge. In a column of few values, any pile looks like one."""
        coarse = np.flatnonzero(self.sample.n_levels[self._columns] < _FINE_LEVELS)
        return np.delete(self.lines, coarse, axis=0)

    def direction(self, line: int) -> Floats:
        if line < len(self._columns):
            return np.eye(1, self.n_columns, self._columns[line])[0]
        return self._directions[line - len(self._columns)]

    def are_apart(self, cells: Positions, centroids: Floats, a: int, b: int) -> bool:
        """Whether the rows of these two cells alone have a valley between them."""
        both = (cells == a) | (cells == b)
        pair = self.sample.take(both)
        if pair.n_units < FEWEST_UNITS:
            return False
        places = pair.along((centroids[b] - centroids[a])[None])
        # Data that fills many dimensions has so many planes that some always look narrow.
        wary = len(self._frame) > 0
        return any(
            valley.log_p(pair, places[0]) < log(_PAIR_LEVEL)
            and not is_bend(
                valley, pair, places[0], self.fine_lines[:, both], suspected=False, wary=wary
            )
            for valley in Profiles(places, pair.n_units).valleys(1)
        )

    @cached_property
    def few_cells(self) -> list[tuple[Positions, Floats]]:
        """The labels and centroids of three cells and of four, found along the leading axes."""
        axes = self.axes[:FEW_DIMENSIONS]
        scores = self.sample.along(axes).T
        found = (random_swap(scores, k, rng=self.rng, n_threads=self.n_threads) for k in (3, 4))
        return [(each.labels.astype(np.intp), product(each.centroids, axes)) for each in found]

    @cached_property
    def _frame(self) -> Floats:
        """Few enough directions to count neighbours in; none if no few hold the data."""
        if self.n_columns <= N_AXES:
            return np.eye(self.n_columns)
        kept = self._variances[:N_AXES].cumsum() / squares(self._tame).mean()
        count = np.clip(np.searchsorted(kept, _AMPLY_KEPT) + 1, FEW_DIMENSIONS, N_AXES)
        return self.axes[: count if kept[-1] >= _LEAST_KEPT else 0]

    def in_frame(self, rows: Floats) -> Floats:
        return product(self._frame, rows.T).T

    @cached_property
    def landmarks(self) -> Sample:
        """The points that the landscape is made of."""
        most = _LANDSCAPE_VALUES // max(FEW_DIMENSIONS, len(self._frame))
        return self.sample.independent().take(slice(most))

    @cached_property
    def landscape(self) -> Landscape | None:
        if min(len(self.axes), len(self._frame)) < 2 or len(self.landmarks) < FEWEST_UNITS:
            return None
        grid_cell = float(np.linalg.norm(self.sample.steps))
        return Landscape(self.in_frame(self.landmarks.points), grid_cell)
