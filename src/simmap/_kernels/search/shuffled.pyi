import numpy as np
from numpy.typing import NDArray

from simmap._kernels.search.front import SearchProblem

def best_errors(
    shuffles: list[SearchProblem], size: int, *, n_fixed: int, n_threads: int
) -> NDArray[np.float64] | None: ...
