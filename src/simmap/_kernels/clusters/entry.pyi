from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Rows: TypeAlias = NDArray[np.float32] | _Floats
_Report: TypeAlias = Callable[[int], object] | None

AUTO_SWAPS: int
MAX_ROWS: int
MAX_FEATURES: int
MAX_CLUSTERS: int

def row_bytes(n_features: int, n_clusters: int) -> float: ...
def gla(
    rows: _Rows,
    centroids: _Floats,
    labels: NDArray[np.int32],
    max_iter: int,
    n_threads: int,
    report: _Report,
) -> tuple[float, int]: ...
def label(rows: _Rows, centroids: _Floats, labels: NDArray[np.int32], n_threads: int) -> None: ...
def random_swap(
    rows: _Rows,
    centroids: _Floats,
    labels: NDArray[np.int32],
    n_swaps: int,
    guided: bool,
    seed: int,
    n_threads: int,
    report: _Report,
) -> tuple[float, int]: ...
def sweep(
    rows: _Rows, sse: _Floats, centroids: _Floats, seed: int, n_threads: int, report: _Report
) -> None: ...
