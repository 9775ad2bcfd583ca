"""Files, threads and notebooks; and the quick raster paths against matplotlib's own."""

from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import matplotlib
import numpy as np
import pytest
from matplotlib.image import AxesImage
from PIL import Image

import simmap
from simmap import plot
from simmap.datasets import synthetic_cohort
from simmap.plot._raster import Cells
from tests.plot.helpers import assert_legible, drawn_texts


def small_map(n_samples=12):
    return simmap.similarity_map(synthetic_cohort(n_samples).iloc[:, 1:], order_by="group")


def pixels(figure):
    figure.canvas.draw()
    return np.array(figure.canvas.buffer_rgba())


def test_a_png_holds_what_matplotlib_would_write(tmp_path):
    figure, plain = plot.similarity_map(small_map()).figure, BytesIO()
    plot.save(figure, tmp_path / "map.png", dpi=150)
    figure.savefig(plain, dpi=150)
    with Image.open(tmp_path / "map.png") as ours, Image.open(plain) as theirs:
        np.testing.assert_array_equal(ours, theirs)
        assert ours.info["dpi"] == theirs.info["dpi"]


def test_a_tiff_is_as_journals_ask(tmp_path):
    ax = plot.similarity_map(small_map())
    plot.save(ax, tmp_path / "map.TIF")
    with Image.open(tmp_path / "map.TIF") as tiff:
        assert (tiff.format, tiff.mode, tiff.info["compression"]) == ("TIFF", "RGB", "tiff_lzw")
        assert tiff.info["dpi"] == (400, 400)
        assert tiff.width == pytest.approx(400 * ax.figure.get_figwidth(), abs=1)


def test_cells_are_painted_as_matplotlib_paints_them(monkeypatch):
    figure = plot.similarity_map(small_map(37)).figure
    quick = pixels(figure)
    monkeypatch.setattr(Cells, "make_image", AxesImage.make_image)
    np.testing.assert_array_equal(quick, pixels(figure))


def test_ids_are_lettered_where_their_ticks_would_be():
    table = synthetic_cohort(9).iloc[:, 3:]
    table.index = ["a", "Wide_name_y", "$x_1$", "S01", "gjp", "Ærø", "1", "Пациент 7", "a.b"]
    ax = plot.similarity_map(simmap.similarity_map(table))
    quick = pixels(ax.figure)[::-1, :, 0] < 160
    assert len(ax.yaxis.majorTicks) < 9
    labels = [*ax.get_xticklabels(), *ax.get_yticklabels()]
    plain = pixels(ax.figure)[::-1, :, 0] < 160
    assert [label.get_text() for label in labels] == 2 * list(table.index)
    for label in labels:
        x0, y0, x1, y1 = label.get_window_extent().padded(6).extents.astype(int)
        ours, theirs = (np.argwhere(ink[y0:y1, x0:x1]) for ink in (quick, plain))
        assert len(ours) == pytest.approx(len(theirs), rel=0.25)
        np.testing.assert_allclose(ours.mean(axis=0), theirs.mean(axis=0), atol=5)


def test_figures_saved_from_several_threads_leave_the_settings_alone(tmp_path):
    before = dict(matplotlib.rcParams)

    def draw(number):
        plot.save(plot.similarity_map(small_map(8)), tmp_path / f"{number}.pdf")
        return (tmp_path / f"{number}.pdf").read_bytes()

    with ThreadPoolExecutor(4) as threads:
        files = list(threads.map(draw, range(4)))
    assert dict(matplotlib.rcParams) == before
    assert all(b"/CIDFontType2" in file and b"/Type3" not in file for file in files)


def test_the_callers_title_and_labels_get_room(monkeypatch):
    ax = plot.similarity_map(small_map())
    ax.set_title("Mine,\nin\nthree lines")
    assert_legible(ax, monkeypatch)
    assert "Cosine map" not in {text for text, _ in drawn_texts(ax.figure, monkeypatch)}
    ax = plot.label_distribution([1, 2, 2])
    ax.set(title="Mine", ylabel="Two\nlines")
    assert_legible(ax, monkeypatch)


@pytest.fixture(scope="module")
def n_pictures(tmp_path_factory):
    """Runs a notebook's cell, and counts the pictures that it shows."""
    shells = pytest.importorskip("IPython.core.interactiveshell")
    from IPython.utils.capture import capture_output

    shell = shells.InteractiveShell.instance(ipython_dir=str(tmp_path_factory.mktemp("ipython")))
    shell.user_ns |= {"plot": plot, "m": small_map(8)}

    def run(cell):
        with capture_output() as shown:
            shell.run_cell(cell).raise_error()
        return sum("image/png" in output.data for output in shown.outputs)

    yield run
    shells.InteractiveShell.clear_instance()


@pytest.mark.parametrize(
    ("cell", "count"),
    [
        ("plot.similarity_map(m)", 1),
        ("for _ in range(2):\n    plot.similarity_maps([m])", 2),
        ("ax = plot.similarity_map(m)\nax.set_title('Mine')", 1),
        ("1 + 1", 0),
    ],
)
def test_a_notebook_shows_each_figure_once(cell, count, n_pictures):
    assert n_pictures(cell) == count
