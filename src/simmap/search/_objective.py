"""What a search minimises: scaled features, a target and a loss, with every default settled."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from math import comb, inf
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.errors import InputError, TooLargeError, check_choice, check_count
from simmap._core.features import LARGEST_VALUE, Features
from simmap._core.labels import check_aligned
from simmap._core.metrics import LOSSES, resolve_scale
from simmap._core.resources import require_memory
from simmap._kernels.runtime import thread_count
from simmap._kernels.search import shuffled
from simmap._kernels.search.front import SearchProblem, SubsetScan
from simmap.search._ranking import Ranking
from simmap.targets import SHAPES, ClassTarget, GradedTarget, MatrixTarget, Target

MOST_SUBSETS = 2**62
LONGEST_TOP = 200_000
MOST_RANKED_PAIRS = 2**32 - 1
CONSTANT_ERROR_ROWS = 2000
# Shuffles share one walk over the subsets in groups, whose copies of the table take this much room.
SHARED_BYTES = 64 * 2**20
FEWEST_TO_SHARE, MOST_TO_SHARE = 24, 512


@dataclass(frozen=True, eq=False)
class Objective:
    """The error of any subset of columns. Column positions are those of the user's table."""

    original: Features
    features: Features
    """Winsorized and scaled."""
    target: Target
    metric: str
    loss: str
    scale: str
    winsorizes: bool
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
        balance: bool = True,
        far: float | None = None,
        include: Iterable[int] = (),
    ) -> "Objective":
        _check_target(features, target)
        options = {"loss": loss, "scale": scale, "far": far, "include": (include := tuple(include))}
        check_choice("loss", loss, ("auto", *LOSSES))
        if loss == "auto":
            loss = "absolute" if isinstance(target, ClassTarget) else "pearson"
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
        settings = metric, loss, scale, winsorizes, bool(balance), float(far), included
        return cls(features, scaled, target, *settings, columns, options)

    def __getstate__(self) -> dict[str, Any]:
        # The compiled problem stays behind, and is rebuilt on first use.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def n_winsorized(self) -> int:
        """How many values were pulled in at each end of each column."""
        return _winsor_count(self.target) * self.winsorizes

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
        return self.loss == "spearman" or self._problem.scores_every_pair

    @property
    def shares_shuffles(self) -> bool:
        """Whether shuffles of the target can share most of their work."""
        is_cosine_with_classes = self.metric == "cosine" and isinstance(self.target, ClassTarget)
        return is_cosine_with_classes and not self.scores_every_pair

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
        return self._problem.errors(self._to_kernel(subsets))

    def scanner(self, size: int, *, top: int = 10, n_threads: int | None = None) -> "Scanner":
        return Scanner(self, size, top=top, n_threads=n_threads)

    def best_errors(
        self, size: int, targets: Sequence[Target], *, n_threads: int | None = None
    ) -> NDArray[np.float64]:
        """The lowest error of a whole search under each of these shuffles of the target."""
        errors = np.full(len(targets), np.nan)
        per_group = min(SHARED_BYTES // (2 * self.features.values.nbytes) + 1, MOST_TO_SHARE)
        # Moving whole subjects can change the class sizes, and with them the winsorizing.
        counts = np.array([_winsor_count(target) * self.winsorizes for target in targets])
        for count in np.unique(counts):
            alike = np.flatnonzero(counts == count)
            base = self if count == self.n_winsorized else self._rebuilt(targets[alike[0]])
            for group in np.array_split(alike, -(-len(alike) // per_group)):
                errors[group] = base._best_errors(size, [targets[i] for i in group], n_threads)
        return errors

    def _rebuilt(self, target: Target) -> "Objective":
        return self.build(
            self.original, target, metric=self.metric, balance=self.balance, **self._asked
        )

    def _best_errors(self, size: int, targets: list[Target], n_threads: int | None) -> ArrayLike:
        count = self.count(size)
        if self.shares_shuffles and len(targets) >= FEWEST_TO_SHARE and count <= MOST_SUBSETS:
            problems = [self._problem_for(target) for target in targets]
            errors = shuffled.best_errors(
                problems, size, n_fixed=len(self.include), n_threads=thread_count(n_threads)
            )
            if errors is not None:
                return errors
        lowest = []
        for target in targets:
            scanner = replace(self, target=target).scanner(size, top=1, n_threads=n_threads)
            scanner.scan(0, count)
            lowest.append(scanner.ranking().errors[0])
        return lowest

    @cached_property
    def _kernel_columns(self) -> NDArray[np.intp]:
        # Included columns go first. That keeps the order of the subsets that hold them all.
        return self.columns[np.argsort(~np.isin(self.columns, self.include), kind="stable")]

    @cached_property
    def _kernel_positions(self) -> NDArray[np.intc]:
        positions = np.full(self.features.n_features, -1, np.intc)
        positions[self._kernel_columns] = np.arange(len(self.columns))
        return positions

    def _to_kernel(self, subsets: ArrayLike) -> NDArray[np.intc]:
        positions = np.sort(self._kernel_positions[np.asarray(subsets, np.intp)], axis=1)
        if (positions < 0).any() or (positions[:, 1:] == positions[:, :-1]).any():
            raise InputError("A subset holds a constant column, or one column twice.")
        return np.ascontiguousarray(positions)

    @cached_property
    def _problem(self) -> SearchProblem:
        self._require_memory(n_threads=1)
        return self._problem_for(self.target)

    def _problem_for(self, target: Target) -> SearchProblem:
        _check_target(self.features, target)
        rows = self.features.values
        if not np.array_equal(self._kernel_columns, np.arange(rows.shape[1])):
            rows = rows[:, self._kernel_columns]
        question = np.ascontiguousarray(rows), self.metric, self.loss, self.far
        if isinstance(target, ClassTarget):
            codes = target.labels.codes.astype(np.intc)
            return SearchProblem(*question, codes=codes, balance=self.balance)
        if isinstance(target, GradedTarget):
            return SearchProblem(*question, positions=target.positions, shape=SHAPES[target.shape])
        assert isinstance(target, MatrixTarget)
        return SearchProblem(*question, matrix=target.matrix)

    def _require_memory(self, n_threads: int) -> None:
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


class Scanner:
    """Keeps the `top` best subsets of one size, among those that it is told to search."""

    def __init__(
        self,
        objective: Objective,
        size: int,
        *,
        top: int,
        n_threads: int | None,
        general_only: bool = False,
    ) -> None:
        self._objective, self._count = objective, objective.count(size)
        self._size, n_threads = int(size), thread_count(n_threads)
        top = check_count("top", min(check_count("top", top), self._count), high=LONGEST_TOP)
        objective._require_memory(n_threads)
        self.kernel = SubsetScan(
            objective._problem,
            size,
            top=top,
            n_fixed=len(objective.include),
            n_threads=n_threads,
            general_only=general_only,
        )

    def scan(self, start: int, stop: int, seconds: float = inf) -> int:
        """Search ranks from `start` for about `seconds`, and return the first one not searched.

        After Ctrl-C, search from `start` again: what was found stays, and nothing is listed twice.
        """
        if self._count > MOST_SUBSETS:
            raise TooLargeError("There are too many subsets to search them all. Use beam search.")
        if not 0 <= start <= stop <= self._count:
            raise InputError(f"Ranks {start} to {stop} are not among {self._count} subsets.")
        return self.kernel.scan(start, stop, seconds)

    def extend(self, prefixes: ArrayLike) -> None:
        """Search each row of size - 1 columns, the included ones among them, plus any other."""
        self.kernel.extend(self._of_width(prefixes, self._size - 1))

    def offer(self, ranking: Ranking) -> None:
        """Take in subsets whose errors are known."""
        if len(ranking):
            subsets = self._of_width(ranking.subsets, self._size)
            self.kernel.offer(subsets, np.ascontiguousarray(ranking.errors, np.float64))

    def ranking(self) -> Ranking:
        subsets, errors = self.kernel.read()
        return Ranking(np.sort(self._objective._kernel_columns[subsets], axis=1), errors)

    def _of_width(self, rows: ArrayLike, width: int) -> NDArray[np.intc]:
        positions = self._objective._to_kernel(rows)
        if positions.shape[1] != width:
            raise InputError(f"Expected {width} columns in each row, not {positions.shape[1]}.")
        return positions


def _check_target(features: Features, target: Target) -> None:
    if not isinstance(target, Target):
        raise InputError(
            "The target must come from simmap.targets: classes(labels), graded(scores) or "
            f"from_matrix(T); got {type(target).__name__}."
        )
    check_aligned("the target", len(target), target.index, features.n_samples, features.index)


def _winsor_count(target: Target) -> int:
    """2% of the rows, rounded up, from 20 rows on; at most half of the smallest class."""
    count = -(-len(target) // 50) if len(target) >= 20 else 0
    if isinstance(target, ClassTarget):
        return min(count, int(target.labels.counts.min()) // 2)
    return count


def _default_far(scaled: NDArray[np.float64], metric: str, scale: str) -> float:
    if metric == "cosine":
        return 2.0 if scaled.min() < 0 else 1.0
    return float(np.median(np.ptp(scaled, axis=0))) if scale in ("standard", "none") else 1.0
