"""Magnitude searches under many shuffles of two classes, which share one walk over the subsets."""

import platform

import numpy as np

from simmap._core.arrays import Floats
from simmap._kernels import dispatch
from simmap._kernels.search import norm_shuffles
from simmap._kernels.search.front import SearchProblem
from simmap.search._directions import falling_columns
from simmap.search._objective import Objective
from simmap.search._scanner import MOST_SUBSETS
from simmap.search._short_searches import both_ways, kernel_labels
from simmap.targets import ClassTarget, Target


def can_share_norms(objective: Objective, target: Target) -> bool:
    """Whether the search under this shuffle can share its work with others."""
    if (objective.metric, objective.loss, objective.balance) != ("magnitude", "absolute", True):
        return False
    if not isinstance(target, ClassTarget) or len(target) > norm_shuffles.MOST_ROWS:
        return False
    return len(target.labels.counts) == 2 and bool(target.labels.counts.min() >= 2)


def has_byte_lookup() -> bool:
    """The shared walk rests on this instruction, and is slower than separate searches without."""
    return dispatch.active() != "baseline" or platform.machine().lower() in ("aarch64", "arm64")


def sharing_norms(
    objective: Objective, size: int, targets: list[Target], thresholds: Floats, n_threads: int
) -> tuple[Floats, Floats] | None:
    """For each shuffle an error, and a number that is under just the thresholds that it reaches.

    With no thresholds the error is the lowest. None if each shuffle needs a search of its own.
    """
    if size > norm_shuffles.MOST_FEATURES or not 1 < objective.count(size) <= MOST_SUBSETS:
        return None
    values, columns = objective.unturned.values, objective.kernel_columns
    turned = np.zeros((len(targets), len(columns)), np.uint8)
    if objective.orients:
        turned[:] = [falling_columns(values, target)[columns] for target in targets]
    table, one_class = np.ascontiguousarray(both_ways(objective).T), np.zeros(len(values), np.intc)
    found = norm_shuffles.lowest_errors(
        SearchProblem(table, "magnitude", "absolute", objective.far, codes=one_class),
        kernel_labels(targets).astype(np.uint8),
        turned,
        size,
        thresholds,
        n_fixed=len(objective.include),
        n_threads=n_threads,
    )
    if found is None:
        return None
    lowest, first, _ = found
    return first if len(thresholds) else lowest, np.nextafter(lowest, -np.inf)
