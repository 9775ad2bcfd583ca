"""Judging rows by their map values to the rows that were searched. No classifier is fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from simmap._core.arrays import Floats
from simmap._core.features import Features
from simmap._core.labels import average_ranks
from simmap._core.metrics import METRICS
from simmap._core.scaler import Scaler
from simmap._kernels.pairwise.maps import Pairs, row_norms
from simmap._kernels.runtime import thread_count
from simmap.search._result import SearchResult
from simmap.targets import ClassTarget, GradedTarget, LabelledTarget, Target

CELLS_AT_A_TIME = 2**20
# A correlation over the pairs of this many rows is steady.
MOST_PAIRED_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Predictor:
    """One subset's map of the searched rows, on which further rows can be placed."""

    metric: str
    scaler: Scaler
    turned: NDArray[np.bool_]
    target: Target
    rows: Floats
    """The searched rows, as the search saw them."""
    n_threads: int | None = None

    @classmethod
    def of(cls, result: SearchResult, rank: int = 0, n_threads: int | None = None) -> Self:
        settings = result.settings
        values = result.subset_features(rank).winsorized(settings.n_winsorized).values
        scaler = Scaler.fit(values, settings.scale)
        turned = result.directions[result.subsets[rank]] < 0
        rows = Features(scaler.apply(values), ()).turned(turned).values
        return cls(settings.metric, scaler, turned, result.target, rows, n_threads)

    def scaled(self, values: Floats) -> Floats:
        """Further rows on the searched rows' scale, and held to their range."""
        return Features(self.scaler.apply_within_range(values), ()).turned(self.turned).values

    def between(self, some: Floats, others: Floats) -> Floats:
        """The map values between two sets of scaled rows."""
        pairs = Pairs(np.ascontiguousarray(np.vstack([some, others])), METRICS[self.metric].code)
        positions = np.split(np.arange(len(some) + len(others)), [len(some)])
        return pairs.block(positions[0], positions[1], thread_count(self.n_threads))

    def in_pieces(self, scaled: Floats) -> list[Floats]:
        """Few enough rows at a time that their map values to the searched rows take little room."""
        step = max(1, CELLS_AT_A_TIME // len(self.rows))
        return [scaled[at : at + step] for at in range(0, len(scaled), step)]

    def evidence(self, scaled: Floats) -> Floats:
        """How much each row speaks for each class or, in one column, for a high score."""
        evidence = self._sums(scaled, self._weights) + self._offsets
        # Sums that are equal but for rounding must tie.
        return (evidence / self._unit).round(10)

    @cached_property
    def known(self) -> Floats:
        """The searched rows' labels in the form of `predicted`."""
        assert isinstance(self.target, LabelledTarget)
        labels = self.target.labels
        is_number = isinstance(self.target, GradedTarget) and labels.are_numbers
        return (labels.values if is_number else labels.codes).astype(np.float64)

    def predicted(self, evidence: Floats) -> Floats:
        """Each row's score or, for classes and ordered categories, its position among them."""
        if isinstance(self.target, ClassTarget):
            return np.nanargmax(evidence, axis=1).astype(np.float64)
        # The rank that a line through the searched rows gives, and the score at that rank.
        own, ranks = self.own_evidence[:, 0], label_columns(self.target)[:, 0]
        slope = correlation(own, ranks) * ranks.std() / (own.std() or 1)
        order = np.argsort(ranks)
        expected = ranks.mean() + slope * (evidence[:, 0] - own.mean())
        return np.interp(expected, ranks[order], self.known[order])

    @cached_property
    def own_evidence(self) -> Floats:
        return self.evidence(self.rows)

    @cached_property
    def explained(self) -> Floats:
        """The share of the label's variance that the map explains, for each class or in all."""
        if isinstance(self.target, ClassTarget | GradedTarget):
            pairs = zip(self.own_evidence.T, label_columns(self.target).T, strict=True)
            return np.array([max(correlation(*pair), 0) ** 2 for pair in pairs])
        return np.array([self._pair_share(self.between)])

    @cached_property
    def explained_alone(self) -> Floats:
        """The same for each feature by itself, for the class that it explains best."""
        if not isinstance(self.target, LabelledTarget):
            gaps = (
                lambda a, b, at=at: np.abs(a[:, [at]] - b[:, at]) for at in range(len(self.turned))
            )
            return np.array([self._pair_share(each) for each in gaps])
        labels = label_columns(self.target).T
        ranks = map(average_ranks, self.rows.T)
        return np.array([max(correlation(each, label) ** 2 for label in labels) for each in ranks])

    def _pair_share(self, between: Callable[[Floats, Floats], Floats]) -> float:
        some = np.arange(0, len(self.rows), 1 + len(self.rows) // MOST_PAIRED_ROWS)
        below = np.tri(len(some), k=-1, dtype=bool)
        values = between(self.rows[some], self.rows[some])[below]
        return max(correlation(values, self.target.block(some, some)[below]), 0) ** 2

    @cached_property
    def _weights(self) -> Floats:
        if isinstance(self.target, ClassTarget):
            # A row speaks for a class by being nearer to it than to the average class.
            return self._shares.mean(axis=1, keepdims=True) - self._shares
        # It speaks for a high score by matching the target's row for the highest score better
        # than that for the lowest. This holds for every shape.
        assert isinstance(self.target, GradedTarget)
        codes = self.target.labels.codes
        low, high = self.target.block([codes.argmin(), codes.argmax()], np.arange(len(codes)))
        return (high - low)[:, None] / len(codes)

    @cached_property
    def _shares(self) -> Floats:
        members = label_columns(self.target)
        return members / members.sum(axis=0)

    @cached_property
    def _offsets(self) -> Floats | float:
        """Everyone is nearer to a tight class than to a loose one. Half its spread undoes that."""
        if not isinstance(self.target, ClassTarget):
            return 0.0
        spreads = np.einsum("ic,ic->c", self._sums(self.rows, self._shares), self._shares)
        return (spreads - spreads.mean()) / 2

    @cached_property
    def _unit(self) -> float:
        return 1.0 if self.metric == "cosine" else float(np.ptp(self.rows, axis=0).max()) or 1.0

    def _sums(self, scaled: Floats, weights: Floats) -> Floats:
        """Each row's map values to the searched rows, times each column of `weights`."""
        # Not `@`, since BLAS's threads would ignore `n_threads` and spin against OpenMP's.
        if self.metric == "cosine":
            pull = np.einsum("jf,jc->fc", _directions(self.rows), weights)
            return weights.sum(axis=0) - np.einsum("if,fc->ic", _directions(scaled), pull)
        if self.metric == "magnitude":
            return _summed_gaps(_norms(scaled), _norms(self.rows), weights)
        blocks = (self.between(some, self.rows) for some in self.in_pieces(scaled))
        return np.concatenate([np.einsum("ij,jc->ic", block, weights) for block in blocks])


def label_columns(target: Target) -> Floats:
    """The label as numbers: a column of 0 and 1 for each class, or one of the scores' ranks."""
    if isinstance(target, ClassTarget):
        return 1.0 * (target.labels.codes[:, None] == np.arange(len(target.labels.levels)))
    assert isinstance(target, GradedTarget)
    return target.positions[:, None]


def correlation(a: Floats, b: Floats) -> float:
    """Pearson's, and 0 if either side is constant."""
    if np.ptp(a) == 0 or np.ptp(b) == 0:
        return 0.0
    a, b = (a - a.mean()) / np.ptp(a), (b - b.mean()) / np.ptp(b)
    return float((a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum()))


def _norms(rows: Floats) -> Floats:
    return row_norms(np.ascontiguousarray(rows))


def _directions(rows: Floats) -> Floats:
    norms = _norms(rows)
    return rows / np.where(norms > 0, norms, 1)[:, None]


def _summed_gaps(points: Floats, known: Floats, weights: Floats) -> Floats:
    """For each point, the weighted sums of |point - known|, from running sums in sorted order."""
    order = np.argsort(known)
    known, weights = known[order], weights[order]
    start = np.zeros((1, weights.shape[1]))
    mass = np.cumsum(np.vstack([start, weights]), axis=0)
    moment = np.cumsum(np.vstack([start, weights * known[:, None]]), axis=0)
    below = known.searchsorted(points)
    return points[:, None] * (2 * mass[below] - mass[-1]) - (2 * moment[below] - moment[-1])
