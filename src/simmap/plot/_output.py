"""Getting a figure out: to a file, into a page, or into a notebook."""

import sys
from base64 import b64encode
from io import BytesIO
from pathlib import Path
from threading import Lock
from types import SimpleNamespace
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.typing import NDArray
from PIL import Image

from simmap._core.errors import InputError, check_count
from simmap._core.files import FIGURE_SUFFIXES, PathLike, atomic_path
from simmap._core.wording import listed
from simmap.plot._common import DPI, check_result
from simmap.plot._raster import png_file

SCREEN_DPI = 100
# Journals ask for 300 to 600. At twice the usual, each cell still has whole pixels.
TIFF_DPI = 2 * DPI
MOST_DPI = 1200
# Saving changes a figure for a moment, and for a PDF one of matplotlib's settings too.
_SAVING = Lock()


class NotebookFigure(Figure):
    """A figure that a notebook shows when the cell that drew it ends, though pyplot has none."""

    _is_shown = False

    def show_after_cell(self) -> None:
        ipython = sys.modules.get("IPython")
        shell = ipython and ipython.get_ipython()
        if not shell or "image/png" not in shell.display_formatter.active_types:
            return

        def show() -> None:
            shell.events.unregister("post_execute", show)
            if not self._is_shown:
                self._ipython_display_()

        shell.events.register("post_execute", show)

    def _ipython_display_(self) -> None:
        picture, size = self._repr_png_()
        shown = {"image/png": b64encode(picture).decode(), "text/plain": repr(self)}
        sys.modules["IPython.display"].publish_display_data(shown, {"image/png": size})

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        self._is_shown = True
        return _png(self, self.dpi), {"width": _screen_width(self)}


def save(drawing: Figure | Axes, path: PathLike, *, dpi: int | None = None) -> None:
    """Write a figure, or the figure of some axes, as PNG, TIFF, PDF or SVG, all or nothing.

    A TIFF is as journals ask: RGB, LZW-compressed, and by default 400 dots an inch. Otherwise
    `dpi` is by default the figure's own.

    >>> import simmap, tempfile
    >>> ax = simmap.plot.similarity_map(simmap.similarity_map([[0, 1], [1, 0], [1, 1]]))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(ax, f"{folder}/map.pdf")
    """
    check_result(drawing, Figure | Axes, "plot's functions")
    suffix, figure = Path(path).suffix.lower(), drawing.figure.figure
    if suffix not in FIGURE_SUFFIXES:
        endings = listed(FIGURE_SUFFIXES, last="or")
        raise InputError(f"Cannot write a figure to {path}: end the name in {endings}.")
    encode = {".png": _png, ".pdf": _pdf, ".svg": _svg}.get(suffix, _tiff)
    usual = max(figure.dpi, TIFF_DPI) if encode is _tiff else figure.dpi
    resolution = usual if dpi is None else check_count("dpi", dpi, 10, MOST_DPI)
    with atomic_path(path) as draft:
        draft.write_bytes(encode(figure, resolution))


def img_attributes(drawing: Figure | Axes) -> dict[str, object]:
    """The attributes of an <img> that holds the figure, which a notebook then does not show."""
    figure = drawing.figure.figure
    figure._is_shown = True  # type: ignore[attr-defined]
    # As PNG, a few large maps would make the page too big to send by email.
    picture = _encoded(figure, "webp", DPI, pil_kwargs={"quality": 90, "method": 0})
    source = f"data:image/webp;base64,{b64encode(picture).decode()}"
    return {"src": source, "width": _screen_width(figure)}


def _screen_width(figure: Figure) -> int:
    """The CSS pixels to show a figure at. A browser blends rows that a lower dpi would drop."""
    return round(SCREEN_DPI * figure.get_figwidth())


def _encoded(figure: Figure, kind: str, dpi: float, **options: Any) -> bytes:
    picture = BytesIO()
    with _SAVING:
        figure.savefig(picture, format=kind, dpi=dpi, **options)
    return picture.getvalue()


def _pixels(figure: Figure, dpi: float, **options: Any) -> NDArray[np.uint8]:
    """Rows x columns x RGBA, which the next drawing overwrites. In a file they have no shape."""
    written: list[NDArray[np.uint8]] = []
    sink: Any = SimpleNamespace(write=lambda pixels: written.append(np.asarray(pixels)), seek=None)
    figure.savefig(sink, format="rgba", dpi=dpi, **options)
    return written[0]


def _png(figure: Figure, dpi: float) -> bytes:
    with _SAVING:
        return png_file(_pixels(figure, dpi), dpi)


def _svg(figure: Figure, dpi: float) -> bytes:
    return _encoded(figure, "svg", dpi)


def _tiff(figure: Figure, dpi: float) -> bytes:
    flat = BytesIO()
    with _SAVING:
        opaque = Image.fromarray(_pixels(figure, dpi, facecolor="white")).convert("RGB")
    opaque.save(flat, "tiff", compression="tiff_lzw", dpi=(dpi, dpi))
    return flat.getvalue()


def _pdf(figure: Figure, dpi: float) -> bytes:
    # Journals refuse matplotlib's default Type 3 fonts, but it embeds the usual fallback fonts
    # for other scripts properly only as those.
    picture, settings = BytesIO(), matplotlib.rcParams
    with _SAVING:
        has_fallback = any(len(text.get_fontfamily()) > 1 for text in figure.findobj(Text))
        # Not `rc_context`, which would also undo what other threads set meanwhile.
        before, settings["pdf.fonttype"] = settings["pdf.fonttype"], 3 if has_fallback else 42
        try:
            figure.savefig(picture, format="pdf", dpi=dpi)
        finally:
            settings["pdf.fonttype"] = before
    return picture.getvalue()
