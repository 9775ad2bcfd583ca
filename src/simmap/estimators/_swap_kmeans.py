"""Random swap clustering as a scikit-learn estimator."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from simmap._core.errors import InputError
from simmap._core.features import Features, TableLike
from simmap._core.metrics import METRICS
from simmap._kernels.clusters import entry
from simmap._kernels.pairwise.maps import Pairs
from simmap._kernels.runtime import thread_count
from simmap.clusters._kmeans import gla, random_swap

DTYPES = (np.float64, np.float32)


class RandomSwapKMeans(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """K-means that escapes local optima by swaps, with the methods of scikit-learn's `KMeans`.

    The options are those of `simmap.random_swap`. X is not scaled.

    Attributes:
        cluster_centers_: The centroids, clusters x features.
        labels_: Each row's nearest centroid.
        inertia_: The SSE.
        n_iter_: The number of swaps tried.

    Examples:
        >>> model = RandomSwapKMeans(2, random_state=0).fit([[0], [1], [10], [11]])
        >>> model.inertia_, model.cluster_centers_[model.predict([[9]])].tolist()
        (1.0, [[10.5]])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_swaps: int | Literal["auto"] = "auto",
        guided: bool = True,
        random_state: int | np.random.RandomState | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_swaps = n_swaps
        self.guided = guided
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: TableLike, y: object = None) -> Self:
        """Cluster the rows of X; y is ignored."""
        options = self.get_params()
        seed = options.pop("random_state")
        # A whole number passes unchanged, so that it means what it does to `random_swap`.
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        result = random_swap(validate_data(self, X, dtype=DTYPES), rng=seed, **options)
        self.cluster_centers_, self.labels_ = result.centroids.copy(), result.labels.copy()
        self.inertia_, self.n_iter_ = result.sse, result.n_steps
        self._n_features_out = result.n_clusters
        return self

    def predict(self, X: TableLike) -> NDArray[np.int32]:
        """Each row's nearest centroid."""
        rows = np.ascontiguousarray(self._new_rows(X).values)
        centroids = np.ascontiguousarray(self.cluster_centers_, np.float64)
        labels = np.empty(len(rows), np.int32)
        if centroids.shape[1:] != rows.shape[1:]:
            raise InputError(f"cluster_centers_ must be clusters x {rows.shape[1]} features.")
        entry.label(rows, centroids, labels, thread_count(self.n_threads))
        return labels

    def score(self, X: TableLike, y: object = None) -> float:
        """Minus the SSE of X, so that higher is better."""
        rows = self._new_rows(X)
        return -gla(rows, self.cluster_centers_, max_iter=0, n_threads=self.n_threads).sse

    def transform(self, X: TableLike) -> NDArray[np.float64]:
        """The distances from each row to every centroid."""
        rows = self._new_rows(X).values
        points = np.empty((len(rows) + len(self.cluster_centers_), rows.shape[1]))
        np.concatenate([rows, self.cluster_centers_], out=points)
        ours, centroids = np.split(np.arange(len(points)), [len(rows)])
        pairs = Pairs(points, METRICS["euclidean"].code)
        return pairs.block(ours, centroids, thread_count(self.n_threads))

    def _new_rows(self, X: TableLike) -> Features:
        check_is_fitted(self)
        # `Features` looks for NaN and infinity, and names the row and column.
        rows = validate_data(self, X, dtype=DTYPES, reset=False, ensure_all_finite=False)
        return Features.from_table(rows, min_samples=1, keep_float32=True)
