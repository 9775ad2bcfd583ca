"""The best error of a whole search under each of many shuffles of its target."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from simmap._core.arrays import Floats
from simmap._kernels.runtime import thread_count
from simmap._kernels.search.shuffled import search_shuffles, share_seconds
from simmap.search._magnitude_shuffles import can_share_norms, has_byte_lookup, sharing_norms
from simmap.search._objective import Objective
from simmap.search._scanner import MOST_SUBSETS, Scanner, can_prune, table_bytes
from simmap.search._short_searches import Columns, can_search_each, kernel_labels, searching_each
from simmap.targets import ClassTarget, Target

# With fewer shuffles than this for each thread, all threads work on one shuffle at a time.
SHUFFLES_A_THREAD = 2
# Rows that always share a class are added up once. Their codes lose precision in step with the
# largest such group, so none may be over this many times the usual one.
LARGEST_UNIT = 2
# Of one shuffle's search, with room to spare.
BYTES_A_VALUE, PADDED_COLUMNS = 64, 64
# Up to this many subsets x rows, one thread does a whole search in a tenth of a second or so.
SHORT_SEARCH = 10**8
# With fewer shuffles than this, the lanes of a shared walk over norms are mostly empty.
FEWEST_TO_SHARE_NORMS = 48


def shares_shuffles(objective: Objective) -> bool:
    """Whether shuffles of the target can share most of their work."""
    if can_share_norms(objective, objective.target):
        return True
    has_classes = isinstance(objective.target, ClassTarget)
    return objective.metric == "cosine" and has_classes and not objective.scores_every_pair


def shared_seconds(objective: Objective, size: int) -> float:
    """Roughly one cosine shuffle's part of a walk that a full batch shares; infinite if none."""
    return share_seconds(objective.problem, size, objective.count(size))


def best_errors(
    objective: Objective,
    size: int,
    targets: Sequence[Target],
    thresholds: Sequence[float] = (),
    n_threads: int | None = None,
    shortlists: Sequence[Columns] | None = None,
) -> Floats:
    """For each shuffle, an error on the same side (<= or >) of every threshold as its lowest.

    It is never under the lowest, and with no thresholds it is the lowest. Otherwise it is that of
    a subset chosen before the walk, or the lowest threshold reached if that is less. Which subset
    reaches a threshold first depends on the threads, so its own error cannot be given.

    Where `can_search_each`, `shortlists` may hold each shuffle to columns of its own.
    """
    errors, cutoffs = np.empty((2, len(targets)))
    steps = np.array(sorted(set(thresholds), reverse=True), np.float64)
    # Moving whole subjects can change the class sizes, and with them the winsorizing.
    kinds: dict[tuple[int, bool], list[int]] = {}
    for place, target in enumerate(targets):
        kind = objective.winsor_count(target), can_share_norms(objective, target)
        kinds.setdefault(kind, []).append(place)
    n_threads = thread_count(n_threads)
    for (count, shares_norms), alike in kinds.items():
        group = [targets[i] for i in alike]
        base = objective if count == objective.n_winsorized else objective.for_target(group[0])
        if shortlists is None:
            found = _of_group(base, size, group, steps, n_threads, shares_norms=shares_norms)
        else:
            own = [shortlists[i] for i in alike]
            found = searching_each(base, size, group, steps, n_threads, own)
        errors[alike], cutoffs[alike] = found
    for step in steps:
        errors[(cutoffs < step) & (errors > step)] = step
    return errors


def _of_group(
    objective: Objective,
    size: int,
    targets: list[Target],
    steps: Floats,
    n_threads: int,
    *,
    shares_norms: bool,
) -> tuple[Floats, Floats]:
    # The first two ways give the first subset's error, and the last two a climb's. So the number
    # of shuffles, and the processor, may only choose within a pair.
    question = objective, size, targets, steps, n_threads
    is_short = objective.count(size) * len(objective.target) <= SHORT_SEARCH
    goes_alone = not has_byte_lookup() or (is_short and len(targets) < FEWEST_TO_SHARE_NORMS)
    if shares_norms and not goes_alone and (found := sharing_norms(*question)):
        return found
    if shares_norms or (is_short and objective.orients and can_search_each(objective)):
        return searching_each(*question)
    if _can_relabel(objective, size, len(targets), n_threads):
        return _side_by_side(*question)
    return _one_by_one(*question)


def _can_relabel(objective: Objective, size: int, n_shuffles: int, n_threads: int | None) -> bool:
    return (
        can_search_each(objective)
        and not objective.orients
        and objective.count(size) <= MOST_SUBSETS
        and n_shuffles >= SHUFFLES_A_THREAD * thread_count(n_threads)
    )


def _side_by_side(
    objective: Objective,
    size: int,
    targets: list[Target],
    steps: Floats,
    n_threads: int,
    way: str = "quickest",
) -> tuple[Floats, Floats]:
    labels, units = kernel_labels(targets), np.arange(len(objective.target), dtype=np.intc)
    if isinstance(objective.target, ClassTarget):
        units = _units(np.asarray(labels, np.intc))
    # Each thread holds its own copies of the values, and its own table of pairs. Fewer threads lose
    # far less than going without tables would.
    limit, width = table_bytes(objective), len(objective.columns) + PADDED_COLUMNS
    n_bytes = width * (
        BYTES_A_VALUE * len(objective.target) + 2 * width * can_prune(objective, size)
    )
    n_threads = int(max(1, min(n_threads, limit // n_bytes)))
    return search_shuffles(
        objective.problem,
        labels,
        units,
        size,
        steps,
        n_fixed=len(objective.include),
        n_threads=n_threads,
        table_bytes=limit,
        way=way,
    )


def _units(codes: NDArray[np.intc]) -> NDArray[np.intc]:
    """Number the rows from 0, alike only where no shuffle parts them."""
    alike: dict[bytes, list[int]] = {}
    for row, classes in enumerate(np.ascontiguousarray(codes.T)):
        alike.setdefault(classes.tobytes(), []).append(row)
    most = LARGEST_UNIT * len(codes.T) // len(alike)
    pieces = (rows[at : at + most] for rows in alike.values() for at in range(0, len(rows), most))
    units = np.empty(len(codes.T), np.intc)
    for unit, rows in enumerate(pieces):
        units[rows] = unit
    return units


def _one_by_one(
    objective: Objective, size: int, targets: list[Target], steps: Floats, n_threads: int
) -> tuple[Floats, Floats]:
    errors, cutoffs = np.empty((2, len(targets)))
    for place, target in enumerate(targets):
        shuffled = objective.for_target(target)
        scanner = Scanner.for_whole_search(shuffled, size, top=1, n_threads=n_threads)
        if len(steps):
            if not scanner.has_head_start:
                scanner.climb()
            errors[place] = scanner.ranking().errors[0]
            scanner.kernel.seek_only(steps)
        # With one feature to choose, a climb has tried them all.
        if not len(steps) or size > len(objective.include) + 1:
            scanner.scan(0, scanner.count)
        if not len(steps):
            errors[place] = scanner.ranking().errors[0]
        cutoffs[place] = scanner.kernel.cutoff
    return errors, cutoffs
