import numpy as np
from numpy.typing import NDArray

from simmap._kernels.search.front import SearchProblem

MOST_ROWS: int
MOST_FEATURES: int

def lowest_errors(
    table: SearchProblem,
    classes: NDArray[np.uint8],
    turned: NDArray[np.uint8],
    size: int,
    thresholds: NDArray[np.float64],
    *,
    n_fixed: int,
    n_threads: int,
) -> tuple[NDArray[np.float64], NDArray[np.float64], int] | None: ...
