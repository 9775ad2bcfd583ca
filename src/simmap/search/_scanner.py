"""A top list that the kernels fill, in the column positions of the user's table."""

from math import inf

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.errors import InputError, TooLargeError, check_count
from simmap._core.resources import available_memory
from simmap._kernels.runtime import thread_count
from simmap._kernels.search.front import TABLE_BYTES_LIMIT, SubsetScan
from simmap.search._objective import Objective
from simmap.search._ranking import Ranking

MOST_SUBSETS = 2**62
LONGEST_TOP = 200_000
# Up to this many features a table of pairs is too small to be worth asking what memory is free.
FEW_FEATURES = 1000
# A climb tries each feature in each place some 20 times. A search must be ten times as long.
SEARCH_PER_CLIMB = 200
# Fewer subsets are searched in the time that it takes to order the features and to climb.
FEWEST_TO_PRUNE = 50_000

Order = NDArray[np.intc]


def table_bytes(objective: Objective) -> float:
    """The memory that tables of pairs may take. A search that needs more goes on without them."""
    if len(objective.columns) <= FEW_FEATURES:
        return TABLE_BYTES_LIMIT
    return min(TABLE_BYTES_LIMIT, available_memory() / 2)


def can_prune(objective: Objective, size: int) -> bool:
    """Whether a search has a bound, and enough subsets for a table of pairs to pay."""
    fewest = max(2 * len(objective.columns) ** 2, FEWEST_TO_PRUNE)
    return fewest <= objective.count(size) <= MOST_SUBSETS and objective.has_bound


def pruning_order(objective: Objective, size: int) -> Order | None:
    """The order of the features in which a whole search rules most out."""
    if can_prune(objective, size):
        return objective.problem.strongest_first(len(objective.include))
    return None


class Scanner:
    """Keeps the `top` best subsets of one size, among those that it is told to search.

    Ranks count the subsets lexicographically, with the kernels' columns taken in `order`. A scanner
    `beside` another of the same order uses that one's table, and makes none.
    """

    def __init__(
        self,
        objective: Objective,
        size: int,
        *,
        top: int = 10,
        n_threads: int | None = None,
        order: Order | None = None,
        beside: "Scanner | None" = None,
        general_only: bool = False,
    ) -> None:
        self._objective, self.count = objective, objective.count(size)
        self.size, n_threads = int(size), thread_count(n_threads)
        top = check_count("top", min(check_count("top", top), self.count), high=LONGEST_TOP)
        objective.check_memory(n_threads)
        self.order = order
        self.kernel: SubsetScan = SubsetScan(
            objective.problem,
            size,
            top=top,
            n_fixed=len(objective.include),
            n_threads=n_threads,
            order=order,
            table_bytes=table_bytes(objective) if can_prune(objective, size) else 0,
            beside=None if beside is None else beside.kernel,
            general_only=general_only,
        )

    @classmethod
    def for_whole_search(
        cls, objective: Objective, size: int, *, top: int, n_threads: int | None
    ) -> "Scanner":
        """A scanner in the order that prunes best, with its head start."""
        order = pruning_order(objective, size)
        scanner = cls(objective, size, top=top, n_threads=n_threads, order=order)
        if scanner.has_head_start:
            scanner.climb()
        return scanner

    @property
    def has_head_start(self) -> bool:
        """Whether a whole search should climb first, for a table of pairs or for rough screens."""
        objective = self._objective
        has_rough_screen = objective.metric == "magnitude" and objective.loss != "spearman"
        is_long = self.count >= SEARCH_PER_CLIMB * self.size * len(objective.columns)
        return self.order is not None or (has_rough_screen and is_long)

    def climb(self) -> None:
        """Find good subsets by swapping features, so that the cutoff is low from the start.

        What it lists does not depend on the order, the threads or the processor.
        """
        self.kernel.climb(self._objective.problem.strongest_first(len(self._objective.include)))

    @property
    def n_seen(self) -> int:
        """How many of the ranks scanned were not ruled out by a table."""
        return sum(n_seen for n_seen, *_ in self.kernel.work)

    def scan(self, start: int, stop: int, seconds: float = inf) -> int:
        """Search ranks from `start` for about `seconds`, and return the first one not searched.

        After Ctrl-C, search from `start` again: what was found stays, and nothing is listed twice.
        """
        if self.count > MOST_SUBSETS:
            raise TooLargeError("There are too many subsets to search them all. Use beam search.")
        if not 0 <= start <= stop <= self.count:
            raise InputError(f"Ranks {start} to {stop} are not among {self.count} subsets.")
        return self.kernel.scan(start, stop, seconds)

    def extend(self, prefixes: ArrayLike) -> None:
        """Search each row of size - 1 columns, the included ones among them, plus any other."""
        assert self.order is None
        self.kernel.extend(self._of_width(prefixes, self.size - 1))

    def offer(self, ranking: Ranking) -> None:
        """Take in subsets whose errors are known."""
        if len(ranking):
            subsets = self._of_width(ranking.subsets, self.size)
            self.kernel.offer(subsets, np.ascontiguousarray(ranking.errors, np.float64))

    def ranking(self) -> Ranking:
        subsets, errors = self.kernel.read()
        return Ranking(np.sort(self._objective.kernel_columns[subsets], axis=1), errors)

    def _of_width(self, rows: ArrayLike, width: int) -> NDArray[np.intc]:
        positions = self._objective.to_kernel(rows)
        if positions.shape[1] != width:
            raise InputError(f"Expected {width} columns in each row, not {positions.shape[1]}.")
        return positions
