"""A shuffle's error must lie on the right side of each threshold, whichever way it is found."""

import signal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from simmap import targets
from simmap.search import _shuffled
from simmap.search._short_searches import searching_each
from simmap.search._shuffled import best_errors
from tests.search_cases import TABLES, make_objective, make_table, make_target, search


def shuffles_and_bests(objective, size, rng, count=10, rows_each=1):
    n_rows = len(objective.target)
    blocks = np.arange(n_rows).reshape(-1, rows_each)
    shuffled = [objective.target.take(rng.permutation(blocks).ravel()) for _ in range(count)]
    bests = [search(objective.for_target(each), size, top=1).errors[0] for each in shuffled]
    return shuffled, np.array(bests)


@pytest.mark.parametrize("loss", ["pearson", "absolute"])
@pytest.mark.parametrize("table", TABLES)
def test_each_way_finds_the_lowest_errors_and_the_thresholds_reached(isa, table, loss):
    rng = np.random.default_rng([TABLES.index(table), len(loss)])
    for kind in ("2 classes", "many classes", "unbalanced", "distance"):
        size, n_features = [(1, 5), (2, 37), (3, 14), (5, 9), (9, 11)][rng.integers(5)]
        X = make_table(table, rng.choice([4, 17, 150]), n_features, rng)
        target, options, _ = make_target(kind, X, rng)
        options |= {"scale": rng.choice(["auto", "none"]), "include": [1] * (rng.random() < 0.3)}
        if kind == "distance" and loss == "absolute":
            continue
        objective = make_objective(X, target, loss=loss, **options)
        shuffled, bests = shuffles_and_bests(objective, size, rng)
        # Each is some shuffle's lowest error, which leaves the bounds no room.
        steps = np.unique(bests)[::-2].copy()
        for way in ("alone", "shared"):
            lowest, _ = _shuffled._side_by_side(objective, size, shuffled, steps[:0], 1, way)
            assert_array_equal(lowest, bests)
            _, cutoffs = _shuffled._side_by_side(objective, size, shuffled, steps, 2, way)
            assert_array_equal(cutoffs[:, None] < steps, bests[:, None] <= steps)


@pytest.mark.parametrize("metric", ["cosine", "magnitude", "euclidean"])
@pytest.mark.parametrize("rows_each", [1, 3])
def test_errors_depend_on_neither_threads_nor_batches(metric, rows_each):
    rng = np.random.default_rng(rows_each)
    labels = np.repeat(np.arange(36 // rows_each) % 3 == 0, rows_each)
    objective = make_objective(rng.normal(size=(36, 24)), targets.classes(labels), metric=metric)
    shuffled, bests = shuffles_and_bests(objective, 4, rng, 24, rows_each)
    thresholds = np.quantile(bests, [0.2, 0.6])
    errors = best_errors(objective, 4, shuffled, thresholds, 1)
    assert (errors >= bests).all()
    assert_array_equal(errors[:, None] <= thresholds, bests[:, None] <= thresholds)
    assert_array_equal(errors, best_errors(objective, 4, shuffled, thresholds, 3))
    singly = [best_errors(objective, 4, [each], thresholds, 2)[0] for each in shuffled]
    assert_array_equal(errors, singly)


def assert_hears_ctrl_c(work):
    if not hasattr(signal, "setitimer"):
        pytest.skip("needs interval timers")
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.15)
    try:
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize("search_all", [_shuffled._side_by_side, searching_each])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_ctrl_c_is_heard_while_another_thread_has_the_last_shuffle(search_all, place):
    rng = np.random.default_rng(0)
    scores = rng.random(40)
    X = rng.normal(size=(40, 76))
    X[:, :20] += 20 * scores[:, None]
    objective = make_objective(X, targets.graded(scores))
    # The true scores reach the threshold at once. The shuffle would take years not to.
    shuffled = [objective.target] * 3
    shuffled[place] = objective.target.take(rng.permutation(40))
    threshold = objective.errors([range(20)]) * 2
    assert_hears_ctrl_c(lambda: search_all(objective, 20, shuffled, threshold, 3))


def test_ctrl_c_ends_a_shared_walk_that_would_take_years():
    rng = np.random.default_rng(0)
    objective = make_objective(rng.normal(size=(20, 76)), targets.classes([0, 1] * 10))
    question = objective, 20, [objective.target] * 8, np.zeros(1), 2
    assert_hears_ctrl_c(lambda: _shuffled._side_by_side(*question, "shared"))
