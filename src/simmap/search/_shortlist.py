"""A quick stand-in for a search, for tests that could not afford to repeat the search itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from simmap._core.features import Features, winsor_share
from simmap.search._directions import strengths
from simmap.search._plan import Search
from simmap.search._short_searches import can_search_each
from simmap.search._shuffled import best_errors
from simmap.targets import LabelledTarget, Target

LONGEST_SHORTLIST = 100
MOST_REMEMBERED = 20_000


@dataclass(frozen=True, eq=False)
class SingleFeatures:
    """Ranks the features by how well each follows a target alone. Searches share one."""

    standardised: NDArray[np.float64]
    _remembered: dict[int, NDArray[np.intp]] = field(default_factory=dict)

    @classmethod
    def of(cls, features: Features) -> Self:
        return cls(features.winsorized(winsor_share(features.n_samples)).scaled("standard").values)

    def best(self, target: Target) -> NDArray[np.intp]:
        key = hash(target.labels.codes.tobytes()) if isinstance(target, LabelledTarget) else None
        if key in self._remembered:
            return self._remembered[key]
        scores = strengths(self.standardised, target).round(12)
        scores[~self.standardised.any(axis=0)] = -np.inf
        best = np.argsort(-scores, kind="stable")[:LONGEST_SHORTLIST].copy()
        if key is not None and len(self._remembered) < MOST_REMEMBERED:
            self._remembered[key] = best
        return best


@dataclass(frozen=True, eq=False)
class Shortlisted:
    """An exact search among the `length` features that do best alone, chosen anew for each target.

    A test that treats the true labels as it does the shuffles is valid whatever search it repeats.
    """

    search: Search
    singles: SingleFeatures
    length: int

    def best_errors(
        self, targets: list[Target], n_threads: int | None, thresholds: Sequence[float] = ()
    ) -> list[float]:
        objective, size, errors = self.search.objective, self.search.size, []
        shortlists = [self.singles.best(target)[: self.length] for target in targets]
        if can_search_each(objective):
            return best_errors(objective, size, targets, thresholds, n_threads, shortlists).tolist()
        for target, shortlist in zip(targets, shortlists, strict=True):
            narrow = objective.on_columns(np.union1d(shortlist, objective.include).astype(np.intp))
            errors += best_errors(narrow, size, [target], thresholds, n_threads).tolist()
        return errors
