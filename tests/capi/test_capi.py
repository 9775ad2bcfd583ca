import sys
from itertools import combinations
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform

import simmap
from simmap._core.metrics import METRICS
from simmap.clusters._kmeans import gla, random_swap
from tests.capi.building import CONSUMER, compile_module
from tests.pages import ROOT, code_in

LOSSES = ("absolute", "pearson", "spearman")
SHAPES = ("distance", "converging", "diverging", "converging-sharp")
X = np.random.default_rng(0).normal(size=(45, 9))
CODES = np.arange(45, dtype=np.intc) % 3
SCORES = X[:, 2] + X[:, 5]
MATRIX = simmap.targets.from_matrix(squareform(pdist(X[:, :2])))
TARGETS = {
    "classes": (simmap.targets.classes(CODES), {"codes": CODES}),
    "unbalanced": (simmap.targets.classes(CODES // 2), {"codes": CODES // 2, "balance": False}),
    "matrix": (MATRIX, {"matrix": MATRIX.values}),
    **{
        name: (
            simmap.targets.graded(SCORES, shape=name),
            {"positions": simmap.targets.graded(SCORES).positions, "shape": shape},
        )
        for shape, name in enumerate(SHAPES)
    },
}


@pytest.fixture(scope="module")
def consumer(tmp_path_factory):
    return compile_module(tmp_path_factory.mktemp("capi"), "consumer", CONSUMER.read_text())


def test_the_manuals_consumer_gives_the_losses_that_scipy_does(tmp_path, monkeypatch):
    page = ROOT / "docs" / "cython.md"
    module = compile_module(tmp_path, "own_loss", code_in(page, "cython").lstrip())
    monkeypatch.setitem(sys.modules, "own_loss", module)
    example = {}
    exec(code_in(page, "py"), example)
    values, classes = example["features"].values, example["classes"]
    expected = []
    for subset in combinations(range(values.shape[1]), 3):
        nearest = squareform(pdist(values[:, subset])).argsort(axis=1)[:, 1]
        expected.append((classes[nearest] != classes).sum())
    assert_array_equal(example["losses"], expected)


@pytest.mark.parametrize("metric", METRICS)
def test_maps_equal_pythons(consumer, isa, metric):
    wide = np.random.default_rng(1).normal(size=(300, 50))
    wide[7] = 0
    expected = simmap.similarity_map(wide, metric=metric, scale="none").values
    assert_array_equal(consumer.pairwise(wide, METRICS[metric].code, 2), expected)
    rows = np.array([7, 299, 0, 7, 12])
    found = consumer.rows_in_prange(wide, METRICS[metric].code, rows)
    assert_array_equal(found, expected[np.ix_(rows, rows)])


def test_subsets_are_counted(consumer):
    counts = [consumer.count_subsets(*case) for case in [(9, 3), (76, 20), (3, 4), (200, 100)]]
    assert counts == [comb(9, 3), comb(76, 20), 0, -1]


@pytest.mark.parametrize(("size", "start"), [(1, 0), (3, 0), (4, 57), (9, 0)])
def test_the_enumerator_gives_each_subsets_norms_and_dot_products(consumer, size, start):
    expected = list(enumerate(combinations(range(9), size)))[start:]
    steps = list(consumer.walk(X, size, start, True))
    assert [step[:2] for step in steps] == expected
    for _, subset, squares, dots in steps:
        gram = X[:, subset] @ X[:, subset].T
        assert_allclose(squares, gram.diagonal())
        assert_allclose(dots, gram[np.tril_indices(45, -1)], atol=1e-13)
    assert next(consumer.walk(X, size, start, False)) == (*steps[0][:3], None)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("kind", TARGETS)
def test_searches_equal_pythons(consumer, metric, loss, kind):
    target, arguments = TARGETS[kind]
    options = {"metric": metric, "loss": loss, "balance": kind != "unbalanced", "far": 2}
    expected = simmap.search_subsets(X, target, 3, scale="none", **options)
    objective = consumer.Objective(X, METRICS[metric].code, LOSSES.index(loss), 2, **arguments)
    subsets, errors = objective.search(3, np.array([0, 0, 4, 50, comb(9, 3)]), 10)
    assert_array_equal(subsets, expected.subsets)
    assert_array_equal(errors, expected.errors)
    assert_array_equal(objective.errors(subsets), expected.errors)


@pytest.mark.parametrize("metric", range(3))
@pytest.mark.parametrize("loss", range(3))
def test_constant_columns_take_part(consumer, metric, loss):
    objective = consumer.Objective(X * [0, 0, 1, 1, 1, 0, 0, 0, 1], metric, loss, 1, CODES)
    errors = objective.errors(np.array(list(combinations(range(9), 2)), np.intc))
    assert np.isfinite(errors).all()
    assert_allclose(objective.search(2, np.array([0, 36]), 20)[1], np.sort(errors)[:20])


@pytest.mark.parametrize("loss", LOSSES)
def test_two_rows_can_be_searched_as_in_python(consumer, loss):
    target = simmap.targets.classes([0, 1])
    expected = simmap.search_subsets(X[:2], target, 2, scale="none", loss=loss, far=2)
    objective = consumer.Objective(X[:2], 0, LOSSES.index(loss), 2, CODES[:2])
    assert_array_equal(objective.search(2, np.array([0, 36]), 10)[1], expected.errors)


def assert_same_clustering(found, expected):
    for ours, theirs in zip(
        found, (expected.centroids, expected.labels, expected.sse), strict=True
    ):
        assert_array_equal(ours, theirs)


def test_gla_equals_pythons(consumer):
    assert_same_clustering(consumer.gla(X, X[:4], n_threads=2), gla(X, X[:4]))


@pytest.mark.parametrize(("n_swaps", "guided"), [("auto", True), (30, False)])
def test_random_swap_equals_pythons(consumer, n_swaps, guided):
    count = consumer.AUTO_SWAPS if n_swaps == "auto" else n_swaps
    for seed, found in enumerate(consumer.swaps_in_prange(X, 5, count, guided, 3)):
        assert_same_clustering(found, random_swap(X, 5, n_swaps=n_swaps, guided=guided, rng=seed))


def on_classes(consumer):
    return consumer.Objective(X, 0, 0, 2, CODES)


MISTAKES = {
    "no rows": lambda c: c.pairwise(X[:0], 0),
    "NaN": lambda c: c.pairwise(np.where(X > 2, np.nan, X), 0),
    "huge value": lambda c: c.pairwise(X * 1e200, 0),
    "metric": lambda c: c.pairwise(X, 3),
    "threads": lambda c: c.pairwise(X, 0, 0),
    "row past the end": lambda c: c.rows_in_prange(X, 0, np.array([0, 45])),
    "negative row": lambda c: c.rows_in_prange(X, 0, np.array([-1])),
    "size 0": lambda c: next(c.walk(X, 0, 0, False)),
    "size past the features": lambda c: next(c.walk(X, 10, 0, False)),
    "too many subsets": lambda c: next(c.walk(np.ones((2, 200)), 100, 0, False)),
    "rank past the end": lambda c: next(c.walk(X, 1, 9, False)),
    "metric of a search": lambda c: c.Objective(X, 3, 0, 2, CODES),
    "loss": lambda c: c.Objective(X, 0, 3, 2, CODES),
    "far": lambda c: c.Objective(X, 0, 0, 0, CODES),
    "one class": lambda c: c.Objective(X, 0, 0, 2, CODES * 0),
    "no classmates": lambda c: c.Objective(X, 0, 0, 2, np.arange(45, dtype=np.intc)),
    "class left out": lambda c: c.Objective(X, 0, 0, 2, CODES * 2),
    "negative class": lambda c: c.Objective(X, 0, 0, 2, CODES - 1),
    "raw scores": lambda c: c.Objective(X, 0, 1, 2, positions=SCORES),
    "shape": lambda c: c.Objective(X, 0, 1, 2, positions=CODES / 2, shape=4),
    "constant scores": lambda c: c.Objective(X, 0, 1, 2, positions=np.full(45, 0.3), shape=1),
    "two equal scores": lambda c: c.Objective(X[:2], 0, 1, 2, positions=np.ones(2), shape=1),
    "zero matrix": lambda c: c.Objective(X, 0, 1, 2, matrix=np.zeros((45, 45))),
    "NULL matrix": lambda c: c.Objective(X, 0, 1, 2, matrix=np.zeros((0, 45))),
    "asymmetric matrix": lambda c: c.Objective(X, 0, 1, 2, matrix=np.triu(MATRIX.values)),
    "descending subset": lambda c: on_classes(c).errors(np.array([[2, 1]], np.intc)),
    "column past the end": lambda c: on_classes(c).errors(np.array([[2, 9]], np.intc)),
    "range past the end": lambda c: on_classes(c).search(1, np.array([0, 10]), 3),
    "backward range": lambda c: on_classes(c).search(1, np.array([5, 4]), 3),
    "top 0": lambda c: on_classes(c).search(1, np.array([0, 9]), 0),
    "NaN centroid": lambda c: c.gla(X, X[:2] * np.nan),
    "negative iterations": lambda c: c.gla(X, X[:2], -1),
    "more clusters than rows": lambda c: c.swaps_in_prange(X, 46, 5, True, 1),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_bad_argument_gets_its_status(consumer, mistake):
    with pytest.raises(ValueError, match=r"^status$"):
        MISTAKES[mistake](consumer)
