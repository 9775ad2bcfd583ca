"""Timing small parts of a search. Times are one thread's processor time, which load cannot skew."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from math import comb, inf
from time import perf_counter, process_time, thread_time

import numpy as np

from simmap._core.errors import InputError
from simmap.search._forecast import Forecast
from simmap.search._plan import Search
from simmap.search._scanner import Scanner
from simmap.search._shuffled import shared_seconds
from simmap.search._steps import next_length
from simmap.targets import LabelledTarget

# Speed varies along the ranks, so a search is timed at several places.
N_PLACES = 8
# Past this many rows one subset can take too long to time, so fewer rows stand in.
MOST_TIMED_ROWS, FEW_ROWS, MORE_ROWS = 3000, 500, 2000
N_TIMED_SHUFFLES = 256
# A climb tries about this many times each feature in each place. Timing waits for it no longer.
CLIMB_ROUNDS, LONGEST_CLIMB_SECONDS = 3, 0.3
MOST_CLIMBED_SHUFFLES = 24
# Of the time of a float64 error that is linear in the rows.
SCREENED_SHARE = 0.003


@dataclass(frozen=True)
class Pace:
    """Seconds to set a search up, to screen one subset, and to score one in float64."""

    setup: float
    screening: float
    proof: float


def measured_pace(search: Search, seconds: float) -> Pace:
    """The pace of a search, from about `seconds` of it."""
    n_rows = len(search.target)
    is_labelled = isinstance(search.target, LabelledTarget)
    if n_rows > MOST_TIMED_ROWS and is_labelled and search.objective.scores_every_pair:
        # In a few rows, too few columns may vary for a search.
        with suppress(InputError):
            few, more = (_pace(_thinned(search, n), seconds) for n in (FEW_ROWS, MORE_ROWS))
            growth = n_rows / MORE_ROWS
            screening = more.screening * growth ** _power(few.screening, more.screening)
            return Pace(more.setup * growth, screening, more.proof * growth**2)
    return _pace(search, seconds)


def pruned_pace(search: Search, n_threads: int, seconds: float) -> Pace | None:
    """The pace of a search with its table of pairs, which is made to tell; None if it has none."""
    start = process_time()
    scanner = Scanner.for_whole_search(
        search.objective, search.size, top=search.options.top, n_threads=n_threads
    )
    if not scanner.kernel.table_pays(search.count):
        return None
    scanner.kernel.update_table()
    setup = (process_time() - start) / n_threads
    if not scanner.kernel.has_table:
        return None
    return Pace(setup, _walk_seconds(scanner, seconds) / search.count, _proof_seconds(search))


def seconds_per_cosine_shuffle(search: Search, pace: Pace, seconds: float) -> float:
    """One thread's time to learn whether a shuffle reaches the true labels' error."""
    objective, size, rng = search.objective, search.size, np.random.default_rng(0)
    true = Scanner(objective, size, top=1, n_threads=1)
    true.climb()
    observed = true.ranking().errors
    climbs: list[float] = []
    short_of_it: list[Scanner] = []
    while len(climbs) < MOST_CLIMBED_SHUFFLES and sum(climbs) < seconds:
        shuffled = objective.for_target(search.target.take(rng.permutation(len(search.target))))
        start = thread_time()
        scanner = Scanner.for_whole_search(shuffled, size, top=1, n_threads=1)
        if scanner.order is None:
            scanner.climb()
        climbs.append(thread_time() - start)
        if scanner.ranking().errors[0] > observed[0]:
            short_of_it.append(short_of_it[0] if short_of_it else scanner)
    # The others must be searched to the end. A small sample may hold none of them.
    share = (len(short_of_it) + 1) / (len(climbs) + 1)
    whole = search.count * pace.screening
    if short_of_it and (scanner := short_of_it[0]).kernel.table_pays(search.count):
        scanner.kernel.seek_only(observed)
        table = _time(scanner.kernel.update_table)
        if scanner.kernel.has_table:
            whole = table + _walk_seconds(scanner, seconds)
    return float(np.median(climbs)) + share * min(whole, shared_seconds(objective, size))


def _walk_seconds(scanner: Scanner, seconds: float) -> float:
    forecast = Forecast(scanner)
    forecast.refine(seconds)
    return forecast.seconds


def seconds_per_shared_shuffle(search: Search, seconds: float) -> float:
    """Shuffles that share a walk over the subsets cannot stop midway: time it on fewer columns."""
    rng, n_rows = np.random.default_rng(0), len(search.target)
    shuffled = [search.target.take(rng.permutation(n_rows)) for _ in range(N_TIMED_SHUFFLES)]
    free = rng.permutation(_free_columns(search))
    n_chosen = search.size - len(search.options.include)
    # The farther the true labels' error lies from the shuffles', the sooner a subset is cleared.
    true = Scanner(search.objective, search.size, top=1, n_threads=1)
    true.climb()
    observed = true.ranking().errors.tolist()

    def timed(n_free: int) -> float:
        narrow = search.on_columns(free[:n_free])
        return _time(lambda: narrow.best_errors(shuffled, 1, observed))

    width = min(n_chosen + 1, len(free))
    setup = spent = timed(width)
    count = comb(width, n_chosen)
    while spent - setup < seconds and width < len(free):
        wanted = next_length(count, max(spent - setup, 0), 2 * seconds)
        while width < len(free) and comb(width, n_chosen) < wanted:
            width += 1
        spent, count = timed(width), comb(width, n_chosen)
    return (setup + max(spent - setup, 0) * search.count / count) / N_TIMED_SHUFFLES


def _time(work: Callable[[], object]) -> float:
    wall_start, start = perf_counter(), thread_time()
    work()
    # Some systems count processor time in ticks of 10 ms or more.
    return min(thread_time() - start or inf, perf_counter() - wall_start)


def _power(few_seconds: float, more_seconds: float) -> int:
    """Whether a time grows with the rows (1) or with their pairs (2)."""
    return 2 if more_seconds > few_seconds * (MORE_ROWS / FEW_ROWS) ** 1.5 else 1


def _thinned(search: Search, n_rows: int) -> Search:
    by_label = np.argsort(search.target.labels.codes, kind="stable")  # type: ignore[attr-defined]
    return search.on_rows(by_label[np.linspace(0, len(by_label) - 1, n_rows).astype(np.intp)])


def _free_columns(search: Search) -> list[int]:
    return np.setdiff1d(search.objective.columns, search.options.include).tolist()


def _proof_seconds(search: Search) -> float:
    first = [[*search.options.include, *_free_columns(search)][: search.size]]
    return min(_time(lambda: search.objective.errors(first)) for _ in range(2))


def _pace(search: Search, seconds: float) -> Pace:
    start = thread_time()
    scanner = Scanner(search.objective, search.size, top=1, n_threads=1)
    setup = thread_time() - start
    proof = _proof_seconds(search)
    if search.count == 1:
        return Pace(setup, 0.0, proof)
    # Nearly all of a search runs with a low cutoff, under which the screens let little through.
    n_climbed = CLIMB_ROUNDS * search.size * len(search.objective.columns)
    is_linear = not search.objective.scores_every_pair
    if n_climbed * proof * (SCREENED_SHARE if is_linear else 1) < LONGEST_CLIMB_SECONDS:
        scanner.climb()
    is_ranked = search.is_exact and not search.is_countless
    screening = _time_of_ranks if is_ranked else _time_of_extensions
    return Pace(setup, screening(search, scanner, seconds), proof)


def _long_enough(run: Callable[[int], float], seconds: float, most: int) -> tuple[int, float]:
    """A length for which `run` takes about `seconds`, and what it took."""
    length = 1
    while (spent := run(length)) < seconds / 2 and length < most:
        length = min(next_length(length, spent, seconds), most)
    return length, spent


def _time_of_ranks(search: Search, scanner: Scanner, seconds: float) -> float:
    n_places = min(N_PLACES, search.count)
    stride = search.count // n_places

    def at_each_place(length: int) -> float:
        starts = range((stride - length) // 2, n_places * stride, stride)
        return _time(lambda: [scanner.scan(start, start + length) for start in starts])

    # The first subsets set the cutoff, and are no measure of the rest.
    at_each_place(1)
    length, spent = _long_enough(at_each_place, seconds, stride)
    return spent / (n_places * length)


def _time_of_extensions(search: Search, scanner: Scanner, seconds: float) -> float:
    include, free, rng = search.options.include, _free_columns(search), np.random.default_rng(0)
    n_chosen = search.size - 1 - len(include)

    def extend(n_prefixes: int) -> float:
        prefixes = [[*include, *rng.permutation(free)[:n_chosen]] for _ in range(n_prefixes)]
        return _time(lambda: scanner.extend(np.array(prefixes, dtype=np.intp)))

    extend(1)
    n_prefixes, spent = _long_enough(extend, seconds, 256)
    return spent / (n_prefixes * (len(free) - n_chosen))
