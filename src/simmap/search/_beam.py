"""Beam search with swaps, for sizes at which there are too many subsets to try."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from simmap.search._objective import Objective
from simmap.search._ranking import Ranking
from simmap.search._scanner import Scanner

# One feature says little (under cosine, only its sign counts), so the first level is kept wide.
FIRST_WIDENING, FIRST_WIDTH = 20, 2000


def beam_search(
    objective: Objective, size: int, width: int, n_threads: int | None
) -> Iterator[Ranking]:
    """Yield the beam after each step: one feature more, and at the full size, a round of swaps.

    It ends when no swap of one feature in any member of the beam gives a subset that belongs in it.
    """
    include = set(objective.include)
    beam = np.array([sorted(include)], dtype=np.intp)
    if size == len(include):
        yield Ranking(beam, objective.errors(beam))
        return
    for level in range(len(include) + 1, size + 1):
        is_first = level == len(include) + 1
        top = (
            max(width, min(FIRST_WIDENING * width, FIRST_WIDTH))
            if is_first and level < size
            else width
        )
        scanner = Scanner(objective, level, top=top, n_threads=n_threads)
        scanner.extend(beam)
        yield (ranking := scanner.ranking())
        beam = ranking.subsets

    tried: set[tuple[int, ...]] = set()
    while untried := _without_one(ranking, include) - tried:
        tried |= untried
        scanner.extend(np.array(sorted(untried), dtype=np.intp))
        yield (ranking := scanner.ranking())


def _without_one(ranking: Ranking, include: set[int]) -> set[tuple[int, ...]]:
    return {
        rest
        for subset in ranking.subsets.tolist()
        for rest in combinations(subset, len(subset) - 1)
        if include.issubset(rest)
    }
