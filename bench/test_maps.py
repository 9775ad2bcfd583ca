"""Whole maps and their overviews, beside scikit-learn, SciPy and hand-written NumPy."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_distances, euclidean_distances

from bench.timing import race
from simmap import explain_outliers, similarity_map
from simmap._core.metrics import METRICS

SHAPES = [(195, 22), (756, 753), (2000, 100), (2000, 1000), (5875, 16), (10_000, 16)]


def table(n_samples, n_features):
    return np.random.default_rng(0).normal(size=(n_samples, n_features))


def numpy_cosine(X):
    units = X / np.linalg.norm(X, axis=1, keepdims=True)
    values = units @ units.T
    return np.subtract(1, values, out=values)


def numpy_magnitude(X):
    norms = np.sqrt(np.einsum("ij,ij->i", X, X))
    values = np.subtract.outer(norms, norms)
    return np.abs(values, out=values)


PEERS = {
    "cosine": {"scikit-learn": cosine_distances, "NumPy": numpy_cosine},
    "magnitude": {"NumPy": numpy_magnitude},
    "euclidean": {"scikit-learn": euclidean_distances},
}


@pytest.mark.parametrize("shape", SHAPES, ids="{0[0]}x{0[1]}".format)
@pytest.mark.parametrize("metric", METRICS)
def test_values(benchmark, metric, shape):
    X = table(*shape)
    rounds = 60 if len(X) < 1000 else 8 if len(X) < 5000 else 2
    peers = {name: lambda peer=peer: peer(X) for name, peer in PEERS[metric].items()}
    race(
        benchmark,
        lambda: similarity_map(X, metric=metric, scale="none").values.shape,
        peers,
        rounds=rounds,
        peer_rounds=rounds,
    )


@pytest.mark.parametrize("shape", [(756, 753), (5875, 16)], ids="{0[0]}x{0[1]}".format)
def test_scaled_and_sorted(benchmark, shape):
    X = table(*shape)
    key = X[:, 0].round()

    def by_hand():
        unit = (X - X.min(axis=0)) / np.ptp(X, axis=0)
        return cosine_distances((unit - unit.mean(axis=0))[np.argsort(key, kind="stable")])

    peers = {"scikit-learn": by_hand}
    race(benchmark, lambda: similarity_map(X, order_by=key).values, peers, rounds=40)


@pytest.mark.parametrize("n_samples", [5875, 50_000])
@pytest.mark.parametrize("metric", METRICS)
def test_reduced(benchmark, metric, n_samples):
    X = table(n_samples, 16)
    n_pixels = 1000
    starts = np.arange(n_pixels) * n_samples // n_pixels
    points = np.linalg.norm(X, axis=1, keepdims=True) if metric == "magnitude" else X

    def twentieth_by_hand():
        for rows in np.split(points, starts[1:])[: n_pixels // 20]:
            band = cdist(rows, points, "cosine" if metric == "cosine" else "euclidean")
            np.add.reduceat(band.sum(axis=0), starts)

    race(
        benchmark,
        lambda: similarity_map(X, metric=metric, scale="none").reduced(n_pixels),
        {"SciPy in bands": (twentieth_by_hand, 20)},
        rounds=2,
        peer_rounds=1,
    )


@pytest.mark.parametrize("shape", [(756, 753), (5875, 16)], ids="{0[0]}x{0[1]}".format)
def test_outliers(benchmark, shape):
    m = similarity_map(table(*shape), order_by=np.arange(shape[0]) % 2)
    race(benchmark, lambda: explain_outliers(m), {})
