"""A file, a frame or an array as a `Table`, and several with the same columns as one."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simmap._core.errors import InputError
from simmap._core.features import TableLike
from simmap._core.files import PathLike
from simmap._core.results import Settings
from simmap._core.wording import counted, quoted
from simmap.io._arrays import table_of_array, table_of_frame
from simmap.io._columns import holds_numbers
from simmap.io._reading import load_table
from simmap.io._source import Source
from simmap.io._table import Table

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


def table_of(given: Any, form: Source) -> Table:
    """Read a file with the options in `form`. A frame takes the name of `form`."""
    if path := path_of(given):
        return load_table(replace(form, path=path))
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


def read_tables(options: Settings) -> Table:
    form = (options.sheet, options.header_row, options.encoding, options.decimal)
    tables = [table_of(each, Source(Path("table"), *form)) for each in options.source]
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
        row_names=first.row_names or SOURCE_COLUMN,
    )
