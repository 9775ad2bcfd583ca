"""What the clustering calls return, and how to compare two solutions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from simmap._core.errors import InputError
from simmap._core.features import Features, TableLike
from simmap._core.labels import read_only
from simmap._core.results import Result, Settings
from simmap._core.storage import (
    Record,
    stored_names,
    stored_numbers,
    stored_positions,
    stored_value,
)
from simmap._core.stored_rows import index_record, stored_index
from simmap._kernels.clusters import entry

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Result):
    """Centroids, and each row's nearest one."""

    KIND = "clustering"

    centroids: NDArray[np.float64]
    """Clusters x features, in the units of X."""
    labels: NDArray[np.int32]
    sse: float
    """The sum of the rows' squared distances to their centroids."""
    n_steps: int
    """The iterations that `gla` ran, or the swaps that `random_swap` tried."""
    feature_names: tuple[str, ...]
    index: Any
    """X's pandas index, if it had one."""
    settings: Settings

    @property
    def n_clusters(self) -> int:
        return len(self.centroids)

    @property
    def sizes(self) -> NDArray[np.intp]:
        """The number of rows in each cluster."""
        return np.bincount(self.labels, minlength=self.n_clusters)

    def to_series(self) -> "pd.Series":
        """The labels, on X's index."""
        import pandas as pd

        return pd.Series(self.labels, index=self.index, name="cluster", copy=True)

    def to_frame(self) -> "pd.DataFrame":
        """One row for each cluster: its size and its centroid."""
        import pandas as pd

        frame = pd.DataFrame(self.centroids, columns=list(self.feature_names), copy=True)
        frame.insert(0, "n_rows", self.sizes, allow_duplicates=True)
        return frame.rename_axis("cluster")

    @property
    def summary(self) -> str:
        n_empty = np.count_nonzero(self.sizes == 0)
        empty = f" ({n_empty} empty)" if n_empty else ""
        return (
            f"{len(self.labels):,} rows in {self.n_clusters} clusters{empty} "
            f"by {self.settings.method}, SSE {self.sse:.6g}"
        )

    def _to_record(self) -> Record:
        fields = ("centroids", "labels", "sse", "n_steps", "feature_names")
        record = {name: getattr(self, name) for name in fields}
        return record | index_record(self.index) | {"settings": settings_record(self.settings)}

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        names = stored_names(record, "feature_names")
        centroids = stored_numbers(record, "centroids", None, len(names))
        labels = stored_positions(record, "labels", None, below=len(centroids))
        return cls(
            centroids,
            read_only(labels.astype(np.int32)),
            stored_value(record, "sse", float),
            stored_value(record, "n_steps", int),
            names,
            stored_index(record, len(labels)),
            stored_settings(record["settings"], "method"),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Result):
    """A solution for every number of clusters from 1 up. Position i is for i + 1 clusters."""

    KIND = "sweep"

    sse: NDArray[np.float64]
    centroids: tuple[NDArray[np.float64], ...]
    settings: Settings

    @classmethod
    def _from_stacked(
        cls, sse: NDArray[np.float64], stacked: NDArray[np.float64], settings: Settings
    ) -> Self:
        centroids = np.split(read_only(stacked), np.cumsum(np.arange(1, len(sse))))
        return cls(read_only(sse), tuple(centroids), settings)

    @property
    def counts(self) -> NDArray[np.intp]:
        return np.arange(1, len(self.sse) + 1)

    def to_frame(self) -> "pd.DataFrame":
        """The SSE at each count."""
        import pandas as pd

        return pd.DataFrame({"sse": self.sse}, pd.Index(self.counts, name="n_clusters"))

    @property
    def summary(self) -> str:
        return f"1 to {len(self.sse)} clusters, SSE {self.sse[0]:.6g} to {self.sse[-1]:.6g}"

    def _to_record(self) -> Record:
        settings = settings_record(self.settings)
        return {"settings": settings, "sse": self.sse, "centroids": np.vstack(self.centroids)}

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        sse = stored_numbers(record, "sse", None)
        stacked = stored_numbers(record, "centroids", len(sse) * (len(sse) + 1) // 2, None)
        return cls._from_stacked(sse, stacked, stored_settings(record["settings"], "rng"))


def settings_record(settings: Settings) -> Record:
    # Many JSON tools would round a 64-bit number.
    return {name: str(value) if name == "rng" else value for name, value in settings.items()}


def stored_settings(record: Record, required: str) -> Settings:
    stored_value(record, required, str)
    return Settings(**{name: int(x) if name == "rng" else x for name, x in record.items()})


def f_ratios(sse: NDArray[np.float64], n_rows: int) -> NDArray[np.float64]:
    """[SSW / (N - M)] / [SSB / (M - 1)] for the SSE at M = 1, 2, ...; NaN at 1 and at N."""
    counts = np.arange(1, len(sse) + 1)
    divisor = (sse[0] - sse) * (n_rows - counts)
    return sse * (counts - 1) / np.where(divisor > 0, divisor, np.nan)


def checked_centroids(centroids: Clustering | TableLike, name: str) -> Features:
    if isinstance(centroids, Clustering):
        return Features(centroids.centroids, centroids.feature_names)
    try:
        return Features.from_table(centroids, min_samples=1, keep_float32=True)
    except InputError as error:
        raise InputError(f"{name} must be a table of clusters x features. {error}") from None


def nearest_centroids(
    rows: NDArray[np.float64], centroids: NDArray[np.float64], n_threads: int = 1
) -> tuple[NDArray[np.int32], float]:
    """Each checked row's nearest centroid, the first of equals, and the SSE."""
    labels = np.empty(len(rows), np.int32)
    start = np.array(centroids, np.float64, order="C")
    sse, _ = entry.gla(np.ascontiguousarray(rows), start, labels, 0, n_threads, None)
    return labels, sse


def centroid_index(first: Clustering | TableLike, second: Clustering | TableLike) -> int:
    """How many clusters two solutions place differently; 0 means the same structure.

    Each centroid of one solution picks its nearest in the other. A solution is a `Clustering` or
    its centroids, and the two may differ in their number of clusters.

    Returns:
        The centroids that none picks, in whichever direction leaves more (Fränti's centroid index).

    Examples:
        >>> centroid_index([[0], [10], [20]], [[21], [1], [9]])
        0
        >>> centroid_index([[0], [10], [20]], [[0], [1], [16]])
        1
    """
    a, b = checked_centroids(first, "first").values, checked_centroids(second, "second").values
    if a.shape[1] != b.shape[1]:
        raise InputError(f"The solutions have {a.shape[1]} and {b.shape[1]} features.")
    return max(_count_unpicked(a, b), _count_unpicked(b, a))


def _count_unpicked(pickers: NDArray[np.float64], centroids: NDArray[np.float64]) -> int:
    return len(centroids) - len(np.unique(nearest_centroids(pickers, centroids)[0]))
