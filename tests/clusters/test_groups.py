import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from simmap import analyze_clusters
from tests.clusters import shapes
from tests.clusters.suite import benchmark_sets, score

pytestmark = pytest.mark.filterwarnings("ignore:The F-ratio curve ends")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_labels_follow_the_gap_and_not_the_variance(rng):
    X, groups = shapes.one_column_among_correlated(rng, 300)
    table = pd.DataFrame(X).rename(columns={0: "F0"})
    results = [analyze_clusters(table, most, rng=0) for most in (2, 5, 40)]
    for result in results:
        assert adjusted_rand_score(groups, result.labels) == 1
        assert np.array_equal(result.labels, results[0].labels)
        assert result.verdict.endswith("The gap between clusters 0 and 1 lies along 'F0'.")
    assert adjusted_rand_score(groups, results[0].solution(2).labels) < 0.1


def test_an_oblique_gap_has_a_direction_in_the_units_of_the_table(rng):
    groups = np.arange(400) % 2
    X = rng.normal(size=(400, 5)) + np.outer(groups, [4, -4, 0, 0, 0])
    X *= [1, 1000, 1, 1e-3, 1]
    result = analyze_clusters(X, rng=0)
    (gap,) = result.gaps
    assert sorted(gap.features) == ["x0", "x1"]
    assert abs(np.corrcoef(X @ gap.direction, X[:, 0] - X[:, 1] / 1000)[0, 1]) > 0.99
    assert adjusted_rand_score(groups, result.labels) > 0.95


def test_rings_are_told_apart_and_their_gap_is_called_curved(rng):
    X = shapes.nested_rings(rng, 800, 3)[:, ::-1]
    result = analyze_clusters(X, scale="none", rng=0)
    assert adjusted_rand_score(np.linalg.norm(X, axis=1) > 0.7, result.labels) == 1
    (gap,) = result.gaps
    assert (gap.direction, sorted(gap.columns)) == (None, [1, 2])
    assert "curved" in str(gap)


def test_clusters_are_numbered_by_size_and_every_one_borders_a_gap(rng):
    X, _ = shapes.in_a_row(rng, 1000, 4, shares=(0.1, 0.4, 0.2, 0.3), apart=12)
    result = analyze_clusters(X, rng=0)
    assert result.best.sizes.tolist() == [400, 300, 200, 100]
    assert {gap.clusters for gap in result.gaps} == {(0, 3), (0, 2), (1, 2)}
    deviations = result.features.values - pd.DataFrame(result.features.values).groupby(
        result.labels
    ).transform("mean")
    assert result.best.sse == pytest.approx((deviations**2).sum().sum())


def test_equal_rows_share_a_label(rng):
    X = np.round(shapes.two_gaussians(rng, 2000, 2, apart=4.5))
    labels = pd.Series(analyze_clusters(X, rng=0).labels)
    assert labels.nunique() == 2
    assert labels.groupby(list(X.T)).nunique().max() == 1


def test_the_benchmark_suite_is_labelled_well():
    sets = benchmark_sets().values()
    scores = [score(analyze_clusters(X, 2, rng=0).labels, references) for X, references in sets]
    index, right_counts = np.mean(scores, axis=0)
    assert index >= 0.62
    assert right_counts >= 0.45
