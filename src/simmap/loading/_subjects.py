"""Which rows of a table belong to one subject, so that no test counts them as independent."""

import re
from typing import NamedTuple

import pandas as pd

from simmap._core.errors import InputError
from simmap._core.notes import DesignWarning, Note, option
from simmap._core.results import Settings
from simmap._core.wording import quoted
from simmap.io._columns import holds_numbers, words_of
from simmap.loading._id_parts import FEWEST_NAMES, IdParts
from simmap.loading._people import PERSON, named_role
from simmap.loading._roles import Columns, is_named_as_id
from simmap.loading._tables import SOURCE_COLUMN, as_category, spelled

# An id of one of these is shared by many people.
_NOT_PEOPLE = {"task", "item", "word", "vowel", "stimulus", "prompt", "sentence", "text"}
_NOT_PEOPLE |= {"group", "class", "label", "condition", "study", "diagnosis", "category", "type"}
# So many ids, spread over the table, show whether all are worth taking apart.
FIRST_LOOK = 2000


class Grouping(NamedTuple):
    subjects: pd.Series | None
    notes: tuple[Note, ...] = ()
    untestable: Note | None = None
    pattern: str | None = None
    """A `subject_pattern` that finds the same subjects, and so those of new rows."""


def find_subjects(
    frame: pd.DataFrame,
    columns: Columns,
    label: pd.Series | None,
    options: Settings,
    *,
    ordered: bool,
) -> Grouping:
    """The subjects that the user named or, if that groups no rows, those that the ids show."""
    named = (matched(frame[name], options.subject_pattern) for name in columns.named["subjects"])
    given = next(named, Grouping(None))
    if given.subjects is not None and not given.subjects.is_unique:
        return given
    if options.independent_rows or options.subject_pattern or (ordered and label is None):
        return given
    ids = [frame[name] for name in columns.ids if name not in columns.named["adjust"]]
    ids = [_filled(each) for each in ids if _may_name_people(each, label)]
    people = [each for each in ids if named_role(str(each.name)) == PERSON]
    if repeating := [each for each in people or ids if not each.is_unique]:
        column = min(repeating, key=lambda each: (n_changing(each, label) > 0, each.nunique()))
        # File names repeat in a table of frames, and may still hold the speaker.
        coarser = None if people or label is None else _by_parts(column, label, options)
        seen = f"Column {quoted(column.name)} repeats, so its {column.nunique():,} values"
        sure = is_named_as_id(str(column.name))
        return coarser or _taken(column, label, options, f"{seen} count as subjects", sure=sure)
    texts = (each for each in people or ids if not holds_numbers(each))
    return next(filter(None, (_by_parts(each, label, options) for each in texts)), given)


def matched(ids: pd.Series, pattern: str | None) -> Grouping:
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


def _may_name_people(column: pd.Series, label: pd.Series | None) -> bool:
    if (name := str(column.name)) == SOURCE_COLUMN:
        return label is None
    is_shared = named_role(name) not in (None, PERSON) or _NOT_PEOPLE.intersection(words_of(name))
    if column.is_unique or named_role(name) == PERSON or name.casefold() == "id":
        return True
    # A code with a few values that are the classes, or cut across them, is of a group or a room.
    if label is not None and (n_values := column.nunique()) < FEWEST_NAMES:
        return not (is_shared or n_changing(column, label) or n_values == label.nunique())
    return not is_shared


def _filled(ids: pd.Series) -> pd.Series:
    """A row without an id is nobody else's."""
    if not ids.hasnans:
        return ids
    cells = [text or f"row {at}" for at, text in enumerate(spelled(ids))]
    return pd.Series(cells, ids.index, name=ids.name)


def n_changing(subjects: pd.Series, label: pd.Series | None) -> int:
    """How many subjects have more than one label."""
    return 0 if label is None else int((label.groupby(subjects.to_numpy()).nunique() > 1).sum())


def each_apart(ids: pd.Series, groups: pd.Series) -> pd.Series:
    """Subjects for ids that stand for another person in each group."""
    return (as_category(ids) + ", " + as_category(groups)).rename(str(ids.name))


def _otherwise() -> str:
    return (
        f"If that is wrong, pass {option('subjects', 'COL')} or {option('independent_rows', True)}."
    )


def _taken(
    subjects: pd.Series, label: pd.Series | None, options: Settings, seen: str, *, sure: bool
) -> Grouping:
    n_mixed = n_changing(subjects, label)
    if label is not None and n_mixed:
        sure, name = False, quoted(label.name)
        if 2 * n_mixed >= subjects.nunique():
            seen += f", and {name} changes within them"
        elif options.classes is None:
            return _undecided(subjects, f"{seen}, but {name} changes in only {n_mixed:,}")
        else:
            # More likely two people under one id than a study of change.
            seen += f"; {n_mixed:,} with several values of {name} count once for each"
            subjects = each_apart(subjects, label)
    return Grouping(subjects, (Note(f"{seen}. {_otherwise()}", None if sure else DesignWarning),))


def _undecided(subjects: pd.Series, seen: str, pattern: str | None = None) -> Grouping:
    naming = option("subjects", subjects.name)
    naming += f" with {option('subject_pattern', pattern)}" if pattern else ""
    advice = f"Pass {naming}, or {option('independent_rows', True)} if those are not subjects."
    return Grouping(None, untestable=Note(f"{seen}. {advice}", DesignWarning))


def _by_parts(ids: pd.Series, label: pd.Series | None, options: Settings) -> Grouping | None:
    # Drawn, since at an even step serial numbers end in five digits only, as takes do.
    if not IdParts(spelled(ids.sample(min(len(ids), FIRST_LOOK), random_state=0))).may_group():
        return None
    parts, groups = IdParts(spelled(ids)), None
    if label is not None:
        groups = parts.keeping(pd.factorize(label)[0], are_classes=options.classes is not None)
    keeps_label = groups is not None
    if groups is None and (not ids.is_unique or (groups := parts.leading()) is None):
        return None
    subjects = pd.Series(parts.names(groups), ids.index, name=ids.name)
    n_subjects = subjects.nunique()
    if n_subjects >= ids.nunique():
        return None
    example = quoted(subjects[subjects.duplicated().to_numpy()].iloc[0])
    seen = (
        f"{quoted(ids.name)} seems to name the rows of {n_subjects:,} subjects, such as {example}"
    )
    if not keeps_label:
        # A few large groups may as well be classes, sites or tasks.
        if label is not None and not n_changing(subjects, label):
            return None
        if n_subjects**2 < len(ids):
            doubt = _undecided(subjects, seen, _pattern_for(subjects, ids))
            has_target = label is not None or options.matrix is not None
            return (
                doubt
                if has_target
                else doubt._replace(notes=tuple(filter(None, [doubt.untestable])))
            )
    found = _taken(subjects, label, options, f"{seen}, so they are kept together", sure=False)
    if not keeps_label and found.subjects is subjects:
        pattern = _pattern_for(subjects, ids)
        matches = (re.search(pattern, each) for each in spelled(ids))
        if [match and match[0] for match in matches] == subjects.tolist():
            return found._replace(pattern=pattern)
    return found


def _pattern_for(subjects: pd.Series, ids: pd.Series) -> str:
    """A regular expression that finds names like the first subject's."""
    name = str(subjects.iloc[0])
    shape = re.sub(r"\d+|[^\W\d_]+", lambda run: "\0" if run[0].isdecimal() else "\1", name)
    pattern = re.escape(shape).replace("\0", "[0-9]+").replace("\1", r"[^\W\d_]+")
    return f"^{pattern}" if str(ids.iloc[0]).startswith(name) else pattern
