"""The best error of a whole search under each of many shuffles of its target."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmap._kernels.runtime import thread_count
from simmap._kernels.search import shuffled
from simmap.search._objective import Objective
from simmap.search._scanner import MOST_SUBSETS, Scanner
from simmap.targets import ClassTarget, Target

# Shuffles share one walk over the subsets in groups, whose copies of the table take this much room.
SHARED_BYTES = 64 * 2**20
FEWEST_TO_SHARE, MOST_TO_SHARE = 24, 512


def shares_shuffles(objective: Objective) -> bool:
    """Whether shuffles of the target can share most of their work."""
    has_classes = isinstance(objective.target, ClassTarget)
    return objective.metric == "cosine" and has_classes and not objective.scores_every_pair


def best_errors(
    objective: Objective,
    size: int,
    targets: Sequence[Target],
    thresholds: Sequence[float] = (),
    n_threads: int | None = None,
) -> NDArray[np.float64]:
    """For each shuffle, an error on the same side (<= or >) of every threshold as its lowest.

    It is never under the lowest, and with no thresholds it is the lowest.
    """
    errors = np.full(len(targets), np.nan)
    per_group = min(SHARED_BYTES // (2 * objective.features.values.nbytes) + 1, MOST_TO_SHARE)
    # Moving whole subjects can change the class sizes, and with them the winsorizing.
    counts = np.array([objective.winsor_count(target) for target in targets])
    for count in np.unique(counts):
        alike = np.flatnonzero(counts == count)
        base = objective.for_target(targets[alike[0]])
        for group in np.array_split(alike, -(-len(alike) // per_group)):
            errors[group] = _of_group(base, size, [targets[i] for i in group], n_threads)
    return errors


def _of_group(
    objective: Objective, size: int, targets: list[Target], n_threads: int | None
) -> ArrayLike:
    count = objective.count(size)
    if shares_shuffles(objective) and len(targets) >= FEWEST_TO_SHARE and count <= MOST_SUBSETS:
        problems = [objective.problem_for(target) for target in targets]
        errors = shuffled.best_errors(
            problems, size, n_fixed=len(objective.include), n_threads=thread_count(n_threads)
        )
        if errors is not None:
            return errors
    lowest = []
    for target in targets:
        scanner = Scanner(objective.for_target(target), size, top=1, n_threads=n_threads)
        scanner.scan(0, count)
        lowest.append(scanner.ranking().errors[0])
    return lowest
