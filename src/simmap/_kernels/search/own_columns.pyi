import numpy as np
from numpy.typing import NDArray

from simmap._kernels.search.front import SearchProblem

def search_each(
    problem: SearchProblem,
    table: NDArray[np.float64],
    labels: NDArray[np.intc] | NDArray[np.float64],
    columns: list[NDArray[np.intp]],
    size: int,
    steps: NDArray[np.float64],
    *,
    n_fixed: int,
    n_threads: int,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
