from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d

from simmap import InputError, TooLargeError, centroid_index, random_swap
from simmap.clusters._kmeans import sweep
from tests.clusters.franti import BEST_KNOWN_SSE, franti_set
from tests.clusters.lloyd import KINDS, lloyd


def assert_is_settled(X, centroids, sse):
    """Lloyd's algorithm has nothing left to do, and every cluster has rows."""
    means, labels, expected = lloyd(X, centroids, 1)
    assert len(set(labels)) == len(centroids)
    assert_allclose(centroids, means, rtol=0, atol=1e-12 * np.abs(X).max())
    assert_allclose(sse, expected, rtol=1e-9)
    return labels


def blobs(n_clusters, rng):
    """Clusters of very unequal sizes on a grid, and their centres."""
    centres = 12.0 * np.column_stack(np.divmod(np.arange(n_clusters), 6))
    X = np.repeat(centres, rng.integers(20, 150, n_clusters), axis=0)
    return X + rng.normal(size=X.shape), centres


@pytest.mark.parametrize("name", BEST_KNOWN_SSE)
def test_finds_the_true_clusters_of_the_benchmark_sets(name):
    X, truth = franti_set(name)
    for seed in range(3 if name == "birch1" else 20):
        result = random_swap(X, len(truth), rng=seed, n_threads=1)
        assert centroid_index(result, truth) == 0
        assert result.sse == pytest.approx(BEST_KNOWN_SSE[name], rel=1e-3)


@pytest.mark.parametrize("options", [{}, {"guided": False, "n_swaps": 1500}])
def test_finds_clusters_that_kmeans_misses(options):
    X, centres = blobs(30, np.random.default_rng(0))
    assert centroid_index(random_swap(X, 30, guided=False, n_swaps=0, rng=0), centres) > 0
    assert centroid_index(random_swap(X, 30, rng=0, n_threads=1, **options), centres) == 0


@pytest.mark.parametrize("seed", range(5))
def test_finds_a_few_far_rows_beside_large_clusters(seed):
    rng = np.random.default_rng(seed)
    centres = 30 * rng.normal(size=(12, 10))
    X = np.repeat(centres, [5000] * 3 + [4] * 9, axis=0)
    X += rng.normal(size=X.shape)
    assert centroid_index(random_swap(X, 12, rng=seed), centres) == 0


@pytest.mark.parametrize("seed", range(5))
def test_finds_the_best_of_all_partitions_of_a_few_rows(seed):
    X = np.random.default_rng(seed).normal(size=(8, 2))
    members = np.eye(3)[list(product(range(3), repeat=8))]
    sums, sizes = np.einsum("prc,rf->pcf", members, X), members.sum(axis=1).clip(1)
    best = (X**2).sum() - ((sums**2).sum(axis=2) / sizes).sum(axis=1).max()
    assert random_swap(X, 3, rng=seed).sse == pytest.approx(best)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=8)
@given(
    shape=st.sampled_from([(1, 1), (7, 1), (40, 2), (130, 3), (400, 9)]),
    n_clusters=st.sampled_from([1, 2, 7, 16, 60]),
    guided=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_ends_settled_and_without_empty_clusters(isa, kind, shape, n_clusters, guided, seed):
    X = KINDS[kind](np.random.default_rng(seed), shape)
    n_clusters = min(n_clusters, len(np.unique(X, axis=0)))
    result = random_swap(X, n_clusters, guided=guided, n_swaps=10, rng=seed)
    assert_array_equal(result.labels, assert_is_settled(X, result.centroids, result.sse))


@pytest.mark.parametrize("guided", [True, False])
def test_as_many_clusters_as_distinct_points(guided):
    X = np.repeat(np.arange(20)[:, None] / 10, [300] + [3] * 19, axis=0)
    result = random_swap(X, 20, guided=guided, n_swaps=3, rng=0)
    assert sorted(result.sizes) == [3] * 19 + [300]
    assert result.sse == 0


@pytest.mark.parametrize("call", [random_swap, sweep])
def test_too_few_distinct_points_are_counted(call):
    with pytest.raises(InputError, match="only 2 distinct points"):
        call([[0], [-0.0], [1], [1]], 3)
    with pytest.raises(InputError, match="only 1 distinct point "):
        call(np.ones((50, 3)), 2)


@pytest.mark.parametrize("guided", [True, False])
def test_tries_as_many_swaps_as_asked(guided):
    X = np.random.default_rng(0).normal(size=(200, 3))
    assert random_swap(X, 9, n_swaps=77, guided=guided, rng=0).n_steps == 77


@pytest.mark.parametrize("rng", [None, np.random.default_rng(1)])
def test_the_recorded_seed_repeats_the_run(rng):
    X = np.random.default_rng(0).normal(size=(300, 5))
    first = random_swap(X, 20, rng=rng)
    assert_array_equal(random_swap(X, 20, rng=first.settings["rng"]).centroids, first.centroids)
    assert random_swap(X, 20, rng=0).sse != first.sse


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": 1.5}, "n_clusters"),
        ({"n_swaps": "many"}, "n_swaps.*auto"),
        ({"n_swaps": -1}, "n_swaps"),
        ({"rng": -1}, "rng"),
        ({"rng": "seed"}, "rng"),
        ({"n_threads": 0}, "threads"),
        ({"X": [[0], [np.nan]]}, "no value.*row 1"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        random_swap(**{"X": [[0], [1]], "n_clusters": 2, **options})


@pytest.mark.parametrize("kind", KINDS)
def test_sweep_is_settled_at_each_count_and_never_rises(kind):
    X = KINDS[kind](np.random.default_rng(0), (70, 2))
    result = sweep(X, len(np.unique(X, axis=0)), rng=0)
    assert (np.diff(result.sse) <= 0).all()
    for count, centroids, sse in zip(result.counts, result.centroids, result.sse, strict=True):
        assert len(centroids) == count
        assert_is_settled(X, centroids, sse)


@pytest.mark.parametrize("n_distinct", [6, 1100])
def test_sweep_of_a_wide_table_is_settled_in_all_its_features(n_distinct):
    rng = np.random.default_rng(0)
    centres = 0.5 * rng.normal(size=(6, 256))
    X = centres[np.arange(n_distinct) % 6] + rng.normal(size=(n_distinct, 256))
    X = np.resize(np.round(8 * X) / 8, (1100, 256))
    result = sweep(X, 6, rng=0, n_threads=1)
    assert (np.diff(result.sse) < 0).all()
    for centroids, sse in zip(result.centroids, result.sse, strict=True):
        assert_is_settled(X, centroids, sse)
    assert centroid_index(result.centroids[-1], centres) == 0
    assert_array_equal(sweep(X, 6, rng=0, n_threads=3).centroids[-1], result.centroids[-1])


def test_sweep_passes_through_the_true_clusters():
    X, centres = blobs(30, np.random.default_rng(1))
    result = sweep(X, 35, rng=0)
    assert centroid_index(result.centroids[29], centres) == 0
    assert result.to_frame().loc[30, "sse"] == result.sse[29]


def test_sweep_is_below_kmeans():
    X = np.random.default_rng(0).lognormal(size=(1500, 4))
    sse = sweep(X, 60, rng=0).sse
    for count in range(10, 61, 10):
        assert sse[count - 1] < KMeans(count, n_init=1, random_state=0).fit(X).inertia_


def test_sweep_refuses_what_cannot_fit():
    with pytest.raises(TooLargeError, match="memory"):
        sweep(np.arange(900_000.0)[:, None], 900_000)


def test_sweep_is_below_kmeans_on_image_patches():
    # They lie along a line from dark to light, where a single swap seldom pays at once.
    image = load_sample_image("china.jpg") / 255
    X = extract_patches_2d(image, (4, 4), max_patches=4000, random_state=0).reshape(4000, -1)
    sse = sweep(X, 24, rng=0).sse
    for count in range(4, 25, 2):
        assert sse[count - 1] <= 1.001 * KMeans(count, n_init=1, random_state=0).fit(X).inertia_
