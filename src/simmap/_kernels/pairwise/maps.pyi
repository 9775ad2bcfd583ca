import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

@disjoint_base
class Pairs:
    def __init__(self, values: NDArray[np.float64], metric: int) -> None: ...
    @property
    def norms(self) -> NDArray[np.float64]: ...
    def block(
        self, rows: NDArray[np.intp], columns: NDArray[np.intp], n_threads: int
    ) -> NDArray[np.float64]: ...
