"""Which columns are features, which identify rows, and why the others are set aside."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.dates import time_order
from simmap._core.errors import InputError
from simmap._core.labels import Labels
from simmap._core.notes import Note, option
from simmap._core.results import Settings
from simmap._core.wording import listed, quoted
from simmap.io._columns import holds_numbers, is_id_name, is_whole, words_of
from simmap.io._table import ROW_NAMES, Table
from simmap.loading._names import ColumnNames, loose

# Fewer rows than these could show such a pattern by chance.
FEWEST_IN_ORDER, FEWEST_SHUFFLED, FEWEST_WITH_GAPS, FEWEST_SUBJECTS = 5, 10, 30, 8
# A narrower table is more likely to be coordinates than to begin with an id.
FEWEST_COLUMNS_WITH_ID = 4
_ROWS_FOR_FRACTIONS = 20
# Under such a name, large whole numbers are a spreadsheet's day counts, or dates like 20240131.
_DATE_WORDS = frozenset(("date", "datum", "fecha", "dob", "birthdate", "timestamp"))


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
    if name != ROW_NAMES and (name == table.row_names or is_id_name(name)):
        return "id"
    values = column.to_numpy(np.float64)
    values = values[np.isfinite(values)]
    if name == table.row_names or counts_rows(values):
        return "row number"
    own = table.frame.columns[table.row_names is not None :]
    may_be_id = len(own) >= FEWEST_COLUMNS_WITH_ID and name == own[0]
    return "id" if may_be_id and counts_subjects(values) else None


def id_columns(table: Table) -> list[str]:
    """The columns that identify samples or subjects, text before numbers."""
    text, numeric = [], []
    for at, name in enumerate(table.names):
        is_first = at == (table.row_names is not None)
        is_named = name == table.row_names or is_id_name(name)
        if not (is_first or is_named):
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
    distinct = Labels.from_values(np.asarray(levels), str(column.name))
    return replace(distinct, codes=distinct.codes[codes])


def sort_key(column: pd.Series, *, as_text: bool) -> pd.Series:
    """A column to sort by. Text gets its order here, where a doubt can name the option to pass."""
    if not isinstance(column.dtype, pd.StringDtype):
        return column
    name, levels = str(column.name), sorted(column.unique())
    way_out = f"pass {option('allow_text', name)} to sort them as text"
    if not as_text and (order := time_order(levels, name, way_out)):
        levels = [levels[at] for at in order]
    return column.astype(pd.CategoricalDtype(levels, ordered=True))


def check_fault(table: Table, name: str, allowed: Collection[str], way_out: str = "") -> None:
    if name in table.faults and name not in allowed:
        raise InputError(f"{table.name}: {table.faults[name]} {way_out}".strip())


def choose_features(
    table: Table,
    options: Settings,
    names: ColumnNames,
    labels: Collection[str],
    ids: Collection[str],
) -> tuple[list[str], list[Note]]:
    """The feature columns in the table's order, and notes on those that were set aside."""
    wanted = set(names.many(options.features, "features") or table.names)
    demanded = names.spelled_out(options.features)
    excluded = set(names.many(options.exclude, "exclude"))
    text = names.many(options.allow_text, "allow_text")
    not_wanted = f"not in {option('features')}"
    measured = _evident_measurements(table)
    features: list[str] = []
    aside: dict[str, list[str]] = defaultdict(list)
    for name in table.names:
        reason: str | None
        if name in labels:
            reason = "label"
        elif name in ids:
            reason = "id"
        elif name in excluded:
            reason = "excluded"
        elif name not in wanted:
            reason = not_wanted
        elif name in table.label_columns and name not in demanded:
            reason = "from outside the table"
        elif name in measured:
            reason = None
        else:
            check_fault(table, name, text, f"Or leave it out with {option('exclude', name)}.")
            reason = None if name in demanded else _reason_to_set_aside(table, name)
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
            + " ".join(table.notes)
        )
    notes = [Note(f"Set aside: {reasons}.")] if aside else []
    # A score that the table is sorted by can look just like a counter.
    for name in (*aside.get("id", ()), *aside.get("row number", ())):
        if name not in ids and not is_id_name(name):
            way_in = option("features", f"*,{name}")
            notes.append(Note(f"If {quoted(name)} is a measurement, pass {way_in}."))
    return features, notes


def _evident_measurements(table: Table) -> set[str]:
    """The gapless columns of fractions, found at once: a table may have thousands."""
    floats = table.frame.select_dtypes(np.float64)
    values = floats.to_numpy()
    head = values[:_ROWS_FOR_FRACTIONS]
    with np.errstate(all="ignore"):
        is_evident = (head > np.floor(head)).any(axis=0) & ~np.isnan(values.sum(axis=0))
    return {name for name in floats.columns[is_evident].tolist() if not _is_time_stamp(name)}


def _is_time_stamp(name: str) -> bool:
    return loose(name) == "frametime"


def _reason_to_set_aside(table: Table, name: str) -> str | None:
    column = table.frame[name]
    if 2 * pd.isna(column.array).sum() > len(column):
        return "mostly empty"
    if not holds_numbers(column):
        return {"b": "true or false", "M": "dates"}.get(column.dtype.kind, "text")
    if _is_time_stamp(name):
        return "openSMILE's time stamp"
    if _DATE_WORDS.intersection(words_of(name)) and is_whole(column) and column.min() > 9999:
        return "dates"
    return _numeric_id_kind(table, name, column)
