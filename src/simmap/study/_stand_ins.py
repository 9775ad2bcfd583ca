"""Which other features, and which other listed subsets, would do as well as the best."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from simmap._core.arrays import Floats
from simmap._core.errors import InputError
from simmap._core.features import Features
from simmap._core.labels import average_ranks
from simmap.search import SearchResult
from simmap.search._design import Design
from simmap.search._objective import Objective
from simmap.search._plan import Search
from simmap.search._resampling import Rows
from simmap.search._scanner import Scanner

NEAR_COPY = 0.9
MOST_COPIES, MOST_REPLACEMENTS, MOST_COMPARED = 20, 5, 50
N_GROUPS = 20
# Student's t for that many groups, at 5% on one side.
STANDARD_ERRORS = 1.73
# Rank correlations, and errors that compare every pair, are taken on at most this many rows.
MOST_ROWS = 1000


@dataclass(frozen=True)
class StandIns:
    """All but `ties` hold one entry for each feature of the best subset."""

    copies: list[list[str]]
    """The features whose rank correlation with it is at least 0.9 in size, nearest first."""
    twins: list[list[int]]
    """The pairs of places within the subset that are near copies, and so one finding."""
    replacements: list[list[str]]
    """The features that could take its place with an error that cannot be told from the best."""
    errors_without: list[float]
    ties: list[bool]
    """For each of the first listed subsets, whether it cannot be told from the best."""


def stand_ins_of(
    search: Search, result: SearchResult, design: Design, n_threads: int | None
) -> StandIns:
    objective, best, names = search.objective, result.subsets[0], result.feature_names
    rests = [np.delete(best, at) for at in range(len(best))]
    without = objective.errors(rests).tolist() if len(best) > 1 else [objective.constant_error]
    # A replacement must win back at least half of what is lost with the feature.
    limits = (result.errors[0] + np.array(without)) / 2
    swaps = [_best_swaps(objective, best, at, limit, n_threads) for at, limit in enumerate(limits)]
    listed = result.subsets[:MOST_COMPARED]
    swapped = [
        np.sort([*rest, new]) for rest, each in zip(rests, swaps, strict=True) for new in each
    ]
    ties = iter(_ties(objective, np.array([*listed, *swapped]), design).tolist())
    listed_ties = [next(ties) for _ in listed]
    likeness = _rank_correlations(search.features, best)
    copies = [
        [
            c
            for c in np.argsort(-row, kind="stable")[: MOST_COPIES + 1]
            if row[c] >= NEAR_COPY and c != own
        ]
        for own, row in zip(best, likeness, strict=True)
    ]
    return StandIns(
        copies=[[names[column] for column in each] for each in copies],
        twins=[
            [a, b]
            for a, b in combinations(range(len(best)), 2)
            if likeness[a, best[b]] >= NEAR_COPY
        ],
        replacements=[[names[new] for new in each if next(ties)] for each in swaps],
        errors_without=without,
        ties=listed_ties,
    )


def _best_swaps(
    objective: Objective, best: Rows, at: int, limit: float, n_threads: int | None
) -> list[int]:
    if best[at] in objective.include:
        return []
    scanner = Scanner(objective, len(best), top=MOST_REPLACEMENTS + 1, n_threads=n_threads)
    scanner.extend([np.delete(best, at)])
    ranking = scanner.ranking()
    found = ranking.subsets[ranking.errors <= limit]
    return found[~np.isin(found, best)].tolist()[:MOST_REPLACEMENTS]


def _ties(objective: Objective, subsets: Rows, design: Design) -> NDArray[np.bool_]:
    """Whose error is within chance of the first's, by leaving out a group of subjects at a time."""
    gaps = _shortfalls(objective, subsets)
    columns, narrow = np.unique(subsets, return_inverse=True)
    features, n_groups = (
        objective.features.take_columns(columns),
        min(N_GROUPS, len(design.subjects)),
    )
    groups = design.subjects.folds(design.target, n_groups, np.random.default_rng(0))
    rows = np.arange(len(groups))
    if objective.scores_every_pair:
        rows = rows[:: 1 + len(rows) // MOST_ROWS]
    options = {name: getattr(objective, name) for name in ("metric", "loss", "balance", "far")}
    without = []
    for group in range(n_groups):
        kept = rows[groups[rows] != group]
        # A group may hold all that varies in a column or in the label.
        with suppress(InputError):
            part = Objective.build(
                features.take_rows(kept), design.target.take(kept), scale="none", **options
            )
            without.append(_shortfalls(part, narrow.reshape(subsets.shape)))
    if len(without) < 2:
        return np.ones(len(subsets), bool)
    return gaps <= STANDARD_ERRORS * np.sqrt((len(without) - 1) * np.var(without, axis=0)) + 1e-12


def _shortfalls(objective: Objective, subsets: Rows) -> Floats:
    # A gain over the constant map goes with the square of an effect; its root has an even spread.
    gains = objective.constant_error - objective.errors(subsets)
    roots = np.sign(gains) * np.sqrt(np.abs(gains))
    return roots[0] - roots


def _rank_correlations(features: Features, chosen: Rows) -> Floats:
    """Chosen x all features, without sign."""
    values = features.values[:: 1 + features.n_samples // MOST_ROWS]
    ranks = np.column_stack([average_ranks(column) for column in values.T])
    ranks = replace(features, values=ranks).scaled("standard").values
    return np.abs(np.einsum("ic,if->cf", ranks[:, chosen], ranks) / len(ranks)).round(12)
