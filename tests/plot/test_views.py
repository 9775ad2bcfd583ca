import numpy as np
import pytest
from scipy.spatial.distance import cdist

import simmap
from simmap import InputError, plot
from simmap.datasets import synthetic_cohort
from tests.plot.helpers import assert_legible, awkward_cohort


def points_of(ax):
    return np.asarray(ax.collections[0].get_offsets())


def test_every_embedding_shows_two_groups_in_the_maps_colours(monkeypatch):
    pytest.importorskip("sklearn")
    random = np.random.default_rng(0)
    groups = random.permutation(40) < 15
    result = simmap.similarity_map(random.random((40, 5)) + 3 * groups[:, None], order_by=groups)
    strip = plot.similarity_map(result).images[1].get_array()[0]

    figure = plot.embeddings(result)
    assert len(figure.axes) == 4
    for ax in figure.axes:
        is_last_class = (ax.collections[0].get_facecolors() == strip[-1]).all(axis=1)
        nearest = cdist(points_of(ax), points_of(ax)).argsort(axis=1)[:, 1]
        assert is_last_class.sum() == 15
        np.testing.assert_array_equal(is_last_class[nearest], is_last_class)
    assert_legible(figure, monkeypatch)


def test_the_diffusion_map_orders_points_along_a_line():
    line = np.linspace(0, 1, 30)
    result = simmap.similarity_map(np.column_stack([line, 2 * line]), order_by=line)
    (ax,) = plot.embeddings(result, methods="diffusion").axes
    lightness = ax.collections[0].get_facecolors().sum(axis=1)
    assert abs(np.corrcoef(points_of(ax)[:, 0], lightness)[0, 1]) > 0.95


def test_a_sampled_embedding_says_so(monkeypatch):
    cohort = awkward_cohort(756)
    result = simmap.similarity_map(cohort, order_by=list(cohort.columns[:3]))
    figure = plot.embeddings(result, methods=["diffusion"], max_samples=50)
    assert [len(points_of(ax)) for ax in figure.axes] == [50] * 3
    assert "50 of 756" in figure.axes[0].get_title("left")
    assert_legible(figure, monkeypatch)


def test_too_little_to_embed_is_refused():
    with pytest.raises(InputError, match="six distinct"):
        plot.embeddings(simmap.similarity_map([[0, 1], [1, 0]] * 5))


def test_the_bars_count_every_sample(monkeypatch):
    cohort = awkward_cohort(85)
    scores, classes = (plot.label_distribution(cohort.iloc[:, column]) for column in (2, 1))
    assert sum(bar.get_height() for bar in scores.patches) == 85
    assert [bar.get_width() for bar in classes.patches] == [37, 48]
    assert_legible(scores, monkeypatch)
    assert_legible(classes, monkeypatch)


def test_a_column_of_ids_is_no_distribution():
    with pytest.raises(InputError, match="85 classes"):
        plot.label_distribution(synthetic_cohort().index)
