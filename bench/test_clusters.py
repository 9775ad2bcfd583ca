"""GLA, random swap and the sweep against scikit-learn, faiss and bkmeans, which get float32."""

import faiss
import numpy as np
import pytest
from bkmeans import BKMeans
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.metrics import pairwise_distances_argmin

from bench.timing import race
from simmap import analyze_clusters, centroid_index, gla, random_swap
from simmap.clusters import sweep
from simmap.estimators import RandomSwapKMeans
from tests.clusters.franti import BEST_KNOWN_SSE, franti_set
from tests.shared_data import DATA


def mixture(n_rows, n_features):
    """Overlapping clusters, on which k-means settles about as slowly as on speech."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(40, n_features)) * (3 / n_features) ** 0.5
    return centres[rng.integers(40, size=n_rows)] + rng.normal(size=(n_rows, n_features))


def remote_groups(n_rows, n_features):
    """Four groups that are 10,000 times smaller than the gaps between them."""
    rng = np.random.default_rng(0)
    centres = 1e4 * rng.normal(size=(4, n_features))
    return centres[rng.integers(4, size=n_rows)] + rng.normal(size=(n_rows, n_features))


def patches(n_rows, side):
    """Squares of a photograph, which lie along a line from dark to light."""
    image = load_sample_image("china.jpg") / 255
    squares = extract_patches_2d(image, (side, side), max_patches=n_rows, random_state=0)
    return squares.reshape(n_rows, -1)


def embeddings(n_rows):
    """A stand-in for a speech model's 768 values a frame: five frames through a random layer."""
    rng = np.random.default_rng(0)
    contexts = sliding_window_view(table("speech"), 5, axis=0).reshape(-1, 60)
    layer = rng.standard_normal((60, 768), np.float32) / 6
    noise = rng.standard_normal((n_rows, 768), np.float32)
    return np.tanh(contexts[:: len(contexts) // n_rows][:n_rows] @ layer) + 0.3 * noise


def shared_or_mixture(name, shape):
    if not (DATA / name).exists():
        return mixture(*shape)
    return (np.load if name.endswith(".npy") else np.loadtxt)(DATA / name)


TABLES = {
    "speech": lambda: shared_or_mixture("speech/jackson_mfcc_15ms.npy", (45_308, 12)),
    "speech_30ms": lambda: shared_or_mixture("speech/jackson_mfcc_30ms.npy", (15_318, 12)),
    "birch1": lambda: shared_or_mixture("clustering/birch1.txt", (100_000, 2)),
    "digits": lambda: load_digits().data,
    "2_features": lambda: mixture(50_000, 2),
    "39_features": lambda: mixture(20_000, 39),
    "256_features": lambda: mixture(10_000, 256),
    "embeddings": lambda: embeddings(45_000),
    "10000_embeddings": lambda: embeddings(10_000),
    "patches": lambda: patches(10_000, 8),
    "20000_features": lambda: mixture(100, 20_000),
    "remote_groups": lambda: remote_groups(30_000, 12),
    "500_rows": lambda: mixture(500, 12),
    "million_rows": lambda: mixture(1_000_000, 12),
}


def table(name):
    return TABLES[name]().astype(np.float32)


def faiss_kmeans(X, start, n_iter):
    model = faiss.Kmeans(
        X.shape[1],
        len(start),
        niter=n_iter,
        min_points_per_centroid=1,
        max_points_per_centroid=len(X),
    )
    model.train(X, init_centroids=start)


def exact_sse(X, centroids):
    """A peer's SSE in float64; the float32 one that it reports is too rough to compare."""
    X, centroids = X.astype(float), centroids.astype(float)
    return ((X - centroids[pairwise_distances_argmin(X, centroids)]) ** 2).sum()


@pytest.mark.parametrize(
    ("name", "n_clusters"),
    [
        ("speech", 16),
        ("speech", 256),
        ("2_features", 64),
        ("39_features", 64),
        ("256_features", 64),
        ("embeddings", 100),
        ("20000_features", 8),
        ("remote_groups", 64),
        ("500_rows", 8),
        ("million_rows", 64),
    ],
)
def test_gla(benchmark, name, n_clusters):
    X = table(name)[: 20_000 if benchmark.disabled else None]
    start = X[np.random.default_rng(0).choice(len(X), n_clusters, replace=False)]
    # faiss never stops early, so it is given only as many iterations as the others need.
    n_iter = gla(X, start, max_iter=100).n_steps
    model = KMeans(n_clusters, init=start, n_init=1, max_iter=100, tol=0)
    peers = {"scikit-learn": lambda: model.fit(X), "faiss": lambda: faiss_kmeans(X, start, n_iter)}
    rounds = {"million_rows": 1, "embeddings": 1, "20000_features": 30}.get(name, 3)
    result = race(
        benchmark, lambda: gla(X, start, max_iter=100), peers, rounds=rounds + 1, peer_rounds=rounds
    )
    # In float32 the peer mislabels rows of the remote groups, and ends with a higher SSE.
    if name == "remote_groups":
        assert result.sse <= exact_sse(X, model.cluster_centers_)
    else:
        assert result.sse == pytest.approx(model.inertia_, rel=5e-3)


@pytest.mark.parametrize(
    ("name", "n_clusters"), [("speech", 256), ("birch1", 100), ("digits", 80), ("500_rows", 20)]
)
def test_random_swap(benchmark, name, n_clusters):
    X, peer = table(name), BKMeans(n_clusters=n_clusters, random_state=0)
    peers = {"bkmeans": lambda: peer.fit(X)}
    result = race(benchmark, lambda: random_swap(X, n_clusters, rng=0), peers, peer_rounds=1)
    ratio = benchmark.extra_info["sse_ratio"] = result.sse / exact_sse(X, peer.cluster_centers_)
    print(f"\n{name}: SSE {result.sse:.6g}, {ratio:.5f} of bkmeans's")
    assert ratio <= 1.0001


@pytest.mark.parametrize("name", BEST_KNOWN_SSE)
def test_random_swap_finds_the_true_clusters(benchmark, name):
    X, truth = franti_set(name)
    seeds = iter(range(20))
    results = []

    def run():
        results.append(random_swap(X, len(truth), rng=next(seeds)))

    benchmark.pedantic(run, rounds=20)
    assert all(centroid_index(result, truth) == 0 for result in results)
    assert max(result.sse for result in results) <= 1.001 * BEST_KNOWN_SSE[name]


def test_plain_random_swap(benchmark):
    X = table("speech_30ms")
    model = KMeans(64, init=X[::239][:64], n_init=1, max_iter=2)
    # Each of the paper's trials is two iterations from given centroids.
    peers = {"scikit-learn, once a trial": (lambda: model.fit(X), 500)}
    race(benchmark, lambda: random_swap(X, 64, guided=False, n_swaps=500, rng=0), peers, rounds=3)


@pytest.mark.parametrize(
    ("name", "max_clusters"), [("speech_30ms", 256), ("patches", 32), ("10000_embeddings", 32)]
)
@pytest.mark.parametrize("with_verdict", [False, True], ids=["alone", "verdict"])
def test_sweep(benchmark, name, max_clusters, with_verdict):
    X = table(name)[: 2000 if benchmark.disabled else None]
    step = max_clusters // 8
    counts = np.arange(step // 2, max_clusters + 1, step)
    models = [KMeans(count, n_init=1, random_state=0) for count in counts]
    peers = {"KMeans loop": (lambda: [model.fit(X) for model in models], step)}

    def run():
        if not with_verdict:
            return sweep(X, max_clusters, rng=0)
        return analyze_clusters(X, max_clusters, scale="none", ordered=name != "patches", rng=0)

    sse = race(benchmark, run, peers, rounds=1, peer_rounds=1).sse
    ratios = sse[counts - 1] / [exact_sse(X, model.cluster_centers_) for model in models]
    print(f"\n{name}: SSE over KMeans's, median {np.median(ratios):.4f}, worst {ratios.max():.5f}")
    assert ratios.max() <= 1.001
    assert (np.diff(sse) <= 0).all()


def test_predict(benchmark):
    X = table("speech")
    ours = RandomSwapKMeans(256, n_swaps=0, random_state=0).fit(X)
    peer = KMeans(256, init=ours.cluster_centers_, n_init=1, max_iter=1).fit(X)
    labels = race(benchmark, lambda: ours.predict(X), {"scikit-learn": lambda: peer.predict(X)})
    assert np.mean(labels == peer.labels_) > 0.999
