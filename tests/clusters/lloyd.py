"""Lloyd's algorithm as a textbook has it, and data that is hard on a float32 screen."""

import numpy as np


def squared_distances(X, centroids):
    return ((X[:, None] - centroids) ** 2).sum(axis=2)


def lloyd(X, centroids, max_iter):
    """The centroids, labels and SSE. A centroid without rows stays where it is."""
    centroids = np.array(centroids, dtype=float)
    labels = squared_distances(X, centroids).argmin(axis=1)
    for _ in range(max_iter):
        for cluster in np.unique(labels):
            centroids[cluster] = X[labels == cluster].mean(axis=0)
        before, labels = labels, squared_distances(X, centroids).argmin(axis=1)
        if np.array_equal(before, labels):
            break
    return centroids, labels, ((X - centroids[labels]) ** 2).sum()


def _with_wild_value(rng, shape):
    X = rng.normal(size=shape)
    X[rng.integers(shape[0]), 0] = 1e40
    return X


KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "grid with ties": lambda rng, shape: rng.integers(0, 12, shape).astype(float),
    "far from the origin": lambda rng, shape: 1e9 + rng.integers(0, 2**12, shape) / 2**10,
    "tight and far apart": lambda rng, shape: (
        1e5 * rng.integers(0, 3, (shape[0], 1)) + rng.normal(size=shape)
    ),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "mixed units": lambda rng, shape: (
        rng.normal(size=shape) * 10.0 ** rng.integers(-9, 9, shape[1])
    ),
    "tiny": lambda rng, shape: 1e-100 * rng.normal(size=shape),
    "huge": lambda rng, shape: 1e100 * rng.normal(size=shape),
    "a wild value": _with_wild_value,
}
