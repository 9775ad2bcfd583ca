"""How long a search would take, from timing small parts of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import inf
from typing import Any

from simmap._core.errors import TooLargeError, check_count
from simmap._core.features import TableLike
from simmap._core.notes import LongRunWarning, Note, option, warn
from simmap._core.progress import Progress, announce
from simmap._core.wording import MINUTE, duration_text
from simmap._kernels.runtime import thread_count
from simmap.search._pace import (
    Pace,
    measured_pace,
    pruned_pace,
    seconds_per_cosine_shuffle,
    seconds_per_shared_shuffle,
)
from simmap.search._plan import Search
from simmap.search._scanner import can_prune
from simmap.search._search_options import takes_search_options
from simmap.targets import Target

WORTH_SAYING_SECONDS, LONG_SECONDS = 5, 10 * MINUTE
GLANCE_SECONDS, CAREFUL_SECONDS = 0.002, 0.05
# Swap rounds cost a few times what growing the beam does.
SWEEPS_OF_A_BEAM = 5
# A top list takes in some subsets that it later drops.
PROOFS_PER_LISTED = 2
# On more rows than this, even a search's first step can be long.
MANY_ROWS = 20_000


@dataclass(frozen=True)
class Reruns:
    """How often a search is run again, for each kind of test."""

    permutations: int = 0
    resamples: int = 0
    folds: int = 0

    @property
    def total(self) -> int:
        return self.permutations + self.resamples + self.folds


NO_RERUNS = Reruns()


@dataclass(frozen=True, repr=False)
class Estimate:
    """The size of a search. Made by `estimate_search`."""

    n_subsets: int
    seconds: float
    """For the search and all its reruns."""
    n_reruns: int = 0

    @property
    def summary(self) -> str:
        """The count and the time in one line."""
        count = self.n_subsets
        subsets = f"{count:,}" if count < 10**21 else f"{Decimal(count):.2g}"
        reruns = f"searched {self.n_reruns + 1:,} times, " if self.n_reruns else ""
        return f"{subsets} subsets, {reruns}{duration_text(self.seconds)}"

    def __repr__(self) -> str:
        return f"Estimate: {self.summary}"


@takes_search_options()
def estimate_search(
    X: TableLike,
    target: Target,
    size: int,
    *,
    n_permutations: int = 0,
    n_threads: int | None = None,
    **options: Any,
) -> Estimate:
    """Count a search's subsets, and estimate its time on this machine, in about a second.

    It takes the options of `search_subsets`; with `n_permutations`, the time is that of
    `permutation_test`. It is rough, and assumes idle cores: allow a factor of three.

    Returns:
        The count as `n_subsets`, and the time as `seconds`.

    >>> import numpy as np
    >>> from simmap import targets
    >>> X = np.random.default_rng(0).normal(size=(40, 76))
    >>> estimate_search(X, targets.classes([0, 1] * 20), 20).n_subsets
    1090013712241956540
    """
    reruns = Reruns(permutations=check_count("n_permutations", n_permutations, 0))
    return estimate(Search.prepare(X, target, size, **options), n_threads, reruns)


def estimate(
    search: Search, n_threads: int | None, reruns: Reruns = NO_RERUNS, *, rough_below: float = 0.05
) -> Estimate:
    """The size of a search and its reruns. Under `rough_below` seconds, a glance will do."""
    n_workers = min(thread_count(n_threads), search.count)

    def in_all(pace: Pace, shuffle: float | None = None) -> float:
        rerun = _seconds(search, pace, 1, n_workers)
        # A resample holds half of the rows.
        others = (reruns.folds + reruns.resamples / 2) * rerun
        shuffles = reruns.permutations * (shuffle or rerun)
        return _seconds(search, pace, search.options.top, n_workers) + others + shuffles

    seconds = in_all(measured_pace(search, GLANCE_SECONDS))
    if seconds >= rough_below:
        is_pruned = search.is_exact and can_prune(search.objective, search.size)
        pruned = pruned_pace(search, n_workers, 3 * CAREFUL_SECONDS) if is_pruned else None
        pace = pruned or measured_pace(search, CAREFUL_SECONDS)
        shuffle = _seconds_per_shuffle(search, pace) if reruns.permutations else None
        seconds = in_all(pace, shuffle and shuffle / n_workers)
    return Estimate(search.count, seconds, reruns.total)


def _seconds_per_shuffle(search: Search, pace: Pace) -> float | None:
    """None where a shuffle costs what any rerun does."""
    if not search.is_exact or search.is_countless or pace.proof > GLANCE_SECONDS:
        return None
    if search.objective.has_bound:
        return seconds_per_cosine_shuffle(search, pace, CAREFUL_SECONDS)
    return seconds_per_shared_shuffle(search, CAREFUL_SECONDS) if search.shares_shuffles else None


def _seconds(search: Search, pace: Pace, top: int, n_workers: int) -> float:
    n_screened, n_listed = min(search.count, 10**290), min(search.count, top)
    if not search.is_exact:
        n_listed = search.size * min(search.count, search.beam_width)
        n_screened = SWEEPS_OF_A_BEAM * n_listed * search.features.n_features
    work = n_screened * pace.screening + PROOFS_PER_LISTED * n_listed * pace.proof
    return pace.setup + work / n_workers


def time_limit(max_seconds: float | None, checkpoint: object, client: object) -> float | None:
    """With a checkpoint any length is allowed, and a cluster's speed cannot be told from here."""
    if max_seconds is None or client is not None:
        return None
    return max_seconds if checkpoint is None else inf


def check_time(
    searches: Sequence[Search],
    n_threads: int | None,
    max_seconds: float | None,
    reruns: Reruns = NO_RERUNS,
    *,
    progress: Progress = False,
    known: Estimate | None = None,
) -> None:
    """Refuse work that would take over `max_seconds`, and tell of any that is long."""
    is_countless = any(search.is_countless for search in searches)
    if max_seconds is None and not is_countless:
        return
    notable = WORTH_SAYING_SECONDS if progress is True else LONG_SECONDS
    rough_below = min(max_seconds or 0, notable) / len(searches)
    sizes = [known or estimate(s, n_threads, reruns, rough_below=rough_below) for s in searches]
    size = Estimate(sum(s.n_subsets for s in sizes), sum(s.seconds for s in sizes), reruns.total)
    text = f"{size.summary}. "
    if len(searches[0].target) > MANY_ROWS:
        text += "Most losses compare every pair of rows, so a sample of the rows is far quicker. "
    if any(search.is_exact for search in searches):
        beam = option("method", "beam")
        text += f"Pass {beam} for a quick search that is not proven best, or lower the size. "
    if max_seconds is None or is_countless:
        raise TooLargeError(f"This is too large for an exact search: {text.strip()}")
    if size.seconds > max_seconds:
        insist = f"{option('max_seconds', None)} or {option('checkpoint', 'run.json')}"
        raise TooLargeError(f"This would take too long: {text}To insist, pass {insist}.")
    if size.seconds > LONG_SECONDS:
        warn(Note(f"This is a long search: {text.strip()}", LongRunWarning))
    elif size.seconds > WORTH_SAYING_SECONDS:
        announce(progress, f"To search: {size.summary}.")
