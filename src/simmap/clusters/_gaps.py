"""Where the gaps between clusters lie, in terms of the features."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

from simmap._core.arrays import Floats, Positions
from simmap._core.features import Features
from simmap._core.labels import read_only
from simmap._core.wording import listed, quoted

_MOST_ROWS, _N_CANDIDATES, _MOST_NAMED = 2000, 5, 5
# Shares of a cluster on the wrong side of the best cut: what one feature may lose to a
# direction and still be named alone, and past which no straight cut shows the gap.
_TOLERATED, _CURVED = 0.005, 0.1
# The features that are named hold this share of a direction's squared weights.
_NAMED_SHARE = 0.8
_ROWS_PER_FEATURE, _MOST_SOLVED, _RIDGE = 5, 300, 1e-3


@dataclass(frozen=True, eq=False)
class Gap:
    """The gap between two neighbouring clusters."""

    clusters: tuple[int, int]
    columns: tuple[int, ...]
    """The positions of the features that show it best, the clearest first."""
    features: tuple[str, ...]
    """Their names."""
    direction: Floats | None
    """`X @ direction` shows the gap, in the units of X. None if no straight cut runs through it."""

    @property
    def in_one_feature(self) -> bool:
        return self.direction is not None and np.count_nonzero(self.direction) == 1

    def __str__(self) -> str:
        names = listed(map(quoted, self.features))
        if self.direction is None:
            where = f"is curved, and shows best in {names}"
        else:
            where = f"lies along {'' if self.in_one_feature else 'a direction led by '}{names}"
        return f"The gap between clusters {self.clusters[0]} and {self.clusters[1]} {where}."

    def __repr__(self) -> str:
        return f"Gap: {self}"


def describe_gaps(features: Features, labels: Positions, scaled_means: Floats) -> tuple[Gap, ...]:
    """One gap for each link of the shortest tree through the clusters, large clusters first."""
    distances = squareform(pdist(scaled_means))
    # A distance of 0 would mean no link, and nested clusters share their mean.
    tree = minimum_spanning_tree(distances / (distances.max() or 1) + 1 - np.eye(len(distances)))
    pairs = sorted((min(pair), max(pair)) for pair in np.transpose(tree.nonzero()).tolist())
    return tuple(_gap(features, labels, pair) for pair in sorted(pairs, key=max))


def _gap(features: Features, labels: Positions, pair: tuple[int, int]) -> Gap:
    members = (np.flatnonzero(labels == each) for each in pair)
    a, b = (features.values[rows[:: 1 + len(rows) // _MOST_ROWS]] for rows in members)
    span = np.ptp(np.vstack([a, b]), axis=0)
    a, b = ((each - a[0]) / np.where(span > 0, span, 1) for each in (a, b))
    spread = np.sqrt((a.var(axis=0) + b.var(axis=0)) / 2 + 1e-12)
    a, b = a / spread, b / spread
    weights = shift = b.mean(axis=0) - a.mean(axis=0)
    if len(shift) <= min(_MOST_SOLVED, (len(a) + len(b)) / _ROWS_PER_FEATURE):
        within = np.vstack([(each - each.mean(axis=0)) / (2 * len(each)) ** 0.5 for each in (a, b)])
        weights = np.linalg.solve(within.T @ within + _RIDGE * np.eye(len(shift)), shift)

    candidates = np.argsort(-np.abs(shift), kind="stable")[:_N_CANDIDATES]
    overlaps = _overlaps(a[:, candidates], b[:, candidates])
    oblique = _overlaps(a @ weights[:, None], b @ weights[:, None])[0]
    direction: Floats | None = None
    if overlaps.min() <= min(oblique + _TOLERATED, _CURVED):
        columns = candidates[[overlaps.argmin()]]
        direction = read_only(np.eye(1, len(shift), columns[0])[0])
    elif oblique <= _CURVED:
        order = np.argsort(-np.abs(weights), kind="stable")
        shares = (weights[order] ** 2).cumsum() / (weights**2).sum()
        columns = order[: min(_MOST_NAMED, 1 + np.searchsorted(shares, _NAMED_SHARE))]
        in_units = weights / np.linalg.norm(weights) / (spread * np.where(span > 0, span, np.inf))
        direction = read_only(in_units)
    else:
        columns = np.argsort(_overlaps(a, b), kind="stable")[:2]
    names = tuple(features.names[column] for column in columns)
    return Gap(pair, tuple(columns.tolist()), names, direction)


def _overlaps(a: Floats, b: Floats) -> Floats:
    """For each column, the shares of the two clusters on the wrong side of the best cut, summed."""
    values = np.vstack([a, b])
    order = values.argsort(axis=0)
    lead = np.where(order < len(a), 1 / len(a), -1 / len(b)).cumsum(axis=0)[:-1]
    can_cut = np.diff(np.take_along_axis(values, order, axis=0), axis=0) > 0
    return 1 - np.abs(lead * can_cut).max(axis=0)
