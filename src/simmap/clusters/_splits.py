"""Three places to look for valleys: along a line, around a cell, and among hills."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product as pairs_of
from math import log

import numpy as np
from scipy.special import log_ndtr

from simmap._core.arrays import Flags, Floats, Positions
from simmap.clusters._bends import is_bend
from simmap.clusters._hills import Standard
from simmap.clusters._kmeans import gla, random_swap
from simmap.clusters._sample import Sample, product, squares
from simmap.clusters._solutions import nearest_centroids
from simmap.clusters._survey import FITTING_ROWS, Survey
from simmap.clusters._valleys import Profiles

# How the error rate is shared out. Bell-shaped lines seldom hold a gap, so they get little.
_LUMPY_LINES, _OTHER_LINES, _CELLS, _HILLS = 0.6, 0.1, 0.1, 0.2
_MOST_SCORED, _MOST_TRIED, _MOST_COMPARED = 20, 5, 200
# With fewer rows, short pieces of a curve cannot be told from blobs.
_UNITS_FOR_BLOBS = 150
_STRAYING_SHARE = 0.15
_CELL_COUNTS = (3, 5, 8, 12, 18, 27, 40)
_ROWS_PER_CELL = 12
_BORDER_ROWS, _MOST_RIVALS = 30, 3
# Scaling makes the counts along a bent strand differ by up to a third, so the verdict discounts
# that much. Once the data is known to be clustered, counting the groups asks for less.
FOR_VERDICT = Standard(depth=2.65, per_chance=1.1, ridge=0.95, strand_ridge=0.7)
FOR_COUNTING = Standard(depth=2.0, per_chance=1.5, ridge=1.0, strand_ridge=1.0)


@dataclass(frozen=True, eq=False)
class Split:
    """A division of rows along valleys."""

    log_p: float
    n_groups: int
    assign: Callable[[Floats], Positions]
    """Gives the group of each row of a table."""
    all_borders_tested: bool = True
    of_hills: bool = False


def along_a_line(survey: Survey, level: float) -> Split | None:
    """The least likely valley, on any line, that is not the shadow of a bend."""
    sample, lines = survey.sample, survey.lines
    profiles = Profiles(lines, sample.n_units)
    lumpy = profiles.lumpy()
    # A line that picks its own direction overlaps the others less than it seems: hence twice.
    n_lumpy = max(1, 2 * _n_distinct(lines[lumpy]) - 1)
    chances = np.log(np.where(lumpy, n_lumpy / _LUMPY_LINES, len(lines) / _OTHER_LINES))
    valleys = profiles.valleys(_MOST_SCORED)
    log_p = np.array(
        [each.log_p(sample, lines[each.line]) + chances[each.line] for each in valleys]
    )
    for tried, best in enumerate(log_p.argsort()[: min(_MOST_TRIED, (log_p < log(level)).sum())]):
        valley = valleys[best]
        places = lines[valley.line]
        bent = is_bend(valley, sample, places, survey.fine_lines, suspected=tried > 0)
        if not bent or _parts_blobs(survey, places > valley.cut):
            return Split(log_p[best], 2, _sides(survey.direction(valley.line), valley.cut))
    return None


def _sides(direction: Floats, cut: float) -> Callable[[Floats], Positions]:
    return lambda table: (product(table, direction) > cut).astype(np.intp)


def _n_distinct(lines: Floats) -> float:
    """How many independent lines these are worth."""
    if len(lines) > _MOST_COMPARED:
        return len(lines)
    unit = lines[:, :FITTING_ROWS] - lines[:, :FITTING_ROWS].mean(axis=1, keepdims=True)
    unit /= np.sqrt(squares(unit))[:, None] + 1e-300
    return float((1 / np.maximum(1, squares(product(unit, unit.T)))).sum())


def _parts_blobs(survey: Survey, beyond: Flags) -> bool:
    """Whether a side that looked bent is just several blobs, each apart from those across."""
    if survey.sample.n_units < _UNITS_FOR_BLOBS:
        return False
    for cells, centroids in survey.few_cells:
        shares = np.bincount(cells, beyond) / np.bincount(cells)
        near, far = (
            np.flatnonzero(shares < _STRAYING_SHARE),
            np.flatnonzero(shares > 1 - _STRAYING_SHARE),
        )
        whole = len(near) and len(far) and len(near) + len(far) == len(shares)
        if whole and all(
            survey.are_apart(cells, centroids, a, b)
            for a, b in pairs_of(near.tolist(), far.tolist())
        ):
            return True
    return False


def around_cells(survey: Survey, level: float) -> Split | None:
    """The k-means cells that have a valley all along their border.

    Many groups in many dimensions hide each other on every straight line. A third of the units
    place the centroids, and the others are counted.
    """
    sample = survey.sample
    if len(survey.axes) <= 2:
        return None
    is_fitting = np.unique(sample.units, return_inverse=True)[1] % 3 == 0
    fitting, counted = sample.take(is_fitting).take(slice(FITTING_ROWS)), sample.take(~is_fitting)
    counts = [count for count in _CELL_COUNTS if count * _ROWS_PER_CELL <= fitting.n_units]
    best, enclosed = np.empty(0), dict[int, float]()
    for count in counts:
        fitted = random_swap(
            fitting.points, count, n_swaps=0, rng=survey.rng, n_threads=survey.n_threads
        )
        # Long tails draw centroids to single rows.
        centroids = fitted.centroids[fitted.sizes >= _ROWS_PER_CELL / 2]
        if len(centroids) < 2:
            continue
        margins, rivals = _margins(counted, centroids)
        found = {
            valley.line: valley.log_p(counted, margins[valley.line])
            + log(count * len(counts) / _CELLS)
            for valley in Profiles(margins, counted.n_units).valleys(count)
            if valley.peaks[0] < 0 < valley.peaks[1]
        }
        found = {cell: log_p for cell, log_p in found.items() if log_p < log(level)}
        if len(found) <= len(enclosed):
            continue
        # A curve piles up outside a cell too, but then runs on into one of the cell's neighbours.
        cells = np.where(is_fitting, -1, nearest_centroids(sample.points, centroids)[0])
        for cell in sorted(found, key=found.__getitem__)[: 1 + len(found) // 2]:
            votes = np.bincount(rivals[cell, np.abs(margins[cell]).argsort()[:_BORDER_ROWS]])
            neighbours = np.argsort(-votes)[: min(_MOST_RIVALS, max(1, (votes > 1).sum()))]
            if all(survey.are_apart(cells, centroids, cell, each) for each in neighbours):
                best, enclosed = centroids, found
                break
    if not enclosed:
        return None
    best = gla(sample.points, best, max_iter=2, n_threads=survey.n_threads).centroids
    groups = np.zeros(len(best), np.intp)
    groups[list(enclosed)] = 1 + np.arange(len(enclosed))
    return Split(
        min(enclosed.values()),
        len(set(groups)),
        lambda table: groups[nearest_centroids(table, best)[0]],
        all_borders_tested=False,
    )


def _margins(sample: Sample, centroids: Floats) -> tuple[Floats, Positions]:
    """Cells x points: how far inside the cell the point is, and its nearest other cell."""
    distances = squares(centroids)[:, None] - 2 * product(centroids, sample.points.T)
    nearest, second = distances.argsort(axis=0)[:2]
    cells = np.arange(len(centroids))[:, None]
    rivals = np.where(cells == nearest, second, nearest)
    lengths = np.sqrt([squares(centroids - each) for each in centroids]) + 1e-300
    grid_cells = np.array([product(np.abs(centroids - each), sample.steps) for each in centroids])
    inside = (np.take_along_axis(distances, rivals, axis=0) - distances) / 2
    return (inside + grid_cells[cells, rivals] * sample.dither) / lengths[cells, rivals], rivals


def among_hills(survey: Survey, standard: Standard) -> Split | None:
    """The hills of the density, whatever their shape."""
    if (landscape := survey.landscape) is None:
        return None
    labels, depth = landscape.hills(standard)
    if not labels.any():
        return None
    return Split(
        float(log_ndtr(-depth)) - log(_HILLS),
        labels.max() + 1,
        lambda table: labels[landscape.tree.query(survey.in_frame(table))[1]],
        # If the landscape held only some of the rows, a group's own may show more.
        of_hills=2 * len(labels) > survey.sample.n_units,
    )
