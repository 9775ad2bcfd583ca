"""Target maps: how alike (0) or unlike (1) each pair of samples should be."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.errors import InputError, check_choice
from simmap._core.labels import Labels, average_ranks, has_own_order, read_only
from simmap._core.resources import require_memory
from simmap._core.squares import as_square

__all__ = [
    "SHAPES",
    "ClassTarget",
    "GradedTarget",
    "LabelledTarget",
    "MatrixTarget",
    "Target",
    "classes",
    "from_matrix",
    "graded",
]

# Every shape is offset + a * (the lower of two positions) + b * (the higher).
SHAPES = {
    "distance": (0.0, -1.0, 1.0),
    "converging": (1.0, -0.5, -0.5),
    "diverging": (0.0, 0.5, 0.5),
    "converging-sharp": (1.0, -1.0, 0.0),
}


class Target(ABC):
    """A value in [0, 1] for each pair of samples, made on demand."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of samples."""

    @property
    @abstractmethod
    def index(self) -> Any:
        """The pandas index that the target came with, or None."""

    @abstractmethod
    def take(self, rows: ArrayLike) -> "Target":
        """The target of these row positions, for a fold or a shuffle."""

    @abstractmethod
    def block(self, rows: ArrayLike, columns: ArrayLike) -> NDArray[np.float64]:
        """The values between two lists of row positions."""

    @property
    def values(self) -> NDArray[np.float64]:
        """The whole target as a square matrix."""
        require_memory(24 * len(self) ** 2, f"A target of {len(self):,} rows")
        everyone = np.arange(len(self))
        return self.block(everyone, everyone)


@dataclass(frozen=True, eq=False, repr=False)
class LabelledTarget(Target):
    """A target that follows from one value for each sample."""

    labels: Labels

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def index(self) -> Any:
        return self.labels.index


@dataclass(frozen=True, eq=False, repr=False)
class ClassTarget(LabelledTarget):
    """0 within a class and 1 between classes. Made by `classes`."""

    def __post_init__(self) -> None:
        n_classes, name = len(self.labels.levels), self.labels.name
        if n_classes < 2:
            raise InputError(f"{name!r} holds a single class, and a target needs two or more.")
        if n_classes == len(self) > 2:
            raise InputError(
                f"Every row of {name!r} is a class of its own, so the target is constant. "
                "If these are scores, use a graded target."
            )

    def take(self, rows: ArrayLike) -> "ClassTarget":
        return ClassTarget(self.labels.take(rows))

    def block(self, rows: ArrayLike, columns: ArrayLike) -> NDArray[np.float64]:
        codes = self.labels.codes
        return np.not_equal.outer(codes[np.asarray(rows)], codes[np.asarray(columns)]) * 1.0

    def __repr__(self) -> str:
        return f"classes({self.labels.name}: {len(self.labels.levels)} classes, {len(self)} rows)"


@dataclass(frozen=True, eq=False, repr=False)
class GradedTarget(LabelledTarget):
    """A function of the two samples' ranks. Made by `graded`."""

    shape: str

    def __post_init__(self) -> None:
        check_choice("shape", self.shape, SHAPES)
        counts = self.labels.counts
        # Under the sharp shape, a pair's value ignores its higher member.
        only_the_top_differs = len(counts) == 2 and counts[0] > counts[1] == 1
        if len(counts) < 2 or (self.shape == "converging-sharp" and only_the_top_differs):
            raise InputError(f"{self.labels.name!r} varies too little: the target is constant.")

    @cached_property
    def positions(self) -> NDArray[np.float64]:
        """Each sample's average rank, scaled to [0, 1]."""
        ranks = average_ranks(self.labels.codes)
        return read_only((ranks - ranks.min()) / np.ptp(ranks))

    def take(self, rows: ArrayLike) -> "GradedTarget":
        return GradedTarget(self.labels.take(rows), self.shape)

    def block(self, rows: ArrayLike, columns: ArrayLike) -> NDArray[np.float64]:
        a, b = self.positions[np.asarray(rows)], self.positions[np.asarray(columns)]
        offset, lower, higher = SHAPES[self.shape]
        return offset + (lower * np.minimum.outer(a, b) + higher * np.maximum.outer(a, b))

    def __repr__(self) -> str:
        return f"graded({self.labels.name}: {self.shape}, {len(self)} rows)"


@dataclass(frozen=True, eq=False, repr=False)
class MatrixTarget(Target):
    """A user's own values. Made by `from_matrix`."""

    matrix: NDArray[np.float64]
    row_index: Any = None

    def __post_init__(self) -> None:
        n = len(self.matrix)
        # Dropping the first cell and folding at n + 1 puts the diagonal in the last column.
        off_diagonal = self.matrix.reshape(-1)[1:].reshape(n - 1, n + 1)[:, :-1]
        # Values this close differ only by rounding. A lone pair need only differ from 0.
        if n < 2 or (off_diagonal.min() if n > 2 else 0) >= (1 - 1e-8) * off_diagonal.max():
            raise InputError("The target matrix is constant: every pair has the same value.")

    def __len__(self) -> int:
        return len(self.matrix)

    @property
    def index(self) -> Any:
        return self.row_index

    def take(self, rows: ArrayLike) -> "MatrixTarget":
        return MatrixTarget(read_only(self.block(rows, rows)))

    def block(self, rows: ArrayLike, columns: ArrayLike) -> NDArray[np.float64]:
        return self.matrix.take(np.asarray(rows), axis=0).take(np.asarray(columns), axis=1)

    def __repr__(self) -> str:
        return f"from_matrix({len(self)} rows)"


def classes(labels: ArrayLike) -> ClassTarget:
    """The target that is 0 within a class and 1 between classes.

    Returns:
        A target for `search_subsets`.

    >>> classes(["PD", "PD", "HC"]).values
    array([[0., 0., 1.],
           [0., 0., 1.],
           [1., 1., 0.]])
    """
    return ClassTarget(Labels.from_values(labels, "labels"))


def graded(scores: ArrayLike, *, shape: str = "distance") -> GradedTarget:
    """A target for ordered scores: numbers, dates or an ordered pandas categorical.

    With a and b the two samples' average ranks, scaled to [0, 1], the shapes are "distance"
    (abs(a - b)), "converging" (1 - (a + b)/2), "diverging" ((a + b)/2) and "converging-sharp"
    (1 - min(a, b)).

    Returns:
        A target for `search_subsets`.

    >>> graded([10, 20, 70]).values[0]
    array([0. , 0.5, 1. ])
    """
    labels = Labels.from_values(scores, "scores")
    words = [level for level in labels.levels[:1].tolist() if isinstance(level, str | bytes)]
    if words and not has_own_order(scores):
        raise InputError(
            f"{labels.name!r} holds text such as {words[0]!r}, but a graded target needs numbers."
        )
    return GradedTarget(labels, shape)


def from_matrix(T: ArrayLike) -> MatrixTarget:
    """Distances as a target, divided by their maximum if that is above 1.

    Args:
        T: A symmetric square; one triangle of it, with zeros or NaN in the other; a condensed
            vector, as from SciPy's `pdist`; or scikit-bio's `DistanceMatrix`.

    Returns:
        The target. Similarities, which are highest on the diagonal, are refused.

    Examples:
        >>> from_matrix([1, 4, 2]).values[0]
        array([0.  , 0.25, 1.  ])
    """
    given, index = as_square(T)
    diagonal, mean = given.diagonal(), given.mean()
    # A graded target's diagonal is not 0 under every shape, but is no higher than the rest.
    tops_each_row = (diagonal >= given.max(axis=1)).all() and diagonal.mean() > mean
    if tops_each_row or diagonal.mean() > mean + 0.05 * abs(mean):
        raise InputError(
            f"The target matrix is highest on its diagonal ({diagonal.mean():g}), as similarities "
            "are. A target holds distances, with 0 for samples that are alike: subtract the "
            f"values from {given.max():g}."
        )
    largest = given.max()
    if not (given.min() >= 0 and np.isfinite(largest)):
        row, column = np.argwhere(~(np.isfinite(given) & (given >= 0)))[0]
        raise InputError(
            f"The target matrix has {given[row, column]:g} in row {row}, column {column}; "
            "its values must be finite and not negative."
        )
    matrix = np.subtract(given, given.T, order="C")
    # Distances computed in float32 are symmetric only to their own rounding.
    if matrix.max() > 1e-6 * largest:
        row, column = np.unravel_index(matrix.argmax(), matrix.shape)
        raise InputError(
            f"The target matrix is not symmetric: row {row}, column {column} has "
            f"{given[row, column]:g}, and its mirror image has {given[column, row]:g}."
        )
    np.maximum(given, given.T, out=matrix)
    matrix /= max(largest, 1)
    return MatrixTarget(read_only(matrix), index)
