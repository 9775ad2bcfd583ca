"""A search that is checked and ready to run, on these rows and labels or on others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from simmap._core.errors import InputError, check_count
from simmap._core.features import Features, TableLike
from simmap._core.labels import read_only
from simmap.search._beam import beam_search
from simmap.search._objective import Objective
from simmap.search._ranking import Ranking
from simmap.search._result import SearchResult, SearchSettings
from simmap.search._scanner import MOST_SUBSETS, Order, Scanner
from simmap.search._search_options import SearchOptions
from simmap.search._shuffled import best_errors, shares_shuffles
from simmap.targets import Target


@dataclass(frozen=True, eq=False)
class Search:
    """Everything that decides a search's answer. It can be pickled."""

    objective: Objective
    size: int
    count: int
    """How many subsets there are."""
    options: SearchOptions

    @classmethod
    def prepare(cls, X: TableLike, target: Target, size: int, **options: Any) -> Self:
        features = Features.from_table(X)
        return cls.built(features, target, size, SearchOptions.of(features.names, **options))

    @classmethod
    def built(cls, features: Features, target: Target, size: int, options: SearchOptions) -> Self:
        size = check_count("size", size)
        objective = options.objective(features, target)
        return cls(objective, size, objective.count(size), options)

    def of_size(self, size: int, **changes: Any) -> Self:
        """Another search of the same objective, which is costly to build."""
        options = replace(self.options, **changes)
        return replace(self, size=size, count=self.objective.count(size), options=options)

    def on_rows(self, rows: NDArray[np.intp]) -> "Search":
        """The same search, knowing nothing of the other rows: not even their scale."""
        return rebuilt([self], self.features.take_rows(rows), self.target.take(rows))[0]

    def on_columns(self, free: Iterable[int]) -> Self:
        """The same search among only these columns and the included ones."""
        include = self.options.include
        options = replace(self.options, include=tuple(range(len(include))))
        features = self.features.take_columns([*include, *free])
        return self.built(features, self.target, self.size, options)

    @property
    def features(self) -> Features:
        """Unscaled, since a search of other rows or labels scales them anew."""
        return self.objective.original

    @property
    def target(self) -> Target:
        return self.objective.target

    @property
    def is_exact(self) -> bool:
        return self.options.method != "beam"

    @property
    def beam_width(self) -> int:
        """A beam is never narrower than the list that it must fill."""
        return int(max(self.options.beam_width, self.options.top))

    @property
    def label(self) -> str:
        return f"{self.objective.metric}, size {self.size}"

    @property
    def is_countless(self) -> bool:
        """Whether it is exact, yet has more subsets than the kernels can number."""
        return self.is_exact and self.count > MOST_SUBSETS

    @property
    def shares_shuffles(self) -> bool:
        return self.is_exact and shares_shuffles(self.objective)

    def scanner(
        self, n_threads: int | None, order: Order | None = None, beside: Scanner | None = None
    ) -> Scanner:
        top = self.options.top
        return Scanner(
            self.objective, self.size, top=top, n_threads=n_threads, order=order, beside=beside
        )

    @property
    def settings(self) -> SearchSettings:
        objective = self.objective
        return SearchSettings(
            size=self.size,
            metric=objective.metric,
            loss=objective.loss,
            scale=objective.scale,
            n_winsorized=int(objective.n_winsorized),
            orient=objective.orients,
            balance=bool(objective.balance),
            far=float(objective.far),
            include=tuple(map(int, objective.include)),
            top=int(self.options.top),
            method="exact" if self.is_exact else "beam",
            beam_width=None if self.is_exact else self.beam_width,
        )

    def best(self, n_threads: int | None) -> Ranking:
        """The best subset alone, in one go: for the many reruns of a statistical test."""
        if self.is_exact:
            scanner = Scanner.for_whole_search(
                self.objective, self.size, top=1, n_threads=n_threads
            )
            scanner.scan(0, self.count)
        else:
            scanner = Scanner(self.objective, self.size, top=1, n_threads=n_threads)
            *_, last = beam_search(self.objective, self.size, self.beam_width, n_threads)
            scanner.offer(last)
        return scanner.ranking()

    def best_errors(
        self, shuffled: list[Target], n_threads: int | None, thresholds: Sequence[float] = ()
    ) -> list[float]:
        """For each shuffle of the target, its best error, as far as the thresholds can tell."""
        if self.is_exact:
            return best_errors(self.objective, self.size, shuffled, thresholds, n_threads).tolist()
        searches = (replace(self, objective=self.objective.for_target(each)) for each in shuffled)
        return [float(search.best(n_threads).errors[0]) for search in searches]

    def result(self, ranking: Ranking, *, complete: bool, n_ruled_out: int = 0) -> SearchResult:
        return SearchResult(
            subsets=read_only(ranking.subsets),
            errors=read_only(ranking.errors),
            constant_error=float(self.objective.constant_error),
            n_subsets=self.count,
            n_ruled_out=n_ruled_out,
            complete=complete,
            settings=self.settings,
            target=self.target,
            feature_names=self.features.names,
            constant_columns=tuple(map(int, self.objective.constant_columns)),
            turned_columns=tuple(np.flatnonzero(self.objective.turned).tolist()),
            listed_features=self.features.take_columns(sorted(set(ranking.subsets.flat))),
        )


def rebuilt(searches: Sequence[Search], features: Features, target: Target) -> list[Search]:
    """The same searches of other rows. Those that shared an objective still do."""
    if len(target) < 3:
        raise InputError("Fewer than three rows say nothing about which features are best.")
    first: dict[int, Search] = {}
    for search in searches:
        if id(search.objective) not in first:
            first[id(search.objective)] = Search.built(
                features, target, search.size, search.options
            )
    return [first[id(each.objective)].of_size(each.size, **vars(each.options)) for each in searches]
