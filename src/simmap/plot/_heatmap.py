"""One square panel: the cells, strips for the sort keys, bounds, ids and a colour bar.

Everything round the square is placed in points from its edges, so any layout can move it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.ticker import FuncFormatter
from matplotlib.transforms import (
    Affine2D,
    BlendedAffine2D,
    ScaledTranslation,
    Transform,
    offset_copy,
)
from numpy.typing import NDArray

from simmap.plot._common import ACCENT, DPI, GREY, INK, LARGE, SMALL, round_ticks
from simmap.plot._keys import Key, class_bounds, draw_legend
from simmap.plot._lettering import (
    LINE_PITCH,
    literal,
    needs_fallback,
    shown,
    text_height,
    text_width,
    wrap,
)
from simmap.plot._raster import Cells, Ids, NamingAxis

STRIP, STRIP_GAP = 13.0, 2.0
SMALLEST_ID, WIDE_ID = 5.0, 150.0
BOUND_COLOUR = "#4DD9FF"


@dataclass(frozen=True)
class ColourScale:
    label: str
    high: float
    low: float = 0.0
    cmap: str = "magma"
    ends: tuple[str, str] = ("alike", "unlike")
    is_cut: bool = False
    """Whether some cells lie past the ends."""

    @classmethod
    def covering(
        cls, label: str, cells: Sequence[NDArray[np.float64]], high: float | None, cmap: str
    ) -> "ColourScale":
        """From 0 to the largest cell, unless a few wild ones would turn all the rest black."""
        largest = max(float(values.max()) for values in cells)
        if high is None:
            usual = max(float(np.quantile(_thinned(values), 0.99)) for values in cells)
            high = usual if 0 < 1.5 * usual < largest else largest or 1.0
        return cls(label, high, cmap=cmap, is_cut=largest > high)


def _thinned(values: NDArray[np.float64]) -> NDArray[np.float64]:
    step = len(values) // 256 + 1
    return values[::step, ::step]


@dataclass(frozen=True, eq=False)
class Heatmap:
    """What one panel shows, all in the order drawn. `cells` may be block means."""

    cells: NDArray[np.float64]
    n_samples: int
    keys: Sequence[Key] = ()
    ids: Sequence[str] = ()
    title: str = ""
    subtitle: Sequence[str] = ()
    """Words, each kept on one line."""
    marks: Sequence[int] = ()
    has_legend: bool = True


@dataclass(frozen=True)
class Side:
    """What a square can count on. With more cells than pixels, whole rows would go undrawn."""

    points: float
    dpi: float = DPI
    widest_id: float = np.inf
    """A figure of our own grows round any name, but a caller's does not."""

    @property
    def pixels(self) -> int:
        return max(1, int(round(self.points * self.dpi / 72, 6)))

    @classmethod
    def within(cls, squares: Sequence[Axes]) -> "Side":
        """The side that fits all of a caller's axes, once their labels have room."""
        figure, share = squares[0].figure.figure, 0.7
        pixels = min(min(ax.bbox.size) for ax in squares)
        if figure.get_layout_engine() is None:
            share = 0.75
            for ax in squares:
                slot = ax.get_position()
                ax.set_position(slot.shrunk(share, share).anchored("C", slot))
        points = share * pixels * 72 / figure.dpi
        return cls(points, figure.dpi, points / 2)


def draw_heatmap(
    ax: Axes, heatmap: Heatmap, scale: ColourScale, room: Side, *, colour_bar: bool = True
) -> None:
    n, side = heatmap.n_samples, room.points
    image = Cells(ax, cmap=scale.cmap, origin="upper", interpolation="none")
    image.set(data=heatmap.cells, clim=(scale.low, scale.high), clip_path=ax.patch)
    image.set(extent=(-0.5, n - 0.5, n - 0.5, -0.5), interpolation_stage="data")
    ax.add_image(image)
    ax.set(aspect="equal", xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5))
    ax.grid(False)
    # The cells cover it.
    ax.patch.set_visible(False)
    ax.spines[:].set_visible(False)
    depth = len(heatmap.keys) * (STRIP + STRIP_GAP)
    _draw_bounds(ax, heatmap.keys, BOUND_COLOUR if scale.low == 0 else INK)
    unexplained = [
        key
        for level, key in enumerate(heatmap.keys)
        if not _draw_strips(ax, key, depth - STRIP - level * (STRIP + STRIP_GAP), side)
    ]
    below = _draw_ticks(ax, heatmap, room, depth)
    _draw_marks(ax, heatmap.marks)
    _draw_titles(ax, heatmap, side, depth)
    draw_legend(ax, unexplained if heatmap.has_legend else [], side, drop=below + 6)
    if colour_bar:
        _draw_colour_bar(ax, image, scale, side)


def _draw_bounds(ax: Axes, keys: Sequence[Key], colour: str) -> None:
    for level, bounds in enumerate(class_bounds(keys)):
        width = 1.3 if level == 0 and len(bounds) < 8 else 0.6 if len(bounds) < 24 else 0.35
        for bound in bounds:
            ax.axhline(bound - 0.5, color=colour, linewidth=width)
            ax.axvline(bound - 0.5, color=colour, linewidth=width)


def _along(ax: Axes, edge: str) -> Transform:
    """Shares of the square along an edge, and points to the right of it or above it."""
    corner = {"top": (0, 1), "right": (1, 0)}.get(edge, (0, 0))
    points = (
        Affine2D().scale(1 / 72)
        + ax.figure.dpi_scale_trans
        + ScaledTranslation(*corner, ax.transAxes)  # type: ignore[arg-type]
    )
    parts = (ax.transAxes, points) if edge in ("top", "bottom") else (points, ax.transAxes)
    return BlendedAffine2D(*parts)


def _note(
    ax: Axes, text: str, corner: tuple[int, int], points: tuple[float, float], **style: Any
) -> None:
    """Write so many points to the right of a corner of the square, and above it."""
    place = offset_copy(ax.transAxes, ax.figure.figure, *points, units="points")
    literal(ax.text(*corner, text, {"size": SMALL, "color": INK} | style, transform=place))


def _draw_strips(ax: Axes, key: Key, offset: float, side: float) -> bool:
    """Draw a key along the top and the left. Returns whether it needs no legend."""
    n, top, left = len(key.codes), _along(ax, "top"), _along(ax, "left")
    # Bare images, since making axes for each strip would take longer than drawing the cells.
    for edge, place, colours, span in (
        ("top", top, key.colours[None], (0, 1, offset, offset + STRIP)),
        ("left", left, key.colours[:, None], (-offset - STRIP, -offset, 0, 1)),
    ):
        strip = AxesImage(ax, extent=span, origin="upper", interpolation="none")
        strip.set(data=colours, transform=place, clip_on=False, label=f"{edge} strip: {key.name}")
        ax.add_artist(strip)
    _note(ax, shown(key.name), (1, 1), (4, offset + STRIP / 2), va="center")
    if key.kind == "graded":
        return False

    named = set()
    for start, end, code in key.runs():
        if not (name := _name_in(side * (end - start) / n - 6, key, code)):
            continue
        named.add(code)
        style = {"ha": "center", "va": "center", "size": SMALL, "color": key.ink(code)}
        middle, out = (start + end) / 2 / n, offset + 0.46 * STRIP
        literal(
            ax.text(middle, out, name, style, transform=top),
            ax.text(-out, 1 - middle, name, style, transform=left, rotation=90),
        )
    return len(named) == len(key.levels)


def _name_in(room: float, key: Key, code: int) -> str:
    """What to call a class in `room` points, if anything. The legend names the rest."""
    # Among many groups, some called "speaker 3" and others "4" would be a muddle.
    names = [key.level_name(code)] if room > SMALL else []
    names = [key.class_name(code), *names] if names and key.kind != "many" else names
    return next((name for name in map(shown, names) if text_width(name, SMALL) <= room), "")


def id_size(ids: Sequence[str], side: Side) -> float | None:
    """The font size at which each id fits its row whole, if that is legible."""
    if not ids or side.points / len(ids) < SMALLEST_ID:
        return None
    length = text_width(shown(max(ids, key=len)), SMALL) / SMALL or 1
    size = min(
        0.97 * side.points / len(ids) / line_height(ids),
        np.clip(WIDE_ID / length, SMALLEST_ID, SMALL),
        side.widest_id / length,
    )
    return size if size >= SMALLEST_ID else None


def line_height(ids: Sequence[str]) -> float:
    """In font sizes."""
    return max(1, text_height("".join(ids), 10) / 10)


def _draw_ticks(ax: Axes, heatmap: Heatmap, side: Side, depth: float) -> float:
    """Name the samples, or else number some. Returns the points that this takes below the map."""
    n, size = heatmap.n_samples, id_size(heatmap.ids, side)
    ax.minorticks_off()
    ax.tick_params(labelsize=SMALL, labelcolor=GREY, color=GREY, length=2.5, top=False, right=False)
    ax.tick_params(axis="y", length=0, pad=depth + 3)
    if size is None:
        numbers = _round_numbers(n, side.points)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks([number - 1 for number in numbers], [f"{each:,}" for each in numbers])
        caption = "sample, in sorted order" if heatmap.keys else "sample"
        caption += " (block means)" if len(heatmap.cells) < n else ""
        ax.set_xlabel(caption, fontsize=SMALL, color=GREY)
        _place_labels(ax, depth + 3 + text_width(f"{n:,}", SMALL), 15)
        return 28

    ids = Ids([shown(name) for name in heatmap.ids], size)
    is_plain = not (heatmap.marks or needs_fallback("".join(ids.names)))
    ax.tick_params(labelsize=size, labelcolor=INK, length=0, left=False, bottom=False)
    ax.tick_params(axis="x", labelrotation=90, pad=3)
    for axis in (ax.xaxis, ax.yaxis):
        if is_plain and isinstance(axis, NamingAxis):
            axis.name_ticks(ids)
            continue
        axis.set_ticks(range(n), ids.names)
        labels = axis.get_ticklabels()
        literal(*labels)
        for row in heatmap.marks:
            labels[row].set_color(ACCENT)
    _place_labels(ax, depth + 3 + ids.width, 3 + ids.width)
    return 3 + ids.width


def _place_labels(ax: Axes, left: float, below: float) -> None:
    """Left to place the axis labels itself, matplotlib measures every tick again at each draw."""
    ax.xaxis.set_label_coords(0.5, -below - 3, _along(ax, "bottom"))
    ax.yaxis.set_label_coords(-left - 4, 0.5, _along(ax, "left"))


def _round_numbers(n_samples: int, side: float) -> list[int]:
    n_ticks = int(np.clip(side // (text_width(f"{n_samples:,}", SMALL) + 26), 1, 8))
    ticks = round_ticks(n_ticks).tick_values(0, n_samples)
    numbers = [int(tick) for tick in ticks if 1 < tick <= n_samples]
    is_crowded = numbers and (numbers[0] - 1) / n_samples * side < 14
    return numbers if is_crowded else [1, *numbers]


def _draw_marks(ax: Axes, rows: Sequence[int]) -> None:
    if len(rows):
        edge = ax.get_yaxis_transform()
        style = {"linestyle": "", "color": ACCENT, "markersize": 5, "clip_on": False}
        ax.plot(np.ones(len(rows)), rows, marker=4, transform=edge, scaley=False, **style)  # type: ignore[arg-type]


def _draw_titles(ax: Axes, heatmap: Heatmap, side: float, depth: float) -> None:
    height = depth + 5
    if heatmap.subtitle:
        subtitle = wrap(heatmap.subtitle, SMALL, side)
        _note(ax, subtitle, (0, 1), (0, height), va="bottom", color=GREY)
        height += (subtitle.count("\n") + 1) * LINE_PITCH * SMALL + 1
    title = wrap(heatmap.title.split(), LARGE, side)
    literal(ax.set_title(title, loc="left", y=1, pad=height, va="bottom", size=LARGE, color=INK))


def _draw_colour_bar(ax: Axes, image: AxesImage, scale: ColourScale, side: float) -> None:
    inset = min(18 / side, 0.2)
    bar_axes = ax.inset_axes((12, inset, 9, 1 - 2 * inset), transform=_along(ax, "right"))
    cut_ends = "max" if scale.low == 0 else "both"
    bar = ax.figure.colorbar(
        image,
        cax=bar_axes,
        extend=cut_ends if scale.is_cut else "neither",
        extendfrac=0.025,
        ticks=round_ticks(5 if side > 150 else 3, integer=False),
        format=FuncFormatter(_short_number),
    )
    bar.outline.set(edgecolor=GREY, linewidth=0.4)
    bar.set_label(scale.label, fontsize=SMALL, color=INK)
    bar_axes.xaxis.set_visible(False)
    bar_axes.set_title("", y=1)
    bar_axes.tick_params(labelsize=SMALL, labelcolor=INK, color=GREY, length=2.5)
    for text, y, align in zip(scale.ends, (0, 1), ("bottom", "top"), strict=True):
        _note(ax, text, (1, y), (11, 0), va=align, fontweight="bold")


def _short_number(value: float, position: int) -> str:
    """Whole in each tick: a shared exponent would land on the word above the bar."""
    return f"{value:.4g}".replace("-", "−")
