"""A checked feature matrix with its names."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.errors import InputError
from simmap._core.labels import Labels, check_aligned, describe_row, pandas_index
from simmap._core.scaler import Scaler
from simmap._kernels.pairwise.maps import all_finite, row_norms

TableLike = Any
"""Samples x features: an array, nested lists, or a pandas or polars frame."""

LARGEST_VALUE = 1e120


@dataclass(frozen=True, eq=False)
class Features:
    """Finite float64 values, samples x features. They may be the caller's own: never write them."""

    values: NDArray[np.float64]
    names: tuple[str, ...]
    index: Any = None
    """The table's pandas index, if it had one."""

    @classmethod
    def from_table(
        cls, X: TableLike, *, min_samples: int = 2, keep_float32: bool = False
    ) -> "Features":
        """`keep_float32` is for kernels that widen such values as they read them."""
        features = X if isinstance(X, Features) else cls._converted(X, keep_float32)
        if features.n_samples < min_samples or features.n_features == 0:
            raise InputError(
                f"At least {min_samples} rows and one feature are needed; "
                f"got {features.n_samples} x {features.n_features}."
            )
        return features

    @classmethod
    def _converted(cls, X: TableLike, keep_float32: bool) -> "Features":
        if hasattr(X, "toarray"):
            raise InputError("X is a sparse matrix. Pass X.toarray().")
        try:
            cells = np.asarray(X)
        except ValueError:
            raise InputError("The rows of X differ in length.") from None
        if cells.ndim != 2:
            raise InputError(f"X must be samples x features, but its shape is {cells.shape}.")
        if np.ma.is_masked(X):
            cells = np.where(X.mask, np.nan, cells)
        columns = getattr(X, "columns", None)
        names = _numbered_names(cells.shape[1]) if columns is None else tuple(map(str, columns))
        index = pandas_index(X)
        if keep_float32 and cells.dtype == np.float32 and all_finite(cells):
            return cls(cells, names, index)
        features = cls(_as_numbers(cells, names, index), names, index)
        features._check_finite()
        return features

    def _check_finite(self) -> None:
        values = self.values
        # The norm of all the cells bounds each of them, and takes one pass.
        if not values.size or row_norms(values.ravel("K")[None])[0] <= LARGEST_VALUE:
            return
        for row, column in np.argwhere(~(np.abs(values) <= LARGEST_VALUE)):
            cell = values[row, column]
            problem = "no value (NaN)" if np.isnan(cell) else f"{cell:g}, past ±{LARGEST_VALUE:g},"
            raise InputError(
                f"Column {self.names[column]!r} has {problem} in {describe_row(row, self.index)}."
            )

    @property
    def n_samples(self) -> int:
        return self.values.shape[0]

    @property
    def n_features(self) -> int:
        return self.values.shape[1]

    @property
    def row_labels(self) -> tuple[str, ...]:
        return tuple(map(str, range(self.n_samples) if self.index is None else self.index))

    @property
    def varies(self) -> NDArray[np.bool_]:
        """Which columns are not constant."""
        return self.values.max(axis=0) > self.values.min(axis=0)

    def labels(self, data: ArrayLike | Labels, default_name: str) -> Labels:
        """Check that `data` holds one value for each of these rows."""
        labels = Labels.from_values(data, default_name)
        check_aligned(repr(labels.name), len(labels), labels.index, self.n_samples, self.index)
        return labels

    def take_rows(self, rows: ArrayLike) -> Self:
        rows = np.asarray(rows)
        index = None if self.index is None else self.index[rows]
        return replace(self, values=self.values[rows], index=index)

    def take_columns(self, columns: ArrayLike) -> Self:
        columns = np.asarray(columns, dtype=np.intp)
        names = tuple(self.names[column] for column in columns.tolist())
        return replace(self, values=self.values[:, columns], names=names)

    def winsorized(self, count: int) -> Self:
        """Pull each column's `count` most extreme values at each end in, unless it goes flat."""
        if count == 0:
            return self
        ordered = np.sort(self.values, axis=0)
        low, high = ordered[count], ordered[-1 - count]
        flat = low >= high
        low, high = np.where(flat, ordered[0], low), np.where(flat, ordered[-1], high)
        return replace(self, values=np.clip(self.values, low, high))

    def turned(self, columns: NDArray[np.bool_]) -> Self:
        """With these columns, which lie in [0, 1], running the other way."""
        if not columns.any():
            return self
        return replace(self, values=np.abs(self.values - columns))

    def scaled(self, scale: str) -> Self:
        """Scale each column; a constant one becomes 0. "none" returns these very values."""
        if scale == "none":
            return self
        return replace(self, values=Scaler.fit(self.values, scale).apply(self.values))


def winsor_share(n_rows: int) -> int:
    """How many values at each end count as wild: 2% of the rows, rounded up, from 20 rows on."""
    return -(-n_rows // 50) if n_rows >= 20 else 0


@lru_cache(maxsize=1)
def _numbered_names(count: int) -> tuple[str, ...]:
    return tuple(map("x{}".format, range(count)))


def _as_numbers(cells: NDArray[Any], names: tuple[str, ...], index: Any) -> NDArray[np.float64]:
    if cells.dtype.kind in "cmM":
        raise InputError(f"X must hold real numbers, not {cells.dtype}.")
    try:
        return cells.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        row, column = next(place for place, cell in np.ndenumerate(cells) if not _is_number(cell))
        raise InputError(
            f"Column {names[column]!r} has {str(cells[row, column])!r}, which is not a number, "
            f"in {describe_row(row, index)}."
        ) from None


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError):
        return False
    return True
