"""How long a search would take, from timing small parts of it."""

import warnings
from dataclasses import dataclass
from decimal import Decimal
from math import inf
from time import perf_counter
from typing import Any

import numpy as np

from simmap.errors import TooLargeError
from simmap.features import TableLike
from simmap.search.objective import Scanner
from simmap.search.plan import Search
from simmap.targets import Target

MINUTE, HOUR, DAY = 60, 3600, 86_400
YEAR = 365 * DAY
# Speed varies along the ranks, so a long search is timed at several places.
N_PLACES, SECONDS_PER_PLACE = 8, 0.02
GLANCE_SECONDS = 0.005
# Swap rounds cost a few times what growing the beam does.
SWEEPS_OF_A_BEAM = 5


@dataclass(frozen=True, repr=False)
class Estimate:
    """The size of a search. Made by `estimate_search`."""

    n_subsets: int
    seconds: float

    def text(self, repeats: int = 1) -> str:
        """The count and the time, and that of all `repeats` runs, which may share some work."""
        count = self.n_subsets
        subsets = f"{count:,}" if count < 10**21 else f"{Decimal(count):.2g}"
        in_all = (
            f"; {repeats:,} runs for the tests, at most {duration_text(self.seconds * repeats)}"
        )
        return f"{subsets} subsets, {duration_text(self.seconds)}{in_all * (repeats > 1)}"

    def __repr__(self) -> str:
        return f"Estimate: {self.text()}"


def duration_text(seconds: float) -> str:
    """A rough duration in words.

    >>> duration_text(9000), duration_text(1e10)
    ('about 2.5 hours', 'about 320 years')
    """
    if seconds < 2:
        return "under 2 seconds"
    if seconds > 1e9 * YEAR:
        return "over a billion years"
    units = {"years": YEAR, "days": DAY, "hours": HOUR, "minutes": MINUTE, "seconds": 1}
    unit = next(unit for unit, length in units.items() if seconds >= 2 * length)
    return f"about {float(f'{seconds / units[unit]:.2g}'):,.10g} {unit}"


def estimate_search(
    X: TableLike, target: Target, size: int, *, n_threads: int | None = None, **options: Any
) -> Estimate:
    """Count a search's subsets, and estimate its time on this machine, in a fraction of a second.

    It takes the options of `search_subsets`. The time is rough: allow a factor of two.

    >>> from simmap import targets
    >>> X = np.random.default_rng(0).normal(size=(40, 76))
    >>> estimate_search(X, targets.classes([0, 1] * 20), 20).n_subsets
    1090013712241956540
    """
    return estimate(Search.prepare(X, target, size, **options), n_threads)


def estimate(search: Search, n_threads: int | None, *, repeats: int = 1) -> Estimate:
    """The size of one run. The more `repeats` there are to be, the more care it is worth."""
    count = search.count
    scanner = search.scanner(n_threads)

    def seconds_per_subset(place: float, seconds: float) -> float:
        first, start = int(place * count), perf_counter()
        reached = scanner.scan(first, count, seconds)
        return (perf_counter() - start) / max(reached - first, 1)

    if not search.is_exact:
        n_steps = SWEEPS_OF_A_BEAM * search.size * search.beam_width
        seconds = n_steps * _seconds_per_prefix(search, scanner)
    elif search.is_countless:
        each = _seconds_per_prefix(search, scanner) / search.features.n_features
        seconds = each * min(count, 10**300)
    else:
        seconds = count * seconds_per_subset(0, GLANCE_SECONDS)
        if seconds * repeats > MINUTE:
            places = (np.arange(N_PLACES) + 0.5) / N_PLACES
            rates = [seconds_per_subset(place, SECONDS_PER_PLACE) for place in places]
            seconds = count * float(np.mean(rates))
    return Estimate(count, seconds)


def time_limit(max_seconds: float | None, checkpoint: object, client: object) -> float | None:
    """With a checkpoint any length is allowed, and a cluster's speed cannot be told from here."""
    if max_seconds is None or client is not None:
        return None
    return max_seconds if checkpoint is None else inf


def check_time(
    search: Search,
    n_threads: int | None,
    max_seconds: float | None,
    *,
    repeats: int = 1,
    stacklevel: int = 3,
) -> None:
    """Refuse work that would take over `max_seconds`, and warn of any that is long."""
    if max_seconds is None and not search.is_countless:
        return
    size = estimate(search, n_threads, repeats=repeats)
    text = f"{size.text(repeats)}. "
    if search.is_exact:
        text += 'Pass method="beam" for a quick search that is not proven best, or lower the size.'
    if max_seconds is None or search.is_countless:
        raise TooLargeError(f"This is too large for an exact search: {text}")
    if size.seconds * repeats > max_seconds:
        raise TooLargeError(f"This would take too long: {text} To insist, pass max_seconds=None.")
    if size.seconds * repeats > HOUR:
        warnings.warn(f"This is a long search: {text}", stacklevel=stacklevel)


def _seconds_per_prefix(search: Search, scanner: Scanner) -> float:
    """The time to add every other column to one subset that is a feature short."""
    include = list(search.objective.include)
    free = np.setdiff1d(search.objective.columns, include)
    n_free = search.size - 1 - len(include)
    if n_free < 0:
        return 0.0
    rng, n_prefixes = np.random.default_rng(0), 1
    while True:
        prefixes = [
            sorted([*include, *rng.choice(free, n_free, replace=False)]) for _ in range(n_prefixes)
        ]
        start = perf_counter()
        scanner.extend(np.array(prefixes, dtype=np.intp))
        seconds = perf_counter() - start
        if seconds > GLANCE_SECONDS or n_prefixes >= 256:
            return seconds / n_prefixes
        n_prefixes *= 4
