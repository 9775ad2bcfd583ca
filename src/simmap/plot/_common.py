"""What all figures share: their look and their colours."""

from collections.abc import Sequence
from types import UnionType
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy
from numpy.typing import NDArray

from simmap._core.errors import InputError
from simmap.plot._lettering import literal, shown

DPI = 200
MOST_DOTS = 3000
SMALL, NORMAL, LARGE = 8.0, 9.0, 10.5

# Okabe and Ito's colours, then some of Paul Tol's: both sets are made for colour-blind readers.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555"),
    *("#882255", "#DDCC77", "#332288", "#44AA99"),
)
BLUE, ACCENT = PALETTE[0], PALETTE[5]
INK, GREY, FAINT = "#222222", "#6B6B6B", "#E3E3E3"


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


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Label a chart's rows 0, 1, ... from the top."""
    lines = ["\n".join(map(shown, name.split("\n"))) for name in names]
    ax.set_yticks(range(len(names)), lines)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    literal(*ax.get_yticklabels())


def note_rows(ax: Axes, notes: Sequence[str]) -> None:
    """Write to the right of a chart's rows."""
    style = {"va": "center", "size": SMALL, "color": GREY}
    for row, note in enumerate(notes):
        literal(ax.text(1.02, row, shown(note), style, transform=ax.get_yaxis_transform()))


def legend_below(ax: Axes, n_columns: int = 3, drop: float = 32) -> None:
    """Clear of the data, wherever that lies."""
    legend = ax.legend(
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=offset_copy(ax.transAxes, ax.figure.figure, y=-drop, units="points"),
        ncols=n_columns,
        borderpad=0,
        borderaxespad=0,
        columnspacing=1.2,
        frameon=False,
        fontsize=SMALL,
        labelcolor=INK,
    )
    literal(*legend.get_texts())


def some_rows(n_rows: int) -> NDArray[np.intp]:
    """The rows to draw as dots, in random order, so that no class is painted over the others."""
    return np.random.default_rng(0).permutation(n_rows)[:MOST_DOTS]


def dots(count: int) -> dict[str, Any]:
    """The style of so many points."""
    return {"s": np.clip(2500 / count, 3, 16), "alpha": np.clip(300 / count, 0.35, 0.75), "lw": 0}


def rows_height(n_rows: int, n_lines: int = 1) -> float:
    """The inches that a chart of so many named rows needs."""
    return 0.3 + (0.05 + 0.15 * n_lines) * n_rows


def round_ticks(at_most: int, *, integer: bool = True) -> MaxNLocator:
    return MaxNLocator(at_most, steps=[1, 2, 5, 10], integer=integer, min_n_ticks=1)


def class_colours(n_classes: int) -> NDArray[np.float64]:
    """One RGBA row a class; the palette repeats after twelve."""
    return to_rgba_array(PALETTE)[np.arange(n_classes) % len(PALETTE)]
