"""Which rows of a table belong to one subject, so that no test counts them as independent."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from simmap._core.errors import InputError
from simmap._core.notes import DesignWarning, Note, option
from simmap._core.results import Settings
from simmap.targets import ClassTarget, LabelledTarget, Target

# Ids such as S01_1, S01_2 hint at subjects only if there are this many stems, unlike PD_1, HC_1.
FEWEST_STEMS = 5
NUMBERED_ID = r"^(.+)[-_. ]\d+(?:\.\w+)?$"


class Grouping(NamedTuple):
    subjects: pd.Series | None
    notes: tuple[Note, ...] = ()
    untestable: Note | None = None


def find_subjects(
    named: Sequence[pd.Series],
    ids: Sequence[pd.Series],
    target: Target | None,
    options: Settings,
    *,
    ordered: bool,
) -> Grouping:
    """The subjects that the user named or, if that groups no rows, those that the ids show."""
    given = _matched(named[0], options.subject_pattern) if named else Grouping(None)
    groups_rows = given.subjects is not None and not given.subjects.is_unique
    if groups_rows or options.independent_rows or (target is None and (ordered or named)):
        return given
    otherwise = f"{option('independent_rows', True)} if those are not subjects."
    for column in (each for each in ids if not each.is_unique):
        seen = f"Column {column.name!r} repeats ({column.nunique():,} values)"
        if target is None:
            return Grouping(column, (Note(f"{seen}, so it gives the subjects. Pass {otherwise}"),))
        advice = f"Pass {option('subjects', column.name)}, or {otherwise}"
        return given._replace(untestable=Note(f"{seen}. {advice}", DesignWarning))
    return next(filter(None, (_by_stems(column, target, otherwise) for column in ids)), given)


def _matched(ids: pd.Series, pattern: str | None) -> Grouping:
    if pattern is None:
        return Grouping(ids)
    keyword = option("subject_pattern")
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"{keyword} is not a regular expression: {error}.") from None

    def part(value: object) -> str:
        if not (match := compiled.search(str(value))):
            raise InputError(f"{keyword} matches nothing in {value!r} of {ids.name!r}.")
        return match[min(compiled.groups, 1)]

    subjects = ids.map(part)
    note = Note(f"{keyword} finds {subjects.nunique():,} subjects in {ids.name!r}.")
    return Grouping(subjects, (note,))


def _by_stems(ids: pd.Series, target: Target | None, otherwise: str) -> Grouping | None:
    if ids.dtype.kind != "O":
        return None
    stems = ids.astype(str).str.extract(NUMBERED_ID, expand=False).fillna(ids.astype(str))
    if not FEWEST_STEMS <= (n_stems := stems.nunique()) < len(stems):
        return None
    example = stems[stems.duplicated().to_numpy()].iloc[0]
    seen = f"{ids.name!r} seems to number the rows of {n_stems:,} subjects, such as {example!r}"
    if (
        not isinstance(target, LabelledTarget)
        or len(set(zip(stems, target.labels.codes, strict=True))) > n_stems
    ):
        naming = f"{option('subjects', ids.name)} {option('subject_pattern', '(.+)[-_. ][0-9]')}"
        doubt = Note(f"{seen}. Pass {naming}, or {otherwise}", DesignWarning)
        return Grouping(None, (doubt,)) if target is None else Grouping(None, untestable=doubt)
    if isinstance(target, ClassTarget) and n_stems == len(target.labels.levels):
        return None
    # Keeping independent rows together costs only power, so a wrong guess does little harm.
    doubt = Note(f"{seen}, so tests keep each one's rows together. Pass {otherwise}", DesignWarning)
    return Grouping(stems, (doubt,))
