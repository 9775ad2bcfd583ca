import numpy as np
from numpy.typing import NDArray

def cheapest_path(
    costs: NDArray[np.float32],
    letters: NDArray[np.intc],
    first_letter: NDArray[np.intp],
    first_arc: NDArray[np.intp],
    targets: NDArray[np.intp],
    arc_costs: NDArray[np.float64],
    skip_costs: NDArray[np.float64],
    band: int,
) -> tuple[list[tuple[int, int, int]], float]: ...
