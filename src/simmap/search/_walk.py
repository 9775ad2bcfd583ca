"""One search under way, in steps between which it can be saved."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from threading import Lock

import numpy as np

from simmap._core.progress import Progress, progress_reporter
from simmap._kernels.runtime import thread_count
from simmap.search._batches import Client, in_batches
from simmap.search._beam import beam_search
from simmap.search._checkpoint import Standing
from simmap.search._estimate import CAREFUL_SECONDS, LONG_SECONDS, Estimate, check_time
from simmap.search._forecast import Forecast
from simmap.search._plan import Search
from simmap.search._ranking import Ranking
from simmap.search._result import SearchResult
from simmap.search._scanner import Order, Scanner, pruning_order
from simmap.search._steps import STEP_SECONDS

# A search that does less than this share in a step may be a long one.
SLOW_STEP = 10 * STEP_SECONDS / LONG_SECONDS
# After each step, until the forecast is good. The other threads wait meanwhile.
PROBING_SECONDS = STEP_SECONDS / 40
_making_a_table = Lock()


class Walk:
    """The top list, and the rank below which all is done."""

    def __init__(self, search: Search, standing: Standing | None, n_threads: int | None) -> None:
        self._search, self._n_threads = search, n_threads
        self.done = self._n_ruled_out = 0
        self.share_done = 0.0
        order = None
        if standing is not None and standing.done:
            self.done, self._n_ruled_out = standing.done, standing.n_ruled_out
            self.share_done = standing.share_done or standing.done / search.count
            order = np.array(standing.order, np.intc) if standing.order else None
        elif search.is_exact:
            order = pruning_order(search.objective, search.size)
        self._scanner = search.scanner(n_threads, order)
        self._forecast = Forecast(self._scanner)
        if standing is not None:
            self._scanner.offer(standing.ranking(search))

    def write_to(self, standing: Standing) -> None:
        order = self._scanner.order
        standing.subsets, standing.done = self._scanner.ranking().subsets, self.done
        standing.order = [] if order is None or self.done == self._search.count else order.tolist()
        standing.n_ruled_out, standing.share_done = self._n_ruled_out, self.share_done

    def result(self, *, complete: bool) -> SearchResult:
        ranking = self._scanner.ranking()
        return self._search.result(ranking, complete=complete, n_ruled_out=self._n_ruled_out)

    def exact_steps(
        self, client: Client, max_seconds: float | None, progress: Progress
    ) -> Generator[None, None, None]:
        """Progress is the share of the work that is done, times the count of subsets."""
        search, count = self._search, self._search.count
        steps = self._steps_here() if client is None else self._steps_on(client, bool(progress))
        bar = progress_reporter(progress, count, label=search.label, unit="subsets")
        with bar as report, closing(steps):
            report(self._shown)
            for n_steps, (reached, n_seen) in enumerate(steps, 1):
                self._n_ruled_out += reached - self.done - n_seen
                self.done = reached
                if reached < count:
                    self._forecast.refine(PROBING_SECONDS)
                self.share_done = max(self.share_done, self._forecast.share_before(reached))
                yield
                if max_seconds is not None and self.share_done < min(SLOW_STEP * n_steps, 1):
                    check_time([search], self._n_threads, max_seconds, known=self._estimate())
                    max_seconds = None
                report(self._shown)

    def _estimate(self) -> Estimate | None:
        """From the table at hand, since an estimate from scratch would make a second one."""
        if not self._scanner.kernel.has_table:
            return None
        self._forecast.refine(CAREFUL_SECONDS)
        return Estimate(self._search.count, self._forecast.seconds / thread_count(self._n_threads))

    @property
    def _shown(self) -> int:
        """Only the start is 0, and only the end the count."""
        count = self._search.count
        if self.done in (0, count):
            return self.done
        return min(max(round(self.share_done * count), 1), count - 1)

    def _steps_here(self) -> Generator[tuple[int, int], None, None]:
        """Yield each rank reached, and how many subsets were seen on the way."""
        scanner = self._scanner
        is_unordered = scanner.order is None and scanner.has_head_start and not self.done
        if is_unordered or scanner.kernel.table_pays(scanner.count - self.done):
            scanner.climb()
        while self.done < scanner.count:
            n_seen = scanner.n_seen
            yield scanner.scan(self.done, scanner.count, STEP_SECONDS), scanner.n_seen - n_seen

    def _steps_on(self, client: Client, is_watched: bool) -> Generator[tuple[int, int], None, None]:
        scanner = self._scanner
        scanner.climb()
        if is_watched and scanner.kernel.table_pays(scanner.count):
            scanner.kernel.update_table()
        job = _RangeJob(self._search, scanner.order, scanner.ranking())
        ranks = range(self.done, scanner.count)
        with closing(in_batches(job, ranks, n_threads=self._n_threads, client=client)) as batches:
            for batch, (ranking, n_seen) in batches:
                scanner.offer(ranking)
                yield batch.stop, n_seen

    def beam_steps(self, progress: Progress) -> Generator[None, None, None]:
        """A beam does not resume midway, so only its end counts."""
        if self.done:
            return
        search, size = self._search, self._search.size
        with progress_reporter(progress, size + 1, label=search.label, unit="steps") as report:
            for beam in beam_search(search.objective, size, search.beam_width, self._n_threads):
                if (level := beam.subsets.shape[1]) == size:
                    self._scanner.offer(beam)
                report(level)
            self.done = search.count
            yield
            report(size + 1)


@dataclass
class _RangeJob:
    """Searches a range of ranks on a worker, whose tasks all share one table."""

    search: Search
    order: Order | None
    known: Ranking
    """Good subsets to begin with, so that most others are rejected from the start."""
    _first: Scanner | None = None

    def __call__(self, ranks: range, n_threads: int | None) -> tuple[Ranking, int]:
        with _making_a_table:
            if self._first is None:
                first = self.search.scanner(n_threads, self.order)
                first.offer(self.known)
                if first.kernel.table_pays(first.count):
                    first.kernel.update_table()
                self._first = first
        scanner = self.search.scanner(n_threads, self.order, beside=self._first)
        scanner.offer(self.known)
        scanner.scan(ranks.start, ranks.stop)
        return scanner.ranking(), scanner.n_seen
