"""Seeded tables, hostile ones too, and targets with their plain twins."""

import numpy as np
from scipy.spatial.distance import squareform

from simmap import targets
from simmap._core.features import Features
from simmap._kernels.search.front import BestSubsets
from simmap.search._objective import Objective
from simmap.search._ranking import Ranking
from simmap.search._scanner import Scanner
from tests import reference

TABLES = (
    "gaussian",
    "outliers",
    "near-zero rows",
    "duplicates",
    "three-valued",
    "sparse",
    "offset",
    "wide scales",
    "tiny",
    "huge",
)
TARGETS = ("2 classes", "many classes", "unbalanced", *targets.SHAPES, "matrix")


def make_table(kind, n_rows, n_columns, rng):
    X = rng.normal(size=(n_rows, n_columns))
    if kind == "outliers":
        X = rng.standard_cauchy(size=X.shape) ** 3
    elif kind == "near-zero rows":
        X *= rng.choice([1, 1, 1e-9, 1e-22, 1e-45, 0], size=X.shape)
    elif kind == "duplicates":
        X = X[:, rng.integers(max(n_columns // 2, 1), size=n_columns)]
    elif kind == "three-valued":
        X = rng.integers(-1, 2, size=X.shape) * 1.0
    elif kind == "sparse":
        X = np.abs(X) * (rng.random(X.shape) < 0.3)
    elif kind == "offset":
        X += 10.0 ** rng.integers(1, 5)
    elif kind == "wide scales":
        X *= 10.0 ** rng.integers(-25, 26, size=n_columns)
    elif kind in ("tiny", "huge"):
        X *= 1e-100 if kind == "tiny" else 1e100
    # No column is constant.
    X[0, np.ptp(X, axis=0) == 0] += 1
    return X


def make_target(kind, X, rng):
    """The target, its options, and the reference's (values, weights, smallest class)."""
    n = len(X)
    scores = np.argsort(np.argsort(X[:, 0] + X[:, 0].std() * rng.normal(size=n)))
    if kind == "matrix":
        values = rng.random(n * (n - 1) // 2) ** rng.choice([1, 6])
        weights = np.full(len(values), 1 / len(values))
        return targets.from_matrix(squareform(values)), {}, (values, weights, None)
    if kind in targets.SHAPES:
        scores = scores // (1 + n // 8 * rng.integers(2))
        return (
            targets.graded(scores, shape=kind),
            {},
            (*reference.graded_target(scores, kind), None),
        )
    n_classes = 2 if kind == "2 classes" else rng.integers(2, min(n, 21))
    cuts = np.sort(rng.choice(np.arange(1, n), n_classes - 1, replace=False))
    labels = np.searchsorted(cuts, scores, side="right")
    balance = kind != "unbalanced"
    twin = *reference.class_target(labels, balance), np.bincount(labels).min()
    return targets.classes(labels), {"balance": balance}, twin


def make_objective(X, target, **options):
    """The kernels' own question: no column is turned, and classes get the absolute loss."""
    plain = {
        "orient": False,
        "loss": "absolute" if isinstance(target, targets.ClassTarget) else "auto",
    }
    return Objective.build(Features.from_table(X), target, **plain | options)


def search(objective, size, *, top=10, n_threads=1):
    scanner = Scanner(objective, size, top=top, n_threads=n_threads)
    scanner.scan(0, objective.count(size))
    return scanner.ranking()


def merged(rankings, top):
    """The best distinct subsets of one or more rankings, by the search's own tie rule."""
    best = BestSubsets(max(min(top, sum(map(len, rankings))), 1), rankings[0].subsets.shape[1])
    for ranking in rankings:
        best.offer(
            np.ascontiguousarray(ranking.subsets, np.intc), np.ascontiguousarray(ranking.errors)
        )
    subsets, errors = best.read()
    return Ranking(subsets.astype(np.intp), errors)
