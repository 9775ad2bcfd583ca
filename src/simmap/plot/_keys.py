"""How sort keys are shown: their colours, the bounds between their classes, and their legend."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.offsetbox import AnchoredOffsetbox, DrawingArea, HPacker, TextArea, VPacker
from matplotlib.text import Text
from matplotlib.transforms import offset_copy
from numpy.typing import NDArray

from simmap._core.labels import Labels, level_text
from simmap.plot._common import INK, PALETTE, SMALL, class_colours
from simmap.plot._lettering import literal, shown, text_width

Colours = NDArray[np.float64]

GRADIENTS = ("YlGnBu", "YlOrBr", "Purples")
ALTERNATING = to_rgba_array(["#BDBDBD", "#636363"])
# More lines than this would hide the cells, and the strips still show where groups end.
MOST_BOUNDS = 64
SWATCH = 8


@dataclass(frozen=True, eq=False)
class Key:
    """A sort key in the order drawn. "many" is more classes than colours, which alternate."""

    name: str
    kind: Literal["classes", "graded", "many"]
    levels: NDArray[Any]
    codes: NDArray[np.intp]
    level_colours: Colours
    gradient: Colours | None = None

    @property
    def colours(self) -> Colours:
        """One for each sample."""
        return self.level_colours[self.codes]

    @property
    def edges(self) -> NDArray[np.intp]:
        """Where each run of one level starts, and where the last ends."""
        return np.r_[0, np.flatnonzero(np.diff(self.codes)) + 1, len(self.codes)]

    def runs(self) -> list[tuple[int, int, int]]:
        """The start, end and level of each run."""
        return [(start, end, self.codes[start]) for start, end in pairwise(self.edges.tolist())]

    def ink(self, code: int) -> str:
        """A text colour that shows on this level's."""
        return "white" if self.level_colours[code, :3] @ (0.299, 0.587, 0.114) < 0.5 else "black"

    def level_name(self, code: int) -> str:
        level = self.levels[code]
        is_measured = self.kind == "graded" and isinstance(level, np.floating) and abs(level) < 1e4
        return f"{level:.5g}" if is_measured else level_text(level)

    def class_name(self, code: int) -> str:
        """A name that makes sense alone: "status 1", but "female"."""
        level = self.level_name(code)
        return level if isinstance(self.levels[code], str) else f"{self.name} {level}"


def styled_keys(all_labels: Iterable[Labels], order: NDArray[np.intp]) -> list[Key]:
    """Colour each key, going on through the palette so that two keys do not look alike."""
    keys, n_used, gradients = [], 0, cycle(GRADIENTS)
    for labels in all_labels:
        name, levels, codes = labels.name, labels.levels, labels.codes[order]
        if _is_gradient(labels):
            shades = colormaps[next(gradients)].resampled(256)
            colours = shades(0.08 + 0.87 * _positions(levels))
            gradient = shades(np.linspace(0.08, 0.95, 32))
            keys.append(Key(name, "graded", levels, codes, colours, gradient))
        elif len(levels) > len(PALETTE):
            keys.append(Key(name, "many", levels, codes, ALTERNATING[np.arange(len(levels)) % 2]))
        else:
            colours = class_colours(n_used + len(levels))[n_used:]
            keys.append(Key(name, "classes", levels, codes, colours))
            n_used += len(levels)
    return keys


def _is_gradient(labels: Labels) -> bool:
    """Numbers are, unless they are classes that the palette can show, or name subjects."""
    levels, counts = labels.levels, labels.counts
    if not labels.are_numbers or len(levels) <= len(PALETTE):
        return labels.is_graded
    if len(labels) < 2 * len(levels) or not np.isfinite(levels).all():
        return True
    # Scores thin out towards their ends, but subjects are counted off and have about as many rows.
    if (np.diff(levels) == 1).all() and counts.max() <= 2 * counts.min():
        return False
    from simmap.io._columns import is_id_name

    return not is_id_name(labels.name)


def _positions(levels: NDArray[Any]) -> NDArray[np.float64]:
    """Where each level lies from 0 to 1: by value for plain numbers, otherwise by rank."""
    is_plain = levels.dtype.kind in "iuf" and np.isfinite(levels).all()
    values = levels.astype(float) if is_plain else np.arange(len(levels))
    return (values - values.min()) / np.ptp(values)


def class_bounds(keys: Sequence[Key]) -> list[NDArray[np.intp]]:
    """For each leading key of classes, the places where it adds a bound, while they are few."""
    bounds, drawn = [], np.array([], dtype=np.intp)
    for key in keys:
        added = np.setdiff1d(key.edges[1:-1], drawn)
        drawn = np.union1d(drawn, added)
        if key.kind == "graded" or len(drawn) > MOST_BOUNDS:
            break
        bounds.append(added)
    return bounds


def draw_legend(ax: Axes, keys: Sequence[Key], width: float, drop: float) -> None:
    """Explain the keys' colours in lines of `width` points, from `drop` points below the axes."""
    lines = [line for key in keys for line in _legend_lines(key, width)]
    if not lines:
        return
    legend = AnchoredOffsetbox(
        "upper left",
        child=VPacker(children=[*lines], sep=3, pad=0, align="left"),
        bbox_to_anchor=(0, 0),
        bbox_transform=offset_copy(ax.transAxes, ax.figure.figure, y=-drop, units="points"),
        pad=0,
        borderpad=0,
        frameon=False,
    )
    ax.add_artist(legend).set_clip_on(False)


def _legend_lines(key: Key, width: float) -> list[HPacker]:
    # Each entry is words and swatches that stay on one line.
    entries: list[list[str | Colours]] = [[shown(key.name) + ":"]]
    if key.gradient is not None:
        entries += [[key.level_name(0), key.gradient, key.level_name(-1)]]
    elif key.kind == "many":
        entries += [[ALTERNATING, f"{len(key.levels):,} groups in turn"]]
    else:
        entries += [
            [key.level_colours[[code]], shown(key.level_name(code))]
            for code in range(len(key.levels))
        ]
    lines: list[list[Artist]] = [[]]
    taken = 0.0
    for entry in entries:
        parts = [_word(part) if isinstance(part, str) else _swatch(part) for part in entry]
        needed = sum(part_width + 4 for _, part_width in parts)
        if lines[-1] and taken + needed > width:
            lines.append([])
            taken = 0
        lines[-1] += [part for part, _ in parts]
        taken += needed
    return [HPacker(children=line, sep=4, pad=0, align="center") for line in lines]


def _word(text: str) -> tuple[Artist, float]:
    area = TextArea(text, textprops={"fontsize": SMALL, "color": INK})
    literal(*area.findobj(Text))
    return area, text_width(text, SMALL)


def _swatch(colours: Colours) -> tuple[Artist, float]:
    width = SWATCH * min(len(colours), 7)
    area = DrawingArea(width, SWATCH)
    # Each shade runs to the far end, under the next, which leaves no seams in vector output.
    starts = np.linspace(0, width, len(colours), endpoint=False)
    shades = [[(x, 0), (width, 0), (width, SWATCH), (x, SWATCH)] for x in starts]
    area.add_artist(PolyCollection(shades, facecolors=colours, linewidths=0))
    return area, width
