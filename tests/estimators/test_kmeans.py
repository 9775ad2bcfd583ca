import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.utils.estimator_checks import parametrize_with_checks

from simmap import random_swap
from simmap.estimators import RandomSwapKMeans


@parametrize_with_checks([RandomSwapKMeans(3), RandomSwapKMeans(3, guided=False, n_swaps=50)])
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_seed_means_what_it_does_to_random_swap():
    X = np.random.default_rng(0).normal(size=(200, 4))
    model, result = RandomSwapKMeans(12, random_state=5).fit(X), random_swap(X, 12, rng=5)
    assert_array_equal(model.cluster_centers_, result.centroids)
    assert_array_equal(model.labels_, result.labels)
    assert model.inertia_ == result.sse


def test_treats_new_rows_as_kmeans_does():
    X, new = np.random.default_rng(0).normal(size=(2, 200, 4))
    model = RandomSwapKMeans(12, random_state=np.random.RandomState(0)).fit(X)
    peer = KMeans(12, init=model.cluster_centers_, n_init=1).fit(X)
    assert_array_equal(model.predict(new), peer.predict(new))
    assert_array_equal(model.predict(new[:1]), peer.predict(new[:1]))
    assert_allclose(model.transform(new), peer.transform(new))
    assert_allclose(model.score(new), peer.score(new))
    assert model.get_feature_names_out()[-1] == "randomswapkmeans11"


@pytest.mark.parametrize("shape", [(30_001, 3), (1100, 260)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_labels_and_distances_of_many_new_rows(isa, shape, dtype):
    X = np.random.default_rng(0).normal(size=shape).astype(dtype)
    model = RandomSwapKMeans(9, n_swaps=0, random_state=0, n_threads=2).fit(X[:100])
    distances = cdist(X, model.cluster_centers_)
    np.testing.assert_array_equal(model.predict(X), distances.argmin(axis=1))
    np.testing.assert_allclose(model.transform(X), distances, rtol=1e-12)
