"""Running one function over many files. Praat holds the GIL, so the workers are processes."""

import multiprocessing
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import TypeVar

from simmap._core.errors import TooLargeError
from simmap._core.notes import Spelling, spelling

Job = TypeVar("Job")
Result = TypeVar("Result")

# Handing out a short file costs nearly as much as measuring it, so jobs go out several at a time.
LARGEST_BATCH = 8
BATCHES_PER_WORKER = 16


@contextmanager
def mapped(
    function: Callable[[Job], Result], jobs: Sequence[Job], n_workers: int
) -> Iterator[Iterable[Result]]:
    """Yield the results in order, as they arrive. Leaving the block early drops the rest."""
    n_workers = min(n_workers, len(jobs))
    # A pool's worker may not start processes of its own.
    if n_workers <= 1 or multiprocessing.current_process().daemon:
        yield map(function, jobs)
        return
    batch = min(1 + len(jobs) // (BATCHES_PER_WORKER * n_workers), LARGEST_BATCH)
    pool = ProcessPoolExecutor(n_workers, initializer=_start, initargs=(spelling.get(),))
    try:
        yield pool.map(function, jobs, chunksize=batch)
    except BrokenProcessPool as error:
        raise TooLargeError(
            "A worker process ended early, perhaps for lack of memory. Use fewer threads."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start(parents_spelling: Spelling) -> None:
    # With the default handler, Ctrl-C ends a worker at once and quietly, even inside Praat.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    spelling.set(parents_spelling)
