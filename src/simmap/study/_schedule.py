"""Which searches a study runs, and how much of each its tests can afford to repeat.

Counts decide all of it, never the clock, so every machine gives the same answer. Work is counted
in steps, of which one core takes roughly a billion a second.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import comb

from simmap._core.notes import Note, option
from simmap._core.wording import listed, numbered
from simmap.search._design import Design
from simmap.search._plan import Search
from simmap.search._search_options import SearchOptions
from simmap.search._shortlist import LONGEST_SHORTLIST
from simmap.targets import ClassTarget

# On real and planted tables, a sixth feature added passengers and no held-out AUC.
LARGEST_SIZE = 5
# For one search whose size was not asked for, or one fold that was not.
SEARCH_STEPS = 10**9
WIDEST_BEAM = 20
# A beam's swaps go through about this many prefixes for each member and feature.
SWAP_ROUNDS = 3
# For one shuffle of one search: in a range of sizes, and of a size that was asked for.
SHUFFLE_STEPS, ASKED_SHUFFLE_STEPS = 10**5, 10**6
# A search of all the features may take this many times more, since it needs no list of its own
# for each shuffle; and more again where the shuffles share their work.
LEEWAY, SHARED_LEEWAY = 5, 30
# The default numbers of shuffles, each with the most steps that one of every search may then take.
SHUFFLE_COUNTS = ((999, 4 * 10**7), (199, 2 * 10**8))
FEWEST_SHUFFLES = 99
MOST_ROWS_IN_PAIRS = 10_000


def steps_per_subset(search: Search) -> int:
    n_rows, objective = len(search.target), search.objective
    if objective.loss == "spearman":
        return 15 * n_rows**2
    if objective.scores_every_pair:
        return 10 + n_rows**2 // 50
    has_classes = isinstance(search.target, ClassTarget)
    return 4 + (n_rows // 12 if objective.metric == "cosine" and has_classes else n_rows // 2)


def _n_free(search: Search) -> int:
    return len(search.objective.columns) - len(search.options.include)


def affordable(search: Search, steps: int = SEARCH_STEPS) -> Search:
    """The search itself, or else a beam that takes about so many steps."""
    n_subsets = steps // steps_per_subset(search)
    per_member = SWAP_ROUNDS * search.size * _n_free(search)
    if not search.is_exact or search.count <= max(n_subsets, per_member):
        return search
    width = min(max(n_subsets // per_member, 1), WIDEST_BEAM, search.options.beam_width)
    top = min(search.options.top, width)
    return search.of_size(search.size, method="beam", beam_width=width, top=top)


def shortlist_length(search: Search, steps: int) -> int:
    """Among how many features a shuffle can afford to search; 0 if among all."""
    # In a short list, few large subsets share their first features, and each costs more.
    n_subsets = steps // (steps_per_subset(search) * max(1, search.size // 3) ** 2)
    leeway = SHARED_LEEWAY if search.shares_shuffles else LEEWAY
    length = n_chosen = search.size - len(search.options.include)
    while (
        length < min(LONGEST_SHORTLIST, _n_free(search)) and comb(length + 1, n_chosen) <= n_subsets
    ):
        length += 1
    is_affordable = search.count <= n_subsets * leeway or length == _n_free(search)
    return 0 if is_affordable and search.is_exact else max(length, 1)


def default_shuffles(searches: Sequence[Search]) -> int:
    """999, unless even the least that a shuffle takes is much."""
    n_rows, n_features = searches[0].features.values.shape
    proofs = sum(
        n_rows**2 if each.objective.scores_every_pair else 200 * n_rows for each in searches
    )
    steps = 5 * n_rows * n_features + proofs
    return next((count for count, most in SHUFFLE_COUNTS if steps <= most), FEWEST_SHUFFLES)


def planned(
    design: Design,
    sizes: Sequence[int] | None,
    metrics: Sequence[str],
    options: SearchOptions,
) -> tuple[list[Search], list[Note]]:
    """Each metric's searches, of the sizes that were asked for or else of a range."""
    features, target = design.features, design.target
    smallest = max(len(options.include), 1)
    firsts = [
        Search.built(features, target, (sizes or [smallest])[0], replace(options, metric=metric))
        for metric in metrics
    ]
    if sizes is not None:
        return [first.of_size(size) for first in firsts for size in sizes], []

    notes = []
    quick = [first for first in firsts if not first.objective.scores_every_pair]
    if len(target) > MOST_ROWS_IN_PAIRS and 0 < len(quick) < len(firsts):
        slow = listed(first.objective.metric for first in firsts if first not in quick)
        way_in = f"Pass {option('sizes', 2)} or another size to search it all the same."
        notes.append(Note(f"Left out: {slow}, which would compare every pair of rows. {way_in}"))
        firsts = quick
    largest = min(max(LARGEST_SIZE, smallest + 1), len(firsts[0].objective.columns))
    searches = [first.of_size(size) for first in firsts for size in range(smallest, largest + 1)]
    if len(firsts) > 1 and not design.within:
        # The cosine of one feature keeps only its sign, which says much only of a change.
        searches = [
            each for each in searches if (each.objective.metric, each.size) != ("cosine", 1)
        ]
    if options.method == "auto":
        searches = [affordable(search) for search in searches]
        if beams := [search for search in searches if not search.is_exact]:
            text = (
                f"Too many subsets for {by_metric(beams)}, so a beam search took over, which is "
                f"not proven best. A size that you name is exact: {option('sizes', beams[0].size)}."
            )
            notes.append(Note(text))
    return searches, notes


def by_metric(searches: Sequence[Search]) -> str:
    """Such as "cosine at sizes 4 and 5"."""
    sizes: dict[str, list[int]] = {}
    for search in searches:
        sizes.setdefault(search.objective.metric, []).append(search.size)
    return listed(f"{metric} at {numbered('size', each)}" for metric, each in sizes.items())
