"""The manual's recipe for BIOENV, against scikit-bio's port of vegan's."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import simmap

distance = pytest.importorskip("skbio.stats.distance")


@pytest.mark.parametrize("seed", range(3))
def test_each_size_has_bioenvs_subset_and_correlation(seed):
    rng = np.random.default_rng(seed)
    sites = [f"site{n}" for n in range(24)]
    drivers = rng.normal(size=(24, 6))
    species = rng.poisson(np.exp(1 + 0.6 * drivers[:, :3] @ rng.normal(size=(3, 15))))
    # Unequal units and a skewed column, which any other scaling would treat differently.
    drivers[:, 1] = np.exp(2 * drivers[:, 1])
    environment = pd.DataFrame(drivers * [1, 5, 10, 0.1, 2, 3], sites, list("abcdef"))
    distances = distance.DistanceMatrix(pdist(species, "braycurtis"), sites)

    study = simmap.run_study(
        simmap.load_dataset(environment[::-1], matrix=distances),
        sizes=range(1, 7),
        metrics="euclidean",
        loss="spearman",
        scale="standard",
        n_permutations=19,
        n_folds=0,
    )

    expected = distance.bioenv(distances, environment)
    assert [", ".join(each.names[0]) for each in study.searches] == list(expected.index)
    found = [each.correlations[0] for each in study.searches]
    np.testing.assert_allclose(found, expected["correlation"], atol=1e-9)
    assert study.p_value == 1 / 20
