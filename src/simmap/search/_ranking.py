"""A top list of subsets."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Ranking:
    """Subsets as rows of ascending column positions, best first, and their errors."""

    subsets: NDArray[np.intp]
    errors: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.errors)
