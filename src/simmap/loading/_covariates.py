"""The columns that describe people: covariates, strata, and groups behind a score."""

from collections.abc import Collection, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from simmap._core.errors import InputError
from simmap._core.notes import DesignWarning, Note, option
from simmap._core.wording import listed, quoted
from simmap.io._columns import holds_numbers, is_whole
from simmap.loading._people import (
    AGE,
    BACKGROUND,
    BUILD,
    ELAPSED,
    SEX,
    SITE,
    TRAIT,
    named_role,
    role_of,
)
from simmap.loading._tables import as_category

# A group is worth a warning if it holds this share of the rows, and leaves as many.
SMALLEST_GROUP, FEWEST_IN_GROUP = 0.15, 5
# Up to this many whole numbers are taken for codes. As categories they cost little if they are not.
MOST_GROUPS = 8


def described(frame: pd.DataFrame, text: Collection[str] = ()) -> pd.DataFrame:
    """Numbers as floats, and categories as text, even those that are coded by numbers."""
    columns = {
        name: each.to_numpy(np.float64)
        if name not in text and _is_quantity(each)
        else as_category(each).array
        for name, each in frame.items()
    }
    return pd.DataFrame(columns, index=frame.index)


def _is_quantity(column: pd.Series) -> bool:
    if not holds_numbers(column) or (role := role_of(column)) in (SEX, SITE, TRAIT):
        return False
    return role in (AGE, BUILD, ELAPSED) or not is_whole(column) or column.nunique() > MOST_GROUPS


def _is_too_fine(column: pd.Series) -> bool:
    """Whether most rows of a described column are alone in their category."""
    return not holds_numbers(column) and 2 * (column.value_counts() == 1).sum() > len(column)


def background(others: pd.DataFrame) -> pd.DataFrame:
    """The columns whose names say that they describe people, if they can be compared."""
    named = [name for name in others.columns if named_role(name) in BACKGROUND]
    frame = described(others[[name for name in named if role_of(others[name])]])
    return frame[[n for n, each in frame.items() if each.nunique() > 1 and not _is_too_fine(each)]]


def covariate_notes(covariates: pd.DataFrame) -> list[Note]:
    kinds = []
    for name, column in covariates.items():
        if _is_too_fine(column):
            raise InputError(
                f"{quoted(name)} in {option('adjust')} has {column.nunique():,} categories in "
                f"{len(column):,} rows, so nothing would be left. Leave it out, or make it numbers."
            )
        kind = "a number" if holds_numbers(column) else f"{column.nunique():,} categories"
        kinds.append(f"{quoted(name)} ({kind})")
    return [Note(f"Covariates: {listed(kinds, 30)}.")] if kinds else []


def combined(columns: Sequence[pd.Series]) -> pd.Series | None:
    """One label for each combination of the columns' values."""
    if len(columns) < 2:
        return next(iter(columns), None)
    texts = map(as_category, columns)
    name = ", ".join(str(column.name) for column in columns)
    return reduce(lambda left, right: left + ", " + right, texts).rename(name)


def check_strata(
    columns: Sequence[pd.Series], label: pd.Series | None, subjects: pd.Series | None
) -> None:
    """Refuse strata so fine that most labels could not move. Matched pairs are fine."""
    if (strata := combined(columns)) is None:
        return
    units = pd.Series(range(len(strata))) if subjects is None else subjects
    moving = units if label is None else label
    can_move = moving.groupby(strata.to_numpy()).transform("nunique") > 1
    if 4 * strata.nunique() > units.nunique() and 2 * can_move.sum() < len(strata):
        numbers = [each.name for each in columns if _is_quantity(each)]
        names = ",".join(map(str, numbers or [each.name for each in columns]))
        raise InputError(
            f"{quoted(strata.name)} makes {strata.nunique():,} strata of {len(strata):,} rows, so "
            f"most labels could not be shuffled. Pass {option('adjust', names)} instead."
        )


def split_score_warnings(scores: pd.Series, others: pd.DataFrame) -> list[Note]:
    """A score that one group has at its floor or ceiling tells groups apart, not degrees."""
    if not holds_numbers(scores) or scores.nunique() < 3:
        return []
    name, values = str(scores.name), scores.to_numpy(np.float64)

    def warning(fact: str, condition: str) -> list[Note]:
        advice = f"For degrees among the rest, pass {option('where', condition)}."
        text = f"{quoted(name)} {fact}, so it splits the groups, and a match may show only that."
        return [Note(f"{text} {advice}", DesignWarning)]

    def is_large(inside: np.ndarray) -> bool:
        return bool(
            inside.sum() >= FEWEST_IN_GROUP
            and SMALLEST_GROUP <= inside.mean() <= 1 - SMALLEST_GROUP
        )

    for group, column in others.items():
        for level in column.dropna().unique() if column.nunique() <= MOST_GROUPS else ():
            inside = (column == level).fillna(False).to_numpy(bool)
            if not is_large(inside):
                continue
            own, rest = values[inside], values[~inside]
            low, high = np.quantile(own, [0.05, 0.95])
            is_apart = max(np.mean(rest > high), np.mean(rest < low)) >= 0.8
            if is_apart and high - low <= rest.std() / 2:
                span = f"{low:g}" if low == high else f"{low:.3g} to {high:.3g}"
                [text] = as_category(pd.Series([level]))
                return warning(f"is {span} where {group} is {text}", f'{group} != "{text}"')
    for end, sign in (values.min(), ">"), (values.max(), "<"):
        if scores.nunique() > MOST_GROUPS and is_large(values == end):
            counts = scores.value_counts()
            if counts.iloc[0] > 3 * counts.iloc[1] and np.mean(values == end) >= 0.25:
                share = f"is {end:g} in {np.mean(values == end):.0%} of the rows"
                return warning(share, f"{name} {sign} {end:.10g}")
    return []
