import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans

from simmap import InputError, TooLargeError, centroid_index, gla, random_swap
from tests.clusters.lloyd import KINDS, lloyd, squared_distances
from tests.shared_data import data_file


def assert_is_lloyd(X, start, max_iter, **options):
    centroids, labels, sse = lloyd(X, start, max_iter)
    result = gla(X, start, max_iter=max_iter, **options)
    assert_array_equal(result.labels, labels)
    assert_allclose(result.sse, sse, rtol=1e-9)
    assert_allclose(result.centroids, centroids, rtol=0, atol=1e-12 * np.abs(X).max())


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=12)
@given(
    n_rows=st.sampled_from([1, 63, 64, 65, 200, 700]),
    n_features=st.sampled_from([1, 2, 3, 8, 13, 40]),
    n_clusters=st.sampled_from([1, 2, 5, 16, 17, 65]),
    max_iter=st.sampled_from([0, 1, 30]),
    seed=st.integers(0, 1000),
)
def test_equals_the_textbook(isa, kind, n_rows, n_features, n_clusters, max_iter, seed):
    rng = np.random.default_rng(seed)
    X = KINDS[kind](rng, (n_rows, n_features))
    start = rng.permutation(np.unique(X, axis=0))[:n_clusters]
    assert_is_lloyd(X, start, max_iter)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=5)
@given(
    shape=st.sampled_from([(3, 256), (70, 257), (150, 300), (40, 1030), (9, 4200)]),
    n_clusters=st.sampled_from([1, 2, 3, 7, 17]),
    seed=st.integers(0, 1000),
)
def test_wide_rows_equal_the_textbook(isa, kind, shape, n_clusters, seed):
    X = KINDS[kind](np.random.default_rng(seed), shape)
    assert_is_lloyd(X, X[:n_clusters], 4)


@pytest.mark.parametrize("gap", [0, 1e3, 1e8])
def test_wide_rows_keep_their_bounds_through_a_long_run(isa, gap):
    # A plane, unlike noise in every feature, has rows at all distances from a border.
    rng = np.random.default_rng(0)
    plane = rng.random((900, 2)) + gap * rng.integers(2, size=(900, 1))
    turn = np.linalg.qr(rng.normal(size=(260, 2)))[0].T
    centroids, labels, _ = lloyd(plane, plane[:20] / [1, 1.01], 60)
    result = gla(plane @ turn, plane[:20] / [1, 1.01] @ turn, max_iter=60, n_threads=3)
    assert_array_equal(result.labels, labels)
    assert_allclose(result.centroids, centroids @ turn, atol=1e-9 + 1e-14 * gap)


@pytest.mark.parametrize("n_features", [3, 21, 270])
def test_float32_rows_give_the_bits_of_their_float64_copy(isa, n_features):
    X = np.random.default_rng(0).standard_cauchy((300, n_features)).astype(np.float32)
    for run in (lambda X: gla(X, X[:7]), lambda X: random_swap(X, 5, n_swaps=3, rng=0)):
        single, double = run(X), run(X.astype(float))
        assert_array_equal(single.centroids, double.centroids)
        assert single.sse == double.sse


def test_bounds_hold_through_a_long_run(isa):
    X = np.random.default_rng(0).random((4000, 2))
    # Starting in a corner, the centroids travel far and the rows are regrouped many times.
    assert_is_lloyd(X, X[:20] / 20, 80, n_threads=3)


@pytest.mark.parametrize("gap", [1e3, 1e8])
@pytest.mark.parametrize("sort", [False, True])
def test_bounds_hold_in_groups_far_from_each_other(isa, gap, sort):
    rng = np.random.default_rng(0)
    groups = rng.integers(4, size=3001)
    X = gap * rng.normal(size=(4, 3))[np.sort(groups) if sort else groups] + rng.random((3001, 3))
    assert_is_lloyd(X, X[::150], 40, n_threads=3)


@pytest.mark.parametrize("n_features", [9, 260])
@pytest.mark.parametrize("spread", [1e-11, 1e-4, 1e-3])
def test_sees_differences_that_its_screens_cannot(isa, n_features, spread):
    rng = np.random.default_rng(0)
    start = rng.normal(size=(2, n_features))
    X = start.mean(axis=0) + spread * rng.normal(size=(500, n_features))
    X[::5] += rng.normal(size=(100, n_features))
    assert_is_lloyd(X, start, 0)


def test_equals_scikit_learn_on_speech():
    X = np.load(data_file("speech/jackson_mfcc_30ms.npy")).astype(float)
    peer = KMeans(100, init=X[::153][:100], n_init=1, max_iter=40, tol=0).fit(X)
    result = gla(X, X[::153][:100], max_iter=40)
    assert_array_equal(result.labels, peer.labels_)
    assert_allclose(result.sse, peer.inertia_, rtol=1e-9)


def test_float32_input_keeps_its_distances():
    assert gla(np.float32([[10000], [10001]]), [[10000]], max_iter=0).sse == 1


def test_a_wild_value_leaves_no_trace_in_a_cluster_that_it_passes_through():
    X = [[0.1], [0.2], [0.6], [1e15], [1.2e15]]
    assert gla(X, [[0], [2.1e15]]).centroids[0, 0] == pytest.approx(0.3, rel=1e-14)


@pytest.mark.parametrize("unused", [0.0, 1e6, 1e100])
def test_a_centroid_without_rows_stays(unused):
    result = gla([[0], [0], [5], [7]], [[0], [6], [unused]])
    assert result.centroids.ravel().tolist() == [0, 6, unused]
    assert result.sizes.tolist() == [2, 2, 0]
    assert "1 empty" in repr(result)


def test_stops_when_nothing_changes():
    X = np.random.default_rng(0).normal(size=(300, 2))
    result = gla(X, X[:4])
    assert 1 < result.n_steps < 300
    assert gla(X, result).n_steps == 1
    assert gla(X, X[:4], max_iter=2).n_steps == 2


def test_leaves_its_input_alone_in_any_memory_order():
    X = np.asfortranarray(np.random.default_rng(0).normal(size=(100, 6)))[::2, ::2]
    start = X[:3].copy()
    assert_is_lloyd(X, start, 10)
    assert_array_equal(start, X[:3])


def test_result_carries_names_and_cannot_be_changed():
    table = pd.DataFrame({"f0": [1, 2, 9], "hnr": [0, 0, 4]}, index=["a", "b", "c"])
    result = pickle.loads(pickle.dumps(gla(table, table.iloc[[0, 2]])))
    assert result.to_series().to_dict() == {"a": 0, "b": 0, "c": 1}
    assert result.to_frame().to_dict("list") == {"n_rows": [2, 1], "f0": [1.5, 9], "hnr": [0, 4]}
    assert "hnr" in result._repr_html_()
    assert result.settings == {"method": "gla", "max_iter": 300}
    with pytest.raises(ValueError, match="read-only"):
        gla(table, table).labels[0] = 1
    with pytest.raises(TypeError):
        result.settings["max_iter"] = 1


@pytest.mark.parametrize(
    ("X", "start", "options", "message"),
    [
        ([[0, 1], [2, np.nan]], [[0, 1]], {}, "'x1' has no value.*row 1"),
        (np.float32([[0], [-np.inf]]), [[0]], {}, "'x0' has -inf.*row 1"),
        (np.float32([[0], [np.nan]]), [[0]], {}, "'x0' has no value.*row 1"),
        ([[0], [1]], [[np.inf]], {}, "centroids.*inf"),
        ([[0], [1]], 2, {}, "centroids must be a table"),
        ([[0], [1]], [[0, 1]], {}, "X has 1 features, but the centroids have 2"),
        ([[0], [1]], [[0]], {"max_iter": -1}, "max_iter"),
        ([[0], [0], [1], [1]], [[0], [1], [2]], {}, "only 2 distinct points"),
        (pd.DataFrame({"a": [0], "b": [1]}), pd.DataFrame({"b": [1], "a": [0]}), {}, "order"),
    ],
)
def test_bad_input_is_named(X, start, options, message):
    with pytest.raises(InputError, match=message):
        gla(X, start, **options)


def test_refuses_too_many_features():
    X = np.zeros((1, 1_000_001))
    with pytest.raises(TooLargeError, match="at most 1,000,000 features"):
        gla(X, X)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 1000))
def test_centroid_index_counts_the_centroids_that_none_picks(n_first, n_second, seed):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(n_first, 3)), rng.normal(size=(n_second, 3))
    distances = squared_distances(first, second)
    expected = max(
        n_second - len(set(distances.argmin(axis=1))), n_first - len(set(distances.argmin(axis=0)))
    )
    assert centroid_index(first, second) == centroid_index(second, first) == expected
    assert centroid_index(first, first[::-1]) == 0


def test_centroid_index_needs_the_same_features():
    with pytest.raises(InputError, match="1 and 2 features"):
        centroid_index([[0]], [[0, 1]])
