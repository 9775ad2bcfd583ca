"""The figures of a cluster analysis: its curve, its rows in two dimensions, and its gaps."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from simmap._core.arrays import Floats
from simmap._core.errors import InputError, check_choice, check_count
from simmap.clusters import ClusterAnalysis, Gap
from simmap.plot._common import INK, PALETTE, SMALL, check_result, class_colours, round_ticks, tidy
from simmap.plot._lettering import literal, shown
from simmap.plot._sheet import Sheet, panel

Runs = ClusterAnalysis | Sequence[ClusterAnalysis] | Mapping[str, ClusterAnalysis]

CURVE_SIZE, VIEW_SIZE = (4.6, 3.2), (3.6, 3.2)
INDICES = {"f_ratio": "F-ratio", "wb_index": "WB index"}
MOST_POINTS, MOST_GAPS = 20_000, 6
GAP_SIZE, _GAPS_PER_ROW = (2.6, 2.0), 3
_CURVE = "cluster-curve"
_LABEL_LETTERS = 36
_LEGEND_ABOVE: dict[str, Any] = {
    "loc": "lower right",
    "bbox_to_anchor": (1, 1),
    "fontsize": SMALL,
    "frameon": False,
    "borderaxespad": 0,
}


def f_ratio(results: Runs, ax: Axes | None = None, *, index: str = "f_ratio") -> Axes:
    """Draw the F-ratio, or with `index="wb_index"` the WB index, against the number of clusters.

    Give one analysis, or several in a list or by name in a dict. A ring marks the number of
    clusters, so a curve of data that is not clustered has none.

    Returns:
        The axes.

    Examples:
        >>> import simmap
        >>> X = np.random.default_rng(0).normal(size=(200, 3))
        >>> runs = {s: simmap.analyze_clusters(X, scale=s, rng=0) for s in ("unit", "standard")}
        >>> f_ratio(runs).get_legend().get_texts()[0].get_text()
        'unit: not clustered'
    """
    check_choice("index", index, INDICES)
    runs = _named(results)
    with panel(ax, CURVE_SIZE) as ax:
        for position, (name, result) in enumerate(runs.items(), len(_curves(ax))):
            curve, colour = getattr(result, index), PALETTE[position % len(PALETTE)]
            label = ": ".join(filter(None, [shown(name), _finding(result)]))
            marker = "." if len(curve) <= 40 else ""
            ax.plot(result.counts, curve, color=colour, marker=marker, label=label, gid=_CURVE)
            if result.clustered and result.n_clusters <= len(curve):
                chosen = result.n_clusters, curve[result.n_clusters - 1]
                ax.plot(*chosen, "o", ms=9, mfc="none", mec=colour, mew=1.4)
        ax.xaxis.set_major_locator(round_ticks(7))
        tidy(ax, x="number of clusters", y=f"{INDICES[index]} (lower is better)")
        ax.yaxis.get_offset_text().set_fontsize(SMALL)
        legend = ax.legend(handles=_curves(ax), **_LEGEND_ABOVE)
        literal(*legend.get_texts())
    return ax


def cluster_view(
    result: ClusterAnalysis, ax: Axes | None = None, *, n_clusters: int | None = None
) -> Axes:
    """Draw the scaled rows on their first two principal components, coloured by cluster.

    `n_clusters` shows the k-means solution at that count instead. Past 20,000 rows, a random
    sample is drawn. Clusters that overlap here are apart in the views of `cluster_gaps`.

    Returns:
        The axes.

    Examples:
        >>> import simmap
        >>> X = np.random.default_rng(0).normal(size=(200, 2)) * [3, 1]
        >>> cluster_view(simmap.analyze_clusters(X, 5, scale="none", rng=0)).get_xlabel()
        'component 1 (90% of the variance)'
    """
    check_result(result, ClusterAnalysis, "analyze_clusters")
    solution = result.best if n_clusters is None else result.solution(n_clusters)
    count, labels, values = solution.n_clusters, solution.labels, result.features.values
    mean = values.mean(axis=0)
    components, shares = _principal_components(values - mean)
    rows = _shuffled(np.arange(len(values)))
    finding = _finding(result) if n_clusters is None else f"divided into {count}"
    sample = f", {len(rows):,} of {len(values):,} rows" if len(rows) < len(values) else ""
    across, up = ((values[rows] - mean) @ components).T
    with panel(ax, VIEW_SIZE) as ax:
        _scatter(ax, across, up, _cluster_colours(count)[labels[rows]])
        if count > 1:
            means = np.array([values[labels == each].mean(axis=0) for each in np.unique(labels)])
            across, up = ((means - mean) @ components).T
            ax.scatter(across, up, marker="+", color=INK, s=24, linewidths=0.9)
        ax.set_aspect("equal", adjustable="datalim")
        ax.locator_params(nbins=5)
        x, y = (f"component {n} ({share:.0%} of the variance)" for n, share in enumerate(shares, 1))
        tidy(ax, x=x, y=y)
        ax.ticklabel_format(scilimits=(-3, 4))
        for axis in (ax.xaxis, ax.yaxis):
            axis.get_offset_text().set_fontsize(SMALL)
        ax.set_title(finding + sample, fontsize=SMALL, color=INK, loc="right")
    return ax


def cluster_gaps(result: ClusterAnalysis) -> Figure:
    """Draw the first six of `result.gaps`, each in the view that shows it.

    That is a histogram of the two clusters along a feature or a direction, or for a curved gap
    their rows in two features.

    Returns:
        The figure.

    Examples:
        >>> import simmap
        >>> X = np.random.default_rng(0).normal(size=(200, 3))
        >>> X[:100, 2] += 9
        >>> cluster_gaps(simmap.analyze_clusters(X, rng=0)).axes[0].get_xlabel()
        'x2'
    """
    check_result(result, ClusterAnalysis, "analyze_clusters")
    if not result.gaps:
        raise InputError(f"There is no gap to draw. {result.verdict}")
    sheet = Sheet()
    _add_gaps(sheet, result)
    return sheet.finish()


def curve_and_view(result: ClusterAnalysis, *, gaps: bool = False) -> Figure:
    """Draw `f_ratio` and `cluster_view` side by side; with `gaps`, any `cluster_gaps` below.

    Returns:
        The figure.

    Examples:
        >>> import simmap
        >>> X = np.random.default_rng(0).normal(size=(200, 3))
        >>> len(curve_and_view(simmap.analyze_clusters(X, 5, rng=0)).axes)
        2
    """
    sheet = Sheet()
    left, right = sheet.row(CURVE_SIZE, VIEW_SIZE)
    f_ratio(result, left)
    cluster_view(result, right)
    if gaps:
        _add_gaps(sheet, result)
    return sheet.finish()


def _add_gaps(sheet: Sheet, result: ClusterAnalysis) -> None:
    gaps = result.gaps[:MOST_GAPS]
    for ax, gap in zip(sheet.grid(len(gaps), GAP_SIZE, _GAPS_PER_ROW), gaps, strict=True):
        _draw_gap(ax, result, gap)


def _draw_gap(ax: Axes, result: ClusterAnalysis, gap: Gap) -> None:
    values, labels = result.original.values, result.labels
    rows = np.flatnonzero(np.isin(labels, gap.clusters))
    colours = _cluster_colours(result.n_clusters)
    if gap.direction is None:
        rows = _shuffled(rows)
        across, up = values[rows][:, [gap.columns[0], gap.columns[-1]]].T
        _scatter(ax, across, up, colours[labels[rows]])
        x, y = gap.features[0], gap.features[-1]
    else:
        places = values[rows] @ gap.direction
        # A wild value would squeeze all the other rows into one bar.
        low, high = np.quantile(places, [0.002, 0.998], method="nearest")
        low, high = max(places.min(), 1.5 * low - high / 2), min(places.max(), 1.5 * high - low / 2)
        ax.hist(
            [places[labels[rows] == each] for each in gap.clusters],
            bins=np.linspace(low, high, int(np.clip(2 * len(rows) ** 0.5, 15, 60))).tolist(),
            color=colours[list(gap.clusters)].tolist(),
            histtype="barstacked",
        )
        ax.yaxis.set_major_locator(round_ticks(5))
        x = (
            gap.features[0]
            if gap.in_one_feature
            else "a direction led by " + ", ".join(gap.features)
        )
        y = "rows"
    ax.locator_params(axis="x", nbins=5)
    x, y = (fill(name, _LABEL_LETTERS) for name in (x, y))
    tidy(ax, x=x, y=y)
    ax.ticklabel_format(scilimits=(-3, 5))
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_offset_text().set_fontsize(SMALL)
    keys = [Patch(color=colours[each], label=f"cluster {each}") for each in gap.clusters]
    ax.legend(handles=keys, ncols=2, columnspacing=1, handlelength=1, **_LEGEND_ABOVE)


def _shuffled(rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """In random order, so that no cluster is painted over the others."""
    return np.random.default_rng(0).permutation(rows)[:MOST_POINTS]


def _scatter(ax: Axes, across: Floats, up: Floats, colours: Floats) -> None:
    ax.scatter(
        across,
        up,
        color=colours,
        s=np.clip(6000 / len(up), 1.2, 16),
        alpha=np.clip(3000 / len(up), 0.35, 0.9),
        linewidths=0,
        rasterized=len(up) > 2000,
    )


def _cluster_colours(count: int) -> Floats:
    """The palette, then the same in two darker shades, so that neighbours seldom look alike."""
    shade = np.array([1, 0.55, 0.78])[np.arange(count) // len(PALETTE) % 3]
    return class_colours(count)[:, :3] * shade[:, None]


def _curves(ax: Axes) -> list[Line2D]:
    """The runs on these axes, those of earlier calls included."""
    return [line for line in ax.lines if line.get_gid() == _CURVE]


def _named(results: Runs) -> dict[str, ClusterAnalysis]:
    if isinstance(results, Mapping):
        runs = {str(name): result for name, result in results.items()}
    elif isinstance(results, Sequence):
        runs = {f"run {number}": result for number, result in enumerate(results, 1)}
    else:
        runs = {"": results}
    check_count("The number of results", len(runs), 1, len(PALETTE))
    if not all(isinstance(result, ClusterAnalysis) for result in runs.values()):
        raise InputError("f_ratio draws results of analyze_clusters: one, a list or a dict.")
    return runs


def _finding(result: ClusterAnalysis) -> str:
    if not result.clustered:
        return "too little data to tell" if result.clustered is None else "not clustered"
    return f"{result.n_clusters} clusters"


def _principal_components(
    centred: Floats,
) -> tuple[Floats, Floats]:
    """Features x 2, and the share of the variance along each. One feature has no second."""
    # The triangle has the rows' singular values, and is small however many rows there are.
    _, lengths, axes = np.linalg.svd(np.linalg.qr(centred, mode="r"), full_matrices=False)
    variances = (np.r_[lengths, 0] / lengths[0]) ** 2
    components = np.vstack([axes[:2], np.zeros(centred.shape[1])])[:2].T
    largest = components[np.abs(components).argmax(axis=0), [0, 1]]
    return components * np.sign(largest), variances[:2] / variances.sum()
