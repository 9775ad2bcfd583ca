"""Getting a figure out: to a file, into a page, or into a notebook."""

import zlib
from base64 import b64encode
from io import BytesIO
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from simmap._core.errors import InputError
from simmap._core.files import FIGURE_SUFFIXES, PathLike, atomic_path
from simmap._core.wording import listed
from simmap.plot._common import DPI, check_result

SCREEN_DPI = 100


class NotebookFigure(Figure):
    """A figure that shows itself in Jupyter, though pyplot does not know of it."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return _for_notebook(self)


class NotebookAxes(Axes):
    """Axes that show their whole figure in Jupyter."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return _for_notebook(self.figure.figure)


def save(drawing: Figure | Axes, path: PathLike) -> None:
    """Write a figure, or the figure of some axes, as PNG, PDF or SVG. A failure loses no file.

    >>> import simmap, tempfile
    >>> ax = simmap.plot.similarity_map(simmap.similarity_map([[0, 1], [1, 0], [1, 1]]))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(ax, f"{folder}/map.pdf")
    """
    check_result(drawing, Figure | Axes, "plot's functions")
    if Path(path).suffix.lower() not in FIGURE_SUFFIXES:
        endings = listed(FIGURE_SUFFIXES, last="or")
        raise InputError(f"Cannot write a figure to {path}: end the name in {endings}.")
    figure = drawing.figure.figure
    with atomic_path(path) as draft:
        if draft.suffix.lower() == ".png":
            draft.write_bytes(_png(figure))
            return
        # Journals refuse matplotlib's default Type 3 fonts, but it embeds the usual fallback fonts
        # for other scripts properly only as those.
        has_fallback = any(len(text.get_fontfamily()) > 1 for text in figure.findobj(Text))
        with matplotlib.rc_context({"pdf.fonttype": 3 if has_fallback else 42}):
            figure.savefig(draft, dpi=figure.dpi)


def img_attributes(drawing: Figure | Axes) -> dict[str, object]:
    """The attributes of an <img> that holds the figure."""
    figure, picture = drawing.figure.figure, BytesIO()
    # As PNG, a few large maps would make the page too big to send by email.
    figure.savefig(picture, format="webp", dpi=DPI, pil_kwargs={"quality": 90, "method": 0})
    source = f"data:image/webp;base64,{b64encode(picture.getvalue()).decode()}"
    return {"src": source, "width": _screen_width(figure)}


def _screen_width(figure: Figure) -> int:
    """The CSS pixels to show a figure at. A browser blends rows that a lower dpi would drop."""
    return round(SCREEN_DPI * figure.get_figwidth())


def _for_notebook(figure: Figure) -> tuple[bytes, dict[str, int]]:
    return _png(figure), {"width": _screen_width(figure)}


def _png(figure: Figure) -> bytes:
    picture = BytesIO()
    # Run-length coding packs a map nearly as tightly as the default does, and much sooner.
    options = {"compress_type": zlib.Z_RLE}
    figure.savefig(picture, format="png", dpi=figure.dpi, pil_kwargs=options)
    return picture.getvalue()
