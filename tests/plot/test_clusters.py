import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from simmap import InputError, analyze_clusters, plot
from simmap.plot._cluster_figures import curve_and_view
from tests.clusters.shapes import nested_rings, three_blobs, two_gaussians
from tests.plot.helpers import assert_legible

X = three_blobs()[0]
CLUSTERED = analyze_clusters(X, 12, rng=0)
NOISE = analyze_clusters(np.random.default_rng(0).normal(size=(300, 1)), 12, rng=0)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("index", ["f_ratio", "wb_index"])
def test_each_run_has_a_curve_and_only_a_clustered_one_a_ring(index, monkeypatch):
    ax = plot.f_ratio({r"_$\odd{$": CLUSTERED, "noise": NOISE}, index=index)
    first, ring, second = ax.lines
    np.testing.assert_array_equal(first.get_ydata(), getattr(CLUSTERED, index))
    np.testing.assert_array_equal(second.get_ydata(), getattr(NOISE, index))
    assert ring.get_xydata().tolist() == [[3, getattr(CLUSTERED, index)[2]]]
    assert legend(ax) == [r"_$\odd{$: 3 clusters", "noise: not clustered"]
    assert_legible(ax, monkeypatch)


def test_a_second_call_adds_to_the_axes_in_another_colour():
    ax = plot.f_ratio(CLUSTERED, plot.f_ratio(NOISE))
    assert legend(ax) == ["not clustered", "3 clusters"]
    assert ax.lines[0].get_color() != ax.lines[1].get_color()


@pytest.mark.parametrize("results", [[], X, [CLUSTERED, None]])
def test_other_things_than_analyses_are_refused(results):
    with pytest.raises(InputError):
        plot.f_ratio(results)


def test_the_view_is_the_pca_of_the_scaled_rows():
    ax = plot.cluster_view(CLUSTERED)
    pca = PCA(2)
    expected = pca.fit_transform((X - X.mean(axis=0)) / X.std(axis=0))
    rows, centroids = ax.collections
    assert np.sort(np.abs(rows.get_offsets().data), 0) == pytest.approx(np.sort(abs(expected), 0))
    assert f"{pca.explained_variance_ratio_[0]:.0%}" in ax.get_xlabel()
    assert f"{pca.explained_variance_ratio_[1]:.0%}" in ax.get_ylabel()
    assert len(np.unique(rows.get_facecolors(), axis=0)) == len(centroids.get_offsets()) == 3


def test_a_count_that_was_asked_for_is_not_shown_as_a_finding():
    assert plot.cluster_view(NOISE, n_clusters=4).get_title("right") == "divided into 4"


@pytest.mark.parametrize("result", [CLUSTERED, NOISE])
def test_both_panels_together_are_legible(result, monkeypatch):
    assert_legible(curve_and_view(result, gaps=True), monkeypatch)


def test_a_straight_gap_is_a_histogram_in_the_features_units(monkeypatch):
    rows = 100 + two_gaussians(np.random.default_rng(0), 200, 3, apart=12, share=0.3)
    figure = plot.cluster_gaps(
        analyze_clusters(pd.DataFrame(rows, columns=["$F_0$", "b", "c"]), rng=0)
    )
    (ax,) = figure.axes
    large, small = ax.containers
    assert (large.datavalues.sum(), small.datavalues.sum(), ax.get_xlabel()) == (140, 60, "$F_0$")
    assert all(bar.get_x() > 105 for bar in small if bar.get_height())
    assert_legible(figure, monkeypatch)


def test_a_curved_gap_is_drawn_in_two_features():
    rows = nested_rings(np.random.default_rng(0), 600, 2)
    (ax,) = plot.cluster_gaps(analyze_clusters(rows, rng=0)).axes
    assert np.sort(ax.collections[0].get_offsets().data, None) == pytest.approx(np.sort(rows, None))


def test_without_clusters_there_is_no_gap_to_draw():
    with pytest.raises(InputError, match="Not clustered"):
        plot.cluster_gaps(NOISE)
