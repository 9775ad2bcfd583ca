"""Sample-by-sample maps: how unlike each sample is to every other, in a chosen order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.dates import time_order
from simmap._core.errors import InputError, check_count
from simmap._core.export import write_csv
from simmap._core.features import Features, TableLike
from simmap._core.files import PathLike
from simmap._core.labels import Labels, has_own_order, read_only
from simmap._core.metrics import METRICS, resolve_scale
from simmap._core.resources import require_memory
from simmap._core.results import Result, Settings, notebook_html
from simmap._core.storage import Record, stored_names, stored_numbers
from simmap._core.stored_rows import (
    BYTES_PER_SAVED_NUMBER,
    index_record,
    labels_record,
    stored_index,
    stored_labels,
)
from simmap._kernels.pairwise.maps import Pairs, copy_rows
from simmap._kernels.pairwise.means import group_sums, magnitude_sums
from simmap._kernels.runtime import thread_count

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["SimilarityMap", "similarity_map"]

SAMPLES_IN_NOTEBOOK = 10
SMALLER_VIEWS = "Use .block(rows, columns) for a part of it, or .reduced(n_pixels) for an overview."


@dataclass(frozen=True, eq=False, repr=False)
class SimilarityMap(Result):
    """A map made by `similarity_map`. 0 means alike. Nothing is computed until it is asked for.

    Attributes:
        features: The scaled features, in the input's row order.
        original: The same features in their original units.
        order: For each row of the map, its position in the input.
        keys: The sort keys, the most significant first, in the input's row order.
        metric: "cosine", "magnitude" or "euclidean".
        scale: The scaling that was applied, never "auto".
        n_threads: The threads that compute the values; None for the default.
    """

    KIND = "map"

    features: Features
    original: Features
    order: NDArray[np.intp]
    keys: tuple[Labels, ...]
    metric: str
    scale: str
    n_threads: int | None = None

    def __len__(self) -> int:
        return len(self.order)

    @property
    def settings(self) -> Settings:
        """`metric`, `scale`, and the names of the keys as `order_by`."""
        names = tuple(key.name for key in self.keys)
        return Settings(metric=self.metric, scale=self.scale, order_by=names)

    @property
    def summary(self) -> str:
        sorting = f", sorted by {', '.join(self.settings.order_by)}" if self.keys else ""
        return (
            f"{len(self):,} samples x {self.features.n_features:,} features, "
            f"metric={self.metric!r}, scale={self.scale!r}{sorting}"
        )

    def _repr_html_(self) -> str:
        corner = f", the first {SAMPLES_IN_NOTEBOOK}" if len(self) > SAMPLES_IN_NOTEBOOK else ""
        return notebook_html(self.summary + corner, self._frame(self.order[:SAMPLES_IN_NOTEBOOK]))

    def _to_record(self) -> Record:
        size = self.original.values.size
        require_memory(BYTES_PER_SAVED_NUMBER * size, f"Saving a map of {size:,} feature values")
        return {
            "settings": {"metric": self.metric, "scale": self.scale},
            "feature_names": self.original.names,
            "values": self.original.values,
            "keys": [labels_record(key) for key in self.keys],
            **index_record(self.original.index),
        }

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        names, settings = stored_names(record, "feature_names"), record["settings"]
        values = stored_numbers(record, "values", None, len(names))
        original = Features.from_table(Features(values, names, stored_index(record, len(values))))
        keys = tuple(stored_labels(key, len(values)) for key in record["keys"])
        scale = resolve_scale(settings["scale"], settings["metric"])
        return cls._of(original, keys, settings["metric"], scale)

    @classmethod
    def _of(
        cls,
        original: Features,
        keys: tuple[Labels, ...],
        metric: str,
        scale: str,
        n_threads: int | None = None,
    ) -> Self:
        codes = [key.codes for key in keys[::-1]]
        order = np.lexsort(codes) if keys else np.arange(original.n_samples)
        features = original.scaled(scale)
        read_only(features.values)
        return cls(features, original, read_only(order), keys, metric, scale, n_threads)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def _pairs(self) -> Pairs:
        return Pairs(np.ascontiguousarray(self.features.values), METRICS[self.metric].code)

    @cached_property
    def row_labels(self) -> tuple[str, ...]:
        """The name of each row of the map: its index label, or else its position in the input."""
        labels = self.features.row_labels
        return tuple(labels[row] for row in self.order.tolist())

    @cached_property
    def values(self) -> NDArray[np.float64]:
        """The whole map, read-only and in map order. It takes 8 bytes a cell."""
        return read_only(self._between(self.order, self.order))

    def block(self, rows: slice | ArrayLike, columns: slice | ArrayLike) -> NDArray[np.float64]:
        """A part of `values`, to the bit, computed without the rest.

        Args:
            rows: Positions in map order: a slice, whole numbers or a mask.
            columns: Likewise.

        Examples:
            >>> m = similarity_map([[0], [1], [3]], metric="euclidean", scale="none")
            >>> m.block([0], slice(None))
            array([[0., 1., 3.]])
        """
        return self._between(self._samples_at(rows, "rows"), self._samples_at(columns, "columns"))

    def reduced(self, n_pixels: int) -> NDArray[np.float64]:
        """The map averaged down to at most `n_pixels` a side, without ever holding all of it.

        With n samples, pixel p covers the positions from `p * n // n_pixels` up to the next
        pixel's. A map that is small enough is returned whole.

        Examples:
            >>> similarity_map([[0], [1], [3], [4]], metric="euclidean", scale="none").reduced(2)
            array([[0.5, 3. ],
                   [3. , 0.5]])
        """
        n_pixels = check_count("n_pixels", n_pixels)
        if n_pixels >= len(self):
            return self.values
        require_memory(3 * 8 * n_pixels**2, f"A map of {n_pixels:,} pixels a side")
        means = {
            "cosine": self._cosine_means,
            "magnitude": self._magnitude_means,
            "euclidean": self._euclidean_means,
        }[self.metric]
        return means(pixel_bounds(len(self), n_pixels))

    def to_frame(self) -> "pd.DataFrame":
        """The whole map as a table whose rows and columns are named after the samples."""
        return self._frame(self.order)

    def to_csv(self, path: PathLike) -> None:
        """Write the whole map, with the samples' names in the first row and column."""
        frame = self.to_frame()
        frame = frame.rename_axis(index=[str(name or "sample") for name in frame.index.names])
        write_csv(frame.reset_index(allow_duplicates=True), path)

    def _frame(self, samples: NDArray[np.intp]) -> "pd.DataFrame":
        import pandas as pd

        index = self.features.index
        labels = pd.Index(samples) if index is None else index[samples]
        return pd.DataFrame(self._between(samples, samples), labels, labels, copy=False)

    def _samples_at(self, positions: Any, name: str) -> NDArray[np.intp]:
        try:
            return np.ascontiguousarray(np.ravel(self.order[positions]))
        except (IndexError, TypeError) as error:
            raise InputError(
                f"{name} must be positions in a map of {len(self):,} samples: {error}."
            ) from None

    def _between(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.float64]:
        what = f"A map of {len(rows):,} x {len(columns):,} samples"
        require_memory(8 * len(rows) * len(columns), what, SMALLER_VIEWS)
        return self._pairs.block(rows, columns, thread_count(self.n_threads))

    def _magnitude_means(self, bounds: NDArray[np.intp]) -> NDArray[np.float64]:
        norms = self._pairs.norms[self.order]
        ascending = np.argsort(norms)
        half = magnitude_sums(norms[ascending], _pixels(bounds)[ascending], len(bounds) - 1)
        return _mirrored_means(np.maximum(half, 0), bounds)

    def _euclidean_means(self, bounds: NDArray[np.intp]) -> NDArray[np.float64]:
        half = group_sums(self._pairs, self.order, _pixels(bounds), thread_count(self.n_threads))
        half[np.diag_indices_from(half)] /= 2
        return _mirrored_means(half, bounds)

    def _cosine_means(self, bounds: NDArray[np.intp]) -> NDArray[np.float64]:
        # 1 - cos is |u - v|^2 / 2 for unit vectors, and 1/2 more for each zero vector in the pair.
        # Over two groups, |u - v|^2 averages to that of their centres plus each one's variance.
        starts, sizes = bounds[:-1], np.diff(bounds)
        norms = self._pairs.norms[self.order]
        is_zero = norms == 0
        units = self.features.values[self.order] / np.where(is_zero, 1, norms)[:, None]
        centres = np.ascontiguousarray(np.add.reduceat(units, starts) / sizes[:, None])
        units -= np.repeat(centres, sizes, axis=0)
        spread = np.add.reduceat(np.einsum("ij,ij->i", units, units) + is_zero, starts) / sizes
        pixels = np.arange(len(sizes))
        means = Pairs(centres, METRICS["euclidean"].code).block(
            pixels, pixels, thread_count(self.n_threads)
        )
        means *= means
        means += np.add.outer(spread, spread)
        means /= 2
        # Even a zero vector is at 0 from itself.
        means[pixels, pixels] -= np.add.reduceat(is_zero, starts, dtype=np.intp) / sizes**2
        return means


def pixel_bounds(n_samples: int, n_pixels: int) -> NDArray[np.intp]:
    """The position at which each pixel of a reduced map starts, and where the last ends."""
    return np.arange(n_pixels + 1) * n_samples // n_pixels


def _pixels(bounds: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


def _mirrored_means(half: NDArray[np.float64], bounds: NDArray[np.intp]) -> NDArray[np.float64]:
    means = half + half.T
    means /= np.outer(np.diff(bounds), np.diff(bounds))
    return means


def similarity_map(
    X: TableLike,
    *,
    metric: str = "cosine",
    scale: str = "auto",
    order_by: Any = None,
    n_threads: int | None = None,
) -> SimilarityMap:
    """Compare every sample with every other.

    Args:
        X: Samples x features: an array, or a pandas or polars frame.
        metric: "cosine" (1 - cos), "magnitude" (the gap between the norms) or "euclidean".
        scale: How each column is scaled first: "unit", "symmetric", "centered", "standard" or
            "none". "auto" is "centered" for cosine and otherwise "unit".
        order_by: What to sort the samples by, stably: one key or a list of keys, the most
            significant first. A key is one value for each row, or the name of a column of X, which
            is then not a feature. A frame or a samples x keys array gives one key for each column.
            Text that spells dates sorts by time.
        n_threads: The threads to use; by default all that the process may.

    Returns:
        The map. It keeps a copy of the rows, and computes values when they are asked for.

    Examples:
        >>> X = [[1, 0], [0, 1], [2, 0]]
        >>> m = similarity_map(X, scale="none", order_by=["ill", "well", "ill"])
        >>> m.order
        array([0, 2, 1])
        >>> m.values
        array([[0., 0., 1.],
               [0., 0., 1.],
               [1., 1., 0.]])
    """
    scale = resolve_scale(scale, metric)
    n_workers = thread_count(n_threads)
    X, raw_keys = _split_keys(X, order_by)
    given = Features.from_table(X)
    keys = tuple(
        _sort_key(given, key, "order_by" if len(raw_keys) == 1 else f"key {number}")
        for number, key in enumerate(raw_keys, 1)
    )
    # Values are computed later, by when the caller may have changed X. The threads that will
    # read the copy make it, since moving it between their caches costs more than writing it.
    n_readers = n_workers if scale == "none" and metric != "magnitude" else 1
    original = replace(given, values=read_only(copy_rows(given.values, n_readers)))
    return SimilarityMap._of(original, keys, metric, scale, n_threads)


def _sort_key(features: Features, values: Any, default_name: str) -> Labels:
    key = features.labels(values, default_name)
    if isinstance(values, Labels) or has_own_order(values):
        return key
    order = time_order(key.levels, key.name, "pass pandas.Categorical(..., ordered=True)")
    return key if order is None else key.reordered(order)


def _split_keys(X: TableLike, order_by: Any) -> tuple[TableLike, list[Any]]:
    """The table without the columns that `order_by` names, and each key's values."""
    columns = list(getattr(X, "columns", ()))
    keys = _listed_keys(X, order_by, columns)
    names = [key for key in keys if np.isscalar(key)]
    for name in names:
        if name not in columns:
            raise InputError(
                f"order_by names {name!r}, which is not a column of X. "
                "Give the name of a frame's column, or one value for each row."
            )
    if not names:
        return X, keys
    features = X[list(dict.fromkeys(column for column in columns if column not in names))]
    return features, [X[key] if np.isscalar(key) else key for key in keys]


def _listed_keys(X: TableLike, order_by: Any, columns: list[Any]) -> list[Any]:
    if order_by is None:
        return []
    if hasattr(order_by, "columns"):
        return [order_by[name] for name in order_by.columns]
    if isinstance(order_by, np.ndarray) and order_by.ndim == 2:
        return list(order_by.T)
    if not isinstance(order_by, list | tuple):
        return [order_by]
    if any(hasattr(key, "__len__") and not np.isscalar(key) for key in order_by):
        return list(order_by)
    # A flat list names columns, unless it can be one value for each row.
    words = all(isinstance(key, str) for key in order_by)
    names_columns = words and columns and (len(order_by) != len(X) or set(order_by) <= {*columns})
    return list(order_by) if names_columns or not order_by else [order_by]
