"""A top list of subsets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simmap._kernels.search.front import BestSubsets


@dataclass(frozen=True, eq=False)
class Ranking:
    """Subsets as rows of ascending column positions, best first, and their errors."""

    subsets: NDArray[np.intp]
    errors: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.errors)

    @classmethod
    def merged(cls, rankings: Sequence["Ranking"], top: int) -> "Ranking":
        """The best distinct subsets of one or more rankings, by the search's own tie rule."""
        capacity = max(min(top, sum(map(len, rankings))), 1)
        best = BestSubsets(capacity, rankings[0].subsets.shape[1])
        for ranking in rankings:
            best.offer(
                np.ascontiguousarray(ranking.subsets, np.intc), np.ascontiguousarray(ranking.errors)
            )
        subsets, errors = best.read()
        return cls(subsets.astype(np.intp), errors)
