"""The keywords of `load_dataset`, checked and in one form each."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from simmap._core.errors import InputError, OptionError, check_choice, check_count
from simmap._core.notes import option
from simmap._core.results import Settings

Names = str | Iterable[str] | None

CHOICES = {
    "missing": ("error", "drop-rows", "drop-columns", "median"),
    "decimal": (".", ","),
    "per_subject": ("mean",),
}
_ONE_NAME = ("classes", "graded", "subjects", "id")
_LISTS = (
    *("adjust", "strata", "sort", "features", "exclude", "allow_text"),
    *("meta_sheet", "where", "pool", "missing_code"),
)
_NEEDS = {"shape": "graded", "subject_pattern": "subjects", "pool": "classes"}
_RIVALS = (
    ("classes", "graded", "matrix"),
    ("subjects", "independent_rows"),
    ("per_subject", "independent_rows"),
    ("join", "by_position"),
)


def checked(keywords: Mapping[str, Any]) -> Settings:
    """Any of the keywords, with each list as a tuple."""
    options = dict(keywords)
    for name, value in keywords.items():
        if name in ("pool", "missing_code") and isinstance(value, Mapping):
            rules = ((key, ",".join(map(str, as_tuple(each)))) for key, each in value.items())
            options[name] = tuple(f"{key}={members}" for key, members in rules)
        elif name in _LISTS:
            options[name] = as_tuple(value)
        elif name in ("source", "meta"):
            is_one = hasattr(value, "shape") or isinstance(value, Mapping)
            options[name] = (value,) if is_one else as_tuple(value)
        elif value is None:
            continue
        elif name in _ONE_NAME:
            if not isinstance(value, str | int):
                raise InputError(
                    f"{option(name)} takes a column's name. Add the values to the table, or pass "
                    f"them as {option('meta')} with {option('by_position', True)}."
                )
            options[name] = str(value)
        elif name.endswith("header_row"):
            check_count(option(name), value, low=0)
        elif name in CHOICES:
            check_choice(option(name), value, CHOICES[name])
    given = {name for name, value in options.items() if _is_given(value)}
    for name, needed in _NEEDS.items():
        if name in given and needed not in given:
            raise OptionError(f"{option(name)} goes with {option(needed)}.")
    for rivals in _RIVALS:
        if len(both := [option(name) for name in rivals if name in given]) > 1:
            raise OptionError(f"Give {both[0]} or {both[1]}, not both.")
    return Settings(**options)


def _is_given(value: Any) -> bool:
    return bool(value) if isinstance(value, bool | tuple) else value is not None


def as_tuple(value: Any) -> tuple[Any, ...]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(value)
    return () if value is None else (value,)


def plain(value: Any) -> Any:
    """A keyword's value as JSON holds it. Of a frame or an array, only its kind is kept."""
    if isinstance(value, tuple):
        return [plain(each) for each in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if getattr(value, "shape", None) == ():
        return value.item()
    return value if isinstance(value, str | int | float | None) else f"<{type(value).__name__}>"
