import numpy as np
from numpy.typing import NDArray

from simmap._kernels.search.front import SearchProblem

def share_seconds(
    owner: SearchProblem, size: int, count: float, n_units: int = ..., n_shuffles: int = ...
) -> float: ...
def search_shuffles(
    problem: SearchProblem,
    labels: NDArray[np.intc] | NDArray[np.float64],
    units: NDArray[np.intc],
    size: int,
    steps: NDArray[np.float64],
    *,
    n_fixed: int,
    n_threads: int,
    table_bytes: float,
    way: str = ...,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
