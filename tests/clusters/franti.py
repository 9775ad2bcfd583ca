"""The benchmark sets of Fränti and Sieranoja (2018), with their known solutions."""

from functools import cache

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from tests.shared_data import data_file

# What Lloyd's algorithm reaches from the true labels.
BEST_KNOWN_SSE = {
    "s1": 8.91765e12,
    "s3": 1.68896e13,
    "a1": 1.21463e10,
    "a3": 2.89375e10,
    "unbalance": 2.14492e11,
    "dim32": 2.32535e5,
    "birch1": 9.27729e13,
}


@cache
def franti_set(name):
    """The rows and the true centroids."""
    X = np.loadtxt(data_file(f"clustering/{name}.txt"))
    if name == "dim32":
        # It has no file of centroids, but its clusters are far apart.
        labels = fcluster(linkage(X), 16, "maxclust")
        return X, np.array([X[labels == label].mean(axis=0) for label in range(1, 17)])
    return X, np.loadtxt(data_file(f"clustering/{name}-gt.txt"))
