import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import calinski_harabasz_score
from threadpoolctl import threadpool_limits

from simmap import InputError, analyze_clusters, centroid_index, load_result
from simmap.clusters._analysis import MinimumAtLimitWarning
from tests.clusters import shapes

X, CENTRES = shapes.three_blobs()


def test_the_curves_follow_their_definitions():
    result = analyze_clusters(X, 8, rng=0)
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    assert result.counts.tolist() == list(range(1, 9))
    assert np.isnan([result.f_ratio[0], result.wb_index[0]]).all()
    for count in range(2, 9):
        labels = result.solution(count).labels
        means = pd.DataFrame(scaled).groupby(labels).transform("mean").to_numpy()
        within, between = ((scaled - means) ** 2).sum(), (means**2).sum()
        found = result.to_frame().loc[count]
        assert found.sse == pytest.approx(within, rel=1e-2)
        assert found.wb_index == pytest.approx(count * within / between, rel=1e-2)
        assert found.f_ratio == pytest.approx(1 / calinski_harabasz_score(scaled, labels), rel=1e-2)


@pytest.mark.parametrize("scale", ["standard", "unit", "symmetric", "centered", "none"])
def test_the_chosen_centroids_are_in_the_units_of_the_table(scale):
    table = pd.DataFrame(X, columns=list("abc")).assign(flat=7.5).rename(index="r{}".format)
    result = analyze_clusters(table, 10, scale=scale, rng=0)
    assert (result.clustered, result.n_clusters, result.minimum_at_limit) == (True, 3, False)
    assert result.centroids == pytest.approx(table.groupby(result.labels).mean().to_numpy())
    assert centroid_index(result.centroids[:, :3], CENTRES) == 0
    assert result.best.to_series().index.equals(table.index)


def test_the_minimum_is_not_the_count_when_there_is_no_gap():
    result = analyze_clusters(np.random.default_rng(0).random((1000, 2)), 30, rng=0)
    assert result.minimum > 2
    assert (result.clustered, result.n_clusters, result.gap.p_value) == (False, 1, None)
    assert not result.labels.any()


def test_a_curve_that_ends_short_of_the_clusters_is_announced():
    with pytest.warns(MinimumAtLimitWarning, match="raise max_clusters"):
        result = analyze_clusters(X, 2, rng=0)
    assert (result.minimum_at_limit, result.n_clusters) == (True, 3)
    assert result.gap == analyze_clusters(X, 12, rng=0).gap


def test_the_minimum_is_sought_up_to_a_fifth_of_the_rows():
    rows = shapes.three_blobs(20)[0]
    result = analyze_clusters(rows.repeat(2, axis=0), 60, rng=0)
    assert np.nanargmin(result.f_ratio) == 59
    assert result.minimum <= 24
    assert np.isnan(analyze_clusters(rows, 60, rng=0).f_ratio[-1])


def test_a_seed_gives_one_result_on_any_thread_count():
    rows = np.round(shapes.two_gaussians(np.random.default_rng(0), 9000, 6, apart=5) * 3)
    results = []
    for n_threads in (1, 2, 4):
        with threadpool_limits(n_threads):
            results.append(analyze_clusters(rows, 12, rng=5, n_threads=n_threads))
    for result in results:
        assert result.clustered
        assert result.gap == results[0].gap
        assert np.array_equal(result.sse, results[0].sse)
        assert np.array_equal(result.centroids, results[0].centroids)
        assert np.array_equal(result.labels, results[0].labels)


def test_the_recorded_settings_repeat_an_unseeded_run():
    result = analyze_clusters(X, 8)
    again = analyze_clusters(X, **result.settings)
    assert np.array_equal(again.sse, result.sse)
    assert again.gap == result.gap


def test_a_result_is_its_own_and_survives_pickling():
    rows = X.copy()
    result = analyze_clusters(rows, 6, scale="none", rng=0)
    rows[:] = 0
    assert result.best.sizes.tolist() == [100, 100, 100]
    assert not any(each.flags.writeable for each in (result.f_ratio, result.labels, result.sse))
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_a_saved_result_opens_as_it_was(tmp_path):
    result = analyze_clusters(pd.DataFrame(X, columns=list("abc")).rename(index="r{}".format))
    result.save(tmp_path / "clusters.json")
    opened = load_result(tmp_path / "clusters.json")
    assert (str(opened), opened.settings) == (str(result), result.settings)
    assert opened.best.to_series().equals(result.best.to_series())
    assert np.array_equal(opened.centroids, result.centroids)


def test_progress_reaches_the_last_count():
    calls = []
    analyze_clusters(X, 6, rng=0, progress=lambda *call: calls.append(call))
    assert calls[-1] == (6, 6)


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ([[0], [0], [1], [1]], {"max_clusters": 3}, "only 2 distinct points"),
        ([[0, 1], [np.nan, 2], [3, 4]], {"max_clusters": 2}, "'x0' has no value .* row 1"),
        (X, {"max_clusters": 1}, "max_clusters must be a whole number of at least 2"),
        (X, {"max_clusters": 4, "scale": "z"}, "scale must be one of"),
        (X, {"max_clusters": 4, "subjects": [1, 2]}, "300 rows in X but 2"),
    ],
)
def test_bad_input_is_named(rows, options, words):
    with pytest.raises(InputError, match=words):
        analyze_clusters(rows, **options)
