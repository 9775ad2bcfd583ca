"""A file, a frame or an array as a `Table`, and several with the same columns as one."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.errors import InputError
from simmap._core.features import TableLike
from simmap._core.files import PathLike
from simmap._core.marking import MARKER, marked_names
from simmap._core.notes import Note, option
from simmap._core.results import Settings
from simmap._core.wording import counted, quoted
from simmap.io._arrays import table_of_array, table_of_frame
from simmap.io._cells import decimal_mark
from simmap.io._columns import holds_numbers, is_id_name, narrowed
from simmap.io._reading import load_table
from simmap.io._source import Source
from simmap.io._summaries import refuse_summary_rows
from simmap.io._table import Table, tidy

TableSource = PathLike | TableLike
SOURCE_COLUMN = "source_file"


def path_of(given: object) -> Path | None:
    return Path(given).expanduser() if isinstance(given, str | os.PathLike) else None


def paths_among(given: Iterable[object]) -> tuple[Path, ...]:
    """The files, without the frames and the names of sheets."""
    return tuple(dict.fromkeys(path for path in map(path_of, given) if path and path.exists()))


def spelled(column: pd.Series) -> list[str]:
    """Each cell as text, so that 7, 7.0 and "7" are one id; "" where it is missing."""

    def spell(cell: object) -> str:
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)

    return ["" if pd.isna(cell) else spell(cell) for cell in column.tolist()]


def as_category(column: pd.Series) -> pd.Series:
    text = pd.Series(spelled(column), column.index, name=column.name)
    return text.where(column.notna().to_numpy())


def unlabelled(table: Table, names: Iterable[str]) -> Table:
    """The table with numbers again in those of these columns that SPSS or Stata labelled."""
    numbers = {
        name: table.frame[name].astype(object).map(table.codes[name]).astype(np.float64)
        for name in names
        if name in table.codes and not holds_numbers(table.frame[name])
    }
    return replace(table, frame=table.frame.assign(**numbers)) if numbers else table


def table_of(given: Any, form: Source, *, transpose: bool = False) -> Table:
    """Read a file with the options in `form`. A frame takes the name of `form`."""
    if path := path_of(given):
        form = replace(form, path=path)
        table = _read_turned(form) if transpose else load_table(form)
    else:
        table = _table_in_memory(given, form)
        table = _turned(table, form) if transpose else table
    if transpose or not path:
        refuse_summary_rows(table.frame, table.name)
    if not (marked := marked_names(table.frame)):
        return table
    marked.remove(MARKER)
    frame = table.frame.drop(columns=MARKER)
    return replace(table, frame=frame, label_columns=(*table.label_columns, *marked))


def _read_turned(source: Source) -> Table:
    """Rows of labels look like headers or units, so the first row is the ids unless told."""
    source = source.unpacked()
    if source.header_row is not None:
        return _turned(load_table(source, samples=False), source)
    usual = None
    with suppress(InputError):
        usual = load_table(source, samples=False)
    if usual is None or usual.notes or not usual.has_header:
        # Lines of a title are too short for this, and the usual reading has skipped them.
        with suppress(InputError):
            usual = load_table(replace(source, header_row=0), samples=False)
    return _turned(usual or load_table(source, samples=False), source)


def _turned(table: Table, source: Source) -> Table:
    """A table with a column for each sample, and perhaps the features' names in its first."""
    frame = table.frame.drop(columns=list(table.label_columns))
    has_names = table.row_names is not None or not holds_numbers(frame.iloc[:, 0])
    has_names |= table.has_header and is_id_name(table.names[0])
    if not (has_names or table.has_header):
        return table_of_array(frame.to_numpy().T, source)
    cells = frame.to_numpy(object)
    if table.has_header:
        cells = np.vstack([frame.columns, cells])
    # Above the ids stand only titles, which leave most of their row empty.
    cells = cells[(2 * pd.notna(cells).sum(axis=1) > cells.shape[1]).argmax() :]
    names = spelled(pd.Series(cells[:, 0])) if has_names else [""] * len(cells)
    rows = cells[:, has_names:]
    mark = decimal_mark((cell for cell in rows[:200].ravel() if isinstance(cell, str)), source)
    columns = {at: _numbers_if_possible(row, names[at], mark) for at, row in enumerate(rows)}
    turned = pd.DataFrame(columns).set_axis(pd.RangeIndex(has_names + 1, cells.shape[1] + 1))
    if has_ids := table.has_header or not names[0] or not holds_numbers(turned[0]):
        turned[0], names[0] = rows[0], names[0] if is_id_name(names[0]) else ""
    note = Note(f"Transposed: each column of {table.name} is a row here, and keeps its number.")
    table = tidy(
        turned, names, source, mark=mark, notes=[*(table.notes if table.has_header else ()), note]
    )
    return replace(table, row_names=table.names[0]) if has_ids else table


def _numbers_if_possible(row: NDArray[Any], name: str, mark: str) -> Any:
    """A short cut for the thousands of plain rows; `tidy` types the others."""
    with suppress(ValueError, TypeError):
        if mark == "." and not is_id_name(name):
            numbers = row.astype(np.float64)
            return (
                numbers
                if (numbers != numbers.round()).any()
                else narrowed(pd.Series(numbers)).to_numpy()
            )
    return row


def _table_in_memory(given: Any, form: Source) -> Table:
    if hasattr(given, "get_columns"):
        # polars' own conversion to pandas needs pyarrow.
        given = {column.name: column.to_numpy() for column in given.get_columns()}
    if isinstance(given, pd.Series | dict):
        given = pd.DataFrame(given)
    if isinstance(given, np.ndarray):
        table = table_of_array(given, form)
        return replace(table, frame=table.frame.reset_index(drop=True))
    if not isinstance(given, pd.DataFrame):
        raise form.error(f"give a path, a frame or an array, not {type(given).__name__}.")
    index = given.index
    if index.name is None and index.dtype.kind in "iuf":
        table = table_of_frame(given.reset_index(drop=True), form)
        numbers = index if index.is_unique else pd.RangeIndex(len(index))
        return replace(table, frame=table.frame.set_axis(numbers))
    # set_index(..., drop=False) leaves a copy among the columns.
    table = table_of_frame(given.drop(columns=index.names, errors="ignore"), form)
    return replace(table, frame=table.frame.reset_index(drop=True))


def turning_hint() -> str:
    way = option("transpose", True)
    return f"A row has the label's name: if each column is a sample, pass {way}."


def _has_label_once_turned(options: Settings, source: Source) -> bool:
    if label := options.classes or options.graded:
        with suppress(InputError):
            return label in table_of(options.source[0], source, transpose=True).names[1:]
    return False


def read_tables(options: Settings) -> Table:
    form = (options.sheet, options.header_row, options.encoding, options.decimal)
    source = Source(Path("table"), *form)
    try:
        tables = [table_of(each, source, transpose=options.transpose) for each in options.source]
    except InputError as error:
        if options.transpose or not _has_label_once_turned(options, source):
            raise
        raise InputError(f"{error} {turning_hint()}") from None
    if not tables:
        raise InputError("No table was given.")
    first = tables[0]
    if len(tables) == 1:
        return first
    faults = {}
    for table in tables:
        if odd := sorted(set(table.names) ^ set(first.names)):
            raise InputError(
                f"{first.name} and {table.name} cannot be stacked: "
                f"only one of them has the column {quoted(odd[0])}."
            )
        for name in table.names:
            if name in table.faults:
                faults[name] = f"in {table.name}, {table.faults[name]}"
            elif holds_numbers(table.frame[name]) != holds_numbers(first.frame[name]):
                problem = f"is numbers in only one of {first.name} and {table.name}."
                faults.setdefault(name, f"column {quoted(name)} {problem}")
    frames = [
        table.frame.assign(**{SOURCE_COLUMN: str(path_of(given) or f"table {at}")})
        for at, (table, given) in enumerate(zip(tables, options.source, strict=True))
    ]
    return replace(
        first,
        frame=pd.concat(frames),
        name=f"{first.name} and {counted(len(tables) - 1, 'more file')}",
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        faults=faults,
        label_columns=tuple(dict.fromkeys(n for table in tables for n in table.label_columns)),
        row_names=first.row_names or SOURCE_COLUMN,
    )
