"""The forms in which a matrix of distances comes."""

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simmap._core.errors import InputError
from simmap._core.labels import pandas_index
from simmap._core.resources import require_memory


def as_square(T: Any) -> tuple[NDArray[np.float64], Any]:
    """A square, a triangle or a condensed vector as a square; and its rows' names, or None."""
    index = pandas_index(T) if getattr(T, "ndim", 0) == 2 else None
    if hasattr(T, "ids") and hasattr(T, "data"):
        import pandas as pd

        T, index = T.data, pd.Index(T.ids)
    elif index is not None and index.is_unique and set(T.columns) == set(index):
        T = T[index]
    try:
        given = np.asarray(T, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The target matrix must hold only numbers: {error}") from None
    n = (1 + isqrt(1 + 8 * given.size)) // 2 if given.ndim == 1 else isqrt(given.size)
    if given.size == 0 or given.shape not in ((n, n), (n * (n - 1) // 2,)):
        raise InputError(
            "The target matrix must be square, or a vector with a value for each pair, "
            f"but its shape is {given.shape}."
        )
    require_memory(16 * n**2, f"A target of {n:,} rows")
    if given.ndim == 1:
        square = np.zeros((n, n))
        square[~np.tri(n, dtype=bool)] = given
        return square + square.T, index
    return _mirrored(given), index


def _mirrored(square: NDArray[np.float64]) -> NDArray[np.float64]:
    """A square with one half empty or 0, filled from the other. Any other is left as it is."""
    for half in (square, square.T):
        if not any((abs(row[at + 1 :]) > 0).any() for at, row in enumerate(half)):
            lower = np.tril(half, -1)
            return lower + lower.T + np.diag(np.nan_to_num(half.diagonal()))
    return square
