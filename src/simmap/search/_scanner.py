"""A top list that the kernels fill, in the column positions of the user's table."""

from math import inf

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._core.errors import InputError, TooLargeError, check_count
from simmap._kernels.runtime import thread_count
from simmap._kernels.search.front import SubsetScan
from simmap.search._objective import Objective
from simmap.search._ranking import Ranking

MOST_SUBSETS = 2**62
LONGEST_TOP = 200_000


class Scanner:
    """Keeps the `top` best subsets of one size, among those that it is told to search."""

    def __init__(
        self,
        objective: Objective,
        size: int,
        *,
        top: int = 10,
        n_threads: int | None = None,
        general_only: bool = False,
    ) -> None:
        self._objective, self._count = objective, objective.count(size)
        self._size, n_threads = int(size), thread_count(n_threads)
        top = check_count("top", min(check_count("top", top), self._count), high=LONGEST_TOP)
        objective.check_memory(n_threads)
        self.kernel = SubsetScan(
            objective.problem,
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
        return Ranking(np.sort(self._objective.kernel_columns[subsets], axis=1), errors)

    def _of_width(self, rows: ArrayLike, width: int) -> NDArray[np.intc]:
        positions = self._objective.to_kernel(rows)
        if positions.shape[1] != width:
            raise InputError(f"Expected {width} columns in each row, not {positions.shape[1]}.")
        return positions
