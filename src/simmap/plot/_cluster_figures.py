"""The figures of a cluster analysis: its curve, and its rows in two dimensions."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from simmap._core.errors import InputError, check_choice, check_count
from simmap.clusters import ClusterAnalysis
from simmap.plot._common import INK, PALETTE, SMALL, check_result, class_colours, round_ticks, tidy
from simmap.plot._lettering import literal, shown
from simmap.plot._sheet import Sheet, panel

Runs = ClusterAnalysis | Sequence[ClusterAnalysis] | Mapping[str, ClusterAnalysis]

CURVE_SIZE, VIEW_SIZE = (4.6, 3.2), (3.6, 3.2)
INDICES = {"f_ratio": "F-ratio", "wb_index": "WB index"}
MOST_POINTS = 20_000
_CURVE = "cluster-curve"


def f_ratio(results: Runs, ax: Axes | None = None, *, index: str = "f_ratio") -> Axes:
    """Draw the F-ratio, or with `index="wb_index"` the WB index, against the number of clusters.

    Give one analysis, or several in a list or by name in a dict. A ring marks the chosen count,
    so a curve of data that is not clustered has none.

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
            if result.clustered:
                chosen = result.n_clusters, curve[result.n_clusters - 1]
                ax.plot(*chosen, "o", ms=9, mfc="none", mec=colour, mew=1.4)
        ax.xaxis.set_major_locator(round_ticks(7))
        tidy(ax, x="number of clusters", y=f"{INDICES[index]} (lower is better)")
        ax.yaxis.get_offset_text().set_fontsize(SMALL)
        legend = ax.legend(
            handles=_curves(ax),
            loc="lower right",
            bbox_to_anchor=(1, 1),
            fontsize=SMALL,
            frameon=False,
            borderaxespad=0,
        )
        literal(*legend.get_texts())
    return ax


def cluster_view(
    result: ClusterAnalysis, ax: Axes | None = None, *, n_clusters: int | None = None
) -> Axes:
    """Draw the scaled rows on their first two principal components, coloured by cluster.

    `n_clusters` shows the solution at another count than the chosen one. Past 20,000 rows, a
    random sample is drawn. Clusters that overlap here may be apart in other directions.

    Returns:
        The axes.

    Examples:
        >>> import simmap
        >>> X = np.random.default_rng(0).normal(size=(200, 2)) * [3, 1]
        >>> cluster_view(simmap.analyze_clusters(X, 5, scale="none", rng=0)).get_xlabel()
        'component 1 (90% of the variance)'
    """
    check_result(result, ClusterAnalysis, "analyze_clusters")
    count = result.n_clusters if n_clusters is None else n_clusters
    labels, values = result.solution(count).labels, result.features.values
    mean = values.mean(axis=0)
    components, shares = _principal_components(values - mean)
    # In random order, so that no cluster is painted over the others.
    rows = np.random.default_rng(0).permutation(len(values))[:MOST_POINTS]
    finding = _finding(result) if n_clusters is None else f"divided into {count}"
    sample = f", {len(rows):,} of {len(values):,} rows" if len(rows) < len(values) else ""
    across, up = ((values[rows] - mean) @ components).T
    with panel(ax, VIEW_SIZE) as ax:
        ax.scatter(
            across,
            up,
            color=_cluster_colours(count)[labels[rows]],
            s=np.clip(6000 / len(rows), 1.2, 16),
            alpha=np.clip(3000 / len(rows), 0.35, 0.9),
            linewidths=0,
            rasterized=len(rows) > 2000,
        )
        if count > 1:
            across, up = ((result.sweep.centroids[count - 1] - mean) @ components).T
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


def curve_and_view(result: ClusterAnalysis) -> Figure:
    """Draw `f_ratio` and `cluster_view` side by side.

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
    return sheet.finish()


def _cluster_colours(count: int) -> NDArray[np.float64]:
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
    return f"{result.n_clusters} clusters" + " or more" * result.minimum_at_limit


def _principal_components(
    centred: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Features x 2, and the share of the variance along each. One feature has no second."""
    # The triangle has the rows' singular values, and is small however many rows there are.
    _, lengths, axes = np.linalg.svd(np.linalg.qr(centred, mode="r"), full_matrices=False)
    variances = (np.r_[lengths, 0] / lengths[0]) ** 2
    components = np.vstack([axes[:2], np.zeros(centred.shape[1])])[:2].T
    largest = components[np.abs(components).argmax(axis=0), [0, 1]]
    return components * np.sign(largest), variances[:2] / variances.sum()
