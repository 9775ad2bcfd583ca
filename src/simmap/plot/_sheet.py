"""A figure that grows round its panels, so that long names cannot overlap or be cut off."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.typing import NDArray

from simmap._core.errors import InputError
from simmap.plot._common import DPI
from simmap.plot._output import NotebookFigure
from simmap.plot._raster import NamingXAxis, NamingYAxis

Size = tuple[float, float]
SeveralAxes = Axes | Sequence[Axes] | NDArray[Any]

MARGIN, GAP = 0.12, 0.3
# Letters snap to pixels, so a long name can be this much longer at another resolution.
SLACK = 1.06


class Panel(Axes):
    """Axes on a sheet, which makes room for a title or label that the caller adds."""

    figure: NotebookFigure
    _title_place: dict[str, Any] | None = None

    def __init__(self, *arguments: Any, sheet: "Sheet", **options: Any) -> None:
        self._sheet = sheet
        super().__init__(*arguments, **options)

    def _init_axis(self) -> None:
        self.xaxis, self.yaxis = NamingXAxis(self), NamingYAxis(self)
        for name, spine in self.spines.items():
            spine.register_axis(self.xaxis if name in ("top", "bottom") else self.yaxis)

    def set_title(self, label: str, *arguments: Any, **style: Any) -> Text:
        """The caller's title takes the place of ours, clear of any strips."""
        if not self._sheet.is_finished:
            self._title_place = {name: style[name] for name in ("y", "pad", "va") if name in style}
            return super().set_title(label, *arguments, **style)
        super().set_title("", loc="left")
        title = super().set_title(label, *arguments, **(self._title_place or {}) | style)
        self._sheet.refit()
        return title

    def set_xlabel(self, *arguments: Any, **style: Any) -> Text:
        label = super().set_xlabel(*arguments, **style)
        self._sheet.refit()
        return label

    def set_ylabel(self, *arguments: Any, **style: Any) -> Text:
        label = super().set_ylabel(*arguments, **style)
        self._sheet.refit()
        return label

    def _ipython_display_(self) -> None:
        self.figure._ipython_display_()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.figure._repr_png_()


class Sheet:
    """Rows of panels, each of a fixed size in inches. Call `finish` once they are drawn."""

    def __init__(self) -> None:
        self.figure = NotebookFigure(figsize=(10, 10), dpi=DPI, facecolor="white")
        self.figure.set_layout_engine("none")
        FigureCanvasAgg(self.figure)
        self._rows: list[list[tuple[Axes, Size]]] = []
        self._fitted_size: list[float] | None = None

    def row(self, *sizes: Size) -> list[Axes]:
        """Add a row with a panel of each size."""
        panels = [
            self.figure.add_axes((0, 0, width / 10, height / 10), axes_class=Panel, sheet=self)
            for width, height in sizes
        ]
        if panels:
            self._rows.append(list(zip(panels, sizes, strict=True)))
        return panels

    def grid(self, count: int, size: Size, per_row: int) -> list[Axes]:
        """Add `count` panels of one size, in as many rows as they need."""
        lengths = [min(per_row, count - start) for start in range(0, count, per_row)]
        return [panel for length in lengths for panel in self.row(*[size] * length)]

    @property
    def is_finished(self) -> bool:
        return self._fitted_size is not None

    def finish(self) -> Figure:
        self._fit()
        self.figure.show_after_cell()
        return self.figure

    def refit(self) -> None:
        """Make room for later labels, unless the caller has chosen a size."""
        if self._fitted_size == self.figure.get_size_inches().tolist():
            self._fit()

    def _fit(self) -> None:
        """Place each panel clear of its neighbours' labels, and fit the figure to them."""
        ruler = RendererAgg(1, 1, self.figure.dpi)
        reach = {ax: self._reach(ax, ruler) for row in self._rows for ax, _ in row}
        # Rows that begin with panels of one width line up in columns.
        columns: dict[tuple[float, int], NDArray[np.float64]] = defaultdict(lambda: np.zeros(4))
        for row in self._rows:
            for position, (ax, _) in enumerate(row):
                column = columns[row[0][1][0], position]
                np.maximum(column, reach[ax], out=column)

        corners, width, y = {}, 0.0, MARGIN
        for row in self._rows:
            x = MARGIN
            y += max(reach[ax][2] for ax, _ in row)
            for position, (ax, _) in enumerate(row):
                left, right = columns[row[0][1][0], position][:2]
                corners[ax] = x + left, y
                x += left + right + GAP
            y += max(reach[ax][3] for ax, _ in row) + GAP
            width = max(width, x - GAP + MARGIN)
        height = y - GAP + MARGIN

        width, height = self._whole_pixels(width), self._whole_pixels(height)
        self.figure.set_size_inches(width, height)
        for row in self._rows:
            for ax, (across, down) in row:
                x, y = map(self._whole_pixels, corners[ax])
                ax.set_position((x / width, 1 - (y + down) / height, across / width, down / height))
        self._fitted_size = [width, height]

    def _reach(self, ax: Axes, ruler: RendererAgg) -> NDArray[np.float64]:
        """Inches that a panel and its labels take left, right, up and down from its top left."""
        box, outer = ax.bbox, ax.get_tightbbox(ruler) or ax.bbox
        labels = [box.x0 - outer.x0, outer.x1 - box.x1, outer.y1 - box.y1, box.y0 - outer.y0]
        return (SLACK * np.array(labels) + [0, box.width, 0, box.height]) / self.figure.dpi

    def _whole_pixels(self, inches: float) -> float:
        return round(inches * self.figure.dpi) / self.figure.dpi


@contextmanager
def panels(ax: SeveralAxes | None, count: int, size: Size, per_row: int) -> Iterator[list[Axes]]:
    """The caller's axes, or new ones of `size` inches whose figure fits what the block draws."""
    if ax is None:
        sheet = Sheet()
        yield sheet.grid(count, size, per_row)
        sheet.finish()
        return
    given = list(np.array(ax, dtype=object).flat)
    if not all(isinstance(each, Axes) for each in given):
        raise InputError(f"ax must be matplotlib axes, not a {type(ax).__name__}.")
    if len(given) != count:
        raise InputError(f"This figure needs {count} axes; got {len(given)}.")
    yield given


@contextmanager
def panel(ax: Axes | None, size: Size) -> Iterator[Axes]:
    """`panels`, for a figure that has one."""
    with panels(ax, 1, size, per_row=1) as (only,):
        yield only
