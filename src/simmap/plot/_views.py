"""Other views of a map's samples, in the colours of its sort keys."""

import warnings
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from simmap._core.errors import InputError, check_choice, check_count, import_extra
from simmap._core.labels import Labels
from simmap._core.seeds import RngLike, draw_seed
from simmap.maps import SimilarityMap
from simmap.plot._common import BLUE, GREY, INK, name_rows, round_ticks, rows_height, tidy
from simmap.plot._keys import Key, draw_legend, styled_keys
from simmap.plot._lettering import shown
from simmap.plot._map_figures import check_map
from simmap.plot._sheet import SeveralAxes, panel, panels

Points = NDArray[np.float64]

SIDE = 2.8
MOST_BARS = 40


def label_distribution(labels: ArrayLike | Labels, ax: Axes | None = None) -> Axes:
    """Draw how many samples have each score, or are in each class.

    Returns:
        The axes.

    >>> from simmap.datasets import synthetic_cohort
    >>> label_distribution(synthetic_cohort()["severity"]).get_xlabel()
    'severity'
    """
    checked = Labels.from_values(labels, "label")
    name, levels = shown(checked.name), checked.levels
    if checked.is_graded and checked.are_numbers:
        if not np.isfinite(levels).all():
            raise InputError(f"{checked.name!r} holds an infinite value, which fits in no bar.")
        with panel(ax, (4.4, 2.4)) as ax:
            ax.hist(
                checked.values, bins=_bins(checked), color=BLUE, edgecolor="white", linewidth=0.6
            )
            ax.yaxis.set_major_locator(round_ticks(6))
            tidy(ax, x=name, y="samples")
        return ax
    if len(levels) > MOST_BARS:
        raise InputError(
            f"{checked.name!r} has {len(levels):,} classes; at most {MOST_BARS} fit in the figure."
        )
    (key,) = styled_keys([checked], np.arange(len(checked)))
    with panel(ax, (4, rows_height(len(levels)))) as ax:
        ax.barh(range(len(levels)), checked.counts, color=key.level_colours)
        ax.xaxis.set_major_locator(round_ticks(5))
        tidy(ax, title=name, x="samples")
        name_rows(ax, [key.level_name(code) for code in range(len(levels))])
    return ax


def _bins(scores: Labels) -> list[float]:
    n_bins = int(np.clip(2 * len(scores) ** 0.5, 5, MOST_BARS))
    ticks = round_ticks(n_bins, integer=scores.levels.dtype.kind != "f")
    edges = list(ticks.tick_values(scores.levels[0], scores.levels[-1]))
    # A bar holds its lower edge only, so a top score on the last edge needs one of its own.
    return edges if edges[-1] > scores.levels[-1] else [*edges, 2 * edges[-1] - edges[-2]]


def _pca(points: Points, seed: int) -> Points:
    pca = import_extra("sklearn.decomposition", "sklearn").PCA(2, random_state=seed)
    return pca.fit_transform(points)


def _tsne(points: Points, seed: int) -> Points:
    tsne = import_extra("sklearn.manifold", "sklearn").TSNE
    return tsne(perplexity=min(30, len(points) / 4), random_state=seed).fit_transform(points)


def _isomap(points: Points, seed: int) -> Points:
    isomap = import_extra("sklearn.manifold", "sklearn").Isomap
    with warnings.catch_warnings():
        # Separate groups leave the graph in pieces, which Isomap joins itself.
        warnings.filterwarnings("ignore", "The number of connected|Changing the sparsity")
        neighbours = min(10, len(points) // 3)
        return isomap(n_neighbors=neighbours, eigen_solver="dense").fit_transform(points)


def _diffusion(points: Points, seed: int) -> Points:
    """One step of the random walk on a Gaussian kernel as wide as the median distance."""
    from scipy.linalg import eigh
    from scipy.spatial.distance import pdist, squareform

    squares = pdist(points, "sqeuclidean")
    kernel = np.exp(-squareform(squares) / np.median(squares[squares > 0]))
    roots = np.sqrt(kernel.sum(axis=1))
    # The top eigenvector of the walk is constant, so the next two are the coordinates.
    top_three = [len(points) - 3, len(points) - 1]
    values, vectors = eigh(kernel / np.outer(roots, roots), subset_by_index=top_three)
    return (values * vectors / roots[:, None])[:, [1, 0]]


METHODS: dict[str, tuple[str, Callable[[Points, int], Points]]] = {
    "pca": ("PCA", _pca),
    "tsne": ("t-SNE", _tsne),
    "isomap": ("Isomap", _isomap),
    "diffusion": ("Diffusion map", _diffusion),
}


def embeddings(
    result: SimilarityMap,
    ax: SeveralAxes | None = None,
    *,
    methods: Sequence[str] = tuple(METHODS),
    max_samples: int = 1500,
    rng: RngLike = 0,
) -> Figure:
    """Draw a map's scaled features by PCA, t-SNE, Isomap and a diffusion map, a row for each key.

    All but "diffusion" need scikit-learn. Past `max_samples` rows, a random sample is drawn. `ax`
    has axes for each panel, row by row.

    Returns:
        The figure.

    >>> import simmap
    >>> m = simmap.similarity_map(simmap.datasets.synthetic_cohort().iloc[:, 1:], order_by="group")
    >>> figure = embeddings(m, methods=["diffusion"])
    """
    check_map(result)
    methods = [methods] if isinstance(methods, str) else methods
    check_count("The number of methods", len(methods))
    for method in methods:
        check_choice("Each of methods", method, METHODS)
    random, n = np.random.default_rng(draw_seed(rng)), len(result)
    # In random order, so that no class is painted over the others.
    rows = random.permutation(n)[: check_count("max_samples", max_samples, low=6)]
    points = result.features.values[rows]
    if points.shape[1] < 2 or len(np.unique(points, axis=0)) < 6:
        raise InputError("An embedding needs at least two features and six distinct samples.")
    seed = int(random.integers(2**31))
    layouts = [METHODS[method][1](points, seed) for method in methods]

    sample = f", {len(rows):,} of {n:,} samples" if len(rows) < n else ""
    style: dict[str, Any] = {"s": np.clip(2500 / len(rows), 5, 30), "edgecolors": INK, "lw": 0.2}
    # Alternating greys tell groups apart only where they are sorted.
    keys: list[Key | None] = [key for key in styled_keys(result.keys, rows) if key.kind != "many"]
    cells = list(product(keys or [None], zip(methods, layouts, strict=True)))
    with panels(ax, len(cells), (SIDE, SIDE), per_row=len(methods)) as views:
        for i, (view, (key, (method, layout))) in enumerate(zip(views, cells, strict=True)):
            view.scatter(*layout.T, color=key.colours if key else BLUE, **style)
            view.set(xticks=[], yticks=[])
            tidy(view, title=METHODS[method][0] + sample)
            view.spines[:].set(visible=True, color=GREY, linewidth=0.5)
            if key and i % len(methods) == 0:
                draw_legend(view, [key], 72 * SIDE, drop=6)
    return views[0].figure.figure
