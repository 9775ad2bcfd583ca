"""What a search minimises: scaled features, a target and a loss, with every default settled."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from math import comb
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.errors import InputError, TooLargeError, check_choice, check_count
from simmap._core.features import LARGEST_VALUE, Features, winsor_share
from simmap._core.labels import check_aligned
from simmap._core.metrics import LOSSES, resolve_scale
from simmap._core.resources import require_memory
from simmap._kernels.search.front import SearchProblem
from simmap.search._directions import falling_columns
from simmap.targets import SHAPES, ClassTarget, GradedTarget, LabelledTarget, MatrixTarget, Target

MOST_RANKED_PAIRS = 2**32 - 1
CONSTANT_ERROR_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Objective:
    """The error of any subset of columns. Column positions are those of the user's table."""

    original: Features
    unturned: Features
    """Winsorized and scaled."""
    target: Target
    metric: str
    loss: str
    scale: str
    winsorizes: bool
    orients: bool
    balance: bool
    far: float
    include: tuple[int, ...]
    columns: NDArray[np.intp]
    """The columns that take part."""
    _asked: dict[str, Any]

    @classmethod
    def build(
        cls,
        features: Features,
        target: Target,
        *,
        metric: str = "cosine",
        loss: str = "auto",
        scale: str = "auto",
        orient: bool = True,
        balance: bool = True,
        far: float | None = None,
        include: Iterable[int] = (),
    ) -> "Objective":
        _check_target(features, target)
        include = tuple(include)
        options = {"loss": loss, "scale": scale, "orient": orient, "far": far, "include": include}
        check_choice("loss", loss, ("auto", *LOSSES))
        if loss == "auto":
            # Under cosine the absolute loss rewards few dimensions, and so pads with copies.
            is_absolute = isinstance(target, ClassTarget) and metric != "cosine"
            loss = "absolute" if is_absolute else "pearson"
        winsorizes, scale = scale == "auto", resolve_scale(scale, metric)
        scaled = features.winsorized(_winsor_count(target) * winsorizes).scaled(scale)
        columns = np.flatnonzero(scaled.varies)
        if not len(columns):
            raise InputError("Every column is constant, so there is nothing to search.")
        included = tuple(sorted(set(include)))
        for column in included:
            if column not in columns:
                raise InputError(f"{features.names[column]!r} is constant and cannot be included.")
        if far is None:
            far = _default_far(scaled.values[:, columns], metric, scale)
        elif not (isinstance(far, Real) and 1 / LARGEST_VALUE <= far <= LARGEST_VALUE):
            raise InputError(f"far must be a positive number; got {far!r}.")
        orients = bool(orient) and winsorizes and metric == "magnitude"
        settings = metric, loss, scale, winsorizes, orients, bool(balance), float(far), included
        return cls(features, scaled, target, *settings, columns, options)

    def __getstate__(self) -> dict[str, Any]:
        # The compiled problem stays behind, and is rebuilt on first use.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def for_target(self, target: Target) -> "Objective":
        """The same objective under other labels, winsorized and oriented as they call for."""
        if self.winsor_count(target) == self.n_winsorized:
            return replace(self, target=target)
        return self.build(
            self.original, target, metric=self.metric, balance=self.balance, **self._asked
        )

    def on_columns(self, columns: NDArray[np.intp]) -> "Objective":
        """The same among only these ascending columns, which vary and hold the included ones."""
        include = tuple(columns.searchsorted(self.include).tolist())
        return replace(
            self,
            original=self.original.take_columns(columns),
            unturned=self.unturned.take_columns(columns),
            include=include,
            columns=np.arange(len(columns)),
            _asked=self._asked | {"include": include},
        )

    @cached_property
    def turned(self) -> NDArray[np.bool_]:
        """Which columns x count as 1 - x, so that all rise along the target."""
        if not self.orients:
            return np.zeros(self.unturned.n_features, bool)
        return falling_columns(self.unturned.values, self.target)

    @cached_property
    def features(self) -> Features:
        """The very values that errors are measured on."""
        return self.unturned.turned(self.turned)

    def winsor_count(self, target: Target) -> int:
        return _winsor_count(target) * self.winsorizes

    @property
    def n_winsorized(self) -> int:
        """How many values were pulled in at each end of each column."""
        return self.winsor_count(self.target)

    @property
    def constant_columns(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._kernel_positions < 0)

    @cached_property
    def constant_error(self) -> float:
        """The error of the best constant map: what a subset that shows nothing can reach."""
        if self.loss != "absolute":
            return 1.0
        n = len(self.target)
        if n == 2:
            return 0.0
        if isinstance(self.target, ClassTarget):
            counts = self.target.labels.counts
            within = 0.5 if self.balance else counts @ (counts - 1) / (n * (n - 1))
            return self.far * float(min(within, 1 - within))
        # Past this many rows, evenly spaced ones stand for all: the figure is a guide for the eye.
        rows = np.linspace(0, n - 1, min(n, CONSTANT_ERROR_ROWS)).round().astype(np.intp)
        values = self.target.block(rows, rows)[np.tri(len(rows), k=-1, dtype=bool)]
        return self.far * float(np.abs(values - np.median(values)).mean())

    @property
    def scores_every_pair(self) -> bool:
        """Whether a float64 error takes time in proportion to the pairs, rather than the rows."""
        return self.loss == "spearman" or self.problem.scores_every_pair

    @property
    def has_bound(self) -> bool:
        """Whether a table of pairs of features can bound the error."""
        is_labelled = isinstance(self.target, LabelledTarget)
        return is_labelled and self.metric == "cosine" and self.loss != "spearman"

    def count(self, size: int) -> int:
        """The number of subsets of this size. Refuses a size that has none."""
        size = check_count("size", size)
        if size > len(self.columns):
            raise InputError(
                f"size is {size}, but there are only {len(self.columns)} features that vary."
            )
        if size < len(self.include):
            raise InputError(f"size is {size}, but {len(self.include)} features must be included.")
        return comb(len(self.columns) - len(self.include), size - len(self.include))

    def errors(self, subsets: ArrayLike) -> NDArray[np.float64]:
        """The float64 error of each row of column positions."""
        return self.problem.errors(self.to_kernel(subsets))

    @cached_property
    def kernel_columns(self) -> NDArray[np.intp]:
        # Included columns go first. That keeps the order of the subsets that hold them all.
        return self.columns[np.argsort(~np.isin(self.columns, self.include), kind="stable")]

    @cached_property
    def _kernel_positions(self) -> NDArray[np.intc]:
        positions = np.full(self.original.n_features, -1, np.intc)
        positions[self.kernel_columns] = np.arange(len(self.columns))
        return positions

    def to_kernel(self, subsets: ArrayLike) -> NDArray[np.intc]:
        positions = np.sort(self._kernel_positions[np.asarray(subsets, np.intp)], axis=1)
        if (positions < 0).any() or (positions[:, 1:] == positions[:, :-1]).any():
            raise InputError("A subset holds a constant column, or one column twice.")
        return np.ascontiguousarray(positions)

    @cached_property
    def problem(self) -> SearchProblem:
        """The kernels' form of the `features` and the target."""
        self.check_memory(n_threads=1)
        _check_target(self.features, target := self.target)
        rows = self.features.values
        if not np.array_equal(self.kernel_columns, np.arange(rows.shape[1])):
            rows = rows[:, self.kernel_columns]
        question = np.ascontiguousarray(rows), self.metric, self.loss, self.far
        if isinstance(target, ClassTarget):
            codes = target.labels.codes.astype(np.intc)
            return SearchProblem(*question, codes=codes, balance=self.balance)
        if isinstance(target, GradedTarget):
            return SearchProblem(*question, positions=target.positions, shape=SHAPES[target.shape])
        assert isinstance(target, MatrixTarget)
        return SearchProblem(*question, matrix=target.matrix)

    def check_memory(self, n_threads: int) -> None:
        n = len(self.target)
        n_pairs = n * (n - 1) // 2
        if self.loss == "spearman":
            way_out = "Use the Pearson loss, fewer threads or fewer rows."
            what = f"Spearman's loss on {n:,} rows and {n_threads} threads"
            require_memory((8 + 32 * n_threads) * n_pairs, what, way_out)
            if n_pairs > MOST_RANKED_PAIRS:
                raise TooLargeError(f"{n:,} rows are too many for Spearman's loss. {way_out}")
        elif isinstance(self.target, MatrixTarget):
            require_memory(6 * n_pairs, f"A matrix target of {n:,} rows", "Use fewer rows.")


def _check_target(features: Features, target: Target) -> None:
    if not isinstance(target, Target):
        raise InputError(
            "The target must come from simmap.targets: classes(labels), graded(scores) or "
            f"from_matrix(T); got {type(target).__name__}."
        )
    check_aligned("the target", len(target), target.index, features.n_samples, features.index)


def _winsor_count(target: Target) -> int:
    """At most half of the smallest class is pulled in."""
    count = winsor_share(len(target))
    if isinstance(target, ClassTarget):
        return min(count, int(target.labels.counts.min()) // 2)
    return count


def _default_far(scaled: NDArray[np.float64], metric: str, scale: str) -> float:
    if metric == "cosine":
        return 2.0 if scaled.min() < 0 else 1.0
    return float(np.median(np.ptp(scaled, axis=0))) if scale in ("standard", "none") else 1.0
