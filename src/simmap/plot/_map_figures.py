"""Heat maps: of samples, of targets, and of the two side by side."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from simmap import targets
from simmap._core.errors import InputError, check_count
from simmap._core.metrics import METRICS
from simmap.maps import SimilarityMap, pixel_bounds
from simmap.plot._common import DPI, check_result
from simmap.plot._heatmap import ColourScale, Heatmap, Side, draw_heatmap, id_size, line_height
from simmap.plot._keys import styled_keys
from simmap.plot._sheet import SeveralAxes, panels

if TYPE_CHECKING:
    from simmap.outliers import Outliers
    from simmap.search import SearchResult

# Sides of the square, in inches.
ALONE, AMONG_OTHERS, LARGEST = 4.8, 3.2, 9.0
ID_SIZE = 5.5
# Clean data's outlier scores reach about 3.
NOTABLE_SCORE = 4


def similarity_map(
    result: SimilarityMap,
    ax: Axes | None = None,
    *,
    title: str | None = None,
    vmax: float | None = None,
    cmap: str = "magma",
    mark: Iterable[int] = (),
) -> Axes:
    """Draw a map with its sort keys. Past one sample a pixel, it shows block means.

    Args:
        result: The map.
        ax: Where to draw; by default a new figure, large enough to name up to about 100 samples.
        title: By default, the metric.
        vmax: The value of the brightest colour. By default the largest cell, or the 99th percentile
            where that is far smaller; an arrow on the colour bar then shows that more lies above.
        cmap: The name of a matplotlib colour map.
        mark: Samples to point at, such as outliers, by their positions in the input.

    Returns:
        The axes.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort(12)
    >>> m = simmap.similarity_map(cohort, order_by=["sex", "group", "severity"])
    >>> similarity_map(m).get_title("left")
    'Cosine map'
    """
    check_map(result)
    with _squares(ax, 1, _side_alone(result)) as ((ax,), side):
        draw_map(ax, result, side, title=title, vmax=vmax, cmap=cmap, mark=mark)
    return ax


def draw_map(
    ax: Axes,
    result: SimilarityMap,
    side: Side,
    *,
    title: str | None = None,
    vmax: float | None = None,
    cmap: str = "magma",
    mark: Iterable[int] = (),
) -> None:
    heatmap = _of_map(result, side, title, mark)
    draw_heatmap(ax, heatmap, _scale([result], [heatmap], vmax, cmap), side)


def similarity_maps(
    results: Sequence[SimilarityMap],
    ax: SeveralAxes | None = None,
    *,
    titles: Sequence[str] | None = None,
    shared_scale: bool = True,
    vmax: float | None = None,
    cmap: str = "magma",
    marks: Sequence[Iterable[int]] | None = None,
) -> Figure:
    """Draw maps side by side, on one colour scale unless `shared_scale` is false.

    `ax`, `titles` and `marks` have one entry for each map; the rest is as in `similarity_map`.

    Returns:
        The figure.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort().drop(columns=["group", "severity"])
    >>> few = cohort[["sex", "f0_mean_hz", "f1_mean_hz"]]
    >>> figure = similarity_maps([simmap.similarity_map(X, order_by="sex") for X in (cohort, few)])
    """
    count = check_count("The number of maps", len(results), high=24)
    for result in results:
        check_map(result)
    for name, given in (("titles", titles), ("marks", marks)):
        if given is not None and len(given) != count:
            raise InputError(f"There are {count} maps but {len(given)} {name}.")
    inches = max(map(_side_alone, results)) if count <= 2 else AMONG_OTHERS
    per_row = 2 if count == 4 else 3
    with _squares(ax, count, inches, per_row) as (squares, side):
        heatmaps = [
            _of_map(result, side, titles[i] if titles else None, marks[i] if marks else ())
            for i, result in enumerate(results)
        ]
        have_names = {result.features.index is not None for result in results}
        if len(have_names) > 1 or not all(id_size(heatmap.ids, side) for heatmap in heatmaps):
            # Every panel names its rows, or else every panel counts them.
            heatmaps = [replace(heatmap, ids=()) for heatmap in heatmaps]
        for i, (square, heatmap) in enumerate(zip(squares, heatmaps, strict=True)):
            sharing = slice(None) if shared_scale else slice(i, i + 1)
            scale = _scale(results[sharing], heatmaps[sharing], vmax, cmap)
            ends_a_row = i + 1 == count or (ax is None and (i + 1) % per_row == 0)
            shown = replace(heatmap, has_legend=i == 0 or not _same_keys(results[0], results[i]))
            draw_heatmap(square, shown, scale, side, colour_bar=ends_a_row or not shared_scale)
    return squares[0].figure.figure


def target(target: targets.Target, ax: Axes | None = None) -> Axes:
    """Draw a target, sorted by its labels.

    Returns:
        The axes.

    >>> ax = target(targets.classes(["ill", "well", "ill", "well"]))
    """
    with _squares(ax, 1, ALONE) as ((ax,), side):
        draw_heatmap(ax, _of_target(target, side), ColourScale("target", 1), side)
    return ax


def graded_targets(scores: ArrayLike | None = None, ax: SeveralAxes | None = None) -> Figure:
    """Draw the four shapes of graded target, for these scores or else for evenly spread ones.

    Returns:
        The figure.

    >>> [ax.get_title("left") for ax in graded_targets().axes]
    ['distance', 'converging', 'diverging', 'converging-sharp']
    """
    scores, scale = np.arange(1, 101) if scores is None else scores, ColourScale("target", 1)
    with _squares(ax, len(targets.SHAPES), AMONG_OTHERS, per_row=2) as (squares, side):
        for position, (square, shape) in enumerate(zip(squares, targets.SHAPES, strict=True)):
            heatmap = _of_target(targets.graded(scores, shape=shape), side)
            heatmap = replace(heatmap, title=shape, subtitle=(), has_legend=position == 2)
            draw_heatmap(square, heatmap, scale, side, colour_bar=position % 2 == 1)
    return squares[0].figure.figure


def comparison(result: "SearchResult", ax: SeveralAxes | None = None, *, rank: int = 0) -> Figure:
    """Draw a search's target, the map of its best (or another) subset, and their difference.

    Returns:
        The figure.

    >>> import simmap
    >>> cohort = simmap.datasets.synthetic_cohort()
    >>> group = simmap.targets.classes(cohort["group"])
    >>> figure = comparison(simmap.search_subsets(cohort.iloc[:, 3:], group, 2))
    """
    from simmap.search import SearchResult

    check_result(result, SearchResult, "search_subsets")
    with _squares(ax, 3, AMONG_OTHERS) as (squares, side):
        draw_comparison(squares, side, result, rank)
    return squares[0].figure.figure


def draw_comparison(
    squares: Sequence[Axes], side: Side, result: "SearchResult", rank: int = 0
) -> None:
    found = result.map(rank)
    name = "Best subset" if rank == 0 else f"Subset {rank + 1}"
    fit = f"error {result.errors[rank]:.3f}"
    if result.correlations is not None:
        fit = f"correlation {result.correlations[rank]:.2f}"
    actual = _of_map(found, side, f"{name}, {found.metric}: {fit}")
    actual = replace(actual, subtitle=with_pluses(result.labels[rank].split(" + ")))
    wanted = _of_target(result.target, side, found.order)
    wanted = replace(wanted, keys=actual.keys, ids=actual.ids)
    actual = replace(actual, has_legend=False)
    if result.settings.loss == "absolute":
        far = result.settings.far
        wanted = replace(wanted, cells=far * wanted.cells)
        scale = _scale([found], [actual, wanted])
        target_scale = replace(scale, label="target" if far == 1 else f"target × {far:.3g}")
        gaps, unit = actual.cells - wanted.cells, ""
    else:
        # A correlation ignores level and spread, so its difference should too.
        scale, target_scale = _scale([found], [actual]), ColourScale("target", 1)
        gaps, unit = _standardised(actual.cells) - _standardised(wanted.cells), ", each in SDs"
    difference = replace(actual, cells=gaps, title="Difference", subtitle=())
    limit = float(np.quantile(np.abs(gaps), 0.995)) or 1.0
    ends = ("too alike", "too unlike")
    gap_scale = ColourScale(f"map − target{unit}", limit, -limit, "RdBu_r", ends, is_cut=True)
    for ax, heatmap, its_scale in zip(
        squares, (wanted, actual, difference), (target_scale, scale, gap_scale), strict=True
    ):
        draw_heatmap(ax, heatmap, its_scale, side)


def standing_out(outliers: "Outliers") -> list[int]:
    """The input positions of the listed samples that are far enough out to point at."""
    return outliers.rows[outliers.scores >= NOTABLE_SCORE].tolist()


def check_map(result: object) -> None:
    check_result(result, SimilarityMap, "similarity_map")


@contextmanager
def _squares(
    ax: SeveralAxes | None, count: int, inches: float, per_row: int = 3
) -> Iterator[tuple[list[Axes], Side]]:
    """Axes for `count` heat maps, and the side that each square can count on."""
    with panels(ax, count, (inches, inches), per_row) as squares:
        yield squares, Side(72 * inches) if ax is None else Side.within(squares)


def _same_keys(one: SimilarityMap, other: SimilarityMap) -> bool:
    return len(one.keys) == len(other.keys) and all(
        a.name == b.name and np.array_equal(a.values, b.values)
        for a, b in zip(one.keys, other.keys, strict=True)
    )


def _side_alone(result: SimilarityMap) -> float:
    """Inches: enough to name every sample if that is in reason, and whole pixels to a cell."""
    n, inches = len(result), ALONE
    if n * ID_SIZE <= 72 * LARGEST and result.features.index is not None:
        named = n * ID_SIZE * line_height(result.row_labels) / 72
        inches = max(inches, named) if named <= LARGEST else inches
    return round(inches * DPI / n) * n / DPI if n < 1.3 * inches * DPI else inches


def with_pluses(names: Sequence[str]) -> list[str]:
    return [names[0], *(f"+ {name}" for name in names[1:])]


def _standardised(cells: NDArray[np.float64]) -> NDArray[np.float64]:
    return (cells - cells.mean()) / (cells.std() or 1)


def _scale(
    results: Sequence[SimilarityMap],
    heatmaps: Sequence[Heatmap],
    vmax: float | None = None,
    cmap: str = "magma",
) -> ColourScale:
    if vmax is not None and not 0 < vmax < np.inf:
        raise InputError(f"vmax must be a positive number; got {vmax!r}.")
    if isinstance(cmap, str) and cmap not in colormaps:
        raise InputError(f"cmap must name a matplotlib colour map, such as 'gray'; got {cmap!r}.")
    label = " or ".join(dict.fromkeys(METRICS[result.metric].title for result in results))
    return ColourScale.covering(label, [heatmap.cells for heatmap in heatmaps], vmax, cmap)


def _of_map(
    result: SimilarityMap, side: Side, title: str | None, mark: Iterable[int] = ()
) -> Heatmap:
    n, features = len(result), result.features
    marked = [check_count("A marked row", row, 0, n - 1) for row in mark]
    size = f"{n:,} samples, {features.n_features:,} features, {result.scale} scaling"
    return Heatmap(
        cells=result.reduced(side.pixels),
        n_samples=n,
        keys=styled_keys(result.keys, result.order),
        ids=result.row_labels if n < side.points else (),
        title=f"{result.metric.capitalize()} map" if title is None else title,
        subtitle=with_pluses(features.names) if features.n_features <= 6 else size.split(),
        marks=np.argsort(result.order)[marked].tolist(),
    )


def _of_target(
    target: targets.Target, side: Side, order: NDArray[np.intp] | None = None
) -> Heatmap:
    if not isinstance(target, targets.Target):
        raise InputError("This draws a target, such as simmap.targets.classes(labels).")
    n, labels = len(target), [target.labels] if isinstance(target, targets.LabelledTarget) else []
    if order is None:
        order = np.argsort(labels[0].codes, kind="stable") if labels else np.arange(n)
    n_pixels = min(n, side.pixels)
    bounds = pixel_bounds(n, n_pixels)
    if labels:
        # Sorted labels barely change within a pixel, so its middle sample stands for it.
        middles = order[(bounds[:-1] + bounds[1:]) // 2]
        cells = target.block(middles, middles)
    else:
        bands = [target.block(rows, order).mean(axis=0) for rows in np.split(order, bounds[1:-1])]
        cells = np.add.reduceat(np.array(bands), bounds[:-1], axis=1) / np.diff(bounds)
    names = order if target.index is None else target.index[order]
    return Heatmap(
        cells=cells,
        n_samples=n,
        keys=styled_keys(labels, order),
        ids=[str(name) for name in names] if n < side.points else (),
        title="Target",
        subtitle=[f"graded, {target.shape}"] if isinstance(target, targets.GradedTarget) else (),
    )
