"""A search that is checked and ready to run, on these rows and labels or on others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from simmap._core.errors import InputError, check_choice, check_count
from simmap._core.features import Features, TableLike
from simmap._core.labels import read_only
from simmap.search._beam import beam_search
from simmap.search._objective import Objective
from simmap.search._ranking import Ranking
from simmap.search._result import SearchResult, SearchSettings
from simmap.search._scanner import MOST_SUBSETS, Scanner
from simmap.search._shuffled import best_errors, shares_shuffles
from simmap.targets import Target

METHODS = ("exact", "beam")
BEAM_WIDTH = 100
MAX_BEAM_WIDTH = 100_000

Columns = str | int | Iterable[str | int]


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """The options of `search_subsets` that decide its answer, with "auto" left open."""

    metric: str = "cosine"
    loss: str = "auto"
    scale: str = "auto"
    orient: bool = True
    balance: bool = True
    far: float | None = None
    top: int = 10
    include: tuple[int, ...] = ()
    method: str = "exact"
    beam_width: int = BEAM_WIDTH

    def __post_init__(self) -> None:
        check_count("top", self.top)
        check_choice("method", self.method, METHODS)
        check_count("beam_width", self.beam_width, high=MAX_BEAM_WIDTH)


@dataclass(frozen=True, eq=False)
class Search:
    """Everything that decides a search's answer. It can be pickled."""

    objective: Objective
    size: int
    count: int
    """How many subsets there are."""
    options: SearchOptions

    @classmethod
    def prepare(
        cls, X: TableLike, target: Target, size: int, *, include: Columns = (), **options: Any
    ) -> Self:
        features = Features.from_table(X)
        given = SearchOptions(include=_positions(include, features.names), **options)
        return cls._built(features, target, check_count("size", size), given)

    @classmethod
    def _built(cls, features: Features, target: Target, size: int, options: SearchOptions) -> Self:
        objective = Objective.build(
            features,
            target,
            metric=options.metric,
            loss=options.loss,
            scale=options.scale,
            orient=options.orient,
            balance=options.balance,
            far=options.far,
            include=options.include,
        )
        return cls(objective, size, objective.count(size), options)

    def on_rows(self, rows: NDArray[np.intp]) -> Self:
        """The same search, knowing nothing of the other rows: not even their scale."""
        if len(rows) < 3:
            raise InputError("Fewer than three rows say nothing about which features are best.")
        features, target = self.features.take_rows(rows), self.target.take(rows)
        return self._built(features, target, self.size, self.options)

    def on_columns(self, free: Iterable[int]) -> Self:
        """The same search among only these columns and the included ones."""
        include = self.options.include
        options = replace(self.options, include=tuple(range(len(include))))
        features = self.features.take_columns([*include, *free])
        return self._built(features, self.target, self.size, options)

    @property
    def features(self) -> Features:
        """Unscaled, since a search of other rows or labels scales them anew."""
        return self.objective.original

    @property
    def target(self) -> Target:
        return self.objective.target

    @property
    def is_exact(self) -> bool:
        return self.options.method == "exact"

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

    def scanner(self, n_threads: int | None) -> Scanner:
        return Scanner(self.objective, self.size, top=self.options.top, n_threads=n_threads)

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
            method=self.options.method,
            beam_width=None if self.is_exact else self.beam_width,
        )

    def best(self, n_threads: int | None) -> Ranking:
        """The best subset alone, in one go: for the many reruns of a statistical test."""
        scanner = Scanner(self.objective, self.size, top=1, n_threads=n_threads)
        if self.is_exact:
            scanner.scan(0, self.count)
        else:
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

    def result(self, ranking: Ranking, *, complete: bool) -> SearchResult:
        return SearchResult(
            subsets=read_only(ranking.subsets),
            errors=read_only(ranking.errors),
            constant_error=float(self.objective.constant_error),
            n_subsets=self.count,
            complete=complete,
            settings=self.settings,
            target=self.target,
            feature_names=self.features.names,
            constant_columns=tuple(map(int, self.objective.constant_columns)),
            turned_columns=tuple(np.flatnonzero(self.objective.turned).tolist()),
            listed_features=self.features.take_columns(sorted(set(ranking.subsets.flat))),
        )


def _positions(include: Columns, names: tuple[str, ...]) -> tuple[int, ...]:
    positions = set()
    for column in [include] if isinstance(include, str | int | np.integer) else include:
        if not isinstance(column, str):
            positions.add(check_count("A position in include", column, 0, len(names) - 1))
        elif names.count(column) == 1:
            positions.add(names.index(column))
        else:
            how_many = "several columns" if column in names else "no column"
            raise InputError(f"Cannot include {column!r}: X has {how_many} of that name.")
    return tuple(sorted(positions))
