"""Shuffles that each take a short search of their own, side by side on the threads."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray

from simmap._core.arrays import Floats
from simmap._kernels.search.own_columns import search_each
from simmap.search._directions import falling_columns
from simmap.search._objective import Objective
from simmap.targets import ClassTarget, GradedTarget, LabelledTarget, Target

Columns = NDArray[np.intp]


def can_search_each(objective: Objective) -> bool:
    """A matrix or Spearman's loss would take every thread room for all pairs."""
    return isinstance(objective.target, LabelledTarget) and objective.loss != "spearman"


def kernel_labels(targets: Sequence[Target]) -> NDArray[np.intc] | Floats:
    """A row for each shuffle: its class codes, or its graded positions."""
    if isinstance(targets[0], GradedTarget):
        return np.array([cast(GradedTarget, target).positions for target in targets])
    return np.array([cast(ClassTarget, target).labels.codes for target in targets], np.intc)


def both_ways(objective: Objective) -> Floats:
    """The kernels' columns as rows: each as it is, and then as `orient` would turn it."""
    table = objective.unturned
    turned = table.turned(np.full(table.n_features, objective.orients))
    pairs = [each.values.T[objective.kernel_columns] for each in (table, turned)]
    return np.ascontiguousarray(np.stack(pairs, axis=1).reshape(-1, table.n_samples))


def searching_each(
    objective: Objective,
    size: int,
    targets: Sequence[Target],
    steps: Floats,
    n_threads: int,
    shortlists: Sequence[Columns] | None = None,
) -> tuple[Floats, Floats]:
    """For each shuffle an error, and a number that is under just the steps that it reaches.

    With no steps the error is the lowest. A shortlist stands for a table of only its columns and
    the included ones.
    """
    objective.count(size)
    values, own_columns = objective.unturned.values, []
    positions = np.full(values.shape[1], -1)
    positions[objective.kernel_columns] = np.arange(len(objective.columns))
    for place, target in enumerate(targets):
        listed = positions >= 0
        if shortlists is not None:
            listed = np.zeros_like(listed)
            listed[shortlists[place]] = listed[list(objective.include)] = True
            # Winsorizing for this shuffle may have left too few of them varying.
            listed &= positions >= 0
            listed[objective.columns[:size]] |= np.count_nonzero(listed) < size
        turned = objective.orients and falling_columns(values[:, listed], target)
        own_columns.append(np.sort(2 * positions[listed] + turned))
    return search_each(
        objective.problem,
        both_ways(objective),
        kernel_labels(targets),
        own_columns,
        size,
        steps,
        n_fixed=len(objective.include),
        n_threads=n_threads,
    )
