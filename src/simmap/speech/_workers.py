"""Running one function over many files. Praat holds the GIL, so the workers are processes."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import wait
from threading import Thread
from typing import Any, TypeVar

from simmap._core.errors import TooLargeError
from simmap._core.notes import Spelling, spelling
from simmap._kernels.runtime import unpinner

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
    stop_signal, stopper = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(
        n_workers, initializer=_start, initargs=(spelling.get(), unpinner(), stop_signal)
    )
    with stop_signal, stopper:
        try:
            yield pool.map(function, jobs, chunksize=batch)
        except BrokenProcessPool as error:
            raise TooLargeError(
                "A worker process ended early, perhaps for lack of memory. Use fewer threads."
            ) from error
        except BaseException:
            stopper.send(None)
            raise
        finally:
            pool.shutdown(cancel_futures=True)


def _start(parents_spelling: Spelling, unpin: Callable[[], None] | None, stop_signal: Any) -> None:
    # With the default handlers, a signal ends a worker at once and quietly, even inside Praat.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_DFL)
    spelling.set(parents_spelling)
    if unpin:
        unpin()
    Thread(target=_end_with_parent, args=(stop_signal,), daemon=True).start()


def _end_with_parent(stop_signal: Any) -> None:
    """A signal may reach the parent alone, and its workers would then wait for ever."""
    parent = multiprocessing.parent_process()
    wait([stop_signal, *([parent.sentinel] if parent else [])])
    os._exit(1)
