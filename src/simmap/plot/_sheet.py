"""A figure that grows round its panels, so that long names cannot overlap or be cut off."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

from simmap._core.errors import InputError
from simmap.plot._common import DPI
from simmap.plot._output import NotebookAxes, NotebookFigure

Size = tuple[float, float]
SeveralAxes = Axes | Sequence[Axes] | NDArray[Any]

MARGIN, GAP = 0.12, 0.3
# Letters snap to pixels, so a long name can be this much longer at another resolution.
SLACK = 1.06


class Sheet:
    """Rows of panels, each of a fixed size in inches. Call `finish` once they are drawn."""

    def __init__(self) -> None:
        self.figure = NotebookFigure(figsize=(10, 10), dpi=DPI, facecolor="white")
        self.figure.set_layout_engine("none")
        FigureCanvasAgg(self.figure)
        self._rows: list[list[tuple[Axes, Size]]] = []

    def row(self, *sizes: Size) -> list[Axes]:
        """Add a row with a panel of each size."""
        panels = [
            self.figure.add_axes((0, 0, width / 10, height / 10), axes_class=NotebookAxes)
            for width, height in sizes
        ]
        self._rows.append(list(zip(panels, sizes, strict=True)))
        return panels

    def grid(self, count: int, size: Size, per_row: int) -> list[Axes]:
        """Add `count` panels of one size, in as many rows as they need."""
        lengths = [min(per_row, count - start) for start in range(0, count, per_row)]
        return [panel for length in lengths for panel in self.row(*[size] * length)]

    def finish(self) -> Figure:
        """Place each panel clear of its neighbours' labels, and fit the figure to them."""
        reach = {ax: self._reach(ax) for row in self._rows for ax, _ in row}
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
        return self.figure

    def _reach(self, ax: Axes) -> NDArray[np.float64]:
        """Inches that a panel and its labels take left, right, up and down from its top left."""
        box, outer = ax.bbox, ax.get_tightbbox() or ax.bbox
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
