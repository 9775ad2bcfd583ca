from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Report: TypeAlias = Callable[[int], object] | None

AUTO_SWAPS: int
MAX_ROWS: int
MAX_FEATURES: int
MAX_CLUSTERS: int

def gla(
    rows: _Floats,
    centroids: _Floats,
    labels: NDArray[np.int32],
    max_iter: int,
    n_threads: int,
    report: _Report,
) -> tuple[float, int]: ...
def random_swap(
    rows: _Floats,
    centroids: _Floats,
    labels: NDArray[np.int32],
    n_swaps: int,
    guided: bool,
    seed: int,
    n_threads: int,
    report: _Report,
) -> tuple[float, int]: ...
def sweep(
    rows: _Floats, sse: _Floats, centroids: _Floats, seed: int, n_threads: int, report: _Report
) -> None: ...
