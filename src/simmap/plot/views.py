"""Other views of a map's samples, in the colours of its sort keys."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from simmap.errors import InputError, check_choice, check_count, import_extra
from simmap.labels import Labels
from simmap.maps import SimilarityMap
from simmap.plot._common import BLUE, GREY, INK, axes, tidy
from simmap.plot._keys import draw_legend, is_graded, styled_keys
from simmap.plot._sheet import Sheet
from simmap.plot._text import fit, literal, shorten

Points = NDArray[np.float64]

SIDE = 2.8
MOST_BARS = 40


def label_distribution(labels: ArrayLike | Labels, ax: Axes | None = None) -> Axes:
    """Draw how many samples have each score, or are in each class.

    >>> from simmap.datasets import synthetic_cohort
    >>> label_distribution(synthetic_cohort()["severity"]).get_xlabel()
    'severity'
    """
    checked = Labels.from_values(labels, "label")
    name, n_levels = shorten(checked.name, 50), len(checked.levels)
    if is_graded(checked) and checked.levels.dtype.kind in "iuf":
        if not np.isfinite(checked.levels).all():
            raise InputError(f"{checked.name!r} holds an infinite value, which fits in no bar.")
        ax = axes(ax, (5, 3))
        edges = MaxNLocator(int(np.clip(2 * len(checked) ** 0.5, 5, MOST_BARS)))
        bins = edges.tick_values(checked.levels[0], checked.levels[-1])
        ax.hist(checked.values, bins=list(bins), color=BLUE, edgecolor="white", linewidth=0.6)
        ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        tidy(ax, x=name, y="samples")
        return ax
    if n_levels > MOST_BARS:
        raise InputError(
            f"{checked.name!r} has {n_levels:,} classes; at most {MOST_BARS} can be drawn as bars."
        )
    ax = axes(ax, (5, 1 + 0.26 * n_levels))
    (key,) = styled_keys([checked], np.arange(len(checked)))
    ax.barh(range(n_levels), checked.counts, color=key.level_colours)
    ax.set_yticks(range(n_levels), [fit(key.level_name(i), 8, 150) for i in range(n_levels)])
    ax.set_ylim(n_levels - 0.5, -0.5)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    tidy(ax, title=shorten(name, 24), x="samples")
    literal(*ax.get_yticklabels())
    return ax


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
    *,
    methods: Sequence[str] = tuple(METHODS),
    max_samples: int = 1500,
    rng: Any = 0,
) -> Figure:
    """Draw a map's scaled features by PCA, t-SNE, Isomap and a diffusion map, a row for each key.

    All but "diffusion" need scikit-learn. Past `max_samples` rows, a random sample is drawn.

    >>> import simmap
    >>> m = simmap.similarity_map(simmap.datasets.synthetic_cohort().iloc[:, 1:], order_by="group")
    >>> figure = embeddings(m, methods=["diffusion"])
    """
    methods = [methods] if isinstance(methods, str) else methods
    check_count("The number of methods", len(methods))
    for method in methods:
        check_choice("Each of methods", method, METHODS)
    random, n = np.random.default_rng(rng), len(result)
    # In random order, so that no class is painted over the others.
    rows = random.permutation(n)[: check_count("max_samples", max_samples, low=6)]
    points = result.features.values[rows]
    if points.shape[1] < 2 or len(np.unique(points, axis=0)) < 6:
        raise InputError("An embedding needs at least two features and six distinct samples.")
    seed = int(random.integers(2**31))
    layouts = [METHODS[method][1](points, seed) for method in methods]

    sheet = Sheet()
    sample = f", {len(rows):,} of {n:,} samples" if len(rows) < n else ""
    style: dict[str, Any] = {"s": np.clip(2500 / len(rows), 5, 30), "edgecolors": INK, "lw": 0.2}
    for key in [*styled_keys(result.keys, rows)] or [None]:
        panels = sheet.row(*[(SIDE, SIDE)] * len(methods))
        for ax, method, layout in zip(panels, methods, layouts, strict=True):
            ax.scatter(*layout.T, color=key.colours if key else BLUE, **style)
            ax.set(xticks=[], yticks=[])
            tidy(ax, title=METHODS[method][0] + sample)
            ax.spines[:].set(visible=True, color=GREY, linewidth=0.5)
        draw_legend(panels[0], [key] if key else [], 72 * SIDE, drop=6)
    return sheet.finish()
