from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from simmap._core.metrics import LOSSES as LOSSES
from simmap._core.metrics import METRICS as METRICS

TABLE_BYTES_LIMIT: int

@disjoint_base
class SearchProblem:
    def __init__(
        self,
        rows: NDArray[np.float64],
        metric: str,
        loss: str,
        far: float,
        *,
        codes: NDArray[np.intc] | None = None,
        balance: bool = False,
        positions: NDArray[np.float64] | None = None,
        shape: tuple[float, float, float] = ...,
        matrix: NDArray[np.float64] | None = None,
    ) -> None: ...
    @property
    def scores_every_pair(self) -> bool: ...
    def strongest_first(self, n_fixed: int) -> NDArray[np.intc]: ...
    def errors(self, subsets: NDArray[np.intc], cutoff: float = ...) -> NDArray[np.float64]: ...

@disjoint_base
class BestSubsets:
    def __init__(self, top: int, size: int) -> None: ...
    def offer(self, subsets: NDArray[np.intc], errors: NDArray[np.float64]) -> None: ...
    def read(self) -> tuple[NDArray[np.intc], NDArray[np.float64]]: ...

@disjoint_base
class SubsetScan(BestSubsets):
    def __init__(
        self,
        problem: SearchProblem,
        size: int,
        *,
        top: int,
        n_fixed: int,
        n_threads: int,
        order: NDArray[np.intc] | None = None,
        table_bytes: float = 0,
        beside: SubsetScan | None = None,
        general_only: bool = False,
    ) -> None: ...
    def chunk_size(self, n_ranks: int) -> int: ...
    def climb(self, order: NDArray[np.intc]) -> None: ...
    def seek_only(self, steps: NDArray[np.float64]) -> None: ...
    def table_pays(self, n_ranks: int) -> bool: ...
    def update_table(self) -> None: ...
    def probe(
        self, chances: NDArray[np.float64]
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
    @property
    def has_table(self) -> bool: ...
    @property
    def table_seconds(self) -> float: ...
    @property
    def cutoff(self) -> float: ...
    def scan(self, start: int, stop: int, seconds: float = ...) -> int: ...
    def extend(self, prefixes: NDArray[np.intc]) -> None: ...
    def bounds(self, subsets: NDArray[np.intc], *, quick: bool) -> NDArray[Any]: ...
    @property
    def work(self) -> list[tuple[int, int, int]]: ...
