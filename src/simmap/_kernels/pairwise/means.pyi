import numpy as np
from numpy.typing import NDArray

from simmap._kernels.pairwise.maps import Pairs

def magnitude_sums(
    ascending: NDArray[np.float64], groups: NDArray[np.intp], n_groups: int
) -> NDArray[np.float64]: ...
def group_sums(
    pairs: Pairs, order: NDArray[np.intp], groups: NDArray[np.intp], n_threads: int
) -> NDArray[np.float64]: ...
