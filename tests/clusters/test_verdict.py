import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.datasets import load_digits, load_iris

from simmap import analyze_clusters
from simmap.clusters._sample import block_length
from tests.clusters import shapes
from tests.shared_data import data_file

pytestmark = pytest.mark.filterwarnings("ignore::simmap.clusters._analysis.MinimumAtLimitWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def verdict(X, **options):
    return analyze_clusters(X, 2, rng=0, **options).clustered


@pytest.mark.parametrize("shape", shapes.UNCLUSTERED)
def test_data_with_one_peak_is_not_called_clustered(shape):
    for seed, size in enumerate([(200, 39), (600, 2), (1500, 6)]):
        X, options = shapes.draw(shape, seed, *size)
        assert verdict(X, **options) is not True


@pytest.mark.parametrize("oblique", [False, True])
@pytest.mark.parametrize(("apart", "share"), [(4, 0.5), (10, 0.02)])
def test_two_gaussians_are_found(rng, apart, share, oblique):
    X = shapes.two_gaussians(rng, 4000, 12, apart=apart, share=share, oblique=oblique)
    assert verdict(X) is True


@pytest.mark.parametrize(("n_rows", "count"), [(1000, 10), (3000, 20)])
def test_other_clusters_do_not_hide_a_gap_in_many_dimensions(rng, n_rows, count):
    X = shapes.equidistant(rng, n_rows, 39, count=count, apart=7)
    assert analyze_clusters(X, 2, rng=0).n_clusters == count


@pytest.mark.parametrize("n_columns", [1, 3])
def test_rows_on_a_line_are_not_called_clustered(rng, n_columns):
    assert verdict(np.outer(rng.lognormal(size=3000), rng.normal(size=n_columns))) is False


def test_iris_and_digits_are_clustered():
    assert verdict(load_iris().data) is True
    assert verdict(load_digits().data, scale="none") is True


def test_a_small_table_is_said_to_show_only_wide_gaps(rng):
    small, large = (analyze_clusters(shapes.gaussian(rng, n, 3), 5, rng=0) for n in (100, 500))
    assert "only a wide gap" in small.verdict
    assert "only a wide gap" not in large.verdict


@pytest.mark.parametrize("shape", [shapes.moons, shapes.nested_rings])
def test_curved_clusters_are_found(rng, shape):
    assert analyze_clusters(shape(rng, 1000, 2), rng=0).n_clusters == 2


@pytest.mark.parametrize("shape", [shapes.two_arcs, shapes.zigzag, shapes.horseshoe])
def test_the_folds_of_one_curve_are_not_clusters(rng, shape):
    assert sum(verdict(shape(rng, n_rows, 2)) for n_rows in (200, 1200) * 6) <= 1


@pytest.mark.parametrize(
    ("shares", "apart", "n_rows"), [((0.5, 0.5), 5, 80), ((0.5, 0.5), 4, 300), ((0.9, 0.1), 6, 300)]
)
def test_gaps_show_in_tables_of_clinical_size(rng, shares, apart, n_rows):
    tables = (
        shapes.in_a_row(rng, n_rows, d, shares=shares, apart=apart, oblique=oblique)[0]
        for d in (2, 12, 50)
        for oblique in (False, True) * 3
    )
    assert sum(map(verdict, tables)) >= 13


def test_three_groups_in_a_triangle_are_no_bend(rng):
    tables = (shapes.equidistant(rng, 200, 12, count=3, apart=6) for _ in range(6))
    assert sum(analyze_clusters(X, 2, rng=0).n_clusters == 3 for X in tables) >= 5


def test_a_column_that_is_a_sign_in_all_but_a_few_rows_is_taken_for_binary(rng):
    X = shapes.gaussian(rng, 300, 20)
    X[:, 0] = np.round(20 * np.tanh(30 * X[:, 0]), 3)
    assert verdict(X) is False


def test_a_group_on_the_floor_of_a_scale_counts_if_it_stands_apart(rng):
    assert verdict(np.r_[np.zeros(100), rng.normal(30, 5, 100)][:, None]) is True


def test_a_gap_is_found_in_one_column_in_many_and_across_a_thin_direction(rng):
    assert verdict(shapes.two_gaussians(rng, 600, 1, apart=6)) is True
    assert verdict(shapes.two_gaussians(rng, 600, 200, apart=8)) is True
    assert verdict(shapes.two_gaussians(rng, 600, 200, apart=8, oblique=True)) is True


@pytest.mark.parametrize(
    "spoil",
    [
        np.round,
        lambda X: X + 1e12,
        lambda X: X * 1e-100,
        lambda X: X * 1e100,
        lambda X: X.repeat(3, axis=0),
        lambda X: np.vstack([X, [0, 0, 1e9]]),
        lambda X: np.column_stack([X, np.full(len(X), 0.1), np.arange(len(X)) % 500 == 0]),
    ],
    ids=["rounded", "far", "tiny", "huge", "copied", "wild value", "constant and rare columns"],
)
@pytest.mark.parametrize("scale", ["none", "standard"])
def test_awkward_values_change_neither_verdict(rng, spoil, scale):
    assert verdict(spoil(shapes.two_gaussians(rng, 1500, 3, apart=7)), scale=scale) is True
    assert verdict(spoil(shapes.gaussian(rng, 1500, 3)), scale=scale) is False


@pytest.mark.parametrize(
    ("name", "count"),
    [("hepta", 7), ("twodiamonds", 2), ("s1", 15), ("s3", 15), ("a1", 20), ("a3", 50)],
)
def test_public_sets_get_their_true_count(name, count):
    X = np.loadtxt(data_file(f"clustering/{name}.txt"))
    for seed in range(2):
        assert analyze_clusters(X, 2, scale="none", rng=seed).n_clusters == count


def test_golfball_is_not_clustered():
    X = np.loadtxt(data_file("clustering/golfball.arff"), delimiter=",", comments=["%", "@"])
    assert verdict(X[:, :3], scale="none") is False


def test_a_grid_is_recognised_through_noise_in_the_last_digits(rng):
    before = rng.integers(100, size=(5000, 2))
    after = before + np.round(rng.normal(size=before.shape))
    assert verdict(after / 10 - before / 10) is False


def test_repeats_look_clustered_unless_their_subjects_are_named(rng):
    subjects = np.arange(3000) // 50
    X = shapes.gaussian(rng, 60, 2)[subjects] + 0.01 * shapes.gaussian(rng, 3000, 2)
    assert verdict(X) is True
    assert verdict(X, subjects=subjects) is False


@pytest.mark.parametrize("n_subjects", [30, 100])
def test_clusters_of_subjects_are_found(rng, n_subjects):
    subjects = np.arange(5 * n_subjects) // 5
    X = shapes.two_gaussians(rng, n_subjects, 4, apart=9)[subjects]
    X += 0.1 * shapes.gaussian(rng, *X.shape)
    assert analyze_clusters(X, subjects=subjects, rng=0).best.sizes.tolist() == [len(X) / 2] * 2


def test_two_states_within_every_subject_are_found(rng):
    X = shapes.two_gaussians(rng, 1200, 4, apart=5)
    assert verdict(X, subjects=np.arange(1200) % 30) is True


def test_a_level_that_moved_once_is_no_cluster_of_frames(rng):
    X = shapes.two_gaussians(rng, 4000, 12, apart=6)
    assert verdict(X) is True
    assert verdict(X, ordered=True) is False


def test_frames_that_keep_returning_to_two_states_are_clustered(rng):
    X = shapes.gaussian(rng, 6000, 4)
    X[:, 0] += 6 * ((rng.random(6000) < 0.05).cumsum() % 2)
    assert verdict(X, ordered=True) is True


def test_blocks_span_several_half_lives():
    noise = np.random.default_rng(0).normal(size=(50_000, 3))
    half_life = 20
    frames = lfilter([1], [1, -(0.5 ** (1 / half_life))], noise, axis=0)
    assert 4 * half_life <= block_length(frames) <= 7 * half_life
    assert block_length(noise) == 5


@pytest.mark.parametrize(
    ("n_rows", "options", "words"),
    [
        (29, {}, "needs 30 independent rows, and the data has 29"),
        (300, {"subjects": np.arange(300) % 12}, "needs 30 subjects, and the data has 12"),
        (100, {"ordered": True}, "stretches of time"),
    ],
)
def test_too_few_rows_give_no_verdict(rng, n_rows, options, words):
    result = analyze_clusters(shapes.two_gaussians(rng, n_rows, 2, apart=20), 5, **options)
    assert (result.clustered, result.n_clusters) == (None, 1)
    assert words in repr(result)


def test_binary_columns_give_no_verdict(rng):
    result = analyze_clusters(rng.integers(2, size=(2000, 3)), 8, rng=0)
    assert result.clustered is None
    assert "Too coarse" in result.verdict
