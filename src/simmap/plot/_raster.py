"""Quicker ways to the pixels that matplotlib would paint for a map, and to their file.

Cells and ids take them only in the plain case. Anything else is left to matplotlib.
"""

import struct
import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axis import Axis, Tick, XAxis, YAxis
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg, get_hinting_flag
from matplotlib.image import AxesImage
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, FixedLocator
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from simmap.plot._lettering import literal, text_width

PNG_RGBA = 6


def png_file(pixels: NDArray[np.uint8], dpi: float) -> bytes:
    """RGBA rows as PNG. Pillow tries five filters on each row, which takes as long as drawing.

    A map has few colours, so it packs as well with no filter, which a 0 before each row declares.
    """
    height, width = pixels.shape[:2]
    packer, rows = zlib.compressobj(1), pixels.reshape(height, -1)
    packed = b"".join(packer.compress(b"\0" + row.data) for row in rows) + packer.flush()
    per_metre = round(dpi / 0.0254)
    chunks = [
        b"IHDR" + struct.pack(">2I5B", width, height, 8, PNG_RGBA, 0, 0, 0),
        b"pHYs" + struct.pack(">2IB", per_metre, per_metre, 1),
        b"IDAT" + packed,
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


class Cells(AxesImage):
    """Colours its cells and then enlarges them, where matplotlib colours each pixel."""

    def make_image(
        self, renderer: RendererBase, magnification: float = 1.0, unsampled: bool = False
    ) -> Any:
        left, right, bottom, top = self.get_extent()
        box = Bbox([[left, bottom], [right, top]]).transformed(self.get_transform())
        is_plain = self.get_interpolation() == "none" and self.get_alpha() is None
        fills_axes = np.allclose(box.extents, self.axes.bbox.extents)
        x0, y0, x1, y1 = np.round(box.extents).astype(int)
        if unsampled or magnification != 1 or not (is_plain and fills_axes and x0 < x1 and y0 < y1):
            return super().make_image(renderer, magnification, unsampled)
        colours = self.to_rgba(self.get_array()[::-1], bytes=True).view(np.uint32)[..., 0]  # type: ignore[index]
        rows, columns = map(_cell_of_each_pixel, colours.shape, (y1 - y0, x1 - x0))
        pixels = colours.take(columns, axis=1).take(rows, axis=0)
        return pixels[..., None].view(np.uint8), x0, y0, None


def _cell_of_each_pixel(n_cells: int, n_pixels: int) -> NDArray[np.intp]:
    return (2 * np.arange(n_pixels) + 1) * n_cells // (2 * n_pixels)


class Ids:
    """Samples' names, each lettered once for both axes."""

    def __init__(self, names: Sequence[str], size: float) -> None:
        self.names, self.size = names, size
        self.width = max(text_width(name, size) for name in names)
        self._letterings: dict[tuple[str, float], list[NDArray[np.uint8]]] = {}

    def letterings(self, font_file: str, dpi: float) -> list[NDArray[np.uint8]]:
        """Each name's ink, with the middle of its capitals on the middle row."""
        if (font_file, dpi) not in self._letterings:
            font = font_manager.get_font(font_file)
            font.clear()
            font.set_size(self.size, dpi)

            @cache
            def ink_of(name: str) -> tuple[NDArray[np.uint8], int]:
                font.set_text(name, 0, flags=get_hinting_flag())
                font.draw_glyphs_to_bitmap(antialiased=True)
                return np.array(font.get_image()), round(font.get_descent() / 64)

            half_capital, letterings = len(ink_of("H")[0]) // 2, []
            for ink, descent in map(ink_of, self.names):
                below = half_capital + descent
                half = max(below, len(ink) - below)
                letterings.append(np.zeros((2 * half, ink.shape[1]), np.uint8))
                letterings[-1][half + below - len(ink) : half + below] = ink
            self._letterings[font_file, dpi] = letterings
        return self._letterings[font_file, dpi]


class NamingAxis(Axis):
    """An axis that makes a tick for each id only once something asks for its ticks.

    A tick is five artists, and a hundred of them take longer than the rest of a map.
    """

    _ids: Ids | None = None

    def name_ticks(self, ids: Ids) -> None:
        self._naming = FixedLocator(range(len(ids.names))), FixedFormatter(ids.names)
        self.set_major_locator(self._naming[0])
        self.set_major_formatter(self._naming[1])
        self._ids = ids

    def get_major_ticks(self, numticks: int | None = None) -> list[Tick]:
        self._make_ticks()
        return super().get_major_ticks(numticks)

    def set_tick_params(self, *arguments: Any, **style: Any) -> None:
        self._make_ticks()
        super().set_tick_params(*arguments, **style)

    def _make_ticks(self) -> None:
        if self._ids is not None:
            self._ids = None
            literal(*self.get_majorticklabels())

    def _waiting(self, renderer: RendererBase | None) -> Ids | None:
        """The ids, if they have no ticks yet and need none."""
        if self._ids is None or not (self.get_visible() and isinstance(renderer, RendererAgg)):
            return None
        is_ours = (self.get_major_locator(), self.get_major_formatter()) == self._naming
        shows_all = np.ptp(self.get_view_interval()) == len(self._ids.names)
        return self._ids if is_ours and shows_all else None

    def _anchors(self, count: int) -> tuple[Text, NDArray[np.float64]]:
        """The label that all are styled after, and the pixel at which each name ends."""
        model, places = self.majorTicks[0].label1, np.zeros((count, 2))
        places[:, int(isinstance(self, YAxis))] = range(count)
        return model, model.get_transform().transform(places)

    def get_tightbbox(
        self, renderer: RendererBase | None = None, *, for_layout_only: bool = False
    ) -> Bbox | None:
        if (ids := self._waiting(renderer)) is None or self.label.get_text():
            return super().get_tightbbox(renderer, for_layout_only=for_layout_only)
        ends, reach = self._anchors(len(ids.names))[1], ids.width * self.figure.dpi / 72
        outwards = (reach, 0) if isinstance(self, YAxis) else (0, reach)
        return Bbox([ends.min(axis=0) - outwards, ends.max(axis=0)])

    def draw(self, renderer: Any) -> None:
        if (ids := self._waiting(renderer)) is None or self.label.get_text():
            super().draw(renderer)
            return
        model, ends = self._anchors(len(ids.names))
        letterings = ids.letterings(font_manager.findfont(model.get_fontproperties()), renderer.dpi)
        pen = renderer.new_gc()
        pen.set_foreground(model.get_color())
        is_upright = isinstance(self, YAxis)
        for ink, (x, y) in zip(letterings, ends, strict=True):
            half, length = len(ink) // 2, ink.shape[1]
            left, bottom = (x - length, y - half) if is_upright else (x - half, y - length)
            ink = ink if is_upright else np.rot90(ink)
            colours = np.empty((*ink.shape, 4), np.uint8)
            colours[..., :3], colours[..., 3] = np.multiply(pen.get_rgb()[:3], 255), ink[::-1]
            renderer.draw_image(pen, round(left), round(bottom), colours)
        pen.restore()
        self.stale = False


class NamingXAxis(NamingAxis, XAxis):
    pass


class NamingYAxis(NamingAxis, YAxis):
    pass
