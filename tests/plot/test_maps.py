import pickle
import subprocess
import sys
from html import unescape
from io import BytesIO

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.image import imread
from scipy.spatial.distance import cdist

import simmap
from simmap import InputError, plot
from simmap.datasets import LABEL_COLUMNS, synthetic_cohort
from simmap.plot import _lettering as _text
from tests.plot.helpers import assert_legible, awkward_cohort, drawn_texts


def sorted_map(cohort, **options):
    return simmap.similarity_map(cohort, order_by=list(cohort.columns[:3]), **options)


def strip(ax, label):
    (found,) = [image for image in ax.images if image.get_label() == label]
    return np.asarray(found.get_array()).reshape(-1, 4)


def changes(values):
    return np.flatnonzero(np.any(np.reshape(values[1:] != values[:-1], (len(values) - 1, -1)), 1))


def test_cells_ticks_strips_bounds_and_export_share_one_order():
    cohort = synthetic_cohort(30)
    result = sorted_map(cohort, scale="none", metric="euclidean")
    ax = plot.similarity_map(result)

    expected = cohort.sort_values(list(LABEL_COLUMNS), kind="stable")
    X = expected.iloc[:, 3:]
    np.testing.assert_allclose(ax.images[0].get_array(), cdist(X, X), atol=1e-9)
    assert [label.get_text() for label in ax.get_yticklabels()] == list(expected.index)
    assert [label.get_text() for label in ax.get_xticklabels()] == list(expected.index)
    assert list(ax.get_xticks()) == list(ax.get_yticks()) == list(range(30))
    assert list(result.to_frame().index) == list(expected.index)
    assert list(plot.interactive_map(result).data[0].x) == list(expected.index)
    for name in LABEL_COLUMNS:
        for edge in ("top", "left"):
            colours = strip(ax, f"{edge} strip: {name}")
            np.testing.assert_array_equal(changes(colours), changes(expected[name].to_numpy()))
    bounds = {line.get_ydata()[0] for line in ax.lines[::2]}
    assert bounds == set(changes(expected[["sex", "group"]].to_numpy()) + 0.5)


def test_the_saved_picture_is_dark_where_samples_are_alike(tmp_path):
    groups = np.array([1, 0, 1, 1, 0, 1])
    X = np.column_stack([groups, 1 - groups])
    ax = plot.similarity_map(simmap.similarity_map(X, order_by=groups))
    plot.save(ax, tmp_path / "map.png")
    picture = imread(tmp_path / "map.png")[::-1, :, :3]
    for row, column in np.ndindex(6, 6):
        x, y = ax.transData.transform((column, row)).astype(int)
        assert (picture[y, x].mean() < 0.1) == ((row < 2) == (column < 2))
    for sample in range(6):
        x, y = ax.transData.transform((sample, sample)).astype(int)
        # Beside the strips' inner edges, clear of the class names.
        above, beside = picture[int(ax.bbox.y1) + 8, x], picture[y, int(ax.bbox.x0) - 8]
        assert to_hex(above) == to_hex(beside) == ("#0072b2" if sample < 2 else "#e69f00")


@pytest.mark.parametrize("n_samples", [12, 85, 756, 5875])
def test_no_text_overlaps_or_is_cut_off(n_samples, monkeypatch):
    ax = plot.similarity_map(sorted_map(awkward_cohort(n_samples)))
    assert_legible(ax, monkeypatch)
    assert (len(ax.get_yticks()) == n_samples) == (n_samples <= 85)


def test_85_long_ids_and_both_group_names_are_shown_whole(monkeypatch):
    cohort = synthetic_cohort().drop(columns=["sex", "severity"])
    cohort.index = [f"monologue_session_one_{row:08}" for row in range(85)]
    ax = plot.similarity_map(simmap.similarity_map(cohort, order_by="group"))
    shown = {text for text, _ in drawn_texts(ax.figure, monkeypatch)}
    assert {*cohort.index, "control", "patient", "alike", "unlike"} <= shown
    assert min(label.get_fontsize() for label in ax.get_yticklabels()) >= 5


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_a_map_fits_in_the_callers_axes(layout, monkeypatch):
    ax = matplotlib.figure.Figure(layout=layout).subplots()
    result = simmap.similarity_map(synthetic_cohort(12).iloc[:, 1:], order_by=["group", "severity"])
    assert plot.similarity_map(result, ax) is ax
    assert_legible(ax, monkeypatch)


@pytest.mark.parametrize(
    ("draw", "n_panels"),
    [
        (lambda found, ax: plot.similarity_maps([found.map(0), found.map(1)], ax), 2),
        (plot.comparison, 3),
        (lambda found, ax: plot.graded_targets(ax=ax), 4),
        (lambda found, ax: plot.embeddings(found.map(), ax, methods="diffusion"), 1),
    ],
)
def test_several_panels_go_in_the_callers_axes(draw, n_panels, monkeypatch):
    cohort = synthetic_cohort(40)
    found = simmap.search_subsets(cohort.iloc[:, 3:], simmap.targets.classes(cohort["group"]), 2)
    figure = matplotlib.figure.Figure((4.5 * n_panels, 4.5), layout="constrained")
    assert draw(found, figure.subplots(1, n_panels)) is figure
    assert all(ax.has_data() for ax in figure.axes)
    assert_legible(figure, monkeypatch)
    with pytest.raises(InputError, match=f"needs {n_panels} axes; got 5"):
        draw(found, matplotlib.figure.Figure().subplots(5))


@pytest.mark.parametrize(
    "key",
    [
        np.zeros(40),
        np.arange(40) % 2 == 0,
        [f"speaker {row // 2}" for row in range(40)],
        np.arange(40).astype("datetime64[D]"),
        np.r_[np.arange(39), np.inf],
        np.r_[1, np.zeros(39)],
    ],
    ids=["constant", "boolean", "many names", "dates", "infinite", "class of one"],
)
def test_any_kind_of_key_is_legible(key, monkeypatch):
    result = simmap.similarity_map(synthetic_cohort(40).iloc[:, 3:], order_by=np.array(key))
    assert_legible(plot.similarity_map(result), monkeypatch)
    assert len(plot.interactive_map(result).data) == 2


@pytest.mark.parametrize(
    ("name", "values", "is_subject"),
    [
        ("subject#", np.repeat(100 + 3 * np.arange(42), np.arange(42) % 7 + 2), True),
        (None, np.repeat(np.arange(1, 43), 5), True),
        ("updrs", np.random.default_rng(0).binomial(60, 0.5, 210), False),
    ],
)
def test_numbered_subjects_get_bounds_and_scores_a_gradient(name, values, is_subject):
    X = np.random.default_rng(0).random((len(values), 3))
    ax = plot.similarity_map(simmap.similarity_map(X, order_by=pd.Series(values, name=name)))
    colours = np.unique(strip(ax, f"top strip: {name or 'order_by'}"), axis=0)
    assert (len(colours) == 2) == is_subject
    bounds = [line.get_ydata()[0] for line in ax.lines[::2]]
    assert bounds == (list(changes(values) + 0.5) if is_subject else [])


@pytest.mark.parametrize(("n_samples", "are_named"), [(14, True), (300, False)])
def test_all_panels_label_their_rows_the_same_way(n_samples, are_named):
    maps = [sorted_map(synthetic_cohort(n)) for n in (12, n_samples)]
    for ax in plot.similarity_maps(maps).axes:
        assert ax.get_yticklabels()[0].get_text().startswith("S") == are_named


def test_a_big_map_is_drawn_from_block_means():
    norms = np.random.default_rng(0).random(1920)
    result = simmap.similarity_map(norms[:, None], metric="magnitude", scale="none")
    means = np.abs(np.subtract.outer(norms, norms)).reshape(960, 2, 960, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(plot.similarity_map(result).images[0].get_array(), means, atol=1e-9)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_50_000_rows_are_drawn_in_little_memory_and_without_pyplot(tmp_path):
    script = """
import sys, simmap
from simmap.datasets import synthetic_cohort
m = simmap.similarity_map(synthetic_cohort(50_000), order_by=["sex", "group", "severity"])
simmap.plot.save(simmap.plot.similarity_map(m), sys.argv[1])
assert "matplotlib.pyplot" not in sys.modules
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    kilobytes = subprocess.check_output([sys.executable, "-c", script, tmp_path / "big.png"])
    assert int(kilobytes) < 1e6


def test_maps_share_a_scale_unless_told_not_to():
    X = np.array([[0.0], [1], [2]])
    maps = [simmap.similarity_map(X * k, metric="euclidean", scale="none") for k in (1, 10)]

    def limits(figure):
        return [ax.images[0].get_clim() for ax in figure.axes]

    assert limits(plot.similarity_maps(maps)) == [(0, 20), (0, 20)]
    assert limits(plot.similarity_maps(maps, shared_scale=False)) == [(0, 2), (0, 20)]


def test_one_wild_sample_does_not_black_out_the_map_and_the_bar_says_so():
    X = np.r_[np.linspace(0, 1, 400), 1000][:, None]
    image = plot.similarity_map(simmap.similarity_map(X, metric="euclidean", scale="none")).images[
        0
    ]
    assert image.get_clim()[1] <= 1
    assert image.colorbar.extend == "max"


def test_marks_point_at_the_samples_rows_in_the_map():
    result = simmap.similarity_map([[0, 1], [1, 0], [1, 1]], order_by=[3, 1, 2])
    assert list(plot.similarity_map(result, mark=[0]).lines[-1].get_ydata()) == [2]


def test_the_graded_targets_follow_their_formulas(monkeypatch):
    figure = plot.graded_targets([30, 10, 20])
    a, b = np.meshgrid([0, 0.5, 1], [0, 0.5, 1])
    expected = [abs(a - b), 1 - (a + b) / 2, (a + b) / 2, 1 - np.minimum(a, b)]
    np.testing.assert_allclose([ax.images[0].get_array() for ax in figure.axes], expected)
    assert_legible(figure, monkeypatch)


def test_a_class_target_is_sorted_and_a_big_matrix_is_averaged():
    ax = plot.target(simmap.targets.classes(pd.Series(["b", "a", "b"], index=["p", "q", "r"])))
    assert ax.images[0].get_array().tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["q", "p", "r"]

    values = np.random.default_rng(0).random(1920)
    matrix = np.abs(np.subtract.outer(values, values))
    drawn = plot.target(simmap.targets.from_matrix(matrix)).images[0].get_array()
    np.testing.assert_allclose(drawn, matrix.reshape(960, 2, 960, 2).mean(axis=(1, 3)))


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<?xml")]
)
def test_saving_leaves_matplotlib_as_it_was(name, start, tmp_path):
    before = dict(matplotlib.rcParams), pyplot.get_fignums()
    plot.save(plot.similarity_map(sorted_map(awkward_cohort(12))), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert (dict(matplotlib.rcParams), pyplot.get_fignums()) == before


def test_a_figure_shows_in_a_notebook_and_pickles():
    ax = plot.similarity_map(sorted_map(synthetic_cohort(12)))
    picture, shown = pickle.loads(pickle.dumps(ax))._repr_png_()
    assert imread(BytesIO(picture)).shape[1] == pytest.approx(2 * shown["width"], abs=1)


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_a_callers_axes_get_no_more_cells_than_they_have_pixels(layout):
    ax = matplotlib.figure.Figure(dpi=72, layout=layout).subplots()
    plot.similarity_map(sorted_map(synthetic_cohort(756)), ax).figure.draw_without_rendering()
    assert ax.bbox.width / 2 < len(ax.images[0].get_array()) <= ax.bbox.width


def test_characters_that_no_font_has_are_spelled_out(monkeypatch):
    monkeypatch.setattr(_text, "_family_with", lambda letter: None)
    result = simmap.similarity_map(pd.DataFrame([[0, 1], [1, 0]], index=["患1", "者2"]))
    with pytest.warns(UserWarning, match="Noto"):
        ax = plot.similarity_map(result)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["[U+60A3]1", "[U+8005]2"]


def test_the_interactive_map_keeps_repeated_ids_apart_and_markup_as_text():
    X = pd.DataFrame([[0, 1], [1, 0], [1, 1]], index=["<b>a", "<b>a", "c"])
    names = plot.interactive_map(simmap.similarity_map(X)).data[0].x
    assert not any("<" in name for name in names)
    assert [unescape(name) for name in names] == ["<b>a, row 0", "<b>a, row 1", "c, row 2"]


@pytest.mark.parametrize(
    ("keys", "ends"), [(["severity"], {"0", "71"}), (["sex", "severity"], set())]
)
def test_an_interactive_gradient_shows_its_ends_where_they_are_its_range(keys, ends):
    cohort = synthetic_cohort()
    figure = plot.interactive_map(simmap.similarity_map(cohort.iloc[:, 3:], order_by=cohort[keys]))
    assert {each.text for each in figure.layout.annotations if each.text.isdigit()} == ends


def test_a_big_interactive_map_names_its_blocks():
    cells = plot.interactive_map(simmap.similarity_map(synthetic_cohort(1000).iloc[:, 3:])).data[0]
    assert cells.x[1] == "S0003 … S0004"
    assert "mean" in cells.hovertemplate


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: plot.similarity_map(m.values), "not a ndarray"),
        (lambda m: plot.embeddings(m.values), "simmap.similarity_map, not"),
        (plot.comparison, "search_subsets, not a SimilarityMap"),
        (plot.ranking, "search_subsets, not"),
        (plot.recurrence, "search_subsets, not"),
        (plot.search_summary, "search_subsets, not"),
        (plot.error_by_size, "search_subsets, not"),
        (plot.permutations, "permutation_test, not"),
        (plot.stability, "simmap.stability, not"),
        (lambda m: plot.save(m, "map.png"), "simmap.plot"),
        (lambda m: plot.similarity_map(m, cmap="magna"), "colour map"),
        (lambda m: plot.similarity_map(m, vmax=0), "vmax"),
        (lambda m: plot.similarity_map(m, mark=[2]), "marked row"),
        (lambda m: plot.similarity_maps([]), "number of maps"),
        (lambda m: plot.similarity_maps([m, m], titles=["one"]), "2 maps but 1 titles"),
        (lambda m: plot.target([0, 1]), "targets.classes"),
        (lambda m: plot.save(plot.similarity_map(m), "map.doc"), ".png, .pdf, .svg, .tif or"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(simmap.similarity_map([[0, 1], [1, 0]]))
