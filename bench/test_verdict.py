"""A whole cluster analysis of wide rows, against the KMeans loop that gives only its curve."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

from bench.timing import race
from simmap import analyze_clusters


@pytest.mark.parametrize("n_groups", [1, 20])
def test_wide_rows(benchmark, n_groups):
    """Rows with a decaying spectrum, as embeddings have, in groups or not."""
    rng = np.random.default_rng(0)
    n_rows = 2000 if benchmark.disabled else 10_000
    X = rng.normal(size=(n_rows, 768)) * np.arange(1, 769) ** -0.3
    X += 0.15 * rng.normal(size=(n_groups, 768))[rng.integers(n_groups, size=n_rows)]
    counts = range(1, 33, 16 if benchmark.disabled else 1)
    peers = {"KMeans loop": lambda: [KMeans(k, n_init=1, random_state=0).fit(X) for k in counts]}
    found = race(benchmark, lambda: analyze_clusters(X, rng=0), peers, rounds=1, peer_rounds=1)
    assert found.clustered == (n_groups > 1)
