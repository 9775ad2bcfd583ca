"""Spreading the ranges of a job over a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from math import ceil
from time import perf_counter
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker, WorkerPlugin, as_completed, get_worker, wait

from simmap._core.errors import InputError
from simmap._core.notes import LongRunWarning, Note, warn
from simmap.search._steps import STEP_SECONDS, next_length

Job = Callable[[range, int | None], Any]

# One task runs and one waits, so that no thread idles while a result travels.
TASKS_PER_THREAD = 2
# Tasks lengthen as a run goes on, which spares the scheduler of a large cluster.
TASK_SHARE_OF_RUN, LONGEST_TASK_SECONDS = 0.05, 20.0
# A worker that restarts is back within this time.
PATIENCE_SECONDS = 5.0


class _Shipment(WorkerPlugin):
    """Carries a job's data once to each worker, those that join or restart later included.

    Scattered data would be lost with the workers that hold it.
    """

    def __init__(self, job: Job) -> None:
        self.job = job


def _run(shipment: str, batch: range, n_threads: int) -> tuple[Any, float]:
    start = perf_counter()
    value = get_worker().plugins[shipment].job(batch, n_threads)  # type: ignore[attr-defined]
    return value, perf_counter() - start


def _ship(client: Client, job: Job, shipment: str) -> None:
    try:
        client.register_plugin(_Shipment(job), name=shipment)
    # Dask passes a worker's failure on as a bare Exception.
    except Exception as error:
        raise InputError(
            f"The Dask cluster could not load the job: {error}. "
            "Install the same simmap on the scheduler and on every worker."
        ) from error


def cluster_threads(client: Client) -> int:
    """The threads of the workers that are up now; at least 1, since more may be on their way."""
    return max(1, sum(client.nthreads().values()))


def _wait_for_one(client: Client, futures: list[Future]) -> None:
    """Workers may be queued or restarting, so a cluster without any is waited for, but aloud."""
    has_said = False
    while True:
        with suppress(TimeoutError), client.as_current():
            wait(futures, PATIENCE_SECONDS, "FIRST_COMPLETED")
            return
        if not has_said and not client.nthreads():
            has_said = True
            waits = "The Dask cluster has no workers. The run waits, and goes on once one joins."
            warn(Note(waits, LongRunWarning))


def on_cluster(
    client: Client, job: Job, items: range, n_threads: int | None, shortest: int
) -> Iterator[tuple[range, Any]]:
    """Yield consecutive ranges of `items`, each with its value, as the workers finish them."""
    if not isinstance(client, Client):
        raise InputError(f"client must be a dask.distributed.Client; got {type(client).__name__}.")
    shipment, start = f"simmap-{uuid4().hex}", perf_counter()
    n_items, length = len(items), 1
    submitted: deque[Future] = deque()
    running: dict[Future, range] = {}
    finished: dict[Future, tuple[range, Any]] = {}
    arrivals = as_completed(loop=client.loop)
    try:
        _ship(client, job, shipment)
        while items or running:
            n_slots = cluster_threads(client)
            n_tasks = TASKS_PER_THREAD * n_slots
            fewest = min(shortest, ceil(n_items / n_slots))
            while items and len(running) < n_tasks:
                # The last tasks shrink, down to a point, so that the workers finish together.
                taken = max(fewest, min(length, max(len(items) // n_tasks, length // 8)))
                batch, items = items[:taken], items[taken:]
                future = client.submit(_run, shipment, batch, n_threads or 1, pure=False)
                running[future] = batch
                submitted.append(future)
                arrivals.add(future)
            if not arrivals.has_ready():
                _wait_for_one(client, list(running))
            arrived = arrivals.next_batch()
            wanted = TASK_SHARE_OF_RUN * (perf_counter() - start)
            wanted = min(max(wanted, STEP_SECONDS), LONGEST_TASK_SECONDS)
            for future, (value, seconds) in zip(arrived, client.gather(arrived), strict=True):
                batch = running.pop(future)
                finished[future] = batch, value
                length = next_length(len(batch), seconds, wanted)
                future.release()
            while submitted and submitted[0] in finished:
                yield finished.pop(submitted.popleft())
    except (CancelledError, KilledWorker) as error:
        raise ConnectionError(f"The Dask cluster gave up on a task: {error}") from error
    finally:
        if client.status == "running":
            client.cancel(list(running))
            # A worker that could not load the shipment does not have it.
            with suppress(KeyError):
                client.unregister_worker_plugin(shipment)
