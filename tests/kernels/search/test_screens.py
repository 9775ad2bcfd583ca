"""No screen's bound may pass the float64 error, and none may be so loose as to be useless."""

from itertools import combinations

import numpy as np
import pytest

from simmap._core.metrics import METRICS, SCALES
from simmap.search._scanner import Scanner
from tests.search_cases import TABLES, TARGETS, make_objective, make_table, make_target

ROW_COUNTS = (3, 4, 7, 16, 17, 33, 64, 65, 85, 130, 300)


def some_subsets(objective, size, rng):
    n_columns = len(objective.columns)
    return np.sort([rng.permutation(n_columns)[:size] for _ in range(6)]).astype(np.intc)


@pytest.mark.parametrize("loss", ["absolute", "pearson"])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("table", TABLES)
def test_bounds_are_at_or_below_the_error(isa, table, metric, loss):
    rng = np.random.default_rng([TABLES.index(table), list(METRICS).index(metric), len(loss)])
    n_bounded = 0
    for kind in TARGETS * 3:
        size = rng.choice([1, 2, 3, 4, 5, 6, 7, 8, 9, 17, 33])
        X = make_table(table, rng.choice(ROW_COUNTS), size + 5, rng)
        target, options, _ = make_target(kind, X, rng)
        scale = rng.choice(["auto", "none", "none", *SCALES])
        far = rng.choice([None, None, None, 0.3, 5.0])
        objective = make_objective(
            X, target, metric=metric, loss=loss, scale=scale, far=far, **options
        )
        subsets = some_subsets(objective, size, rng)
        kernel = Scanner(objective, size, top=1).kernel
        if rng.random() < 0.5:
            # With a cutoff of 0, a screen stops at its first pass.
            kernel.offer(subsets[:1], np.zeros(1))
        for quick in (True, False):
            bounds = kernel.bounds(subsets, quick=quick)
            assert not (bounds > objective.errors(subsets)).any(), (kind, scale, far, size, quick)
            n_bounded += np.isfinite(bounds).sum()
    assert n_bounded > 0


@pytest.mark.parametrize("loss", ["absolute", "pearson"])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", TARGETS)
def test_bounds_are_close_on_ordinary_data(isa, kind, metric, loss):
    rng = np.random.default_rng(TARGETS.index(kind))
    X = make_table("gaussian", 85, 12, rng)
    target, options, _ = make_target(kind, X, rng)
    objective = make_objective(X, target, metric=metric, loss=loss, **options)
    for size in range(2, 9):
        subsets = some_subsets(objective, size, rng)
        bounds = Scanner(objective, size).kernel.bounds(subsets, quick=metric != "euclidean")
        assert np.median(objective.errors(subsets) - bounds) < 0.01


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("table", TABLES)
def test_the_binned_spearman_bound_is_at_or_below_the_error(table, metric):
    rng = np.random.default_rng([TABLES.index(table), list(METRICS).index(metric)])
    for kind in TARGETS:
        X = make_table(table, rng.choice(ROW_COUNTS[:-1]), 5, rng)
        target, options, _ = make_target(kind, X, rng)
        objective = make_objective(
            X, target, metric=metric, loss="spearman", scale="none", **options
        )
        subsets = np.array(list(combinations(range(5), 2)), np.intc)
        bounds = objective.problem.errors(subsets, cutoff=-np.inf)
        assert (bounds <= objective.errors(subsets)).all()
