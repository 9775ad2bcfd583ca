"""The options that decide a search's answer, listed once for every call that takes them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import wraps
from inspect import Parameter, signature
from typing import Any, Self, TypeVar, cast

import numpy as np

from simmap._core.errors import InputError, check_choice, check_count
from simmap._core.features import Features
from simmap._core.metrics import resolve_scale
from simmap.search._objective import Objective
from simmap.targets import ClassTarget, Target

METHODS = ("auto", "exact", "beam")
BEAM_WIDTH, MAX_BEAM_WIDTH = 100, 100_000

Columns = str | int | Iterable[str | int]
Call = TypeVar("Call", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """As `search_subsets` describes them, with "auto" left open."""

    metric: str = "cosine"
    loss: str = "auto"
    scale: str = "auto"
    orient: bool = True
    balance: bool | None = None
    far: float | None = None
    paper: bool = False
    top: int = 10
    include: tuple[int, ...] = ()
    method: str = "auto"
    beam_width: int = BEAM_WIDTH

    def __post_init__(self) -> None:
        check_count("top", self.top)
        check_choice("method", self.method, METHODS)
        check_count("beam_width", self.beam_width, high=MAX_BEAM_WIDTH)

    @classmethod
    def of(cls, names: tuple[str, ...], *, include: Columns = (), **options: Any) -> Self:
        return cls(include=_positions(include, names), **options)

    def as_of_0_1(self, target: Target) -> Self:
        """With the defaults of simmap 0.1, under which its checkpoints go on."""
        is_absolute = self.loss == "auto" and isinstance(target, ClassTarget)
        return replace(self, loss="absolute" if is_absolute else self.loss, orient=False)

    def objective(self, features: Features, target: Target) -> Objective:
        return Objective.build(
            features,
            target,
            metric=self.metric,
            loss="absolute" if self.paper and self.loss == "auto" else self.loss,
            scale=resolve_scale(self.scale, self.metric, paper=True) if self.paper else self.scale,
            orient=self.orient,
            balance=not self.paper if self.balance is None else self.balance,
            far=self.far,
            include=self.include,
        )


def takes_search_options(*left_out: str) -> Callable[[Call], Call]:
    """Spell out a call's `**options` in its signature, and refuse any other in the call's name."""

    def decorate(call: Call) -> Call:
        *own, _ = (before := signature(call)).parameters.values()
        added = [
            Parameter(each.name, Parameter.KEYWORD_ONLY, default=each.default, annotation=each.type)
            for each in fields(SearchOptions)
            if each.name not in left_out
        ]
        spelled_out = before.replace(parameters=own + added)

        @wraps(call)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name in keywords.keys() - spelled_out.parameters.keys():
                raise TypeError(f"{call.__name__}() got an unexpected keyword argument {name!r}")
            return call(*arguments, **keywords)

        checked.__signature__ = spelled_out  # type: ignore[attr-defined]
        return cast(Call, checked)

    return decorate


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
