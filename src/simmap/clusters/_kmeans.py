"""K-means clustering: Lloyd's algorithm, random swap, and a sweep over cluster counts."""

from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from simmap._core.errors import InputError, TooLargeError, check_choice, check_count
from simmap._core.features import Features, TableLike
from simmap._core.labels import read_only
from simmap._core.progress import Progress, progress_reporter
from simmap._core.resources import require_memory
from simmap._core.results import Settings
from simmap._core.seeds import RngLike, draw_seed
from simmap._kernels.clusters import entry
from simmap._kernels.runtime import thread_count
from simmap.clusters._solutions import Clustering, Sweep, checked_centroids

MAX_STEPS = 10**12


def gla(
    X: TableLike,
    centroids: Clustering | TableLike,
    *,
    max_iter: int = 300,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Clustering:
    """Improve centroids with the generalised Lloyd algorithm (k-means). X is not scaled.

    An iteration moves each centroid to the mean of its rows, then gives each row to its nearest
    centroid, the first of equals. It ends when no row changes cluster, or after `max_iter`
    iterations; 0 only labels the rows. A centroid without rows stays where it is.

    Returns:
        The centroids, each row's label and the SSE.

    Examples:
        >>> result = gla([[0], [1], [10], [11]], [[0], [1]])
        >>> result.centroids.ravel().tolist(), result.labels.tolist(), result.sse
        ([0.5, 10.5], [0, 0, 1, 1], 1.0)
    """
    features = Features.from_table(X, min_samples=1, keep_float32=True)
    start = _checked_start(centroids, features)
    max_iter = check_count("max_iter", max_iter, 0, MAX_STEPS)
    rows = _checked_rows(features, start.n_samples)
    found, labels = np.array(start.values, np.float64, order="C"), np.empty(len(rows), np.int32)
    with _reporter(progress, max_iter, "iterations") as report:
        sse, n_steps = entry.gla(rows, found, labels, max_iter, thread_count(n_threads), report)
    # Too few distinct rows always leave a cluster empty, so the usual run skips this check.
    if max_iter and not np.bincount(labels, minlength=len(found)).all():
        _check_distinct(rows, len(found))
    return _clustering(features, found, labels, sse, n_steps, method="gla", max_iter=max_iter)


def random_swap(
    X: TableLike,
    n_clusters: int,
    *,
    n_swaps: int | Literal["auto"] = "auto",
    guided: bool = True,
    rng: RngLike = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Clustering:
    """Find `n_clusters` centroids with a low SSE, by swaps that escape k-means' local optima.

    A guided swap moves centroids from where they are missed least to where they gain most, and
    "auto" goes on until swaps stop helping. `guided=False` is the paper's method: move a random
    centroid to a random row, run two GLA iterations and keep the result if the SSE fell; "auto"
    then tries 5,000. Both end with GLA, and leave no cluster empty. X is not scaled.

    Returns:
        The centroids, each row's label and the SSE.

    Examples:
        >>> X = [[0], [1], [10], [11], [20], [21]]
        >>> sorted(random_swap(X, 3, rng=0).centroids.ravel().tolist())
        [0.5, 10.5, 20.5]
    """
    features = Features.from_table(X, min_samples=1, keep_float32=True)
    n_clusters = check_count("n_clusters", n_clusters)
    if isinstance(n_swaps, str):
        check_choice("n_swaps, if not a number,", n_swaps, ("auto",))
    n_trials = (
        entry.AUTO_SWAPS if n_swaps == "auto" else check_count("n_swaps", n_swaps, 0, MAX_STEPS)
    )
    rows = _checked_rows(features, n_clusters)
    _check_distinct(rows, n_clusters)
    seed = draw_seed(rng)
    found, labels = np.empty((n_clusters, rows.shape[1])), np.empty(len(rows), np.int32)
    with _reporter(progress, 100, "%") as report:
        sse, n_steps = entry.random_swap(
            rows, found, labels, n_trials, guided, seed, thread_count(n_threads), report
        )
    settings = {"method": "random swap", "n_swaps": n_swaps, "guided": guided, "rng": seed}
    return _clustering(features, found, labels, sse, n_steps, **settings)


def sweep(
    X: TableLike,
    max_clusters: int,
    *,
    rng: RngLike = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Sweep:
    """Cluster into 1, 2, ... `max_clusters` clusters, each by guided swaps from the one before.

    X is not scaled.

    Returns:
        The centroids and the SSE at each count. The SSE never rises with the count.

    Examples:
        >>> sweep([[0], [1], [10], [11]], 4, rng=0).sse.tolist()
        [101.0, 1.0, 0.5, 0.0]
    """
    features = Features.from_table(X, min_samples=1, keep_float32=True)
    max_clusters = check_count("max_clusters", max_clusters)
    n_centroids = max_clusters * (max_clusters + 1) // 2
    rows = _checked_rows(features, max_clusters, n_kept=n_centroids)
    _check_distinct(rows, max_clusters)
    seed = draw_seed(rng)
    sse, stacked = np.empty(max_clusters), np.empty((n_centroids, rows.shape[1]))
    with _reporter(progress, max_clusters, "counts") as report:
        entry.sweep(rows, sse, stacked, seed, thread_count(n_threads), report)
    return Sweep._from_stacked(sse, stacked, Settings(rng=seed))


def _checked_start(centroids: Clustering | TableLike, features: Features) -> Features:
    start = checked_centroids(centroids, "centroids")
    if start.n_features != features.n_features:
        raise InputError(
            f"X has {features.n_features} features, but the centroids have {start.n_features}."
        )
    if start.names != features.names and sorted(start.names) == sorted(features.names):
        raise InputError("The centroids have X's columns in another order. Put them in X's order.")
    return start


def _checked_rows(features: Features, n_clusters: int, n_kept: int = 0) -> NDArray[np.float64]:
    """The values as the kernels take them, if the job is within the limits."""
    n_rows, n_features = features.values.shape
    for count, limit, what in (
        (n_rows, entry.MAX_ROWS, "rows"),
        (n_features, entry.MAX_FEATURES, "features"),
        (n_clusters, entry.MAX_CLUSTERS, "clusters"),
    ):
        if count > limit:
            raise TooLargeError(f"Clustering takes at most {limit:,} {what}; got {count:,}.")
    copy_bytes = 0 if features.values.flags.c_contiguous else features.values.itemsize * n_features
    row_bytes = entry.row_bytes(n_features, n_clusters) + copy_bytes
    require_memory(
        n_rows * row_bytes + (80 * n_clusters + 8 * n_kept) * n_features,
        f"Clustering {n_rows:,} x {n_features:,} values into {n_clusters:,} clusters",
        "Use fewer rows or fewer clusters.",
    )
    return np.ascontiguousarray(features.values)


def _check_distinct(rows: NDArray[np.float64], n_clusters: int) -> None:
    seen = set()
    # A spread of rows comes first, since sorted data keeps its duplicates together.
    for row in chain(rows[:: 1 + len(rows) // (4 * n_clusters)], rows):
        seen.add((row + 0.0).tobytes())  # adding 0 turns -0 into 0
        if len(seen) == n_clusters:
            return
    points = (
        "is only 1 distinct point" if len(seen) == 1 else f"are only {len(seen)} distinct points"
    )
    raise InputError(
        f"There {points} in the {len(rows):,} rows, too few for {n_clusters:,} clusters. "
        f"Ask for at most {len(seen)}."
    )


def _reporter(progress: Progress, total: int, unit: str) -> AbstractContextManager[Any]:
    """Yields None when nobody listens, so that the loops need not take the GIL."""
    if not progress:
        return nullcontext()
    return progress_reporter(progress, total, label="clustering", unit=unit)


def _clustering(
    features: Features,
    centroids: NDArray[np.float64],
    labels: NDArray[np.int32],
    sse: float,
    n_steps: int,
    **settings: Any,
) -> Clustering:
    return Clustering(
        read_only(centroids),
        read_only(labels),
        sse,
        n_steps,
        features.names,
        features.index,
        Settings(**settings),
    )
