"""How much work a pruned search is, and how much of it lies before each rank."""

from time import perf_counter

import numpy as np

from simmap.search._scanner import Scanner

# The total is then within about a third of the truth on the public tables.
ENOUGH_PROBES, PROBES_AT_A_TIME = 2048, 32


class Forecast:
    """Learns from random paths down the scanner's walk. Without a table, work is even."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner, self._rng = scanner, np.random.default_rng(0)
        self._ranks, self._seconds = np.empty(0, np.int64), np.empty(0)

    def refine(self, seconds: float) -> None:
        """Probe for about this long, unless enough is known."""
        kernel, deadline = self._scanner.kernel, perf_counter() + seconds
        while kernel.has_table and len(self._ranks) < ENOUGH_PROBES:
            chances = self._rng.random((PROBES_AT_A_TIME, self._scanner.size))
            # One interruption by another program would count a million times over.
            (ranks, first), (_, second) = kernel.probe(chances), kernel.probe(chances)
            self._ranks = np.append(self._ranks, ranks)
            self._seconds = np.append(self._seconds, np.minimum(first, second))
            if perf_counter() > deadline:
                break

    @property
    def seconds(self) -> float:
        """One thread's time for all ranks, once the table is made."""
        return float(self._seconds.mean())

    def share_before(self, rank: int) -> float:
        """The share of the work that is done on reaching this rank."""
        if not self._seconds.any() or rank == self._scanner.count:
            return rank / self._scanner.count
        return float(self._seconds[self._ranks < rank].sum() / self._seconds.sum())
