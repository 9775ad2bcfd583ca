"""How long a command's searches will take, said before they start."""

from collections.abc import Sequence

from simmap._core.errors import TooLargeError
from simmap._core.wording import DAY
from simmap.cli._options import note
from simmap.search._batches import Client
from simmap.search._estimate import MANY_ROWS, Estimate, Reruns, estimate
from simmap.search._plan import Search

WORTH_A_NOTE_SECONDS = 5


def check_time(
    searches: Sequence[Search],
    reruns: Reruns,
    n_threads: int | None,
    if_too_long: str,
    *,
    client: Client = None,
    insists: bool = False,
) -> None:
    """Say how long a long run will take, and refuse one of over a day unless the user insists."""
    n_machines = 1
    if client is not None:
        from simmap.search._remote import cluster_threads

        n_threads, n_machines = n_threads or 1, cluster_threads(client)
    rough_below = WORTH_A_NOTE_SECONDS / len(searches)
    seconds = sum(
        estimate(search, n_threads, reruns, rough_below=rough_below).seconds for search in searches
    )
    size = Estimate(sum(search.count for search in searches), seconds / n_machines, reruns.total)
    text = size.summary
    ways_out = "--method beam (quick, but not proven best), a smaller --size or fewer --features"
    if reruns.permutations:
        ways_out = f"fewer --permutations, {ways_out}"
    if len(searches[0].target) > MANY_ROWS:
        ways_out = f"fewer rows, {ways_out}"
    if any(search.is_countless for search in searches):
        raise TooLargeError(f"Too large for an exact search: {text}. Use {ways_out}.")
    if size.seconds > DAY and not insists:
        raise TooLargeError(f"This would take over a day: {text}. Use {ways_out}. {if_too_long}")
    if size.seconds > WORTH_A_NOTE_SECONDS:
        note(f"To search: {text}.")
