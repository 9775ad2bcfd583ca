"""Groups of any shape: hills of the density, which no ridge of rows joins.

Every point climbs to a summit, which divides the points into small basins. Rows are counted in
balls of many radii on each summit, and on each pass between two basins. Basins then join, from
the highest pass down, unless at some radius both have a summit well above their highest pass.
Only balls of one radius are ever compared, so the data's dimension never has to be known.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from simmap._core.arrays import Flags, Floats, Positions
from simmap.clusters._valleys import depth

_N_LINKS, _N_UPHILL = 10, 5
# Larger balls would reach round bends, and see peaks in them.
_N_COUNTED = 200
_RADII_PER_OCTAVE = 3
# A row's weight falls from this at a ball's centre to 0 at its rim. In a plane, a count's
# variance then equals its mean.
_CENTRAL_WEIGHT = 1.5
_FEWEST_ROWS = 8
# A border with no more passes than this may be a chance break in a strand.
_FEW_PASSES = 3


class Standard(NamedTuple):
    """What a border must show to stand."""

    depth: float
    """In standard errors."""
    per_chance: float
    """On a strand, this much more for the root of the log of the places where it could break."""
    ridge: float
    """The share of the summit's count that the depth is measured from."""
    strand_ridge: float
    """The same share on a strand."""


class _Hill(NamedTuple):
    summit: Floats
    size: int


class _Border(NamedTuple):
    highest: Floats
    n_passes: int


class Landscape:
    """Points in small basins, with the counts on each one's summit and on the passes between."""

    def __init__(self, points: Floats, smallest_radius: float) -> None:
        self._points, self.tree = points, KDTree(points)
        distances, neighbours = (each[:, 1:] for each in self.tree.query(points, _N_LINKS + 1))
        sparseness = np.sqrt((distances**2).mean(axis=1))
        self.summits, self._basin = _climb(distances, neighbours, sparseness)

        a, b = _with_bridges(points, np.arange(len(points)).repeat(_N_LINKS), neighbours.ravel())
        crossing = self._basin[a] != self._basin[b]
        a, b = a[crossing], b[crossing]
        cost = np.maximum(sparseness[a], sparseness[b]) + np.linalg.norm(
            points[a] - points[b], axis=1
        )
        a, b = np.array([a, b])[:, cost.argsort(kind="stable")]
        pairs = np.sort([self._basin[a], self._basin[b]], axis=0)
        best = np.sort(np.unique(pairs[0] * len(points) + pairs[1], return_index=True)[1])
        self._pairs = [(a, b) for a, b in pairs[:, best].T.tolist()]

        n_basins = len(self.summits)
        places = np.vstack([points[self.summits], (points[a[best]] + points[b[best]]) / 2])
        distances, _ = self.tree.query(places, min(_N_COUNTED, len(points)))
        counts, overflowing = _counts_in_balls(distances, smallest_radius)
        self._passes = np.where(overflowing, np.inf, counts)[n_basins:]
        others = np.maximum(counts[:n_basins] - _CENTRAL_WEIGHT, 0)
        self._basins = list(map(_Hill, others, np.bincount(self._basin).tolist()))

    def hills(
        self, standard: Standard, together: Positions | None = None
    ) -> tuple[Positions, float]:
        """Each point's hill, and the depth of the deepest border.

        Basins whose summits have one value in `together` are joined first.
        """
        hills, leader = list(self._basins), list(range(len(self._basins)))
        borders: list[dict[int, _Border]] = [{} for _ in hills]
        for (a, b), counts in zip(self._pairs, self._passes, strict=True):
            borders[a][b] = borders[b][a] = _Border(counts, 1)

        def find(basin: int) -> int:
            while leader[basin] != basin:
                leader[basin] = leader[leader[basin]]
                basin = leader[basin]
            return basin

        def join(a: int, b: int) -> None:
            if len(borders[a]) < len(borders[b]):
                a, b = b, a
            leader[b], hills[a] = (
                a,
                _Hill(np.maximum(hills[a].summit, hills[b].summit), hills[a].size + hills[b].size),
            )
            for other, border in borders[b].items():
                del borders[other][b]
                if (known := borders[a].get(other)) is not None:
                    highest = np.maximum(border.highest, known.highest)
                    border = _Border(highest, border.n_passes + known.n_passes)
                if other != a:
                    borders[a][other] = borders[other][a] = border

        if together is not None:
            first: dict[int, int] = {}
            for basin, label in enumerate(together[self.summits].tolist()):
                if first.setdefault(label, basin) != basin:
                    join(find(first[label]), basin)
        pairs: Sequence[tuple[int, int]] = self._pairs
        standing: dict[tuple[int, int], float] = {}
        while len(standing) < len(pairs):
            pairs, standing = list(standing) or pairs, {}
            for pair in pairs:
                if (a := find(pair[0])) != (b := find(pair[1])):
                    if (
                        found := _depth(hills[a], hills[b], borders[a][b], standard)
                    ) > standard.depth:
                        standing[pair] = found
                    else:
                        join(a, b)
            if not standing:
                break
        labels = np.unique([find(basin) for basin in range(len(hills))], return_inverse=True)[1]
        return labels[self._basin], max(standing.values(), default=0.0)


def _depth(first: _Hill, second: _Hill, border: _Border, standard: Standard) -> float:
    """The valley's depth at the radius that shows it best, less what a strand shows by chance.

    Along a strand, one thin place is enough to part the rows, and the scaling of the columns
    changes the counts as the strand turns. A long border must be low all along.
    """
    if (size := min(first.size, second.size)) < _FEWEST_ROWS:
        return -np.inf
    strand = min(1, _FEW_PASSES / border.n_passes)
    summit = np.minimum(first.summit, second.summit)
    chances = np.sqrt(np.log(np.maximum(size / (summit + 1), 1)))
    depths = depth(
        standard.ridge ** (1 - strand) * standard.strand_ridge**strand * summit, border.highest
    )
    return float((depths - standard.per_chance * strand * chances).max())


def _climb(
    distances: Floats, neighbours: Positions, sparseness: Floats
) -> tuple[Positions, Positions]:
    """The summits, and each point's basin. A step goes to the nearest denser neighbour."""
    uphill = sparseness[neighbours] < sparseness[:, None]
    # A step that is long for its denser end would cross a void.
    uphill = (uphill & (distances <= distances[neighbours, -1]))[:, :_N_UPHILL]
    own = np.arange(len(distances))
    to = np.where(uphill.any(axis=1), neighbours[own, uphill.argmax(axis=1)], own)
    while not np.array_equal(to, further := to[to]):
        to = further
    return np.unique(to, return_inverse=True)


def _with_bridges(points: Floats, a: Positions, b: Positions) -> tuple[Positions, Positions]:
    """The links from a to b, and the shortest that join the islands which those leave."""
    while True:
        graph = coo_array((np.ones(len(a)), (a, b)), shape=(len(points),) * 2)
        n_islands, island = connected_components(graph, directed=False)
        if n_islands == 1:
            return a, b
        bridges = []
        for each in np.bincount(island).argsort()[:-1]:
            inside, outside = np.flatnonzero(island == each), np.flatnonzero(island != each)
            lengths, nearest = KDTree(points[outside], balanced_tree=False).query(points[inside])
            bridges.append((inside[lengths.argmin()], outside[nearest[lengths.argmin()]]))
        a, b = np.hstack([[a, b], np.transpose(bridges)])


def _counts_in_balls(distances: Floats, smallest_radius: float) -> tuple[Floats, Flags]:
    """Places x radii: the weighted counts, and which balls may hold more than these rows."""
    unit = max(np.quantile(distances[:, 3], 0.01), smallest_radius, 1e-150)
    scaled = distances / unit
    steps = np.ceil(_RADII_PER_OCTAVE * np.log2(np.maximum(scaled, 1))).astype(np.intp)
    n_places, n_radii = len(steps), int(steps.max()) + 1
    cells = (steps + n_radii * np.arange(n_places)[:, None]).ravel()
    n_rows, squared = (
        np.bincount(cells, weights, n_places * n_radii).reshape(-1, n_radii).cumsum(axis=1)
        for weights in (None, scaled.ravel() ** 2)
    )
    counts = n_rows - squared / 4 ** (np.arange(n_radii) / _RADII_PER_OCTAVE)
    return _CENTRAL_WEIGHT * np.maximum(counts, 0), n_rows == distances.shape[1]
