"""The search for the feature subsets whose map best matches a target."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Any

from simmap._core.features import TableLike
from simmap._core.files import PathLike
from simmap._core.progress import Progress
from simmap._core.wording import YEAR
from simmap.search._batches import Client
from simmap.search._checkpoint import Checkpoint, resumable
from simmap.search._estimate import MANY_ROWS, check_time, time_limit
from simmap.search._plan import Search
from simmap.search._result import SearchResult
from simmap.search._search_options import takes_search_options
from simmap.search._walk import Walk
from simmap.targets import Target


class SearchInterrupted(KeyboardInterrupt):
    """Ctrl-C during a search. `result` holds the best subsets so far, marked as incomplete."""

    result: SearchResult


@takes_search_options()
def search_subsets(
    X: TableLike,
    target: Target,
    size: int,
    *,
    checkpoint: PathLike | None = None,
    client: Client = None,
    max_seconds: float | None = YEAR,
    n_threads: int | None = None,
    progress: Progress = False,
    **options: Any,
) -> SearchResult:
    """Find the subsets of `size` features whose similarity map best matches the target.

    The best of many subsets looks good even on noise: `run_study` also tests it.

    Args:
        X: Samples x features. Constant columns take no part.
        target: From `simmap.targets`: `classes`, `graded` or `from_matrix`.
        metric: "cosine", "magnitude" or "euclidean".
        loss: "absolute", "pearson" or "spearman". "auto" is Pearson's, but absolute for
            magnitude or Euclidean maps against classes.
        scale: As in `similarity_map`, but "auto" also winsorizes each column, from 20 rows up.
        orient: Whether a magnitude search under `scale="auto"` first points every column along
            the target, so that features which move in opposite directions do not cancel.
        balance: Whether every class weighs the same, whatever its size. By default it does.
        far: The map value that a target of 1 asks for under the absolute loss.
        paper: Make the loss, scaling and weights of Klumpp et al. (2019) the defaults.
        top: How many subsets to list.
        include: Names or positions of features that every subset must hold. They count towards
            `size`.
        method, beam_width: "exact", the default, proves its list. "beam" grows the best
            `beam_width` subsets a feature at a time, then swaps: far quicker, but not proven.
        checkpoint: A file that records progress. The same call resumes from it.
        client: A `dask.distributed.Client`, whose workers share an exact search.
        max_seconds: An exact search estimated to take longer is refused, unless it has a checkpoint
            or a client. From ten minutes, a warning gives the estimate. None turns both off.

    Returns:
        The `top` subsets, best first.

    Examples:
        >>> from simmap import targets
        >>> X = [[0, 5, 1], [1, 3, 0], [8, 4, 9], [9, 6, 7]]
        >>> result = search_subsets(X, targets.classes(["HC", "HC", "PD", "PD"]), 2)
        >>> result.names[0], result.exact
        (('x0', 'x2'), True)
    """
    search, saved = resumable(Search.prepare(X, target, size, **options), checkpoint)
    return run_search(
        search,
        checkpoint=saved,
        client=client,
        max_seconds=max_seconds,
        n_threads=n_threads,
        progress=progress,
    )


def run_search(
    search: Search,
    *,
    checkpoint: Checkpoint | None,
    client: Client,
    max_seconds: float | None,
    n_threads: int | None,
    progress: Progress,
) -> SearchResult:
    """Run a prepared search to its end, or save it and raise `SearchInterrupted`."""
    limit = time_limit(max_seconds, checkpoint, client)
    # Any other search is timed only if its first step is slow, so that a quick one pays nothing.
    if search.is_countless or len(search.target) > MANY_ROWS:
        check_time([search], n_threads, limit)
        limit = None
    standing = None if checkpoint is None else checkpoint.standing(search)
    walk = Walk(search, standing, n_threads)
    saving: AbstractContextManager[Callable[[], None]] = nullcontext(lambda: None)
    if checkpoint is not None and standing is not None:
        saving = checkpoint.saving(partial(walk.write_to, standing))
    if search.is_exact:
        steps = walk.exact_steps(client, limit, progress)
    else:
        steps = walk.beam_steps(progress)
    try:
        with saving as save_if_due, closing(steps):
            for _ in steps:
                if walk.done < search.count:
                    save_if_due()
    except KeyboardInterrupt as interrupt:
        where = f"The search stopped at {walk.share_done:.1%}."
        stopped = SearchInterrupted(" ".join([where, *getattr(interrupt, "__notes__", ())]))
        stopped.result = walk.result(complete=False)
        raise stopped from interrupt
    return walk.result(complete=True)
