"""One value per sample: class labels, scores, sort keys, subjects and strata."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.errors import InputError

MOST_NUMBERED_CLASSES = 20


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def pandas_index(data: object) -> Any:
    """The row index of a pandas object, else None. Anyone who holds one has imported pandas."""
    pandas = sys.modules.get("pandas")
    return data.index if pandas and isinstance(data, pandas.Series | pandas.DataFrame) else None


def has_own_order(data: object) -> bool:
    """Whether these values are an ordered pandas categorical."""
    return bool(getattr(getattr(data, "dtype", None), "ordered", False))


def describe_row(position: int, index: Any) -> str:
    return (
        f"row {position}"
        if index is None
        else f"row {index[position : position + 1].tolist()[0]!r}"
    )


def distinct_ids(ids: Sequence[str], rows: Iterable[int] | None = None) -> list[str]:
    """The ids, each with its row if any repeats. By default a row is its position, from 0.

    >>> distinct_ids(["ann", "ann", "bo"], [2, 3, 5])
    ['ann, row 2', 'ann, row 3', 'bo, row 5']
    """
    if len(set(ids)) == len(ids):
        return list(ids)
    numbers = range(len(ids)) if rows is None else rows
    return [f"{name}, row {row}" for name, row in zip(ids, numbers, strict=True)]


def level_text(level: Any) -> str:
    """A label's value as figures and pages show it."""
    if isinstance(level, np.datetime64):
        return str(np.datetime_as_string(level, unit="auto"))
    return f"{level:.10g}" if isinstance(level, float | np.floating) else str(level)


def check_aligned(what: str, n_values: int, index: Any, n_samples: int, sample_index: Any) -> None:
    """Refuse per-sample values that cannot belong to the table's rows, in the table's order."""
    if n_values != n_samples:
        raise InputError(f"There are {n_samples} rows in X but {n_values} in {what}.")
    if index is not None and sample_index is not None and not index.equals(sample_index):
        raise InputError(
            f"The index of {what} differs from that of X, so rows could be mismatched. "
            "Reindex one by the other, or pass a plain array to match by position."
        )


def average_ranks(values: NDArray[Any]) -> NDArray[np.float64]:
    """Ranks from 1, ties sharing their mean. (Importing scipy.stats outlasts most searches.)"""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[which]


@dataclass(frozen=True, eq=False)
class Labels:
    """Checked per-sample values: `levels` are the distinct ones in order, `codes` index them."""

    name: str
    levels: NDArray[Any]
    codes: NDArray[np.intp]
    index: Any = None

    @classmethod
    def from_values(cls, data: "ArrayLike | Labels", default_name: str) -> "Labels":
        if isinstance(data, Labels):
            return data
        name = str(getattr(data, "name", None) or default_name)
        index = pandas_index(data)
        values = np.asarray(data)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim != 1:
            raise InputError(f"{name!r} must hold one value per row; its shape is {values.shape}.")
        if values.dtype.kind in "US" and not isinstance(data, np.ndarray):
            # NumPy would turn a NaN among words into the word "nan".
            values = np.asarray(data, dtype=object).reshape(-1)
        missing = np.flatnonzero(_is_missing(values))
        if len(missing):
            raise InputError(f"{name!r} has no value in {describe_row(missing[0], index)}.")
        try:
            levels, codes = np.unique(values, return_inverse=True)
        except TypeError:
            raise InputError(f"{name!r} mixes kinds of value, such as text and numbers.") from None
        _check_spellings(name, levels)
        labels = cls(name, read_only(levels), read_only(codes), index)
        if has_own_order(data):
            return labels.reordered(np.argsort(data.dtype.categories.get_indexer(levels)))  # type: ignore[union-attr]
        return labels

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def values(self) -> NDArray[Any]:
        return self.levels[self.codes]

    @property
    def counts(self) -> NDArray[np.intp]:
        """How many samples each level has."""
        return np.bincount(self.codes)

    @property
    def are_numbers(self) -> bool:
        """As opposed to words, dates or truth values."""
        return self.levels.dtype.kind in "iuf"

    @property
    def is_graded(self) -> bool:
        """Whether these are scores, as opposed to names or a few numbers that stand for classes."""
        n_levels = len(self.levels)
        if isinstance(self.levels[0], str | bytes) or n_levels <= 2:
            return False
        has_fractions = self.levels.dtype.kind == "f" and bool((self.levels % 1).any())
        return n_levels > min(MOST_NUMBERED_CLASSES, len(self) - 1) or has_fractions

    def reordered(self, order: ArrayLike) -> Self:
        """The same labels, sorting as `levels[order]` do."""
        levels, codes = self.levels[np.asarray(order)], np.argsort(order)[self.codes]
        return replace(self, levels=read_only(levels), codes=read_only(codes))

    def take(self, rows: ArrayLike) -> Self:
        """The labels of these row positions, now matched by position alone."""
        present, codes = np.unique(self.codes[np.asarray(rows)], return_inverse=True)
        return replace(
            self, levels=read_only(self.levels[present]), codes=read_only(codes), index=None
        )


def class_name(labels: Labels, code: int | np.integer[Any]) -> str:
    """A class in a sentence: "PD", or "status = 1" where the level alone would say nothing."""
    text = level_text(level := labels.levels[code])
    if isinstance(level, str) and len(text) > 1:
        return text
    # A long heading, repeated in every clause, would bury the sentence.
    return f"{labels.name} = {text}" if len(labels.name) <= 20 else f"class {text}"


def _is_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    if values.dtype.kind not in "OUS":
        return values != values
    return np.array([_is_blank(value) for value in values.tolist()], dtype=bool)


def _is_blank(value: Any) -> bool:
    if isinstance(value, str | bytes):
        return not value.strip()
    # pandas.NA answers a comparison with itself.
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def _check_spellings(name: str, levels: NDArray[Any]) -> None:
    seen: dict[str, str] = {}
    for level in levels.tolist() if levels.dtype.kind in "OU" else ():
        if isinstance(level, str):
            plain = "".join(normalize("NFKC", level).split()).casefold().rstrip(".")
            twin = seen.setdefault(plain, level)
            if twin != level:
                raise InputError(
                    f"{name!r} has both {twin!r} and {level!r}, which differ only by case, "
                    "spaces or a full stop. Spell them alike, or give them clearly different names."
                )
