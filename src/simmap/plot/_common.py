"""What all figures share: their look, their colours, and saving."""

import zlib
from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path
from types import UnionType

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from simmap.errors import InputError
from simmap.files import PathLike, atomic_path, check_output
from simmap.plot._text import fit, literal

FORMATS = (".png", ".pdf", ".svg")
DPI, SCREEN_DPI = 200, 100
SMALL, NORMAL, LARGE = 8.0, 9.0, 10.5

# Okabe and Ito's colours, then some of Paul Tol's: both sets are made for colour-blind readers.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555"),
    *("#882255", "#DDCC77", "#332288", "#44AA99"),
)
BLUE, ACCENT = PALETTE[0], PALETTE[5]
INK, GREY, FAINT = "#222222", "#6B6B6B", "#E3E3E3"


class NotebookFigure(Figure):
    """A figure that shows itself in Jupyter, though pyplot does not know of it."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return _for_notebook(self)


class NotebookAxes(Axes):
    """Axes that show their whole figure in Jupyter."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return _for_notebook(self.figure.figure)


def check_result(result: object, kind: type | UnionType, maker: str) -> None:
    """Refuse to draw anything but what `simmap.<maker>` returns."""
    if not isinstance(result, kind):
        raise InputError(f"This takes the result of simmap.{maker}, not a {type(result).__name__}.")


def tidy(ax: Axes, *, title: str = "", x: str = "", y: str = "") -> None:
    """Give a chart its labels and the look that all of ours have."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(labelsize=SMALL, color=GREY, labelcolor=INK, length=3)
    ax.set_axisbelow(True)
    literal(
        ax.set_title(title, fontsize=LARGE, color=INK, loc="left"),
        ax.set_xlabel(x, fontsize=NORMAL, color=INK),
        ax.set_ylabel(y, fontsize=NORMAL, color=INK),
    )


def name_rows(ax: Axes, names: Sequence[str], width: float = 170) -> None:
    """Label a chart's rows 0, 1, ... from the top, in at most `width` points."""
    ax.set_yticks(range(len(names)), [fit(name, SMALL, width) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    literal(*ax.get_yticklabels())


def rows_height(n_rows: int) -> float:
    """The inches that a chart of so many named rows needs."""
    return 0.3 + 0.2 * n_rows


def round_ticks(at_most: int, *, integer: bool = True) -> MaxNLocator:
    return MaxNLocator(at_most, steps=[1, 2, 5, 10], integer=integer, min_n_ticks=1)


def class_colours(n_classes: int) -> NDArray[np.float64]:
    """One RGBA row a class; the palette repeats after twelve."""
    return to_rgba_array(PALETTE)[np.arange(n_classes) % len(PALETTE)]


def check_figure_path(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a path that `save` could not write. Call it before long work."""
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"Cannot write a figure to {path}: end the name in .png, .pdf or .svg.")
    check_output(path, inputs)


def save(drawing: Figure | Axes, path: PathLike) -> None:
    """Write a figure, or the figure of some axes, as PNG, PDF or SVG. A failure loses no file.

    >>> import simmap, tempfile
    >>> ax = simmap.plot.similarity_map(simmap.similarity_map([[0, 1], [1, 0], [1, 1]]))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(ax, f"{folder}/map.pdf")
    """
    check_result(drawing, Figure | Axes, "plot's functions")
    check_figure_path(path)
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


def screen_width(figure: Figure) -> int:
    """The CSS pixels to show a figure at. A browser blends rows that a lower dpi would drop."""
    return round(SCREEN_DPI * figure.get_figwidth())


def _for_notebook(figure: Figure) -> tuple[bytes, dict[str, int]]:
    return _png(figure), {"width": screen_width(figure)}


def _png(figure: Figure) -> bytes:
    picture = BytesIO()
    # Run-length coding packs a map nearly as tightly as the default does, and much sooner.
    options = {"compress_type": zlib.Z_RLE}
    figure.savefig(picture, format="png", dpi=figure.dpi, pil_kwargs=options)
    return picture.getvalue()
