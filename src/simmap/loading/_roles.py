"""Which columns are features, which identify rows, and why the others are set aside."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.dates import time_order
from simmap._core.errors import InputError
from simmap._core.labels import Labels, read_only
from simmap._core.notes import Note, option
from simmap._core.results import Settings
from simmap._core.wording import listed, quoted
from simmap.io._columns import holds_numbers, is_id_name, is_untyped, is_whole, words_of
from simmap.io._table import ROW_NAMES, Table
from simmap.loading import _people as people
from simmap.loading._id_parts import ENDING
from simmap.loading._names import ColumnNames, loose

# The keywords whose columns are never features.
_LABELS = ("classes", "graded", "subjects", "strata", "adjust", "sort")
_ROLES = {"adjust": "covariate", "strata": "strata", "subjects": "subject"}
# Fewer rows than these could show such a pattern by chance.
FEWEST_IN_ORDER, FEWEST_SHUFFLED, FEWEST_WITH_GAPS, FEWEST_SUBJECTS = 5, 10, 30, 8
# A narrower table is more likely to be coordinates than to begin with an id.
FEWEST_COLUMNS_WITH_ID = 4
_ROWS_FOR_FRACTIONS = 20
# Under such a name, large numbers are a spreadsheet's day counts, or dates like 20240131.
_DATE_WORD = re.compile(r"dates?|\w*datum|fecha|data|dato|dob|\w+date|timestamp|дата|\w*日期")
# Under these, only those that are day counts of the years 1970 to 2050.
_DAY_WORD = re.compile(r"day|when|on|visit|session|recorded|born|birth|onset|seen|tag|jour|dia")
_DAY_COUNTS = (25_569, 54_789)
_TIME_STAMPS = ("frametime", "start", "end", "starttime", "endtime")


def counts_rows(values: NDArray[np.float64]) -> bool:
    """Whether whole numbers count the rows, perhaps by group, or before a sort or a filter."""
    n_rows = len(values)
    if n_rows < FEWEST_IN_ORDER:
        return False
    in_order = np.mean(np.diff(values) == 1)
    if in_order == 1 or (in_order >= 0.9 and n_rows >= FEWEST_WITH_GAPS):
        return True
    widest = 2 * n_rows if n_rows >= FEWEST_WITH_GAPS else n_rows
    is_dense = n_rows >= FEWEST_SHUFFLED and n_rows - 1 <= np.ptp(values) < widest
    return bool(is_dense) and len(np.unique(values)) == n_rows


def counts_subjects(values: NDArray[np.float64]) -> bool:
    """Whether whole numbers only rise, or go 1, 1, 1, 2, 2, 2 or 101, 101, 102, 102."""
    steps = np.diff(values)
    if len(values) >= FEWEST_WITH_GAPS and (steps > 0).all():
        return True
    return steps.sum() >= FEWEST_SUBJECTS and values[0] % 100 in (0, 1) and set(steps) <= {0, 1}


def _numeric_id_kind(table: Table, name: str, column: pd.Series) -> str | None:
    if not holds_numbers(column) or not is_whole(column):
        return None
    if name != ROW_NAMES and (name == table.row_names or is_named_as_id(name)):
        return "id"
    values = column.to_numpy(np.float64)
    values = values[np.isfinite(values)]
    if name == table.row_names or counts_rows(values):
        return "row number"
    own = table.frame.columns[table.row_names is not None :]
    may_be_id = len(own) >= FEWEST_COLUMNS_WITH_ID and name == own[0]
    return "id" if may_be_id and counts_subjects(values) else None


def is_named_as_id(name: str) -> bool:
    return is_id_name(name) or people.named_role(name) == people.PERSON


def file_columns(table: Table) -> list[str]:
    """The text columns that hold file names, whatever they are called."""
    texts = table.frame.iloc[:5, [is_untyped(dtype) for dtype in table.frame.dtypes]]
    return [str(n) for n, cells in texts.items() if all(ENDING.search(str(c)) for c in cells)]


def id_columns(table: Table) -> list[str]:
    """The columns that identify samples or subjects, text before numbers."""
    text, numeric, files = [], [], file_columns(table)
    measured = _evident_measurements(table.frame.iloc[:_ROWS_FOR_FRACTIONS])
    for at, name in enumerate(table.names):
        is_first = at == (table.row_names is not None)
        is_named = name not in measured and (
            name in (table.row_names, *files) or is_named_as_id(name)
        )
        may_be = is_first or (name not in measured and people.named_role(name) == people.OCCASION)
        if not (may_be or is_named):
            continue
        column = table.frame[name]
        n_distinct = column.iloc[:: max(1, len(column) // 2000)].nunique()
        # A first column of text with many values names the rows, whatever it is called.
        has_many = n_distinct >= min(len(column), FEWEST_SUBJECTS) and name not in table.faults
        varies = n_distinct > 1 or len(column) == 1
        if varies and _numeric_id_kind(table, name, column) == "id":
            numeric.append(name)
        elif varies and not holds_numbers(column) and (is_named or has_many):
            text.append(name)
    return text + numeric


def row_labels(frame: pd.DataFrame, ids: Sequence[str]) -> pd.Index:
    """The first of the id columns if it has no gaps, and otherwise the file's row numbers."""
    if ids and not frame[ids[0]].hasnans:
        return pd.Index(frame[ids[0]].array)
    return frame.index


def checked_labels(column: pd.Series) -> Labels:
    """A complete column as `Labels`. Only its distinct values need the check of their spelling."""
    codes, levels = pd.factorize(column)
    distinct = Labels.from_values(pd.Series(levels), str(column.name))
    return replace(distinct, codes=read_only(distinct.codes[codes]), index=column.index)


def sort_key(column: pd.Series, *, as_text: bool) -> pd.Series:
    """A column to sort by. Text gets its order here, where a doubt can name the option to pass."""
    if not is_untyped(column.dtype):
        return column
    name, levels = str(column.name), sorted(column.unique())
    way_out = f"pass {option('allow_text', name)} to sort them as text"
    if not as_text and (order := time_order(levels, name, way_out)):
        levels = [levels[at] for at in order]
    return column.astype(pd.CategoricalDtype(levels, ordered=True))


def check_fault(table: Table, name: str, allowed: Collection[str], way_out: str = "") -> None:
    if name in table.faults and name not in allowed:
        raise InputError(f"{table.name}: {table.faults[name]} {way_out}".strip())


class Columns(NamedTuple):
    """The names of a table's columns, by what they are for."""

    named: dict[str, list[str]]
    """Those that each of the user's keywords names."""
    label: str | None
    labels: list[str]
    """All that are named, `label` first."""
    text: list[str]
    """Those that stay text, whatever they look like."""
    ids: list[str]
    features: list[str]
    personal: list[str]
    """Numbers that only their names keep from being features, such as an age."""
    notes: list[Note]


def assign_roles(table: Table, whole: Table, options: Settings, hint: str) -> Columns:
    """`table` holds the rows in use. Ids and counters show best in the `whole` table."""
    names = ColumnNames(table.names, table.name, hint=hint)
    named = {keyword: names.of_option(keyword, options[keyword]) for keyword in _LABELS}
    labels = list(dict.fromkeys(name for each in named.values() for name in each))
    label = next(iter(named["classes"] + named["graded"]), None)
    text = names.many(options.allow_text, "allow_text")
    for name in labels:
        allowed = text + named["subjects"] + named["strata"]
        check_fault(table, name, allowed, f"Or pass {option('allow_text', name)}.")
    if label in named["adjust"] + named["strata"]:
        raise InputError(f"{quoted(label)} is the label, so it cannot be a covariate or strata.")
    if label and options.missing == "drop-rows" and table.frame[label].hasnans:
        table = replace(table, frame=table.frame.dropna(subset=label))
    ids = names.of_option("id", options.id)
    roles = {name: _ROLES.get(keyword, "label") for keyword in named for name in named[keyword]}
    roles |= {label: "label"} if label else {}
    features, personal, notes = _choose_features(table, whole, options, names, roles, ids)
    taken = {*ids, label, *features}
    ids += [name for name in id_columns(whole) if name not in taken]
    return Columns(named, label, labels, text, ids, features, personal, notes)


def _choose_features(
    table: Table,
    whole: Table,
    options: Settings,
    names: ColumnNames,
    roles: dict[str, str],
    ids: Collection[str],
) -> tuple[list[str], list[str], list[Note]]:
    """The features in the table's order, the personal numbers, and notes on all set aside."""
    wanted = set(names.many(options.features, "features") or table.names)
    demanded = names.spelled_out(options.features)
    excluded = set(names.many(options.exclude, "exclude"))
    text = names.many(options.allow_text, "allow_text")
    not_wanted = f"not in {option('features')}"
    measured = _evident_measurements(table.frame)
    features: list[str] = []
    aside: dict[str, list[str]] = defaultdict(list)
    for name in table.names:
        reason: str | None
        if name in roles:
            reason = roles[name]
        elif name in ids:
            reason = "id"
        elif name in excluded:
            reason = "excluded"
        elif name not in wanted:
            reason = not_wanted
        elif name in table.label_columns and name not in demanded:
            reason = "metadata"
        elif name in measured and not _has_telling_name(table, name):
            reason = None
        elif name in table.faults and name not in demanded and _has_telling_name(table, name):
            reason = "text"
        else:
            check_fault(table, name, text, f"Or leave it out with {option('exclude', name)}.")
            reason = None if name in demanded else _reason_to_set_aside(table, whole, name)
            if reason is None and not holds_numbers(table.frame[name]):
                raise InputError(
                    f"{table.name}: {quoted(name)} in {option('features')} is not numbers."
                )
        (aside[reason] if reason else features).append(name)

    reasons = "; ".join(
        f"{listed(map(quoted, each), 5 if why in ('excluded', not_wanted) else 30)} ({why})"
        for why, each in aside.items()
    )
    if not features:
        raise InputError(
            f"{table.name}: no column is left to be a feature. Set aside: {reasons}. "
            f"To use one that holds numbers, name it in {option('features')}. "
            + " ".join(table.notes)
        )
    notes = [Note(f"Set aside: {reasons}.")] if aside else []
    # A score that the table is sorted by can look just like a counter.
    for name in (*aside.get("id", ()), *aside.get("row number", ())):
        if name not in ids and not is_named_as_id(name):
            way_in = option("features", f"*,{name}")
            notes.append(Note(f"If {quoted(name)} is a measurement, pass {way_in}."))
    if named := [name for role in people.NEVER_FEATURES[:-1] for name in aside.get(role, ())]:
        notes.append(_ways_back(named, options))
    return features, [name for name in named if holds_numbers(table.frame[name])], notes


def _ways_back(named: list[str], options: Settings) -> Note:
    ways = f"{option('features', ','.join(['*', *named]))} to count"
    if options.classes or options.graded or options.matrix is not None:
        covariates = [name for name in named if people.named_role(name) in people.BACKGROUND]
        adjust = option("adjust", ",".join([*map(str, options.adjust), *(covariates or named)]))
        ways = f"{adjust} to allow for such columns, or {ways}"
    subject = f"{listed(map(quoted, named), 30)} describe{'s' * (len(named) == 1)}"
    return Note(f"{subject} the person or the occasion. Pass {ways} them as features.")


def _evident_measurements(frame: pd.DataFrame) -> set[str]:
    """The gapless columns of fractions, found at once: a table may have thousands."""
    floats = frame.select_dtypes(np.float64)
    values = floats.to_numpy()
    head = values[:_ROWS_FOR_FRACTIONS]
    with np.errstate(all="ignore"):
        is_evident = (head > np.floor(head)).any(axis=0) & ~np.isnan(values.sum(axis=0))
        is_evident &= ~(head > _DAY_COUNTS[0]).all(axis=0)
    return set(floats.columns[is_evident].tolist())


def _has_telling_name(table: Table, name: str) -> bool:
    is_personal = people.named_role(name) in people.NEVER_FEATURES
    return name == table.row_names or is_personal or _is_time_stamp(table, name)


def _is_time_stamp(table: Table, name: str) -> bool:
    """openSMILE's frameTime, or the start and the end of a segment."""
    if len(name) > len("start_time") or (form := loose(name)) not in _TIME_STAMPS:
        return False
    other = form.replace("start", "end") if "start" in form else form.replace("end", "start")
    return other in map(loose, table.names)


def _holds_dates(column: pd.Series) -> bool:
    words = words_of(str(column.name))
    if not any(_DATE_WORD.fullmatch(word) or _DAY_WORD.fullmatch(word) for word in words):
        return False
    low, high = column.min(), column.max()
    if _DAY_COUNTS[0] <= low and high <= _DAY_COUNTS[1]:
        return True
    is_sure = {"date", "datum", "fecha", "dob", "birthdate", "timestamp"}.intersection(words)
    return bool(is_sure) and low > 9999


def _reason_to_set_aside(table: Table, whole: Table, name: str) -> str | None:
    column = table.frame[name]
    if 2 * pd.isna(column.array).sum() > len(column):
        return "mostly empty"
    if _is_time_stamp(table, name):
        return "time stamp"
    if not holds_numbers(column):
        return {"b": "true or false", "M": "dates", "m": "times"}.get(column.dtype.kind, "text")
    if _holds_dates(column):
        return "dates"
    if kind := _numeric_id_kind(whole, name, whole.frame[name]):
        return kind
    role = people.role_of(column)
    return role if role in people.NEVER_FEATURES else "id" if name == table.row_names else None
