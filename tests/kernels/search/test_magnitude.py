"""The rough magnitude screens, the graded Euclidean screen, and shuffles that share a walk."""

import signal
import sys
import time

import numpy as np
import pytest

from simmap import targets
from simmap._core.metrics import METRICS, SCALES
from simmap._kernels import dispatch
from simmap._kernels.search import norm_shuffles
from simmap.search import _shuffled
from simmap.search._scanner import Scanner
from simmap.search._shuffled import best_errors
from tests import reference
from tests.search_cases import TABLES, make_objective, make_table, make_target, search

CLASS_KINDS = ("2 classes", "2 classes", "many classes", "unbalanced")


def bound_under(objective, subset, cutoff, n_calls=1):
    """The quick stage's highest bound with this cutoff, as its grids adapt over several calls."""
    kernel = Scanner(objective, len(subset), top=1, n_threads=1).kernel
    subsets = np.array([subset], np.intc)
    kernel.offer(subsets, np.array([cutoff]))
    return np.fmax.reduce(kernel.bounds(subsets.repeat(n_calls, axis=0), quick=True))


@pytest.mark.parametrize(
    ("metric", "kinds"),
    [("magnitude", CLASS_KINDS), ("magnitude", targets.SHAPES), ("euclidean", targets.SHAPES)],
)
@pytest.mark.parametrize("table", TABLES)
def test_rough_bounds_are_at_or_below_the_error(isa, table, metric, kinds):
    rng = np.random.default_rng([TABLES.index(table), len(metric)])
    for kind in list(kinds) * 3:
        size = rng.choice([1, 1, 2, 3, 4, 9])
        X = make_table(table, rng.choice([17, 29, 64, 67, 130, 300]), size + 1, rng)
        target, options, _ = make_target(kind, X, rng)
        scale, far = rng.choice(["auto", "auto", "none", *SCALES]), rng.choice([None, None, 0.3, 5])
        objective = make_objective(X, target, metric=metric, scale=scale, far=far, **options)
        subset = np.arange(min(size, len(objective.columns)))
        error = objective.errors([objective.columns[subset]])[0]
        # A cutoff at the error takes a bound through every grid, and lets out any that is too high.
        assert not bound_under(objective, subset, error, 30) > error, (kind, scale, far, size)


@pytest.mark.parametrize("metric", ["magnitude", "euclidean"])
def test_graded_bounds_hold_where_sums_take_several_bursts(isa, metric):
    rng = np.random.default_rng(0)
    X = np.sort(rng.random((1100, 2)), axis=0).round()
    objective = make_objective(X, targets.graded(X[:, 0] + rng.random(1100)), metric=metric)
    error = objective.errors([[0, 1]])[0]
    assert error - 0.4 < bound_under(objective, [0, 1], 0.0) <= error


@pytest.mark.parametrize("kind", ["2 classes", "distance"])
def test_the_rough_screen_runs_first_and_the_tight_one_after_it(isa, kind):
    rng = np.random.default_rng(1)
    X = make_table("gaussian", 120, 4, rng)
    target = targets.classes(X[:, 0] > 0) if kind == "2 classes" else targets.graded(X[:, 0])
    objective = make_objective(X, target, metric="magnitude")
    error = objective.errors([[1, 2, 3]])[0]
    assert 0.005 < error - bound_under(objective, [1, 2, 3], 0.0) < 0.25
    assert 0 <= error - bound_under(objective, [1, 2, 3], error) < 0.005


def test_the_graded_euclidean_screen_is_close(isa):
    rng = np.random.default_rng(2)
    X = make_table("gaussian", 300, 4, rng)
    objective = make_objective(X, targets.graded(X[:, 0]), metric="euclidean")
    assert 0 < objective.errors([[0, 1, 2]])[0] - bound_under(objective, [0, 1, 2], 0.0) < 0.04


@pytest.mark.parametrize(
    ("metric", "kind"),
    [
        ("magnitude", "2 classes"),
        ("magnitude", "unbalanced"),
        ("magnitude", "distance"),
        ("euclidean", "converging"),
    ],
)
@pytest.mark.parametrize("table", ["gaussian", "outliers", "duplicates", "sparse"])
def test_rough_screens_change_no_top_list(isa, table, metric, kind):
    rng = np.random.default_rng(TABLES.index(table))
    X = make_table(table, 70, 37, rng)
    target, options, _ = make_target(kind, X, rng)
    objective = make_objective(X, target, metric=metric, **options)
    plain = Scanner(objective, 3, top=10, n_threads=1, general_only=True)
    plain.scan(0, objective.count(3))
    assert search(objective, 3).subsets.tolist() == plain.ranking().subsets.tolist()


@pytest.mark.parametrize("shape", targets.SHAPES)
@pytest.mark.parametrize("table", ["sparse", "offset"])
def test_graded_errors_from_sums_over_many_rows_equal_the_definition(table, shape):
    rng = np.random.default_rng(TABLES.index(table))
    X = make_table(table, 700, 2, rng)
    target, _, (values, weights, _) = make_target(shape, X, rng)
    expected = reference.all_errors(X, values, weights, 2, "magnitude", "none", "pearson")
    found = make_objective(X, target, metric="magnitude", scale="none").errors([[0, 1]])
    np.testing.assert_allclose(found, expected[0, 1], rtol=1e-10)


def test_a_perfect_graded_match_on_many_rows_has_no_error():
    scores = np.random.default_rng(5).permutation(20_000)
    objective = make_objective(
        0.1 * scores[:, None], targets.graded(scores), metric="magnitude", scale="none"
    )
    assert objective.errors([[0]]) == 0


def separate_errors(objective, size, shuffles):
    return np.array([search(objective.for_target(t), size, top=1).errors[0] for t in shuffles])


@pytest.fixture
def proofs(monkeypatch):
    """How many float64 errors each shared walk took."""
    counts, walk = [], norm_shuffles.lowest_errors

    def counted(*arguments, **options):
        found = walk(*arguments, **options)
        counts.extend([] if found is None else [found[-1]])
        return found

    monkeypatch.setattr(norm_shuffles, "lowest_errors", counted)
    monkeypatch.setattr(_shuffled, "FEWEST_TO_SHARE_NORMS", 2)
    monkeypatch.setattr(_shuffled, "has_byte_lookup", lambda: True)
    return counts


@pytest.mark.parametrize("table", TABLES)
def test_shuffles_that_share_a_walk_equal_separate_searches(isa, table, proofs):
    rng = np.random.default_rng(TABLES.index(table))
    for size, n_rows, options in [
        (1, 9, {"far": 0.2, "orient": True}),
        (2, 1100, {"scale": "none"}),
        (3, 61, {"include": [2]}),
        (4, 33, {"far": 0.4, "orient": True}),
        (6, 40, {"orient": True, "include": [4]}),
    ]:
        X = make_table(table, n_rows, size + 3, rng)
        # Class sizes differ from shuffle to shuffle, as they do when whole subjects move.
        sizes = rng.integers(1, n_rows, 4 if n_rows > 100 else 24)
        shuffles = [targets.classes(rng.permutation(n_rows) < each) for each in sizes]
        objective = make_objective(X, shuffles[0], metric="magnitude", **options)
        lowest = separate_errors(objective, size, shuffles)
        # A top list takes errors that agree to 12 digits for ties.
        np.testing.assert_allclose(best_errors(objective, size, shuffles, (), 2), lowest, 1e-11)
        # A threshold at a shuffle's very error shows any bound that is too high.
        for thresholds in rng.choice(lowest, (2, 2)) * (1 + 1e-10):
            found = best_errors(objective, size, shuffles, list(thresholds), 2)
            assert (found >= lowest * (1 - 1e-11)).all()
            assert ((found[:, None] <= thresholds) == (lowest[:, None] <= thresholds)).all()
    assert proofs


def test_shared_shuffles_are_the_same_on_any_threads_batches_and_vectors(isa, proofs):
    rng = np.random.default_rng(3)
    X = make_table("gaussian", 50, 10, rng)
    shuffles = [targets.classes(rng.permutation(50) < 20) for _ in range(150)]
    objective = make_objective(X, shuffles[0], metric="magnitude", orient=True)
    thresholds = list(np.quantile(best_errors(objective, 5, shuffles), [0.1, 0.6]))
    found = best_errors(objective, 5, shuffles, thresholds, 3)
    assert 0 < proofs[-1] < 150 * objective.count(5) / 50
    dispatch.use("baseline")
    batches = [
        best_errors(objective, 5, part, thresholds, 1) for part in (shuffles[:1], shuffles[1:])
    ]
    assert np.concatenate(batches).tobytes() == found.tobytes()


def test_a_shared_walk_of_several_stretches_reaches_its_last_subset(proofs):
    rng = np.random.default_rng(6)
    labels = np.arange(8) < 4
    X = rng.random((8, 27))
    X[:, -6:] = labels[:, None] / np.sqrt(6)
    shuffles = [targets.classes(labels), targets.classes(~labels)]
    objective = make_objective(X, shuffles[0], metric="magnitude", scale="none", far=1)
    assert best_errors(objective, 6, shuffles, (), 2).tolist() == [0, 0]
    assert proofs


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
@pytest.mark.parametrize("n_threads", [1, 2])
def test_ctrl_c_stops_a_shared_walk_that_would_take_years(n_threads, proofs):
    rng = np.random.default_rng(7)
    shuffles = [targets.classes(rng.permutation(40) < 20) for _ in range(4)]
    objective = make_objective(
        make_table("gaussian", 40, 100, rng), shuffles[0], metric="magnitude"
    )
    before, start = signal.signal(signal.SIGALRM, signal.default_int_handler), time.process_time()
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            best_errors(objective, 8, shuffles, (), n_threads)
    finally:
        signal.signal(signal.SIGALRM, before)
    # Only to count through the prefixes that are left would take minutes.
    assert time.process_time() - start < 10


@pytest.mark.parametrize("kind", ["2 classes", "many classes", "distance"])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("table", ["gaussian", "sparse"])
def test_a_shortlist_is_searched_as_a_table_of_its_own(table, metric, kind):
    rng = np.random.default_rng(4)
    X = make_table(table, 70, 12, rng)
    target = make_target(kind, X, rng)[0]
    objective = make_objective(X, target, metric=metric, loss="auto", orient=True, include=[5])
    shuffles = [target.take(rng.permutation(70)) for _ in range(6)]
    shortlists = [rng.permutation(12)[:7] for _ in shuffles]
    lowest = np.concatenate(
        [
            separate_errors(objective.on_columns(np.union1d(shortlist, [5])), 3, [shuffle])
            for shortlist, shuffle in zip(shortlists, shuffles, strict=True)
        ]
    )
    found = best_errors(objective, 3, shuffles, (), 2, shortlists)
    np.testing.assert_allclose(found, lowest, 1e-11)
    threshold = np.median(lowest)
    found = best_errors(objective, 3, shuffles, [threshold], 2, shortlists)
    assert ((found <= threshold) == (lowest <= threshold)).all()
