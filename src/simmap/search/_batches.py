"""Running a long job as ranges of its items, here or on a Dask cluster."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from time import perf_counter
from typing import Any, TypeVar

from simmap._core.errors import import_extra
from simmap._core.progress import Progress, progress_reporter
from simmap.search._steps import STEP_SECONDS, next_length

Value = TypeVar("Value")
Client = Any
"""A `dask.distributed.Client`."""


def in_batches(
    job: Callable[[range, int | None], Value],
    items: range,
    *,
    n_threads: int | None,
    client: Client,
    shortest: int = 1,
) -> Generator[tuple[range, Value], None, None]:
    """Yield consecutive ranges of `items`, each with `job(range, n_threads)`. Close it after."""
    if client is not None:
        import_extra("distributed", "dask")
        from simmap.search._remote import on_cluster

        yield from on_cluster(client, job, items, n_threads, shortest)
        return
    length = shortest
    while items:
        batch, items = items[:length], items[length:]
        start = perf_counter()
        value = job(batch, n_threads)
        length = max(shortest, next_length(len(batch), perf_counter() - start, STEP_SECONDS))
        yield batch, value


@dataclass(frozen=True)
class Running:
    """Where a job runs, and who hears of its progress. None of it changes an answer."""

    n_threads: int | None = None
    client: Client = None
    progress: Progress = False

    def values(
        self,
        job: Callable[[range, int | None], list[Value]],
        items: range,
        *,
        label: str,
        unit: str,
    ) -> list[Value]:
        """Run a job that gives one value for each item, to its end."""
        values: list[Value] = []
        batches = in_batches(job, items, n_threads=self.n_threads, client=self.client)
        with (
            progress_reporter(self.progress, len(items), label=label, unit=unit) as report,
            closing(batches),
        ):
            for _, batch_values in batches:
                values += batch_values
                report(len(values))
        return values
