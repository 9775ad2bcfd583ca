"""Random swap clustering as a scikit-learn estimator."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from simmap._core.features import Features, TableLike
from simmap.clusters._kmeans import gla, random_swap
from simmap.clusters._solutions import Clustering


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
        result = random_swap(validate_data(self, X, dtype=np.float64), rng=seed, **options)
        self.cluster_centers_, self.labels_ = result.centroids.copy(), result.labels.copy()
        self.inertia_, self.n_iter_ = result.sse, result.n_steps
        self._n_features_out = result.n_clusters
        return self

    def predict(self, X: TableLike) -> NDArray[np.int32]:
        """Each row's nearest centroid."""
        return self._assign(X).labels.copy()

    def score(self, X: TableLike, y: object = None) -> float:
        """Minus the SSE of X, so that higher is better."""
        return -self._assign(X).sse

    def transform(self, X: TableLike) -> NDArray[np.float64]:
        """The distances from each row to every centroid."""
        features = Features.from_table(self._new_rows(X), min_samples=1)
        return cdist(features.values, self.cluster_centers_)

    def _assign(self, X: TableLike) -> Clustering:
        return gla(self._new_rows(X), self.cluster_centers_, max_iter=0, n_threads=self.n_threads)

    def _new_rows(self, X: TableLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        # `Features` looks for NaN and infinity, and names the row and column.
        return validate_data(self, X, dtype=np.float64, reset=False, ensure_all_finite=False)
