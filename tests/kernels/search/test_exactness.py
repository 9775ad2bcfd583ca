"""Top lists against the plain definition, and against themselves on other threads and vectors."""

from itertools import combinations, pairwise

import numpy as np
import pytest

from simmap import targets
from simmap._core.metrics import METRICS, SCALES
from simmap._kernels import dispatch
from simmap.search._scanner import Scanner
from simmap.search._shuffled import best_errors
from tests import reference
from tests.search_cases import (
    TABLES,
    TARGETS,
    make_objective,
    make_table,
    make_target,
    merged,
    search,
)

LOSSES = ("absolute", "pearson", "spearman")


def ranked_by_the_rule(objective, size, top):
    subsets = list(combinations(objective.columns.tolist(), size))
    subsets = [subset for subset in subsets if set(objective.include) <= set(subset)]
    keys = [float(f"{error:.11e}") for error in objective.errors(subsets)]
    return [list(subset) for _, subset in sorted(zip(keys, subsets, strict=True))[:top]]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("table", TABLES)
def test_errors_equal_the_definition(table, metric, loss):
    rng = np.random.default_rng(
        [TABLES.index(table), list(METRICS).index(metric), LOSSES.index(loss)]
    )
    for kind in TARGETS:
        X = make_table(table, rng.choice([5, 9, 21, 51]), 4, rng)
        target, options, (values, weights, smallest) = make_target(kind, X, rng)
        scale, size = rng.choice(["auto", *SCALES]), rng.integers(1, 5)
        with np.errstate(over="ignore"):
            expected = reference.all_errors(X, values, weights, size, metric, scale, loss, smallest)
        objective = make_objective(X, target, metric=metric, loss=loss, scale=scale, **options)
        found = search(objective, size, top=100)
        assert len(found) == len(expected)
        wanted = [expected[tuple(subset)] for subset in found.subsets.tolist()]
        tolerance = {"absolute": 1e-12 * objective.far, "pearson": 1e-9, "spearman": 2e-3}[loss]
        np.testing.assert_allclose(found.errors, wanted, 1e-9, tolerance, err_msg=f"{kind} {scale}")


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("table", TABLES)
def test_screens_change_no_top_list(isa, table, metric, loss):
    rng = np.random.default_rng(
        [LOSSES.index(loss), list(METRICS).index(metric), TABLES.index(table)]
    )
    for kind in TARGETS:
        n_columns, size = [(37, 1), (21, 2), (11, 3), (9, 5), (11, 9)][rng.integers(5)]
        X = make_table(table, rng.choice([3, 8, 19, 35]), n_columns, rng)
        target, options, _ = make_target(kind, X, rng)
        scale, far = rng.choice(["auto", "none", *SCALES]), rng.choice([None, None, 0.4])
        objective = make_objective(
            X, target, metric=metric, loss=loss, scale=scale, far=far, **options
        )
        found = search(objective, size, top=5)
        assert found.subsets.tolist() == ranked_by_the_rule(objective, size, 5), (kind, scale, far)


@pytest.mark.parametrize("loss", ["absolute", "pearson"])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", ["many classes", "distance", "matrix"])
@pytest.mark.parametrize("table", ["gaussian", "three-valued"])
def test_results_are_bit_identical_on_any_threads_and_vectors(isa, table, kind, metric, loss):
    rng = np.random.default_rng(5)
    X = make_table(table, 24, 22, rng)
    objective = make_objective(X, make_target(kind, X, rng)[0], metric=metric, loss=loss)
    results = [search(objective, 4, n_threads=n_threads) for n_threads in (1, 2, 4)]
    dispatch.use("baseline")
    expected = search(objective, 4)
    for found in results:
        assert found.subsets.tolist() == expected.subsets.tolist()
        assert found.errors.tobytes() == expected.errors.tobytes()


@pytest.mark.parametrize("metric", METRICS)
def test_thousands_of_ties_rank_lexicographically(isa, metric):
    rng = np.random.default_rng(0)
    X = np.tile(make_table("three-valued", 12, 2, rng), 14)
    objective = make_objective(X, targets.classes(np.arange(12) % 2), metric=metric)
    found = search(objective, 4, top=20, n_threads=2)
    assert found.subsets.tolist() == ranked_by_the_rule(objective, 4, 20)
    assert np.ptp(found.errors) < 1e-12


@pytest.mark.parametrize("metric", METRICS)
def test_ranges_of_ranks_add_up_to_the_whole_search(metric):
    rng = np.random.default_rng(1)
    X = make_table("gaussian", 20, 14, rng)
    objective = make_objective(X, make_target("2 classes", X, rng)[0], metric=metric, include=[6])
    everything = list(combinations([c for c in range(14) if c != 6], 3))
    cuts = [0, 1, 2, 40, 41, 200, len(everything)]
    parts = []
    for start, stop in pairwise(cuts):
        scanner = Scanner(objective, 4, top=1000)
        assert scanner.scan(start, stop) == stop
        parts.append(scanner.ranking())
        found = {tuple(c for c in subset if c != 6) for subset in parts[-1].subsets.tolist()}
        assert found == set(everything[start:stop])
    assert merged(parts + parts, 15).subsets.tolist() == ranked_by_the_rule(objective, 4, 15)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", ["2 classes", "distance", "matrix"])
def test_extending_every_prefix_is_the_exact_search(isa, kind, metric):
    rng = np.random.default_rng(2)
    X = make_table("gaussian", 20, 19, rng)
    objective = make_objective(X, make_target(kind, X, rng)[0], metric=metric)
    for size in (1, 3):
        scanner = Scanner(objective, size)
        scanner.extend(list(combinations(range(19), size - 1)))
        assert scanner.ranking().subsets.tolist() == ranked_by_the_rule(objective, size, 10)


@pytest.mark.parametrize("table", TABLES)
def test_shuffles_searched_together_equal_separate_searches(isa, table):
    rng = np.random.default_rng(TABLES.index(table))
    for size, options in [(1, {}), (3, {"include": [2]}), (4, {"scale": "none"}), (9, {})]:
        X = make_table(table, 61, 11, rng)
        # Class sizes differ from shuffle to shuffle, as they do when whole subjects move.
        shuffles = [targets.classes(rng.choice(3, 61, p=[0.6, 0.3, 0.1])) for _ in range(40)]
        found = best_errors(make_objective(X, shuffles[0], **options), size, shuffles, n_threads=2)
        separate = [search(make_objective(X, t, **options), size).errors[0] for t in shuffles]
        np.testing.assert_allclose(found, separate, rtol=1e-11)


@pytest.mark.parametrize("table", ["gaussian", "sparse", "offset", "three-valued"])
@pytest.mark.parametrize(
    ("metric", "kind", "loss"),
    [
        ("cosine", "many classes", "absolute"),
        ("magnitude", "many classes", "absolute"),
        ("cosine", "distance", "pearson"),
        ("cosine", "converging-sharp", "pearson"),
    ],
)
def test_errors_from_sums_over_many_rows_equal_the_definition(table, metric, kind, loss):
    rng = np.random.default_rng(TABLES.index(table))
    X = make_table(table, 700, 4, rng)
    target, _, (values, weights, _) = make_target(kind, X, rng)
    objective = make_objective(X, target, metric=metric, scale="none")
    expected = reference.all_errors(X, values, weights, 3, metric, "none", loss)
    assert not objective.scores_every_pair
    np.testing.assert_allclose(
        objective.errors(list(expected)), list(expected.values()), rtol=1e-10
    )


def test_a_graded_cosine_error_keeps_its_digits_on_nearly_parallel_rows():
    rng = np.random.default_rng(11)
    X = np.tile([3.0, 1.0], (2000, 1))
    X[:200] += 1e-5 * rng.normal(size=(200, 2))
    scores = np.arange(2000)
    found = make_objective(X, targets.graded(scores), scale="none").errors([[0, 1]])
    expected = reference.all_errors(
        X, *reference.graded_target(scores), 2, "cosine", "none", "pearson"
    )
    np.testing.assert_allclose(found, expected[0, 1], rtol=1e-10)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("metric", METRICS)
def test_two_rows_can_be_searched(metric, loss):
    X = np.random.default_rng(12).normal(size=(2, 5))
    for target in (
        targets.classes(["a", "b"]),
        targets.from_matrix([[0, 0.4], [0.4, 0]]),
        *(targets.graded([3, 1], shape=shape) for shape in targets.SHAPES),
    ):
        pair = target.values[0, 1:]
        expected = reference.all_errors(X, pair, np.ones(1), 2, metric, "none", loss)
        found = search(make_objective(X, target, metric=metric, loss=loss, scale="none"), 2)
        np.testing.assert_allclose(found.errors, sorted(expected.values()), rtol=1e-12)
