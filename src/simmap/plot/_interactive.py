"""A map to hover over and zoom into, drawn by Plotly."""

from collections.abc import Sequence
from html import escape
from itertools import pairwise
from typing import Any

import numpy as np
import plotly.graph_objects as go
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from simmap._core.labels import check_aligned, distinct_ids
from simmap._core.metrics import METRICS
from simmap.maps import SimilarityMap, pixel_bounds
from simmap.plot._common import GREY, INK, round_ticks
from simmap.plot._heatmap import BOUND_COLOUR, ColourScale
from simmap.plot._keys import Key, class_bounds, styled_keys
from simmap.plot._lettering import one_line
from simmap.plot._map_figures import check_map

# Each cell adds five bytes to a page.
MOST_SAMPLES, N_BLOCKS = 800, 500
STRIP_SHARE = 0.04
# The letters that fit beside a strip. A longer name shows under the pointer.
NAME_ROOM = 13


def interactive_map(result: SimilarityMap, *, ids: Sequence[str] | None = None) -> go.Figure:
    """A Plotly map that names the two samples and their value under the pointer.

    Past 800 samples it shows block means, and names each block's first and last sample. `ids` are
    other names for the samples, in the input's order.

    Returns:
        The Plotly figure.

    >>> import simmap
    >>> figure = interactive_map(simmap.similarity_map([[0, 1], [1, 0], [1, 1]]))
    >>> figure.data[0].x
    ('0', '1', '2')
    """
    check_map(result)
    n = len(result)
    cells = result.reduced(n if n <= MOST_SAMPLES else N_BLOCKS)
    bounds = pixel_bounds(n, len(cells))
    ids = result.features.row_labels if ids is None else ids
    check_aligned("ids", len(ids), None, n, None)
    # Plotly would merge rows of one name.
    ids = distinct_ids([one_line(name) for name in ids])
    names = _block_names([ids[row] for row in result.order], bounds)
    keys = styled_keys(result.keys, result.order[(bounds[:-1] + bounds[1:]) // 2])
    scale = ColourScale.covering(METRICS[result.metric].title, [cells], None, "magma")
    top = 1 - min(len(keys) * STRIP_SHARE, 0.5)
    samples = {"type": "category", "visible": False}
    figure = go.Figure(
        _cells(cells, names, scale, is_averaged=len(cells) < n),
        layout={
            "template": "none",
            "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
            "margin": {"l": 0, "r": 96, "t": 28, "b": 4},
            "hoverlabel": {"bgcolor": "white", "bordercolor": GREY, "font": {"color": INK}},
            "xaxis": samples,
            "yaxis": samples | {"autorange": "reversed", "domain": (0, top)},
        },
    )
    figure.update_traces(colorbar={"len": top, "y": 0, "yanchor": "bottom"})
    for level, key in enumerate(keys):
        pitch = (1 - top) / len(keys)
        _add_strip(figure, key, names, level + 2, (1 - (level + 0.85) * pitch, 1 - level * pitch))
    lines = []
    for level, places in enumerate(class_bounds(keys)):
        line = {"color": BOUND_COLOUR, "width": 2 if level == 0 and len(places) < 8 else 0.6}
        style = {"type": "line", "line": line, "opacity": 1}
        for at in places - 0.5:
            lines.append(style | {"x0": at, "x1": at, "y0": 0, "y1": 1, "yref": "y domain"})
            lines.append(style | {"y0": at, "y1": at, "x0": 0, "x1": 1, "xref": "x domain"})
    figure.update_layout(shapes=lines)
    return figure


def _plain(text: str) -> str:
    """Plotly reads a few HTML tags in its text, links among them."""
    return escape(text, quote=False)


def _block_names(ids: Sequence[str], bounds: NDArray[np.intp]) -> list[str]:
    return [
        _plain(ids[start] if end - start == 1 else f"{ids[start]} … {ids[end - 1]}")
        for start, end in pairwise(bounds.tolist())
    ]


def _colour_scale(colours: NDArray[np.float64]) -> list[tuple[float, str]]:
    stops = [to_hex(colour) for colour in colours] * (2 if len(colours) == 1 else 1)
    return list(zip(np.linspace(0, 1, len(stops)).tolist(), stops, strict=True))


def _cells(
    cells: NDArray[np.float64], names: list[str], scale: ColourScale, *, is_averaged: bool
) -> go.Heatmap:
    ticks = round_ticks(5, integer=False).tick_values(0, scale.high)
    middle = [tick for tick in ticks if 0 < tick < 0.9 * scale.high]
    high = f"{'≥ ' if scale.is_cut else ''}{scale.high:.2g}"
    bar: dict[str, Any] = {
        "tickvals": [0, *middle, scale.high],
        "ticktext": ["0<br><b>alike</b>", *map("{:g}".format, middle), f"<b>unlike</b><br>{high}"],
        "thickness": 12,
        "outlinewidth": 0,
        "xpad": 0,
        "ypad": 20,
    }
    value = f"{'mean ' if is_averaged else ''}{scale.label}: %{{z:.4~g}}"
    return go.Heatmap(
        z=cells.astype(np.float32) if 1e-30 < scale.high <= cells.max() < 1e30 else cells,
        x=names,
        y=names,
        zmin=0,
        zmax=scale.high,
        colorscale=_colour_scale(colormaps[scale.cmap](np.linspace(0, 1, 32))),
        colorbar=bar,
        hovertemplate=f"<b>%{{y}}</b><br><b>%{{x}}</b><br>{value}<extra></extra>",
    )


def _add_strip(
    figure: go.Figure, key: Key, names: list[str], axis: int, domain: tuple[float, float]
) -> None:
    present, shades = np.unique(key.codes, return_inverse=True)
    figure.update_layout({f"yaxis{axis}": {"domain": domain, "visible": False, "fixedrange": True}})
    figure.add_heatmap(
        z=[shades.tolist()],
        x=names,
        yaxis=f"y{axis}",
        text=[[_plain(f"{key.name}: {key.level_name(code)}") for code in key.codes]],
        hovertemplate="<b>%{x}</b><br>%{text}<extra></extra>",
        colorscale=_colour_scale(key.level_colours[present]),
        showscale=False,
    )
    on_strip = {"y": 0.5, "yref": f"y{axis} domain", "showarrow": False, "font_size": 11}
    if len(key.name) <= NAME_ROOM:
        name = _plain(key.name)
        figure.add_annotation(text=name, x=1, xref="paper", xanchor="left", xshift=6, **on_strip)
    if key.kind == "graded":
        _name_ends(figure, key, on_strip)
        return
    for start, end, code in key.runs():
        # Letters that fit the run when the map is at its narrowest, a CJK one counting double.
        name = key.class_name(code)
        room = 56 * (end - start) // len(names) // (1 if name.isascii() else 2)
        if room >= len(name):
            text, x = _plain(name), (start + end - 1) / 2
            figure.add_annotation(text=text, x=x, font_color=key.ink(code), **on_strip)


def _name_ends(figure: go.Figure, key: Key, style: dict[str, Any]) -> None:
    # Under another key a gradient starts afresh in each class, so its ends are not its range.
    if np.any(np.diff(key.codes) < 0):
        return
    ends = (key.codes[0], -0.5, "left"), (key.codes[-1], len(key.codes) - 0.5, "right")
    for code, x, anchor in ends:
        text = _plain(key.level_name(code))
        figure.add_annotation(text=text, x=x, xanchor=anchor, font_color=key.ink(code), **style)
