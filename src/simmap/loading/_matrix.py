"""The target of `matrix`: a square of numbers, with or without names for its rows and columns."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.errors import InputError
from simmap._core.notes import DataWarning, Note, option
from simmap._core.results import Settings
from simmap._core.wording import counted, quoted
from simmap.io._cells import is_number
from simmap.io._columns import holds_numbers
from simmap.io._reading import load_table
from simmap.io._source import Source
from simmap.io._table import Table
from simmap.loading._tables import path_of, table_of
from simmap.targets import MatrixTarget, from_matrix


def matrix_target(
    options: Settings, size: int, rows: NDArray[np.intp], ids: Sequence[pd.Series]
) -> tuple[MatrixTarget, list[Note]]:
    path = path_of(options.matrix)
    source = Source(path or Path("matrix"), encoding=options.encoding, decimal=options.decimal)
    table = _square_table(source.unpacked(), size) if path else table_of(options.matrix, source)
    values, pairing = _paired(table, source, size, rows, ids)
    try:
        target = from_matrix(values)
    except InputError as error:
        raise source.error(f"{error} Samples count from 0, in the table's order.") from None
    notes = [Note(pairing)]
    if values.diagonal().mean() > values.mean():
        doubt = "is high on its diagonal, as similarities are. A target holds distances."
        notes.append(Note(f"{source.name} {doubt}", DataWarning))
    return target, notes


def _paired(
    table: Table, source: Source, size: int, rows: NDArray[np.intp], ids: Sequence[pd.Series]
) -> tuple[NDArray[np.float64], str]:
    """The part of a matrix for `rows` of a table of `size` rows, and a note on how they pair.

    `ids` hold those rows' names. A matrix that uses them may be in any order.
    """
    frame = table.frame.drop(columns=list(table.label_columns))
    names = frame.pop(frame.columns[0]).astype(str).tolist() if frame.shape[1] > size else None
    for name in frame.columns:
        column = frame[name]
        if not holds_numbers(column):
            raise source.error(table.faults.get(name, f"column {quoted(name)} is not numbers."))
        if column.hasnans:
            raise source.error(
                f"column {quoted(name)} has no value in row {column.isna().idxmax()}. "
                "Fill in the whole square, both halves and the diagonal."
            )
    row_order = _order(names, rows, ids)
    column_order = _order(list(frame.columns) if table.has_header else None, rows, ids)
    values = frame.to_numpy(np.float64)
    if (named := column_order if row_order is None else row_order) is not None:
        across = named if column_order is None else column_order
        return values[np.ix_(named, across)], f"Matched the rows of {source.name} by name."

    labels = names or (list(frame.columns) if table.has_header else [])
    if labels and not _are_numbered(labels) and (ids or not _are_words(labels)):
        raise source.error(
            f"its names, such as {quoted(labels[0])}, are not those of the table's rows. "
            f"Name the table's column of ids with {option('id')}, or save the matrix without names."
        )
    part = values if len(rows) == size else values[np.ix_(rows, rows)]
    return part, f"Matched the rows of {source.name} by position."


def _square_table(source: Source, size: int) -> Table:
    """The table's size settles whether a first row of numbers is names."""
    problems = []
    for header_row in (None, 1, 0):
        try:
            table = load_table(replace(source, header_row=header_row))
        except InputError as error:
            problems.append(error)
            continue
        n_rows, n_columns = table.frame.shape
        # A number in the corner means a larger matrix, not one with names on both sides.
        widths = (size,) if is_number(table.names[0]) else (size, size + 1)
        if n_rows == size and n_columns - len(table.label_columns) in widths:
            return table
        problems.append(
            source.error(
                f"it has {counted(n_rows, 'row')} and {counted(n_columns, 'column')}, "
                f"but a target for this table is {size:,} x {size:,}."
            )
        )
    # The command has no option for this file's header, so that question is not passed on.
    question = source.option("header_row", 0)
    raise next((each for each in problems if question not in str(each)), problems[-1])


def _order(
    names: list[str] | None, rows: NDArray[np.intp], ids: Sequence[pd.Series]
) -> NDArray[np.intp] | None:
    """Where each of the table's rows is among the names, if they are those of an id column."""
    if names is None:
        return None
    for column in ids:
        wanted = column.astype(str).tolist()
        if wanted == [names[row] for row in rows]:
            return rows
        places = {name: at for at, name in enumerate(names)}
        if column.is_unique and len(places) == len(names) and set(wanted) <= set(places):
            return np.array([places[name] for name in wanted])
    return None


def _are_numbered(names: list[str]) -> bool:
    """Whether names only count: 0, 1, 2 from pandas, or V1, V2, V3 from R."""
    digits = [name.lstrip("VXx") for name in names]
    return any(digits == [str(start + at) for at in range(len(names))] for start in (0, 1))


def _are_words(names: list[str]) -> bool:
    return any(character.isalpha() for character in names[0])
